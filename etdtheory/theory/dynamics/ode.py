"""Solutions of the projected mean ODE ẋ = Cx + b + z (2.12).

z is the least force that keeps x in the ball. It is −μx, with μ = xᵀ(Cx + b)/|x|², while x is
on the sphere and μ > 0, and 0 otherwise.
"""

import math
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats, Mask
from etdtheory.errors import ProblemError
from etdtheory.problem.arguments import float_array
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.dynamics.ode_steps import LARGEST, OdeStep, steps

MANY_FEATURES = 300
"""Past this many, a factorisation of C takes long enough to do without where possible."""
_MOST_STEPS = 3000
"""Enough for time scales 10¹⁴ apart, or for some dozens of turns of a cycle."""


@dataclass(frozen=True, eq=False)
class OdePath:
    """One solution of the projected mean ODE, found in floating point.

    Attributes:
        theta: A row for each time. Infinite once an unconstrained solution has overflowed.
        reflection: The force z that keeps it in the ball, with a row for each time.
        first_reflection: When z first acted, between the given times too. None if it never did.
    """

    times: Floats
    theta: Floats
    reflection: Floats
    first_reflection: float | None


def solve_ode(
    C: ArrayLike, b: ArrayLike, radius: float | None, start: ArrayLike, times: ArrayLike
) -> OdePath:
    """Integrate ẋ = Cx + b, kept in a ball.

    Args:
        C: An n×n matrix.
        b: A vector of n numbers.
        radius: Of the ball, or None for no ball.
        start: Where the solution is at time 0. It is first projected onto the ball.
        times: When to report it, in increasing order.

    Example:
        >>> solve_ode([[0]], [1], 2, [0], [1, 5]).theta.round(6).tolist()
        [[1.0], [2.0]]
    """
    C, b = float_array("C", C), float_array("b", b)
    return Ode(C, b, math.inf if radius is None else float(radius)).solve(start, times)


@dataclass(frozen=True, eq=False)
class Ode:
    C: Floats
    b: Floats
    radius: float

    def __post_init__(self) -> None:
        C, b = self.C, self.b
        if b.ndim != 1 or C.shape != b.shape * 2:
            raise ProblemError(f"C and b: got shapes {C.shape} and {b.shape}, expected n×n and n.")
        if not (np.isfinite(C).all() and np.isfinite(b).all()):
            raise ProblemError("C and b: got an entry that is not finite.")
        if not self.radius > 0:
            raise ProblemError(f"radius: got {self.radius}, expected a positive number or None.")

    def solve(self, start: ArrayLike, times: ArrayLike) -> OdePath:
        first, times = self._first(start), float_array("times", times).copy()
        if times.ndim != 1 or not np.isfinite(times).all() or (np.diff(times, prepend=0) < 0).any():
            raise ProblemError("times: expected a list of times from 0 on, in increasing order.")
        theta, sliding = np.full((len(times), len(first)), np.inf), np.zeros(len(times), bool)
        done, met = 0, None
        for step in self._steps(first, times.max(initial=0)):
            met = step.begin if met is None and step.sliding else met
            if times[done] <= step.end:
                within = slice(done, done := int(np.searchsorted(times, step.end, "right")))
                theta[within], sliding[within] = self._back(step.at(times[within])), step.sliding
            if done == len(times):
                break
        theta[times == 0] = first
        return self._path(times, theta, sliding, met)

    def follow(self, start: ArrayLike, horizon: float) -> OdePath:
        """The solution at the integrator's own steps. One that keeps moving is cut short."""
        first = self._first(start)
        taken = list(islice(self._steps(first, horizon), _MOST_STEPS))
        times = np.array([0, *(step.end for step in taken)])
        theta = np.vstack([first, self._back(np.array([step.x for step in taken]))])
        sliding = np.array([step.sliding for step in (taken[0], *taken)])
        return self._path(times, theta, sliding, next((s.begin for s in taken if s.sliding), None))

    def settling_time(self, multipliers: ArrayLike = (0.0,)) -> float:
        """30 times the slowest time of C − μI, which rules near an equilibrium with that μ."""
        shifted = np.subtract.outer(self._eigenvalues, multipliers)
        fastest = np.abs(shifted).max() or 1.0
        rates = np.maximum(np.abs(shifted.real), np.abs(shifted.imag) / 100)
        return float(30 / rates.min(where=rates > 1e-14 * len(self.b) * fastest, initial=fastest))

    @cached_property
    def _eigenvalues(self) -> NDArray[np.complex128]:
        return linalg.eigvals(self.C)

    @cached_property
    def _turned(self) -> tuple[Floats, Floats]:
        """QᵀCQ and an orthogonal Q, such that no fast direction feeds a slow one its rounding.

        That rounding would hold the steps of a very stiff problem far below its slowest time.
        """
        if len(self.b) > MANY_FEATURES:
            return self.C, np.eye(len(self.b))
        fast = 1e-5 * linalg.norm(self.C, 1)
        with suppress(linalg.LinAlgError):  # An eigenvalue at the threshold need not be sorted.
            return linalg.schur(self.C, sort=lambda re, im: math.hypot(re, im) > fast)[:2]
        return linalg.schur(self.C)

    def _first(self, start: ArrayLike) -> Floats:
        return project(checked_start(start, len(self.b)), self.radius)

    def _steps(self, first: Floats, horizon: float) -> Iterator[OdeStep]:
        C, Q = self._turned
        return steps(C, self.b @ Q, self.radius, first @ Q, horizon)

    def _back(self, rows: Floats) -> Floats:
        return project(rows @ self._turned[1].T, self.radius)

    def _path(self, times: Floats, theta: Floats, sliding: Mask, met: float | None) -> OdePath:
        reflection, normal = np.zeros_like(theta), theta[sliding] / self.radius
        outward = ((theta[sliding] @ self.C.T + self.b) * normal).sum(axis=1, keepdims=True)
        reflection[sliding] -= np.maximum(outward, 0) * normal
        return OdePath(times, theta, reflection, met)


def checked_start(start: ArrayLike, n: int) -> Floats:
    with suppress(TypeError, ValueError, OverflowError):
        x = np.array(start, dtype=float, ndmin=1)
        if x.shape == (n,) and (np.abs(x) < LARGEST).all():
            return x
    raise ProblemError(f"start: got {reprlib.repr(start)}, expected a list of {n} finite numbers.")
