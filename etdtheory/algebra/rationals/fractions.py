"""Arrays of fractions over one shared denominator, so that sums and products reduce nothing.

The numerators are FLINT integers here. Only `_product` and the conversions rely on that, so a
subclass can hold polynomials.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from flint import fmpq, fmpz, fmpz_mat

from etdtheory.algebra.arithmetic import Floats, Mask
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.makers import Objects, nearest_float, objects
from etdtheory.algebra.numbers import cleared
from etdtheory.algebra.rationals.sparse_integers import FEWEST_ROWS, SparseIntegers
from etdtheory.algebra.rounding import TINY, UNIT
from etdtheory.answer import Answer


def to_flint(matrix: Objects) -> fmpz_mat:
    return fmpz_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())


def from_flint(matrix: fmpz_mat) -> Objects:
    return objects(matrix.entries(), (matrix.nrows(), matrix.ncols()))


def common_multiple(denominators: Any) -> Any:
    multiple, *others = denominators
    for other in others:
        if other != multiple:
            multiple = multiple * (other // multiple.gcd(other))
    return multiple


@dataclass(frozen=True, eq=False)
class Fractions:
    numerators: Objects
    denominator: Any
    marked: Mask | None = None
    """If it is known, a mask outside which all are 0. It spares a large matrix the search."""

    def __post_init__(self) -> None:
        if not isinstance(self.numerators, np.ndarray):
            object.__setattr__(self, "numerators", objects([self.numerators], ()))

    @classmethod
    def of(cls, values: Objects) -> Self:
        """From an array of `fmpq`."""
        return cls(*cleared(values))

    @classmethod
    def hstack(cls, matrices: Sequence[Self]) -> Self:
        if len(matrices) == 1:
            return matrices[0]
        denominator = common_multiple(matrix.denominator for matrix in matrices)
        return cls(
            np.concatenate([matrix._over(denominator) for matrix in matrices], 1), denominator
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numerators.shape

    @property
    def T(self) -> Self:
        marked = None if self.marked is None else self.marked.T
        return type(self)(self.numerators.T, self.denominator, marked)

    @property
    def filled(self) -> Mask:
        """True at least where an entry is not 0."""
        return self.numerators.astype(bool) if self.marked is None else self.marked

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.numerators[index], self.denominator)

    def __neg__(self) -> Self:
        return self._where_filled(np.negative, self.denominator)

    def __add__(self, other: Any) -> Self:
        other = self._like(other)
        denominator = common_multiple([self.denominator, other.denominator])
        return type(self)(self._over(denominator) + other._over(denominator), denominator)

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __mul__(self, other: Any) -> Self:
        other = self._like(other)
        denominator = self.denominator * other.denominator
        return self._where_filled(np.multiply, denominator, other.numerators)

    def __truediv__(self, other: Any) -> Self:
        if isinstance(other, int):
            return type(self)(self.numerators, self.denominator * other).reduced()
        multiple = common_multiple(other.numerators.flat)
        inverses = (multiple // entry * other.denominator for entry in other.numerators.flat)
        return (self * type(self)(objects(inverses, other.shape), multiple)).reduced()

    def __matmul__(self, other: Any) -> Self:
        left = self if len(self.shape) == 2 else self[None, :]
        right = other.numerators if len(other.shape) == 2 else other.numerators[:, None]
        product = left._product(right).reshape(self.shape[:-1] + other.shape[1:])
        return type(self)(product, self.denominator * other.denominator)

    def sum(self, axis: int | None = None) -> Self:
        zero = self.denominator * 0
        return type(self)(self.numerators.sum(axis, initial=zero), self.denominator)

    def is_zero(self) -> Answer:
        return Answer(not any(self.numerators.flat))

    def reduced(self) -> Self:
        """The same fractions over their least common denominator."""
        divisor = content(self.numerators, self.denominator)
        if divisor == 1:
            return self
        quotient = self.denominator // divisor
        return self._where_filled(np.floor_divide, quotient, objects([divisor], ()))

    def entries(self) -> Objects:
        """Each entry in lowest terms."""
        return objects((fmpq(top, self.denominator) for top in self.numerators.flat), self.shape)

    def floats(self) -> Floats:
        bottom = int(self.denominator)
        nearest = [nearest_float(int(top), bottom) for top in self.numerators.flat]
        return np.array(nearest).reshape(self.shape)

    def enclosure(self) -> Ball:
        mid = self.floats()
        pairs = zip(mid.ravel().tolist(), self.numerators.flat, strict=True)
        rad = [0 if _equals(x, top, self.denominator) else UNIT * abs(x) + TINY for x, top in pairs]
        return Ball(mid, np.array(rad, dtype=float).reshape(self.shape))

    def sparse(self) -> SparseIntegers | None:
        """The numerators of a matrix, unless it is small or well filled."""
        return SparseIntegers.of(self.numerators, self.filled) if self._is_large else None

    @property
    def _is_large(self) -> bool:
        return self.numerators.ndim == 2 and min(self.numerators.shape) >= FEWEST_ROWS

    def _where_filled(self, operation: np.ufunc, denominator: Any, *others: Objects) -> Self:
        """An operation that takes 0 to 0. In a large matrix the zeros stay one shared object."""
        if not self._is_large:
            return type(self)(operation(self.numerators, *others), denominator)
        numerators, filled = self.numerators.copy(), self.filled
        operation(self.numerators, *others, out=numerators, where=filled)
        return type(self)(numerators, denominator, filled)

    def _product(self, right: Objects) -> Objects:
        # FLINT multiplies far faster, but first every entry has to be handed over to it.
        left, few = self.numerators, self.sparse()
        if few is not None and len(few.values) * right.shape[1] <= left.size + right.size:
            return few @ right
        return from_flint(to_flint(left) * to_flint(right))

    def _like(self, other: Any) -> Self:
        if isinstance(other, int):
            one = self.denominator**0
            return type(self)(one * other, one)
        return other

    def _over(self, denominator: Any) -> Objects:
        if denominator == self.denominator:
            return self.numerators
        return self.numerators * objects([denominator // self.denominator], ())


def content(entries: Objects, divisor: Any) -> Any:
    """The greatest common divisor of `divisor` and the entries."""
    for entry in entries.flat:
        if divisor == 1:
            break
        if entry:
            divisor = divisor.gcd(entry)
    return divisor


def _equals(value: float, top: fmpz, bottom: fmpz) -> bool:
    if not math.isfinite(value):
        return False
    numerator, denominator = value.as_integer_ratio()
    return bool(bottom * numerator == top * denominator)
