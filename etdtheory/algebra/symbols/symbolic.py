"""Exact arithmetic on rational functions of named parameters.

A rank or a solution is the one for generic values. A sign holds over the whole box of values,
apart from the zeros of some polynomials, or else it is undecided.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from flint import fmpq, fmpz_mpoly, fmpz_mpoly_ctx

from etdtheory.algebra.arithmetic import Array, Definiteness, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.makers import nearest_float
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.rationals.exact import Exact, ExactMMatrix
from etdtheory.algebra.rationals.fractions import (
    Fractions,
    Objects,
    common_multiple,
    content,
    objects,
)
from etdtheory.algebra.symbols import polynomial_matrices
from etdtheory.algebra.symbols.box import Box
from etdtheory.algebra.symbols.growth import Size
from etdtheory.algebra.symbols.polynomials import over_rationals
from etdtheory.algebra.symbols.real_roots import Range
from etdtheory.answer import NO, UNDECIDED, YES, Answer

MOST_WORK = 60.0
"""For one elimination, in the units of `Size.work`."""
_MOST_SIGN_WORK = 2.0


class TooLarge(Exception):
    """An elimination was refused before it began."""

    def __init__(self, size: Size) -> None:
        super().__init__(f"polynomials of degree {size.total_degree:,}")
        self.size = size


def afford(size: Size, rows: int, columns: int = 0, slack: float = 1) -> None:
    if size.work(rows, columns) > MOST_WORK * slack:
        raise TooLarge(size)


class Polynomials(Fractions):
    """Integer polynomials over one shared polynomial."""

    def entries(self) -> Objects:
        pairs = (RationalFunction(top, self.denominator) for top in self.numerators.flat)
        return objects(pairs, self.shape)

    def floats(self) -> Floats:
        """NaN where an entry depends on a parameter."""
        values = (entry.simplified() for entry in self.entries().flat)
        nearest = [float(x) if isinstance(x, fmpq) else math.nan for x in values]
        return np.reshape(nearest, self.shape)

    def at(self, values: Mapping[str, fmpq]) -> Floats:
        """The nearest floats at a point, and NaN at a pole."""
        point = [values[name] for name in self.denominator.context().names()]

        def value(top: fmpz_mpoly, bottom: fmpz_mpoly) -> float:
            below = over_rationals(bottom)(*point)
            if below:
                exact = over_rationals(top)(*point) / below
                return nearest_float(int(exact.p), int(exact.q))
            lowest = RationalFunction(top, bottom)
            same = lowest.denominator.total_degree() == bottom.total_degree()
            return math.nan if same else value(lowest.numerator, lowest.denominator)

        found = [value(top, self.denominator) for top in self.numerators.flat]
        return np.reshape(found, self.shape)

    def enclosure(self) -> Ball:
        raise Undecided("a function of parameters has no one value")

    def rows(self) -> Objects:
        """The numerators, each row divided by what its entries share."""
        return self.numerators // _contents(self.numerators)[:, None]

    def __matmul__(self, other: Any) -> Self:
        # Common factors that stay make every later elimination longer.
        return super().__matmul__(other).reduced()

    def _product(self, right: Objects) -> Objects:
        return self.numerators @ right


def polynomials(array: Array) -> Polynomials:
    """An array that this arithmetic made, in lowest terms and as the type that it has."""
    assert isinstance(array, Polynomials)
    return array.reduced()


def is_small(A: Array) -> bool:
    """Whether the minors of a square matrix are cheap enough to be looked at for their signs."""
    return Size.of_minors(polynomials(A).numerators).work(A.shape[0]) <= _MOST_SIGN_WORK


class Symbolic(Exact):
    name: Literal["exact", "float", "symbolic"] = "symbolic"
    remedy = "Narrow the ranges, or let `scan` find where it holds."

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.context = fmpz_mpoly_ctx.get(tuple(ranges), "lex")
        self.box = Box(tuple(ranges.values()))

    def fractions(self, array: Any) -> None:
        return None

    def m_matrix(self, W: Any, leak: Any = None) -> "SymbolicMMatrix":
        return SymbolicMMatrix(self, W.reduced())

    def stationary(self, P: Any) -> Any:
        # Each row of P keeps its own short denominator, which the equation Σd = 1 would spoil.
        A = self.identity_minus(P)
        balance = A.rows().T
        afford(Size.of_minors(balance), len(balance))
        one = self.context.constant(1)
        scales = Polynomials(_contents(A.numerators), one)
        d = Polynomials(polynomial_matrices.kernel(balance)[:, 0], one) / scales
        return Polynomials(d.numerators, d.sum().numerators[()]).reduced()

    def singular(self, matrix: Array) -> list[fmpz_mpoly]:
        """Polynomials of which one is 0 exactly where A, if it is defined, is singular."""
        A = polynomials(matrix)
        rows, zero = A.rows(), A.denominator * 0
        afford(Size.of_minors(rows), len(rows))
        shared = (content(row, zero) for row in A.numerators)
        numerators = (RationalFunction(each, A.denominator).numerator for each in shared)
        return [*numerators, polynomial_matrices.determinant(rows)]

    def principal_sum(self, A: Polynomials, order: int) -> fmpz_mpoly:
        """Up to sign, the numerator of the sum of A's principal minors of this order."""
        n = A.shape[0]
        afford(Size.of(A.numerators.flat) * n, n, n * n // 4)
        return polynomial_matrices.characteristic(A.numerators)[order]

    def opposed(self, matrix: Array) -> list[fmpz_mpoly]:
        """Polynomials of which one is 0 where two eigenvalues sum to 0, and none if A is stable."""
        A = polynomials(matrix)
        if _hurwitz_work(A) > MOST_WORK:
            raise TooLarge(_hurwitz_size(A))
        coefficients = polynomial_matrices.characteristic(A.numerators)
        return list(polynomial_matrices.hurwitz_minors(coefficients))[-1:]

    def definiteness(self, S: Any) -> Definiteness:
        S, n = S.reduced(), S.shape[0]
        flip = self.box.sign(S.denominator)
        if flip is None or not is_small(S):
            return Definiteness("undecided")
        numerators = S.numerators * flip
        if any(self.box.sign(entry) == -1 for entry in numerators.diagonal()):
            return Definiteness("neither")
        signs = []
        for minor in polynomial_matrices.symmetric_pivots(numerators):
            signs.append(-1 if minor is None else self.box.sign(minor))
            if signs[-1] == -1:
                return Definiteness("neither")
        if None in signs:
            return Definiteness("undecided")
        return Definiteness("definite" if len(signs) == n else "semidefinite")

    def stable(self, A: Any) -> Answer:
        A = A.reduced()
        flip = self.box.sign(A.denominator)
        if flip is None or _hurwitz_work(A) > _MOST_SIGN_WORK:
            return UNDECIDED
        coefficients = polynomial_matrices.characteristic(A.numerators * flip)
        signs = [self.box.sign(coefficient) for coefficient in coefficients]
        if {0, -1}.isdisjoint(signs):
            signs += map(self.box.sign, polynomial_matrices.hurwitz_minors(coefficients))
        return _all_positive(signs)

    def sign(self, top: fmpz_mpoly, bottom: fmpz_mpoly) -> int | None:
        """Of a quotient."""
        quotient = RationalFunction(top, bottom)
        above = self.box.sign(quotient.numerator)
        below = above and self.box.sign(quotient.denominator)
        return below and above and above * below

    def _within_floats(self, Z: Any) -> Any:
        return Z

    def _fractions(self, values: Objects) -> Polynomials:
        constant = self.context.constant
        pairs = [
            (constant(x.p), constant(x.q)) if isinstance(x, fmpq) else (x.numerator, x.denominator)
            for x in values.flat
        ]
        denominator = common_multiple([constant(1), *(bottom for _, bottom in pairs)])
        numerators = (top * (denominator // bottom) for top, bottom in pairs)
        return Polynomials(objects(numerators, values.shape), denominator)

    def _solve(self, whole: Fractions, B: Objects) -> Polynomials | None:
        # What a whole column shares would be carried through every step.
        A = whole.numerators
        scales, shared = _contents(A.T), _contents(B.T)
        A, B = A // scales, B // shared
        afford(Size.of_minors(A) + Size.of(B.flat), *B.shape)
        solved = polynomial_matrices.solve(A, B)
        if solved is None:
            return None
        X = Polynomials(solved[0] * shared, solved[1])
        return X / Polynomials(scales[:, None], self.context.constant(1))

    def _kernel(self, A: Objects) -> Objects:
        # At any one point the rank is at most the generic rank, and it is nearly always equal.
        point = [1009 * k + 10007 for k in range(self.context.nvars())]
        at_point = objects((entry(*point) for entry in A.flat), A.shape)
        if super()._kernel(at_point).shape[1] == 0:
            return A[:1].T[:, :0]
        rank = min(A.shape)
        afford(Size.of(A.flat) * rank, rank, max(A.shape) - rank)
        return polynomial_matrices.kernel(A)


def _all_positive(signs: Collection[int | None]) -> Answer:
    return NO if 0 in signs or -1 in signs else UNDECIDED if None in signs else YES


def _contents(rows: Objects) -> Objects:
    zero = rows[0, 0] * 0
    return objects((content(row, zero) or zero + 1 for row in rows), (len(rows),))


def _hurwitz_size(A: Polynomials) -> Size:
    """Of the last Hurwitz determinant of A's numerators."""
    n = A.shape[0]
    return Size.of(A.numerators.flat) * max(1, n * (n - 1) // 2)


def _hurwitz_work(A: Polynomials) -> float:
    n = A.shape[0]
    return _hurwitz_size(A).work(n) / n + (Size.of(A.numerators.flat) * n).work(n) * n / 4


@dataclass(frozen=True)
class SymbolicMMatrix(ExactMMatrix):
    arithmetic: Symbolic

    def contracts(self) -> Answer:
        x = self.solve(self.arithmetic.constant(np.ones(self.W.shape[0], dtype=int)))
        if x is None:
            return NO
        signs = {self.arithmetic.sign(top, x.denominator) for top in x.numerators}
        return _all_positive(signs)
