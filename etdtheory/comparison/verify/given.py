"""What a user hands to `verify`: a claimed point, or averaged iterates and how they were made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.errors import ProblemError
from etdtheory.problem import read_matrix, read_npz, reading
from etdtheory.problem.arguments import finite_array, whole
from etdtheory.simulator import Runs, read_stepsize

LARGEST = 1e100
"""A run beyond this has diverged, even if it has not overflowed yet."""


@dataclass(frozen=True, eq=False)
class Given:
    averages: Floats
    stepsize: float | str | None
    """A float if it is constant."""
    steps: int | None
    burn_in: int
    radius_stated: bool

    def radii(self, radius: float) -> list[float | None]:
        """Runs whose radius was not stated may have been made in the default ball, or in none."""
        return [radius] if self.radius_stated else [radius, None]


def read_claim(expect: Any, n: int) -> Floats | None:
    if expect is None:
        return None
    point = finite_array("expect", expect, (n,))
    if np.abs(point).max() >= LARGEST:
        raise ProblemError(
            f"expect: got an entry of {np.abs(point).max():g}, expected below 1e100."
        )
    return point


def read_averages(path: Path) -> Floats:
    """A file's table of numbers, or the array called `average` in an .npz file."""
    if path.suffix.lower() == ".npz":
        with reading(path) as file:
            arrays = read_npz(file)
        if "average" in arrays:
            saved = arrays["average"]  # `simulate` saves a table for each setting.
            if saved.ndim == 3 and len(saved) > 1:
                raise ProblemError(f"{path}: it holds {len(saved)} settings' runs, expected one.")
            return saved[0] if saved.ndim == 3 and len(saved) else saved
    return read_matrix(path, finite=False)


def read_given(
    runs: Any, n: int, stepsize: Any, steps: Any, burn_in: Any, radius: Any
) -> Given | None:
    if runs is None:
        if stepsize is not None or steps is not None or whole("burn_in", burn_in, 0):
            raise ProblemError(
                "stepsize, steps and burn-in say how your own runs were made, but none were given. "
                "To lengthen ours, raise the budget."
            )
        return None
    steps = None if steps is None else whole("steps", steps, 1)
    burn_in = whole("burn_in", burn_in, 0, (steps or 10**15) - 1)
    if stepsize is not None:
        stepsize = read_stepsize(stepsize)
        stepsize = float(stepsize) if isinstance(stepsize, float) else str(stepsize)
    return Given(_averages(runs, n), stepsize, steps, burn_in, radius is not None)


def _averages(runs: Any, n: int) -> Floats:
    expected = f"expected a row of {n} for each run, its averaged iterate"
    try:
        averages = np.asarray(runs.average if isinstance(runs, Runs) else runs)
        if averages.dtype.kind not in "fiuO":
            raise TypeError
        averages = averages.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise ProblemError(f"runs: got no table of real numbers, {expected}.") from None
    if averages.ndim == 1 and (n == 1 or len(averages) == n):
        averages = averages.reshape(-1, n)
    if averages.ndim != 2 or averages.shape[1] != n or not len(averages):
        hint = " Transpose it." if averages.ndim == 2 and len(averages) == n else ""
        hint = " Average over the steps first." if averages.ndim == 3 else hint
        raise ProblemError(f"runs: got shape {averages.shape}, {expected}.{hint}")
    return averages
