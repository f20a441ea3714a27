"""Runs beside their theory: learning curves with the mean ODE, and the sizes of the traces."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.illustrations import DIVERGED
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Runs, TraceSettings, stream_traces
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.any_algorithm import analyze
from etdtheory.theory.dynamics.ode import solve_ode
from etdtheory.theory.gradient.analysis import GradientAnalysis

_MOST_STEPS = 10**6
_MOST_ENTRIES = 2**23


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """The error of one setting at its recorded steps. It is infinite where a run has diverged."""

    of_values: bool
    """Whether it is the error of Φθ, weighted by d. Where there are no true values, it is |θ|."""
    runs: Floats
    """Runs × records."""
    ode: Floats | None
    """The mean ODE's error. None where there is no mean ODE, or the runs start apart."""


def learning_curves(results: Sequence[Runs]) -> list[LearningCurve]:
    """Return a curve for each of the results, which are about the same true values."""
    made: dict[object, Analysis | GradientAnalysis] = {}

    def analysis_of(runs: Runs) -> Analysis | GradientAnalysis:
        if (key := (runs.settings.algorithm, repr(runs.settings.lambda_))) not in made:
            made[key] = analyze(runs.problem, runs.settings.algorithm)
        return made[key]

    judge = analysis_of(results[0])
    of_values = judge.values is not None and judge.stationary is not None

    def error(theta: Floats) -> Floats:
        tame = np.abs(theta).max(axis=-1) < DIVERGED
        theta = np.where(tame[..., None], theta, 0)
        size = judge.value_error(theta) if of_values else np.linalg.norm(theta, axis=-1)
        return np.where(tame, size, np.inf)

    curves = []
    for runs in results:
        path = _mean_path(runs, analysis_of(runs))
        if (ode := None if path is None else error(path)) is not None:
            ode[ode < 1e-10 * ode[0]] = np.nan  # Further down, the integrator's own error shows.
        curves.append(LearningCurve(of_values, error(runs.theta), ode))
    return curves


def _mean_path(runs: Runs, analysis: Analysis | GradientAnalysis) -> Floats | None:
    start = runs.problem.theta0.floats if runs.settings.theta0 is None else runs.settings.theta0
    with suppress(NoAnswer):
        analysis.require_dynamics()
        if start.ndim == 1 and isinstance(analysis, GradientAnalysis):
            return analysis.mean_path(start, runs.times)
        if start.ndim == 1:
            return solve_ode(analysis.C, analysis.b, runs.settings.radius, start, runs.times).theta
    return None


def trace_sizes(analysis: Analysis, seed: int) -> tuple[Floats, Floats]:
    """Return F and |e| at each step of one long run."""
    steps = min(_MOST_STEPS, _MOST_ENTRIES // analysis.problem.n_features)
    settings = TraceSettings(algorithm=analysis.algorithm, steps=steps, runs=1, seed=seed)
    pieces = [piece for _, piece in stream_traces(analysis.problem, settings, range(1)) if piece]
    F = np.concatenate([piece.F[:, 0] for piece in pieces])
    return F, np.concatenate([np.hypot.reduce(np.abs(piece.e[:, 0]), axis=1) for piece in pieces])
