"""What an experiment measures, and whether those numbers alone pass its mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from etdtheory.algebra.arithmetic import Floats, Mask
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.comparison.theorems.doubts import Cause, Doubt, unless_enough

SMALL = 0.05
"""A relative error or a share under this counts as near 0."""
RARE = 0.1
"""A chance under this counts as near 0."""
_FLAT = 0.7
"""Noise halves from one point of a curve to the next. What keeps this share of itself is flat."""
_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True, eq=False)
class Curve:
    """A quantity at several values of x, with confidence limits if it was sampled."""

    over: str
    x: Floats
    value: Floats
    low: Floats
    high: Floats
    sampled: bool = True

    @property
    def flat(self) -> bool:
        """Whether it has surely stopped falling."""
        return bool(self.low[-1] >= _FLAT * self.high[-2])

    @staticmethod
    def of_means(over: str, x: ArrayLike, samples: Floats, least: float = 0) -> "Curve":
        """Student's intervals. `samples` has a row for each run and a column for each x."""
        with np.errstate(all="ignore"):  # What has overflowed is infinitely large.
            found = Estimate(samples)
            margins = found.margins()
            limits = found.mean, np.maximum(found.mean - margins, least), found.mean + margins
        value, low, high = (np.where(np.isnan(each), np.inf, each) for each in limits)
        return Curve(over, np.asarray(x, dtype=float), value, low, high)

    @staticmethod
    def of_shares(over: str, x: ArrayLike, samples: Floats | Mask) -> "Curve":
        """Clopper and Pearson's intervals, for samples from 0 to 1.

        They are exact for events, and cautious for shares, which vary less.
        """
        runs, hits = len(samples), samples.sum(axis=0)
        low = np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), runs - hits + 1, _TAIL), 0)
        high = np.where(
            hits < runs, betaincinv(hits + 1, np.maximum(runs - hits, 1e-9), 1 - _TAIL), 1
        )
        return Curve(over, np.asarray(x, dtype=float), hits / runs, low, high)

    @staticmethod
    def computed(over: str, x: ArrayLike, values: ArrayLike) -> "Curve":
        value = np.asarray(values, dtype=float)
        return Curve(over, np.asarray(x, dtype=float), value, value, value, sampled=False)


@dataclass(frozen=True, eq=False)
class Reading:
    """The numbers of one measurement, and the theory's doubts about them."""

    quantity: str
    kind: Literal["limit", "bound", "identity", "enclosed identity", "sign"]
    passes: Answer
    curve: Curve | None = None
    bound: Floats | float | None = None
    """What the curve is held against, at its end or at each x."""
    doubts: Sequence[Doubt] = ()
    witness: Floats | None = None
    """A θ at which a computed claim fails."""
    needs_large_K: bool = False
    """Whether it holds a truncated variant against θ*, and not against its own rest point."""

    @property
    def mark(self) -> float:
        """The bound at the curve's end."""
        return float(np.array(self.bound, dtype=float, ndmin=1)[-1])


def vanishing(quantity: str, curve: Curve, mark: float, doubts: Sequence[Doubt]) -> Reading:
    """For a quantity that should tend to 0. The mark is fixed before anything is measured."""
    passes = UNDECIDED
    if curve.high[-1] <= mark:
        passes = YES
    elif curve.low[-1] > mark and curve.flat:
        passes = NO
    return Reading(quantity, "limit", passes, curve, mark, doubts)


def rare(
    quantity: str, over: str, x: ArrayLike, samples: Floats | Mask, doubts: Sequence[Doubt]
) -> Reading:
    """For a chance that should tend to 0."""
    fewest = np.ceil(np.log(_TAIL) / np.log(1 - RARE))
    few = unless_enough(Cause.FEW_RUNS, len(samples), fewest, decisive=True)
    return vanishing(quantity, Curve.of_shares(over, x, samples), RARE, [*doubts, *few])
