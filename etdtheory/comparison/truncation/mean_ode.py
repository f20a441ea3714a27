"""The mean ODE (3.5) of a truncated variant, sampled: its field h̄_K, and the way along it.

One seed gives the same traces at every θ, so differences between points have little noise.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import norm

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import EarlyPath
from etdtheory.comparison.doubts import AMPLE, sees_whole_chain
from etdtheory.comparison.experiment import Experiment, Meter
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.truncation.placing import NO_PULL, linearized
from etdtheory.errors import NoAnswer
from etdtheory.result import Progress
from etdtheory.simulator import TraceSettings, Variant, has_reweighted_runs, mean_update
from etdtheory.simulator.reweighted import (
    reweighted_matrices,
    reweighted_update,
)
from etdtheory.theory import graphs
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.outcomes import feature_lengths

_RUNS, _FEWEST_STEPS = 32, 1000
_AT_ONCE = 3e7
"""The most entries of C_K that one set of runs estimates."""
_SEGMENTS = 40
_ASTRAY, _FINEST = 0.05, 0.004
"""How far real runs may stop from the path's end, and the shortest segment, in scales."""

Sampled = tuple[Floats, Floats, tuple[Floats, Floats] | None]
"""Each run's C_K and b_K. Reweighted runs also measure what those lack of C and b."""


def sampling(experiment: Experiment, budget: float) -> TraceSettings:
    """Runs of so many steps in all. The traces get the first tenth to become stationary."""
    steps = max(int(budget / _RUNS), _FEWEST_STEPS)
    return experiment.traces(steps, _RUNS, burn_in=steps // 10)


def outlasts_traces(experiment: Experiment) -> bool:
    """Whether the traces forget their start within the part of each run that is dropped."""
    return TimeScales(experiment.analysis).memory <= sampling(experiment, experiment.budget).burn_in


def meets_enough(experiment: Experiment, settings: TraceSettings, of_e: bool) -> bool:
    """Whether such runs meet the states that feed the trace, and all parts of the chain."""
    analysis, steps, runs = experiment.analysis, settings.steps, settings.runs
    d, interest = analysis.stationary, analysis.weights.interest.floats
    feeds = [interest / (interest.max() or 1)]
    feeds += [feature_lengths(analysis.problem)[0]] if of_e else []
    if any(AMPLE * (d @ x**2) > steps * runs * (d @ x) ** 2 for x in feeds):
        return False
    # Runs that cannot meet each of very many states still see a fair sample, if the chain mixes.
    seen = sees_whole_chain(experiment, steps, settings.burn_in, runs)
    return seen or AMPLE * TimeScales(analysis).mixing <= steps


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
    def is_reweighted(self) -> bool:
        """Otherwise the runs are ordinary ones, which meet no very large traces."""
        return has_reweighted_runs(self.experiment.analysis.algorithm)

    @property
    def points_for_slope(self) -> int:
        return 1 + 2 * len(self.directions)

    def matrices(self, Ks: Sequence[float], meter: Meter) -> Iterator[Sampled]:
        experiment, n = self.experiment, self.experiment.problem.n_features
        if not self.is_reweighted:
            points = np.vstack([np.zeros(n), self.directions])
            for K in Ks:
                found = self._sample(points, experiment.budget, K, meter.part(1 / len(Ks)))
                yield (found[1:] - found[0]).transpose(1, 2, 0) @ self.directions, found[0], None
            return
        settings, psi = sampling(experiment, experiment.budget), experiment.variant.psi or "scale"
        batches = np.array_split(Ks, min(len(Ks), math.ceil(len(Ks) * _RUNS * n * n / _AT_ONCE)))
        for batch in batches:
            sampled = reweighted_matrices(
                experiment.problem, settings, [*batch, math.inf], psi,
                threads=experiment.threads, progress=meter.part(1 / len(batches)),
            )  # fmt: skip
            C, b = _finite(sampled.C[:, :, 0]), _finite(sampled.b[:, :, 0])
            yield from ((C[k], b[k], (C[-1] - C[k], b[-1] - b[k])) for k in range(len(batch)))

    def at(self, x: Floats, budget: float, progress: Progress | None = None) -> Floats:
        return self._sample(x[None], budget, self.experiment.variant.K, progress)[0]

    def slope(self, x: Floats, width: float, budget: float) -> tuple[Floats, Floats]:
        """The Jacobian, runs × n × n, from points `width` away; and h̄_K(x) on the same traces."""
        rows, count = self.directions, len(self.directions)
        points = np.vstack([x, x + width * rows, x - width * rows])
        found = self._sample(points, budget / len(points), self.experiment.variant.K)
        changes = (found[1 : 1 + count] - found[1 + count :]) / 2
        return changes.transpose(1, 2, 0) @ rows / width, found[0]

    def _sample(
        self, points: Floats, budget: float, K: float | None, progress: Progress | None = None
    ) -> Floats:
        """The result is points × runs × n. A perturbation has mean 0, and is left out."""
        experiment, variant = self.experiment, self.experiment.variant
        problem, traces, threads = (
            experiment.problem,
            sampling(experiment, budget),
            experiment.threads,
        )
        assert K and variant.truncate and variant.psi
        if self.is_reweighted:
            cut = [K], variant.truncate, variant.psi
            means = reweighted_update(
                problem, traces, points, *cut, threads=threads, progress=progress
            )
        else:
            cuts = [Variant(variant.truncate, K, variant.psi)]
            means = mean_update(problem, traces, points, cuts, threads, progress)
        return _finite(means[0]) * transition_share(experiment.analysis)


def _finite(means: Floats) -> Floats:
    if not np.isfinite(means).all():
        raise NoAnswer("The traces overflow, so their mean update cannot be estimated.")
    return means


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
        ode = linearized(field.experiment, slope.mean(axis=0), update.mean(axis=0), x, scale)[0]
        if (pace := norm(ode.C @ x + ode.b)) <= NO_PULL * reach:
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
