"""What a correct learner could average, for a user's runs whose settings are not all known.

A correct learner misses the limit too: by its stepsize's bias, and by what is left of its start.
The mean of any stretch of its iterates lies, near enough, in the convex hull of the ODE's path and
of the long-run means at each stepsize. So a miss counts only as far as it lies outside that hull.
While the chain has not forgotten its first state, runs can leave it, so those means are added.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment, part
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.run_set import RUNS
from etdtheory.result import Progress
from etdtheory.simulator import Runs

_STEPSIZES = 10
_MANY_RUNS = 256
_WILD = 0.25
"""With no ball, a mean that is less certain than this says nothing."""


@dataclass(frozen=True, eq=False)
class Hull:
    """Means of our own learner, as offsets from the limit. All is in shares of its scale."""

    offsets: Floats
    margins: Floats
    untried: float
    """How far the smallest stepsize that was tried may miss. Smaller ones may, in any direction."""

    def distance(self, offset: Floats) -> tuple[float, float]:
        """From the convex hull of the offsets, and the margin of its nearest point."""
        from scipy.optimize import nnls

        # The last equation keeps the weights from 0, and the division makes them sum to 1.
        towards = (self.offsets - offset).T
        equations = np.vstack([towards / (np.abs(towards).max() or 1), np.ones(len(self.offsets))])
        weights = nnls(equations, np.eye(len(equations))[-1], maxiter=100 * len(self.offsets))[0]
        weights /= weights.sum()
        return float(np.linalg.norm(towards @ weights)), float(self.margins @ weights)

    def widened(self, samples: Iterable[Floats]) -> "Hull":
        """By the means that surely lie outside it. The others would add nothing but noise."""
        outside = [
            each
            for each in map(Estimate, samples)
            if self.distance(each.mean)[0] > each.margin(CERTAINTY)
        ]
        offsets = np.vstack([self.offsets, *(each.mean for each in outside)])
        margins = np.r_[self.margins, [each.margin(CERTAINTY) for each in outside]]
        return Hull(offsets, margins, self.untried)


def possible_means(
    experiment: Experiment,
    destination: Destination,
    given: Given,
    budget: float,
    progress: Progress | None,
) -> Hull:
    time, scale = destination.settling_time, destination.scale
    path = destination.path(np.r_[0, np.geomspace(0.01 / destination.speed, time, 80)])
    offsets = [*destination.offsets(path) / scale, np.zeros(len(destination.b))]
    margins = [0.0] * len(offsets)
    steps = max(int(budget / (4 * RUNS * _STEPSIZES)), 3)
    made = {"theta0": destination.main.nearest(destination.start), "burn_in": steps // 3}
    untried = np.inf
    for runs in _at_each_stepsize(
        experiment, destination, given, steps, progress, runs=RUNS, record=0, **made
    ):
        if (np.abs(runs.average) < LARGEST).all():
            offset = Estimate(destination.offsets(runs.average) / scale)
            if runs.settings.radius is not None or offset.margin() < _WILD:
                offsets.append(offset.mean)
                margins.append(offset.margin(CERTAINTY))
            if runs.settings.radius is not None:
                untried = float(np.linalg.norm(offset.mean)) + offset.margin()
    return Hull(np.array(offsets), np.array(margins), untried)


def from_the_start(
    experiment: Experiment,
    destination: Destination,
    given: Given,
    budget: float,
    progress: Progress | None,
) -> Iterator[Floats]:
    """Many runs' offsets from the limit, for each stepsize and for stretches of many lengths.

    At times that double, these are the iterate, the mean so far, and the mean since the last time.
    """
    steps = max(int(budget / (4 * _MANY_RUNS * _STEPSIZES)), 2)
    record = sorted({steps >> k for k in range(steps.bit_length())})
    for runs in _at_each_stepsize(
        experiment, destination, given, steps, progress, runs=_MANY_RUNS, record=record
    ):
        usable = (np.abs(runs.theta) < LARGEST).all(axis=(0, 2))
        times, averages = runs.steps[usable], runs.averages[:, usable]
        since = np.diff(averages * times[:, None], axis=1) / np.diff(times)[:, None]
        for each in runs.theta[:, usable], averages, since:
            yield from destination.offsets(each.swapaxes(0, 1)) / destination.scale


def _at_each_stepsize(
    experiment: Experiment,
    destination: Destination,
    given: Given,
    steps: int,
    progress: Progress | None,
    **settings: Any,
) -> Iterator[Runs]:
    """Our learner, from the largest stepsize that the user may have had, while it can settle."""
    time, top = destination.settling_time, 10 * experiment.largest_stepsize(destination)
    if isinstance(given.stepsize, float):
        # One that is too small to settle in so many steps gives way to one that does.
        top = max(given.stepsize, min(time / 2 / steps, top))
    for k in range(_STEPSIZES):
        if top / 2**k * steps < time / 4:
            break
        yield from experiment.sweep(
            stepsize=top / 2**k,
            steps=steps,
            radius=given.radii(destination.radius),
            progress=part(progress, k / _STEPSIZES, 1 / _STEPSIZES),
            **settings,
        )
