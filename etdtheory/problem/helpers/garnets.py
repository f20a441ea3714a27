"""Seeded random (Garnet) problems."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected
from etdtheory.problem.model import Problem
from etdtheory.problem.values.names import is_integer, positive_count
from etdtheory.status import with_status_line


@with_status_line
def garnet(
    states: int,
    actions: int = 2,
    branching: int = 2,
    features: object = 4,
    seed: int = 0,
    **keys: object,
) -> Problem:
    """Return a random problem whose numbers are short decimals, which suit exact arithmetic.

    The chances of outcomes, and the target's, are random partitions of 1. The behavior is uniform,
    γ is 0.9, and rewards are standard normal. Action 0 can always lead to the next state by number,
    so the behavior chain is irreducible.

    Args:
        states, actions, branching: How many states, actions, and successors of each action.
        features: A number of standard normal features, or the features themselves.
        seed, keys: The seed, and changes as for `Problem.replace`.

    >>> garnet(30, features=5).array("features").shape
    (30, 5)
    """
    N, A = positive_count("states", states), positive_count("actions", actions)
    if positive_count("branching", branching) > N:
        raise unexpected("branching", branching, f"at most the number of states, {N}")
    if not is_integer(seed) or seed < 0:
        raise unexpected("seed", seed, "a whole number, 0 or more")
    drawn = positive_count("features", features) if is_integer(features) else 0
    if N * max(A * branching, drawn) > limits.ENTRIES:
        raise ProblemError(f"A Garnet problem may have {limits.ENTRIES:,} outcomes or features.")
    rng = np.random.default_rng(seed)
    successors = _subsets(rng, N * A, branching, N).reshape(N, A, branching)
    successors[:, 0] += np.arange(1, N + 1)[:, None] - successors[:, 0, :1]
    offsets = np.arange(0, successors.size + 1, branching)
    entries = (_partitions(rng, N * A, branching).ravel(), successors.ravel() % N, offsets)
    return Problem.from_keys(
        {
            "name": f"Garnet({N}, {A}, {branching}), seed {seed}",
            "P": sparse.csr_array(entries, shape=(N * A, N)),
            "R": rng.normal(size=(N, A)).round(2),
            "target": _partitions(rng, N, A),
            "behavior": "uniform",
            "gamma": 0.9,
            "features": rng.normal(size=(N, drawn)).round(2) if drawn else features,
        },
        keys,
    )


def _subsets(rng: np.random.Generator, rows: int, size: int, among: int) -> NDArray[np.int64]:
    """In each row, `size` distinct numbers below `among`, by Floyd's method."""
    chosen = np.empty((size, rows), dtype=np.int64)
    for k, top in enumerate(range(among - size, among)):
        draw = rng.integers(0, top + 1, rows)
        chosen[k] = np.where((chosen[:k] == draw).any(axis=0), top, draw)
    return chosen.T.copy()


def _partitions(rng: np.random.Generator, rows: int, parts: int) -> NDArray[np.float64]:
    unit = 10 ** (len(str(parts)) + 1)
    cuts = np.sort(_subsets(rng, rows, parts - 1, unit - 1), axis=1) + 1
    return np.diff(cuts, axis=1, prepend=0, append=unit) / unit
