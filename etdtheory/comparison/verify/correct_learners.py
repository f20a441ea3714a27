"""What a correct learner could average, for a user's runs whose settings are not all known.

A correct learner misses the limit too: by its stepsize's bias, and by what is left of its start.
The mean of any stretch of its iterates lies, near enough, in the convex hull of the ODE's path and
of the long-run means at each stepsize. So a miss counts only as far as it lies outside that hull.
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment, part
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.run_set import RUNS
from etdtheory.result import Progress

_STEPSIZES = 10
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
    top = 10 * experiment.largest_stepsize(destination)
    if isinstance(given.stepsize, float):
        # One that is too small to settle in so many steps gives way to one that does.
        top = max(given.stepsize, min(time / 2 / steps, top))
    untried = np.inf
    for k in range(_STEPSIZES):
        if top / 2**k * steps < time / 4:
            break
        for runs in experiment.sweep(
            stepsize=top / 2**k,
            theta0=destination.main.nearest(destination.start),
            steps=steps,
            burn_in=steps // 3,
            radius=given.radii(destination.radius),
            runs=RUNS,
            record=0,
            progress=part(progress, k / _STEPSIZES, 1 / _STEPSIZES),
        ):
            if (np.abs(runs.average) < LARGEST).all():
                offset = Estimate(destination.offsets(runs.average) / scale)
                if runs.settings.radius is not None or offset.margin() < _WILD:
                    offsets.append(offset.mean)
                    margins.append(offset.margin(CERTAINTY))
                if runs.settings.radius is not None:
                    untried = float(np.linalg.norm(offset.mean)) + offset.margin()
    return Hull(np.array(offsets), np.array(margins), untried)
