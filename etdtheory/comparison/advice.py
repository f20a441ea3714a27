"""`noise`, with its advice tried on runs wherever the formulas behind it are rough.

The theory's advice is an approximation for small stepsizes and a stationary chain. Where it asks
for a large stepsize, a still larger one is often safe, and where it allows for a slow start, fewer
steps often do. Runs are mostly short there, so they can settle it. Beyond the paper.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from etdtheory.algorithms import AlgorithmLike
from etdtheory.comparison.sizes import distance_from_solutions, transition_share
from etdtheory.errors import ProblemError
from etdtheory.formatting import significant
from etdtheory.problem import Problem
from etdtheory.theory.variance.advice import Advice, whole_steps
from etdtheory.theory.variance.noise import Noise, predict_noise

_MOST_WORK = 3e8
"""Runs times steps times features, for one stepsize."""
_MISSES_PROMISED, _MISSES_ALLOWED = 20, 10
"""So many runs are taken that the confidence permits 20 misses. Luck gives 10 with chance 1%."""
_PATIENCE = 4


def noise(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: object = None,
    arithmetic: str = "auto",
    accuracy: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Noise:
    """Say how noisy runs on this problem are, and how to get within `accuracy` of θ*.

    Args:
        problem: The problem to analyse.
        algorithm, beta, arithmetic: These are as for `analyze`.
        accuracy: The distance from θ* to advise for. By default it is about 5% of |θ*|, or of |θ₀|
            if θ* is 0.
        confidence: The share of runs that should end within it.
        seed: The seed of whatever is sampled.

    Raises:
        NoAnswer: If Assumption 2.1 fails.

    >>> import etdtheory as etd
    >>> etd.noise(etd.load("two-state")).advice is None  # Its traces have infinite variance.
    True
    """
    found = predict_noise(problem, algorithm, beta, arithmetic, accuracy, confidence, seed)
    advice = found.advice
    if advice is None or not advice.is_rough:
        return found
    distance = float(distance_from_solutions(found.analysis, found.analysis.problem.theta0.floats))
    if distance <= advice.accuracy:
        return found  # Runs could show nothing, since no step at all would do.
    if _affordable(found, advice):
        with suppress(ProblemError):  # The simulator cannot run here, or not with this stepsize.
            if best := _larger(found, advice) or _smaller(found, advice):
                return replace(found, advice=best)
            reason = "Trial runs missed the accuracy at every stepsize that was tried."
            return replace(found, advice=None, reason=reason)
    return found if advice.is_small else replace(found, advice=_lengthened(advice, distance))


def _lengthened(advice: Advice, distance: float) -> Advice:
    """With time for unlucky runs too. The theory's steps allow only for the mean squared error.

    While the mean path takes u off the log of the error, feedback gives that log the variance
    2·feedback·u.
    """
    needed = max(math.log(distance) - math.log(advice.accuracy), 1)
    lag = ndtri((1 + advice.confidence) / 2) * math.sqrt(advice.feedback / 2)
    factor = (lag + math.sqrt(lag**2 + needed)) ** 2 / needed * (1 - advice.feedback)
    return replace(advice, steps=whole_steps(advice.steps * max(factor, 1)))


def _larger(found: Noise, advice: Advice) -> Advice | None:
    """The quickest of this stepsize and larger ones, as long as they keep getting quicker."""
    advice = replace(advice, steps=advice.steps * 3 // 2 + 1)
    best, stepsize, failures = None, advice.stepsize, 0
    overshoots = _overshooting_stepsize(found)
    while failures < _PATIENCE and stepsize < 0.9 * overshoots:
        tried = _tried(found, _with_stepsize(best or advice, stepsize))
        if tried and (best is None or tried.steps < best.steps):
            best, failures = tried, 0
        else:
            failures += 1
        stepsize *= 1.3
    return best


def _overshooting_stepsize(found: Noise) -> float:
    """From here on the mean step diverges. Short runs can hide that, while their traces fill."""
    analysis = found.analysis
    rates = np.linalg.eigvals(analysis.span @ analysis.C @ analysis.span.T)
    return float(-2 * (1 / rates).real.max() * transition_share(analysis))


def _smaller(found: Noise, advice: Advice) -> Advice | None:
    while True:
        advice = replace(_with_stepsize(advice, advice.stepsize / 2), steps=2 * advice.steps)
        if not _affordable(found, advice):
            return None
        if tried := _tried(found, advice):
            return tried


def _with_stepsize(advice: Advice, stepsize: float) -> Advice:
    stepsize = significant(stepsize, 2)
    return replace(advice, stepsize=stepsize, feedback=advice.feedback * stepsize / advice.stepsize)


def _tried(found: Noise, advice: Advice) -> Advice | None:
    """With the step from which runs stay within the accuracy, if they do so for as long again."""
    from etdtheory.simulator import simulate

    marks = np.geomspace(max(advice.steps / 16, 1), 2 * advice.steps, 70)
    steps = sorted({round(significant(mark, 2)) for mark in marks})
    runs = simulate(
        found.analysis.problem,
        algorithm=found.analysis.algorithm,
        stepsize=advice.stepsize,
        radius=advice.radius,
        steps=steps[-1],
        record=steps,
        runs=_runs(advice),
        seed=found.seed,
    )
    misses = (~(distance_from_solutions(found.analysis, runs.theta) <= advice.accuracy)).sum(axis=0)
    first = np.flatnonzero(misses > _MISSES_ALLOWED).max(initial=-1) + 1
    if first == len(steps) or steps[first] > advice.steps:
        return None
    return replace(advice, steps=steps[first], trial_runs=_runs(advice))


def _runs(advice: Advice) -> int:
    return round(_MISSES_PROMISED / (1 - advice.confidence))


def _affordable(found: Noise, advice: Advice) -> bool:
    # A run's records cost about as much as a hundred steps.
    steps = 3 * advice.steps + 100
    return _runs(advice) * steps * found.analysis.problem.n_features <= _MOST_WORK
