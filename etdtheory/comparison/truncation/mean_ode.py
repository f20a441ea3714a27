"""The mean ODE (3.5) of a truncated variant, sampled: its field h̄_K, and where it comes to rest.

One seed gives the same traces at every θ, so differences between points have little noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES
from etdtheory.comparison.destination import EarlyPath
from etdtheory.comparison.doubts import finite_update_variance
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.sizes import transition_share
from etdtheory.errors import NoAnswer
from etdtheory.result import Progress
from etdtheory.simulator import TraceSettings, Variant, mean_update
from etdtheory.theory import graphs
from etdtheory.theory.dynamics.ode import Ode, project

_RUNS, _FEWEST_STEPS = 32, 1000
_NEGLIGIBLE = 1e-4
"""Updates count as staying in W if no more than this share of them leaves it."""
_SEGMENTS = 40
_ASTRAY, _FINEST = 0.05, 0.004
"""How far real runs may stop from the path's end, and the shortest segment, in scales."""


def sampling(experiment: Experiment, budget: float) -> TraceSettings:
    """Runs of so many steps in all. The traces get the first tenth to become stationary."""
    steps = max(int(budget / _RUNS), _FEWEST_STEPS)
    return experiment.traces(steps, _RUNS, burn_in=steps // 10)


@dataclass(frozen=True, eq=False)
class Field:
    """Each estimate of h̄_K has a row for each run, and is on the clock of C and b."""

    experiment: Experiment

    @cached_property
    def directions(self) -> Floats:
        """Orthonormal rows that span all that the TD errors depend on."""
        analysis = self.experiment.analysis
        within = graphs.bootstraps_within(analysis.weights, analysis.emphasized)
        return analysis.span if within else np.eye(analysis.problem.n_features)

    @property
    def is_affine(self) -> bool:
        return self.experiment.variant.truncate == "trace"

    @property
    def points_for_slope(self) -> int:
        return 1 + (1 if self.is_affine else 2) * len(self.directions)

    def at(self, x: Floats, budget: float) -> Floats:
        return self._sample(x[None], budget)[0, 0]

    def slope(self, x: Floats, width: float, budget: float) -> tuple[Floats, Floats]:
        """The Jacobian, runs × n × n, from points `width` away; and h̄_K(x) on the same traces."""
        rows, count = self.directions, len(self.directions)
        points = np.vstack([x, x + width * rows, x - width * rows])[: self.points_for_slope]
        found = self._sample(points, budget / len(points))[0]
        here, ahead, behind = found[0], found[1 : 1 + count], found[1 + count :]
        changes = ahead - here if self.is_affine else (ahead - behind) / 2
        return changes.transpose(1, 2, 0) @ rows / width, here

    def precisely(self, x: Floats, budget: float, progress: Progress) -> Floats:
        """h̄_K(x), with the untruncated update, whose mean is known, as a control variate."""
        analysis = self.experiment.analysis
        if finite_update_variance(analysis) is not YES:
            return self._sample(x[None], budget, progress=progress)[0, 0]
        updates, untruncated = self._sample(x[None], budget, [Variant()], progress)[:, 0]
        control = Estimate(untruncated - analysis.C @ x - analysis.b)
        # A control that misses its mean has not met the rare events that the truncation removes.
        if not norm(control.mean, check_finite=False) < control.margin(CERTAINTY):
            return updates
        centred = control.samples - control.mean
        share = np.vdot(updates - updates.mean(axis=0), centred) / np.vdot(centred, centred)
        return updates - share * control.samples

    def linearized(
        self, slope: Floats, update: Floats, x: Floats, scale: float
    ) -> tuple[Ode, bool]:
        """The ODE with this slope and this update at x, and whether it stays in W.

        Clipping by component can lead out of W.
        """
        analysis, both = self.experiment.analysis, np.column_stack([slope * scale, update])
        leaves = np.linalg.norm(analysis.null_directions @ both) > _NEGLIGIBLE * norm(both)
        confined = self.experiment.variant.psi == "scale" or not leaves
        if confined:  # Or else rounding would be a drift along the flat.
            span = analysis.span
            slope, update = span.T @ (span @ slope), update @ span.T @ span
        return Ode(slope, update - slope @ x, self.experiment.radius), confined

    def _sample(
        self,
        points: Floats,
        budget: float,
        others: Sequence[Variant] = (),
        progress: Progress | None = None,
    ) -> Floats:
        """The result is variants × points × runs × n. The experiment's variant comes first."""
        experiment = self.experiment
        variants, traces = [experiment.variant, *others], sampling(experiment, budget)
        means = mean_update(
            experiment.problem, traces, points, variants, experiment.threads, progress
        )
        if not np.isfinite(means[0]).all():
            raise NoAnswer("The traces overflow, so their mean update cannot be estimated.")
        return means * transition_share(experiment.analysis)


def multiplier(ode: Ode, x: Floats) -> float:
    """The μ of the reflection term −μx."""
    if norm(x) < ode.radius * (1 - 1e-8):
        return 0.0
    return max(float(x @ (ode.C @ x + ode.b)) / ode.radius**2, 0.0)


def end_of_path(ode: Ode, x: Floats) -> Floats | None:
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
    field: Field, start: Floats, scale: float, budget: float
) -> tuple[EarlyPath, Floats, float]:
    """Follow a field that is not affine. Give the way, its end, and the last segment's length.

    Such a field can have several rest points, and a segment can step over a narrow basin. So a few
    real runs go the same way, and if they stop elsewhere the search goes on from there.
    """
    early_path, end, last = _segments(field, start, scale, max(scale, norm(start)) / 4, budget)
    if not (time := 3 * early_path.times[-1]):
        return early_path, end, last
    experiment, steps = field.experiment, sampling(field.experiment, 40 * budget).steps
    stepsize = time / steps * transition_share(experiment.analysis)
    learner = experiment.learner(stepsize, steps, _RUNS // 4, burn_in=steps // 2)
    (pilot,) = experiment.run(learner, record=None)
    stop = np.median(pilot.average, axis=0)
    if not norm(stop - end, check_finite=False) > _ASTRAY * scale:
        return early_path, end, last
    onward, end, last = _segments(field, stop, scale, 2 * _FINEST * scale, budget)
    way = np.median(pilot.theta, axis=0)
    there = int(norm(way - stop, axis=1).argmin())
    times = np.r_[pilot.times[:there], pilot.times[there] + onward.times]
    return EarlyPath(times, np.vstack([way[:there], onward.points])), end, last


def _segments(
    field: Field, x: Floats, scale: float, reach: float, budget: float
) -> tuple[EarlyPath, Floats, float]:
    """Go on in segments no longer than `reach`, which adapts so that a linearization holds."""
    times, points, heading, finest = [0.0], [x], np.zeros_like(x), _FINEST * scale
    for _ in range(_SEGMENTS):
        slope, update = field.slope(x, max(reach / 2, finest), budget)
        ode = field.linearized(slope.mean(axis=0), update.mean(axis=0), x, scale)[0]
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
