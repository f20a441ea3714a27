"""The theory at one position of the explorer's controls, and how long runs there should be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm, weights_of
from etdtheory.answer import YES
from etdtheory.comparison.sizes import transition_share
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.geometry import lengths
from etdtheory.theory.dynamics.limit import LimitSet, default_radius
from etdtheory.theory.dynamics.ode import Ode
from etdtheory.theory.gradient.analysis import GradientAnalysis, analyze_gradient
from etdtheory.theory.radii import round_above

RUNS = 16
RECORDS = 201
_FEWEST_STEPS, _MOST_STEPS = 200, 1_000_000
_MOST_WORK = 10_000_000
"""Steps times features. Runs with many features stop sooner, so that they follow a slider."""
_ROOM = 1.5
"""The ball starts with a radius of at least so many times |θ*|."""
_GROWTH = 6
"""With no ball, a path that grows is followed until it has grown by e to this power."""

Goal = Literal["the limit set", "the limit", "θ*", "θ₀"]


@dataclass(frozen=True, eq=False)
class Scene:
    """Each part is computed when it is first asked for, and raises an error if it has no answer.

    Numbers are text, as a command would take them.
    """

    problem: Problem
    algorithm: Algorithm
    stepsize: str
    radius: str | None = None
    truncate: str | None = None
    K: str | None = None
    arithmetic: str = "auto"
    seed: int = 0

    @cached_property
    def analysis(self) -> Analysis:
        return analyze(self.problem, self.algorithm, arithmetic=self.arithmetic)

    @cached_property
    def limit(self) -> LimitSet:
        return self.analysis.limit_set(self.radius)

    @property
    def alpha(self) -> float:
        return positive("stepsize", self.stepsize)

    @property
    def tick(self) -> float:
        """How long one step of a run lasts on the clock of the mean ODE."""
        return self.alpha / transition_share(self.analysis)

    @property
    def most_steps(self) -> int:
        return min(_MOST_STEPS, max(_MOST_WORK // self.problem.n_features, _FEWEST_STEPS))

    def steps_for(self, duration: float) -> int:
        """The length of runs that last so long on the mean ODE's clock, as far as may be."""
        return int(np.clip(duration / self.tick, _FEWEST_STEPS, self.most_steps))

    @cached_property
    def steps(self) -> int:
        """The length of runs in which the untruncated mean path settles."""
        # Runs that leave for the sphere get there long before they would have settled.
        settles = self.analysis.answers.stable_on_span is YES
        return self.steps_for(self.limit.horizon / (2 if settles else 8))

    @cached_property
    def why_no_path(self) -> str | None:
        """Why the theory gives no mean path here, and so no picture and no runs."""
        try:
            _ = self.steps
        except NoAnswer as reason:
            return str(reason)
        return None

    def mean_path(self, steps: Floats) -> Floats:
        """The untruncated mean path from θ₀, at these steps of a run."""
        return self.limit.path(None, steps * self.tick).theta

    @property
    def end(self) -> Floats | None:
        """Where that path ends up, if it does."""
        return self.limit.path().theta[-1]

    @property
    def has_one_attractor(self) -> bool:
        return [rest.attracts for rest in self.limit.equilibria] == [YES]

    @property
    def goal(self) -> Goal:
        """Unless all paths are drawn in, runs may rest far from θ*, and that is the news."""
        drawn_in = self.limit.proven and self.analysis.answers.stable_on_span is YES
        return "the limit set" if drawn_in or self.analysis.theta is None else "θ*"

    def distance(self, thetas: Floats) -> Floats:
        """From the `goal`, for each θ on the last axis."""
        if self.goal == "θ*":
            return lengths(thetas - self.analysis.theta)
        return self.limit.distance(thetas)


@dataclass(frozen=True, eq=False)
class GradientScene(Scene):
    """A gradient method has no ball and no truncation, and a mean ODE of its own in (θ, h)."""

    @cached_property
    def gradient(self) -> GradientAnalysis:
        return analyze_gradient(weights_of(self.problem, self.algorithm), self.arithmetic)

    @cached_property
    def analysis(self) -> Analysis:
        """That of TD(λ), whose traces, C, m and θ* it shares."""
        return self.gradient.td

    @cached_property
    def limit(self) -> LimitSet:
        raise self.algorithm.unsupported("a limit set")

    @cached_property
    def steps(self) -> int:
        found = self.gradient
        found.require_dynamics()
        if found.A is None or found.a is None:
            raise NoAnswer(" ".join(found.undecided))
        if found.witness and found.witness.kind == "grows":
            return self.steps_for(_GROWTH / found.witness.eigenvalue.real)
        return self.steps_for(Ode(found.A, found.a, math.inf).settling_time() / 2)

    def mean_path(self, steps: Floats) -> Floats:
        return self.gradient.mean_path(self.problem.theta0.floats, steps * self.tick)

    @property
    def end(self) -> Floats | None:
        return self.gradient.limit

    @property
    def has_one_attractor(self) -> bool:
        return bool(self.gradient.stable_on_span)

    @property
    def goal(self) -> Goal:
        if self.gradient.stable or (self.end is None and self.analysis.theta is not None):
            return "θ*"
        return "θ₀" if self.end is None else "the limit"

    def distance(self, thetas: Floats) -> Floats:
        points = self.end, self.analysis.theta, self.problem.theta0.floats
        return lengths(thetas - next(point for point in points if point is not None))


def with_usual_values(
    problem: Problem, algorithm: Algorithm, arithmetic: str, given: Mapping[str, str]
) -> dict[str, str]:
    """Unless given: a ball that holds θ* and θ₀, an α that is small beside C's pull, and a K."""
    analysis = analyze(problem, "td" if algorithm.gradient else algorithm, arithmetic=arithmetic)
    size = max(pull(analysis), 0.2)
    if analysis.stationary is not None and analysis.answers.stable_on_span is not YES:
        # Nothing damps the noise here, and C can be small where single updates are not.
        size = max(size, (analysis.stationary @ problem.features.floats.power(2)).max())
    usual = {"stepsize": f"{round_above(1e-3 / size):g}", "K": "10"}
    if "radius" not in given:
        # A sphere that θ* nearly touches would catch the runs, and any variant's rest point.
        room = 0.0 if analysis.theta is None else _ROOM * float(lengths(analysis.theta))
        usual["radius"] = f"{max(default_radius(analysis), room and round_above(room)):g}"
    return usual | dict(given)


def pull(analysis: Analysis) -> float:
    """A bound on how fast C moves θ, against which a stepsize is large or small."""
    return 1.0 if analysis.C is None else float(np.abs(analysis.C).sum(axis=1).max())
