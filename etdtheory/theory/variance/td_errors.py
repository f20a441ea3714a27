"""Sums of weighted TD errors δ = r + ahead(s′) − here(s), where here = Φθ and ahead = γΦθ.

In a matrix of them only the rewards need a pass over the transitions, and that pass serves every
θ. An arithmetic's own matrices hold only weights ≥ 0, so the signs are kept apart.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from etdtheory.algebra.arithmetic import Array
from etdtheory.theory.model import Model
from etdtheory.theory.variance.carry import ratio_weights

Signed = tuple[tuple[int, Array], ...]
"""A sum of matrices, each with its sign."""
_CACHED_OUTCOMES = 2**15


def reward_matrices(model: Model) -> tuple[Signed, Signed]:
    """Σ π°·p·ρ·r and Σ π°·p·ρ²·r, from each state to each next."""
    problem, arithmetic = model.problem, model.arithmetic
    by_choice = arithmetic.shared(problem.outcome_offsets, problem.reward)

    def of_sign(sign: int, *shares: Array) -> list[Array]:
        paid = problem.reward.floats > 0 if sign > 0 else problem.reward.floats < 0
        if not paid.any():
            return []
        if by_choice is not None:
            sizes = by_choice * arithmetic.constant(sign * paid[problem.outcome_offsets[:-1]])
            return [model.chain(share * sizes) for share in shares]
        kept = np.flatnonzero(paid)
        sizes = arithmetic.vector(problem.probability[kept]) * arithmetic.vector(
            problem.reward[kept]
        )
        sizes, choices = sizes if sign > 0 else -sizes, problem.outcome_choice[kept]
        ends = problem.outcome_state[kept], problem.successor[kept]
        return [arithmetic.square(*ends, x[choices] * sizes, problem.n_states) for x in shares]

    parts = {sign: of_sign(sign, model.target, ratio_weights(model, 2)) for sign in (1, -1)}
    first, second = (tuple((sign, both[k]) for sign, both in parts.items() if both) for k in (0, 1))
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
