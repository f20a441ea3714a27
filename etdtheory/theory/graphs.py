"""Questions that depend only on which entries are zero, and so are exact at any size."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Indices, Mask
from etdtheory.algorithms import Weights
from etdtheory.problem import Problem


def reachable(graph: sparse.csr_array, sources: Mask) -> Mask:
    """The sources, and every state that a path from one of them enters."""
    if sources.all() or not sources.any():
        return sources
    starts = np.flatnonzero(sources)
    distance = csgraph.dijkstra(graph, indices=starts, unweighted=True, min_only=True)
    return np.isfinite(distance)


def closed_classes(graph: sparse.csr_array) -> list[Indices]:
    """The communicating classes that no transition leaves, in order of their first states."""
    count, labels = csgraph.connected_components(graph, connection="strong")
    if count == 1:
        return [np.arange(len(labels))]
    sources = np.repeat(labels, np.diff(graph.indptr))
    closed = np.ones(count, dtype=bool)
    closed[sources[sources != labels[graph.indices]]] = False
    members = np.flatnonzero(closed[labels])
    members = members[np.argsort(labels[members], kind="stable")]
    classes = np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)
    return sorted(classes, key=lambda states: states[0])


def undamped_class(problem: Problem, damped: Mask) -> Indices | None:
    """A closed class of the target chain with no damped state in it, if there is one."""
    if damped.all():
        return None
    classes = closed_classes(problem.graph(problem.target))
    return next((states for states in classes if not damped[states].any()), None)


def followed(problem: Problem, weights: Weights) -> Mask:
    """The states with f > 0: those that the follow-on trace reaches from a state of interest."""
    interesting = weights.interest.support
    if interesting.all():
        return interesting
    return reachable(problem.graph(problem.target, weights.decay.support), interesting)


def emphasized(problem: Problem, weights: Weights) -> Mask:
    """The states with m > 0."""
    bootstraps = problem.lambda_.complement().support
    return weights.interest.support | (bootstraps & followed(problem, weights))


def bootstraps_within(problem: Problem, states: Mask) -> bool:
    """Whether P^λ never leads out of these states."""
    if states.all():
        return True
    discounted = problem.gamma.support
    traced = reachable(problem.graph(problem.target, discounted & problem.lambda_.support), states)
    stops = problem.graph(problem.target, discounted & problem.lambda_.complement().support)
    return bool(states[stops[np.flatnonzero(traced)].indices].all())
