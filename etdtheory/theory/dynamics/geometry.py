"""Lengths, the projection onto the ball, and where a point lies against the sphere."""

from typing import Literal

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats
from etdtheory.algebra.ball import UNIT, Ball, above
from etdtheory.algebra.certificates import norm_above

Side = Literal["inside", "on", "outside", "undecided"]
"""Where a point lies against the sphere."""


def lengths(x: Floats) -> Floats:
    """Of each vector on the last axis, also where its squares overflow or underflow."""
    with np.errstate(over="ignore", under="ignore"):
        found = np.asarray(np.sqrt(np.einsum("...j,...j", x, x, dtype=float)))
    if (extreme := ~((found > 1e-140) & (found < 1e140))).any():
        found[extreme] = np.hypot.reduce(x[extreme], axis=-1, initial=0)
    return found


def project(x: Floats, radius: float) -> Floats:
    """Π_B, for each point on the last axis."""
    length = lengths(x)[..., None]
    return x * np.divide(radius, length, out=np.ones_like(length), where=length > radius)


def side_of(arithmetic: Arithmetic, x: Array, radius: fmpq) -> Side:
    excess = length(x.enclosure()) - rounded(float(radius))
    if abs(excess.mid) > excess.rad:
        return "outside" if excess.mid > 0 else "inside"
    if (exact := arithmetic.fractions(x @ x)) is None:
        return "undecided"
    square = exact.item() - radius**2
    return "on" if square == 0 else "outside" if square > 0 else "inside"


def length(x: Ball) -> Ball:
    """An enclosure of |x|."""
    mid = np.array(norm_above(Ball.of(x.mid)))
    return Ball(mid, above(norm_above(Ball.of(x.rad)) + 8 * UNIT * mid, 2))


def rounded(value: float) -> Ball:
    """The numbers that round to this float."""
    return Ball(np.array(value), np.array(np.spacing(value)))
