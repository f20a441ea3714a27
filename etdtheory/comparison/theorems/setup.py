"""One problem and one set of settings, with the sizes that every measurement works from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.doubts import AMPLE, Doubt, slow_chain
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.sizes import distance_from_solutions
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.truncation.mean_ode import sampling
from etdtheory.comparison.truncation.point import scale_of
from etdtheory.comparison.truncation.reach import Reach, reach
from etdtheory.comparison.truncation.rest_point import Locator, RestPoint
from etdtheory.comparison.truncation.tail import Tail, eligibility_tail, follow_on_tail
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import significant
from etdtheory.problem import Problem
from etdtheory.simulator import Stepsize, TraceSettings, Variant, has_reweighted_runs
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.outcomes import feature_lengths
from etdtheory.theory.truncation.capped import LARGEST_K

_REST_SHARE = 1 / 16
"""Each estimate of a truncated variant's rest point gets this share of the budget."""
_MOST_TURNS = 30
"""A path that turns by more radians than this in one decay time takes too long to integrate."""
_TAIL_SHARE = 1 / 100
_COST_OF_MEANS = 100
"""The steps of the budget for each step of ordinary runs that counts toward a mean."""


@dataclass(frozen=True, eq=False)
class Center:
    """A point, or a flat, near which the iterates should gather."""

    name: str
    distance: Callable[[Floats], Floats]
    margin: float
    """How far the true one may be from it."""
    needs_large_K: bool = False


@dataclass(frozen=True, eq=False)
class Setup:
    experiment: Experiment
    """Its budget is for each measurement. It has no ball yet, as many results need none."""
    scales: TimeScales | None
    """This is None unless Assumption 2.1 holds."""
    given_radius: float | str | None
    given_delta: float | None
    stepsize: Stepsize | None
    m: int
    runs: int
    meter: Meter

    @property
    def analysis(self) -> Analysis:
        return self.experiment.analysis

    @property
    def problem(self) -> Problem:
        return self.experiment.problem

    @property
    def variant(self) -> Variant:
        return self.experiment.variant

    @property
    def budget(self) -> int:
        return int(self.experiment.budget)

    def with_variant(self, variant: Variant) -> "Setup":
        return replace(self, experiment=replace(self.experiment, variant=variant))

    @cached_property
    def trace_units(self) -> tuple[float, float]:
        """The largest first F, and the length of the longest first e. Traces are measured in these.

        In a common unit, the scale of the features would decide which of the two is seen at all.
        """
        interest = float(self.analysis.weights.interest.floats.max())
        return interest, interest * feature_lengths(self.problem)[1]

    @cached_property
    def reweights(self) -> bool:
        """Whether means of the traces need reweighted runs, as ordinary ones cannot meet them."""
        problem, assumptions = self.problem, self.analysis.assumptions
        if not has_reweighted_runs(self.analysis.algorithm) or assumptions.coverage.answer is NO:
            return False
        if np.array_equal(problem.target.floats, problem.behavior.floats):
            return False
        if self.scales is None:  # Ordinary runs would not even show that the means grow.
            return assumptions.termination.answer is NO
        budget = max(self.budget, read_budget(None, problem, self.variant))
        return AMPLE * self.scales.trace_rarity > budget / (_COST_OF_MEANS * self.runs)

    @property
    def may_have_heavy_tails(self) -> bool:
        return self.scales is not None and self.scales.finite_variance is not YES

    @cached_property
    def tails(self) -> tuple[Tail | None, Tail | None]:
        """The laws of F and of |e|, independent of the runs that are judged."""
        experiment = replace(self.experiment.independent(), budget=self.budget * _TAIL_SHARE)
        return follow_on_tail(experiment), eligibility_tail(experiment)

    @cached_property
    def reach(self) -> Reach | None:
        """What ordinary runs need in order to come within δ, if they may have heavy tails."""
        if not self.may_have_heavy_tails:
            return None
        tolerance, steps = self.delta / scale_of(self.limit), max(self.budget // self.runs, 1)
        longest = self.longest_trace(self.variant.K) * self.trace_units[1]
        return reach(self.constrained.independent(), self.limit, tolerance, steps, longest=longest)

    @cached_property
    def usual_traces(self) -> TraceSettings:
        return self.experiment.traces(0, self.runs)

    @cached_property
    def far_traces(self) -> TraceSettings:
        """Runs whose first traces are a hundred times the usual."""
        n, (F, e) = self.problem.n_features, self.trace_units
        return replace(self.usual_traces, F0=np.array(100 * F), e0=np.full(n, 100 * e / np.sqrt(n)))

    @cached_property
    def limit(self) -> LimitSet:
        return self.analysis.limit_set(self.given_radius)

    @cached_property
    def constrained(self) -> Experiment:
        return self.experiment.in_ball(self.untruncated.radius)

    @cached_property
    def untruncated(self) -> Destination:
        self.analysis.require_dynamics()
        if self.analysis.theta is None:
            raise NoAnswer(self.analysis.why_no_solution)
        return Destination.of(self.limit)

    @cached_property
    def destination(self) -> Destination:
        """Where these runs go, as far as is known. It sets the times on the ODE's clock."""
        own = self.rest.destination if self.variant.truncate else None
        return own or self.untruncated

    @cached_property
    def bias_Ks(self) -> Floats:
        """From K/4 to 16K, or further to `ample_K`, or else to K²."""
        K = self.variant.K
        assert K is not None
        far = self.ample_K if self.ample_K < math.inf else K * K if self.reweights else 0
        top = min(max(16 * K, significant(min(far, LARGEST_K), 1)), LARGEST_K)
        return np.minimum([K / 4, K, max(top / 4, 4 * K), top], top / np.array([64, 16, 4, 1]))

    @property
    def ample_K(self) -> float:
        """A K that leaves nearly every trace whole."""
        K = self.variant.K
        assert K is not None and self.scales is not None
        return 100 * self.scales.level * K / self.longest_trace(K)

    @cached_property
    def locator(self) -> Locator:
        """One set of runs serves the variant's own K and all those of the bias."""
        assert self.variant.K is not None
        # A seed of its own keeps the estimate independent of the runs that are held against it.
        variant, apart = replace(self.variant, perturbation=0), self.constrained.independent()
        experiment = replace(apart, variant=variant, budget=self.budget * _REST_SHARE)
        locator = Locator(experiment, self.limit)
        locator.prepare(sorted({self.variant.K, *self.bias_Ks.tolist()}), Meter())
        return locator

    @cached_property
    def rest(self) -> RestPoint:
        assert self.variant.K is not None
        return self.locator.at(self.variant.K, Meter())

    @property
    def doubts_on_rest(self) -> list[Doubt]:
        """A rest point's margin allows for rare events, but not for a start that has not faded."""
        return slow_chain(self.scales, sampling(self.experiment, self.budget * _REST_SHARE).steps)

    def longest_trace(self, K: float | None, on_trace: bool = False) -> float:
        """About the longest e that this K leaves whole, in the unit of `trace_units`.

        K is the variant's kind of bound, unless it is said to be `on_trace`.
        """
        if K is None:
            return math.inf
        longest = K * math.sqrt(self.problem.n_features) / self.trace_units[1]
        if on_trace or self.variant.truncate == "trace":
            return longest
        td_error = self.untruncated.scale * feature_lengths(self.problem)[1]
        return longest / td_error

    @cached_property
    def delta(self) -> float:
        return self.given_delta or significant(self.untruncated.scale / 10, 2)

    def distance(self, thetas: Floats) -> Floats:
        return distance_from_solutions(self.analysis, thetas)

    @cached_property
    def centers(self) -> list[Center]:
        """θ*, and beside it a truncated variant's own rest point, if one was found."""
        truncated = self.variant.truncate is not None
        centers = [Center("θ*", self.distance, self.untruncated.uncertainty, truncated)]
        if truncated and self.rest.margin is not None:
            centers.append(Center("the variant's rest point", self.rest.distance, self.rest.margin))
        return centers

    @cached_property
    def far_starts(self) -> Floats:
        """The two ends of a diameter of the ball, in W, and through θ* where that is not 0."""
        theta, span = self.analysis.theta, self.analysis.span
        direction = theta if theta.any() else span.sum(axis=0)
        return np.outer([1, -1], direction / np.linalg.norm(direction) * self.limit.radius)

    @cached_property
    def start(self) -> Floats:
        """θ₀, unless that is near a center already: runs that never moved would then pass."""
        given = self.untruncated.start
        for deltas in 2, 1:
            for start in given, np.zeros_like(given), *self.far_starts[::-1]:
                if all(center.distance(start) > deltas * self.delta for center in self.centers):
                    return start
        raise ProblemError(
            f"delta: every start is within {self.delta:g} of where the runs should end, so no run "
            "could fail. Take a smaller one."
        )

    @cached_property
    def settling(self) -> float:
        """The time on the ODE's clock that brings every start within δ/10 of where it ends.

        Eigenvalues give the least that it can be. Where values travel along a chain, it is longer.
        """
        destination, early = self.destination, self.destination.early_path
        least = math.log(20 * self.limit.radius / self.delta) / destination.rate
        times = (least + (2 * early.times[-1] if early else 0)) * np.geomspace(1, 1024, 31)
        modes = np.linalg.eigvals(destination.linearized(destination.main)[1])
        if (np.abs(modes.imag) > _MOST_TURNS * np.abs(modes.real)).any():
            return float(times[0])
        late = np.zeros(len(times), dtype=bool)
        for start in self.start, self.far_starts[1]:
            path = replace(destination, start=start, early_path=None).path(times)
            lags = np.linalg.norm(destination.offsets(path), axis=1)
            elsewhere = 0 if destination.is_only_one else lags[-1]
            late |= lags > self.delta / 10 + elsewhere
        return float(times[np.flatnonzero(late[:-1]).max(initial=-1) + 1])

    @cached_property
    def largest_stepsize(self) -> float:
        return self.constrained.largest_stepsize(self.destination)
