"""How many steps the chain and the traces need to show their long-run behavior. Beyond the paper.

These are estimates, in floats, and serve only to withhold a verdict. One that floats cannot find
is infinite. All need Assumption 2.1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Array, Floats, MMatrix, Undecided
from etdtheory.algebra.floats.floating import Floating
from etdtheory.answer import YES, Answer
from etdtheory.simulator.kernel.branching import BRANCH_STEPS
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.model import Model
from etdtheory.theory.outcomes import Outcomes, feature_lengths
from etdtheory.theory.traces.moments import TraceMoments


class _SizeModel(Model):
    """With |φ| as the one feature, nothing cancels in e, and it bounds the true |e|."""

    @cached_property
    def Phi(self) -> Array:
        return self.arithmetic.constant(feature_lengths(self.problem)[0][:, None])


@dataclass(frozen=True, eq=False)
class TimeScales:
    analysis: Analysis

    @cached_property
    def _model(self) -> Model:
        return _SizeModel(self.analysis.weights, Floating())

    @property
    def finite_variance(self) -> Answer:
        assert self.analysis.traces is not None
        return self.analysis.traces.has_finite_variance

    @property
    def has_formulas(self) -> bool:
        """Whether the traces' second moments have any, which under a window they do not."""
        return self.analysis.weights.window is None

    @cached_property
    def memory(self) -> float:
        """The mean number of steps for which a term stays in F or in e, from the worst state."""
        model = self._model
        ones = model.arithmetic.constant(np.ones(model.problem.n_states))
        try:
            in_e, window = model.bootstrap.solve(ones).floats().max(), model.weights.window
            in_F = model.follow_on.solve(ones).floats().max() if window is None else window + 1
            return max(in_F, in_e)
        except Undecided:
            return math.inf

    @cached_property
    def poisson(self) -> MMatrix:
        """I − P°, for the behavior chain stopped on entering its likeliest state."""
        model, d = self._model, self.analysis.stationary
        lift, likeliest = model.arithmetic.constant, np.arange(len(d)) == d.argmax()
        P = model.chain(model.arithmetic.vector(model.problem.behavior))
        return model.arithmetic.m_matrix(P * lift(~likeliest), leak=P @ lift(likeliest))

    @cached_property
    def mixing(self) -> float:
        """How many of the behavior chain's steps its start misplaces: |Σₜ (law of Sₜ − d)|₁.

        The starts tried are the likeliest state, and the one that takes longest to reach it.
        """
        model, d = self._model, self.analysis.stationary
        lift, states = model.arithmetic.constant, np.arange(len(d))
        likeliest, stopped = states == d.argmax(), self.poisson
        try:
            farthest = states == stopped.solve(lift(np.ones_like(d))).floats().argmax()
            visits = stopped.solve_transposed(lift(np.c_[likeliest - d, farthest - d])).floats()
        except Undecided:
            return math.inf
        return float(np.abs(visits - np.outer(d, visits.sum(axis=0))).sum(axis=0).max())

    @property
    def burst(self) -> float:
        """For how many steps the terms of the update may stay alike."""
        return max(self.memory, self.mixing)

    @cached_property
    def _moments(self) -> list[tuple[Floats, Floats]]:
        """E[X; s] and E[X²; s], for X = F and X = |e|. It is empty if they cannot be found.

        F is in units of the largest interest, and e in those times the longest feature vector.
        """
        model, traces = self._model, self.analysis.traces
        assert traces is not None
        if not self.has_formulas:
            return []
        states = traces.follow_on.carry.states, traces.eligibility.own.carry.states
        moments, unit = TraceMoments(model, *states), model.weights.interest.floats.max()
        try:
            F, e = model.f.floats() / unit, moments.e.floats()[:, 0] / unit
            if self.finite_variance is not YES:
                return [(mean, np.where(mean > 0, np.inf, 0)) for mean in (F, e)]
            FF, ee = moments.FF.floats(), moments.e_squared(model.identity(1)).floats()
        except Undecided:
            return []
        return [(F, FF / unit / unit), (e, ee / unit / unit)]

    @cached_property
    def level(self) -> float:
        """E[X²]/E[X] for the larger trace X: about the level from which its mean comes."""
        return max((_ratio(XX.sum(), X.sum()) for X, XX in self._moments), default=math.inf)

    @cached_property
    def trace_rarity(self) -> float:
        """About how many steps pass between those that carry the mean of a trace X.

        That is E[X²]/E[X]², which is 1/p if X is 0 but for a chance of p.
        """
        return max((_ratio(XX.sum(), X.sum() ** 2) for X, XX in self._moments), default=math.inf)

    def update_rarity(self, longest_trace: float = math.inf) -> float:
        """The same for the terms of C and of b, and unless it is truncated for the trace too.

        `longest_trace` is what truncation leaves of |e|, in the unit of `_moments`.
        """
        if not self._moments:
            return math.inf
        (e, ee), rarities = self._moments[1], [0.0]
        if longest_trace < math.inf:
            e = np.minimum(e, longest_trace * self.analysis.stationary)
            ee = np.minimum(ee, longest_trace * e)
        else:
            rarities.append(self.trace_rarity)
        return max(*rarities, self._term_rarity(e, ee))

    @cached_property
    def root_rarity(self) -> float:
        """`trace_rarity` for reweighted runs, in which a rare interest is all that is left."""
        return max(
            (_ratio(self._branch_weight, X.sum()) for X, _ in self._moments), default=math.inf
        )

    @cached_property
    def branch_rarity(self) -> float:
        """`update_rarity` for reweighted runs, which meet rare rewards no more often."""
        if not self._moments:
            return math.inf
        e = self._moments[1][0]
        return max(self.root_rarity, self._term_rarity(e, self._branch_weight * e, by_target=True))

    @property
    def _branch_weight(self) -> float:
        """The most that a step on a branch counts, since long branches leave from few roots."""
        return max(self.memory / BRANCH_STEPS, 1)

    def _term_rarity(self, e: Floats, ee: Floats, by_target: bool = False) -> float:
        """Of the terms of C and b, given the trace's moments. The target's steps need no weight."""
        outcomes, rarities = Outcomes(self.analysis), []
        for sizes in outcomes.slopes, outcomes.rewards:
            sizes = sizes / (sizes.max() or 1)
            terms = outcomes.weights * sizes
            means = outcomes.by_state(outcomes.chances * terms)
            squares = outcomes.by_state(outcomes.chances * terms * (sizes if by_target else terms))
            rarities.append(_ratio(ee[squares > 0] @ squares[squares > 0], (e @ means) ** 2))
        return max(rarities)


def _ratio(above: Floats | float, below: Floats | float) -> float:
    return float(above / below) if below else math.inf if above else 1.0
