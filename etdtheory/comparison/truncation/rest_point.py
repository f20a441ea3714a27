"""The rest point of a truncated variant's mean ODE (3.5), estimated, with a confidence region."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import UNDECIDED, YES
from etdtheory.comparison.caveat import Caveat, caveat
from etdtheory.comparison.destination import Destination, EarlyPath
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.comparison.experiment import Experiment, Variant, default_budget, part, read_budget
from etdtheory.comparison.truncation import settling
from etdtheory.comparison.truncation.mean_update import RUNS, MeanUpdate, averaged_steps, lengths
from etdtheory.comparison.truncation.region import RESOLUTION, region
from etdtheory.comparison.truncation.unmet import unmet
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.result import Progress, Result, plain
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.equilibrium import Equilibrium, half_chord
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import Ode, project

MOST_DIRECTIONS = 200
"""Each direction takes runs of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class RestPoint(Result):
    """Where truncated runs from θ₀ go as their stepsize vanishes, or the `reason` for none."""

    view: ClassVar[str] = "rest_point"

    limit: LimitSet
    """Of the untruncated algorithm, in the same ball."""
    variant: Variant
    C_K: Estimate | None
    b_K: Estimate | None
    """h̄_K(x) = C_K x + b_K. Both are None for a truncated increment, which is not affine."""
    destination: Destination | None = None
    covariance: Floats | None = None
    """Of the estimate of `point`."""
    margin: float | None = None
    """The radius of a confidence ball around `point`."""
    reason: str | None = None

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

    def distance(self, thetas: Floats) -> Floats:
        """From the rest point, or the flat of them, for each θ on the last axis."""
        if self.equilibrium is None:
            raise NoAnswer(self.reason)
        return self.equilibrium.distance(np.asarray(thetas, dtype=float))

    def to_dict(self) -> dict[str, Any]:
        rest, variant = self.equilibrium, self.variant
        return plain(
            {
                "truncate": variant.truncate,
                "K": variant.K,
                "psi": variant.psi,
                "radius": self.limit.radius,
                "point": self.point,
                **{
                    "directions": rest and rest.directions,
                    "on_boundary": rest and rest.on_boundary,
                    "stable": rest and rest.attracts,
                },
                "bias": self.bias,
                "margin": self.margin,
                "confidence": CONFIDENCE,
                "covariance": self.covariance,
                "C_K": self.C_K and self.C_K.to_dict(),
                "b_K": self.b_K and self.b_K.to_dict(),
                "reason": self.reason,
            }
        )

    def __repr__(self) -> str:
        return f"<RestPoint at K = {self.variant.K:g}: {self.reason or self.point}>"


def rest_point(
    analysis: Analysis,
    truncate: str,
    K: Any,
    psi: str | None = None,
    radius: Any = None,
    *,
    budget: Any = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RestPoint:
    """In a ball of the given or the recommended radius, from about `budget` steps of traces."""
    variant = Variant.read(analysis.problem, truncate, K, psi)
    if variant.truncate is None:
        raise ProblemError("truncate: got None, expected 'trace' or 'increment'.")
    steps = read_budget(budget) or default_budget(analysis.problem, variant) / 4
    limit = analysis.limit_set(radius)
    return estimate(
        Experiment(analysis, limit.radius, variant, seed, threads), limit, steps, progress
    )


def estimate(
    experiment: Experiment, limit: LimitSet, budget: float, progress: Progress | None = None
) -> RestPoint:
    """Linearize h̄_K on short runs, and then correct its rest point twice on longer ones."""
    field, variant = MeanUpdate(experiment), experiment.variant
    if not len(experiment.analysis.span):
        raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")
    if (size := len(field.directions)) > MOST_DIRECTIONS:
        raise NoAnswer(
            f"A truncated variant's rest point is estimated for up to {MOST_DIRECTIONS} "
            f"independent features, and this problem has {size:,}."
        )
    if not experiment.covers(*lengths(budget / 3), RUNS):
        reason = "The runs are too short to see the whole chain. Take a larger budget."
        return RestPoint(limit, variant, None, None, reason=reason)
    start = project(experiment.analysis.problem.theta0.floats, limit.radius)
    scale = scale_of(limit)
    x, width, early_path = start, scale, None
    if variant.truncate == "increment":
        early_path, x, width = settling.follow(field, start, scale, budget / 50)
    slopes, updates = field.slope(x, width, budget / 3)
    slope, base, done = slopes.mean(axis=0), x, 1 / 3
    for share in (1 / 9, 5 / 9, None):
        ode, confined = settling.affine(field, slope, updates.mean(axis=0), base, scale)
        if (end := settling.rest(ode, x)) is None:
            break
        x = end
        if share:
            base = x
            updates = field.precisely(x, slope, budget * share, part(progress, done, share))
            done += share

    matrices = Estimate(slopes), Estimate(updates - slopes @ base)
    found = RestPoint(limit, variant, *(matrices if early_path is None else (None, None)))
    if end is None:
        return replace(found, reason="The estimated mean ODE keeps moving, and comes to no rest.")
    span = experiment.analysis.span if confined else None
    destination = _destination(ode, start, x, span, early_path)
    curved = None if early_path is None else lambda x: field.at(x, budget / 50).mean(axis=0)
    floor = RESOLUTION * scale * (1 if early_path is None else max(0.1 / field.kept(scale), 1))
    steps = averaged_steps(budget * 5 / 9), averaged_steps(budget / 3 / field.points_for_slope)
    missing, correction = unmet(experiment, x, width, *steps), float(linalg.norm(x - base))
    try:
        around = region(destination, slopes, updates, missing, correction, floor, curved)
    except NoAnswer as reason:
        return replace(found, reason=str(reason))
    destination = replace(
        destination,
        attractors=(replace(destination.main, attracts=around.attracts),),
        sole=destination.sole and around.attracts is YES,
        uncertainty=around.margin,
    ).per_step(experiment.analysis)
    return replace(
        found, destination=destination, covariance=around.covariance, margin=around.margin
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
    mu, n = settling.multiplier(ode, x), len(x)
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
    sole = early_path is None and (mu == 0 or linalg.eigvalsh(on_span + on_span.T)[-1] < 0)
    return Destination(ode.C, ode.b, ode.radius, start, (rest,), bool(sole), early_path=early_path)
