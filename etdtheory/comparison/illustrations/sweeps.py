"""How far each setting of a sweep ends from the true values, and which settings do best."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.simulator import Runs
from etdtheory.simulator.runs import mean_and_error
from etdtheory.theory.truth import truth_of


class EndError(NamedTuple):
    """An error in the d∘i-norm: its mean over the runs, or infinity if it overflowed in any."""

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


def families(results: Sequence[Runs]) -> list[list[int]]:
    """The positions of the settings, in lists that differ in the stepsize alone."""
    found: dict[object, list[int]] = {}
    for k, runs in enumerate(results):
        each = runs.settings
        key = each.algorithm, repr(each.lambda_), each.variant, each.radius
        found.setdefault(key, []).append(k)
    return list(found.values())


def best_settings(
    results: Sequence[Runs], errors: Sequence[tuple[EndError, EndError]]
) -> list[int]:
    """The best of each family, or all if there is only one, with the least error first."""
    ranked = [sorted(own, key=lambda k: errors[k][0].mean) for own in families(results)]
    chosen = [own[0] for own in ranked] if len(ranked) > 1 else ranked[0]
    return sorted(chosen, key=lambda k: errors[k][0].mean)
