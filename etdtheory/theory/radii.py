"""c and the radii of the ball, each proven and rounded to its safe side.

JSON prints a float as its shortest decimal, and `limit_set` reads a radius as that. So each bound
is safe both as a binary number and as that decimal.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Array, Undecided
from etdtheory.algebra.certificates import norm_above
from etdtheory.algebra.decay import integral_above
from etdtheory.algebra.ellipsoid import Ellipsoid
from etdtheory.algebra.makers import shortest_decimal
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.errors import NoAnswer
from etdtheory.theory.any_target import any_target_above
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model
from etdtheory.theory.solution import Solution


class _OnDemand:
    """A field that may be given a function, which is called when the field is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, radii: "Radii", value: float | Callable[[], float | None] | None) -> None:
        object.__setattr__(radii, f"_{self.name}", value)

    def __get__(self, radii: "Radii | None", owner: type) -> float | None:
        value = None if radii is None else getattr(radii, f"_{self.name}")
        if radii is not None and callable(value):
            self.__set__(radii, value := value())
        return value


@dataclass(frozen=True)
class Radii:
    """Proven upper bounds on the thresholds for the ball's radius, or None where there is none.

    Each is worked out when it is first read, so the radii keep their analysis's model in memory.
    `copy.copy` gives the numbers alone.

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

    __slots__ = ("_any_target", "_lemma", "_no_reflection", "_recommended", "_solution", "_stable")

    solution: _OnDemand = _OnDemand()
    no_reflection: _OnDemand = _OnDemand()
    lemma: _OnDemand = _OnDemand()
    recommended: _OnDemand = _OnDemand()
    any_target: _OnDemand = _OnDemand()
    stable: _OnDemand = _OnDemand()

    # `vars`, a copy and a pickle all get the numbers, and never the functions.
    __dict__ = property(asdict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Radii, astuple(self)


def round_above(value: float) -> float:
    """The least of 1, 2, 5, 10, 20, … and 0.5, 0.2, … that exceeds the value; 1 for 0."""
    if value == 0 or not math.isfinite(value):
        return value or 1.0
    power = math.floor(math.log10(value))
    return next(bound for k in (1, 2, 5, 10, 20) if (bound := float(f"{k}e{power}")) > value)


def exceeds(radius: fmpq, threshold: float | None) -> bool:
    """Whether there is a threshold, and the radius is strictly above it."""
    return threshold is not None and radius > fmpq(*threshold.as_integer_ratio())


class _Attempt(NamedTuple):
    bound: float = math.inf
    why_none: str | None = None


class Thresholds:
    """Finds c and |b|/c on W at once, and each other radius when it is first asked for.

    A radius that does not exist is infinite here, and None in `radii`.
    """

    c: float | None = None
    """From below."""
    lemma = math.inf
    undecided: str | None = None
    """Why there is no c, though C is definite on W."""

    def __init__(self, model: Model, found: Assumptions, solution: Solution, rank: int) -> None:
        self._model, self._found, self._solved, self._rank = model, found, solution, rank
        self._ellipsoid: Ellipsoid | None = None
        if solution.definite_on_span is not YES:
            return
        try:
            self._ellipsoid = Ellipsoid(model.arithmetic, solution.symmetric, model.b)
        except Undecided as reason:
            self.undecided = str(reason)
            return
        c, push = _rounded(self._ellipsoid.least_eigenvalue, 0), norm_above(model.b.enclosure())
        self.lemma = push and _rounded(math.nextafter(push / c, math.inf), toward=math.inf)
        self.c = c if rank else None
        if rank == 1:  # On a line, c = −C and the three radii are one.
            self.c, self.lemma = _c_on_line(model, c), min(self.lemma, self._theta_length)

    def radii(self) -> Radii:
        return Radii(*(partial(self._radius, field.name) for field in fields(Radii)))

    def why_none(self) -> dict[str, str]:
        """The reason why there is no `any_target` or no `stable`, under that name."""
        with self._model.threads():
            attempts = {"any_target": self._any_target, "stable": self._stable}
        return {name: each.why_none for name, each in attempts.items() if each.why_none}

    def _radius(self, name: str) -> float | None:
        with self._model.threads():
            bound = getattr(self, name)
        return bound if math.isfinite(bound) else None

    @property
    def solution(self) -> float:
        if self._solved.definite_on_span is YES:
            # The true radii are in order, so a bound on one is a bound on those before it.
            return min(self._theta_length, self.no_reflection)
        return self._theta_length if self._attracts else math.inf

    @cached_property
    def no_reflection(self) -> float:
        if self._ellipsoid is not None and self._rank != 1:
            with suppress(Undecided):
                return min(self.lemma, _rounded(self._ellipsoid.reach(), toward=math.inf))
        return self.lemma

    @property
    def recommended(self) -> float:
        model = self._model
        start = norm_above(model.arithmetic.vector(model.problem.theta0).enclosure())
        if math.isfinite(self.stable):
            # Paths overshoot θ* under such a C, so they are given room.
            return round_above(max(self.stable, 2 * max(self._theta_length, start)))
        # Where b cannot be told from 0, a radius the size of its rounding would be of no use.
        least = 0.5 if model.b.is_zero() is UNDECIDED and not start else 0
        return round_above(max(self.lemma, start, least))

    @property
    def any_target(self) -> float:
        return self._any_target.bound

    @property
    def stable(self) -> float:
        return self._stable.bound

    @cached_property
    def _any_target(self) -> _Attempt:
        return _attempt(lambda: _rounded(any_target_above(self._model, self._found), math.inf))

    @cached_property
    def _stable(self) -> _Attempt:
        return _attempt(self._stable_above)

    @cached_property
    def _theta_length(self) -> float:
        theta = self._solved.theta
        return math.inf if theta is None else _length(self._model, theta)

    @property
    def _attracts(self) -> bool:
        """Whether LaSalle's principle gives θ* as the limit set, though paths may be reflected."""
        return self._solved.definiteness.sign == "semidefinite" and self._solved.stable is YES

    def _stable_above(self) -> float:
        model, solution = self._model, self._solved
        if solution.definite_on_span is YES:
            raise NoAnswer("C is negative definite, so |θ*| is enough")
        if solution.stable_on_span is NO:
            raise NoAnswer("C is not stable")
        if solution.zero_off_span is NO:
            raise NoAnswer("C is not zero off W, the span of the weighted states' features")
        if (solution.stable_on_span & solution.zero_off_span) is not YES or solution.theta is None:
            raise Undecided("rounding leaves it undecided where the mean path leads")
        if math.isfinite(self.solution):
            return self.solution
        return _rounded(integral_above(model.arithmetic, solution.C_on_span, model.b), math.inf)


def _attempt(bound: Callable[[], float]) -> _Attempt:
    try:
        return _Attempt(bound())
    except (NoAnswer, Undecided) as reason:
        return _Attempt(why_none=str(reason))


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
    # A float's shortest decimal lies strictly between its two neighbors.
    printed, exact = Decimal(repr(float(bound))), Decimal.from_float(bound)
    is_safe = printed >= exact if toward else printed <= exact
    return bound if is_safe else math.nextafter(bound, toward)


def _first_safe(value: float, toward: float, is_safe: Callable[[fmpq], bool]) -> float:
    while math.isfinite(value) and not (
        is_safe(fmpq(*value.as_integer_ratio())) and is_safe(shortest_decimal(value))
    ):
        value = math.nextafter(value, toward)
    return value
