"""Integer polynomials: between FLINT's sparse and dense forms, and into factors."""

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import mul

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly


def univariate(polynomial: fmpz_mpoly, strides: Sequence[int] | None = None) -> fmpz_poly:
    """In FLINT's dense form, with x to the power of its stride, or of 1, for each variable."""
    powers = [
        sum(map(mul, monomial, strides)) if strides else sum(monomial)
        for monomial in polynomial.monoms()
    ]
    coefficients = [fmpz(0)] * (max(powers, default=0) + 1)
    for power, coefficient in zip(powers, polynomial.coeffs(), strict=True):
        coefficients[power] = coefficient
    return fmpz_poly(coefficients)


def multivariate(
    polynomial: fmpz_poly, context: fmpz_mpoly_ctx, strides: Sequence[int] = (1,)
) -> fmpz_mpoly:
    """The way back, for strides such as (100, 10, 1), and powers that did not carry."""

    def monomial(power: int) -> tuple[int, ...]:
        return tuple((power % above if above else power) // own for above, own in steps)

    steps = list(pairwise([0, *strides]))
    return context.from_dict({monomial(k): c for k, c in enumerate(polynomial.coeffs()) if c})


def interpolated(values: Sequence[fmpz], first: int = 0) -> fmpz_poly:
    """The integer polynomial with these values at first, first + 1, …, by Newton's differences."""
    newton = []
    for order in range(len(values)):
        newton.append(values[0] // math.factorial(order))
        values = [b - a for a, b in pairwise(values)]
    polynomial = fmpz_poly()
    for point, coefficient in reversed(list(enumerate(newton, first))):
        polynomial = polynomial.left_shift(1) - polynomial * point + coefficient
    return polynomial


def over_rationals(polynomial: fmpz_mpoly) -> fmpq_mpoly:
    return fmpq_mpoly(polynomial, fmpq_mpoly_ctx.get(polynomial.context().names(), "lex"))


def factors(
    polynomial: fmpz_mpoly, squarefree: bool = False
) -> tuple[fmpq, list[tuple[fmpz_mpoly, int]]]:
    """A constant, and coprime factors with their powers: irreducible, or merely squarefree."""
    # python-flint 0.9 overflows as it sorts integer factors with long coefficients. Those that it
    # finds over the rationals have whole coefficients too.
    whole, context = over_rationals(polynomial), polynomial.context()
    constant, found = whole.factor_squarefree() if squarefree else whole.factor()
    return constant, [
        (context.from_dict({powers: c.p for powers, c in factor.terms()}), int(power))
        for factor, power in found
    ]
