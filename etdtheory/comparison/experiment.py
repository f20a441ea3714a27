"""One learner on one problem: the settings that the theory and the runs have in common."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from etdtheory.comparison.destination import Destination, transition_share
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.result import Progress
from etdtheory.simulator import Runs, Sweep, sweep
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import choose_settings
from etdtheory.simulator.tables import sampler_of
from etdtheory.theory.analysis import Analysis

_WORK = 400_000_000
"""A default budget, in steps of a small problem."""
_CACHED_OUTCOMES = 100_000
_LARGEST_MOVE = 0.1
"""The share of a TD error that a typical step closes at the largest stepsize."""
_EXTREME = 1e130
"""Past it, the stepsizes to choose, or the squares of distances, would be no floats."""
_VISITS, _UNEVEN = 1000, 0.15
"""The visits to each state that show coverage, and the share of them that may be misplaced."""


@dataclass(frozen=True)
class Variant:
    """The paper's changes to the update: (3.3), (3.4) and (3.7)."""

    truncate: str | None
    K: float | None
    psi: str | None
    perturbation: float

    @staticmethod
    def read(problem: Problem, truncate: Any, K: Any, psi: Any, perturbation: Any = 0) -> "Variant":
        chosen = choose_settings(
            problem, stepsize=1, truncate=truncate, K=K, psi=psi, perturbation=perturbation
        )
        return Variant(chosen.truncate, chosen.K, chosen.psi, chosen.perturbation)


@dataclass(frozen=True, eq=False)
class Experiment:
    analysis: Analysis
    radius: float
    variant: Variant
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        if len(self.analysis.span) and not 1 / _EXTREME < self.gain < _EXTREME:
            size = "large" if self.gain > 1 else "small"
            raise NoAnswer(
                f"The features, weighted by the interest, are too {size} to choose a stepsize for. "
                "Rescale them to be nearer to 1."
            )
        theta = self.analysis.theta
        if theta is not None and 0 < np.abs(theta).max() < 1 / _EXTREME:
            raise NoAnswer("θ* is too small to measure distances from. Rescale the rewards.")

    def apart(self) -> "Experiment":
        """The same, on trajectories that no everyday seed gives."""
        return replace(self, seed=self.seed ^ 2**64)

    def run(self, **settings: Any) -> Runs:
        return self.sweep(**settings)[0]

    def sweep(self, **settings: Any) -> Sweep:
        algorithm = self.analysis.algorithm
        own: dict[str, Any] = {
            "algorithm": algorithm.name,
            "beta": algorithm.beta,
            "radius": self.radius,
            "seed": self.seed,
            "threads": self.threads,
        }
        return sweep(self.analysis.problem, **own | vars(self.variant) | settings)

    def covers(self, steps: int, burn_in: int, runs: int) -> bool:
        """Whether such runs visit the states about as often as the behavior chain does in the end.

        On a long and nearly deterministic cycle, short runs all see the same part of it, and
        neither their spread nor the predicted noise shows that anything is missing.
        """
        problem = self.analysis.problem
        needed = math.ceil(_VISITS * problem.n_states / (steps - burn_in))
        runs, visits = min(runs, needed), np.zeros(problem.n_states)
        longest = max(2**20, problem.n_states) // runs
        walk = Walk(sampler_of(problem), self.seed, range(runs))
        for first in range(0, steps, longest):
            states = walk.take(min(longest, steps - first)).states[:-1][max(burn_in - first, 0) :]
            visits += np.bincount(states.ravel(), minlength=problem.n_states)
        visits, d = visits[: problem.end], self.analysis.stationary[: problem.end]
        return bool(np.abs(visits / visits.sum() - d / d.sum()).sum() / 2 <= _UNEVEN)

    @cached_property
    def gain(self) -> float:
        """About the share of a TD error that an untruncated step closes, per unit of stepsize."""
        squares = self.analysis.problem.features.floats.power(2).sum(axis=1)
        return float(self.analysis.emphasis @ squares) / transition_share(self.analysis)

    def largest_stepsize(self, destination: Destination) -> float:
        """Beyond it, even the mean ODE is a poor guide to single steps."""
        # A truncated update is shorter than the emphasis says.
        return _LARGEST_MOVE / max(destination.speed, 0 if self.variant.truncate else self.gain)


def read_budget(budget: Any) -> int | None:
    return None if budget is None else whole("budget", budget, 1)


def default_budget(problem: Problem, variant: Variant) -> int:
    """Steps, over all runs, that make about the same work whatever the problem."""
    cost = 1 + (problem.n_features - 1) // 8 / 3
    if variant.perturbation:
        cost += problem.n_features / 4
    if len(problem.successor) > _CACHED_OUTCOMES:
        cost *= 3
    return int(_WORK / cost)


def part(progress: Progress | None, before: float, share: float) -> Progress | None:
    """The progress of a piece that is `share` of the work, with `before` of it already done."""
    if progress is None:
        return None
    return lambda done, total: progress(round(1000 * (before + share * done / max(total, 1))), 1000)
