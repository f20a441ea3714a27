"""Stationary moments of the traces, state by state. Beyond the paper.

E[X; s] stands for E[X·1{S = s}]. On arrival in s, F ← βuF + i, M = λi + (1 − λ)F and
e ← γλce + Mφ, so each moment solves a linear system that involves only those before it.
"""

from dataclasses import dataclass
from functools import cached_property

from etdtheory.algebra.arithmetic import Array, Mask
from etdtheory.theory.model import Model
from etdtheory.theory.traces.carry import Carry, gain_matrix


def follow_on_squares(carry: Carry) -> Array:
    """E[F²; s] on the carry's states, where its W₂ must contract, and 0 elsewhere."""
    model = carry.model
    i, inside = model.interest, model.arithmetic.constant(carry.states)
    return carry.second_moments.solve_transposed(inside * i * (model.f * 2 - i * model.d))


def windowed_squares(model: Model, W2: Array, window: int) -> Array:
    """E[F²; s] under a window. What F carries on is the F of a window that is shorter by one."""
    i = model.interest
    f, squares = i * model.d, i * i * model.d
    for _ in range(window):
        f = model.one_term_more(f)
        squares = W2.T @ squares + i * (f * 2 - i * model.d)
    return squares


def eligibility_means(model: Model, Phi: Array) -> Array:
    """E[e; s] for these features, a row per state."""
    return model.bootstrap.solve_transposed(Phi * model.m[:, None])


def warm_up(model: Model) -> float:
    """The mean age of the terms of e, were φ 1. Traces start empty, which costs so many steps."""
    fed = model.one_minus_lambda * (model.follow_on.solve_transposed(model.f) - model.f)
    size = model.mean_H
    aged = model.bootstrap.solve_transposed(size + fed)
    return max(float(aged.floats().sum() / size.floats().sum()) - 1, 0)


@dataclass(frozen=True, eq=False)
class TraceMoments:
    """Each trace's W₂ must contract on its states. Moments with F in them hold only on F's."""

    model: Model
    follow_on_states: Mask
    eligibility_states: Mask

    @cached_property
    def _F_carry(self) -> Carry:
        if self.model.weights.window is not None:
            raise self.model.algorithm.unsupported("the covariance of the traces")
        return Carry.of(self.model, "u").within(self.follow_on_states)

    @cached_property
    def _e_carry(self) -> Carry:
        return Carry.of(self.model, "c").within(self.eligibility_states)

    @cached_property
    def decay(self) -> Array:
        return self.model.gamma * self.model.lambda_

    @cached_property
    def feed(self) -> Array:
        """(1 − λ)β. On arrival, M = i + feed·uF, with the F of the step before."""
        return self.model.one_minus_lambda * self.model.beta

    @cached_property
    def FF(self) -> Array:
        """E[F²; s]."""
        return follow_on_squares(self._F_carry)

    @cached_property
    def e(self) -> Array:
        """E[e; s]."""
        return eligibility_means(self.model, self.model.Phi)

    @cached_property
    def _carried(self) -> Array:
        """i·E[γλce; s], with the e of the step before."""
        return (self.model.weighted("c").T @ self.e) * (self.decay * self.model.interest)[:, None]

    @cached_property
    def eF(self) -> Array:
        """E[eF; s]."""
        model, states = self.model, self.follow_on_states & self.eligibility_states
        MF = model.lambda_ * model.interest * model.f + model.one_minus_lambda * self.FF
        inside = model.arithmetic.constant(states)[:, None]
        added = (self._carried + model.Phi * MF[:, None]) * inside
        mixed = gain_matrix([self._F_carry, self._e_carry])
        return model.arithmetic.m_matrix(mixed).solve_transposed(added)

    @cached_property
    def _added(self) -> Array:
        """The x for which a step into s adds φxᵀ + xφᵀ to E[eeᵀ; s]."""
        model, rest = self.model, self.model.one_minus_lambda
        steady = model.lambda_ * model.interest
        MM = steady * (steady * model.d + rest * model.f * 2) + rest * rest * self.FF
        crossed = (model.weighted("uc").T @ self.eF) * (self.decay * self.feed)[:, None]
        return self._carried + crossed + model.Phi * (MM / 2)[:, None]

    def ee(self, weights: Array) -> Array:
        """Σ weights(s)·E[eeᵀ; s]."""
        adjoint = self._e_carry.second_moments.solve(weights)
        half = (self.model.Phi * adjoint[:, None]).T @ self._added
        return half + half.T

    def ee_times(self, vectors: Array) -> Array:
        """Σ E[eeᵀ; s]·vectors(s)."""
        adjoint, Phi, x = self._e_carry.second_moments.solve(vectors), self.model.Phi, self._added
        return Phi.T @ (x * adjoint).sum(1) + x.T @ (Phi * adjoint).sum(1)

    def e_squared(self, metric: Array) -> Array:
        """E[eᵀQe; s], for a symmetric Q."""
        added = ((self.model.Phi @ metric) * self._added).sum(1) * 2
        return self._e_carry.second_moments.solve_transposed(added)
