"""Features that are drawn anew for each run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.messages import unexpected

RUNS = 50
MOST_RUNS = 10**6

Draws = Sequence[Any] | np.ndarray | Callable[[np.random.Generator], Any]
"""A matrix for each run, or a function that draws one."""


def count_runs(runs: object, features: Draws | None) -> int:
    """By default there are as many runs as there are matrices of features."""
    if features is None or callable(features):
        return whole("runs", RUNS if runs is None else runs, 1, MOST_RUNS)
    is_list = isinstance(features, list | tuple) or np.ndim(features) == 3
    if not (is_list and len(features) and _is_matrix(features[0])):
        raise unexpected(
            "features",
            features,
            "a matrix for each run, as runs × states × n, or a function that draws one. One "
            "matrix for all runs belongs in the problem",
        )
    count = whole("runs", len(features) if runs is None else runs, 1, MOST_RUNS)
    if count != len(features):
        raise ProblemError(
            f"features: got {len(features):,} matrices, expected one for each of {count:,} runs."
        )
    return count


def drawn_problems(problem: Problem, features: Draws, runs: int, seed: int) -> list[Problem]:
    """Return the problem with the features of each of the first runs, and then of each fresh one.

    A list has no matrices to spare, so the fresh runs take its matrices again.
    """
    if callable(features):
        streams = np.random.SeedSequence(seed).spawn(2 * runs)
        matrices: Any = (features(np.random.default_rng(each)) for each in streams)
    else:
        matrices = features
    # A θ₀ of zeros suits any number of features.
    start = {} if problem.theta0.floats.any() else {"theta0": None}
    drawn: list[Problem] = []
    for run, matrix in enumerate(matrices):
        try:
            if matrix is None:
                raise unexpected("features", matrix, "a matrix with a row for each state")
            drawn.append(problem.replace(features=_own_rows(problem, matrix), **start))
        except ProblemError as error:
            raise ProblemError(f"Run {run:,}: {error}") from None
        if (n := drawn[-1].n_features) != drawn[0].n_features:
            raise ProblemError(
                f"features: run {run:,} has {n:,} of them, and run 0 has {drawn[0].n_features:,}. "
                "Add columns of zeros to make the numbers equal."
            )
    return drawn if callable(features) else drawn * 2


def _own_rows(problem: Problem, matrix: Any) -> Any:
    """A matrix may also come as `problem.array` gives it, with a last row of zeros for `end`."""
    if problem.end is None or not isinstance(matrix, np.ndarray) or matrix.ndim != 2:
        return matrix
    own_states = len(problem.expand(np.zeros(problem.end)))
    if len(matrix) != own_states and len(matrix) == problem.n_states and not matrix[-1].any():
        return problem.expand(matrix[:-1], fill=0)
    return matrix


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], list | tuple | np.ndarray)
    return len(getattr(value, "shape", ())) == 2
