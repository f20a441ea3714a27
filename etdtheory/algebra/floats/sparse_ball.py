"""Sparse matrices of floats with proven error bounds. What is not stored is exactly 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball, dense, enclose_product, enclose_sum
from etdtheory.algebra.rounding import quietly
from etdtheory.answer import NO, UNDECIDED, YES, Answer


def ball_of_parts(mid: Any, rad: Any) -> Any:
    """A sparse ball if these make a sparse matrix, and a dense one if not."""
    if sparse.issparse(mid) and mid.ndim == 2:
        return SparseBall(mid, rad)
    return Ball(dense(mid), dense(rad))


def plain_ball(array: Any) -> Any:
    """Any array of the arithmetic as a `Ball` or a `SparseBall`."""
    return array.ball() if hasattr(array, "ball") else Ball.of(array)


@dataclass(frozen=True, eq=False)
class SparseBall:
    mid: Any
    rad: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @property
    def T(self) -> "SparseBall":
        return SparseBall(self.mid.T, self.rad.T)

    def is_zero(self) -> Answer:
        if (abs(self.mid) > self.rad).nnz:
            return NO
        return UNDECIDED if self.rad.data.any() or self.mid.data.any() else YES

    def floats(self) -> Floats:
        return self.mid.toarray()

    def ball(self) -> "SparseBall":
        return self

    def enclosure(self) -> Ball:
        return Ball(self.mid.toarray(), self.rad.toarray())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and any(axis is None for axis in index):
            return self.enclosure()[index]
        return ball_of_parts(self.mid[index], self.rad[index])

    def __neg__(self) -> "SparseBall":
        return SparseBall(-self.mid, self.rad)

    @quietly
    def __add__(self, other: Any) -> Any:
        other = plain_ball(other)
        if isinstance(other, Ball):
            return other + self
        return SparseBall(*enclose_sum(self.mid + other.mid, self.rad, other.rad))

    def __sub__(self, other: Any) -> Any:
        return self + -plain_ball(other)

    def __mul__(self, other: Any) -> Any:
        other = Ball.of(other)
        rows, columns = self.shape
        if other.shape == (rows, 1):
            return _diagonal(other[:, 0], rows) @ self
        if other.shape in ((), (1,), (columns,), (1, columns)):
            return self @ _diagonal(other, columns)
        return self.enclosure() * other

    def __truediv__(self, other: Any) -> Any:
        return self * Ball.of(other).reciprocal()

    def __matmul__(self, other: Any) -> Any:
        return ball_of_parts(*enclose_product(self, plain_ball(other)))

    def sum(self, axis: int | None = None) -> Ball:
        if axis is None:
            return self.sum(1).sum()
        return (self if axis else self.T) @ np.ones(self.shape[axis])


def _diagonal(values: Ball, size: int) -> SparseBall:
    parts = (np.broadcast_to(part.ravel(), size) for part in (values.mid, values.rad))
    return SparseBall(*(sparse.diags_array(part, format="csr") for part in parts))
