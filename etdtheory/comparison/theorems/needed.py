"""What it would take to bring measurements under their marks, by the rate at which they fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etdtheory.answer import YES
from etdtheory.comparison.theorems.measurements import Measurement
from etdtheory.result import Record

_STRIDE = 4
"""From one point of a curve to the next, the runs are so many times longer."""
_MOST_STRIDES = 400
"""Beyond so many, floats would overflow."""
_AIM = 0.8
"""A share of the mark. Runs that aim at the mark itself would miss it half the time."""
_FALLS = 0.9
"""A curve that keeps more of itself than this from one point to the next shows no rate."""


@dataclass(frozen=True)
class Needed(Record):
    """An estimate of the settings at which every measurement would end under its mark.

    Attributes:
        budget: The steps for each measurement.
        steps, stepsize: For the iterates, the length of each run and its α. Otherwise None.
        extrapolated: If not, a measurement has not begun to fall. The numbers are then only the
            least that it takes: those that were tried, or those of `reach` if it asks for more.
    """

    budget: float
    steps: float | None
    stepsize: float | None
    extrapolated: bool


def needed(
    measurements: Sequence[Measurement],
    budget: float,
    runs: int,
    tail_index: float = math.inf,
    longest_trace: float = math.inf,
    least_factor: float = 1,
) -> Needed | None:
    """None if no sampled limit misses its mark.

    With a `tail_index` κ under 2, large traces move θ by more than δ at a rate of order α^(κ − 1).
    So chances fall no faster than that, until α is too small for the `longest_trace` to matter.
    The runs are made at least `least_factor` times longer, whatever the curves show.
    """
    missing = [
        each
        for each in measurements
        if each.kind == "limit" and each.passes is not YES and each.curve and not each.curve.proven
    ]
    if not missing:
        return None
    most = max(_factor(each, runs) for each in missing)
    window = next((each.window for each in measurements if each.window), None)
    chances = [each for each in missing if each.curve and each.curve.is_chance]
    if window and chances and 1 < tail_index < 2:
        slowed = max(_factor(each, runs, _STRIDE ** (1 - tail_index)) for each in chances)
        slowed = min(slowed, window.alpha * longest_trace)
        most = max(most, slowed) if most < math.inf or slowed <= 1 else slowed
    factor = max(most if most < math.inf else 1, least_factor)
    steps, stepsize = (window.last * factor, window.alpha / factor) if window else (None, None)
    return Needed(budget * factor, steps, stepsize, most < math.inf)


def _factor(measurement: Measurement, runs: int, kept: float | None = None) -> float:
    """How many times longer the runs must be. It is infinite if the curve does not show that.

    `kept` is the share of itself that the curve keeps at each stride, if that is known.
    """
    curve = measurement.curve
    assert curve is not None
    sizes = np.array([*curve.value[-2:], curve.high[-1], _AIM * measurement.mark])
    if curve.is_chance:
        # A chance saturates at 1, but the mean number of events behind it does not.
        sizes = -np.log1p(-np.minimum(sizes, 1 - 0.5 / runs))
    before, last, high, mark = sizes.tolist()
    if not (math.isfinite(high) and high > mark):
        return math.inf
    if kept is None:
        kept = last / before if last > 0 and before > 0 else 1
        # Noise halves as the runs grow fourfold. It is all that is left if the mark may be met,
        # and the error of a mean falls no faster for long.
        if curve.low[-1] <= measurement.mark:
            kept = min(kept, 0.5)
        if measurement.window is None:
            kept = max(kept, 0.5)
        if not 0 < kept < _FALLS:
            return math.inf
    return _STRIDE ** min(math.log(mark / high) / math.log(kept), _MOST_STRIDES)
