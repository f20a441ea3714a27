"""The rest point of a truncated variant's mean ODE (3.5), estimated, with a confidence region."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import UNDECIDED, YES
from etdtheory.comparison import wording
from etdtheory.comparison.destination import Caveat, Destination, EarlyPath, caveat
from etdtheory.comparison.doubts import Cause, sees_whole_chain
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.truncation.mean_ode import (
    Field,
    end_of_path,
    follow,
    multiplier,
    sampling,
)
from etdtheory.comparison.truncation.region import RESOLUTION, region, unmet_events
from etdtheory.errors import NoAnswer
from etdtheory.result import Progress, Result
from etdtheory.simulator import Variant
from etdtheory.simulator.settings import read_seed
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.equilibrium import Equilibrium, half_chord
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import Ode, project

MOST_DIRECTIONS = 200
"""Each direction takes runs of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class RestPoint(Result):
    """Where truncated runs from θ₀ go as their stepsize vanishes. All of it is estimated.

    Attributes:
        limit: The limit set of the untruncated algorithm, in the same ball.
        variant: The truncation, with its `K`.
        C_K, b_K: The mean update is C_K θ + b_K. Each has a `mean` and `margins()`, and is None
            for a truncated increment, whose mean is not affine.
        covariance: The covariance of the estimate of `point`.
        margin: The radius of a 99% confidence ball around `point`.
        cause: Why no point could be placed, if none was. `reason` says it in words.

    >>> import etdtheory as etd
    >>> rest = etd.truncation(etd.load("five-state"), K=2, budget=1e6).points[0]
    >>> rest.bias > rest.margin
    True
    """

    view = "rest_point"
    json_keys = """variant.truncate variant.K variant.psi limit.radius point equilibrium.directions
        equilibrium.on_boundary stable=equilibrium.attracts bias margin confidence covariance
        C_K b_K reason"""
    confidence = CONFIDENCE

    limit: LimitSet
    variant: Variant
    C_K: Estimate | None = None
    b_K: Estimate | None = None
    destination: Destination | None = None
    covariance: Floats | None = None
    margin: float | None = None
    cause: Cause | None = None

    @property
    def reason(self) -> str | None:
        return self.cause and wording(self.view).REASONS[self.cause]

    @property
    def equilibrium(self) -> Equilibrium | None:
        return None if self.destination is None else self.destination.main

    @property
    def point(self) -> Floats | None:
        """The rest point, or the shortest on a flat of them."""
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

    def __repr__(self) -> str:
        return f"<RestPoint at K = {self.variant.K:g}: {self.reason or self.point}>"


def rest_point(
    analysis: Analysis,
    variant: Variant,
    radius: float | str | None = None,
    budget: float | str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> RestPoint:
    """Estimate one variant's rest point, for the commands that show it beside their own results."""
    steps = read_budget(budget, analysis.problem, variant, share=1 / 4)
    limit, experiment = (
        analysis.limit_set(radius),
        Experiment(analysis, variant, steps, read_seed(seed)),
    )
    return locate(experiment.in_ball(limit.radius), limit, Meter(progress))


def locate(experiment: Experiment, limit: LimitSet, meter: Meter) -> RestPoint:
    """Linearize h̄_K on short runs, and then correct its rest point twice on longer ones."""
    found, budget = RestPoint(limit, experiment.variant), experiment.budget
    # A perturbation has mean 0, and leaves the mean ODE as it is.
    field = Field(replace(experiment, variant=replace(experiment.variant, perturbation=0)))
    if not len(experiment.analysis.span):
        raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")
    if (size := len(field.directions)) > MOST_DIRECTIONS:
        raise NoAnswer(
            f"A truncated variant's rest point is estimated for up to {MOST_DIRECTIONS} "
            f"independent features, and this problem has {size:,}."
        )
    first = sampling(experiment, budget / 3)
    if not sees_whole_chain(experiment, first.steps, first.burn_in, first.runs):
        return replace(found, cause=Cause.UNSEEN_STATES)
    start, scale = project(experiment.problem.theta0.floats, limit.radius), scale_of(limit)
    x, width, early_path = start, scale, None
    if not field.is_affine:
        early_path, x, width = follow(field, start, scale, budget / 50)
    slopes, updates = field.slope(x, width, budget / 3)
    slope, base = slopes.mean(axis=0), x
    meter.part(1 / 3)(1, 1)
    for share in (1 / 9, 5 / 9, None):
        ode, confined = field.linearized(slope, updates.mean(axis=0), base, scale)
        if (end := end_of_path(ode, x)) is None:
            break
        x = end
        if share:
            base, updates = x, field.precisely(x, budget * share, meter.part(share))

    if field.is_affine:
        found = replace(found, C_K=Estimate(slopes), b_K=Estimate(updates - slopes @ base))
    if end is None:
        return replace(found, cause=Cause.NO_LIMIT)
    span = experiment.analysis.span if confined else None
    destination = _destination(ode, start, x, span, early_path)
    curved = None if field.is_affine else lambda x: field.at(x, budget / 50).mean(axis=0)
    budgets = budget * 5 / 9, budget / 3 / field.points_for_slope
    unmet = unmet_events(experiment, x, width, *(sampling(experiment, each) for each in budgets))
    correction = float(linalg.norm(x - base))
    around = region(destination, slopes, updates, unmet, correction, RESOLUTION * scale, curved)
    if isinstance(around, Cause):
        return replace(found, cause=around)
    destination = replace(
        destination,
        attractors=(replace(destination.main, attracts=around.attracts),),
        is_only_one=destination.is_only_one and around.attracts is YES,
        uncertainty=around.margin,
    ).per_step(experiment.analysis)
    return replace(
        found, destination=destination, covariance=around.covariance, margin=float(around.margin)
    )


def scale_of(limit: LimitSet) -> float:
    """The size of the untruncated limit, or failing that of the ball."""
    try:
        return Destination.of(limit).scale
    except NoAnswer:
        return limit.radius


def _destination(
    ode: Ode, start: Floats, x: Floats, span: Floats | None, early_path: EarlyPath | None
) -> Destination:
    mu, n = multiplier(ode, x), len(x)
    # A push in W can hold only a point in W. On the rim of a flat, what is left of it is rounding.
    if span is not None and linalg.norm(x - x @ span.T @ span) > 1e-3 * ode.radius:
        mu = 0.0
    rank = n if span is None or mu > 0 else len(span)
    flat = linalg.svd(ode.C)[2][rank:]
    center = x - x @ flat.T @ flat
    extent = half_chord(ode.radius, float(linalg.norm(center))) if len(flat) else 0.0
    rest = Equilibrium(center, flat, extent, mu > 0, mu, UNDECIDED)
    on_span = ode.C if span is None else span @ ode.C @ span.T
    # Only an affine field shows here what it does elsewhere.
    only = early_path is None and (mu == 0 or linalg.eigvalsh(on_span + on_span.T)[-1] < 0)
    return Destination(ode.C, ode.b, ode.radius, start, (rest,), bool(only), early_path=early_path)
