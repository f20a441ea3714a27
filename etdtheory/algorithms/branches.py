"""Weights as functions of symbols.

A weight such as min(π/μ, k) is one rational function on one piece of the symbols' ranges, and
another on the next. So it is run on numbers that answer each comparison as it comes out beside one
point, and write it down. The formula that results holds wherever all of those come out the same.
"""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Rational

from flint import fmpq, fmpz_mpoly

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.symbols.polynomials import over_rationals
from etdtheory.algorithms.own import as_chance
from etdtheory.problem import read_exact


@dataclass(frozen=True, eq=False)
class Branches:
    point: Mapping[str, fmpq]
    below: Collection[str] = ()
    """Comparisons are made just below the point in these symbols, and just above in the others."""
    conditions: set[RationalFunction] = field(default_factory=set)
    """The functions that must be above 0 for every comparison so far to come out as it did."""

    def lift(self, value: RationalFunction | fmpq) -> "Traced | Fraction":
        """A number as a weight's function takes it."""
        value = value.simplified() if isinstance(value, RationalFunction) else value
        return as_chance(value) if isinstance(value, fmpq) else Traced(value, self)

    def sign(self, function: RationalFunction) -> int:
        if not function:
            return 0
        sign = self._sign(function.numerator) * self._sign(function.denominator)
        if function.degree > 0:
            self.conditions.add(function * sign)
        return sign

    def _sign(self, polynomial: fmpz_mpoly) -> int:
        """Beside the point, the last term of the expansion about it outweighs all the others."""
        whole = over_rationals(polynomial)
        steps = zip(whole.context().names(), whole.context().gens(), strict=True)
        shifted = (self.point[name] + (-x if name in self.below else x) for name, x in steps)
        return 1 if whole.compose(*shifted).coeffs()[-1] > 0 else -1


def _arithmetic(operation: Callable[..., RationalFunction]) -> Callable[..., "Traced | Fraction"]:
    def apply(self: "Traced", other: object) -> "Traced | Fraction":
        if isinstance(other, Traced):
            return self.branches.lift(operation(self.function, other.function))
        if not isinstance(other, Rational):
            raise TypeError(f"write {other} as a Fraction")
        return self.branches.lift(operation(self.function, read_exact("weight", other)))

    return apply


def _comparison(relation: Callable[[float, float], bool]) -> Callable[..., bool]:
    def compare(self: "Traced", other: object) -> bool:
        if isinstance(other, float) and math.isinf(other):
            return relation(0, other)
        bound = other.function if isinstance(other, Traced) else read_exact("weight", other)
        return relation(self.branches.sign(self.function - bound), 0)

    return compare


@dataclass(frozen=True, eq=False)
class Traced:
    """A function of the symbols that behaves as a `Fraction` does."""

    function: RationalFunction
    branches: Branches

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(lambda x, y: y - x)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(lambda x, y: y / x)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)

    def __pow__(self, exponent: int) -> "Traced | Fraction":
        return self.branches.lift(self.function ** operator.index(exponent))

    def __str__(self) -> str:
        return str(self.function)

    def __neg__(self) -> "Traced":
        return Traced(-self.function, self.branches)

    def __abs__(self) -> "Traced":
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return self != 0
