"""Finding a truncated variant's rest point: computed where λ = 0, and otherwise from runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.doubts import Cause, sees_whole_chain
from etdtheory.comparison.estimates import CERTAINTY, Estimate, scatter
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.truncation.computed import computed_point
from etdtheory.comparison.truncation.mean_ode import Field, Sampled, outlasts_traces, sampling
from etdtheory.comparison.truncation.point import RestPoint
from etdtheory.comparison.truncation.region import UnmetLoss
from etdtheory.comparison.truncation.sampled import (
    increment_gaps,
    increment_point,
    sampled_gap,
    trace_point,
)
from etdtheory.errors import NoAnswer
from etdtheory.problem.arguments import read_seed
from etdtheory.result import Progress
from etdtheory.simulator import Variant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.truncation.field import truncated_field

__all__ = ["Locator", "RestPoint", "locate", "rest_point"]

MOST_DIRECTIONS = 200
"""Each run has an estimate of C_K for each K."""
_FEW_FEATURES = 16
_START_UP = 1e-4
"""Runs may lack this share of C or b just because their traces start empty."""


def rest_point(
    analysis: Analysis,
    variant: Variant,
    radius: float | str | None = None,
    budget: float | str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> RestPoint:
    """Find one variant's rest point, for the commands that show it beside their own results."""
    steps = read_budget(budget, analysis.problem, variant, share=1 / 4)
    limit, experiment = (
        analysis.limit_set(radius),
        Experiment(analysis, variant, steps, read_seed(seed)),
    )
    return locate(experiment.in_ball(limit.radius), limit, Meter(progress))


def locate(experiment: Experiment, limit: LimitSet, meter: Meter) -> RestPoint:
    """The rest point of the experiment's own variant."""
    assert experiment.variant.K is not None
    return Locator(experiment, limit).at(experiment.variant.K, meter)


@dataclass(frozen=True, eq=False)
class Locator:
    """Places the rest points of one kind of truncation, at any K. All K see the same runs."""

    experiment: Experiment
    limit: LimitSet
    _matrices: dict[float, tuple[Floats, Floats, float | None]] = field(default_factory=dict)
    """For each K that was asked for: each run's C_K and b_K, and the gap."""
    _unasked: dict[float, Sampled] = field(default_factory=dict)
    """What the runs gave for further K, in case they are asked for."""

    def __post_init__(self) -> None:
        if not len(self.experiment.analysis.span):
            raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")

    @cached_property
    def computes(self) -> bool:
        """Whether it needs no runs, at least for small K."""
        variant = self.experiment.variant
        with suppress(NoAnswer):
            found = truncated_field(self.experiment.analysis, variant.truncate, variant.psi)
            return not found.reward_sd.any()
        return False

    @property
    def shares_runs(self) -> bool:
        """Whether many K cost no more runs than one."""
        return self._field.is_reweighted and self.experiment.variant.truncate == "trace"

    @property
    def is_cheap(self) -> bool:
        """Whether one more K takes no runs of its own."""
        return self.computes or self.shares_runs

    def prepare(self, Ks: Sequence[float], meter: Meter, in_case: Sequence[float] = ()) -> None:
        """Sample these K together, if that is quicker than one by one.

        Those `in_case` come along where they cost far less than making the runs again would.
        """
        if not self.computes and self.shares_runs and not self._obstacle:
            n, psi = self.experiment.problem.n_features, self.experiment.variant.psi
            # Clipping looks up a level for each component, so there more K cost too much.
            self._sample(Ks, meter, in_case if n <= _FEW_FEATURES and psi == "scale" else ())

    def at(self, K: float, meter: Meter) -> RestPoint:
        cut = replace(self.experiment, variant=replace(self.experiment.variant, K=K))
        with suppress(NoAnswer):
            if self.computes:
                return computed_point(cut, self.limit)
        if self._obstacle:
            return RestPoint(self.limit, cut.variant, cause=self._obstacle)
        if cut.variant.truncate == "increment":
            gaps = increment_gaps(cut, [K]) if self._field.is_reweighted else {}
            return replace(increment_point(cut, self.limit, meter), sampled_gap=gaps.get(K))
        self._sample([K], meter)
        C, b, gap = self._matrices[K]
        return replace(trace_point(cut, self.limit, C, b), sampled_gap=gap)

    def sampled_gaps(self, Ks: Sequence[float]) -> dict[float, float | None]:
        """Upper confidence limits on sup|h̄_K − h̄|, at these K and any measured before."""
        if not self._field.is_reweighted or self._obstacle:
            return {}
        if not self.shares_runs:
            return {**increment_gaps(self.experiment, Ks)}
        self._sample(Ks, Meter())
        return {K: gap for K, (_, _, gap) in self._matrices.items()}

    @cached_property
    def _field(self) -> Field:
        return Field(self.experiment)

    @cached_property
    def _obstacle(self) -> Cause | None:
        """Why runs can tell nothing, if they cannot."""
        if (size := len(self._field.directions)) > MOST_DIRECTIONS:
            raise NoAnswer(
                f"A truncated variant's rest point is estimated for up to {MOST_DIRECTIONS} "
                f"independent features, and this problem has {size:,}."
            )
        first = sampling(self.experiment, self.experiment.budget / 3)
        if not sees_whole_chain(self.experiment, first.steps, first.burn_in, first.runs):
            return Cause.UNSEEN_STATES
        return None if outlasts_traces(self.experiment) else Cause.LONG_MEMORY

    def _sample(self, Ks: Sequence[float], meter: Meter, in_case: Sequence[float] = ()) -> None:
        experiment, analysis = self.experiment, self.experiment.analysis
        new = [K for K in dict.fromkeys(Ks) if K not in self._matrices]
        if lacking := [K for K in new if K not in self._unasked]:
            lacking += in_case
            self._unasked.update(zip(lacking, self._field.matrices(lacking, meter), strict=True))
        for K in new:
            C, b, lost = self._unasked.pop(K)
            if lost is None:
                self._matrices[K] = C, b, None
            elif _lacks(C + lost[0], analysis.C) or _lacks(b + lost[1], analysis.b):
                gap = sampled_gap(analysis.C - C, analysis.b - b, self.limit.radius)
                self._matrices[K] = C, b, gap
            else:
                # A margin allows for what K keeps of an unmet event, so no more may be lost of it.
                bound = replace(experiment.variant, K=K).bound(analysis.problem.n_features)
                is_covered = self._unmet.traces.max() <= 2 * bound
                # For a large K, the little that is lost of the known C and b is easier to measure.
                if is_covered and scatter(lost[0]) <= scatter(C) and scatter(lost[1]) <= scatter(b):
                    C, b = analysis.C - lost[0], analysis.b - lost[1]
                self._matrices[K] = C, b, sampled_gap(*lost, self.limit.radius) + self._unmet.gap(K)

    @cached_property
    def _unmet(self) -> UnmetLoss:
        experiment = replace(self.experiment, radius=self.limit.radius)
        return UnmetLoss(experiment, sampling(experiment, experiment.budget))


def _lacks(samples: Floats, known: Floats) -> bool:
    """Whether the runs' mean is farther from its known value than their spread explains."""
    found = Estimate(samples)
    allowed = found.margin(CERTAINTY) + _START_UP * np.linalg.norm(known)
    return bool(np.linalg.norm(found.mean - known) > allowed)
