"""The confidence region of an estimated rest point, and whether it is stable."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.truncation.unmet import Unmet
from etdtheory.errors import NoAnswer
from etdtheory.theory.variance.spread import lyapunov

RESOLUTION = 1e-6
"""Rounding in the sums of updates limits any estimate to about this share of the scale."""

_LOST = (
    "In some direction the pull of the truncated update is lost in its noise, so its rest point "
    "cannot be placed. Take a larger budget, or another K."
)
_TOO_RARE = (
    "Events that matter, such as traces as large as K, are too rare for these runs to measure. "
    "Take a smaller K, or a larger budget."
)


@dataclass(frozen=True, eq=False)
class Region:
    covariance: Floats
    margin: float
    attracts: Answer


def region(
    destination: Destination,
    slopes: Floats,
    updates: Floats,
    unmet: Unmet,
    correction: float,
    floor: float,
    curved: Callable[[Floats], Floats] | None,
) -> Region:
    """By the delta method, widened for the error of the slope and for the last correction.

    `slopes` and `updates` have a row for each run. `curved` is the field, if it is not affine.
    No margin is below `floor`.
    """
    rest, noise = destination.main, Estimate(updates)
    if 0 < rest.multiplier * destination.radius < noise.margin(CERTAINTY) + unmet.update:
        rest = replace(rest, multiplier=0.0)  # The true point may lie just inside the sphere.
    free, J = destination.linearized(rest)
    if not len(J):
        return Region(np.zeros_like(destination.C), floor, YES)
    if np.linalg.matrix_rank(J) < len(J):
        raise NoAnswer(_LOST)
    inverse = free.T @ np.linalg.solve(J, free)
    slack = Estimate((inverse @ slopes @ free.T).reshape(len(slopes), -1)).margin()
    if slack >= 1:
        raise NoAnswer(_LOST)
    leverage = np.linalg.norm(inverse, 2)
    if (slack := slack + leverage * unmet.slope) >= 1:
        raise NoAnswer(_TOO_RARE)
    # On the sphere J holds −μ, which is as uncertain as the update.
    push = (noise.margin(CERTAINTY) + unmet.update) / destination.radius if rest.multiplier else 0
    attracts = stability(J, free @ slopes @ free.T, unmet.slope + push)
    shifts = Estimate((updates - noise.mean) @ inverse.T)
    covariance = shifts.samples.T @ shifts.samples / (len(updates) * (len(updates) - 1))
    error = shifts.margin() + leverage * unmet.update + correction * (1 if curved else slack)
    margin = error / (1 - slack)
    if curved is None or margin < floor:
        return Region(covariance, margin + floor, attracts)

    # Past a kink the pull can be far weaker than the slope says. Go out along the weakest
    # direction, on both sides, until the field has changed by as much as the margin stands for.
    axis, here = np.linalg.svd(inverse)[0][:, 0], curved(rest.point)

    def pull(step: float) -> float:
        change = curved(rest.point + step * axis) - here - rest.multiplier * step * axis
        return float(np.sign(step) * axis @ inverse @ change)

    for stretch in (1.25, 2, 3, 5, 10, 30):
        if min(pull(stretch * margin), pull(-stretch * margin)) >= margin:
            return Region(covariance * stretch**2, margin * stretch, attracts)
    raise NoAnswer(_LOST)


def stability(J: Floats, samples: Floats, error: float) -> Answer:
    """Of every matrix within the samples' confidence limits of J, and `error` beyond them.

    Take P with JᵀP + PJ = −I. While an error leaves that sum negative definite, no eigenvalue
    crosses the imaginary axis, and all are to its left exactly if P is positive definite.
    """
    P = lyapunov(J.T, np.eye(len(J)))
    changes = P @ samples + samples.mT @ P
    noise = Estimate(changes.reshape(len(samples), -1)).margin(CERTAINTY)
    if not noise + 2 * np.linalg.norm(P, 2) * error < 1:
        return UNDECIDED
    return Answer(bool(np.linalg.eigvalsh(P)[0] > 0))
