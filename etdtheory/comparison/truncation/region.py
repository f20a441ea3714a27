"""The confidence region of an estimated rest point."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.errors import NoAnswer

RESOLUTION = 1e-6
"""Rounding in the sums of updates limits any estimate to about this share of the scale."""

_LOST = (
    "In some direction the pull of the truncated update is lost in its noise, so its rest point "
    "cannot be placed. Take a larger budget, or another K."
)


@dataclass(frozen=True, eq=False)
class Region:
    covariance: Floats
    margin: float


def region(
    destination: Destination,
    slopes: Floats,
    updates: Floats,
    correction: float,
    floor: float,
    curved: Callable[[Floats], Floats] | None,
) -> Region:
    """By the delta method, widened for the error of the slope and for the last correction.

    `slopes` and `updates` have a row for each run. `curved` is the field, if it is not affine.
    No margin is below `floor`.
    """
    rest, noise = destination.main, Estimate(updates)
    if 0 < rest.multiplier * destination.radius < noise.margin(CERTAINTY):
        rest = replace(rest, multiplier=0.0)  # The true point may lie just inside the sphere.
    free, J = destination.linearized(rest)
    if not len(J):
        return Region(np.zeros_like(destination.C), floor)
    if np.linalg.matrix_rank(J) < len(J):
        raise NoAnswer(_LOST)
    inverse = free.T @ np.linalg.solve(J, free)
    slack = Estimate((inverse @ slopes @ free.T).reshape(len(slopes), -1)).margin()
    if slack >= 1:
        raise NoAnswer(_LOST)
    shifts = Estimate((updates - noise.mean) @ inverse.T)
    covariance = shifts.samples.T @ shifts.samples / (len(updates) * (len(updates) - 1))
    margin = (shifts.margin() + correction * (1 if curved else slack)) / (1 - slack)
    if curved is None or margin < floor:
        return Region(covariance, margin + floor)

    # Past a kink the pull can be far weaker than the slope says. Go out along the weakest
    # direction, on both sides, until the field has changed by as much as the margin stands for.
    axis, here = np.linalg.svd(inverse)[0][:, 0], curved(rest.point)

    def pull(step: float) -> float:
        change = curved(rest.point + step * axis) - here - rest.multiplier * step * axis
        return float(np.sign(step) * axis @ inverse @ change)

    for stretch in (1.25, 2, 3, 5, 10, 30):
        if min(pull(stretch * margin), pull(-stretch * margin)) >= margin:
            return Region(covariance * stretch**2, margin * stretch)
    raise NoAnswer(_LOST)
