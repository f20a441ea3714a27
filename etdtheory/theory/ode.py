"""Solutions of the projected mean ODE ẋ = Cx + b + z (2.12).

z is the least force that keeps x in the ball. It is −μx, with μ = xᵀ(Cx + b)/|x|², while x is
on the sphere and μ > 0, and 0 otherwise. So a solution is a chain of smooth phases, free or
sliding, and each is integrated on its own, up to the event that ends it.
"""

import math
import reprlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.errors import NoAnswer, ProblemError

_TOLERANCE = 1e-10
_SLACK = 1e-9
"""How far a phase may overrun its end, so that a grazing solution does not switch for ever."""
_GROWTH = 1e3
"""A free phase ends when x has grown by this much, and the next takes a larger unit."""
_LARGEST = 1e300
MANY_FEATURES = 300
"""Past this many, a factorisation of C takes long enough to do without where possible."""


@dataclass(frozen=True, eq=False)
class OdePath:
    times: Floats
    theta: Floats
    """A row for each time. Infinite once an unconstrained solution has overflowed."""
    reflection: Floats
    """z, a row for each time."""
    first_reflection: float | None
    """When z first acted, between the given times too. None if it never did."""


def solve_ode(
    C: ArrayLike, b: ArrayLike, radius: float | None, start: ArrayLike, times: ArrayLike
) -> OdePath:
    """The solution that is at `start`, projected onto the ball, at time 0. None is no ball."""
    C, b, times = (np.array(array, dtype=float) for array in (C, b, times))
    radius = math.inf if radius is None else float(radius)
    _check(C, b, radius, times)
    first = project(checked_start(start, len(b)), radius)
    C, Q = _slow_last(C)
    b, x = Q.T @ b, Q.T @ first

    theta, mu = np.full((len(times), len(b)), np.inf), np.zeros(len(times))
    now, done, first_reflection = 0.0, 0, None
    on_sphere = linalg.norm(x) >= radius * (1 - _SLACK)
    while done < len(times) and linalg.norm(x) < _LARGEST:
        phase = _Phase.starting_at(C, b, radius, x, on_sphere)
        if phase.sliding and first_reflection is None:
            first_reflection = float(now)
        rows, duration, x = phase.integrate(x, np.maximum(times[done:] - now, 0))
        reached = slice(done, done + len(rows))
        theta[reached] = project(rows @ Q.T, radius)
        if phase.sliding:
            mu[reached] = np.maximum(((rows @ C.T + b) / radius * (rows / radius)).sum(axis=1), 0)
        on_sphere = not phase.sliding and linalg.norm(x) >= radius
        now, done, x = now + duration, reached.stop, project(x, radius)
    theta[times == 0] = first
    reflection = np.zeros_like(theta)
    reflection[mu > 0] = -mu[mu > 0, None] * theta[mu > 0]
    return OdePath(times, theta, reflection, first_reflection)


def settling_times(C: Floats, multipliers: ArrayLike = (0.0,), count: int = 400) -> Floats:
    """Times from 0 that follow the fastest motion, and outlast the slowest 25 times over.

    Near an equilibrium with multiplier μ, the rates are about the eigenvalues of C − μI.
    """
    shifted = np.subtract.outer(linalg.eigvals(C), multipliers)
    fastest = np.abs(shifted).max() or 1.0
    # A rotation that hardly decays is followed for a few hundred turns, and no longer.
    rates = np.maximum(np.abs(shifted.real), np.abs(shifted.imag) / 100)
    slowest = rates.min(where=rates > 1e-14 * len(C) * fastest, initial=fastest)
    return np.sinh(np.linspace(0, np.arcsinh(50 * fastest / slowest), count)) / (2 * fastest)


def project(x: Floats, radius: float) -> Floats:
    """Π_B, for each point on the last axis."""
    length = np.hypot.reduce(x, axis=-1, keepdims=True, initial=0)
    return x * np.divide(radius, length, out=np.ones_like(length), where=length > radius)


@dataclass(frozen=True, eq=False)
class _Phase:
    """One smooth piece, in units of length and time that make y and its speed about 1."""

    C: Floats
    b: Floats
    unit: float
    rate: float
    sliding: bool
    ceiling: float

    @staticmethod
    def starting_at(C: Floats, b: Floats, radius: float, x: Floats, on_sphere: bool) -> "_Phase":
        speed, push = linalg.norm(C, 1), linalg.norm(b)
        unit = min(radius, max(linalg.norm(x), push / (speed or 1)) or 1)
        rate = max(speed, push / unit) or 1
        C, b, y = C / rate, b / unit / rate, x / unit
        sliding = bool(on_sphere and y @ (C @ y + b) > 0)
        return _Phase(C, b, unit, rate, sliding, min(radius / unit * (1 + _SLACK), _GROWTH))

    def field(self, _: float, y: Floats) -> Floats:
        free = self.C @ y + self.b
        return free - (y @ free) * y if self.sliding else free

    def jacobian(self, _: float, y: Floats) -> Floats:
        if not self.sliding:
            return self.C
        free = self.C @ y + self.b
        return self.C - (y @ free) * np.eye(len(y)) - np.outer(y, free + y @ self.C)

    def integrate(self, x: Floats, times: Floats) -> tuple[Floats, float, Floats]:
        """The solution at those of the times that the phase reaches, its duration and its end."""
        from scipy.integrate import solve_ivp

        def remaining(_: float, y: Floats) -> float:
            if not self.sliding:
                return self.ceiling**2 - y @ y
            free = self.C @ y + self.b
            return y @ free + _SLACK * math.sqrt(free @ free) + np.finfo(float).tiny

        if times[-1] == 0:
            return np.tile(x, (len(times), 1)), 0.0, x
        remaining.terminal = True  # type: ignore[attr-defined]
        distinct, index = np.unique(times * self.rate, return_inverse=True)
        solved: Any = solve_ivp(
            self.field,
            (0, distinct[-1]),
            x / self.unit,
            method="LSODA",
            t_eval=distinct,
            events=remaining,
            jac=self.jacobian,
            first_step=min(1e-4, distinct[-1]),
            rtol=_TOLERANCE,
            atol=_TOLERANCE / 100,
        )
        if not solved.success:
            raise NoAnswer(f"The mean ODE could not be integrated: {solved.message}")
        rows = np.reshape(solved.y, (len(x), -1)).T[index[index < len(solved.t)]] * self.unit
        if solved.status == 0:
            return rows, times[-1], rows[-1]
        return rows, solved.t_events[0][0] / self.rate, solved.y_events[0][0] * self.unit


def _slow_last(C: Floats) -> tuple[Floats, Floats]:
    """QᵀCQ and an orthogonal Q, such that no fast direction feeds its rounding into a slow one.

    That rounding would hold the steps of a very stiff problem far below its slowest time.
    """
    if len(C) > MANY_FEATURES:
        return C, np.eye(len(C))
    fast = 1e-5 * linalg.norm(C, 1)
    try:
        return linalg.schur(C, sort=lambda real, imaginary: math.hypot(real, imaginary) > fast)[:2]
    except linalg.LinAlgError:  # An eigenvalue at the threshold cannot be sorted, and need not be.
        return linalg.schur(C)


def checked_start(start: Any, n: int) -> Floats:
    with suppress(TypeError, ValueError, OverflowError):
        x = np.array(start, dtype=float, ndmin=1)
        if x.shape == (n,) and (np.abs(x) < _LARGEST).all():
            return x
    raise ProblemError(f"start: got {reprlib.repr(start)}, expected a list of {n} finite numbers.")


def _check(C: Floats, b: Floats, radius: float, times: Floats) -> None:
    if b.ndim != 1 or C.shape != b.shape * 2:
        raise ProblemError(f"C and b: got shapes {C.shape} and {b.shape}, expected n×n and n.")
    for name, array in {"C": C, "b": b, "times": times}.items():
        if not np.isfinite(array).all():
            raise ProblemError(f"{name}: got an entry that is not finite.")
    if not radius > 0:
        raise ProblemError(f"radius: got {radius}, expected a positive number or None.")
    if times.ndim != 1 or (np.diff(times, prepend=0) < 0).any():
        raise ProblemError("times: expected a list of times from 0 on, in increasing order.")
