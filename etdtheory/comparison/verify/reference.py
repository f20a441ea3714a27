"""What a correct learner could average, to hold a user's runs against.

A correct learner misses the limit too: by its stepsize's bias, and by what is left of its start.
So a miss counts only as far as it lies outside everything that a correct learner could average.
Told the settings, we run that one learner. Otherwise the mean of any stretch of iterates lies,
near enough, in the convex hull of the ODE's path and of the long-run means at each stepsize.
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment, part
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.stepsizes import RUNS
from etdtheory.result import Progress
from etdtheory.simulator import Sweep

_STEPSIZES = 10
_FEWEST_REPEATS = 8
_WILD = 0.25
"""With no ball, a mean that is less certain than this says nothing."""


@dataclass(frozen=True, eq=False)
class Reference:
    """Means of our own learner, as offsets from the limit. All is in shares of its scale."""

    offsets: Floats
    margins: Floats
    like_for_like: bool

    @staticmethod
    def of(means: list[tuple[Floats, float]], like_for_like: bool) -> "Reference":
        offsets, margins = zip(*means, strict=True)
        return Reference(np.array(offsets), np.array(margins), like_for_like)

    def distance(self, offset: Floats) -> tuple[float, float]:
        """From the convex hull of the offsets, and the margin of its nearest point."""
        from scipy.optimize import nnls

        # The last equation keeps the weights from 0, and the division makes them sum to 1.
        towards = (self.offsets - offset).T
        equations = np.vstack([towards / (np.abs(towards).max() or 1), np.ones(len(self.offsets))])
        weights = nnls(equations, np.eye(len(equations))[-1], maxiter=100 * len(self.offsets))[0]
        weights /= weights.sum()
        return float(np.linalg.norm(towards @ weights)), float(self.margins @ weights)


def reference(
    experiment: Experiment,
    destination: Destination,
    given: Given,
    budget: float,
    progress: Progress | None,
) -> Reference:
    # Runs whose radius was not stated may have been made in a larger ball, or in none.
    radii = [destination.radius] if given.radius_stated else [destination.radius, None]
    repeats = 0 if given.steps is None else int(budget // given.steps)
    like_for_like = given.stepsize is not None and repeats >= _FEWEST_REPEATS
    if like_for_like:
        results = experiment.sweep(
            stepsize=given.stepsize,
            steps=given.steps,
            burn_in=given.burn_in,
            radius=radii,
            runs=min(repeats, 4 * max(len(given.averages), RUNS)),
            record=0,
            progress=progress,
        )
        if means := _means(results, destination):
            return Reference.of(means, True)

    time = destination.settling_time
    path = destination.offsets(
        destination.path(np.r_[0, np.geomspace(0.01 / destination.speed, time, 80)])
    )
    means = [(offset / destination.scale, 0.0) for offset in (*path, np.zeros(len(destination.b)))]
    top = given.stepsize
    top = top if isinstance(top, float) else 10 * experiment.largest_stepsize(destination)
    steps = max(int(budget / (4 * RUNS * _STEPSIZES)), 3)
    for k in range(_STEPSIZES):
        if k and top / 2**k * steps < time / 4:
            break
        results = experiment.sweep(
            stepsize=top / 2**k,
            theta0=destination.main.nearest(destination.start),
            steps=steps,
            burn_in=steps // 3,
            radius=radii,
            runs=RUNS,
            record=0,
            progress=part(progress, k / _STEPSIZES, 1 / _STEPSIZES),
        )
        means += _means(results, destination)
    return Reference.of(means, False)


def _means(results: Sweep, destination: Destination) -> list[tuple[Floats, float]]:
    means = []
    for runs in results:
        if (np.abs(runs.average) < LARGEST).all():
            offset = Estimate(destination.offsets(runs.average) / destination.scale)
            if runs.settings.radius is not None or offset.margin() < _WILD:
                means.append((offset.mean, offset.margin(CERTAINTY)))
    return means
