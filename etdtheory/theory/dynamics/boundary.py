"""The limit point on a ball too small for θ*, for a negative definite C, with a proven bound.

The point is x(μ) = (μI − C)⁻¹b at the one μ ≥ 0 with |x(μ)| = r; the length falls as μ grows.
Both bounds also hold if θ* lies in the ball after all, and are proven in docs/limit-sets.md.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats
from etdtheory.algebra.ball import UNIT, Ball, above, quietly
from etdtheory.algebra.certificates import norm_above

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
    """`c` bounds the definiteness of C from below, and `radius` may be off by its rounding."""
    found = _from_residual(C.enclosure(), b.enclosure(), c, radius)
    if found.error_bound <= _TIGHT * radius or arithmetic.name != "exact":
        return found
    bracketed = _from_bracket(arithmetic, C, b, c, radius)
    return min(found, bracketed, key=lambda answer: answer.error_bound)


def length(x: Ball) -> Ball:
    """An enclosure of |x|."""
    mid = np.array(norm_above(Ball.of(x.mid)))
    return Ball(mid, above(norm_above(Ball.of(x.rad)) + 8 * UNIT * mid, 2))


def rounded(value: float) -> Ball:
    """The numbers that round to this float."""
    return Ball(np.array(value), np.array(np.spacing(value)))


@quietly
def _from_residual(C: Ball, b: Ball, c: float, radius: float) -> BoundaryPoint:
    """A point y on the sphere is within |Cy + b − μy| / (c + μ/2) of the limit, for any μ ≥ 0."""

    def solve(mu: float) -> Any:
        try:
            return np.linalg.solve(mu * np.eye(len(b.mid)) - C.mid, b.mid)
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

    def solve(mu: float) -> Ball:
        shifted = identity * arithmetic.constant(np.array(mu)) - C
        return arithmetic.enclose_solution(shifted, b[:, None])[:, 0]

    def excess(mu: float) -> Ball:
        return length(solve(mu)) - rounded(radius)

    mu = _multiplier(lambda mu: solve(mu).mid, c, linalg.norm(b.floats()), radius)
    x = solve(mu)
    for width in (_TIGHT / 10, 1e-8, 1e-5, 1e-2):
        low, high = max(mu - width * (c + mu), 0.0), mu + width * (c + mu)
        longer, shorter = excess(low), excess(high)
        if (low == 0 or longer.mid > longer.rad) and shorter.mid < -shorter.rad:
            bound = radius * (high - low) / (c + mu) + norm_above(Ball.of(x.rad))
            return BoundaryPoint(x.mid, mu, float(above(bound, 6)))
    return BoundaryPoint(x.mid, mu, np.inf)


def _multiplier(solve: Callable[[float], Floats], c: float, push: float, radius: float) -> float:
    """The root of r/|x(μ)| − 1, which is nearly linear. It is below |b|/r."""
    from scipy.optimize import brentq

    def shortfall(mu: float) -> float:
        return radius / linalg.norm(solve(mu), check_finite=False) - 1

    if not shortfall(0.0) < 0:
        return 0.0
    precision = max(c * UNIT, np.finfo(float).tiny)
    return brentq(shortfall, 0, 2 * push / radius, xtol=precision, maxiter=500, disp=False)
