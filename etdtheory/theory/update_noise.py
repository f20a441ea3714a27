"""V, the long-run covariance of the update g = eρδ at a fixed θ. Beyond the paper.

With ḡ the mean of g, the sum of all future g − ḡ has mean a(s)·e + B(s)·F + u(s), where a is a
number. So V needs E[eeᵀ; s] only in one weighted sum over s, which one adjoint solve gives, and
no array is larger than N×n. docs/noise.md derives each line. e must have finite variance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Array, Mask, MMatrix
from etdtheory.theory.carry import ratio_weights
from etdtheory.theory.model import Model
from etdtheory.theory.trace_moments import TraceMoments


@dataclass(frozen=True, eq=False)
class UpdateNoise:
    model: Model
    follow_on_states: Mask
    """Where F enters e, now or later."""
    eligibility_states: Mask
    """Where e can be other than 0."""
    careful: bool = False
    """Whether to take the slower solve that a nearly reducible chain needs in floats."""

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """The chance of each outcome under the behavior policy, times ρ and times ρ²."""
        model, choices = self.model, self.model.problem.outcome_choice
        chances = model.arithmetic.vector(model.problem.probability)
        return model.target[choices] * chances, ratio_weights(model, 2)[choices] * chances

    @cached_property
    def _moments(self) -> TraceMoments:
        W = self.model.chain(ratio_weights(self.model, 2))
        return TraceMoments(self.model, self.follow_on_states, self.eligibility_states, W)

    @cached_property
    def _poisson(self) -> MMatrix:
        """I − P°, stopped on entering the likeliest state. That pins a solution to 0 there."""
        model, arithmetic = self.model, self.model.arithmetic
        pinned = np.arange(model.problem.n_states) == model.d.floats().argmax()
        P = model.chain(arithmetic.vector(model.problem.behavior))
        leak = P @ arithmetic.constant(pinned) if self.careful else None
        return arithmetic.m_matrix(P * arithmetic.constant(~pinned), leak)

    def covariance(self, theta: Array, rewards: bool = True) -> Array:
        """V at θ. Without rewards, it is the noise that being θ away from a point adds."""
        model, problem, moments = self.model, self.model.problem, self._moments
        lift, Phi, P = model.arithmetic.vector, model.Phi, model.P
        before, after = problem.outcome_state, problem.successor
        beta, i = lift(model.algorithm.decay), model.interest[:, None]
        once, twice = self._weights

        values = Phi @ theta
        delta = (model.gamma * values)[after] - values[before]
        delta = delta + lift(problem.reward) if rewards else delta
        a = model.bootstrap.solve(self._by_state(once * delta))
        a_Phi = Phi * a[:, None]
        # J(s′)·ρF is what F adds to the future on arrival in s′, and B = PJ.
        fed = a_Phi * moments.feed[:, None]
        B = model.follow_on.solve(P @ fed)
        J = fed + B * beta[:, None]
        # h is the part of the future that the traces on arrival do not affect.
        fresh = (a_Phi + B) * i
        mean = model.d @ fresh
        h = self._poisson.solve(fresh - mean[None, :])
        future = a @ moments.e + model.f @ B + model.d @ h - mean

        times_delta = self._products(delta)
        X = moments.eF.T @ times_delta(twice, moments.W, J) + moments.e.T @ times_delta(once, P, h)
        X = X - mean[:, None] * future[None, :]
        squares = delta * (delta + (a * moments.decay * 2)[after])
        if rewards and problem.reward_sd.support.any():
            squares = squares + lift(problem.reward_sd) * lift(problem.reward_sd)
        V = moments.ee(self._by_state(twice * squares)) - mean[:, None] * mean[None, :]
        return V + X + X.T

    def gain_squares(self, metric: Array) -> Array:
        """E[AᵀQA] for Q = `metric`, where A = eρ(γ′φ′ − φ)ᵀ is the random matrix with mean C."""
        Phi, W = self.model.Phi, self._moments.W
        q, ahead = self._moments.e_squared(metric), Phi * self.model.gamma[:, None]
        cross = (Phi * q[:, None]).T @ (W @ ahead)
        here = (Phi * (q * W.sum(1))[:, None]).T @ Phi
        return here + (ahead * (W.T @ q)[:, None]).T @ ahead - cross - cross.T

    def _by_state(self, values: Array) -> Array:
        problem = self.model.problem
        return self.model.arithmetic.sum_by(problem.outcome_state, values, problem.n_states)

    def _products(self, delta: Array) -> Callable[[Array, Array, Array], Array]:
        """Σ weights·δ·Y(s′) for each s. Matrices hold weights ≥ 0, so δ is lifted above 0."""
        problem, arithmetic = self.model.problem, self.model.arithmetic
        ends = problem.outcome_state, problem.successor
        largest = float(delta.enclosure().magnitude().max())
        level = arithmetic.constant(np.ldexp(2.0 * (largest > 0), np.frexp(largest)[1]))
        lifted = delta + level

        def product(weights: Array, matrix: Array, Y: Array) -> Array:
            return (
                arithmetic.square(*ends, weights * lifted, problem.n_states) @ Y
                - (matrix @ Y) * level
            )

        return product
