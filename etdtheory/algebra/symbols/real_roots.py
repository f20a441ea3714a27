"""Real algebraic numbers, isolated by Descartes's rule of signs and bisection. All is exact."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from flint import fmpq, fmpq_poly, fmpz_poly

from etdtheory.algebra.makers import nearest_float

Range = tuple[fmpq | None, fmpq | None]
"""Closed. An end that is None is unbounded."""

_PLUS_ONE = fmpz_poly([1, 1])


@dataclass(frozen=True, eq=False)
class Algebraic:
    """The one root of an irreducible polynomial in [low, high]. For a rational, low = high."""

    polynomial: fmpz_poly
    low: fmpq
    high: fmpq

    @classmethod
    def of(cls, value: fmpq) -> "Algebraic":
        return cls(fmpz_poly([-value.p, value.q]), value, value)

    @property
    def rational(self) -> fmpq | None:
        return self.low if self.low == self.high else None

    def halved(self) -> "Algebraic":
        if self.low == self.high:
            return self
        middle = (self.low + self.high) / 2
        if (self.polynomial(middle) > 0) == (self.polynomial(self.low) > 0):
            return Algebraic(self.polynomial, middle, self.high)
        return Algebraic(self.polynomial, self.low, middle)

    def is_root_of(self, polynomial: fmpz_poly) -> bool:
        if self.low == self.high:
            return polynomial(self.low) == 0
        return polynomial.gcd(self.polynomial).degree() > 0

    def equals(self, other: "Algebraic") -> bool:
        low, high = max(self.low, other.low), min(self.high, other.high)
        if self.polynomial != other.polynomial or low > high:
            return False
        return self.polynomial(low) * self.polynomial(high) <= 0

    def narrowed(self, bits: int) -> "Algebraic":
        """With an interval shorter than 2⁻ᵇⁱᵗˢ of its size."""
        point = self
        while (point.high - point.low) * 2**bits > min(abs(point.low), abs(point.high)):
            point = point.halved()
        return point

    @cached_property
    def tight(self) -> "Algebraic":
        return self.narrowed(64)

    @cached_property
    def index(self) -> int:
        """How many real roots of the polynomial are smaller."""
        return sum(1 for _ in _isolate(self.polynomial, (None, self.low)))

    def __float__(self) -> float:
        middle = (self.tight.low + self.tight.high) / 2
        return nearest_float(int(middle.p), int(middle.q))


def roots(polynomials: Iterable[fmpz_poly], within: Range) -> list[Algebraic]:
    """Their distinct real roots in order, with intervals that do not touch. 0 counts as none."""
    factors: dict[tuple[object, ...], fmpz_poly] = {}
    for polynomial in polynomials:
        for part, _ in polynomial.factor_squarefree()[1] if polynomial.degree() > 0 else ():
            # Factoring is the costly step, and most polynomials have no root in the range.
            if part.degree() == 1 or next(_isolate(part, within), None):
                factors |= {tuple(f.coeffs()): f for f, _ in part.factor()[1]}
    points = [point for factor in factors.values() for point in _roots(factor, within)]
    while True:
        points.sort(key=lambda point: point.low)
        crowded = [k for k, (a, b) in enumerate(pairwise(points)) if a.high >= b.low]
        if not crowded:
            return points
        for k in {*crowded, *(k + 1 for k in crowded)}:
            points[k] = points[k].halved()


def between(left: Algebraic | None, right: Algebraic | None) -> fmpq:
    """A short rational strictly between two neighbours from `roots`. None is infinite."""
    if left is None:
        return fmpq(0 if right is None else right.low.floor() - 1)
    if right is None:
        return fmpq(left.high.ceil() + 1)
    scale = 1
    while not (value := fmpq((left.high * scale).floor() + 1, scale)) < right.low:
        scale *= 2
    return value


def _roots(factor: fmpz_poly, within: Range) -> list[Algebraic]:
    if factor.degree() > 1:
        return [Algebraic(factor, *ends) for ends in _isolate(factor, within)]
    value, (low, high) = fmpq(-factor[0], factor[1]), within
    inside = (low is None or low <= value) and (high is None or value <= high)
    return [Algebraic.of(value)] if inside else []


def _isolate(polynomial: fmpz_poly, within: Range) -> Iterator[tuple[fmpq, fmpq]]:
    """An interval around each root of a squarefree polynomial, in no order."""
    low, high = within
    bound = _root_bound(polynomial)
    low = -bound if low is None else max(low, -bound)
    high = bound if high is None else min(high, bound)
    if low > high:
        return
    yield from ((end, end) for end in {low, high} if polynomial(end) == 0)
    if low == high:
        return
    # Each pending polynomial has in (0, 1) the roots that the first has in its interval.
    pending = [(fmpq_poly(polynomial)(fmpq_poly([low, high - low])).numer(), low, high)]
    while pending:
        unit, low, high = pending.pop()
        coefficients = unit.coeffs()
        signs = [c > 0 for c in fmpz_poly(coefficients[::-1])(_PLUS_ONE).coeffs() if c]
        changes = sum(a != b for a, b in pairwise(signs))
        if changes == 1:
            yield low, high
        elif changes > 1:
            middle, degree = (low + high) / 2, unit.degree()
            left = fmpz_poly([c << (degree - k) for k, c in enumerate(coefficients)])
            right = left(_PLUS_ONE)
            if right[0] == 0:
                yield middle, middle
            pending += [(right, middle, high), (left, low, middle)]


def _root_bound(polynomial: fmpz_poly) -> fmpq:
    """A power of two above the size of every root (Fujiwara's bound)."""
    lead, *others = (c.bit_length() for c in reversed(polynomial.coeffs()))
    exponents = (math.ceil((bits - lead + 1) / k) for k, bits in enumerate(others, 1))
    return fmpq(2 ** (max(0, *exponents) + 1))
