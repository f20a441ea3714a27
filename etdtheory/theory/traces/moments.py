"""Stationary moments of the traces, state by state. Beyond the paper.

E[X; s] stands for E[X·1{S = s}]. On arrival in s, F ← βuF + i, M = λi + (1 − λ)F and
e ← γλce + Mφ, so each moment solves a linear system that involves only those before it.
"""

from dataclasses import dataclass
from functools import cached_property

from etdtheory.algebra.arithmetic import Array, Mask, MMatrix
from etdtheory.theory.model import Model


def follow_on_squares(model: Model, system: MMatrix, states: Mask) -> Array:
    """E[F²; s] on these states, and 0 elsewhere. `system` is I − W₂ there, and must contract."""
    i, inside = model.interest, model.arithmetic.constant(states)
    return system.solve_transposed(inside * i * (model.f * 2 - i * model.d))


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
    size = model.bootstrap.solve_transposed(model.m)
    aged = model.bootstrap.solve_transposed(size + fed)
    return max(float(aged.floats().sum() / size.floats().sum()) - 1, 0)


@dataclass(frozen=True, eq=False)
class TraceMoments:
    """Each trace's W₂ must contract on its states. Moments with F in them hold only on F's."""

    model: Model
    follow_on_states: Mask
    eligibility_states: Mask

    def _system(self, letters: str, decays: Array, states: Mask) -> MMatrix:
        """I − P_x·diag(decays) on these states, where x is the product of two weights."""
        model, arithmetic = self.model, self.model.arithmetic
        if "u" in letters and model.weights.window is not None:
            raise model.algorithm.unsupported("the covariance of the traces")
        return arithmetic.m_matrix(model.weighted(letters) * (decays * arithmetic.constant(states)))

    @cached_property
    def _e_system(self) -> MMatrix:
        return self._system("cc", self.decay * self.decay, self.eligibility_states)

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
        model, states = self.model, self.follow_on_states
        return follow_on_squares(model, self._system("uu", model.beta * model.beta, states), states)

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
        return self._system("uc", self.decay * model.beta, states).solve_transposed(added)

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
        adjoint = self._e_system.solve(weights)
        half = (self.model.Phi * adjoint[:, None]).T @ self._added
        return half + half.T

    def ee_times(self, vectors: Array) -> Array:
        """Σ E[eeᵀ; s]·vectors(s)."""
        adjoint, Phi, x = self._e_system.solve(vectors), self.model.Phi, self._added
        return Phi.T @ (x * adjoint).sum(1) + x.T @ (Phi * adjoint).sum(1)

    def e_squared(self, metric: Array) -> Array:
        """E[eᵀQe; s], for a symmetric Q."""
        added = ((self.model.Phi @ metric) * self._added).sum(1) * 2
        return self._e_system.solve_transposed(added)
