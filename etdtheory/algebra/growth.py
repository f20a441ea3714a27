"""How large polynomials get in an elimination, and what that costs, known before it starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

from flint import fmpz_mpoly

from etdtheory.algebra.fractions import Objects


@dataclass(frozen=True)
class Size:
    """Bounds on a polynomial. The size of a product is the sum of the sizes."""

    degrees: tuple[int, ...]
    total_degree: int
    bits: int

    @classmethod
    def of(cls, polynomials: Iterable[fmpz_mpoly]) -> "Size":
        """A bound on each of these."""
        each = list(polynomials)
        degrees = zip(*(polynomial.degrees() for polynomial in each), strict=True)
        return cls(
            tuple(int(max(0, *column)) for column in degrees),
            int(max(0, *(polynomial.total_degree() for polynomial in each))),
            max((c.bit_length() for polynomial in each for c in polynomial.coeffs()), default=0),
        )

    @classmethod
    def of_minors(cls, A: Objects) -> "Size":
        """The lesser of the bounds from the rows and from the columns."""
        rows, columns = (reduce(add, map(cls.of, lines)) for lines in (A, A.T))
        return cls(
            tuple(map(min, rows.degrees, columns.degrees)),
            min(rows.total_degree, columns.total_degree),
            min(rows.bits, columns.bits),
        )

    def __add__(self, other: "Size") -> "Size":
        degrees = tuple(map(sum, zip(self.degrees, other.degrees, strict=True)))
        return Size(degrees, self.total_degree + other.total_degree, self.bits + other.bits)

    def __mul__(self, count: int) -> "Size":
        degrees = tuple(degree * count for degree in self.degrees)
        return Size(degrees, self.total_degree * count, self.bits * count)

    @property
    def terms(self) -> int:
        used = sum(degree > 0 for degree in self.degrees)
        in_box = math.prod(degree + 1 for degree in self.degrees)
        return min(in_box, math.comb(self.total_degree + used, used))

    def work(self, rows: int, columns: int = 0) -> float:
        """The cost, in units of about a second, of an elimination whose minors reach this size.

        There are so many rows, and so many columns on the right. The weights are fitted to timings.
        """
        steps, words = rows**2 * (rows / 3 + 1.5 * columns), 1 + self.bits / 64
        if len(self.degrees) < 2:
            return steps * (2e-6 + 4e-8 * (self.terms * words) ** 1.15)
        return steps * (2e-6 + 1e-9 * min(self.terms, 10**30) ** 2 * words**1.3)
