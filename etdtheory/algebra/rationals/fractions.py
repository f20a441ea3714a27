"""Arrays of fractions over one shared denominator, so that sums and products reduce nothing.

The numerators are FLINT integers here. Only `_product` and the conversions rely on that, so a
subclass can hold polynomials.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.makers import Objects, nearest_float, objects
from etdtheory.algebra.rationals.sparse_integers import FEWEST_ROWS, SparseIntegers
from etdtheory.algebra.rounding import TINY, UNIT
from etdtheory.answer import Answer


def to_flint(matrix: Objects) -> fmpz_mat:
    return fmpz_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())


def from_flint(matrix: fmpz_mat) -> Objects:
    return objects(matrix.entries(), (matrix.nrows(), matrix.ncols()))


def _on_nonzeros(operation: np.ufunc, entries: Objects, *others: Objects) -> Objects:
    """An operation that takes 0 to 0. In a large square matrix the zeros stay one shared object."""
    if entries.ndim != 2 or min(entries.shape) < FEWEST_ROWS:
        return operation(entries, *others)
    return operation(entries, *others, out=entries.copy(), where=entries.astype(bool))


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

    def __post_init__(self) -> None:
        if not isinstance(self.numerators, np.ndarray):
            object.__setattr__(self, "numerators", objects([self.numerators], ()))

    @classmethod
    def of(cls, values: Objects) -> Self:
        """From an array of `fmpq`."""
        row, denominator = fmpq_mat(1, values.size, values.ravel().tolist()).numer_denom()
        return cls(objects(row.entries(), values.shape), denominator)

    @classmethod
    def hstack(cls, matrices: Sequence[Self]) -> Self:
        denominator = common_multiple(matrix.denominator for matrix in matrices)
        return cls(np.hstack([matrix._over(denominator) for matrix in matrices]), denominator)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numerators.shape

    @property
    def T(self) -> Self:
        return type(self)(self.numerators.T, self.denominator)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.numerators[index], self.denominator)

    def __neg__(self) -> Self:
        return type(self)(_on_nonzeros(np.negative, self.numerators), self.denominator)

    def __add__(self, other: Any) -> Self:
        other = self._like(other)
        denominator = common_multiple([self.denominator, other.denominator])
        return type(self)(self._over(denominator) + other._over(denominator), denominator)

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __mul__(self, other: Any) -> Self:
        other = self._like(other)
        numerators = _on_nonzeros(np.multiply, self.numerators, other.numerators)
        return type(self)(numerators, self.denominator * other.denominator)

    def __truediv__(self, other: Any) -> Self:
        other = self._like(other)
        multiple = common_multiple(other.numerators.flat)
        inverses = (multiple // entry * other.denominator for entry in other.numerators.flat)
        return (self * type(self)(objects(inverses, other.shape), multiple)).reduced()

    def __matmul__(self, other: Any) -> Self:
        left = self.numerators if len(self.shape) == 2 else self.numerators[None, :]
        right = other.numerators if len(other.shape) == 2 else other.numerators[:, None]
        product = self._product(left, right).reshape(self.shape[:-1] + other.shape[1:])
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
        numerators = (entry // divisor for entry in self.numerators.flat)
        return type(self)(objects(numerators, self.shape), self.denominator // divisor)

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
        held = [_equals(value, top, self.denominator) for value, top in pairs]
        return Ball(mid, np.where(np.reshape(held, self.shape), 0, UNIT * np.abs(mid) + TINY))

    @staticmethod
    def _product(left: Objects, right: Objects) -> Objects:
        # FLINT multiplies far faster, but first every entry has to be handed over to it.
        few = SparseIntegers.of(left)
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
