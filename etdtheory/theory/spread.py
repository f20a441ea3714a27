"""How the iterates spread about their limit under a small constant stepsize. Beyond the paper."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_continuous_lyapunov

from etdtheory.algebra.arithmetic import Array, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floating import Floating
from etdtheory.errors import NoAnswer
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.update_noise import UpdateNoise

_TIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class NoiseSource:
    """The noise of the updates: in floats with proven bounds, or exactly where those are loose."""

    analysis: Analysis

    def __post_init__(self) -> None:
        self.analysis.require_dynamics()
        assert self.analysis.traces is not None
        finite = self.analysis.traces.eligibility.finite_variance
        if finite is None:
            raise NoAnswer("Whether the eligibility trace has finite variance is undecided.")
        if not finite:
            raise NoAnswer("The eligibility trace has infinite variance.")

    @cached_property
    def _routes(self) -> tuple[UpdateNoise, UpdateNoise]:
        """A quick one in floats, and a careful one in the analysis's own arithmetic."""
        model, traces = self.analysis.model, self.analysis.traces
        assert traces is not None
        states = traces.eligibility.inherited.carry.states, traces.eligibility.own.carry.states
        quick = model if model.arithmetic.name == "float" else replace(model, arithmetic=Floating())
        return UpdateNoise(quick, *states), UpdateNoise(model, *states, careful=True)

    def _enclose(self, formula: Callable[[UpdateNoise, Array], Array], argument: Array) -> Ball:
        """`argument` is in the analysis's arithmetic."""
        quick, careful = self._routes
        with suppress(Undecided):
            ball = formula(quick, argument.enclosure()).enclosure()
            if ball.is_finite() and ball.rad.max() <= _TIGHT * np.abs(ball.mid).max():
                return ball
        try:
            ball = formula(careful, argument).enclosure()
        except Undecided as reason:
            raise NoAnswer(f"V is undecided: {reason}.") from None
        if not ball.is_finite():
            raise NoAnswer("V is undecided: it lies outside the range of floating point.")
        return ball

    def _lift(self, values: ArrayLike) -> Array:
        return self.analysis.model.arithmetic.constant(np.asarray(values, dtype=float))

    def at(self, theta: ArrayLike | None = None) -> Ball:
        """V at θ, or at θ*: under float arithmetic, at θ* as it is reported."""
        if theta is None and self.analysis.arithmetic == "float":
            theta = self.analysis.theta
        point = self.analysis.array("theta") if theta is None else self._lift(theta)
        if point is None:
            raise NoAnswer(" ".join(self.analysis.undecided) or "Cθ + b = 0 has no solution.")
        V = self._enclose(UpdateNoise.covariance, point)
        return (V + V.T) / 2

    def from_offset(self, offset: Floats) -> Floats:
        """The long-run covariance of (A − C)·offset, where A is the random matrix with mean C."""
        return self._enclose(lambda noise, x: noise.covariance(x, False), self._lift(offset)).mid

    def gain_squares(self, metric: Floats) -> Floats:
        return self._enclose(UpdateNoise.gain_squares, self._lift(metric)).mid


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
    return Q.T @ lyapunov(J, V) @ Q, Q.T @ ((averaged + averaged.T) / 2) @ Q
