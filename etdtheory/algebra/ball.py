"""Dense floats that carry proven error bounds: the true value is within `rad` of `mid`.

An exact 0 stays exact through sums and products. Overflow gives a bound that is not finite,
which proves nothing.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.rounding import (
    SMALL,
    TINY,
    UNIT,
    above,
    clear_of_underflow,
    entries,
    highest,
    is_sparse,
    least,
    lowest,
    portion,
    product,
    quietly,
    roundoff,
)
from etdtheory.answer import NO, UNDECIDED, YES, Answer

Floats = NDArray[np.float64]


class Undecided(ArithmeticError):
    """An arithmetic cannot prove what was asked. The message gives the reason."""


@dataclass(eq=False)
class Ball:
    """Never changed once it is handed on. It is not frozen, since that is slow to make."""

    mid: Floats
    rad: Floats

    @staticmethod
    def of(value: Any) -> "Ball":
        """Any array of the arithmetic as a dense ball, and floats as balls of radius 0."""
        if isinstance(value, Ball):
            return value
        if hasattr(value, "enclosure"):
            return value.enclosure()
        mid = np.asarray(value, dtype=float)
        return Ball(mid, np.zeros(mid.shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @property
    def T(self) -> "Ball":
        return Ball(self.mid.T, self.rad.T)

    @quietly
    def magnitude(self) -> Floats:
        """An upper bound on each absolute value."""
        size = np.abs(self.mid)
        return np.where(self.rad == 0, size, above(size + self.rad, 1))

    def is_finite(self) -> bool:
        mid = self.mid
        return -math.inf < lowest(mid) and highest(mid) < math.inf and highest(self.rad) < math.inf

    def is_zero(self) -> Answer:
        if (np.abs(self.mid) > self.rad).any():
            return NO
        return UNDECIDED if self.rad.any() or self.mid.any() else YES

    def floats(self) -> Floats:
        return self.mid

    def enclosure(self) -> "Ball":
        return self

    def __getitem__(self, index: Any) -> "Ball":
        return Ball(self.mid[index], self.rad[index])

    def __neg__(self) -> "Ball":
        return Ball(-self.mid, self.rad)

    @quietly
    def __add__(self, other: Any) -> "Ball":
        other = Ball.of(other)
        return Ball(*enclose_sum(self.mid + other.mid, self.rad, other.rad))

    @quietly
    def __sub__(self, other: Any) -> "Ball":
        other = Ball.of(other)
        return Ball(*enclose_sum(self.mid - other.mid, self.rad, other.rad))

    @quietly
    def __mul__(self, other: Any) -> Any:
        if _is_structured(other):
            return other * self
        large, small = self, Ball.of(other)
        if small.mid.size > large.mid.size:
            large, small = small, large
        # The larger operand is passed over as few times as can be.
        left, right = abs(large.mid), abs(small.mid)
        rad = left * (small.rad + portion(UNIT, right))
        rad += large.rad * (right + small.rad)
        rad *= above(1.0, 3)
        if not clear_of_underflow(rad):
            rad += TINY * (((left != 0) | (large.rad != 0)) & (right + small.rad != 0))
        return Ball(large.mid * small.mid, rad)

    def __truediv__(self, other: Any) -> "Ball":
        return self * Ball.of(other).reciprocal()

    @quietly
    def reciprocal(self) -> "Ball":
        nearest = np.abs(self.mid) - self.rad
        if not lowest(nearest) > 0:
            raise Undecided("a divisor cannot be told from 0 in floating point")
        mid = 1 / self.mid
        return Ball(mid, above(np.abs(mid) * (self.rad / nearest + UNIT), 5) + TINY)

    def __matmul__(self, other: Any) -> "Ball":
        if _is_structured(other):
            return (other.T @ self.T).T
        return Ball(*enclose_product(self, Ball.of(other)))

    def sum(self, axis: int | None = None) -> "Ball":
        if axis is None:
            return Ball(self.mid.ravel(), self.rad.ravel()).sum(0)
        order = sorted(range(self.mid.ndim), key=lambda k: k == axis % self.mid.ndim)
        last = Ball(self.mid.transpose(order), self.rad.transpose(order))
        return last @ np.ones(self.shape[axis])


def enclose_sum(mid: Any, left_rad: Any, right_rad: Any) -> tuple[Any, Any]:
    """A rounded sum and its radius, dense or sparse.

    The error of a sum is itself a float, so a bound on it survives underflow.
    """
    rad = abs(mid)
    rad *= UNIT
    rad += left_rad
    rad += right_rad
    rad *= above(1.0, 3)
    return mid, rad


@quietly
def enclose_product(A: Any, B: Any) -> tuple[Any, Any]:
    """The midpoint and the radius of A·B, for balls that are dense or sparse."""
    mid, terms = product(A.mid, B.mid)
    left, right = abs(A.mid), abs(B.mid)
    rad = left @ (B.rad + portion(roundoff(terms), right))
    if not highest(entries(A.rad)) <= 0:
        rad = rad + A.rad @ (right + B.rad)
    rad *= above(1.0, A.shape[-1] + 4)
    if not clear_of_underflow(rad) and least(left, A.rad) * least(right, B.rad) < SMALL:
        rad = rad + TINY * ((left + A.rad != 0).astype(float) @ (right + B.rad != 0).astype(float))
    return mid, rad


def dense(matrix: Any) -> Floats:
    return matrix.toarray() if is_sparse(matrix) else matrix


def _is_structured(value: Any) -> bool:
    """Whether this is a matrix that has a quicker product than its dense ball."""
    return not isinstance(value, Ball) and hasattr(value, "enclosure")
