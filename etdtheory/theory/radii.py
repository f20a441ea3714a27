"""c and the three radii of the ball, each proven and rounded to its safe side."""

import math
from dataclasses import dataclass

from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.algebra.ellipsoid import bound_ellipsoid
from etdtheory.theory.model import Model
from etdtheory.theory.solution import Solution, symmetric_part


@dataclass(frozen=True)
class Radii:
    """Upper bounds, each at most the next. A threshold that does not exist is None."""

    solution: float | None = None
    """|θ*|. Above it the limit set is θ*, or the flat through θ*."""
    no_reflection: float | None = None
    """Above it the field points inward on the whole sphere."""
    lemma: float | None = None
    """|b|/c, the threshold of Lemma 2.1."""
    recommended: float | None = None
    """A round number above |b|/c and above |θ₀|."""


def round_above(value: float) -> float:
    """The least of 1, 2, 5, 10, 20, … and 0.5, 0.2, … that exceeds the value; 1 for 0."""
    if value == 0 or not math.isfinite(value):
        return value or 1.0
    power = math.floor(math.log10(value))
    return next(bound for k in (1, 2, 5, 10, 20) if (bound := float(f"{k}e{power}")) > value)


def radii(model: Model, solution: Solution, rank: int) -> tuple[float | None, Radii]:
    """A lower bound on c, and the radii, both on W."""
    theta = solution.theta
    length = None if theta is None else _finite(norm_above(theta.enclosure()))
    if not solution.definite_on_span:
        # LaSalle's principle still gives θ* as the limit set, but no radius stops reflection.
        attracts = solution.definiteness.sign == "semidefinite" and solution.stable
        return None, Radii(solution=length if attracts else None)

    ellipsoid = bound_ellipsoid(model.arithmetic, symmetric_part(solution.C_on_span), model.b)
    c = ellipsoid.least_eigenvalue
    lemma = float((Ball.of(norm_above(model.b.enclosure())) / c).magnitude())
    # The true radii are in this order, so a bound on one is a bound on those before it.
    no_reflection = min(lemma, ellipsoid.reach)
    length = no_reflection if length is None else min(length, no_reflection)
    start = norm_above(model.arithmetic.vector(model.problem.theta0).enclosure())
    # Where b cannot be told from 0, a radius the size of its rounding would be of no use.
    least = 0.5 if model.b.is_zero() is None and not start else 0
    bounds = length, no_reflection, lemma, round_above(max(lemma, start, least))
    return c if rank else None, Radii(*map(_finite, bounds))


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None
