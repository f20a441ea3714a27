"""Which states the graph of an MDP shows, and where."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.algebra.numbers import Numbers
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis

RING, SHOWN = 16, 150
"""Up to this many states stand in a ring, and are drawn at all."""


def shown_states(analysis: Analysis, marked: list[int]) -> Indices:
    problem, m = analysis.problem, analysis.emphasis
    if problem.n_states <= RING:
        return np.arange(problem.n_states)
    # `end` touches states that are far apart, and would make neighbours of them all.
    moves = problem.graph(problem.behavior)[: problem.end, : problem.end]
    if moves.shape[0] <= SHOWN:
        return np.arange(moves.shape[0])
    first = marked[0] if marked else 0 if m is None else int(m.argmax())
    first = min(first, moves.shape[0] - 1)
    near = csgraph.breadth_first_order(moves, first, directed=False, return_predecessors=False)
    return np.sort(near[:SHOWN])


def chances_among(problem: Problem, policy: Numbers, shown: Indices) -> Floats:
    """The policy's transition matrix among the states shown."""
    kept = np.isin(problem.outcome_state, shown) & np.isin(problem.successor, shown)
    chances = policy.floats[problem.outcome_choice[kept]] * problem.probability.floats[kept]
    ends = [
        np.searchsorted(shown, side[kept]) for side in (problem.outcome_state, problem.successor)
    ]
    return sparse.coo_array((chances, ends), shape=(len(shown),) * 2).toarray()


def layout(linked: Any) -> Floats:
    """A place for each state, within the square from −1 to 1."""
    if len(linked) <= RING:
        angles = np.pi - 2 * np.pi * np.arange(len(linked)) / len(linked)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    import networkx

    hops = csgraph.shortest_path(linked, directed=False, unweighted=True)
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    # Classical scaling unfolds a grid, where springs alone can leave it twisted.
    centering = np.eye(len(hops)) - 1 / len(hops)
    sizes, axes = np.linalg.eigh(-centering @ hops**2 @ centering / 2)
    first = axes[:, :-3:-1] * np.sqrt(np.abs(sizes[:-3:-1]))
    first += np.random.default_rng(0).normal(0, 0.1, first.shape)
    distances = {state: dict(enumerate(row)) for state, row in enumerate(hops)}
    nodes = networkx.empty_graph(len(hops))
    places = networkx.kamada_kawai_layout(nodes, distances, dict(enumerate(first)))
    return np.array([places[state] for state in nodes])
