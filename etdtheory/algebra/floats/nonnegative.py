"""Large matrices with entries ≥ 0, dense or sparse, that share one relative error bound.

A ball would store a second matrix, and multiply by it. This holds one matrix and two numbers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball, dense
from etdtheory.algebra.floats.columns import by_columns
from etdtheory.algebra.floats.sparse_ball import SparseBall, ball_of_parts, plain_ball
from etdtheory.algebra.rounding import (
    SMALL,
    TINY,
    UNIT,
    above,
    clear_of_underflow,
    compound,
    entries,
    highest,
    is_sparse,
    least,
    lowest,
    portion,
    product,
    quietly,
    roundoff,
    stored_terms,
)
from etdtheory.answer import Answer


class Accuracy(NamedTuple):
    """|true − float| ≤ error·float + floor for each of some floats ≥ 0."""

    error: float
    floor: float
    """0 unless something underflowed."""
    least: float
    """At most the least float that is not 0."""
    most: float

    @staticmethod
    @quietly
    def of(values: Ball) -> "Accuracy":
        smallest, most = least(values.mid), max(highest(values.mid), 0.0)
        errors = values.rad / np.maximum(values.mid, 5e-324)
        error, floor = highest(errors), 0.0
        if not (0 <= error < 1e-6 and smallest > SMALL):
            sharp = (errors < 1e-6) & (values.mid > SMALL)
            error = np.where(sharp, errors, 0).max(initial=0)
            floor = np.where(sharp, 0, values.rad).max(initial=0)
        return Accuracy(above(error, 1), floor and max(floor, TINY), smallest, most)

    def times(self, other: "Accuracy") -> "Accuracy":
        smallest = self.least * other.least * (1 - 4 * UNIT)
        floor = 0.0
        if self.floor or other.floor or not smallest >= SMALL:
            floor = 2 * (self.floor * (other.most + other.floor) + other.floor * self.most) + TINY
        error = compound(self.error, other.error, roundoff(1))
        return Accuracy(error, floor, smallest, above(self.most * other.most, 1))

    def summed(self, terms: Any) -> "Accuracy":
        """Of sums of at most this many."""
        error = compound(self.error, roundoff(terms - 1))
        floor, most = above(self.floor * terms, terms), above(self.most * terms, terms)
        return Accuracy(error, floor, self.least, most)


@dataclass(frozen=True, eq=False)
class Nonnegative:
    mid: Any
    """Dense, or compressed with sorted indices and no repeats, since copies share the indices."""
    accuracy: Accuracy
    """Of every stored entry. What is not stored is exactly 0."""
    outliers: "tuple[float, Nonnegative] | None" = None
    """A smaller relative error that holds but for a few entries, and a bound on the rest there.

    The entry that makes a long row sum to 1 is such an outlier.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mid.shape

    @cached_property
    def T(self) -> "Nonnegative":
        outliers = self.outliers and (self.outliers[0], self.outliers[1].T)
        return Nonnegative(self.mid.T, self.accuracy, outliers)

    def is_zero(self) -> Answer:
        if self.accuracy.floor:
            return self.ball().is_zero()
        stored = entries(self.mid)
        return Answer(not (stored[:1].any() or stored.any()))  # The first row mostly settles it.

    def floats(self) -> Floats:
        return dense(self.mid)

    @quietly
    def ball(self) -> Any:
        rad = above(portion(self.accuracy.error, entries(self.mid)) + self.accuracy.floor, 1)
        return ball_of_parts(self.mid, self._holding(rad))

    def enclosure(self) -> Ball:
        return self.ball().enclosure()

    def off_diagonal(self) -> "Nonnegative":
        if is_sparse(self.mid):
            return self.keeping(np.not_equal(*self.mid.tocoo().coords))
        return self.keeping(~np.eye(self.shape[0], dtype=bool))

    def keeping(self, kept: Any) -> "Nonnegative":
        """With 0 for each stored entry that is not marked."""
        return Nonnegative(self._holding(entries(self.mid) * kept), self.accuracy)

    def __getitem__(self, index: Any) -> Any:
        part = self.mid[index]
        if part.ndim != 2:
            return self.ball()[index]
        return Nonnegative(part.sorted_indices() if is_sparse(part) else part, self.accuracy)

    def __neg__(self) -> Any:
        return -self.ball()

    def __add__(self, other: Any) -> Any:
        return self.ball() + other

    def __sub__(self, other: Any) -> Any:
        return self.ball() - other

    @quietly
    def __mul__(self, other: Any) -> Any:
        other = Ball.of(other)
        rows, columns = self.shape
        by_row = other.shape == (rows, 1)
        if not (by_row or other.shape in ((), (columns,))) or not lowest(other.mid) >= 0:
            return self.ball() * other
        accuracy = Accuracy.of(other)
        if not accuracy.most and not accuracy.floor:
            return Nonnegative(sparse.csr_array(self.shape), accuracy)
        factors = other.mid
        if lowest(factors) == accuracy.most:
            factors = factors.flat[0]
        elif is_sparse(self.mid) and by_row == (self.mid.format == "csr"):
            factors = np.repeat(factors.ravel(), np.diff(self.mid.indptr))
        elif is_sparse(self.mid):
            factors = factors.ravel()[self.mid.indices]
        outliers = self.outliers and (
            compound(self.outliers[0], accuracy.error, roundoff(1)),
            self.outliers[1] * other,
        )
        mid = self._holding(entries(self.mid) * factors)
        return Nonnegative(mid, self.accuracy.times(accuracy), outliers)

    def __truediv__(self, other: Any) -> Any:
        return self * Ball.of(other).reciprocal()

    @quietly
    def __matmul__(self, other: Any) -> Any:
        X = plain_ball(other)
        if isinstance(X, SparseBall):
            return self.ball() @ X
        return self.times(X.mid, None if highest(X.rad) <= 0 else X.rad)

    def times(self, X: Floats, X_rad: Floats | None = None) -> Ball:
        """The product with floats that are exact or have this radius. Call it `quietly`."""
        accuracy = self.accuracy
        error, outliers = self.outliers or (accuracy.error, None)
        mid, terms = self._product(X)
        signed = not lowest(X) >= 0
        size = np.abs(X) if signed else X
        share, slack = error + roundoff(terms), above(1 + accuracy.error, 2 * self.shape[1] + 8)
        if signed and X_rad is not None and not is_sparse(self.mid):
            # Every row has the same share, so one product serves for both parts of the radius.
            rad = self._product(portion(share, size) + X_rad)[0] * slack
        else:
            rad = (self._product(size)[0] if signed else mid) * (share * slack)
            if X_rad is not None:
                rad += self._product(X_rad)[0] * slack
        if outliers is not None:
            rad += outliers.times(size).magnitude() * slack
        if accuracy.floor or not clear_of_underflow(rad):
            parts = (size,) if X_rad is None else (size, X_rad)
            whole = sum(part.sum(axis=0) for part in parts)
            if accuracy.floor:
                rad += portion(accuracy.floor * slack, whole)
            if not accuracy.least * least(*parts) >= SMALL:
                rad += TINY * (whole != 0)
        return Ball(mid, rad)

    def sum(self, axis: int | None = None) -> Ball:
        if axis is None:
            return self.sum(1).sum()
        return (self if axis else self.T) @ np.ones(self.shape[axis])

    def _product(self, X: Floats) -> tuple[Floats, Any]:
        """The rounded product, and how many roundings each of its rows took."""
        if not is_sparse(self.mid):
            return product(self.mid, X)
        if X.ndim == 1:
            return self.mid @ X, self._terms
        return by_columns(self.mid, self.mid.__matmul__, X), self._terms[:, None]

    @cached_property
    def _terms(self) -> Any:
        return stored_terms(self.mid, 1)

    def _holding(self, values: Floats) -> Any:
        if not is_sparse(self.mid):
            return values
        return type(self.mid)((values, self.mid.indices, self.mid.indptr), shape=self.shape)
