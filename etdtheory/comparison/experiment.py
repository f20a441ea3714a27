"""One learner on one problem: the settings that the theory and the runs have in common."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator import Runs, Sweep, sweep
from etdtheory.simulator.reading import whole
from etdtheory.simulator.settings import choose_settings
from etdtheory.theory.analysis import Analysis

_WORK = 400_000_000
"""A default budget, in steps of a small problem."""
_CACHED_OUTCOMES = 100_000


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

    @cached_property
    def gain(self) -> float:
        """About the share of a TD error that an untruncated step closes, per unit of stepsize."""
        squares = self.analysis.problem.features.floats.power(2).sum(axis=1)
        return float(self.analysis.emphasis @ squares)


def read_budget(budget: Any) -> int | None:
    return None if budget is None else whole("budget", budget, 1)


def default_budget(problem: Problem, variant: Variant) -> int:
    """Steps, over all runs, that make about the same work whatever the problem."""
    cost = 1 + (problem.n_features - 1) // 8 / 3
    if variant.perturbation:
        cost += problem.n_features / 2
    if len(problem.successor) > _CACHED_OUTCOMES:
        cost *= 3
    return int(_WORK / cost)


def part(progress: Progress | None, before: float, share: float) -> Progress | None:
    """The progress of a piece that is `share` of the work, with `before` of it already done."""
    if progress is None:
        return None
    return lambda done, total: progress(round(1000 * (before + share * done / max(total, 1))), 1000)
