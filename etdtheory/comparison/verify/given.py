"""What a user hands to `verify`: a claimed point, or averaged iterates and how they were made."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Weights
from etdtheory.comparison.experiment import OVERFLOWING, Experiment
from etdtheory.errors import ProblemError
from etdtheory.problem import read_matrix, read_npz, reading
from etdtheory.problem.arguments import finite_array, whole
from etdtheory.simulator import Runs, Stepsize, Sweep, load_runs, read_stepsize


@dataclass(frozen=True, eq=False)
class GivenRuns:
    """A user's averaged iterates, and as many of their settings as were stated."""

    averages: Floats
    stepsize: Stepsize | None
    """A constant one is also a float."""
    steps: int | None
    burn_in: int
    radius_stated: bool

    def balls(self, experiment: Experiment) -> list[Experiment]:
        """Runs whose radius was not stated may have been made in the default ball, or in none."""
        unconstrained = [] if self.radius_stated else [replace(experiment, radius=math.inf)]
        return [experiment, *unconstrained]


def read_claim(expect: object, n: int) -> Floats | None:
    if expect is None:
        return None
    point = finite_array("expect", expect, (n,))
    if np.abs(point).max() >= OVERFLOWING:
        raise ProblemError(
            f"expect: got an entry of {np.abs(point).max():g}, expected below 1e100."
        )
    return point


def read_averages(path: Path) -> Floats | Runs | Sweep:
    """Read saved runs, a table of numbers, or the array called `average` in an .npz file."""
    if path.suffix.lower() == ".npz":
        with reading(path) as file:
            arrays = read_npz(file)
        if "average" in arrays:
            saved = arrays["average"]  # `simulate` saves a table for each setting.
            if saved.ndim == 3 and len(saved) > 1:
                raise ProblemError(f"{path}: it holds {len(saved)} settings' runs, expected one.")
            if saved.ndim == 3 and "runs" in arrays:
                return load_runs(path)
            return saved[0] if saved.ndim == 3 and len(saved) else saved
    return read_matrix(path, finite=False)


def one_setting(runs: object) -> object:
    """The runs in a `Sweep` of one setting, as the command line saves. All else stays as it is."""
    if not isinstance(runs, Sweep):
        return runs
    if len(runs) != 1:
        raise ProblemError(
            f"runs: got a sweep of {len(runs):,} settings, expected one. Pick it, as in runs[0]."
        )
    return runs[0]


def read_given(
    runs: object, n: int, stepsize: object, steps: object, burn_in: object, radius: object
) -> GivenRuns | None:
    if runs is None:
        if stepsize is not None or steps is not None or whole("burn_in", burn_in, 0):
            raise ProblemError(
                "stepsize, steps and burn-in say how your own runs were made, but none were given. "
                "To lengthen ours, raise the budget."
            )
        return None
    length = None if steps is None else whole("steps", steps, 1)
    left_out = whole("burn_in", burn_in, 0, (length or 10**15) - 1)
    schedule = None if stepsize is None else read_stepsize(stepsize)
    return GivenRuns(_averages(runs, n), schedule, length, left_out, radius is not None)


def require_same_algorithm(runs: object, weights: Weights) -> None:
    """Refuse the simulator's runs of a relative if they would be judged as another algorithm's."""
    if not isinstance(runs, Runs) or (made := runs.settings.algorithm).uses_ratios:
        return
    # A user's own algorithms are told apart by their tables of weights, and not by their names.
    judged = weights.portable
    if (made.to_data(), made.beta) != (judged.to_data(), judged.beta):
        other = judged.full_label
        other += " with other weights" * (other == made.full_label)
        raise ProblemError(
            f"runs: they are of {made.full_label}, and would be judged as {other}. "
            "Name their algorithm, or give their averages alone to hold them against another."
        )


def _averages(runs: object, n: int) -> Floats:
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
