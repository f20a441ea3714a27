"""Exact rational arithmetic, on FLINT.

Only `_fractions`, `_solve` and `_kernel` know that the numerators are integers,
apart from the questions about signs, so a subclass can work over polynomials.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Definiteness, Indices, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.blas import threads_for
from etdtheory.algebra.numbers import NumberMatrix, Numbers, owners
from etdtheory.algebra.rationals import signs
from etdtheory.algebra.rationals.fractions import (
    Fractions,
    Objects,
    common_multiple,
    content,
    from_flint,
    objects,
    to_flint,
)
from etdtheory.algebra.rationals.long_division import lifted_solution
from etdtheory.answer import YES, Answer

_FEW_ROWS = 20
"""Up to here an exact solve is quicker than a proof in floats."""
_SHORT = 2000
"""With few rows, a determinant of so many bits is found sooner than the rows are shortened."""


class Exact:
    name: Literal["exact", "float", "symbolic"] = "exact"
    rounds = False
    remedy = ""

    def fractions(self, array: Any) -> Objects | None:
        return array.entries()

    def vector(self, numbers: Numbers) -> Any:
        if self.name == "exact" and (common := numbers.over_one_denominator):
            return Fractions(*common)
        if numbers.is_constant:
            return self._fractions(numbers.sample(1))[np.zeros(len(numbers), dtype=np.intp)]
        return self._fractions(numbers.exact())

    def matrix(self, table: NumberMatrix) -> Any:
        places = table.entry_rows, table.columns
        return self._scatter(places, self.vector(table.values), table.shape)

    def constant(self, values: NDArray[Any]) -> Any:
        # Equal values become one object, which keeps a large identity small.
        distinct = np.array(list(set(values.ravel().tolist())), values.dtype)
        distinct.sort()
        exact = objects(fmpq(*value.as_integer_ratio()) for value in distinct.tolist())
        return self._fractions(exact)[distinct.searchsorted(values)]

    def hstack(self, matrices: Sequence[Any]) -> Any:
        return type(matrices[0]).hstack(matrices)

    def sum_by(self, index: Indices, values: Any, size: int) -> Any:
        return self._scatter(index, values, (size, *values.shape[1:]))

    def square(self, rows: Indices, columns: Indices, weights: Any, size: int) -> Any:
        # Some weights are 0, as where a policy never acts, and they must not count as filled.
        kept = weights.numerators.astype(bool)
        return self._scatter((rows[kept], columns[kept]), weights[kept].reduced(), (size, size))

    def mixture(self, groups: Indices, shares: Any, table: NumberMatrix) -> Any:
        rows = table.entry_rows
        weights = shares[rows] * self.vector(table.values)
        return self.square(groups[rows], table.columns, weights, table.shape[1])

    def expectations(self, offsets: Indices, chances: Numbers, values: Numbers) -> Any:
        terms = self.vector(chances) * self.vector(values)
        return self.sum_by(owners(offsets), terms, len(offsets) - 1)

    def shared(self, offsets: Indices, values: Numbers) -> Any:
        return None

    def m_matrix(self, W: Any, leak: Any = None) -> "ExactMMatrix":
        return ExactMMatrix(self, W)

    def stationary(self, P: Any) -> Any:
        # One balance equation is redundant, so Σd = 1 takes its place.
        balance = self.identity_minus(P.T)
        balance.numerators[0].fill(balance.denominator)
        if balance.marked is not None:
            balance.marked[0] = True
        return self.solve(balance, self._scatter(0, balance[0, 0], P.shape[:1]))

    def null_space(self, table: NumberMatrix) -> Any:
        return self.kernel_of(self.matrix(table))

    def solve(self, A: Any, B: Any) -> Any:
        table, size = B.numerators if len(B.shape) == 2 else B.numerators[:, None], A.shape[0]
        if self.name == "exact" and size <= min(_FEW_ROWS, _SHORT / A.denominator.bit_length()):
            return _dense_solution(A.numerators, table, fmpq(A.denominator, B.denominator), B.shape)
        # A shared denominator makes each row longer than it need be, and the solve much slower.
        kind, zero, filled = type(A), A.denominator * 0, A.filled
        rows = zip(A.numerators, filled, strict=True)
        divisors = [content(row[kept], zero) for row, kept in rows]
        if not all(divisors):
            return None
        column, multiple = objects(divisors, (len(divisors), 1)), common_multiple(divisors)
        shortest = np.floor_divide(A.numerators, column, out=A.numerators.copy(), where=filled)
        scales = objects((multiple // each * A.denominator for each in divisors), column.shape)
        right = kind(table * scales, B.denominator * multiple).reduced()
        if (X := self._solve(kind(shortest, zero + 1, filled), right.numerators)) is None:
            return None
        return kind(X.numerators.reshape(B.shape), X.denominator * right.denominator).reduced()

    def least_norm_solution(self, A: Any, b: Any) -> Any:
        Z = self.kernel_of(A)
        x = self.solve(A.T @ A + Z @ Z.T, A.T @ b)
        return x if (A @ x - b).is_zero() is YES else None

    def enclose_solution(self, A: Any, B: Any) -> Ball:
        return signs.enclose_solution(A, B)

    def definiteness(self, S: Any) -> Definiteness:
        return signs.definiteness(S)

    def stable(self, A: Any) -> Answer:
        return signs.stable(A)

    def identity_minus(self, W: Any) -> Any:
        negative, size = -W, W.shape[0]
        negative.numerators.flat[:: size + 1] += objects([W.denominator], ())
        if negative.marked is None:
            return negative
        return replace(negative, marked=negative.marked | np.eye(size, dtype=bool))

    def kernel_of(self, A: Any) -> Any:
        """Columns that are a basis of the x with Ax = 0."""
        basis = self._kernel(A.numerators)
        zero = A.denominator * 0
        if not basis.size:
            return type(A)(basis, zero + 1)
        divisors = objects((content(column, zero) for column in basis.T), (basis.shape[1],))
        return self._within_floats(type(A)(basis // divisors, zero + 1))

    def _within_floats(self, Z: Any) -> Any:
        """Columns of whole numbers, with those that are very long scaled to about 1."""
        lengths = [max(entry.bit_length() for entry in column) for column in Z.numerators.T]
        if max(lengths, default=0) <= 53:
            return Z
        scales = (fmpq(1, 2**length if length > 53 else 1) for length in lengths)
        return Z * Fractions.of(objects(scales, (len(lengths),)))

    def _scatter(self, index: Any, values: Any, shape: tuple[int, ...]) -> Any:
        numerators = np.empty(shape, dtype=object)
        numerators.fill(values.denominator * 0)
        np.add.at(numerators, index, values.numerators)
        marked = None
        if isinstance(index, tuple):
            marked = np.zeros(shape, dtype=bool)
            marked[index] = True
        return type(values)(numerators, values.denominator, marked)

    def _fractions(self, values: Objects) -> Fractions:
        return Fractions.of(values)

    def _solve(self, whole: Fractions, B: Objects) -> Fractions | None:
        """For a matrix whose denominator is 1."""
        few = whole.sparse()
        if few is not None and B.size:
            # Lifting takes hundreds of products with few columns, and each would wait for a thread.
            with threads_for(len(B), gains_from=1024):
                if (lifted := lifted_solution(few, B)) is not None:
                    return lifted
        return _dense_solution(whole.numerators, B, fmpq(1), B.shape)

    def _kernel(self, A: Objects) -> Objects:
        basis, nullity = to_flint(A).nullspace()
        return from_flint(basis)[:, :nullity]


def _dense_solution(
    A: Objects, B: Objects, factor: fmpq, shape: tuple[int, ...]
) -> Fractions | None:
    """factor·A⁻¹B over its least denominator, or None if A is singular."""
    try:
        X = fmpq_mat(to_flint(A)).solve(fmpq_mat(to_flint(B)))
    except ZeroDivisionError:
        return None
    numerators, denominator = (X if factor == 1 else X * factor).numer_denom()
    return Fractions(objects(numerators.entries(), shape), denominator)


@dataclass(frozen=True)
class ExactMMatrix:
    arithmetic: Exact
    W: Fractions

    def contracts(self) -> Answer:
        # The radius is below 1 exactly when (I − W)x = 1 has a positive solution.
        ones = self.arithmetic.constant(np.ones(size := self.W.shape[0], dtype=int))
        if size > _FEW_ROWS:
            with suppress(Undecided):
                ball = certificates.solve(-self.W.enclosure() + np.eye(size), ones.enclosure())
                if (np.abs(ball.mid) > ball.rad).all():
                    return Answer(bool((ball.mid > 0).all()))
        x = self.solve(ones)
        return Answer(x is not None and all(top * x.denominator > 0 for top in x.numerators))

    def solve(self, B: Any) -> Any:
        return self._solve(self.W, B)

    def solve_transposed(self, B: Any) -> Any:
        return self._solve(self.W.T, B)

    def _solve(self, W: Fractions, B: Any) -> Any:
        if W.is_zero() is YES:
            return B
        return self.arithmetic.solve(self.arithmetic.identity_minus(W), B)
