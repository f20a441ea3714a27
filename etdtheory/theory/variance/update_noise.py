"""The noise of the update g = ewδ at a fixed θ. Beyond the paper.

With ḡ the mean of g, the sum of all future g − ḡ has mean G = a(s)·e + B(s)·F + u(s), where a is a
number. So E[eeᵀ; s] is needed only in weighted sums over s, which adjoint solves give, and no
array is larger than N×n. docs/methods/noise.md derives each line. e must have finite
variance.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from etdtheory.algebra.arithmetic import Array, MMatrix, Undecided
from etdtheory.algebra.floats.elimination import LARGEST
from etdtheory.theory.model import Model
from etdtheory.theory.traces.moments import TraceMoments

Signed = tuple[tuple[int, Array], ...]
"""A sum of matrices, each with its sign. An arithmetic's own matrices hold only entries ≥ 0."""
_CACHED_OUTCOMES = 2**15
_MOST_CANCELLATION = 100


@dataclass(frozen=True, eq=False)
class UpdateNoise:
    """What does not depend on θ."""

    moments: TraceMoments
    careful: bool = False
    """Whether to take the slower solve that a nearly reducible chain needs in floats."""
    _rewards: dict[str, Signed] = field(default_factory=dict, init=False)

    def rewards(self, letters: str) -> Signed:
        """Σ π°·p·x·r from each state to each next, for the product x of these weights."""
        model = self.moments.model
        if (key := model.weights.canonical(letters)) not in self._rewards:
            self._rewards[key] = _reward_matrices(model, model.shares(letters))
        return self._rewards[key]

    @cached_property
    def squared_rewards(self) -> Array | None:
        """Σ π°·w²·E[r²] from each state, if no reward depends on the next state."""
        model, problem = self.moments.model, self.moments.model.problem
        mean, deviation = (
            model.arithmetic.shared(problem.outcome_offsets, numbers)
            for numbers in (problem.reward, problem.reward_sd)
        )
        if mean is None or deviation is None:
            return None
        squares = model.shares("ww") * (mean * mean + deviation * deviation)
        return model.arithmetic.sum_by(problem.choice_state, squares, problem.n_states)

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
        self.here = model.Phi @ theta
        self.ahead = model.gamma * self.here
        expected = model.change(self.here[:, None])[:, 0]
        self.a = model.bootstrap.solve(expected + model.r_w if rewards else expected)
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

    def _errors(self, letters: str) -> "_TdErrors":
        paid = self.noise.rewards(letters) if self.rewards else ()
        return _TdErrors(paid, self.model.weighted(letters), self.ahead, self.here)

    @cached_property
    def _on_J(self) -> Array:
        """E[g·uF; s′], which is what multiplies J(s′) in X."""
        return self._errors("wu").T @ self.moments.eF

    @cached_property
    def _on_h(self) -> Array:
        """E[g; s′], which is what multiplies h(s′) in X."""
        return self._errors("w").T @ self.moments.e

    def covariance(self) -> Array:
        """V, the long-run covariance of g."""
        moments, mean = self.moments, self.mean[:, None]
        X = self._on_J.T @ self.J + self._through_h() - mean * self.mean_G[None, :]
        squares = self._expanded_squares() or self._summed_squares()
        weights = squares + self._errors("wc") @ (self.a * moments.decay * 2)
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

    def _expanded_squares(self) -> Array | None:
        """`_summed_squares` by a few matrix products, where that is quicker and as accurate.

        That needs rewards that do not depend on the next state, and terms that hardly cancel.
        """
        model, problem, arithmetic = self.model, self.model.problem, self.model.arithmetic
        if len(problem.successor) <= _CACHED_OUTCOMES:
            return None
        # Only differences of values matter, and they cancel least about their mean.
        level = arithmetic.constant(self.here.floats().mean(keepdims=True))
        W, ahead, here = model.weighted("ww"), self.ahead - level, self.here - level
        squares, cross = W @ (ahead * ahead) + here * here * W.sum(1), -(here * (W @ ahead))
        if self.rewards:
            if (paid := self.noise.squared_rewards) is None:
                return None
            squares = squares + paid
            for sign, part in self.noise.rewards("ww"):
                cross = cross + (part @ ahead - here * part.sum(1)) * sign
        total = squares + cross * 2
        return total if (squares.floats() <= _MOST_CANCELLATION * total.floats()).all() else None

    def _summed_squares(self) -> Array:
        """Σ π°·p·w²·E[δ²] from each state, a few states at a time so that the work stays in cache.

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
        carried = moments.ee_times(self._errors("wc") @ (a * moments.decay[:, None]))
        return carried + Phi.T @ (a * on_a_Phi).sum(1) - model.C @ on_fresh.sum(0)


@dataclass(frozen=True, eq=False)
class _TdErrors:
    """The matrix Σ π°·p·x·δ = rewards + W·diag(ahead) − diag(here)·W, where W is P_x.

    Only the rewards need a pass over the transitions, and that pass serves every θ.
    """

    rewards: Signed
    W: Array
    ahead: Array
    here: Array

    @property
    def T(self) -> "_TdErrors":
        rewards = tuple((sign, part.T) for sign, part in self.rewards)
        return _TdErrors(rewards, self.W.T, -self.here, -self.ahead)

    def __matmul__(self, Y: Array) -> Array:
        if len(Y.shape) == 1:
            return (self @ Y[:, None])[:, 0]
        total = self.W @ (Y * self.ahead[:, None]) - (self.W @ Y) * self.here[:, None]
        for sign, part in self.rewards:
            total = total + part @ Y if sign > 0 else total - part @ Y
        return total


def _reward_matrices(model: Model, shares: Array) -> Signed:
    problem, arithmetic = model.problem, model.arithmetic
    by_choice = arithmetic.shared(problem.outcome_offsets, problem.reward)

    def matrix(sign: int, paid: np.ndarray) -> Array:
        if by_choice is not None:
            signs = arithmetic.constant(sign * paid[problem.outcome_offsets[:-1]])
            return model.chain(shares * (by_choice * signs))
        kept = np.flatnonzero(paid)
        chances, rewards = (
            arithmetic.vector(x[kept]) for x in (problem.probability, problem.reward)
        )
        sizes = chances * rewards if sign > 0 else -(chances * rewards)
        ends = problem.outcome_state[kept], problem.successor[kept]
        entries = shares[problem.outcome_choice[kept]] * sizes
        return arithmetic.square(*ends, entries, problem.n_states)

    signs = (1, problem.reward.floats > 0), (-1, problem.reward.floats < 0)
    return tuple((sign, matrix(sign, paid)) for sign, paid in signs if paid.any())
