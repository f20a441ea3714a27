"""Sparse analyses of up to a million states, against one solve of (I − 0.9P)x = r.

Each problem has 4 actions, 8 features, γ = 0.9, λ = 0.5 and a near-uniform behavior policy, and
runs in a process of its own, whose peak memory includes the arrays and their `Problem`. Reading
the arrays is not timed. The baselines use one thread; we solve for the features on up to four.
"""

from collections.abc import Iterator
from math import isqrt
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

import etdtheory as etd
from casestudies.benchmarks.measure import Row, in_fresh_process, seconds

ACTIONS = 4


def _distributions(rng: np.random.Generator, rows: int, columns: int, spread: float) -> np.ndarray:
    weights = 1 + spread * rng.uniform(-1, 1, (rows, columns))
    return weights / weights.sum(axis=1, keepdims=True)


def _matrix(successors: np.ndarray, chances: np.ndarray) -> sparse.csr_array:
    states, each = successors.shape
    rows = np.repeat(np.arange(states, dtype=np.int32), each)
    where = rows, successors.ravel().astype(np.int32)
    return sparse.csr_array((chances.ravel(), where), shape=(states, states))


def random_graph(rng: np.random.Generator, states: int) -> list[sparse.csr_array]:
    """Three successors for each action. One of them follows a cycle through all the states."""
    successors = rng.integers(0, states, (ACTIONS, states, 3))
    cycle = rng.permutation(states)
    successors[0, cycle, 0] = np.roll(cycle, -1)
    return [_matrix(each, _distributions(rng, states, 3, 0.9)) for each in successors]


def grid(rng: np.random.Generator, states: int) -> list[sparse.csr_array]:
    """Each action takes a step, unless a wall is in the way."""
    side = isqrt(states)
    x, y = np.divmod(np.arange(states), side)
    steps = ((0, 1), (0, -1), (1, 0), (-1, 0))
    moves = (np.clip(x + dx, 0, side - 1) * side + np.clip(y + dy, 0, side - 1) for dx, dy in steps)
    return [_matrix(move[:, None], np.ones(states)) for move in moves]


def sparse_arrays(dynamics: Any, states: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    return {
        "P": dynamics(rng, states),
        "R": rng.random((states, ACTIONS)),
        "layout": "action-first",
        "target": _distributions(rng, states, ACTIONS, 0.9),
        "behavior": _distributions(rng, states, ACTIONS, 0.1),
        "features": rng.random((states, 8)),
        "gamma": 0.9,
        "lambda_": 0.5,
    }


def _ours(dynamics: Any, states: int) -> tuple[float, np.ndarray]:
    arrays = sparse_arrays(dynamics, states)
    problem = etd.Problem.from_arrays(**arrays)
    ours, analysis = seconds(lambda: etd.analyze(problem), repeats=1 if states > 10**5 else 2)
    assert analysis.assumptions.hold and analysis.radius.lemma
    return ours, analysis.values


def _theirs(dynamics: Any, states: int) -> tuple[float, np.ndarray]:
    arrays = sparse_arrays(dynamics, states)
    target = arrays["target"]
    P = sum(sparse.diags_array(target[:, a]) @ arrays["P"][a] for a in range(ACTIONS))
    A, r = sparse.eye_array(states, format="csr") - 0.9 * P, (target * arrays["R"]).sum(axis=1)
    if dynamics is grid:
        A = A.tocsc()
        theirs, factors = seconds(lambda: splu(A), repeats=1)
        values = factors.solve(r)
    else:
        theirs, (values, _) = seconds(lambda: bicgstab(A, r, rtol=1e-13))
    return theirs, values


def run() -> Iterator[Row]:
    cases = (
        (random_graph, "random graph", (10**5, 10**6), "one SciPy BiCGSTAB solve to 1e-13", 1 / 25),
        (grid, "grid", (316**2, 1000**2), "one SciPy sparse LU", 1 / 4),
    )
    for dynamics, name, sizes, baseline, goal in cases:
        for states in sizes:
            (ours, values), peak = in_fresh_process(_ours, dynamics, states)
            (theirs, expected), _ = in_fresh_process(_theirs, dynamics, states)
            np.testing.assert_allclose(values, expected, rtol=1e-9)
            work, largest = f"Float analysis, {name}, {states:,} states", states == sizes[-1]
            yield Row(work, baseline, ours, theirs, goal if largest else None)
            yield Row(f"{work}: peak memory", "4 GB", peak, 4000, 1 if largest else None, "MB")
