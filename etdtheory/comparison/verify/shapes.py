"""Runs that are right only in the mean, for a user whose settings are not all known.

A correct learner can scatter widely around the limit too. But it has some runs nearer to the limit
than others, and at a known stepsize its averages scatter no more than its single iterates do. Both
are measured on our own learner. Every distance here is a share of the destination's scale.
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.verify.correct_learners import from_the_start
from etdtheory.comparison.verify.evidence import Evidence
from etdtheory.comparison.verify.finding import Cause, Finding
from etdtheory.comparison.verify.given import Given
from etdtheory.comparison.verify.run_set import RunSet
from etdtheory.result import Progress

_FEWEST = 64
_BEYOND = 3
"""The quartiles of so many runs are not off by this factor once in 10,000 times."""


@dataclass(frozen=True)
class _Shape:
    miss: float
    near: float
    width: float
    far: float
    """The quartiles of the runs' distances from the limit. A few far runs do not move them."""

    @staticmethod
    def of(offsets: Floats) -> "_Shape":
        quartiles = np.quantile(np.linalg.norm(offsets, axis=1), [0.25, 0.5, 0.75])
        return _Shape(float(np.linalg.norm(offsets.mean(axis=0))), *map(float, quartiles))

    @property
    def thickness(self) -> float:
        """0 for runs on a sphere around the limit."""
        return (self.far - self.near) / self.width


def impossible_shape(
    theirs: RunSet, given: Given, theory: Evidence, budget: float, progress: Progress | None
) -> Finding | None:
    """None unless the runs surround the limit in a way that ours do at no stepsize or length."""
    destination, offsets = theory.destination, theirs.offset.samples
    shape, start = _Shape.of(offsets), np.linalg.norm(destination.offsets(destination.start))
    # Where a few runs met a rare event, the mean is at the limit and all the others to one side.
    aside = max(shape.miss, float(np.linalg.norm(np.median(offsets, axis=0))))
    # Runs that have not left the start behind can have any shape, from their first few steps.
    surrounds = max(TOLERANCE, 2 * aside) < shape.width < start / theirs.scale / 1.5
    if len(offsets) < _FEWEST or not surrounds or theory.forecast is None:
        return None
    samples = from_the_start(theory.experiment, destination, given, budget, progress)
    ours = [each for each in map(_Shape.of, samples) if each.miss < 0.75 * each.width]
    if ours and isinstance(given.stepsize, float):
        predicted = theory.forecast.spread(given.stepsize) / theirs.scale
        widest = max(predicted, *(each.width for each in ours))
        if shape.width > _BEYOND * widest:
            return Finding(Cause.WIDER_THAN_ANY_LEARNER, {"width": shape.width, "widest": widest})
    alike = [each.thickness for each in ours if 1 / 2 <= each.width / shape.width <= 2]
    # Averages longer than ours are Gaussian, and no Gaussian law is thinner than this.
    gaussian = 0.9 / np.sqrt(offsets.shape[1])
    if alike and _BEYOND * shape.thickness < min(gaussian, *alike):
        return Finding(Cause.HOLLOW, {"near": shape.near})
    return None
