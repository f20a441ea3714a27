"""A user's runs whose settings are not all known, against ours at every stepsize and length.

A correct learner misses the limit too: by its stepsize's bias, and by what is left of its start.
The mean of any stretch of its iterates lies, near enough, in the convex hull of the ODE's path and
of the long-run means at each stepsize. So a miss counts only as far as it lies outside that hull.
While the chain has not forgotten its first state, runs can leave it, so those means are added.

A correct learner can scatter widely around the limit too. But it has some runs nearer to the limit
than others, and at a known stepsize its averages scatter no more than its single iterates do.
Every distance here is a share of the destination's scale.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE, Estimate
from etdtheory.comparison.experiment import OVERFLOWING, Meter
from etdtheory.comparison.verify.conclusion import (
    LEAST_FAULT,
    WIDEST_SPREAD,
    Conclusion,
    Fault,
    NoFault,
)
from etdtheory.comparison.verify.given import GivenRuns
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.comparison.verify.run_set import RUNS, TO_CERTAINTY, RunSet
from etdtheory.simulator import Runs

_STEPSIZES, _MANY_RUNS = 10, 256
_WILD = 0.25
"""With no ball, a mean that is less certain than this says nothing."""
_HULL_ERROR = 0.15
"""The share of a miss that is forgiven, because only some stepsizes and starts were tried."""
_FEWEST, _BEYOND = 64, 3
"""The quartiles of so many runs are not off by this factor once in 10,000 times."""


def compare(theirs: RunSet, given: GivenRuns, theory: Prediction, meter: Meter) -> Conclusion:
    """Say whether the user's runs have a mean, or a shape, that no correct learner's have."""
    destination, fault = theory.destination, None
    if not destination.is_only_one:
        # Only the settings could show that a correct learner goes to another rest point.
        astray = destination.main.distance(theirs.averages).max() > WIDEST_SPREAD * theirs.scale
        if astray and len(destination.attractors) > 1:
            fault = Conclusion(Cause.OTHER_REST_POINTS)
    elif not theory.obstacle:
        ours = _CorrectLearners(given, theory, meter)
        fault = _impossible_mean(theirs, ours) or _impossible_shape(theirs, ours)
    return fault or Conclusion(NoFault.COULD_BE_CORRECT)


@dataclass(frozen=True, eq=False)
class _Hull:
    """Means of our own learner, as offsets from the limit."""

    offsets: Floats
    margins: Floats
    untried: float
    """How far the smallest stepsize that was tried may miss. Smaller ones may, in any direction."""

    def distance(self, offset: Floats) -> tuple[float, float]:
        """The distance from the convex hull of the offsets, and the margin of its nearest point."""
        from scipy.optimize import nnls

        # The last equation keeps the weights from 0, and the division makes them sum to 1.
        towards = (self.offsets - offset).T
        equations = np.vstack([towards / (np.abs(towards).max() or 1), np.ones(len(self.offsets))])
        weights = nnls(equations, np.eye(len(equations))[-1], maxiter=100 * len(self.offsets))[0]
        weights /= weights.sum()
        return float(np.linalg.norm(towards @ weights)), float(self.margins @ weights)

    def widened(self, samples: Iterable[Floats]) -> "_Hull":
        """Add the means that surely lie outside it. The others would add nothing but noise."""
        estimates = map(Estimate, samples)
        outside = [x for x in estimates if self.distance(x.mean)[0] > x.margin(CERTAINTY)]
        offsets = np.vstack([self.offsets, *(each.mean for each in outside)])
        margins = np.r_[self.margins, [each.margin(CERTAINTY) for each in outside]]
        return _Hull(offsets, margins, self.untried)


@dataclass(frozen=True, eq=False)
class _CorrectLearners:
    """Our learner, with each of the settings that the user may have had."""

    given: GivenRuns
    theory: Prediction
    meter: Meter

    def in_the_long_run(self) -> _Hull:
        destination = self.theory.destination
        time, scale = destination.settling_time, destination.scale
        path = destination.path(np.r_[0, np.geomspace(0.01 / destination.speed, time, 80)])
        offsets = [*destination.offsets(path) / scale, np.zeros(len(destination.b))]
        margins, untried = [0.0] * len(offsets), np.inf
        steps, start = max(self._affordable(RUNS), 3), destination.main.nearest(destination.start)
        for runs in self._at_each_stepsize(steps, RUNS, burn_in=steps // 3, theta0=start):
            if (np.abs(runs.average) < OVERFLOWING).all():
                offset = Estimate(destination.offsets(runs.average) / scale)
                if runs.settings.radius is not None or offset.margin() < _WILD:
                    offsets.append(offset.mean)
                    margins.append(offset.margin(CERTAINTY))
                if runs.settings.radius is not None:
                    untried = float(np.linalg.norm(offset.mean)) + offset.margin()
        return _Hull(np.array(offsets), np.array(margins), untried)

    def from_the_start(self) -> Iterator[Floats]:
        """Many runs' offsets from the limit, for each stepsize and for stretches of many lengths.

        At times that double, they are the iterate, the mean so far, and the mean since the last.
        """
        destination, steps = self.theory.destination, max(self._affordable(_MANY_RUNS), 2)
        record = sorted({steps >> k for k in range(steps.bit_length())})
        for runs in self._at_each_stepsize(steps, _MANY_RUNS, record=record):
            usable = (np.abs(runs.theta) < OVERFLOWING).all(axis=(0, 2))
            times, averages = runs.steps[usable], runs.averages[:, usable]
            since = np.diff(averages * times[:, None], axis=1) / np.diff(times)[:, None]
            for each in runs.theta[:, usable], averages, since:
                yield from destination.offsets(each.swapaxes(0, 1)) / destination.scale

    def _affordable(self, runs: int) -> int:
        return int(self.theory.experiment.budget / (4 * runs * _STEPSIZES))

    def _at_each_stepsize(
        self,
        steps: int,
        runs: int,
        burn_in: int = 0,
        theta0: Floats | None = None,
        record: Sequence[int] = (),
    ) -> Iterator[Runs]:
        """Halve the largest stepsize that the user may have had, for as long as runs can settle."""
        experiment, destination = self.theory.experiment, self.theory.destination
        time, top = destination.settling_time, 10 * experiment.largest_stepsize(destination)
        if isinstance(self.given.stepsize, float):
            # One that is too small to settle in so many steps gives way to one that does.
            top = max(self.given.stepsize, min(time / 2 / steps, top))
        for stepsize in top / 2 ** np.arange(_STEPSIZES):
            if stepsize * steps < time / 4:
                break
            balls, meter = self.given.balls(experiment), self.meter.part(1 / 3 / _STEPSIZES)
            learners = (each.learner(stepsize, steps, runs, burn_in, theta0) for each in balls)
            yield from experiment.run(*learners, record=record, progress=meter)


def _impossible_mean(theirs: RunSet, ours: _CorrectLearners) -> Conclusion | None:
    if theirs.miss <= TOLERANCE:
        return None
    theory = ours.theory

    def fault(hull: _Hull) -> Conclusion | None:
        apart, margin = hull.distance(theirs.offset.mean)
        excess = apart - margin - _HULL_ERROR * theirs.miss
        excess -= TO_CERTAINTY * theory.uncertainty + LEAST_FAULT
        # The observed noise is tried first, as a prediction can take long.
        if excess <= theirs.offset.margin(CERTAINTY):
            return None
        if excess <= theory.noise(theirs, where_they_are=True):
            return None
        return Conclusion(Fault.BEYOND_ANY_LEARNER, {"apart": apart})

    hull = ours.in_the_long_run()
    if theirs.miss <= hull.untried or fault(hull) is None:
        return None
    return fault(hull.widened(ours.from_the_start()))


class _Shape:
    """The quartiles of runs' distances from the limit, which a few far runs do not move."""

    def __init__(self, offsets: Floats) -> None:
        self.miss = float(np.linalg.norm(offsets.mean(axis=0)))
        quartiles = np.quantile(np.linalg.norm(offsets, axis=1), [0.25, 0.5, 0.75])
        self.near, self.width, self.far = map(float, quartiles)

    @property
    def thickness(self) -> float:
        """This is 0 for runs on a sphere around the limit."""
        return (self.far - self.near) / self.width


def _impossible_shape(theirs: RunSet, learners: _CorrectLearners) -> Conclusion | None:
    """Find runs that surround the limit in a way that ours do at no stepsize or length."""
    theory, stepsize, offsets = learners.theory, learners.given.stepsize, theirs.offset.samples
    shape, start = _Shape(offsets), theory.destination.distance(theory.destination.start)
    # Where a few runs met a rare event, the mean is at the limit and all the others to one side.
    aside = max(shape.miss, float(np.linalg.norm(np.median(offsets, axis=0))))
    # Runs that have not left the start behind can have any shape, from their first few steps.
    surrounds = max(TOLERANCE, 2 * aside) < shape.width < start / theirs.scale / 1.5
    if len(offsets) < _FEWEST or not surrounds or theory.forecast is None:
        return None
    ours = [x for x in map(_Shape, learners.from_the_start()) if x.miss < 0.75 * x.width]
    if ours and isinstance(stepsize, float):
        predicted = theory.forecast.spread(stepsize) / theirs.scale
        widest = max(predicted, *(each.width for each in ours))
        if shape.width > _BEYOND * widest:
            return Conclusion(
                Fault.WIDER_THAN_ANY_LEARNER, {"width": shape.width, "widest": widest}
            )
    alike = [each.thickness for each in ours if 1 / 2 <= each.width / shape.width <= 2]
    # Averages longer than ours are Gaussian, and no Gaussian law is thinner than this.
    gaussian = 0.9 / np.sqrt(offsets.shape[1])
    if alike and _BEYOND * shape.thickness < min(gaussian, *alike):
        return Conclusion(Fault.HOLLOW, {"near": shape.near})
    return None
