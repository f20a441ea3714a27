"""h̄_K(x), the stationary mean of a truncated update at θ = x (3.5), from sampled traces.

The simulator adds the updates up for us. With a stepsize so small that θ all but stays at x, the
distance that θ has moved, divided by the time, is the mean update. One seed gives the same traces
at every x, so differences between points have little noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES
from etdtheory.comparison.destination import transition_share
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


def lengths(budget: float) -> tuple[int, int]:
    """The steps of each run, and how many of them the traces get to become stationary."""
    steps = max(int(budget / RUNS), _SHORTEST)
    return steps, steps // 10


def averaged_steps(budget: float) -> int:
    steps, burn_in = lengths(budget)
    return RUNS * (steps - burn_in)


class _Sample(NamedTuple):
    updates: Floats
    where: Floats
    """The mean θ at which they were made."""

    def at(self, x: Floats, slope: Floats) -> Floats:
        return self.updates - (self.where - x) @ slope.T


@dataclass(frozen=True, eq=False)
class MeanUpdate:
    """Every estimate has a row for each of some independent runs, of `budget` steps in all."""

    experiment: Experiment

    @cached_property
    def directions(self) -> Floats:
        """Orthonormal rows that span all that the TD errors depend on."""
        analysis = self.experiment.analysis
        within = graphs.bootstraps_within(analysis.weights, analysis.emphasized)
        return analysis.span if within else np.eye(analysis.problem.n_features)

    @property
    def points_for_slope(self) -> int:
        """Each is sampled with its share of the budget."""
        sides = 1 if self.experiment.variant.truncate == "trace" else 2
        return 1 + sides * len(self.directions)

    def kept(self, scale: float = 1) -> float:
        """Roughly the share of an update that truncation leaves, with θ off by `scale`."""
        experiment, variant = self.experiment, self.experiment.variant
        analysis = experiment.analysis
        size = experiment.gain * scale
        if variant.truncate == "trace":
            size = np.sqrt(experiment.gain * analysis.emphasis.sum())
        return float(min((variant.K or np.inf) * np.sqrt(analysis.problem.n_features) / size, 1))

    def at(self, x: Floats, budget: float) -> Floats:
        """Off by up to a thousandth, as θ does move a little. The other methods take that out."""
        return self._sample(x, budget)[0].updates

    def slope(self, x: Floats, width: float, budget: float) -> tuple[Floats, Floats]:
        """The Jacobian, runs × n × n, from points `width` away; and h̄_K(x) on the same traces."""
        affine, rows = self.experiment.variant.truncate == "trace", self.directions
        each = budget / self.points_for_slope
        here = self._sample(x, each)[0]
        ahead = [self._sample(x + width * row, each)[0] for row in rows]
        behind = [here if affine else self._sample(x - width * row, each)[0] for row in rows]
        changes, moves = np.subtract(ahead, behind).transpose(1, 2, 0, 3)
        slopes = np.linalg.solve(moves @ rows.T, changes).mT @ rows
        return slopes, here.at(x, slopes.mean(axis=0))

    def precisely(
        self, x: Floats, slope: Floats, budget: float, progress: Progress | None
    ) -> Floats:
        """With the untruncated update, whose mean is known, as a control variate."""
        analysis = self.experiment.analysis
        assert analysis.traces is not None
        if analysis.traces.eligibility.has_finite_variance is not YES or self._boost > 1:
            return self._sample(x, budget, progress)[0].at(x, slope)
        cut, full = self._sample(x, budget, progress, control=True)
        updates = cut.at(x, slope)
        control = Estimate(full.at(x, analysis.C) - analysis.C @ x - analysis.b)
        # A control that misses its mean has not met the rare events that the truncation removes.
        if not np.linalg.norm(control.mean) < control.margin(CERTAINTY):
            return updates
        centred = control.samples - control.mean
        return updates - np.vdot(updates, centred) / np.vdot(centred, centred) * control.samples

    def confines(self, slope: Floats, update: Floats, scale: float) -> bool:
        """Whether the updates stay in W. Clipping by component can lead out of it."""
        outside = self.experiment.analysis.null_directions
        if self.experiment.variant.psi == "scale" or not len(outside):
            return True
        both = np.column_stack([slope * scale, update])
        return bool(np.linalg.norm(outside @ both) <= _ROUNDING * np.linalg.norm(both))

    @property
    def _boost(self) -> float:
        """On the stepsize, so that a very short trace still moves θ by more than its rounding."""
        return max(0.1 / self.kept(), 1) if self.experiment.variant.truncate == "trace" else 1

    def _sample(
        self, x: Floats, budget: float, progress: Progress | None = None, control: bool = False
    ) -> list[_Sample]:
        experiment, (steps, burn_in) = self.experiment, lengths(budget)
        stepsize = _MOVE / steps / (experiment.gain + np.linalg.norm(experiment.analysis.C))
        stepsize *= self._boost
        results = experiment.sweep(
            K=[experiment.variant.K, *[_NO_TRUNCATION] * control],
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
        # On the clock of C and b, which count an episode's restart as a step.
        time = stepsize * (steps - burn_in) / transition_share(experiment.analysis)
        return [_Sample((runs.final - runs.theta[:, 0]) / time, runs.average) for runs in results]
