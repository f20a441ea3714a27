"""Further analyses: other algorithms' fits of the same values, and points along a scan."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm, read_algorithm
from etdtheory.answer import NO, YES
from etdtheory.errors import ProblemError
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.approximation import best_fit, norm_weights
from etdtheory.theory.parametric.scan import Scan

_POINTS = 81


@dataclass(frozen=True, eq=False)
class ValueFit:
    """The values Φθ of an algorithm's θ*, or of the best θ."""

    algorithm: Algorithm | None
    """None for the best fit."""
    values: Floats
    error: float
    """The distance from v, weighted by d∘i."""
    unstable: bool = False


def fits_of(analysis: Analysis) -> list[ValueFit]:
    """Return the fits of ETD(λ), TD(λ) and the analysis's own algorithm, and the best fit.

    The true values must be known. A fit that does not exist is left out.
    """
    problem, v = analysis.problem, analysis.values
    assert v is not None

    def fit(algorithm: Algorithm | None, theta: Floats, unstable: bool = False) -> ValueFit:
        error = float(analysis.value_error(theta, "interest"))
        error = 0.0 if error < 1e-12 * np.abs(v).max() else error
        return ValueFit(algorithm, problem.features.floats @ theta, error, unstable)

    arithmetic = "auto" if analysis.automatic else analysis.arithmetic
    fits = []
    for algorithm in dict.fromkeys([*map(read_algorithm, ("etd", "td")), analysis.algorithm]):
        own = algorithm == analysis.algorithm
        each = analysis if own else analyze(problem, algorithm, arithmetic=arithmetic)
        if each.theta is not None:
            fits.append(fit(algorithm, each.theta, each.growth_rate is not None))
    if analysis.stationary is not None:
        fits.append(fit(None, best_fit(problem, v, norm_weights(analysis.model, "interest"))))
    return fits


def along_scan(scan: Scan, low: float, high: float) -> tuple[Floats, list[Analysis | None]]:
    """Return values from `low` to `high`, and the analysis at each. None breaks a curve.

    The values are closer together around the ends of the intervals, where curves are steepest.
    """
    steps = (high - low) / (_POINTS - 1) * np.array([-0.5, -0.2, -0.05, 0, 0.05, 0.2, 0.5])
    near = [float(end) + steps for end in scan.ends[:12]]
    tried = np.concatenate([np.linspace(low, high, _POINTS), *near]).tolist()
    digits = 0 if scan.whole else 5 - int(np.floor(np.log10(high - low)))
    values = np.unique([round(value, digits) for value in tried if low <= value <= high])
    found = [_at(scan, value) for value in values.tolist()]
    # θ* jumps where the features' rank changes, so curves are not joined across such a place.
    ranks = [each and each.answers.full_rank for each in found]
    for k in reversed(range(1, len(ranks))):
        if {ranks[k - 1], ranks[k]} == {YES, NO}:
            values = np.insert(values, k, (values[k - 1] + values[k]) / 2)
            found.insert(k, None)
    return values, found


def _at(scan: Scan, value: float) -> Analysis | None:
    with suppress(ProblemError):
        return scan.at(repr(value))
    return None
