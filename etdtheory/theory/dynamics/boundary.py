"""The limit point on a ball too small for θ*, for a negative definite C, with a proven bound.

The point is x(μ) = (μI − C)⁻¹b at the one μ ≥ 0 with |x(μ)| = r; the length falls as μ grows.
Both bounds also hold if θ* lies in the ball after all, as docs/methods/limit-sets.md proves.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import linalg

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats
from etdtheory.algebra.ball import UNIT, Ball, above, quietly
from etdtheory.algebra.certificates import norm_above
from etdtheory.algebra.rationals.fractions import Fractions, objects
from etdtheory.theory.dynamics.geometry import length, rounded

_TIGHT = 1e-10


@dataclass(frozen=True, eq=False)
class BoundaryPoint:
    point: Floats
    multiplier: float
    error_bound: float
    """On the distance from the true point."""


def boundary_point(
    arithmetic: Arithmetic, C: Array, b: Array, c: float, radius: float
) -> BoundaryPoint:
    """`c` bounds the definiteness of C from below, and `radius` may be off by its rounding.

    Under exact arithmetic `c` may be 0, for a C that is definite by less than floats can hold.
    """
    if not c:
        return _from_bracket(arithmetic, C, b, c, radius)
    found = _from_residual(C.enclosure(), b.enclosure(), c, radius)
    if found.error_bound <= _TIGHT * radius or arithmetic.rounds:
        return found
    bracketed = _from_bracket(arithmetic, C, b, c, radius)
    return min(found, bracketed, key=lambda answer: answer.error_bound)


@quietly
def _from_residual(C: Ball, b: Ball, c: float, radius: float) -> BoundaryPoint:
    """A point y on the sphere is within |Cy + b − μy| / (c + μ/2) of the limit, for any μ ≥ 0."""

    def solve(mu: float) -> Floats:
        try:
            return np.asarray(np.linalg.solve(mu * np.eye(len(b.mid)) - C.mid, b.mid), float)
        except np.linalg.LinAlgError:  # Rounding has made C singular.
            return solve(2 * mu + UNIT * linalg.norm(C.mid))

    mu = _multiplier(solve, c, linalg.norm(b.mid), radius)
    x = Ball.of(solve(mu))
    y = x / length(x) * rounded(radius)
    residual = norm_above(C @ y + b - y * mu)
    bound = above(residual / (c + mu / 2) + norm_above(Ball.of(y.rad)), 3)
    return BoundaryPoint(y.mid, mu, float(np.fmin(bound, above(2 * radius, 8))))


def _from_bracket(
    arithmetic: Arithmetic, C: Array, b: Array, c: float, radius: float
) -> BoundaryPoint:
    """For a C that floats cannot hold: |x(μ) − x(ν)| ≤ |x(ν)|·|μ − ν| / (c + μ)."""
    identity = arithmetic.constant(np.eye(b.shape[0], dtype=int))

    def solve(mu: fmpq) -> Ball:
        shifted = identity * Fractions.of(objects([mu], ())) - C
        return arithmetic.enclose_solution(shifted, b[:, None])[:, 0]

    def excess(mu: fmpq) -> Ball:
        return length(solve(mu)) - rounded(radius)

    mu = _any_multiplier(lambda mu: float(excess(mu).mid), norm_above(b.enclosure()), radius)
    x, pull = solve(mu), fmpq(*c.as_integer_ratio()) + mu
    multiplier = float(mu) or (math.ulp(0) if mu else 0.0)
    for digits in (11, 8, 5, 2) if pull else ():
        low, high = max(mu - pull / 10**digits, fmpq(0)), mu + pull / 10**digits
        longer, shorter = excess(low), excess(high)
        if (low == 0 or longer.mid > longer.rad) and shorter.mid < -shorter.rad:
            bound = radius * float((high - low) / pull) + norm_above(Ball.of(x.rad))
            return BoundaryPoint(x.mid, multiplier, float(above(bound, 6)))
    return BoundaryPoint(x.mid, multiplier, above(radius + norm_above(x), 4))


def _any_multiplier(excess: Callable[[fmpq], float], push: float, radius: float) -> fmpq:
    """The root of |x(μ)| − r, sought by its logarithm, since it may be too small for a float."""
    from scipy.optimize import brentq

    def power(exponent: float) -> fmpq:
        whole = math.floor(exponent)
        return fmpq(*(2.0 ** (exponent - whole)).as_integer_ratio()) * fmpq(2) ** whole

    if excess(fmpq(0)) <= 0:
        return fmpq(0)
    high, depth = 1 + math.log2(push) - math.log2(radius), 64
    while excess(power(high - depth)) <= 0:
        depth *= 2
    exponent = brentq(
        lambda t: np.fmin(excess(power(t)), radius), high - depth, high, xtol=1e-13, maxiter=500
    )
    return power(exponent)


def _multiplier(solve: Callable[[float], Floats], c: float, push: float, radius: float) -> float:
    """The root of r/|x(μ)| − 1, which is nearly linear. It is below |b|/r."""
    from scipy.optimize import brentq

    def shortfall(mu: float) -> float:
        return radius / linalg.norm(solve(mu), check_finite=False) - 1

    if not shortfall(0.0) < 0:
        return 0.0
    precision = max(c * UNIT, np.finfo(float).tiny)
    return brentq(shortfall, 0, 2 * push / radius, xtol=precision, maxiter=500, disp=False)
