"""One error bound for many floats ≥ 0, which products and sums carry along without a pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rounding import SMALL, TINY, UNIT, above, compound, least, quietly, roundoff


@dataclass(frozen=True)
class Accuracy:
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
        sharp = (values.rad < 1e-6 * values.mid) & (values.mid > SMALL)
        error = np.where(sharp, values.rad / values.mid, 0).max(initial=0)
        floor = np.where(sharp, 0, values.rad).max(initial=0)
        floor = floor and max(floor, TINY)
        return Accuracy(above(error, 1), floor, least(values.mid), values.mid.max(initial=0))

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
