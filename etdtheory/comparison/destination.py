"""What runs are compared with: where the mean ODE takes them, and how soon.

Times and rates here are on the runs' own clock: the sum of the stepsizes over the environment's
transitions.
"""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.sizes import transition_share
from etdtheory.errors import NoAnswer
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import solve_ode
from etdtheory.theory.solved import SolvedModel

_DECAY_TIMES = 18
"""Without its first third, an average over so many keeps about 0.02% of the start."""


@dataclass(frozen=True, eq=False)
class EarlyPath:
    """The first part of a solution, through places where the field is not Cθ + b."""

    times: Floats
    points: Floats


@dataclass(frozen=True, eq=False)
class Destination:
    """The mean ODE of some runs, and the rest points that draw them."""

    C: Floats
    b: Floats
    """The mean update is Cθ + b: everywhere, or with a truncated increment near the attractor."""
    radius: float
    start: Floats
    attractors: tuple[Equilibrium, ...]
    is_only_one: bool = True
    """Whether runs have nowhere else to go."""
    uncertainty: float = 0.0
    """How far the true attractor may be from the one given."""
    early_path: EarlyPath | None = None

    @staticmethod
    def of(limit: LimitSet) -> "Destination":
        """Raises `NoAnswer` if the limit set has no point at which runs should come to rest."""
        C, b = limit.analysis.C, limit.analysis.b
        rests = limit.equilibria
        attractors = tuple(rest for rest in rests if rest.attracts is YES) or tuple(
            rest for rest in rests if rest.attracts is UNDECIDED
        )
        if not attractors:
            raise NoAnswer(
                "The mean ODE has no stable rest point in this ball, so there is no point for the "
                "runs to settle at."
            )
        if any(len(rest.directions) == len(b) and not rest.multiplier for rest in attractors):
            raise NoAnswer("The mean update is 0 everywhere, so every point is a limit.")
        only = len(rests) == 1 and rests[0].attracts is YES
        start = project(limit.analysis.problem.theta0.floats, limit.radius)
        found = Destination(C, b, limit.radius, start, attractors, only, limit.error_bound or 0.0)
        return found.per_step(limit.analysis)

    def per_step(self, analysis: SolvedModel) -> "Destination":
        """Go from the clock of the paper's C and b to that of the runs."""
        share, early = transition_share(analysis), self.early_path
        attractors = (replace(rest, multiplier=rest.multiplier / share) for rest in self.attractors)
        return replace(
            self,
            C=self.C / share,
            b=self.b / share,
            attractors=tuple(attractors),
            early_path=early and replace(early, times=early.times * share),
        )

    @cached_property
    def main(self) -> Equilibrium:
        """The attractor that the ODE heads for from the start."""
        if len(self.attractors) == 1:
            return self.attractors[0]
        end = self.path(np.array([30 / self.rate]))[-1]
        return min(self.attractors, key=lambda rest: float(rest.distance(end)))

    @cached_property
    def scale(self) -> float:
        """The length that misses are a share of: the limit's, or if that is 0 the start's."""
        size, start = linalg.norm(self.main.point), linalg.norm(self.offsets(self.start))
        if size > max(1e-12 * start, self.uncertainty):
            return float(size)
        return float(start if start > 1e-12 * self.radius else self.radius)

    @cached_property
    def speed(self) -> float:
        """The rate of the ODE's fastest motion."""
        pull = max(rest.multiplier for rest in self.attractors)
        return float(np.sqrt(linalg.norm(self.C, 1)) * np.sqrt(linalg.norm(self.C, np.inf)) + pull)

    @cached_property
    def rate(self) -> float:
        """The decay rate of the slowest direction near an attractor. Rounding sets its floor."""
        rates = [-linalg.eigvals(self.linearized(rest)[1]).real for rest in self.attractors]
        slowest = np.concatenate(rates).min(initial=self.speed)
        return float(max(slowest, 1e-16 * self.speed))

    @property
    def barely_pulls(self) -> bool:
        """Whether the slowest direction is too slow for floating point to follow."""
        return self.rate < 1e-12 * self.speed

    @cached_property
    def settling_time(self) -> float:
        """A time that is enough for the slowest direction, a far start and a slow escape."""
        time = _DECAY_TIMES / self.rate + (6 * self.early_path.times[-1] if self.early_path else 0)
        for _ in range(4):
            if self.lag(time / 3, time) <= 1e-3 * self.scale:
                break
            time *= 2
        return time

    def linearized(self, rest: Equilibrium) -> tuple[Floats, Floats]:
        """Orthonormal rows for the directions that lead back to `rest`, and the field on them."""
        held = [*rest.directions, *([rest.point / self.radius] if rest.multiplier > 0 else [])]
        free = linalg.null_space(np.array(held)).T if held else np.eye(len(self.b))
        return free, free @ self.C @ free.T - rest.multiplier * np.eye(len(free))

    def offsets(self, thetas: Floats) -> Floats:
        """The vector from the nearest attractor to each θ on the last axis."""
        each = np.array([thetas - rest.nearest(thetas) for rest in self.attractors])
        nearest = np.linalg.norm(each, axis=-1, keepdims=True).argmin(axis=0)
        return np.take_along_axis(each, nearest[None], axis=0)[0]

    def distance(self, thetas: Floats) -> Floats:
        return np.linalg.norm(self.offsets(thetas), axis=-1)

    def path(self, times: Floats) -> Floats:
        """The mean ODE's solution from the start."""
        if self.early_path is None:
            return solve_ode(self.C, self.b, self.radius, self.start, times).theta
        known, points = self.early_path.times, self.early_path.points
        early = np.array([np.interp(times, known, column) for column in points.T]).T
        late = solve_ode(self.C, self.b, self.radius, points[-1], np.maximum(times - known[-1], 0))
        return np.where((times < known[-1])[:, None], early, late.theta)

    def lag(self, begin: float, end: float) -> float:
        """The ODE's own mean distance from the attractors between two times."""
        return float(self.distance(self.path(np.linspace(begin, end, 40))).mean())

    def claimed(self, point: Floats | None) -> "Destination":
        """Put a user's point in place of the attractors. A flat is moved to pass through it.

        A point well outside the ball stays alone, as it can be on no flat of limits.
        """
        if point is None:
            return self
        alone = self.main.multiplier > 0 or linalg.norm(point) > (1 + TOLERANCE) * self.radius
        flat = self.main.directions[: 0 if alone else None]
        center = point - point @ flat.T @ flat
        rest = replace(self.main, center=center, directions=flat, extent=self.radius)
        return replace(self, attractors=(rest,), uncertainty=0.0)


class Caveat(StrEnum):
    """What keeps the runs of one setting from θ*. A verdict on them has to say that first."""

    UNSTABLE = auto()
    SMALL_BALL = auto()
    CAUGHT_ON_BALL = auto()
    """θ* fits, and yet the mean path from θ₀ ends on the sphere."""
    TRUNCATED_ONTO_BALL = auto()
    TRUNCATION_BIAS = auto()


def caveat(
    limit: LimitSet, destination: Destination | None, bias: float | None = None
) -> Caveat | None:
    """For truncated runs, `bias` is the least that theirs can be, as a share of the scale."""
    held = destination is not None and destination.main.multiplier > 0
    answers = limit.analysis.answers
    # Under a C that is merely singular, the mean path need not grow.
    grows = answers.stable_on_span is NO and limit.analysis.growth_rate is not None
    if (grows or answers.solvable is NO) and (held or bias is None):
        return Caveat.UNSTABLE
    if limit.solution_side == "outside" and (held or bias is None):
        return Caveat.SMALL_BALL
    if held:
        return Caveat.CAUGHT_ON_BALL if bias is None else Caveat.TRUNCATED_ONTO_BALL
    return Caveat.TRUNCATION_BIAS if bias is not None and bias > TOLERANCE else None
