"""One learner on one problem: the settings that the theory and the runs have in common."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison import sizes
from etdtheory.comparison.destination import Destination
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.result import Progress
from etdtheory.simulator import Job, Settings, Stepsize, Sweep, TraceSettings, Variant
from etdtheory.simulator.stepsize import Constant
from etdtheory.theory.analysis import Analysis

OVERFLOWING = 1e100
"""A run beyond this has diverged, even if it has not overflowed yet."""

_WORK = 400_000_000
"""The default budget, in steps of a small problem."""
_CACHED_OUTCOMES = 100_000
_LARGEST_MOVE = 0.1
"""The share of a TD error that a typical step closes at the largest stepsize."""
_EXTREME = 1e130
"""Past it, the stepsizes to choose, or the squares of distances, would be no floats."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """Each public function makes one, and its parts derive theirs with `dataclasses.replace`."""

    analysis: Analysis
    variant: Variant = field(default_factory=Variant)
    budget: float = _WORK
    """About how many steps may be simulated, over all runs."""
    seed: int = 0
    threads: int | None = None
    radius: float = math.inf

    @property
    def problem(self) -> Problem:
        return self.analysis.problem

    @cached_property
    def gain(self) -> float:
        return sizes.gain(self.analysis)

    def in_ball(self, radius: float) -> "Experiment":
        """The same in a ball. Raises `NoAnswer` if floats cannot measure runs on this problem."""
        if len(self.analysis.span) and not 1 / _EXTREME < self.gain < _EXTREME:
            size = "large" if self.gain > 1 else "small"
            by = "" if self.analysis.weights.update is None else " and the update's weight"
            raise NoAnswer(
                f"The features, weighted by the interest{by}, are too {size} to choose a stepsize "
                "for. Rescale them to be nearer to 1."
            )
        theta = self.analysis.theta
        if theta is not None and 0 < np.abs(theta).max() < 1 / _EXTREME:
            raise NoAnswer("θ* is too small to measure distances from. Rescale the rewards.")
        return replace(self, radius=radius)

    def reseeded(self, offset: int) -> "Experiment":
        return replace(self, seed=self.seed + offset)

    def independent(self) -> "Experiment":
        """The same, on trajectories that no everyday seed gives."""
        return replace(self, seed=self.seed ^ 2**64)

    def largest_stepsize(self, destination: Destination) -> float:
        """Beyond this stepsize, even the mean ODE is a poor guide to single steps."""
        # A truncated update is shorter than the emphasis says.
        return _LARGEST_MOVE / max(destination.speed, 0 if self.variant.truncate else self.gain)

    def traces(self, steps: int, runs: int, burn_in: int = 0) -> TraceSettings:
        """The settings for runs of the traces alone."""
        algorithm, seed = self.analysis.weights.portable, self.seed
        return TraceSettings(
            algorithm=algorithm, steps=steps, runs=runs, burn_in=burn_in, seed=seed
        )

    def learner(
        self,
        stepsize: Stepsize | float,
        steps: int,
        runs: int,
        burn_in: int = 0,
        theta0: Floats | None = None,
    ) -> Settings:
        """The settings for runs of θ."""
        schedule = stepsize if isinstance(stepsize, Stepsize) else Constant(stepsize)
        ball = None if self.radius == math.inf else self.radius
        return self.traces(steps, runs, burn_in).learning(schedule, ball, self.variant, theta0)

    def run(
        self,
        *learners: Settings,
        record: int | Sequence[int] | None = 0,
        progress: Progress | None = None,
    ) -> Sweep:
        """Simulate the learners on the same trajectories. `record` is as for `simulate`."""
        return Job.of(self.problem, learners, record, self.threads).run(progress=progress)


def read_budget(budget: object, problem: Problem, variant: Variant, share: float = 1) -> float:
    """The user's budget, or this share of one that makes about the same work on any problem."""
    if budget is not None:
        return whole("budget", budget, 1)
    cost = 1 + (problem.n_features - 1) // 8 / 3
    if variant.perturbation:
        cost += problem.n_features / 4
    if len(problem.successor) > _CACHED_OUTCOMES:
        cost *= 3
    return int(_WORK / cost) * share


@dataclass
class Meter:
    """A progress function that hands out consecutive parts of itself, and so never goes back."""

    progress: Progress | None = None
    whole: float = 1
    """What the sizes of all the parts add up to."""
    handed_out: float = 0

    def __call__(self, done: float, total: float) -> None:
        if self.progress is not None:
            self.progress(round(1000 * done / max(total, 1)), 1000)

    def part(self, size: float, whole: float = 1) -> "Meter":
        """The meter of the next piece of work."""
        before, self.handed_out = self.handed_out, self.handed_out + size
        return Meter(
            lambda done, total: self((before + size * done / total) / self.whole, 1), whole
        )
