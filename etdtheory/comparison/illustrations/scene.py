"""The theory and the runs at one position of the explorer's controls."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm
from etdtheory.answer import YES
from etdtheory.comparison.truncation.rest_point import RestPoint, rest_point
from etdtheory.problem import Problem
from etdtheory.simulator import Runs, Variant, simulate
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet

RUNS = 16
MOST_STEPS = 200_000
_RECORDS = 200
_BUDGET = 1e7
"""Steps for the rest point of a truncated variant, few enough to follow a slider."""


@dataclass(frozen=True, eq=False)
class Scene:
    """Each part is computed when it is first asked for, and raises an error if it has no answer."""

    problem: Problem
    algorithm: Algorithm
    radius: float
    stepsize: float
    rates: Mapping[str, float] = field(default_factory=dict)
    """Under "gamma" or "lambda", the largest value to which the problem's own are scaled."""
    parameters: Mapping[str, float] = field(default_factory=dict)
    truncate: str | None = None
    K: float | None = None
    arithmetic: str = "auto"
    seed: int = 0

    @cached_property
    def analysis(self) -> Analysis:
        problem = self.problem
        problem = problem.replace(parameters=self.parameters) if self.parameters else problem
        keys = {}
        for name, own in (("gamma", problem.gamma), ("lambda", problem.lambda_)):
            if (largest := self.rates.get(name)) is not None:
                shape = problem.expand(own.floats, fill=0)
                keys[name] = shape / shape.max() * largest if shape.any() else largest
        problem = problem.replace(**keys) if keys else problem
        return analyze(problem, self.algorithm, arithmetic=self.arithmetic)

    @cached_property
    def limit(self) -> LimitSet:
        return self.analysis.limit_set(self.radius)

    @cached_property
    def rest_point(self) -> RestPoint:
        """Where the truncated variant comes to rest."""
        variant = Variant.read(self.truncate, self.K)
        return rest_point(self.analysis, variant, self.radius, _BUDGET, self.seed)

    @cached_property
    def runs(self) -> Runs:
        # Runs that leave for the sphere get there long before they would have settled.
        settles = self.analysis.answers.stable_on_span is YES
        duration = self.limit.horizon / (2 if settles else 8)
        return simulate(
            self.analysis.problem,
            algorithm=self.analysis.algorithm,
            stepsize=self.stepsize,
            radius=self.limit.radius,
            truncate=self.truncate,
            K=self.K,
            steps=int(np.clip(duration / self.stepsize, _RECORDS, MOST_STEPS)),
            runs=RUNS,
            record=_RECORDS,
            seed=self.seed,
        )

    @property
    def measures_from_solution(self) -> bool:
        """Under a C that is not definite, runs may rest far from θ*. That is the news."""
        drawn_in = self.limit.proven and self.analysis.answers.stable_on_span is YES
        return not drawn_in and self.analysis.theta is not None

    def distances(self) -> tuple[Floats, Floats]:
        """Return the runs' and the mean ODE's distances from θ*, or else from the limit set."""
        runs = self.runs.theta
        mean = self.limit.path(runs[0, 0], self.runs.times).theta
        if self.measures_from_solution:
            theta = self.analysis.theta
            return np.linalg.norm(runs - theta, axis=-1), np.linalg.norm(mean - theta, axis=-1)
        return self.limit.distance(runs), self.limit.distance(mean)
