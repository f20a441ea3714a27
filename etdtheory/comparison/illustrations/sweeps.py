"""How far each setting of a sweep ends from the true values."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.simulator import Runs
from etdtheory.simulator.runs import mean_and_error
from etdtheory.theory.truth import truth_of


class EndError(NamedTuple):
    """An error in the d∘i-norm: its mean over the runs, which is infinite if any diverged."""

    mean: float
    standard_error: float | None


def end_errors(results: Sequence[Runs]) -> list[tuple[EndError, EndError]] | None:
    """Those of each setting's averaged and last iterate, or None if there are no true values."""
    try:
        truth = truth_of(results[0].problem)
    except (NoAnswer, ProblemError):
        return None

    def over_runs(errors: np.ndarray) -> EndError:
        mean, error = mean_and_error(errors)
        if mean is None or not np.isfinite(mean):
            return EndError(inf, None)
        return EndError(float(mean), None if error is None else float(error))

    ends = (truth.error(runs.problem, np.stack([runs.average, runs.final])) for runs in results)
    return [(over_runs(average), over_runs(final)) for average, final in ends]
