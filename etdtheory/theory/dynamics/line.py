"""The limit set with one feature, where C is a number that is not negative.

The ball is the interval from −r to r. If Cx + b keeps one sign on it, every solution runs to one
end. Otherwise it has a rest point that draws nothing, and the flow maps the interval onto itself.
"""

import math

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.theory.dynamics.equilibrium import Equilibrium, solutions_in_ball
from etdtheory.theory.dynamics.geometry import Side
from etdtheory.theory.solved import SolvedModel

_NO_DIRECTIONS: Floats = np.empty((0, 1))


def line_equilibria(
    analysis: SolvedModel, radius: fmpq, side: Side | None
) -> tuple[Equilibrium, ...] | None:
    """All of them, with θ* first if it is in the ball. None if rounding leaves the case open."""
    model, r = analysis.model, float(radius)
    if analysis.answers.stable is not NO or side == "undecided":
        return None
    C, b, theta = float(model.C.floats()[0, 0]), float(model.b.floats()[0]), analysis.array("theta")
    if theta is None:  # C is 0 and b is not.
        return (_end(math.copysign(r, b), abs(b) / r),)
    if model.C.is_zero() is YES:
        return (Equilibrium(np.zeros(1), np.ones((1, 1)), r, False, 0.0, YES, 0.0),)
    point = theta.floats()
    ends = [_end(x, C * (1 - point[0] / x)) for x in (r, -r)]
    far_end = ends[int(point[0] > 0)]
    if side == "outside":
        return (far_end,)
    repeller = solutions_in_ball(theta, _NO_DIRECTIONS, r, side == "on", NO)
    return (repeller, far_end) if side == "on" else (repeller, *ends)


def _end(x: float, multiplier: float) -> Equilibrium:
    """The field pushes outward there, even if by less than floats can hold."""
    push = max(float(multiplier), math.ulp(0))
    return Equilibrium(np.array([x]), _NO_DIRECTIONS, 0.0, True, push, YES, math.ulp(x))
