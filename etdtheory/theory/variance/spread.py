"""How the iterates spread about their limit under a small constant stepsize. Beyond the paper."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_continuous_lyapunov

from etdtheory.algebra.arithmetic import Array, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.floating import Floating
from etdtheory.answer import NO, UNDECIDED, Answer
from etdtheory.errors import NoAnswer
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.outcomes import Outcomes
from etdtheory.theory.traces.moments import TraceMoments, warm_up
from etdtheory.theory.variance.update_noise import UpdateNoise, Updates

_TIGHT = 1e-3
MOST_ENTRIES = 10**7
"""States times features, which is the size of each moment."""


@dataclass(frozen=True, eq=False)
class NoiseSource:
    """The noise of the updates: in floats with proven bounds, or exactly where those are loose."""

    analysis: Analysis

    def __post_init__(self) -> None:
        self.analysis.require_dynamics()
        if self.analysis.weights.window is not None:
            raise self.analysis.algorithm.unsupported("the covariance")
        assert self.analysis.traces is not None
        finite = self.analysis.traces.eligibility.has_finite_variance
        if finite is UNDECIDED:
            raise NoAnswer("Whether the eligibility trace has finite variance is undecided.")
        if finite is NO:
            raise NoAnswer("The eligibility trace has infinite variance.")
        problem = self.analysis.problem
        if (entries := problem.n_states * problem.n_features) > MOST_ENTRIES:
            raise NoAnswer(
                f"V is computed where states times features is at most {MOST_ENTRIES:,}, and here "
                f"it is {entries:,}."
            )

    @property
    def C(self) -> Floats:
        return self.analysis.C

    @property
    def theta(self) -> Floats:
        return self.analysis.theta

    @property
    def is_definite(self) -> Answer:
        return self.analysis.answers.definite_on_span

    @cached_property
    def _routes(self) -> tuple[UpdateNoise, UpdateNoise]:
        """A quick one in floats, and a careful one in the analysis's own arithmetic."""
        model, traces = self.analysis.model, self.analysis.traces
        assert traces is not None
        states = traces.eligibility.inherited.carry.states, traces.eligibility.own.carry.states
        own = quick = TraceMoments(model, *states)
        if not model.arithmetic.rounds:
            quick = replace(own, model=replace(model, arithmetic=Floating()))
        return UpdateNoise(quick), UpdateNoise(own, careful=True)

    def _evaluate(self, theta: Array, rewards: bool = True) -> tuple[Updates, Ball]:
        """The updates at a θ in the analysis's arithmetic, and their V."""
        (quick, careful), model = self._routes, self.analysis.model
        with suppress(Undecided):
            updates = Updates(quick, theta.enclosure(), rewards)
            V = _finite(updates.covariance())
            tight = V.rad.max() <= _TIGHT * np.abs(V.mid).max()
            if tight or (model.arithmetic.rounds and not quick.gains_from_care):
                return updates, _as_covariance(V)
        with _deciding("V"):
            updates = Updates(careful, theta, rewards)
            V = _finite(updates.covariance())
            return updates, _as_covariance(V)

    @cached_property
    def _at_solution(self) -> tuple[Updates, Ball]:
        theta = self.analysis.array("theta")
        if theta is None:
            raise NoAnswer(self.analysis.why_no_solution)
        return self._evaluate(theta)

    def sharpest(self) -> "NoiseSource":
        """Itself, or its exact twin if `auto` chose floats and they leave V open or loose."""
        analysis = self.analysis
        if analysis.theta is None or not analysis.model.arithmetic.rounds:
            return self
        with suppress(NoAnswer):
            V = self.at()
            # Where the features fit every step V is 0, and its bound is judged beside b.
            size = max(np.abs(V.mid).max(), 1e-9 * np.abs(analysis.b).max() ** 2)
            if V.rad.max() <= _TIGHT * size:
                return self
        return NoiseSource(analysis.fallback) if analysis.fallback else self

    def _lift(self, values: ArrayLike) -> Array:
        return self.analysis.model.arithmetic.constant(np.asarray(values, dtype=float))

    def at(self, theta: ArrayLike | None = None) -> Ball:
        """V at θ, or at θ*. The bound there covers the error in θ* too."""
        return (self._at_solution if theta is None else self._evaluate(self._lift(theta)))[1]

    def from_offset(self, offset: Floats) -> Floats:
        """The long-run covariance of (A − C)·offset, where A is the random matrix with mean C."""
        return self._evaluate(self._lift(offset), rewards=False)[1].mid

    def gain_squares(self, metric: Floats) -> Floats:
        """E[Aᵀ·metric·A]."""
        noise = self._at_solution[0].noise
        with _deciding("The largest stable stepsize"):
            return _finite(noise.gain_squares(noise.moments.model.arithmetic.constant(metric))).mid

    def ripple(self) -> float:
        """Beside αΣ, θ has a fast wobble whose mean square is α² times this."""
        with _deciding("The wobble of θ"):
            return max(float(_finite(self._at_solution[0].ripples.sum()).mid), 0)

    @np.errstate(all="ignore")
    def jump_chance(self, size: float) -> float:
        """The share of steps at θ* whose update is longer than this, or sets off a burst that is.

        Traces and rewards count at their root mean squares, given the state and the outcome. A
        burst is the sum of the coming updates' means, or the noise that they have above the usual.
        """
        updates, d = self._at_solution[0], self.analysis.stationary
        traces, bursts = (np.sqrt(x.floats() / d) for x in (updates.trace_squares, updates.ripples))
        single = Outcomes(self.analysis).share_longer(traces, self.theta, size)
        return single + float(d[np.fmax(bursts, self._extra_noise) > size].sum())

    @cached_property
    @np.errstate(all="ignore")
    def _extra_noise(self) -> Floats:
        """For each state, the root of the sum of all future |g|² less their stationary mean."""
        updates, d = self._at_solution[0], self.analysis.stationary
        squares = updates.trace_squares.floats() / d * updates.errors.squares().floats()
        excess = np.nan_to_num(squares - d @ squares, posinf=0, neginf=0)
        with suppress(Undecided):
            sums = updates.noise.poisson.solve(updates.model.arithmetic.constant(excess)).floats()
            return np.sqrt(np.maximum(sums - d @ sums, 0))
        return 0 * d

    def warm_up(self) -> float:
        """How many steps' worth of learning a run loses while its traces fill."""
        with _deciding("The time that the traces take to fill"):
            return warm_up(self._at_solution[0].model)

    def stray_visits(self) -> float:
        """How many of a run's visits, in the mean, its start moves from one state to another.

        That is half the sum, over states, of |Σ_t (P(S_t = s) − d(s))|.
        """
        noise, problem = self._at_solution[0].noise, self.analysis.problem
        model = noise.moments.model
        start = np.ones(problem.n_states) if problem.start is None else problem.start.floats
        with _deciding("The time that the chain takes to forget its start"):
            excess = model.arithmetic.constant(start / start.sum()) - model.d
            visits = noise.poisson.solve_transposed(excess)
            return float(np.abs(_finite(visits - model.d * visits.sum()).mid).sum() / 2)

    def bias(self) -> Floats:
        """The mean of θ over a long run is about θ* plus α times this. C must be stable on W."""
        analysis, updates = self.analysis, self._at_solution[0]
        Q, end = analysis.span, analysis.problem.end
        with _deciding("The bias"):
            bias = 0 - Q.T @ np.linalg.solve(Q @ analysis.C @ Q.T, Q @ _finite(updates.drift()).mid)
            if end is None:
                return bias
            # The visit to `end` is no step, so the iterate there is not among a run's.
            return bias - _finite(updates.swing(end)).mid / (analysis.episode_factor or 1)


@contextmanager
def _deciding(subject: str) -> Iterator[None]:
    try:
        yield
    except Undecided as reason:
        raise NoAnswer(f"{subject} is undecided: {reason}.") from None


def _finite(array: Array) -> Ball:
    if not (ball := array.enclosure()).is_finite():
        raise Undecided("it lies outside the range of floating point")
    return ball


def _as_covariance(V: Ball) -> Ball:
    V = (V + V.T) / 2
    return Ball(_no_negative_variance(V.mid), V.rad)


def _no_negative_variance(X: Floats) -> Floats:
    """Rounding can take a variance of 0 below it, and 0 is then nearer to the truth."""
    return X - np.diag(np.minimum(np.diag(X), 0))


def long_run_covariance(analysis: Analysis, theta: ArrayLike | None = None) -> Floats:
    """V at θ, or at θ*. Raises `NoAnswer` unless it is proven finite."""
    return NoiseSource(analysis).at(theta).mid


def lyapunov(J: Floats, V: Floats) -> Floats:
    """The X with JX + XJᵀ + V = 0."""
    scale = np.abs(J).max(initial=0)
    X = solve_continuous_lyapunov(J / scale, -V) / scale if len(J) else V
    return (X + X.T) / 2


def covariances(J: Floats, V: Floats, span: Floats | None = None) -> tuple[Floats, Floats]:
    """Σ and the averaged covariance, for a drift J that is stable on the orthonormal rows `span`.

    Cov(θ) ≈ αΣ, and the mean of t iterates has covariance about (averaged covariance)/t.
    """
    Q = np.eye(len(J)) if span is None else span
    J, V = Q @ J @ Q.T, Q @ V @ Q.T
    averaged = np.linalg.solve(J, np.linalg.solve(J, V).T)
    Sigma, averaged = Q.T @ lyapunov(J, V) @ Q, Q.T @ ((averaged + averaged.T) / 2) @ Q
    return _no_negative_variance(Sigma), _no_negative_variance(averaged)
