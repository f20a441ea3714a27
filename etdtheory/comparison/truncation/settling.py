"""Where an estimated mean ODE comes to rest, and how it gets there."""

import numpy as np
from scipy.linalg import norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import EarlyPath, transition_share
from etdtheory.comparison.truncation.mean_update import RUNS, MeanUpdate, lengths
from etdtheory.theory.dynamics.ode import Ode, project

_SEGMENTS = 40
_ASTRAY = 0.05
_FINEST = 0.004
"""The shortest segment, as a share of the scale."""


def affine(
    field: MeanUpdate, slope: Floats, update: Floats, x: Floats, scale: float
) -> tuple[Ode, bool]:
    """The ODE with this slope and this update at x, and whether it is confined to W."""
    span, confined = field.experiment.analysis.span, field.confines(slope, update, scale)
    if confined:  # Or else rounding would be a drift along the flat.
        slope, update = span.T @ (span @ slope), update @ span.T @ span
    return Ode(slope, update - slope @ x, field.experiment.radius), confined


def multiplier(ode: Ode, x: Floats) -> float:
    """The μ of the reflection term −μx."""
    if norm(x) < ode.radius * (1 - 1e-8):
        return 0.0
    return max(float(x @ (ode.C @ x + ode.b)) / ode.radius**2, 0.0)


def rest(ode: Ode, x: Floats) -> Floats | None:
    """The end of the solution from x. None if it keeps moving."""
    horizon = ode.settling_time()
    for _ in range(4):
        size = norm(ode.C) * norm(x) + norm(ode.b)
        x = ode.follow(x, horizon).theta[-1]
        left = norm(ode.C @ x + ode.b - multiplier(ode, x) * x)
        if left <= 1e-8 * (size + norm(ode.C) * norm(x)):
            return x
        # A drift along a flat, or a weak pull on the sphere, is slower than any eigenvalue.
        horizon = max(100 * horizon, 30 * ode.radius / left)
    return None


def follow(
    field: MeanUpdate, start: Floats, scale: float, budget: float
) -> tuple[EarlyPath, Floats, float]:
    """Follow a field that is not affine. Gives the way, its end, and the last segment's length.

    Such a field can have several rest points, and a segment can step over a narrow basin. So a few
    real runs go the same way, and if they stop elsewhere the search goes on from there.
    """
    early_path, end, last = _segments(field, start, scale, max(scale, norm(start)) / 4, budget)
    if not (time := 3 * early_path.times[-1]):
        return early_path, end, last
    steps = lengths(40 * budget)[0]
    stepsize = time / steps * transition_share(field.experiment.analysis)
    pilot = field.experiment.run(
        stepsize=stepsize, steps=steps, runs=RUNS // 4, burn_in=steps // 2, perturbation=0
    )
    stop = np.median(pilot.average, axis=0)
    if not norm(stop - end, check_finite=False) > _ASTRAY * scale:
        return early_path, end, last
    onward, end, last = _segments(field, stop, scale, 2 * _FINEST * scale, budget)
    way = np.median(pilot.theta, axis=0)
    there = int(norm(way - stop, axis=1).argmin())
    times = np.r_[pilot.times[:there], pilot.times[there] + onward.times]
    return EarlyPath(times, np.vstack([way[:there], onward.points])), end, last


def _segments(
    field: MeanUpdate, x: Floats, scale: float, reach: float, budget: float
) -> tuple[EarlyPath, Floats, float]:
    """Each is short enough for a linearization to hold. The path keeps those cut short."""
    times, points, heading, finest = [0.0], [x], np.zeros_like(x), _FINEST * scale
    for _ in range(_SEGMENTS):
        slope, update = field.slope(x, max(reach / 2, finest), budget)
        ode = affine(field, slope.mean(axis=0), update.mean(axis=0), x, scale)[0]
        if not (pace := norm(ode.C @ x + ode.b)):
            break
        path = ode.follow(x, max(ode.settling_time(), 2 * reach / pace))
        moved = norm(path.theta - x, axis=1)
        end = path.theta[-1]
        if k := int(np.argmax(moved > reach)):
            share = (reach - moved[k - 1]) / (moved[k] - moved[k - 1])
            end = project(
                path.theta[k - 1] + share * (path.theta[k] - path.theta[k - 1]), ode.radius
            )
            times.append(times[-1] + np.interp(share, [0, 1], path.times[k - 1 : k + 1]))
            points.append(end)
        segment, x = end - x, end
        if not k and norm(segment) <= finest and reach <= 4 * finest:
            break
        reach = (
            1.3 * reach
            if k and segment @ heading >= 0
            else min(reach / 2, max(norm(segment), finest))
        )
        heading = segment
    return EarlyPath(np.array(times), np.array(points)), x, max(reach, finest)
