"""Questions that depend only on which entries are zero, and so are exact at any size."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Indices, Mask
from etdtheory.algebra.numbers import Numbers, suits_dense
from etdtheory.algorithms import Weights
from etdtheory.problem import Problem

_FEW_STEPS = 5
_FEW_STATES = 32


def reachable(graph: sparse.csr_array, sources: Mask, steps: int | None = None) -> Mask:
    """The sources, and every state that a path from one of them enters, within so many steps."""
    if sources.all() or not sources.any():
        return sources
    starts, limit = np.flatnonzero(sources), np.inf if steps is None else steps
    distance = csgraph.dijkstra(graph, indices=starts, unweighted=True, min_only=True, limit=limit)
    return np.isfinite(distance)


def closed_classes(graph: sparse.csr_array) -> list[Indices]:
    """The communicating classes that no transition leaves, in order of their first states."""
    # SciPy would sort every row on its way from booleans to floats.
    floats = sparse.csr_array((np.ones(graph.nnz), graph.indices, graph.indptr), graph.shape)
    count, labels = csgraph.connected_components(floats, connection="strong")
    if count == 1:
        return [np.arange(len(labels))]
    sources = np.repeat(labels, np.diff(graph.indptr))
    closed = np.ones(count, dtype=bool)
    closed[sources[sources != labels[graph.indices]]] = False
    members = np.flatnonzero(closed[labels])
    members = members[np.argsort(labels[members], kind="stable")]
    classes = np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)
    return sorted(classes, key=lambda states: states[0])


def closed_under(problem: Problem, policy: Numbers) -> list[Indices]:
    """The closed classes of a policy's chain."""
    if problem.n_states <= _FEW_STATES:
        return _closed_among(_paths(problem, policy))
    outcomes = problem.outcomes
    dense = suits_dense(outcomes.shape, len(outcomes.values))
    # In a full table, every action can lead to every state.
    if outcomes.is_full or (dense and _mixes_quickly(problem, policy)):
        return [np.arange(problem.n_states)]
    return closed_classes(problem.graph(policy))


def _paths(problem: Problem, policy: Numbers, entering: Mask | None = None) -> Mask:
    """Which states lead to which in `problem.graph`. For few, this takes less than that graph."""
    N, choice = problem.n_states, problem.outcome_choice
    leads, taken = np.eye(N, dtype=bool), policy.support[choice]
    if entering is not None:
        taken &= entering[problem.successor]
    leads[problem.choice_state[choice[taken]], problem.successor[taken]] = True
    for _ in range((N - 1).bit_length()):  # Each squaring doubles the length of the paths.
        leads = leads @ leads
    return leads


def _closed_among(paths: Mask) -> list[Indices]:
    states = np.arange(len(paths))
    if paths.all():
        return [states]
    closed, first = (paths <= paths.T).all(axis=1), paths.argmax(axis=1) == states
    return [states[row] for row in paths[closed & first]]


def _mixes_quickly(problem: Problem, policy: Numbers) -> bool:
    """True proves the chain irreducible: a few steps lead from state 0 to all, and from all to it.

    In a dense problem this takes far less time than building the graph.
    """
    taken, stored = policy.support, np.ones(len(problem.successor), dtype=bool)
    leads, state = problem.outcomes.holding(stored)[taken], problem.choice_state[taken]
    reached, returns = both = np.zeros((2, problem.n_states), dtype=bool)
    both[:, 0] = True
    for _ in range(_FEW_STEPS):
        before = np.count_nonzero(both)
        reached |= leads[reached[state]].any(axis=0)
        returns[state[(leads & returns).any(axis=1)]] = True
        if np.count_nonzero(both) in (before, both.size):
            break
    return bool(both.all())


def undamped_class(problem: Problem, damped: Mask) -> Indices | None:
    """A closed class of the target chain with no damped state in it, if there is one."""
    if damped.all():
        return None
    classes = closed_under(problem, problem.target)
    return next((states for states in classes if not damped[states].any()), None)


def followed(weights: Weights) -> Mask:
    """The states with f > 0: those that the follow-on trace reaches from a state of interest."""
    interesting = weights.interest.support
    if interesting.all():
        return interesting
    problem, carrier, carried = weights.problem, weights.carrier("u"), weights.decay.support
    if problem.n_states <= _FEW_STATES and weights.window is None:
        return interesting @ _paths(problem, carrier, carried)
    return reachable(problem.graph(carrier, carried), interesting, weights.window)


def emphasized(weights: Weights) -> Mask:
    """The states with m > 0."""
    return weights.interest.support | (weights.lambda_.complement().support & followed(weights))


def bootstraps_within(weights: Weights, states: Mask) -> bool:
    """True proves that P^λ never leaves these states. If c and w are ρ, false disproves it."""
    if states.all():
        return True
    problem, stops = weights.problem, weights.problem.gamma.support
    traced = reachable(problem.graph(weights.carrier("c"), stops & weights.lambda_.support), states)
    if weights.canonical("cw") == "ρρ":  # Then the values met where λ is 1 cancel.
        stops = stops & weights.lambda_.complement().support
    elif not states[traced].all():
        return False
    ends = problem.graph(weights.carrier("w"), stops)[np.flatnonzero(traced)].indices
    return bool(states[ends].all())
