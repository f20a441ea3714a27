"""What a user hands to `verify`: a claimed point, or averaged iterates and how they were made."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.errors import ProblemError
from etdtheory.problem.cells import Scope
from etdtheory.problem.messages import unexpected
from etdtheory.problem.names import is_integer, numbered
from etdtheory.problem.tables import read_vector, shape_of


@dataclass(frozen=True, eq=False)
class Given:
    averages: Floats
    stepsize: float | str | None
    """A float if it is constant."""
    steps: int | None
    burn_in: int


def read_point(key: str, point: Any, n: int) -> Floats:
    if shape_of(point) == (n, 1):  # A column, as exact answers are.
        point = np.ravel(point).tolist()
    if n > 1 and not shape_of(point):
        raise unexpected(key, point, f"a list of {n} numbers, one for each feature")
    return read_vector(key, point, numbered("feature", n), Scope()).floats


def read_given(runs: Any, n: int, stepsize: Any, steps: Any, burn_in: Any) -> Given | None:
    if runs is None:
        if stepsize is not None or steps is not None or burn_in:
            raise ProblemError(
                "stepsize, steps and burn-in say how your own runs were made, but none were given. "
                "To lengthen ours, raise the budget."
            )
        return None
    if steps is not None and not (is_integer(steps) and steps > 0):
        raise unexpected("steps", steps, "a whole number above 0")
    if not (is_integer(burn_in) and 0 <= burn_in < (steps or math.inf)):
        raise unexpected("burn_in", burn_in, "a whole number from 0, and below the steps")
    return Given(_averages(runs, n), _stepsize(stepsize), steps, burn_in)


def _stepsize(stepsize: Any) -> float | str | None:
    with suppress(TypeError, ValueError):
        stepsize = float(stepsize)
    if isinstance(stepsize, float) and not 0 < stepsize < math.inf:
        raise unexpected("stepsize", stepsize, "a number above 0")
    return stepsize


def _averages(runs: Any, n: int) -> Floats:
    expected = f"expected a row of {n} for each run, its averaged iterate"
    try:
        averages = np.asarray(runs)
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
