"""One learner on one problem: the settings that the theory and the runs have in common."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.theory.analysis import Analysis

if TYPE_CHECKING:
    from etdtheory.simulator import Runs

_WORK = 400_000_000
"""A default budget, in steps of a small problem."""
_CACHED_OUTCOMES = 100_000


@dataclass(frozen=True)
class Variant:
    """The paper's changes to the update: (3.3), (3.4) and (3.7)."""

    truncate: str | None = None
    K: float | None = None
    psi: str = "scale"
    perturbation: float = 0.0


@dataclass(frozen=True, eq=False)
class Experiment:
    analysis: Analysis
    radius: float | None
    variant: Variant
    seed: int = 0
    threads: int | None = None

    def run(self, **settings: Any) -> "Runs":
        from etdtheory.simulator import simulate

        return simulate(self.analysis.problem, **self._settings | settings)

    def sweep(self, **settings: Any) -> "list[Runs]":
        from etdtheory.simulator import sweep

        return list(sweep(self.analysis.problem, **self._settings | settings))

    @property
    def _settings(self) -> dict[str, Any]:
        algorithm = self.analysis.algorithm
        return {
            "algorithm": algorithm.name,
            "beta": algorithm.beta,
            "radius": self.radius,
            "seed": self.seed,
            "threads": self.threads,
            **vars(self.variant),
        }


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
