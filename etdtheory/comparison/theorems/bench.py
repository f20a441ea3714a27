"""One problem and one set of settings, with the sizes that every measurement works from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.experiment import Experiment, Variant
from etdtheory.comparison.truncation.rest_point import RestPoint, estimate
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator import Steps, Stepsize, stream
from etdtheory.simulator.threads import Tally, in_threads, read_threads, split
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import LimitSet

_BATCHES = 4
"""Fixed, so that sums are taken in the same order whatever the number of threads."""


class Gatherer(Protocol):
    """Keeps a few numbers for each run of a batch, as their steps go by."""

    def add(self, piece: Steps) -> None: ...

    def rows(self) -> Floats:
        """What was gathered, with the runs on the first axis."""


@dataclass(frozen=True, eq=False)
class Bench:
    analysis: Analysis
    variant: Variant
    given_radius: Any
    given_delta: float | None
    stepsize: Stepsize | None
    m: int
    runs: int
    budget: int
    """About how many steps of the kernel a measurement may cost."""
    seed: int
    threads: int | None
    progress: Progress | None

    @property
    def problem(self) -> Problem:
        return self.analysis.problem

    @cached_property
    def limit(self) -> LimitSet:
        return self.analysis.limit_set(self.given_radius)

    @cached_property
    def experiment(self) -> Experiment:
        return Experiment(self.analysis, self.limit.radius, self.variant, self.seed, self.threads)

    @cached_property
    def untruncated(self) -> Destination:
        return Destination.of(self.limit)

    @cached_property
    def target(self) -> Destination:
        """Where these runs go. It sets the time scales."""
        if self.variant.truncate is None:
            return self.untruncated
        if self.rest.destination is None:
            raise NoAnswer(
                f"With K = {self.variant.K:g} the truncated variant has no known rest point, so "
                f"there is nothing to measure its runs against. {self.rest.reason} The result "
                "holds only for a large enough K, which with heavy-tailed traces can be beyond any "
                "run. `etdtheory truncation` shows what each K does."
            )
        return self.rest.destination

    @cached_property
    def rest(self) -> RestPoint:
        return self.rest_at(self.variant.K)

    def rest_at(self, K: float | None) -> RestPoint:
        # A seed of its own keeps the estimate independent of the runs that are held against it.
        variant = replace(self.variant, K=K, perturbation=0)
        experiment = replace(self.experiment, variant=variant).apart()
        return estimate(experiment, self.limit, self.budget / 16)

    @cached_property
    def delta(self) -> float:
        return self.given_delta or float(f"{self.untruncated.scale / 10:.2g}")

    @cached_property
    def far_starts(self) -> Floats:
        """The two ends of a diameter of the ball, in W, and through θ* where that is not 0."""
        theta, span = self.analysis.theta, self.analysis.span
        direction = theta if theta is not None and theta.any() else span.sum(axis=0)
        return np.outer([1, -1], direction / np.linalg.norm(direction) * self.limit.radius)

    @cached_property
    def start(self) -> Floats:
        """θ₀, unless that is near θ* already: runs that never moved would then pass."""
        given = self.untruncated.start
        for start in given, np.zeros_like(given), self.far_starts[1]:
            if self.distance(start) > self.delta:
                return start
        raise ProblemError(
            f"delta: the whole ball is within {self.delta:g} of θ*, so no run could fail. "
            "Take a smaller one."
        )

    @cached_property
    def settling(self) -> float:
        """The time on the ODE's clock after which the start has left no mark."""
        return self.target.settling_time / 3

    @cached_property
    def largest_stepsize(self) -> float:
        return self.experiment.largest_stepsize(self.target)

    def distance(self, thetas: Floats) -> Floats:
        """From θ*, or without Assumption 2.2 from the flat of solutions."""
        if self.analysis.theta is None:
            raise NoAnswer("Cθ + b = 0 has no solution to measure distances from.")
        offsets = thetas - self.analysis.theta
        if len(self.analysis.null_directions):
            offsets = offsets @ self.analysis.span.T
        return np.sqrt(np.einsum("...j,...j", offsets, offsets))

    @property
    def trace_settings(self) -> dict[str, Any]:
        algorithm = self.analysis.algorithm
        return {
            "algorithm": algorithm.name,
            "beta": algorithm.beta,
            "seed": self.seed,
            "runs": self.runs,
        }

    def gather(self, gatherer: Callable[[int], Gatherer], **settings: Any) -> Floats:
        """Stream the runs past a gatherer for each batch. No trajectory is stored."""
        settings = self.trace_settings | settings
        batches = split(range(settings["runs"]), _BATCHES)
        gatherers = {batch: gatherer(len(batch)) for batch in batches}

        def work(batch: range) -> Tally:
            for piece in stream(self.problem, only=batch, **settings):
                with np.errstate(all="ignore"):  # Overflow shows in what is gathered.
                    gatherers[batch].add(piece)
                yield piece.F.size

        watched = settings["runs"] * (settings["steps"] - settings.get("skip", 0))
        in_threads(work, batches, read_threads(self.threads), self.progress, watched)
        return np.concatenate([each.rows() for each in gatherers.values()])
