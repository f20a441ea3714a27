"""c and the radii of the ball, each proven and rounded to its safe side.

JSON prints a float as its shortest decimal, and `limit_set` reads a radius as that. So each bound
is safe both as a binary number and as that decimal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Array, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.algebra.decay import integral_above
from etdtheory.algebra.ellipsoid import bound_ellipsoid
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.errors import NoAnswer
from etdtheory.theory.any_target import any_target_above
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model
from etdtheory.theory.solution import Solution, symmetric_part


@dataclass(frozen=True)
class Radii:
    """Proven upper bounds on the thresholds for the ball's radius, or None where there is none.

    Attributes:
        solution: |θ*|. Above it the limit set is θ*, or the flat through θ*, if C is definite.
        no_reflection: Above it the ball never pushes the mean path back.
        lemma: |b|/c, the threshold of Lemma 2.1.
        recommended: A round number above |θ₀|, and above |b|/c or `stable`.
        any_target: Above it ETD(λ) has no reflection, for every λ and every target that the
            behavior covers.
        stable: For a stable C that is not definite. Above it the limit set is θ*, or the flat
            through θ*.
    """

    solution: float | None = None
    no_reflection: float | None = None
    lemma: float | None = None
    recommended: float | None = None
    any_target: float | None = None
    stable: float | None = None


def round_above(value: float) -> float:
    """The least of 1, 2, 5, 10, 20, … and 0.5, 0.2, … that exceeds the value; 1 for 0."""
    if value == 0 or not math.isfinite(value):
        return value or 1.0
    power = math.floor(math.log10(value))
    return next(bound for k in (1, 2, 5, 10, 20) if (bound := float(f"{k}e{power}")) > value)


def exceeds(radius: fmpq, threshold: float | None) -> bool:
    """Whether there is a threshold, and the radius is strictly above it."""
    return threshold is not None and radius > fmpq(*threshold.as_integer_ratio())


def radii(model: Model, solution: Solution, rank: int) -> tuple[float | None, Radii]:
    """A lower bound on c, and the radii, both on W."""
    theta = solution.theta
    length = math.inf if theta is None else _length(model, theta)
    if solution.definite_on_span is not YES:
        # LaSalle's principle still gives θ* as the limit set, but no radius stops reflection.
        attracts = solution.definiteness.sign == "semidefinite" and solution.stable is YES
        return None, Radii(solution=_finite(length) if attracts else None)

    ellipsoid = bound_ellipsoid(model.arithmetic, symmetric_part(solution.C_on_span), model.b)
    c = _rounded(ellipsoid.least_eigenvalue, toward=0)
    lemma = float((Ball.of(norm_above(model.b.enclosure())) / c).magnitude())
    lemma = _rounded(lemma, toward=math.inf)
    if rank == 1:  # On a line, c = −C and the three radii are one.
        lemma = min(lemma, length)
        c = _c_on_line(model, c)
    # The true radii are in this order, so a bound on one is a bound on those before it.
    no_reflection = lemma if rank == 1 else min(lemma, _rounded(ellipsoid.reach, toward=math.inf))
    length = min(length, no_reflection)
    start = _start_length(model)
    # Where b cannot be told from 0, a radius the size of its rounding would be of no use.
    least = 0.5 if model.b.is_zero() is UNDECIDED and not start else 0
    bounds = length, no_reflection, lemma, round_above(max(lemma, start, least))
    return c if rank else None, Radii(*map(_finite, bounds))


def with_further_radii(
    radius: Radii, model: Model, found: Assumptions, solution: Solution
) -> tuple[Radii, dict[str, str]]:
    """Add `any_target` and `stable`. By the name of each that is missing, give the reason too."""
    bounds: dict[str, Callable[[], float]] = {
        "any_target": lambda: _rounded(any_target_above(model, found), toward=math.inf),
        "stable": lambda: _stable_above(model, solution, radius.solution),
    }
    why_none = {}
    for name, bound in bounds.items():
        try:
            radius = replace(radius, **{name: bound()})
        except (NoAnswer, Undecided) as reason:
            why_none[name] = str(reason)
    if radius.stable is not None and solution.theta is not None:
        # Paths overshoot θ* under such a C, so they are given room.
        room = 2 * max(_length(model, solution.theta), _start_length(model))
        radius = replace(radius, recommended=_finite(round_above(max(radius.stable, room))))
    return radius, why_none


def _stable_above(model: Model, solution: Solution, length: float | None) -> float:
    if solution.definite_on_span is YES:
        raise NoAnswer("C is negative definite, so |θ*| is enough")
    if solution.stable_on_span is NO:
        raise NoAnswer("C is not stable")
    if solution.zero_off_span is NO:
        raise NoAnswer("C is not zero off W, the span of the weighted states' features")
    if (solution.stable_on_span & solution.zero_off_span) is not YES or solution.theta is None:
        raise Undecided("rounding leaves it undecided where the mean path leads")
    if length is not None:  # C is semidefinite, and `radii` has found that |θ*| is enough.
        return length
    return _rounded(integral_above(model.arithmetic, solution.C_on_span, model.b), toward=math.inf)


def _start_length(model: Model) -> float:
    return norm_above(model.arithmetic.vector(model.problem.theta0).enclosure())


def length_above(model: Model, x: Array | None) -> float | None:
    return None if x is None else _finite(_length(model, x))


def _length(model: Model, x: Array) -> float:
    """|x| from above: under exact arithmetic, the least safe float."""
    bound = norm_above(x.enclosure())
    if not bound < 1e308 or (exact := model.arithmetic.fractions(x @ x)) is None:
        return _rounded(bound, toward=math.inf)
    square, guess = exact.item(), math.hypot(*x.floats())
    short = max(guess - 4 * math.ulp(guess), 0.0)
    return _first_safe(short, math.inf, lambda value: value**2 >= square)


def _c_on_line(model: Model, bound: float) -> float:
    """The greatest safe float if c is known as a fraction, and otherwise the bound."""
    c = -model.C[np.diag_indices(model.problem.n_features)].sum()
    if (exact := model.arithmetic.fractions(c)) is None:
        return bound
    return _first_safe(min(float(c.floats()), 1e308), 0, lambda value: value <= exact.item())


def _rounded(bound: float, toward: float) -> float:
    """The bound, or the next float if its shortest decimal falls on the wrong side."""
    if not math.isfinite(bound):
        return math.inf
    exact = fmpq(*bound.as_integer_ratio())
    return _first_safe(bound, toward, lambda value: value >= exact if toward else value <= exact)


def _first_safe(value: float, toward: float, is_safe: Callable[[fmpq], bool]) -> float:
    while math.isfinite(value) and not all(
        is_safe(fmpq(*reading.as_integer_ratio())) for reading in (value, Decimal(repr(value)))
    ):
        value = math.nextafter(value, toward)
    return value


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None
