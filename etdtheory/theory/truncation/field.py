"""The field h̄_K of (3.5), enclosed, where λ = 0.

Then e = Fφ, and either ψ_K caps F at a level. So h̄_K(x) is a sum of terms φ·G(level)·z(x), in which
z is affine. For a truncated trace (3.3) there is a term for each state, and z is the mean of wδ.
For a truncated increment (3.4) there is one for each transition, z is wδ, and the level falls as
|z| grows.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algebra.rounding import TINY, UNIT, above, quietly
from etdtheory.answer import YES
from etdtheory.errors import NoAnswer
from etdtheory.theory import graphs
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.geometry import lengths
from etdtheory.theory.truncation.capped import CappedMeans, capped_means, ends

_MOST_ENTRIES = 10**6
TOPS = 1e6, 1e22
"""Up to each of these K there is a table of its own, which is finer than the whole one."""


@dataclass(frozen=True, eq=False)
class TruncatedField:
    """h̄_K for every K. Each array has a row for each term."""

    analysis: Analysis
    on_trace: bool
    clips: bool
    means: CappedMeans
    states: Indices
    features: Ball
    chances: Ball
    slopes: Ball
    rewards: Ball
    """z(x) = slopes·x + rewards."""
    reward_sd: Floats
    """An upper bound on the standard deviation of z. It is 0 for a truncated trace."""

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        """Bounds on what ψ_K compares with K, for F·z = 1: each |φ_j|, or |φ|/√n."""
        low, high = ends(self.features)
        if self.clips:
            return low, high
        n = low.shape[1]
        low, high = (lengths(each)[:, None] / math.sqrt(n) for each in (low, high))
        return low * (1 - 2 * (n + 8) * UNIT), above(high, n + 8)

    @quietly
    def levels(self, K: float | Floats, z: Ball | None = None) -> tuple[Floats, Floats]:
        """Bounds on the level at which F is capped."""
        low, high = self._sizes
        least, most = np.fmin(K / high, 1e307), K / low  # An overflow is no lower bound.
        if z is not None and not self.on_trace:
            small, large = ends(z[:, None])
            least, most = least / large, most / small
        return np.fmin(least * (1 - 8 * UNIT), 1e307), above(most, 4) + TINY

    def weighted(self, emphasis: Ball) -> Ball:
        """φ·emphasis·chance for each term, as columns."""
        return (self.features * (emphasis * self.chances[:, None])).T

    @quietly
    def estimates(self, K: float, x: Floats) -> tuple[Floats, Floats, Floats]:
        """About h̄_K(x), its error and its Jacobian, for a truncated increment. None is proven."""
        z = self.slopes.mid @ x + self.rewards.mid
        levels = K / self._sizes[1] / np.abs(z[:, None])
        capped, error, uncapped = self.means.estimates(self.states[:, None], levels)
        weighted = self.features.mid * self.chances.mid[:, None]
        slope = (weighted * uncapped).T @ self.slopes.mid
        return z @ (weighted * capped), np.abs(z) @ np.abs(weighted * error), slope

    def lost(self, K: float, z: Ball | None = None) -> Ball:
        """φ·E[F − min(F, level)] for each term, as columns. It is what truncation takes off."""
        states = self.states[:, None]
        return self.weighted(self.means.f[states] - self.means.over(states, *self.levels(K, z)))


def require_no_lambda(analysis: Analysis) -> None:
    """Raise `NoAnswer` unless e = Fφ. λ has no effect in a state that nothing is carried to."""
    weights = analysis.weights
    if (weights.lambda_.support & (analysis.problem.gamma.support | weights.decay.support)).any():
        raise NoAnswer("The truncated mean update is computed only where λ = 0.")


@lru_cache(maxsize=1)
def errors_vanish(analysis: Analysis) -> bool:
    """Whether the TD error of every step that updates θ is proven to be 0 at θ*, or on its flat."""
    problem, model, solution = analysis.problem, analysis.model, analysis.solution
    if solution is None or solution.theta is None or not ignores_off_span(analysis):
        return False
    made = _updating(analysis)
    made = made[analysis.emphasized[problem.outcome_state[made]]]
    if problem.reward_sd.support[made].any():
        return False
    values, rewards = model.Phi @ solution.theta, model.arithmetic.vector(problem.reward)
    ahead = (values * model.gamma)[problem.successor[made]]
    errors = rewards[made] + ahead - values[problem.outcome_state[made]]
    return not problem.reward.support[made].any() or errors.is_zero() is YES


def ignores_off_span(analysis: Analysis) -> bool:
    """Whether no update depends on the part of θ in W^⊥."""
    within = graphs.bootstraps_within(analysis.weights, analysis.emphasized)
    return within or not len(analysis.null_directions)


def _updating(analysis: Analysis) -> Indices:
    """The transitions that are made, and have a weight w above 0."""
    weighted = analysis.model.shares("w").floats() > 0
    return np.flatnonzero(weighted[analysis.problem.outcome_choice])


def truncated_field(
    analysis: Analysis, truncate: str | None = "trace", psi: str | None = "scale", K: float = 1
) -> TruncatedField:
    """Its bounds are tight up to K. Raises `NoAnswer` if λ > 0 or the problem is too large."""
    # A short table has a finer grid. An increment's level is unbounded as δ nears 0.
    top = next((top for top in TOPS if top >= K and truncate == "trace"), math.inf)
    return _field(analysis, truncate == "trace", psi == "clip", top)


@lru_cache(maxsize=len(TOPS) + 1)
def _field(analysis: Analysis, on_trace: bool, clips: bool, largest_K: float) -> TruncatedField:
    analysis.require_dynamics()
    require_no_lambda(analysis)
    problem = analysis.problem
    terms = problem.n_states if on_trace else len(problem.successor)
    if terms * problem.n_features > _MOST_ENTRIES:
        raise NoAnswer("The problem is too large to compute the truncated mean update.")
    model, floats = replace(analysis.model, arithmetic=Floating()), Floating()
    Phi = model.Phi.enclosure()
    states: Indices
    if on_trace:
        states, noise = np.arange(terms), np.zeros(terms)
        chances = Ball.of(np.ones(terms))
        slopes, rewards = model.change(model.Phi).enclosure(), model.r_w.enclosure()
    else:
        shares, made = model.shares("w").enclosure(), _updating(analysis)
        choices, there = problem.outcome_choice[made], problem.successor[made]
        behavior, p, reward, sd = (
            floats.vector(each).enclosure()
            for each in (problem.behavior, problem.probability, problem.reward, problem.reward_sd)
        )
        states, w = problem.outcome_state[made], shares[choices] / behavior[choices]
        chances, rewards = behavior[choices] * p[made], reward[made] * w
        slopes = (Phi[there] * model.gamma.enclosure()[there, None] - Phi[states]) * w[:, None]
        noise = (sd[made] * w).magnitude()
    sizes = np.abs(Phi.mid) if clips else lengths(Phi.mid) / math.sqrt(problem.n_features)
    top = largest_K / float(sizes.min(where=sizes > 0, initial=1e100))
    means = capped_means(analysis, top) if top < math.inf else capped_means(analysis)
    arrays = states, Phi[states], chances, slopes, rewards, noise
    return TruncatedField(analysis, on_trace, clips, means, *arrays)
