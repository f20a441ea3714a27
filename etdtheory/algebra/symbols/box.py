"""The sign of a polynomial over a box of parameter values. An answer is proven, or is None.

One variable is decided by its roots. For more, each range is mapped onto [0, ∞], where
coefficients of one sign prove that sign, and the box is halved a few times if they do not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from flint import fmpq, fmpz_mat, fmpz_mpoly, fmpz_poly

from etdtheory.algebra.rationals.fractions import Objects, from_flint, to_flint
from etdtheory.algebra.symbols.polynomials import factors, univariate
from etdtheory.algebra.symbols.real_roots import Algebraic, Range, roots
from etdtheory.answer import NO, UNDECIDED, YES, Answer

_MOST_COEFFICIENTS = 100_000
_MOST_PIECES = 32


@dataclass(frozen=True)
class Box:
    ranges: Sequence[Range]
    """One for each variable, none of them a single point."""

    def sign(self, polynomial: fmpz_mpoly) -> int | None:
        """1 or −1 if it has that sign wherever it is not 0, and 0 if it is 0 everywhere."""
        if polynomial.is_zero():
            return 0
        constant, parts = factors(polynomial, squarefree=True)
        sign = 1 if constant > 0 else -1
        for part in (part for part, power in parts if power % 2):
            signs, _, complete = self._survey(part)
            if len(signs) != 1 or not complete:
                return None
            sign *= signs.pop()
        return sign

    def vanishes(self, polynomial: fmpz_mpoly) -> Answer:
        """Whether a squarefree polynomial is 0 somewhere in the box, its faces included."""
        signs, touches, complete = self._survey(polynomial)
        return YES if touches or len(signs) > 1 else NO if complete else UNDECIDED

    def roots(self, polynomial: fmpz_mpoly) -> tuple[int, list[Algebraic]] | None:
        """If the polynomial has just one variable: which, and the roots in its range."""
        used = [k for k, degree in enumerate(polynomial.degrees()) if degree > 0]
        if len(used) != 1:
            return None
        return used[0], roots([univariate(polynomial)], self.ranges[used[0]])

    def _survey(self, polynomial: fmpz_mpoly) -> tuple[set[int], bool, bool]:
        """The signs seen, whether a zero was seen, and whether there can be no other sign."""
        if (found := self.roots(polynomial)) is not None:
            ends = self.ranges[found[0]]
            if any(point.rational is None or point.rational not in ends for point in found[1]):
                return {-1, 1}, True, True
            return {1 if univariate(polynomial)(_middle(ends)) > 0 else -1}, bool(found[1]), True
        used = [k for k, degree in enumerate(polynomial.degrees()) if degree > 0]
        shape = tuple(int(polynomial.degrees()[k]) + 1 for k in used)
        if math.prod(shape) > _MOST_COEFFICIENTS:
            return set(), False, False
        coefficients = np.zeros(shape, dtype=object)
        for powers, coefficient in polynomial.terms():
            coefficients[tuple(int(powers[k]) for k in used)] = coefficient
        pieces = list(product(*(_with_an_end(self.ranges[k]) for k in used)))
        signs: set[int] = set()
        touches = False
        for count in range(min(_MOST_PIECES, _MOST_COEFFICIENTS // coefficients.size)):
            if not pieces or len(signs) > 1:
                break
            piece = pieces.pop(0)
            mapped = _mapped(coefficients, piece)
            corners = mapped[np.ix_(*[[0, -1]] * len(piece))]
            signs |= {1 if value > 0 else -1 for value in corners.flat if value}
            finite = tuple(slice(1 if None in ends else 2) for ends in piece)
            touches = touches or not all(corners[finite].flat)
            seen = {1 if value > 0 else -1 for value in mapped.flat if value}
            if len(seen) == 1:
                signs |= seen
            else:
                pieces += _halves(piece, count.bit_length() % len(piece))
        return signs, touches, not pieces


def _middle(ends: Range) -> fmpq:
    low, high = ends
    if low is None:
        return fmpq(0) if high is None else high - 1 - abs(high)
    return low + 1 + abs(low) if high is None else (low + high) / 2


def _with_an_end(ends: Range) -> list[Range]:
    return [(None, fmpq(0)), (fmpq(0), None)] if ends[0] is None and ends[1] is None else [ends]


def _halves(piece: tuple[Range, ...], axis: int) -> list[tuple[Range, ...]]:
    (low, high), middle = piece[axis], _middle(piece[axis])
    return [(*piece[:axis], half, *piece[axis + 1 :]) for half in ((low, middle), (middle, high))]


def _mapped(coefficients: Objects, piece: tuple[Range, ...]) -> Objects:
    for ends in piece:
        size, *others = coefficients.shape
        flat = _substitution(ends, size) * to_flint(coefficients.reshape(size, -1))
        coefficients = from_flint(flat).T.reshape(*others, size)
    return coefficients


@lru_cache(maxsize=256)
def _substitution(ends: Range, size: int) -> fmpz_mat:
    """Takes the coefficients in x to those in u, where x = top(u)/bottom(u) and 0 ≤ u ≤ ∞."""
    low, high = ends
    if low is not None and high is not None:
        top, bottom = fmpz_poly([low.p, high.p]), fmpz_poly([low.q, high.q])
    else:
        end = high if low is None else low
        assert end is not None
        top, bottom = fmpz_poly([end.p, -1 if low is None else 1]), fmpz_poly([end.q])
    columns = [top**k * bottom ** (size - 1 - k) for k in range(size)]
    return fmpz_mat([[column[row] for column in columns] for row in range(size)])
