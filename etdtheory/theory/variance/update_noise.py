"""The noise of the update g = ewδ at a fixed θ. Beyond the paper.

With ḡ the mean of g, the sum of all future g − ḡ has mean G = a(s)·e + B(s)·F + u(s), where a is a
number. So E[eeᵀ; s] is needed only in weighted sums over s, which adjoint solves give, and no
array is larger than N×n. docs/methods/noise.md derives each line. e must have finite
variance.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Array, MMatrix, Undecided
from etdtheory.algebra.floats.elimination import LARGEST
from etdtheory.theory.traces.moments import TraceMoments
from etdtheory.theory.variance.td_errors import Rewards, TdErrors


@dataclass(frozen=True, eq=False)
class UpdateNoise:
    """What does not depend on θ."""

    moments: TraceMoments
    careful: bool = False
    """Whether to take the slower solve that a nearly reducible chain needs in floats."""

    @cached_property
    def rewards(self) -> Rewards:
        return Rewards(self.moments.model)

    @cached_property
    def _behavior(self) -> tuple[Array, Array | None]:
        """P°, stopped on entering the likeliest state, and if `careful` the chance of stopping."""
        model, constant = self.moments.model, self.moments.model.arithmetic.constant
        pinned = np.arange(model.problem.n_states) == model.d.floats().argmax()
        P = model.chain(model.shares(""))
        return P * constant(~pinned), P @ constant(pinned) if self.careful else None

    @property
    def stopped(self) -> Array:
        return self._behavior[0]

    @cached_property
    def poisson(self) -> MMatrix:
        """I − `stopped`, which pins a solution of the Poisson equation to 0 at one state."""
        return self.moments.model.arithmetic.m_matrix(*self._behavior)

    @cached_property
    def gains_from_care(self) -> bool:
        """Whether the careful solve could prove more in floats.

        It loses about N² roundings on any chain. The quick one loses about as many as the steps
        that the chain takes to stop.
        """
        model = self.moments.model
        if (size := model.problem.n_states) > LARGEST:
            return False
        with suppress(Undecided):
            steps = self.poisson.solve(model.arithmetic.constant(np.ones(size)))
            return not steps.floats().max() < size**2
        return True

    def gain_squares(self, metric: Array) -> Array:
        """E[AᵀQA] for Q = `metric`, where A = ew(γ′φ′ − φ)ᵀ is the random matrix with mean C."""
        model = self.moments.model
        Phi, W, q = model.Phi, model.weighted("ww"), self.moments.e_squared(metric)
        ahead = Phi * model.gamma[:, None]
        cross = (Phi * q[:, None]).T @ (W @ ahead)
        here = (Phi * (q * W.sum(1))[:, None]).T @ Phi
        return here + (ahead * (W.T @ q)[:, None]).T @ ahead - cross - cross.T


class Updates:
    """The updates at θ. Without rewards, they are what being θ away from a point adds."""

    def __init__(self, noise: UpdateNoise, theta: Array, rewards: bool = True) -> None:
        moments, model = noise.moments, noise.moments.model
        self.noise, self.moments, self.model, self.rewards = noise, moments, model, rewards
        self.errors = TdErrors(model, theta, noise.rewards if rewards else None)
        self.a = model.bootstrap.solve(self.errors.expected())
        a_Phi = model.Phi * self.a[:, None]
        fed = a_Phi * moments.feed[:, None]
        self.B = model.follow_on.solve(model.weighted("u") @ fed)
        # On arrival in s′, G = a·γλce + J·uF + h, with the traces of the step before.
        self.J = fed + self.B * model.beta[:, None]
        fresh = (a_Phi + self.B) * model.interest[:, None]
        self.mean = model.d @ fresh
        self._excess = fresh - self.mean[None, :]
        self.h = noise.poisson.solve(self._excess)
        self.u = self.h - fresh
        self.mean_G = self.a @ moments.e + model.f @ self.B + model.d @ self.u

    @cached_property
    def _on_J(self) -> Array:
        """E[g·uF; s′], which is what multiplies J(s′) in X."""
        return self.errors.weighted("wu").T @ self.moments.eF

    @cached_property
    def _on_h(self) -> Array:
        """E[g; s′], which is what multiplies h(s′) in X."""
        return self.errors.weighted("w").T @ self.moments.e

    def covariance(self) -> Array:
        """V, the long-run covariance of g."""
        moments, mean = self.moments, self.mean[:, None]
        X = self._on_J.T @ self.J + self._through_h() - mean * self.mean_G[None, :]
        weights = self.errors.squares() + self.errors.weighted("wc") @ (self.a * moments.decay * 2)
        return moments.ee(weights) - mean * mean.T + X + X.T

    def _through_h(self) -> Array:
        """E[g·h(S′)ᵀ].

        The bound on h is about N times that on its equation, for an error that is nearly the same
        in all states and so cancels here. The adjoint solution weighs the residual as it counts.
        """
        if self.noise.careful or not self.rewards:
            return self._on_h.T @ self.h
        h = self.model.arithmetic.constant(self.h.floats())
        return self._on_h.T @ h + self._arrivals.T @ (self._excess + self.noise.stopped @ h - h)

    @cached_property
    def trace_squares(self) -> Array:
        """E[|e|²; s]."""
        return self.moments.e_squared(self.model.identity(self.B.shape[1]))

    @cached_property
    def ripples(self) -> Array:
        """E[|G − E[G]|²; s]. θ wobbles by αG, even where V is 0, as on a periodic chain."""
        moments, model, a, B = self.moments, self.model, self.a, self.B
        u = self.u - self.mean_G[None, :]
        rows = B * (B * moments.FF[:, None] + moments.eF * (a * 2)[:, None])
        rows = rows + u * (
            u * model.d[:, None] + (moments.e * a[:, None] + B * model.f[:, None]) * 2
        )
        return rows.sum(1) + a * a * self.trace_squares

    @cached_property
    def _arrivals(self) -> Array:
        """E[Σ g; s] over all earlier steps, up to a multiple of d(s)."""
        return self.noise.poisson.solve_transposed(self._on_h)

    def swing(self, state: int) -> Array:
        """At θ*, E[θ − E[θ]; s] is about α times this."""
        return self._arrivals[state] - self._arrivals.sum(0) * self.model.d[state]

    def drift(self) -> Array:
        """Σ E[(A − C)·g] over all earlier steps' g. At θ*, the mean of θ is off by −αC⁻¹ times it.

        This is X with A·g in place of g·gᵀ, summed from the other end so that it stays N×n.
        """
        moments, model = self.moments, self.model
        Phi, i = model.Phi, model.interest[:, None]
        # This is the a of each unit vector in place of θ, without rewards.
        a = model.bootstrap.solve(model.change(Phi))
        on_J, on_fresh = self._on_J, self._arrivals
        on_B = on_J * model.beta[:, None] + on_fresh * i
        on_fed = on_J + model.weighted("u").T @ model.follow_on.solve_transposed(on_B)
        on_a_Phi = on_fresh * i + on_fed * moments.feed[:, None]
        carried = moments.ee_times(self.errors.weighted("wc") @ (a * moments.decay[:, None]))
        return carried + Phi.T @ (a * on_a_Phi).sum(1) - model.C @ on_fresh.sum(0)
