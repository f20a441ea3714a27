"""How large polynomials get in an elimination, and what that costs, known before it starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

from flint import fmpz_mpoly

from etdtheory.algebra.rationals.fractions import Objects

_HOPELESS = 10**30


@dataclass(frozen=True)
class Size:
    """Bounds on a polynomial's degrees. The size of a product is the sum of the sizes."""

    degrees: tuple[int, ...]
    total_degree: int
    bits: int
    """About how long a coefficient is."""
    fill: float = 1.0
    """About what share of the possible terms there is. Products roughly keep it."""

    @classmethod
    def of(cls, polynomials: Iterable[fmpz_mpoly]) -> "Size":
        """A bound on each of these."""
        each = list(polynomials)
        degrees = zip(*(polynomial.degrees() for polynomial in each), strict=True)
        full = cls(
            tuple(int(max(0, *column)) for column in degrees),
            int(max(0, *(polynomial.total_degree() for polynomial in each))),
            max((c.bit_length() for polynomial in each for c in polynomial.coeffs()), default=0),
        )
        return replace(full, fill=max(0.1, max(map(len, each)) / full.terms))

    @classmethod
    def of_minors(cls, A: Objects) -> "Size":
        """The lesser of the bounds from the rows and from the columns."""
        rows, columns = (reduce(add, map(cls.of, lines)) for lines in (A, A.T))
        return cls(
            tuple(map(min, rows.degrees, columns.degrees)),
            min(rows.total_degree, columns.total_degree),
            min(rows.bits, columns.bits),
            max(rows.fill, columns.fill),
        )

    def __add__(self, other: "Size") -> "Size":
        degrees = tuple(map(sum, zip(self.degrees, other.degrees, strict=True)))
        total = self.total_degree + other.total_degree
        weighted = self.fill * self.total_degree + other.fill * other.total_degree
        return Size(degrees, total, self.bits + other.bits, weighted / total if total else 1)

    def __mul__(self, count: int) -> "Size":
        degrees = tuple(degree * count for degree in self.degrees)
        return Size(degrees, self.total_degree * count, self.bits * count, self.fill)

    @property
    def terms(self) -> int:
        used = sum(degree > 0 for degree in self.degrees)
        possible = min(self._box, math.comb(self.total_degree + used, used))
        return math.ceil(possible * self.fill)

    @property
    def dense(self) -> bool:
        """Whether it is quicker to store every possible term than only those that are there."""
        return len(self.degrees) < 2 or self._dense_step < self._sparse_step

    def work(self, rows: int, columns: int = 0) -> float:
        """The cost, in units of about a second, of an elimination whose minors reach this size.

        There are so many rows, and so many columns on the right. The weights are fitted to timings.
        """
        steps = rows**2 * (rows / 3 + 1.5 * columns)
        return steps * (2e-6 + (self._dense_step if self.dense else self._sparse_step))

    @property
    def _box(self) -> int:
        return min(math.prod(degree + 1 for degree in self.degrees), _HOPELESS)

    @property
    def _dense_step(self) -> float:
        return 3e-8 * (self._box * (1 + self.bits / 64)) ** 1.15

    @property
    def _sparse_step(self) -> float:
        return 1e-10 * self.terms**2 * (2 + self.bits / 64) ** 1.3
