"""What an experiment measures, and whether those numbers alone pass its mark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from etdtheory.algebra.arithmetic import Floats, Mask
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison import wording
from etdtheory.comparison.doubts import Cause, Doubt, unless_enough, weightiest
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.result import Record
from etdtheory.simulator import Stepsize

SMALL = 0.05
"""A relative error or a share under this counts as near 0."""
RARE = 0.1
"""A chance under this counts as near 0."""
STEP = "step t"
_NO_GROWTH = 0.1
"""A power of t under this counts as 0."""
_FLAT = 0.7
"""Noise halves from one point of a curve to the next. What keeps this share of itself is flat."""
_TAIL = (1 - CONFIDENCE) / 2


class TheoremVerdict(StrEnum):
    """The verdict on a result, or on one measurement. Each is equal to its text."""

    SUPPORTED = "supported"
    INCONCLUSIVE = "inconclusive"
    NOT_SUPPORTED = "not supported"
    DOES_NOT_APPLY = "does not apply"


@dataclass(frozen=True)
class Window:
    """The steps from `first` to `last` − 1 of runs with this stepsize."""

    stepsize: Stepsize
    first: int
    last: int

    @property
    def alpha(self) -> float:
        """The stepsize as it begins."""
        return float(self.stepsize.at(self.first))


@dataclass(frozen=True, eq=False)
class Curve:
    """A quantity at several values of x, with confidence limits if it was sampled."""

    over: str
    x: Floats
    value: Floats
    low: Floats
    high: Floats
    sampled: bool = True
    proven: bool = False
    """Whether the limits are a proven enclosure, and not a confidence interval."""
    is_chance: bool = False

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
    def of_pooled(over: str, x: ArrayLike, samples: Floats) -> "Curve":
        """The length of the mean of all the runs' vectors. `samples` is runs × x × components."""
        found = Estimate(samples)
        value, margin = (np.linalg.norm(each, axis=-1) for each in (found.mean, found.margins()))
        return Curve(
            over, np.asarray(x, dtype=float), value, np.maximum(value - margin, 0), value + margin
        )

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
        return Curve(over, np.asarray(x, dtype=float), hits / runs, low, high, is_chance=True)

    @staticmethod
    def computed(over: str, x: ArrayLike, values: ArrayLike) -> "Curve":
        value = np.asarray(values, dtype=float)
        return Curve(over, np.asarray(x, dtype=float), value, value, value, sampled=False)


@dataclass(frozen=True, eq=False)
class Measurement(Record):
    """One quantity that a result is about, and what its numbers say.

    Attributes:
        passes: Whether the numbers alone pass their mark. `verdict` also weighs the `doubts` on
            them, and the result's hypotheses.
        curve: The numbers. An identity may have none.
        bound: What the curve is held against, at its end or at each x.
        witness: A θ at which a computed claim fails.
        needs_large_K: Whether it holds a truncated variant against θ*, and not against its own
            rest point.
        is_reweighted: Whether it is from reweighted runs, and so of a mean over all trajectories.

    >>> import etdtheory as etd
    >>> (speed,) = etd.theorem("Lemma 2.1", etd.load("five-state"), radius=2).measurements
    >>> print(speed.verdict, speed.witness.shape)
    not supported (3,)
    """

    json_keys = "quantity verdict reason curve bound witness"

    quantity: str
    kind: Literal["limit", "bound", "identity", "enclosed identity", "sign"]
    passes: Answer
    curve: Curve | None = None
    bound: Floats | float | None = None
    doubts: Sequence[Doubt] = ()
    witness: Floats | None = None
    needs_large_K: bool = False
    is_reweighted: bool = False
    window: Window | None = None
    """For the iterates, the steps that gave the curve's last point."""
    is_promised: bool = True
    """It is false where a hypothesis that it needs has failed."""

    @property
    def doubt(self) -> Doubt | None:
        """The weightiest of the doubts that keep it from counting."""
        return weightiest(x for x in self.doubts if x.voids_a_pass or self.passes is not YES)

    @property
    def verdict(self) -> TheoremVerdict:
        """A miss shows even where a hypothesis fails, but a pass then supports nothing."""
        if self.passes is YES and not self.is_promised:
            return TheoremVerdict.DOES_NOT_APPLY
        if self.passes is UNDECIDED or self.doubt:
            return TheoremVerdict.INCONCLUSIVE
        return TheoremVerdict.SUPPORTED if self.passes is YES else TheoremVerdict.NOT_SUPPORTED

    @property
    def reason(self) -> str:
        return wording("support").explanation(self)

    @property
    def mark(self) -> float:
        """The bound at the curve's end."""
        return float(np.array(self.bound, dtype=float, ndmin=1)[-1])


def vanishing(quantity: str, curve: Curve, mark: float, doubts: Sequence[Doubt]) -> Measurement:
    """For a quantity that should tend to 0. The mark is fixed before anything is measured."""
    passes = UNDECIDED
    if curve.high[-1] <= mark:
        passes = YES
    elif curve.low[-1] > mark and curve.flat:
        passes = NO
    return Measurement(quantity, "limit", passes, curve, mark, doubts)


def no_growth(
    quantity: str, times: ArrayLike, means: Floats, doubts: Sequence[Doubt]
) -> Measurement:
    """For a mean that should stay bounded. `means` has a row for each run."""
    logs = np.log(times)
    with np.errstate(all="ignore"):
        powers = np.log(means[:, 1:] / means[:, :-1]) / np.diff(logs)
    curve = Curve.of_means(STEP, np.asarray(times)[1:], powers, least=-np.inf)
    measurement = vanishing(quantity, curve, _NO_GROWTH, doubts)
    # A run whose traces are still 0, or have overflowed, gives no power.
    has_powers = np.isfinite(powers[:, -1]).all()
    return measurement if has_powers else replace(measurement, passes=UNDECIDED)


def rare(
    quantity: str, over: str, x: ArrayLike, samples: Floats | Mask, doubts: Sequence[Doubt]
) -> Measurement:
    """For a chance that should tend to 0."""
    fewest = np.ceil(np.log(_TAIL) / np.log(1 - RARE))
    few = unless_enough(Cause.TOO_FEW_RUNS, len(samples), fewest)
    return vanishing(quantity, Curve.of_shares(over, x, samples), RARE, [*doubts, *few])
