"""Sums of weighted TD errors δ = r + ahead(s′) − here(s), where here = Φθ and ahead = γΦθ.

In a matrix of them only the rewards need a pass over the transitions, and that pass serves every
θ. An arithmetic's own matrices hold only weights ≥ 0, so the signs are kept apart.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from etdtheory.algebra.arithmetic import Array
from etdtheory.theory.carry import ratio_weights
from etdtheory.theory.model import Model

Signed = tuple[tuple[int, Array], ...]
"""A sum of matrices, each with its sign."""
_CACHED_OUTCOMES = 2**15


@dataclass(frozen=True, eq=False)
class Rewards:
    model: Model

    @cached_property
    def _by_choice(self) -> Array | None:
        problem = self.model.problem
        return self.model.arithmetic.shared(problem.outcome_offsets, problem.reward)

    @cached_property
    def _values(self) -> Array:
        """One for each choice if the next state makes no difference, and else for each outcome."""
        each = self._by_choice
        return self.model.arithmetic.vector(self.model.problem.reward) if each is None else each

    def _weighted(self, shares: Array, values: Array) -> Array:
        model, problem = self.model, self.model.problem
        if self._by_choice is not None:
            return model.chain(shares * values)
        chances = model.arithmetic.vector(problem.probability)
        return model.transitions(shares[problem.outcome_choice] * chances * values)

    @cached_property
    def matrices(self) -> tuple[Signed, Signed]:
        """Σ π°·p·ρ·r and Σ π°·p·ρ²·r."""
        model, problem = self.model, self.model.problem
        floats = problem.reward.floats
        if self._by_choice is not None:
            floats = floats[problem.outcome_offsets[:-1]]
        parts = [
            (sign, self._values * model.arithmetic.constant(sign * where))
            for sign in (1, -1)
            if (where := sign * floats > 0).any()
        ]
        first, second = (
            tuple((sign, self._weighted(shares, part)) for sign, part in parts)
            for shares in (model.target, ratio_weights(model, 2))
        )
        return first, second


@dataclass(frozen=True, eq=False)
class TdErrors:
    """The matrix rewards + W·diag(ahead) − diag(here)·W."""

    rewards: Signed
    W: Array
    ahead: Array
    here: Array

    @property
    def T(self) -> "TdErrors":
        rewards = tuple((sign, part.T) for sign, part in self.rewards)
        return TdErrors(rewards, self.W.T, -self.here, -self.ahead)

    def __matmul__(self, Y: Array) -> Array:
        if len(Y.shape) == 1:
            return (self @ Y[:, None])[:, 0]
        total = self.W @ (Y * self.ahead[:, None]) - (self.W @ Y) * self.here[:, None]
        for sign, part in self.rewards:
            total = total + part @ Y if sign > 0 else total - part @ Y
        return total


def squared_errors(model: Model, ahead: Array, here: Array, rewards: bool) -> Array:
    """Σ π°·p·ρ²·E[δ²] from each state, a few states at a time so that the work stays in cache.

    Each δ is formed before it is squared: the square's terms would cancel where δ is small.
    """
    problem, arithmetic, lift = model.problem, model.arithmetic, model.arithmetic.vector
    shares, offsets = ratio_weights(model, 2), problem.outcome_offsets[problem.choice_offsets]
    chances, means = lift(problem.probability), lift(problem.reward) if rewards else None
    deviations = lift(problem.reward_sd) if rewards and problem.reward_sd.support.any() else None
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _CACHED_OUTCOMES))
    sums = []
    for first, last in pairwise(np.unique([*cuts, problem.n_states]).tolist()):
        part = slice(offsets[first], offsets[last])
        states, successors, choices = (
            index[part].astype(np.intp)
            for index in (problem.outcome_state, problem.successor, problem.outcome_choice)
        )
        delta = ahead[successors] - here[states]
        delta = delta if means is None else delta + means[part]
        squares = delta * delta
        if deviations is not None:
            squares = squares + deviations[part] * deviations[part]
        weighted = shares[choices] * chances[part] * squares
        sums.append(arithmetic.sum_by(states - first, weighted, last - first)[None, :])
    return arithmetic.hstack(sums)[0]
