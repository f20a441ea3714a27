"""What an experiment measures, and the rule for what that supports."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from etdtheory.algebra.arithmetic import Floats, Mask
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.result import plain

Support = Literal["supported", "inconclusive", "not supported"]


@dataclass(frozen=True, eq=False)
class Curve:
    """A quantity that is ≥ 0 along a ladder, with confidence limits if it was sampled."""

    over: str
    x: Floats
    value: Floats
    low: Floats
    high: Floats
    sampled: bool = True

    @property
    def falling(self) -> bool:
        return bool(self.high[-1] < self.low.max() and self.value[-1] < 0.9 * self.value[-2])

    @staticmethod
    def of_means(over: str, x: ArrayLike, samples: Floats) -> "Curve":
        """Student's intervals. `samples` has a row for each run and a column for each x."""
        with np.errstate(all="ignore"):  # What has overflowed is infinitely large.
            found = Estimate(samples)
            margins = found.margins()
            limits = found.mean, np.maximum(found.mean - margins, 0), found.mean + margins
        value, low, high = (np.where(np.isnan(each), np.inf, each) for each in limits)
        return Curve(over, np.asarray(x, dtype=float), value, low, high)

    @staticmethod
    def of_shares(over: str, x: ArrayLike, samples: Floats | Mask) -> "Curve":
        """Clopper and Pearson's intervals, for samples from 0 to 1.

        They are exact for events, and cautious for shares, which vary less.
        """
        runs, hits, tail = len(samples), samples.sum(axis=0), (1 - CONFIDENCE) / 2
        low = np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), runs - hits + 1, tail), 0)
        high = np.where(
            hits < runs, betaincinv(hits + 1, np.maximum(runs - hits, 1e-9), 1 - tail), 1
        )
        return Curve(over, np.asarray(x, dtype=float), hits / runs, low, high)

    @staticmethod
    def computed(over: str, x: ArrayLike, values: ArrayLike) -> "Curve":
        value = np.asarray(values, dtype=float)
        return Curve(over, np.asarray(x, dtype=float), value, value, value, sampled=False)


@dataclass(frozen=True, eq=False)
class Measurement:
    quantity: str
    verdict: Support
    reason: str
    curve: Curve | None = None
    """None for an identity."""
    bound: Floats | float | None = None
    """What the curve is held against, at its end or at each x."""

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self) | {"curve": self.curve and vars(self.curve)})


def vanishing(quantity: str, curve: Curve, small: float) -> Measurement:
    """For a quantity that should tend to 0. `small` is fixed before anything is measured."""
    value, high = curve.value[-1], curve.high[-1]
    verdict: Support
    if high <= small:
        verdict, trend = "supported", f"at most {high:.2g}, so under {small:.2g}"
    elif curve.falling:
        verdict, trend = "inconclusive", f"falling, but not yet surely under {small:.2g}"
    elif curve.low[-1] <= small:
        verdict, trend = "inconclusive", f"too uncertain to tell from {small:.2g}"
    else:
        verdict, trend = "not supported", f"above {small:.2g}, and not falling"
    return Measurement(quantity, verdict, f"ends at {value:.2g}: {trend}", curve, small)


def bounded_by(quantity: str, curve: Curve, bound: Floats, trivial: float) -> Measurement:
    """For an inequality. A bound of `trivial` or more would hold whatever the runs did."""
    verdict: Support
    if (curve.low > bound).any():
        verdict, reason = "not supported", "exceeds the bound"
    elif bound[-1] >= trivial:
        verdict, reason = "inconclusive", "the bound is too large here to say anything"
    elif (curve.high <= bound).all():
        verdict, reason = "supported", "under the bound throughout"
    else:
        verdict, reason = "inconclusive", "too uncertain to tell from the bound"
    ending = f"ends at {curve.value[-1]:.2g} against {bound[-1]:.2g}"
    return Measurement(quantity, verdict, f"{ending}: {reason}", curve, bound)


def identity(statement: str, truth: Answer, curve: Curve | None = None) -> Measurement:
    if truth is UNDECIDED:
        return Measurement(statement, "inconclusive", "floating point cannot decide it", curve)
    if truth is YES:
        return Measurement(statement, "supported", "proven for this problem", curve)
    return Measurement(statement, "not supported", "proven false for this problem", curve)
