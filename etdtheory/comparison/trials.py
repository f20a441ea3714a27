"""Advice on a stepsize, tried on runs wherever the formulas behind it are rough.

The theory's advice is an approximation for small stepsizes and a stationary chain. Where it asks
for a large stepsize, a still larger one is often safe, and where it allows for a slow start, fewer
steps often do. Runs are mostly short there, so they can settle it. The best of many stepsizes on
one set of runs owes something to luck, so its steps are measured on another set. Elsewhere a search
has little to gain, and runs need only agree with the formulas. Beyond the paper.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.sizes import transition_share
from etdtheory.errors import ProblemError
from etdtheory.formatting import significant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.variance.advice import PASSING, Advice, first_stay, whole_steps

_MOST_WORK = 3e8
"""Runs times steps times features, for one stepsize. A search takes several side by side."""
_MISSES_PROMISED, _MISSES_ALLOWED = 20, 10
"""So many runs are taken that the confidence permits 20 misses. Luck gives 10 with chance 1%."""
_GROWTH, _AT_ONCE, _PATIENCE = 1.3, 8, 4
"""The search takes rising stepsizes eight to a sweep, until the last four bring no gain."""
_MOST_ENTRIES = 3e5
"""Stepsizes times runs times features, for the records of one sweep."""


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
    found = _on_runs(aim, advice, always)
    return found and calmed(found)


def calmed(advice: Advice) -> Advice:
    """Slowed until jumps cannot break its promise, unless runs have shown that they do not."""
    if advice.trial_runs or advice.calm_stepsize is None or advice.stepsize <= advice.calm_stepsize:
        return advice
    return _slower(advice, advice.stepsize / advice.calm_stepsize)


def _on_runs(aim: Aim, advice: Advice, always: bool) -> Advice | None:
    distance = float(aim.distance(aim.analysis.problem.theta0.floats))
    if not (always or advice.is_rough):
        return advice
    if distance <= advice.accuracy:
        # From so near a search shows nothing, since no step at all would do.
        return _held(aim, advice) if advice.jumps else advice
    if _affordable(aim, advice):
        with suppress(ProblemError):  # The simulator cannot run here, or not with this stepsize.
            confirmed = _confirmed(aim, advice) if _is_near_best(advice) else None
            return confirmed or _larger(aim, advice) or _smaller(aim, advice)
    return advice if advice.is_small else _lengthened(advice, distance)


def _is_near_best(advice: Advice) -> bool:
    """Whether a search has little to gain, so that runs need only confirm the advice."""
    return advice.is_small and not advice.slow_start


def _lengthened(advice: Advice, distance: float) -> Advice:
    """With time for unlucky runs too. The theory's steps allow only for the mean squared error.

    While the mean path takes u off the log of the error, feedback gives that log the variance
    2·feedback·u.
    """
    needed = max(math.log(distance) - math.log(advice.accuracy), 1)
    lag = ndtri((1 + advice.confidence) / 2) * math.sqrt(advice.feedback / 2)
    factor = (lag + math.sqrt(lag**2 + needed)) ** 2 / needed * (1 - advice.feedback)
    return replace(advice, steps=whole_steps(advice.steps * max(factor, 1)))


def _confirmed(aim: Aim, advice: Advice) -> Advice | None:
    """The advice, or else a slightly slower one, if the promised share of runs keeps to it."""
    for each in advice, _slower(advice, _GROWTH):
        steps = [each.steps, 2 * each.steps] if each.stays else [each.steps]
        (misses,) = _misses(aim, [each], steps)
        if misses.max() <= _MISSES_PROMISED:
            return replace(each, trial_runs=_runs(each))
    return None


def _held(aim: Aim, advice: Advice) -> Advice:
    """For a start within the accuracy: slowed until few enough runs are thrown out by jumps."""
    with suppress(ProblemError):
        while _affordable(aim, advice):
            if confirmed := _confirmed(aim, advice):
                return confirmed
            advice = _slower(advice, 2)
    return advice


def _larger(aim: Aim, advice: Advice) -> Advice | None:
    """The quickest of this stepsize and larger ones that a fresh set of runs confirms."""
    limit = math.inf
    for candidate in sorted(_searched(aim, advice), key=lambda each: each.steps):
        if candidate.stepsize < limit:
            if tried := _tried(aim, replace(candidate, steps=_with_slack(candidate.steps))):
                return tried
            limit = candidate.stepsize
    return None


def _searched(aim: Aim, advice: Advice) -> list[Advice]:
    """Rising stepsizes, each with the steps that it seems to need."""
    others = replace(aim, seed=aim.seed ^ 2**64)
    count = math.log(0.9 * _overshooting_stepsize(aim) / advice.stepsize, _GROWTH)
    left = [_with_stepsize(advice, advice.stepsize * _GROWTH**k) for k in range(math.ceil(count))]
    at_once = int(np.clip(_MOST_ENTRIES / _runs(advice) / len(aim.center), 1, _AT_ONCE))
    found: list[Advice] = []
    steps, failures = advice.steps, 0
    while left and failures < _PATIENCE:
        batch, left = left[:at_once], left[at_once:]
        for each in _settled(others, batch, _with_slack(steps)):
            gains = each is not None and (not found or each.steps < steps)
            steps, failures = (each.steps, 0) if each and gains else (steps, failures + 1)
            found += [each] if each else []
    return found


def _with_slack(steps: int) -> int:
    return steps * 3 // 2 + 1


def _overshooting_stepsize(aim: Aim) -> float:
    """From here on the mean step diverges. Short runs can hide that, while their traces fill."""
    analysis = aim.analysis
    rates = np.linalg.eigvals(analysis.span @ aim.C @ analysis.span.T)
    return float(-2 * (1 / rates).real.max() * transition_share(analysis))


def _smaller(aim: Aim, advice: Advice) -> Advice | None:
    while True:
        advice = _slower(advice, 2)
        if not _affordable(aim, advice):
            # Jumps shrink with the stepsize, so this one stands as a rough estimate.
            return advice if advice.jumps and _is_near_best(advice) else None
        if tried := _tried(aim, advice):
            return tried


def _slower(advice: Advice, factor: float) -> Advice:
    """With a smaller stepsize, and the steps that take the mean path as far."""
    slower = _with_stepsize(advice, advice.stepsize / factor)
    return replace(slower, steps=whole_steps(advice.steps * advice.stepsize / slower.stepsize))


def _with_stepsize(advice: Advice, stepsize: float) -> Advice:
    stepsize = significant(stepsize, 2)
    return replace(advice, stepsize=stepsize, feedback=advice.feedback * stepsize / advice.stepsize)


def _tried(aim: Aim, advice: Advice) -> Advice | None:
    """With the step from which runs stay within the accuracy, on runs twice as long."""
    (found,) = _settled(aim, [advice], 2 * advice.steps)
    return found if found and found.steps <= advice.steps else None


def _settled(aim: Aim, batch: list[Advice], length: int) -> Iterator[Advice | None]:
    """Each stepsize, with the step from which runs of this length stay within the accuracy."""
    marks = np.geomspace(max(length / 32, 1), length, 70)
    steps = sorted({round(significant(mark, 2)) for mark in marks})
    for advice, misses in zip(batch, _misses(aim, batch, steps), strict=True):
        stay = math.inf if advice.stays else PASSING
        first = first_stay(np.array(steps, float), misses <= _MISSES_ALLOWED, stay)
        tried = replace(advice, trial_runs=_runs(advice))
        yield replace(tried, steps=int(first)) if first < math.inf else None


def _misses(aim: Aim, batch: list[Advice], steps: list[int]) -> Iterator[Indices]:
    """For each stepsize, how many runs are outside the accuracy after each of these steps."""
    from etdtheory.simulator import sweep

    results = sweep(
        aim.analysis.problem,
        algorithm=aim.analysis.algorithm,
        stepsize=[advice.stepsize for advice in batch],
        radius=batch[0].radius,
        steps=steps[-1],
        record=steps,
        runs=_runs(batch[0]),
        seed=aim.seed,
        truncate=None if aim.K is None else "trace",
        K=aim.K,
    )
    for advice, runs in zip(batch, results, strict=True):
        yield (~(aim.distance(runs.theta) <= advice.accuracy)).sum(axis=0)


def _runs(advice: Advice) -> int:
    return round(_MISSES_PROMISED / (1 - advice.confidence))


def _affordable(aim: Aim, advice: Advice) -> bool:
    # A run's records cost about as much as a hundred steps.
    steps = 3 * advice.steps + 100
    return _runs(advice) * steps * aim.analysis.problem.n_features <= _MOST_WORK
