"""Whether the traces F and e are bounded, and whether their variance is finite. Beyond the paper.

Answers are proven. Tail indices and spectral radii are floating-point estimates.
Nothing is computed until it is asked for. All of it needs Assumption 2.1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Array, Mask, Undecided
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.result import Record
from etdtheory.theory import graphs
from etdtheory.theory.model import Model
from etdtheory.theory.traces import cancellation
from etdtheory.theory.traces.carry import Carry
from etdtheory.theory.traces.growth import Growth
from etdtheory.theory.traces.moments import follow_on_squares, windowed_squares


@dataclass(frozen=True)
class Cycle:
    """Transitions that can repeat for ever, and make a trace grow without bound if they do.

    Attributes:
        states, actions: The states, and the action taken in each. The last leads back to the first.
        product: The product of the gains along the cycle.
        grows: Whether that is above 1. If not it is exactly 1, and each round adds to the trace.
    """

    states: tuple[str, ...]
    actions: tuple[str, ...]
    product: float
    grows: bool


def _growing_cycle(carry: Carry, sources: Mask) -> Cycle | None:
    problem, edges = carry.model.problem, carry.gains.growing_cycle(sources)
    if edges is None:
        return None
    choices, product = problem.outcome_choice[carry.looping[edges]], carry.gains.product(edges)
    return Cycle(
        tuple(problem.states[s] for s in problem.choice_state[choices].tolist()),
        tuple(problem.actions[a] for a in problem.choice_action[choices].tolist()),
        float(product) if product < 10**300 else math.inf,
        product > 1,
    )


class Trace(Record, ABC):
    """What is known of one trace. `finite_variance` and `bounded` are None where undecided."""

    json_keys = "finite_variance bounded tail_index cycle"

    @property
    @abstractmethod
    def has_finite_variance(self) -> Answer: ...

    @property
    @abstractmethod
    def is_bounded(self) -> Answer: ...

    @property
    def finite_variance(self) -> bool | None:
        return self.has_finite_variance.value

    @property
    def bounded(self) -> bool | None:
        return self.is_bounded.value


@dataclass(frozen=True, eq=False)
class PositiveTrace(Trace):
    """A trace to which the sources add positive amounts, so that nothing cancels."""

    carry: Carry
    sources: Mask
    window: int | None = None
    """If there is one, the trace is a sum of few terms, and so is bounded whatever its gains."""

    @property
    def has_finite_variance(self) -> Answer:
        return self.carry.contracts if self.window is None else YES

    @cached_property
    def growth(self) -> Growth:
        return Growth(self.carry)

    @cached_property
    def _search(self) -> tuple[Answer, Cycle | None]:
        if self.window is not None:
            return YES, None
        try:
            # A few states of a dense chain have cycles enough, and far fewer transitions.
            early = self.carry.is_dense and _growing_cycle(self.carry.steepest(), self.sources)
            cycle = early or _growing_cycle(self.carry, self.sources)
        except Undecided:
            return UNDECIDED, None
        return Answer(cycle is None), cycle

    @property
    def is_bounded(self) -> Answer:
        return NO if self.has_finite_variance is NO else self._search[0]

    @property
    def cycle(self) -> Cycle | None:
        """The witness, if the trace is unbounded."""
        return self._search[1]

    @cached_property
    def tail_index(self) -> float | None:
        """Moments below this order are finite: inf if all are, and None if it was not found."""
        if self.is_bounded is YES:
            return math.inf
        try:
            if self.cycle is None:
                return None
            # A cycle that only adds can hide another that multiplies.
            nowhere = np.zeros_like(self.sources)
            if not self.cycle.grows and self.carry.gains.growing_cycle(nowhere) is None:
                return math.inf
            return self.growth.tail_index()
        except Undecided:
            return None

    @cached_property
    def spectral_radius(self) -> float | None:
        """An estimate of W₂'s, or None if it was not found or a window makes it of no account."""
        try:
            return self.growth.radius if self.window is None else None
        except Undecided:
            return None


class FollowOn(PositiveTrace):
    """The follow-on trace F.

    Attributes:
        finite_variance, bounded: These are proven, or None where they are undecided.
        mean, second_moment: The stationary E[F], and E[F²] if it is finite.
    """

    json_keys = f"mean second_moment {Trace.json_keys} spectral_radius"

    @cached_property
    def moments(self) -> tuple[Array, Array | None]:
        """E[F], and E[F²] if it is finite, in the model's arithmetic."""
        carry, second = self.carry, None
        with suppress(Undecided):
            if self.window is not None:
                second = windowed_squares(carry.model, carry.matrix(2), self.window).sum()
            elif self.has_finite_variance is YES:
                second = follow_on_squares(carry).sum()
        return carry.model.f.sum(), second

    @property
    def mean(self) -> float:
        return float(self.moments[0].floats())

    @property
    def second_moment(self) -> float | None:
        return None if self.moments[1] is None else float(self.moments[1].floats())


@dataclass(frozen=True, eq=False)
class Eligibility(Trace):
    """The eligibility trace e, which inherits the tail of F, and has gains cγλ of its own."""

    model: Model
    follow_on: FollowOn

    @cached_property
    def featured(self) -> Mask:
        features = self.model.problem.features
        counts = np.concatenate([[0], np.cumsum(features.values.support)])
        return np.diff(counts[features.offsets]) > 0

    @cached_property
    def inherited(self) -> PositiveTrace:
        """The part of F that enters e, which it does where λ < 1 and φ ≠ 0."""
        F = self.follow_on
        carry = F.carry.upstream(self.featured & self.model.weights.lambda_.complement().support)
        return F if carry is F.carry else PositiveTrace(carry, F.sources, F.window)

    @cached_property
    def own(self) -> PositiveTrace:
        """What e would be if M were bounded and no terms cancelled."""
        sources = self.featured & graphs.emphasized(self.model.weights)
        return PositiveTrace(Carry.of(self.model, "c").downstream(sources), sources)

    @cached_property
    def _one_signed(self) -> PositiveTrace:
        own = self.own
        sources = cancellation.one_signed(self.model, own.sources)
        # Without interest, what a source adds can fade from one round of a cycle to the next.
        steady = sources & self.model.weights.interest.support
        same = (steady == own.sources).all()
        return own if same else PositiveTrace(own.carry.downstream(sources), steady)

    @cached_property
    def _scattered(self) -> PositiveTrace:
        carry = self.own.carry.downstream(cancellation.scattered(self.model))
        return PositiveTrace(carry, np.zeros_like(carry.states))

    @property
    def _below_follow_on(self) -> bool:
        """Whether |e| ≤ F·max|φ|, as under ETD(λ), since the two traces have one weight and γ."""
        weights = self.model.weights
        alike = weights.follow_on is weights.eligibility and weights.decay is weights.problem.gamma
        return alike and weights.window is None

    def _answer(self, ask: Callable[[PositiveTrace], Answer]) -> Answer:
        if self._below_follow_on and ask(self.follow_on) is YES:
            return YES
        if (inherited := ask(self.inherited)) is NO:
            return NO
        if (own := ask(self.own)) is not NO:
            return inherited & own
        return NO if ask(self._one_signed) is NO or ask(self._scattered) is NO else UNDECIDED

    @cached_property
    def has_finite_variance(self) -> Answer:
        return self._answer(lambda trace: trace.has_finite_variance)

    @cached_property
    def is_bounded(self) -> Answer:
        return self._answer(lambda trace: trace.is_bounded)

    @property
    def cycle(self) -> Cycle | None:
        """The witness, if e is unbounded."""
        if self.is_bounded is not NO:
            return None
        return self.inherited.cycle or self._one_signed.cycle or self._scattered.cycle

    @cached_property
    def tail_index(self) -> float | None:
        """Moments below this order are finite. If terms cancel, higher ones may be too."""
        if self.is_bounded is YES:
            return math.inf
        index = self.inherited.tail_index
        if index is None:
            return None
        # Where e's gains are at most F's, they matter only if F does not enter e everywhere.
        if self._below_follow_on and self.inherited is self.follow_on:
            return index
        return None if self.own.tail_index is None else min(index, self.own.tail_index)


@dataclass(frozen=True, eq=False)
class Traces:
    follow_on: FollowOn
    eligibility: Eligibility

    @property
    def has_finite_variance(self) -> Answer:
        """Of the two traces together."""
        first = self.follow_on.has_finite_variance
        return NO if first is NO else first & self.eligibility.has_finite_variance

    @property
    def finite_variance(self) -> bool | None:
        """The same for users' programs, with None for undecided."""
        return self.has_finite_variance.value


def trace_verdicts(model: Model) -> Traces:
    weights = model.weights
    carry = Carry.of(model, "u").within(graphs.followed(weights))
    follow_on = FollowOn(carry, weights.interest.support, weights.window)
    return Traces(follow_on, Eligibility(model, follow_on))
