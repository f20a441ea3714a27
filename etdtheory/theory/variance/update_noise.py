"""The noise of the update g = eρδ at a fixed θ. Beyond the paper.

With ḡ the mean of g, the sum of all future g − ḡ has mean G = a(s)·e + B(s)·F + u(s), where a is a
number. So E[eeᵀ; s] is needed only in weighted sums over s, which adjoint solves give, and no
array is larger than N×n. docs/noise.md derives each line. e must have finite variance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Array, MMatrix
from etdtheory.theory.variance.td_errors import Signed, TdErrors, reward_matrices, squared_errors
from etdtheory.theory.variance.trace_moments import TraceMoments


@dataclass(frozen=True, eq=False)
class UpdateNoise:
    """What does not depend on θ."""

    moments: TraceMoments
    careful: bool = False
    """Whether to take the slower solve that a nearly reducible chain needs in floats."""

    @cached_property
    def rewards(self) -> tuple[Signed, Signed]:
        return reward_matrices(self.moments.model)

    @cached_property
    def poisson(self) -> MMatrix:
        """I − P°, stopped on entering the likeliest state. That pins a solution to 0 there."""
        model, arithmetic = self.moments.model, self.moments.model.arithmetic
        pinned = np.arange(model.problem.n_states) == model.d.floats().argmax()
        P = model.chain(arithmetic.vector(model.problem.behavior))
        leak = P @ arithmetic.constant(pinned) if self.careful else None
        return arithmetic.m_matrix(P * arithmetic.constant(~pinned), leak)

    def gain_squares(self, metric: Array) -> Array:
        """E[AᵀQA] for Q = `metric`, where A = eρ(γ′φ′ − φ)ᵀ is the random matrix with mean C."""
        model, W = self.moments.model, self.moments.W
        Phi, q = model.Phi, self.moments.e_squared(metric)
        ahead = Phi * model.gamma[:, None]
        cross = (Phi * q[:, None]).T @ (W @ ahead)
        here = (Phi * (q * W.sum(1))[:, None]).T @ Phi
        return here + (ahead * (W.T @ q)[:, None]).T @ ahead - cross - cross.T


class Updates:
    """The updates at θ. Without rewards, they are what being θ away from a point adds."""

    def __init__(self, noise: UpdateNoise, theta: Array, rewards: bool = True) -> None:
        moments, model = noise.moments, noise.moments.model
        self.noise, self.moments, self.model, self.rewards = noise, moments, model, rewards
        here = model.Phi @ theta
        ahead = model.gamma * here
        paid = noise.rewards if rewards else ((), ())
        # Σ π°·p·ρδ and Σ π°·p·ρ²δ, from each state to each next.
        self.D1 = TdErrors(paid[0], model.P, ahead, here)
        self.D2 = TdErrors(paid[1], moments.W, ahead, here)

        expected = model.P @ ahead - here
        self.a = model.bootstrap.solve(expected + model.r if rewards else expected)
        a_Phi = model.Phi * self.a[:, None]
        fed = a_Phi * moments.feed[:, None]
        self.B = model.follow_on.solve(model.P @ fed)
        # On arrival in s′, G = a·γλρe + J·ρF + h, with the traces of the step before.
        self.J = fed + self.B * moments.beta[:, None]
        fresh = (a_Phi + self.B) * model.interest[:, None]
        self.mean = model.d @ fresh
        self.h = noise.poisson.solve(fresh - self.mean[None, :])
        self.u = self.h - fresh
        self.mean_G = self.a @ moments.e + model.f @ self.B + model.d @ self.u

    def covariance(self) -> Array:
        """V, the long-run covariance of g."""
        moments = self.moments
        X = moments.eF.T @ (self.D2 @ self.J) + moments.e.T @ (self.D1 @ self.h)
        X = X - self.mean[:, None] * self.mean_G[None, :]
        weights = squared_errors(self.model, self.D2.ahead, self.D2.here, self.rewards)
        weights = weights + self.D2 @ (self.a * moments.decay * 2)
        return moments.ee(weights) - self.mean[:, None] * self.mean[None, :] + X + X.T

    def ripple(self) -> Array:
        """The total variance of G. θ wobbles by αG, even where V is 0, as on a periodic chain."""
        moments, model, a, B = self.moments, self.model, self.a, self.B
        u = self.u - self.mean_G[None, :]
        rows = B * (B * moments.FF[:, None] + moments.eF * (a * 2)[:, None])
        rows = rows + u * (
            u * model.d[:, None] + (moments.e * a[:, None] + B * model.f[:, None]) * 2
        )
        return rows.sum() + (a * a) @ moments.e_squared(model.identity(B.shape[1]))

    @cached_property
    def _arrivals(self) -> Array:
        """E[Σ g; s] over all earlier steps, up to a multiple of d(s)."""
        return self.noise.poisson.solve_transposed(self.D1.T @ self.moments.e)

    def swing(self, state: int) -> Array:
        """At θ*, E[θ − E[θ]; s] is about α times this."""
        return self._arrivals[state] - self._arrivals.sum(0) * self.model.d[state]

    def drift(self) -> Array:
        """Σ E[(A − C)·g] over all earlier steps' g. At θ*, the mean of θ is off by −αC⁻¹ times it.

        This is X with A·g in place of g·gᵀ, summed from the other end so that it stays N×n.
        """
        moments, model = self.moments, self.model
        Phi, i = model.Phi, model.interest[:, None]
        # The a of each unit vector in place of θ, without rewards.
        a = model.bootstrap.solve(model.P @ (Phi * model.gamma[:, None]) - Phi)
        on_J = self.D2.T @ moments.eF
        on_fresh = self._arrivals
        on_B = on_J * moments.beta[:, None] + on_fresh * i
        on_fed = on_J + model.P.T @ model.follow_on.solve_transposed(on_B)
        on_a_Phi = on_fresh * i + on_fed * moments.feed[:, None]
        carried = moments.ee_times(self.D2 @ (a * moments.decay[:, None]))
        return carried + Phi.T @ (a * on_a_Phi).sum(1) - model.C @ on_fresh.sum(0)
