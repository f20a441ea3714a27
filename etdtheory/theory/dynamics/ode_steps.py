"""The integrator behind `ode`, one step at a time.

A solution is a chain of smooth phases, free in the ball or sliding on its sphere. Each is handed
to LSODA on its own, up to the event that ends it, so that no step straddles a kink.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.errors import NoAnswer

LARGEST = 1e300
_TOLERANCE = 1e-10
_SLACK = 1e-9
"""How far a phase may overrun its end, so that a grazing solution does not switch for ever."""
_GROWTH = 1e3
"""A free phase ends when x has grown by this much, and the next takes a larger unit."""


@dataclass(frozen=True, eq=False)
class OdeStep:
    begin: float
    end: float
    x: Floats
    """At the end."""
    sliding: bool
    at: Callable[[Floats], Floats]
    """A row for each of some times within the step. Valid until the next step is taken."""


def steps(C: Floats, b: Floats, radius: float, x: Floats, horizon: float) -> Iterator[OdeStep]:
    """From x at time 0 until the horizon, or until x overflows."""
    now, on_sphere = 0.0, linalg.norm(x) >= radius * (1 - _SLACK)
    while now < horizon and linalg.norm(x) < LARGEST:
        phase = _Phase.starting_at(C, b, radius, x, on_sphere)
        for step in phase.steps(x, now, horizon):
            yield step
        now, size = step.end, linalg.norm(step.x)
        on_sphere = not phase.sliding and size >= radius
        x = step.x * (radius / size) if size > radius else step.x


@dataclass(frozen=True, eq=False)
class _Phase:
    """In units of length and time that make y and its speed about 1."""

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
        ceiling = min(radius, _GROWTH * unit) / unit * (1 + _SLACK)
        return _Phase(C, b, unit, rate, sliding, ceiling)

    def field(self, _: float, y: Floats) -> Floats:
        free = self.C @ y + self.b
        return free - (y @ free) * y if self.sliding else free

    def jacobian(self, _: float, y: Floats) -> Floats:
        if not self.sliding:
            return self.C
        free = self.C @ y + self.b
        return self.C - (y @ free) * np.eye(len(y)) - np.outer(y, free + y @ self.C)

    def remaining(self, y: Floats) -> float:
        """Negative once the phase is over."""
        if not self.sliding:
            return self.ceiling**2 - float(y @ y)
        free = self.C @ y + self.b
        return float(y @ free) + _SLACK * math.sqrt(free @ free)

    def steps(self, x: Floats, start: float, horizon: float) -> Iterator[OdeStep]:
        from scipy.integrate import LSODA

        span = (horizon - start) * self.rate
        tolerances = {"rtol": _TOLERANCE, "atol": _TOLERANCE / 100, "first_step": min(1e-4, span)}
        solver = LSODA(self.field, 0.0, x / self.unit, span, jac=self.jacobian, **tolerances)

        def at(times: Floats) -> Floats:
            own = np.clip((times - start) * self.rate, solver.t_old, solver.t)
            return solver.dense_output()(own).T * self.unit

        now, over = start, False
        while not over:
            if (failure := solver.step()) is not None:
                raise NoAnswer(f"The mean ODE could not be integrated: {failure}")
            over = self.remaining(solver.y) < 0
            t, y = self._crossing(solver) if over else (solver.t, solver.y)
            over |= t == span
            end = horizon if t == span else float(start + t / self.rate)
            yield OdeStep(now, end, y * self.unit, self.sliding, at)
            now = end

    def _crossing(self, solver: Any) -> tuple[float, Floats]:
        """Just past the end of the phase, within the last step."""
        dense, low, high = solver.dense_output(), solver.t_old, solver.t
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (low, middle) if self.remaining(dense(middle)) < 0 else (middle, high)
        return high, dense(high)
