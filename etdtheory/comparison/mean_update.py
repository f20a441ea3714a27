"""h̄_K(x), the stationary mean of a truncated update at θ = x (3.5), from sampled traces.

The simulator adds the updates up for us. With a stepsize so small that θ all but stays at x, the
distance that θ has moved, divided by the time, is the mean update. One seed gives the same traces
at every x, so differences between points have little noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment
from etdtheory.errors import NoAnswer
from etdtheory.result import Progress
from etdtheory.theory import graphs

RUNS = 32
_MOVE = 1e-3
"""θ goes at most this share of its way. Much less, and single updates would drown in rounding."""
_SHORTEST = 1000
_NO_TRUNCATION = 1e150
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class MeanUpdate:
    """Every estimate has a row for each of some independent runs, of `budget` steps in all."""

    experiment: Experiment

    @cached_property
    def directions(self) -> Floats:
        """Orthonormal rows that span all that the TD errors depend on."""
        analysis = self.experiment.analysis
        within = graphs.bootstraps_within(analysis.problem, analysis.emphasized)
        return analysis.span if within else np.eye(analysis.problem.n_features)

    def at(self, x: Floats, budget: float) -> Floats:
        return self._sample(x, budget, [self.experiment.variant.K], None)[0][0]

    def precisely(self, x: Floats, budget: float, progress: Progress | None) -> Floats:
        """With the untruncated update, whose mean is known, as a control variate."""
        analysis, K = self.experiment.analysis, self.experiment.variant.K
        assert analysis.traces is not None
        if not analysis.traces.eligibility.finite_variance:
            return self._sample(x, budget, [K], progress)[0][0]
        (updates, _), (full, where) = self._sample(x, budget, [K, _NO_TRUNCATION], progress)
        control = Estimate(full - where @ analysis.C.T - analysis.b)
        # A control that misses its mean has not met the rare events that the truncation removes.
        if not np.linalg.norm(control.mean) < control.margin(CERTAINTY):
            return updates
        centred = control.samples - control.mean
        return updates - np.vdot(updates, centred) / np.vdot(centred, centred) * control.samples

    def slope(self, x: Floats, width: float, budget: float) -> tuple[Floats, Floats]:
        """The Jacobian, runs × n × n, from points `width` away; and h̄_K(x) on the same traces."""
        affine, rows = self.experiment.variant.truncate == "trace", self.directions
        each = budget / (1 + len(rows) * (1 if affine else 2))
        here = self.at(x, each)
        ahead = np.array([self.at(x + width * row, each) for row in rows])
        if affine:
            changes = (ahead - here) / width
        else:
            changes = (ahead - [self.at(x - width * row, each) for row in rows]) / (2 * width)
        return changes.transpose(1, 2, 0) @ rows, here

    def confines(self, slope: Floats, update: Floats, scale: float) -> bool:
        """Whether the updates stay in W. Clipping by component can lead out of it."""
        outside = self.experiment.analysis.null_directions
        if self.experiment.variant.psi == "scale" or not len(outside):
            return True
        both = np.column_stack([slope * scale, update])
        return bool(np.linalg.norm(outside @ both) <= _ROUNDING * np.linalg.norm(both))

    def _sample(
        self, x: Floats, budget: float, Ks: list[float | None], progress: Progress | None
    ) -> list[tuple[Floats, Floats]]:
        """For each K the mean updates, and the mean θ at which they were made."""
        experiment, steps = self.experiment, max(int(budget / RUNS), _SHORTEST)
        burn_in = steps // 10
        stepsize = _MOVE / steps / (experiment.gain + np.linalg.norm(experiment.analysis.C))
        results = experiment.sweep(
            K=Ks,
            theta0=x,
            stepsize=stepsize,
            radius=None,
            perturbation=0,
            runs=RUNS,
            steps=steps,
            burn_in=burn_in,
            record=[burn_in],
            progress=progress,
        )
        if results[0].diverged.any():
            raise NoAnswer("The traces overflow, so their mean update cannot be estimated.")
        time = stepsize * (steps - burn_in)
        return [((runs.final - runs.theta[:, 0]) / time, runs.average) for runs in results]
