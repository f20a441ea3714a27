"""Advice on a stepsize, tried on runs wherever the formulas behind it are rough.

The theory's advice is an approximation for small stepsizes and a stationary chain. Where it asks
for a large stepsize, a still larger one is often safe, and where it allows for a slow start, fewer
steps often do. Runs are mostly short there, so they can settle it. Beyond the paper.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.sizes import transition_share
from etdtheory.errors import ProblemError
from etdtheory.formatting import significant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.variance.advice import Advice, whole_steps

_MOST_WORK = 3e8
"""Runs times steps times features, for one stepsize."""
_MISSES_PROMISED, _MISSES_ALLOWED = 20, 10
"""So many runs are taken that the confidence permits 20 misses. Luck gives 10 with chance 1%."""
_PATIENCE = 4


@dataclass(frozen=True, eq=False)
class Aim:
    """The runs that some advice is for. They should end near `center`, and C is their slope."""

    analysis: Analysis
    C: Floats
    center: Floats
    seed: int
    K: float | None = None
    """The bound on the scaled trace, if that is truncated."""

    def distance(self, thetas: Floats) -> Floats:
        """From the center, within W, for each θ on the last axis."""
        with np.errstate(all="ignore"):
            return np.linalg.norm((thetas - self.center) @ self.analysis.span.T, axis=-1)


def checked(aim: Aim, advice: Advice, always: bool = False) -> Advice | None:
    """The advice as runs bear it out, if it is rough and they are affordable. None if all miss."""
    distance = float(aim.distance(aim.analysis.problem.theta0.floats))
    if not (always or advice.is_rough) or distance <= advice.accuracy:
        return advice  # From so near, runs could show nothing, since no step at all would do.
    if _affordable(aim, advice):
        with suppress(ProblemError):  # The simulator cannot run here, or not with this stepsize.
            return _larger(aim, advice) or _smaller(aim, advice)
    return advice if advice.is_small else _lengthened(advice, distance)


def _lengthened(advice: Advice, distance: float) -> Advice:
    """With time for unlucky runs too. The theory's steps allow only for the mean squared error.

    While the mean path takes u off the log of the error, feedback gives that log the variance
    2·feedback·u.
    """
    needed = max(math.log(distance) - math.log(advice.accuracy), 1)
    lag = ndtri((1 + advice.confidence) / 2) * math.sqrt(advice.feedback / 2)
    factor = (lag + math.sqrt(lag**2 + needed)) ** 2 / needed * (1 - advice.feedback)
    return replace(advice, steps=whole_steps(advice.steps * max(factor, 1)))


def _larger(aim: Aim, advice: Advice) -> Advice | None:
    """The quickest of this stepsize and larger ones, as long as they keep getting quicker."""
    advice = replace(advice, steps=advice.steps * 3 // 2 + 1)
    best, stepsize, failures = None, advice.stepsize, 0
    overshoots = _overshooting_stepsize(aim)
    while failures < _PATIENCE and stepsize < 0.9 * overshoots:
        tried = _tried(aim, _with_stepsize(best or advice, stepsize))
        if tried and (best is None or tried.steps < best.steps):
            best, failures = tried, 0
        else:
            failures += 1
        stepsize *= 1.3
    return best


def _overshooting_stepsize(aim: Aim) -> float:
    """From here on the mean step diverges. Short runs can hide that, while their traces fill."""
    analysis = aim.analysis
    rates = np.linalg.eigvals(analysis.span @ aim.C @ analysis.span.T)
    return float(-2 * (1 / rates).real.max() * transition_share(analysis))


def _smaller(aim: Aim, advice: Advice) -> Advice | None:
    while True:
        advice = replace(_with_stepsize(advice, advice.stepsize / 2), steps=2 * advice.steps)
        if not _affordable(aim, advice):
            return None
        if tried := _tried(aim, advice):
            return tried


def _with_stepsize(advice: Advice, stepsize: float) -> Advice:
    stepsize = significant(stepsize, 2)
    return replace(advice, stepsize=stepsize, feedback=advice.feedback * stepsize / advice.stepsize)


def _tried(aim: Aim, advice: Advice) -> Advice | None:
    """With the step from which runs stay within the accuracy, if they do so for as long again."""
    from etdtheory.simulator import simulate

    marks = np.geomspace(max(advice.steps / 16, 1), 2 * advice.steps, 70)
    steps = sorted({round(significant(mark, 2)) for mark in marks})
    runs = simulate(
        aim.analysis.problem,
        algorithm=aim.analysis.algorithm,
        stepsize=advice.stepsize,
        radius=advice.radius,
        steps=steps[-1],
        record=steps,
        runs=_runs(advice),
        seed=aim.seed,
        truncate=None if aim.K is None else "trace",
        K=aim.K,
    )
    misses = (~(aim.distance(runs.theta) <= advice.accuracy)).sum(axis=0)
    first = np.flatnonzero(misses > _MISSES_ALLOWED).max(initial=-1) + 1
    if first == len(steps) or steps[first] > advice.steps:
        return None
    return replace(advice, steps=steps[first], trial_runs=_runs(advice))


def _runs(advice: Advice) -> int:
    return round(_MISSES_PROMISED / (1 - advice.confidence))


def _affordable(aim: Aim, advice: Advice) -> bool:
    # A run's records cost about as much as a hundred steps.
    steps = 3 * advice.steps + 100
    return _runs(advice) * steps * aim.analysis.problem.n_features <= _MOST_WORK
