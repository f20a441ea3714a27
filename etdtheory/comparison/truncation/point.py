"""A truncated variant's rest point, as a result."""

from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison import wording
from etdtheory.comparison.destination import Caveat, Destination, caveat
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.errors import NoAnswer
from etdtheory.result import Record, Result
from etdtheory.simulator import Variant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.truncation.field import truncated_field
from etdtheory.theory.truncation.gap import gap


@dataclass(frozen=True, eq=False)
class Enclosure(Record):
    """What an `Estimate` is for sampled numbers: each true entry is within its margin of `mean`."""

    json_keys = "mean standard_error margins=radii"

    mean: Floats
    radii: Floats

    @property
    def standard_error(self) -> Floats:
        """It is 0, since nothing was sampled."""
        return np.zeros_like(self.mean)

    def margins(self, confidence: float = CONFIDENCE) -> Floats:
        """Half the width of each component's interval, which holds at any confidence."""
        return self.radii

    def margin(self, confidence: float = CONFIDENCE) -> float:
        """The radius of a ball that holds all the intervals."""
        return float(np.linalg.norm(self.radii))


@dataclass(frozen=True, eq=False, repr=False)
class RestPoint(Result):
    """Where truncated runs from θ₀ go as their stepsize vanishes.

    Attributes:
        limit: The limit set of the untruncated algorithm, in the same ball.
        variant: The truncation, with its `K`.
        C_K, b_K: The mean update is C_K θ + b_K. Each has a `mean` and `margins()`, and is None
            for a truncated increment, whose mean is not affine.
        proven: Whether C_K, b_K, `margin` and the stability are proven, and not estimated from
            runs. That the path from θ₀ ends at `point`, or nowhere, is found in floating point.
        computed: Whether nothing was sampled. Such a point is `proven` too, unless clipping may
            move θ slowly along a flat of solutions, or a truncated increment comes to no rest.
        point: Where the mean ODE from θ₀ ends. Other starts may end elsewhere.
        margin: The radius of a ball around `point` that holds the true one. Unless the point is
            `computed`, it has 99% confidence.
        covariance: The covariance of the estimate of `point`, or None if that is computed.
        equilibrium: It has `on_boundary`, `stable` (None if the margins leave that open), and the
            `directions` of a flat. In JSON these are keys of the record itself.
        cause: Why no point could be placed, if none was. `reason` says it in words.

    >>> import etdtheory as etd
    >>> rest = etd.truncation(etd.load("five-state"), K=2).points[0]
    >>> rest.bias > rest.margin
    True
    """

    view = "rest_point"
    json_keys = """variant.truncate variant.K variant.psi limit.radius point equilibrium.directions
        equilibrium.on_boundary stable=equilibrium.attracts bias margin proven computed
        confidence covariance C_K b_K stable_on_span definite_on_span gap reason"""

    limit: LimitSet
    variant: Variant
    C_K: Estimate | Enclosure | None = None
    b_K: Estimate | Enclosure | None = None
    destination: Destination | None = None
    covariance: Floats | None = None
    margin: float | None = None
    cause: Cause | None = None
    proven: bool = False
    computed: bool = False
    sampled_gap: float | None = None
    is_stable: Answer = UNDECIDED
    is_definite: Answer = UNDECIDED

    @cached_property
    def gap(self) -> float | None:
        """An upper bound on sup|h̄_K − h̄| over the ball: proven where λ = 0, or else sampled."""
        analysis, (truncate, K, psi, _) = cast(Analysis, self.limit.analysis), astuple(self.variant)
        with suppress(NoAnswer):
            return gap(truncated_field(analysis, truncate, psi, K), K, self.limit.radius)
        return self.sampled_gap

    @property
    def confidence(self) -> float | None:
        """Of `margin`. It is None for a point that is neither proven nor sampled."""
        return 1.0 if self.proven else None if self.computed else CONFIDENCE

    @property
    def stable_on_span(self) -> bool | None:
        """Whether C_K is stable on W. None if that is undecided, or there is no C_K."""
        return self.is_stable.value

    @property
    def definite_on_span(self) -> bool | None:
        """Likewise, whether it is negative definite there."""
        return self.is_definite.value

    @property
    def reason(self) -> str | None:
        """Why there is no `point`, such as a mean ODE that cycles, or runs that are too short."""
        return self.cause and wording(self.view).REASONS[self.cause]

    @property
    def equilibrium(self) -> Equilibrium | None:
        return None if self.destination is None else self.destination.main

    @property
    def point(self) -> Floats | None:
        """The rest point, or the shortest on a flat of them that is parallel to the limit."""
        return None if self.equilibrium is None else self.equilibrium.point

    @property
    def bias(self) -> float | None:
        """The distance from the untruncated algorithm's limit set, give or take `margin`."""
        return None if self.point is None else float(self.limit.distance(self.point))

    @property
    def caveat(self) -> Caveat | None:
        least = (self.bias or 0) - (self.margin or 0)
        return caveat(self.limit, self.destination, least / scale_of(self.limit))

    def distance(self, thetas: ArrayLike) -> Floats:
        """How far each θ on the last axis is from the rest point, or from the flat of them."""
        if self.equilibrium is None:
            raise NoAnswer(self.reason)
        return self.equilibrium.distance(np.asarray(thetas, dtype=float))

    def is_within(self, delta: float) -> Answer:
        """Whether the point is stable, and its whole region within δ of the limit set."""
        rest, bias, margin = self.equilibrium, self.bias, self.margin
        if rest is None or bias is None or margin is None:
            inside = self.limit.proven and self.limit.solution_side == "inside"
            if not inside or self.is_stable is not NO:
                return UNDECIDED
            # An unstable C_K rules out a stable point inside the ball, but not one on the sphere.
            gap_to_sphere = self.limit.radius - np.linalg.norm(self.limit.analysis.theta)
            return NO if gap_to_sphere > delta else UNDECIDED
        return rest.attracts & (
            YES if bias + margin <= delta else NO if bias - margin > delta else UNDECIDED
        )

    def __repr__(self) -> str:
        return f"<RestPoint at K = {self.variant.K:g}: {self.reason or self.point}>"


@lru_cache(maxsize=1)
def scale_of(limit: LimitSet) -> float:
    """The size of the untruncated limit, or failing that of the ball."""
    try:
        return Destination.of(limit).scale
    except NoAnswer:
        return limit.radius
