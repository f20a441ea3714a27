"""The rest point from runs, with confidence limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment, Meter
from etdtheory.comparison.truncation.mean_ode import Field, follow, meets_enough, sampling
from etdtheory.comparison.truncation.placing import destination_at, end_of_path, linearized, settle
from etdtheory.comparison.truncation.point import RestPoint, scale_of
from etdtheory.comparison.truncation.region import (
    RESOLUTION,
    Region,
    UnmetLoss,
    region,
    stability,
    unmet_events,
)
from etdtheory.simulator.reweighted import reweighted_levels
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.outcomes import Outcomes
from etdtheory.theory.truncation.gap import largest_length


def trace_point(experiment: Experiment, limit: LimitSet, C: Floats, b: Floats) -> RestPoint:
    """From each run's estimate of C_K and of b_K."""
    analysis, C_K, b_K = experiment.analysis, Estimate(C), Estimate(b)
    start, scale = project(experiment.problem.theta0.floats, limit.radius), scale_of(limit)
    settings, Q = sampling(experiment, experiment.budget), analysis.span
    unmet = unmet_events(experiment, start, scale, settings, settings)
    on_span = Q @ C @ Q.T
    found = RestPoint(
        limit,
        experiment.variant,
        C_K,
        b_K,
        is_stable=stability(on_span.mean(axis=0), on_span, unmet.slope),
        is_definite=_is_definite(on_span, unmet.slope),
    )
    ode, span = linearized(experiment, C_K.mean, b_K.mean, 0 * start, scale)
    if (x := settle(ode, start, span)) is None:
        return replace(found, cause=Cause.NO_LIMIT)
    destination = destination_at(limit, ode, start, x, span, None)
    unmet = unmet_events(experiment, x, scale, settings, settings)
    around = region(destination, C, C @ x + b, unmet, 0, RESOLUTION * scale, None)
    return _placed(experiment, found, destination, around)


def sampled_gap(C: Floats, b: Floats, radius: float) -> float:
    """An upper confidence limit on sup|Cx + b| over the ball, from each run's C and b."""
    slope, offset = Estimate(C * radius), Estimate(b)
    return largest_length(Ball(slope.mean, slope.margins()), Ball(offset.mean, offset.margins()))


def increment_gaps(experiment: Experiment, Ks: Sequence[float]) -> dict[float, float]:
    """Upper confidence limits on sup|h̄_K − h̄| for a truncated increment, if rewards have no noise.

    With |wδ| at most z in the ball, an increment loses at most what z·|e| has above ψ_K's bound.
    """
    problem, outcomes = experiment.problem, Outcomes(experiment.analysis)
    Phi, there = problem.features.floats, problem.successor
    changes = Phi[there].multiply(problem.gamma.floats[there, None]) - Phi[problem.outcome_state]
    slopes = np.sqrt(changes.power(2).sum(axis=1))
    z = (outcomes.weights * (slopes * experiment.radius + outcomes.rewards)).max()
    if problem.reward_sd.support.any() or not z:
        return {}
    with np.errstate(over="ignore"):
        bounds = [replace(experiment.variant, K=K).bound(problem.n_features) for K in Ks]
        levels = np.minimum(bounds / z, 1e300)
    settings = sampling(experiment, experiment.budget / 10)
    if not meets_enough(experiment, settings, of_e=True):
        return {}
    found = reweighted_levels(problem, settings, levels, "e", threads=experiment.threads)
    lost = Estimate((found.mean - found.below - levels[:, None] * found.chance).T)
    met, unmet = z * np.maximum(lost.mean + lost.margins(), 0), UnmetLoss(experiment, settings)
    return {K: gap + unmet.gap(K) for K, gap in zip(Ks, met.tolist(), strict=True)}


def increment_point(experiment: Experiment, limit: LimitSet, meter: Meter) -> RestPoint:
    """Linearize h̄_K on short runs, and then correct its rest point twice on longer ones."""
    found, budget, field = (
        RestPoint(limit, experiment.variant),
        experiment.budget,
        Field(experiment),
    )
    start, scale = project(experiment.problem.theta0.floats, limit.radius), scale_of(limit)
    early_path, x, width = follow(field, start, scale, budget / 50)
    slopes, updates = field.slope(x, width, budget / 3)
    slope, base = slopes.mean(axis=0), x
    meter.part(1 / 3)(1, 1)
    for share in (1 / 9, 5 / 9, None):
        ode, span = linearized(experiment, slope, updates.mean(axis=0), base, scale)
        if (end := end_of_path(ode, x)) is None:
            return replace(found, cause=Cause.NO_LIMIT)
        x = end
        if share:
            base, updates = x, field.at(x, budget * share, meter.part(share))

    def curved(x: Floats) -> Floats:
        return field.at(x, budget / 50).mean(axis=0)

    destination = destination_at(limit, ode, start, x, span, early_path)
    budgets = budget * 5 / 9, budget / 3 / field.points_for_slope
    unmet = unmet_events(experiment, x, width, *(sampling(experiment, each) for each in budgets))
    around = region(destination, slopes, updates, unmet, norm(x - base), RESOLUTION * scale, curved)
    return _placed(experiment, found, destination, around)


def _is_definite(samples: Floats, error: float) -> Answer:
    symmetric = (samples + samples.mT) / 2
    values, axes = np.linalg.eigh(symmetric.mean(axis=0))
    along = Estimate(symmetric @ axes[:, -1] @ axes[:, -1])
    if along.mean > along.margin(CERTAINTY) + error:
        return NO
    if not values[-1] < 0:
        return UNDECIDED
    unit = axes / np.sqrt(-values)  # In this basis the mean is −I.
    noise = Estimate(unit.T @ symmetric @ unit).margin(CERTAINTY)
    return YES if noise - error / values[-1] < 1 else UNDECIDED


def _placed(
    experiment: Experiment, found: RestPoint, destination: Destination, around: Region | Cause
) -> RestPoint:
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
