"""Stationary moments of the traces, state by state. Beyond the paper.

E[X; s] stands for E[X·1{S = s}]. On arrival in s, F ← βρF + i, M = λi + (1 − λ)F and
e ← γλρe + Mφ, so each moment solves a linear system that involves only those before it.
"""

from dataclasses import dataclass
from functools import cached_property

from etdtheory.algebra.arithmetic import Array
from etdtheory.theory.carry import Carry
from etdtheory.theory.model import Model


def follow_on_squares(carry: Carry) -> Array:
    """E[F²; s] on the carry's states, and 0 elsewhere. Its W₂ must contract."""
    model = carry.model
    i, inside = model.interest, model.arithmetic.constant(carry.states)
    return carry.second_moments.solve_transposed(inside * i * (model.f * 2 - i * model.d))


def eligibility_means(model: Model, Phi: Array) -> Array:
    """E[e; s] for these features, a row per state."""
    return model.bootstrap.solve_transposed(Phi * model.m[:, None])


@dataclass(frozen=True, eq=False)
class TraceMoments:
    """Both carries must contract. Moments with F in them hold only on the states of its carry."""

    follow_on: Carry
    eligibility: Carry
    W: Array
    """Σ π°·p·ρ², which is W₂ with no decay."""

    @property
    def model(self) -> Model:
        return self.follow_on.model

    @cached_property
    def decay(self) -> Array:
        return self.model.gamma * self.model.lambda_

    @cached_property
    def _beta(self) -> Array:
        return self.model.arithmetic.vector(self.model.algorithm.decay)

    @cached_property
    def _rest(self) -> Array:
        return self.model.one_minus(self.model.problem.lambda_)

    @cached_property
    def feed(self) -> Array:
        """(1 − λ)β. On arrival, M = i + feed·ρF, with the F of the step before."""
        return self._rest * self._beta

    @cached_property
    def _FF(self) -> Array:
        return follow_on_squares(self.follow_on)

    @cached_property
    def e(self) -> Array:
        """E[e; s]."""
        return eligibility_means(self.model, self.model.Phi)

    @cached_property
    def _carried(self) -> Array:
        """i·E[γλρe; s], with the e of the step before."""
        return (self.model.P.T @ self.e) * (self.decay * self.model.interest)[:, None]

    @cached_property
    def eF(self) -> Array:
        """E[eF; s]."""
        model = self.model
        inside = model.arithmetic.constant(self.follow_on.states & self.eligibility.states)
        MF = model.lambda_ * model.interest * model.f + self._rest * self._FF
        added = (self._carried + model.Phi * MF[:, None]) * inside[:, None]
        system = model.arithmetic.m_matrix(self.W * (self.decay * self._beta * inside))
        return system.solve_transposed(added)

    @cached_property
    def _added(self) -> Array:
        """The x for which a step into s adds φxᵀ + xφᵀ to E[eeᵀ; s]."""
        model = self.model
        steady = model.lambda_ * model.interest
        MM = steady * (steady * model.d + self._rest * model.f * 2)
        MM = MM + self._rest * self._rest * self._FF
        crossed = self._carried + (self.W.T @ self.eF) * (self.decay * self.feed)[:, None]
        return crossed + model.Phi * (MM / 2)[:, None]

    def ee(self, weights: Array) -> Array:
        """Σ weights(s)·E[eeᵀ; s]."""
        adjoint = self.eligibility.second_moments.solve(weights)
        half = (self.model.Phi * adjoint[:, None]).T @ self._added
        return half + half.T

    def e_squared(self, metric: Array) -> Array:
        """E[eᵀQe; s], for a symmetric Q."""
        added = ((self.model.Phi @ metric) * self._added).sum(1) * 2
        return self.eligibility.second_moments.solve_transposed(added)
