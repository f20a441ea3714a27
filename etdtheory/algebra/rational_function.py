"""Quotients of integer polynomials in named parameters, always in lowest terms."""

import copyreg
from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly


class RationalFunction:
    """numerator/denominator, coprime, with a positive leading coefficient below.

    The other operand may be an int, an `fmpq`, or a function of the same parameters.
    """

    __slots__ = ("denominator", "numerator")
    numerator: fmpz_mpoly
    denominator: fmpz_mpoly

    def __init__(self, numerator: fmpz_mpoly, denominator: fmpz_mpoly | None = None) -> None:
        if denominator is None:
            denominator = numerator.context().constant(1)
        elif denominator.is_zero():
            raise ZeroDivisionError("division by a function that is identically 0")
        elif not denominator.is_one():
            common = numerator.gcd(denominator)
            if denominator.leading_coefficient() < 0:
                common = -common
            numerator, denominator = numerator / common, denominator / common
        self.numerator, self.denominator = numerator, denominator

    @classmethod
    def variables(cls, names: Sequence[str]) -> dict[str, "RationalFunction"]:
        """Each name as a function of them all."""
        generators = _context(names).gens()
        return {name: cls(generator) for name, generator in zip(names, generators, strict=True)}

    @classmethod
    def constant(cls, value: int | fmpz | fmpq, names: Sequence[str]) -> "RationalFunction":
        context, value = _context(names), fmpq(value)
        return cls(context.constant(value.p), context.constant(value.q))

    @property
    def names(self) -> tuple[str, ...]:
        return self.numerator.context().names()

    @property
    def degree(self) -> int:
        return int(max(self.numerator.total_degree(), self.denominator.total_degree()))

    @property
    def terms(self) -> int:
        return max(len(self.numerator), len(self.denominator))

    def height_bits(self) -> int:
        """The length of the longest coefficient, as for `fmpq`."""
        coefficients = [*self.numerator.coeffs(), *self.denominator.coeffs()]
        return max(coefficient.bit_length() for coefficient in coefficients)

    def simplified(self) -> "RationalFunction | fmpq":
        """An `fmpq` if the function is constant, and otherwise itself."""
        if self.degree > 0:
            return self
        return fmpq(self.numerator.leading_coefficient(), self.denominator.leading_coefficient())

    def at(self, values: Mapping[str, Any]) -> fmpq:
        """The value at a rational point. A pole raises ZeroDivisionError."""
        context = fmpq_mpoly_ctx.get(self.names, "lex")
        point = [fmpq(values[name]) for name in self.names]
        above = context.from_dict(self.numerator.to_dict())(*point)
        return above / context.from_dict(self.denominator.to_dict())(*point)

    def _lift(self, other: Any) -> Any:
        if isinstance(other, int | fmpz | fmpq):
            return self.constant(other, self.names)
        return other if isinstance(other, RationalFunction) else None

    def __add__(self, other: Any) -> "RationalFunction":
        if (other := self._lift(other)) is None:
            return NotImplemented
        if self.denominator == other.denominator:
            return RationalFunction(self.numerator + other.numerator, self.denominator)
        return RationalFunction(
            self.numerator * other.denominator + other.numerator * self.denominator,
            self.denominator * other.denominator,
        )

    def __mul__(self, other: Any) -> "RationalFunction":
        if (other := self._lift(other)) is None:
            return NotImplemented
        return RationalFunction(
            self.numerator * other.numerator, self.denominator * other.denominator
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(-self.numerator, self.denominator)

    def __sub__(self, other: Any) -> "RationalFunction":
        return NotImplemented if (other := self._lift(other)) is None else self + -other

    def __rsub__(self, other: Any) -> "RationalFunction":
        return -self + other

    def __truediv__(self, other: Any) -> "RationalFunction":
        return NotImplemented if (other := self._lift(other)) is None else self * other**-1

    def __rtruediv__(self, other: Any) -> "RationalFunction":
        return self**-1 * other

    def __pow__(self, exponent: int) -> "RationalFunction":
        if exponent < 0:
            return RationalFunction(self.denominator**-exponent, self.numerator**-exponent)
        return RationalFunction(self.numerator**exponent, self.denominator**exponent)

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: Any) -> bool:
        if (other := self._lift(other)) is None:
            return NotImplemented
        return self.numerator == other.numerator and self.denominator == other.denominator

    def __hash__(self) -> int:
        return hash(str(self) if self.degree > 0 else self.simplified())

    def __repr__(self) -> str:
        """Text that both SymPy and problem files read."""
        text = str(self.numerator)
        if not self.denominator.is_one():
            text = f"({text})/({self.denominator})"
        return text.replace("^", "**")


def _context(names: Sequence[str]) -> fmpz_mpoly_ctx:
    return fmpz_mpoly_ctx.get(tuple(names), "lex")


def _polynomial(names: Sequence[str], terms: Any) -> fmpz_mpoly:
    return _context(names).from_dict(terms)


# FLINT cannot pickle polynomials. All of ours in several variables share one ordering.
copyreg.pickle(fmpz_poly, lambda p: (fmpz_poly, (p.coeffs(),)))
copyreg.pickle(fmpz_mpoly_ctx, lambda context: (_context, (context.names(),)))
copyreg.pickle(fmpz_mpoly, lambda p: (_polynomial, (p.context().names(), p.to_dict())))
