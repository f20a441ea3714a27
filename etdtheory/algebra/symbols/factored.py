"""Rational functions in factors, as SymPy expressions and as text that SymPy reads."""

import builtins
import keyword
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import sympy
from flint import fmpq, fmpz, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly

from etdtheory.algebra.rationals.fractions import Fractions, Objects, objects
from etdtheory.algebra.symbols.polynomials import factors, multivariate
from etdtheory.algebra.symbols.printable import MOST_BITS
from etdtheory.algebra.symbols.real_roots import Algebraic

_GROUP = 50
"""Terms in one pair of brackets. Python's compiler recurses over a sum, and has a limit."""


@dataclass(frozen=True, eq=False)
class Factored:
    """constant · Π factorᵖᵒʷᵉʳ, with irreducible factors, and negative powers below the line."""

    constant: fmpq
    factors: Sequence[tuple[fmpz_mpoly, int]] = ()

    @classmethod
    def of(cls, polynomial: fmpz_mpoly) -> "Factored":
        constant, found = factors(polynomial)
        turned = []
        for factor, power in found:
            # 1 − γ is read more easily than γ − 1.
            if factor.coefficient(len(factor) - 1) < 0:
                factor, constant = -factor, constant * (-1) ** power
            turned.append((factor, power))
        return cls(fmpq(constant), sorted(turned, key=lambda pair: len(pair[0])))

    def __neg__(self) -> "Factored":
        return Factored(-self.constant, self.factors)

    def __truediv__(self, other: "Factored") -> "Factored":
        if not self.constant:
            return self
        merged = list(self.factors)
        for factor, power in other.factors:
            place = next((k for k, (own, _) in enumerate(merged) if own == factor), None)
            if place is None:
                merged.append((factor, -power))
            else:
                merged[place] = factor, merged[place][1] - power
        return Factored(self.constant / other.constant, [pair for pair in merged if pair[1]])

    def expression(self) -> Any:
        constant = sympy.Rational(int(self.constant.p), int(self.constant.q))
        product = sympy.Mul(*(_expression(factor) ** power for factor, power in self.factors))
        # SymPy would multiply a lone sum out.
        if product.is_Add and constant != 1:
            return sympy.Mul(constant, product, evaluate=False)
        return constant * product

    def __str__(self) -> str:
        above = [_power(factor, power) for factor, power in self.factors if power > 0]
        below = [_power(factor, -power) for factor, power in self.factors if power < 0]
        top, bottom = abs(self.constant.p), self.constant.q
        above = [_integer(top)] * (top != 1 or not above) + above
        below = [_integer(bottom)] * (bottom != 1) + below
        text = "-" * (self.constant < 0) + "*".join(above)
        if len(below) > 1:
            return f"{text}/({'*'.join(below)})"
        return "/".join([text, *below])


def factored(array: Fractions) -> Objects:
    """Each entry of an array of polynomials over one denominator."""
    bottom = Factored.of(array.denominator)
    return objects((Factored.of(top) / bottom for top in array.numerators.flat), array.shape)


def terms(polynomial: fmpz_mpoly) -> Iterator[tuple[fmpz, list[tuple[str, int]]]]:
    """Each coefficient with its variables and their powers, lowest degree first."""
    names = polynomial.context().names()
    for powers, coefficient in sorted(polynomial.terms(), key=lambda term: sum(term[0])):
        yield coefficient, [(x, int(k)) for x, k in zip(names, powers, strict=True) if k]


def polynomial_text(polynomial: fmpz_mpoly) -> str:
    parts = []
    for coefficient, powers in terms(polynomial):
        words = [_name(name) + f"**{power}" * (power > 1) for name, power in powers]
        words = [_integer(abs(coefficient))] * (abs(coefficient) != 1 or not words) + words
        parts.append(("- " if coefficient < 0 else "+ ") + "*".join(words))
    while len(parts) > _GROUP:
        parts = [f"+ ({_sum(parts[k : k + _GROUP])})" for k in range(0, len(parts), _GROUP)]
    return _sum(parts) if parts else "0"


def surd(point: Algebraic) -> tuple[fmpq, fmpq, fmpz] | None:
    """(a, b, d) if the number is a + b√d with a short d."""
    if point.polynomial.degree() != 2:
        return None
    low, middle, high = point.polynomial.coeffs()
    discriminant = middle**2 - 4 * low * high
    if discriminant.bit_length() > 64:
        return None
    outside = fmpz(1)
    for prime, power in discriminant.factor():
        outside *= prime ** (power // 2)
    b = fmpq(outside, 2 * abs(high)) * (1 if point.index else -1)
    return fmpq(-middle, 2 * high), b, discriminant // outside**2


def algebraic_text(point: Algebraic) -> str:
    """A fraction, a surd, or CRootOf(polynomial, k), which counts the real roots from 0."""
    if point.rational is not None:
        return str(Factored(point.rational))
    if parts := surd(point):
        a, b, d = (sympy.Rational(str(part)) for part in parts)
        return str(a + b * sympy.sqrt(d))
    return f"CRootOf({polynomial_text(named(point.polynomial, 'x'))}, {point.index})"


def named(polynomial: fmpz_poly, name: str) -> fmpz_mpoly:
    return multivariate(polynomial, fmpz_mpoly_ctx.get((name,), "lex"))


def _sum(parts: list[str]) -> str:
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]


def _power(factor: fmpz_mpoly, power: int) -> str:
    text = polynomial_text(factor)
    return (text if len(factor) == 1 else f"({text})") + f"**{power}" * (power > 1)


def _integer(value: fmpz) -> str:
    """Python reads any number of hexadecimal digits."""
    return str(value) if value.bit_length() < MOST_BITS else hex(int(value))


@cache
def _name(name: str) -> str:
    """Spelt out where `sympify` would take it for something else, as with gamma, E or lambda."""
    taken = keyword.iskeyword(name) or hasattr(sympy, name) or hasattr(builtins, name)
    return f"Symbol('{name}')" if taken else name


@lru_cache(maxsize=4096)
def _monomial(powers: tuple[tuple[str, int], ...]) -> tuple[Any, ...]:
    product = sympy.Mul(*(sympy.Symbol(name) ** power for name, power in powers))
    return sympy.Mul.make_args(product) if powers else ()


def _expression(polynomial: fmpz_mpoly) -> Any:
    summands = []
    for coefficient, powers in terms(polynomial):
        number = [sympy.Integer(int(coefficient))] * (coefficient != 1)
        # These are in SymPy's own order already, and its sorting takes most of the time.
        summands.append(sympy.Mul(*number, *_monomial(tuple(powers)), evaluate=False))
    return sympy.Add(*summands)
