"""The TD errors δ at a fixed θ, and their squares, summed over transitions with any weights."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from etdtheory.algebra.arithmetic import Array
from etdtheory.algebra.rounding import SMALL
from etdtheory.theory.model import Model

Signed = tuple[tuple[int, Array], ...]
"""A sum of matrices, each with its sign. An arithmetic's own matrices hold only entries ≥ 0."""
_CACHED_OUTCOMES = 2**15
_MOST_CANCELLATION = 100
_LARGE_OFFSET = 4
"""How many times their range the rewards must lie from 0 for a level to be taken off them."""


@dataclass(frozen=True, eq=False)
class Rewards:
    """The part of the TD errors that does not depend on θ."""

    model: Model
    _made: dict[str, Signed] = field(default_factory=dict, init=False)

    @cached_property
    def level(self) -> Array | None:
        """In floats, a number below all rewards, if they share a large offset.

        The values then have an offset too, which cancels it in δ. A sum that kept the two apart
        would multiply the error in whatever δ weighs by both.
        """
        arithmetic, rewards = self.model.arithmetic, self.model.problem.reward
        if not arithmetic.rounds or rewards.worst_error > 1e-9:
            return None
        low, high = float(rewards.floats.min()), float(rewards.floats.max())
        # This margin keeps each r − level far above its own rounding.
        margin = max(high - low, 1e-8 * abs(low))
        if not SMALL < _LARGE_OFFSET * margin < min(abs(low), abs(high)):
            return None
        return arithmetic.constant(np.array(low - margin))

    def matrices(self, letters: str) -> Signed:
        """Σ π°·p·x·(r − level) from each state to each next, for the product x of these weights."""
        model = self.model
        if (key := model.weights.canonical(letters)) not in self._made:
            self._made[key] = _reward_matrices(model, model.shares(letters), self.level)
        return self._made[key]

    @cached_property
    def squares(self) -> Array | None:
        """Σ π°·w²·E[(r − level)²] from each state, if no reward depends on the next state."""
        model, problem = self.model, self.model.problem
        mean, deviation = (
            model.arithmetic.shared(problem.outcome_offsets, numbers)
            for numbers in (problem.reward, problem.reward_sd)
        )
        if mean is None or deviation is None:
            return None
        mean = mean if self.level is None else mean - self.level
        squares = model.shares("ww") * (mean * mean + deviation * deviation)
        return model.arithmetic.sum_by(problem.choice_state, squares, problem.n_states)


class TdErrors:
    """δ = r + `ahead`(s′) − `here`(s). Without `rewards`, r is 0."""

    def __init__(self, model: Model, theta: Array, rewards: Rewards | None) -> None:
        self.model, self.rewards = model, rewards
        self.here = model.Phi @ theta
        self.ahead = model.gamma * self.here

    def expected(self) -> Array:
        """Σ π°·p·w·δ from each state."""
        change = self.model.change(self.here[:, None])[:, 0]
        return change + self.model.r_w if self.rewards else change

    def weighted(self, letters: str) -> "_Weighted":
        """Σ π°·p·x·δ from each state to each next, for the product x of these weights."""
        paid = self.rewards.matrices(letters) if self.rewards else ()
        offset = self.rewards and self.rewards.level is not None
        ends = self._centered() if offset else (self.ahead, self.here)
        return _Weighted(paid, self.model.weighted(letters), *ends)

    def _centered(self) -> tuple[Array, Array]:
        """An `ahead` and a `here` that give δ from r − level, and cancel least."""
        # A mean would follow one rare state with a huge value, and drown the others' digits.
        values, d = self.here.floats(), self.model.d.floats()
        order = values.argsort()
        median = values[order[d[order].cumsum().searchsorted(d.sum() / 2)]]
        center = self.model.arithmetic.constant(np.array([median]))
        level = self.rewards.level if self.rewards else None
        return self.ahead - (center if level is None else center - level), self.here - center

    def squares(self) -> Array:
        """Σ π°·p·w²·E[δ²] from each state."""
        expanded = self._expanded_squares()
        return self._summed_squares() if expanded is None else expanded

    def _expanded_squares(self) -> Array | None:
        """By a few matrix products, where that is quicker and as accurate.

        That needs rewards that do not depend on the next state, and terms that hardly cancel.
        """
        model, problem = self.model, self.model.problem
        if len(problem.successor) <= _CACHED_OUTCOMES:
            return None
        W, (ahead, here) = model.weighted("ww"), self._centered()
        squares, cross = W @ (ahead * ahead) + here * here * W.sum(1), -(here * (W @ ahead))
        if self.rewards:
            if (paid := self.rewards.squares) is None:
                return None
            squares = squares + paid
            for sign, part in self.rewards.matrices("ww"):
                cross = cross + (part @ ahead - here * part.sum(1)) * sign
        total = squares + cross * 2
        return total if (squares.floats() <= _MOST_CANCELLATION * total.floats()).all() else None

    def _summed_squares(self) -> Array:
        """A few states at a time so that the work stays in cache.

        Each δ is formed before it is squared: the square's terms would cancel where δ is small.
        """
        problem, arithmetic = self.model.problem, self.model.arithmetic
        shares, offsets = self.model.shares("ww"), problem.outcome_offsets[problem.choice_offsets]
        chances, means = map(arithmetic.vector, (problem.probability, problem.reward))
        noisy = self.rewards and problem.reward_sd.support.any()
        deviations = arithmetic.vector(problem.reward_sd) if noisy else None
        cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], _CACHED_OUTCOMES))
        sums = []
        for first, last in pairwise(np.unique([*cuts, problem.n_states]).tolist()):
            part = slice(offsets[first], offsets[last])
            states, successors, choices = (
                index[part].astype(np.intp)
                for index in (problem.outcome_state, problem.successor, problem.outcome_choice)
            )
            delta = self.ahead[successors] - self.here[states]
            delta = delta + means[part] if self.rewards else delta
            squares = delta * delta
            if deviations is not None:
                squares = squares + deviations[part] * deviations[part]
            weighted = shares[choices] * chances[part] * squares
            sums.append(arithmetic.sum_by(states - first, weighted, last - first)[None, :])
        return arithmetic.hstack(sums)[0]


@dataclass(frozen=True, eq=False)
class _Weighted:
    """The matrix Σ π°·p·x·δ = rewards + W·diag(ahead) − diag(here)·W, where W is P_x.

    Only the rewards need a pass over the transitions, and that pass serves every θ.
    """

    rewards: Signed
    W: Array
    ahead: Array
    here: Array

    @property
    def T(self) -> "_Weighted":
        rewards = tuple((sign, part.T) for sign, part in self.rewards)
        return _Weighted(rewards, self.W.T, -self.here, -self.ahead)

    def __matmul__(self, Y: Array) -> Array:
        if len(Y.shape) == 1:
            return (self @ Y[:, None])[:, 0]
        total = self.W @ (Y * self.ahead[:, None]) - (self.W @ Y) * self.here[:, None]
        for sign, part in self.rewards:
            total = total + part @ Y if sign > 0 else total - part @ Y
        return total


def _reward_matrices(model: Model, shares: Array, level: Array | None) -> Signed:
    problem, arithmetic = model.problem, model.arithmetic
    by_choice = arithmetic.shared(problem.outcome_offsets, problem.reward)

    def lowered(rewards: Array) -> Array:
        return rewards if level is None else rewards - level

    def matrix(sign: int, paid: np.ndarray) -> Array:
        if by_choice is not None:
            signs = arithmetic.constant(sign * paid[problem.outcome_offsets[:-1]])
            return model.chain(shares * (lowered(by_choice) * signs))
        kept = np.flatnonzero(paid)
        chances, rewards = (
            arithmetic.vector(x[kept]) for x in (problem.probability, problem.reward)
        )
        sizes = chances * lowered(rewards) if sign > 0 else -(chances * rewards)
        ends = problem.outcome_state[kept], problem.successor[kept]
        entries = shares[problem.outcome_choice[kept]] * sizes
        return arithmetic.square(*ends, entries, problem.n_states)

    if level is not None:
        return ((1, matrix(1, np.ones(len(problem.reward), dtype=bool))),)
    signs = (1, problem.reward.floats > 0), (-1, problem.reward.floats < 0)
    return tuple((sign, matrix(sign, paid)) for sign, paid in signs if paid.any())
