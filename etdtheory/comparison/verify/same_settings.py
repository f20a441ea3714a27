"""A user's runs against ours with the same settings: could they come from one learner?

The permutation test is exact whatever the law of the runs, so heavy tails and rare events cannot
raise a false alarm. It sees any difference of law, and not only one of means.
"""

from dataclasses import dataclass
from math import comb, hypot

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, TOLERANCE, Estimate, scatter
from etdtheory.comparison.experiment import OVERFLOWING, Meter
from etdtheory.comparison.verify.conclusion import LEAST_FAULT, Conclusion, Fault, NoFault
from etdtheory.comparison.verify.given import GivenRuns
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.comparison.verify.run_set import RUNS

_FEWEST_OF_OURS, _MOST_RUNS = 8, 256
"""The work of the test grows with the square of the number of runs in each set."""
_RESAMPLES = round(2 / (1 - CERTAINTY))
_NEGLIGIBLE = 0.002
"""Correct learners without noise differ by this little, as when one averages a step later."""


def affordable_repeats(given: GivenRuns, budget: float) -> int:
    """How many runs of ours to make with the user's settings. It is 0 if too few could be made."""
    if given.stepsize is None or given.steps is None:
        return 0
    theirs = min(len(given.averages), _MOST_RUNS)
    ours = min(int(budget // given.steps), 4 * max(theirs, RUNS), _MOST_RUNS)
    # For a "no", there must be enough ways to deal the runs into two sets.
    return ours if ours >= _FEWEST_OF_OURS and comb(theirs + ours, ours) >= 50 * _RESAMPLES else 0


def compare(given: GivenRuns, repeats: int, theory: Prediction, meter: Meter) -> Conclusion:
    """Say how the user's runs differ from so many of ours, or how closely they match."""
    assert given.stepsize is not None and given.steps is not None
    experiment, destination, scale = theory.experiment, theory.destination, theory.destination.scale
    made = given.stepsize, given.steps, repeats, given.burn_in
    learners = (each.learner(*made) for each in given.balls(experiment))
    results = experiment.run(*learners, progress=meter)
    ours = [runs.average / scale for runs in results if (np.abs(runs.average) < OVERFLOWING).all()]
    if not ours:
        return Conclusion(Cause.DIVERGED)
    ball_matters_by = (
        _Difference.of(ours[0], ours[-1]).size if len(ours) == len(results) else np.inf
    )
    theirs, unlike = given.averages / scale, []
    for sample in ours[: 2 if ball_matters_by > _NEGLIGIBLE else 1]:
        if (found := _difference(theirs, sample)) is None:
            return _match(Estimate(theirs), Estimate(sample), destination.start / scale)
        unlike.append(found)
    if _difference(theirs, results[0].final / scale) is None:
        return Conclusion(NoFault.LAST_ITERATES)
    certain, difference = min(unlike, key=lambda each: (each[0], each[1].size))
    if difference.size <= ball_matters_by and not given.radius_stated:
        return Conclusion(NoFault.UNSTATED_RADIUS)
    cause = Fault.UNLIKE_OURS if certain else NoFault.SLIGHTLY_UNLIKE_OURS
    return Conclusion(cause, vars(difference))


def _match(theirs: Estimate, ours: Estimate, start: Floats) -> Conclusion:
    """Sets that cannot be told apart match only if a fault, or standing still, would have shown."""
    apart, moved = (float(np.linalg.norm(ours.mean - each)) for each in (theirs.mean, start))
    within = apart + hypot(theirs.margin(), ours.margin())
    sharp = within <= min(TOLERANCE, moved / 10)
    return Conclusion(NoFault.MATCHES_OURS if sharp else NoFault.OURS_MISS_TOO, {"within": within})


@dataclass(frozen=True)
class _Difference:
    apart: float
    """The distance between the two means."""
    scatter: float
    our_scatter: float
    energy: float
    """Half the energy distance, which for two points is the distance between them."""

    @staticmethod
    def of(theirs: Floats, ours: Floats) -> "_Difference":
        apart = float(np.linalg.norm(theirs.mean(axis=0) - ours.mean(axis=0)))
        distances, weights = _pooled(theirs, ours)
        energy = float(-weights @ distances @ weights / 2)
        return _Difference(apart, scatter(theirs), scatter(ours), energy)

    @property
    def size(self) -> float:
        return max(self.apart, abs(self.scatter - self.our_scatter), self.energy)


def _difference(theirs: Floats, ours: Floats) -> tuple[bool, _Difference] | None:
    """The difference, if one shows, and whether it is certain and large enough for a "no"."""
    difference = _Difference.of(theirs, ours)
    if difference.size <= _NEGLIGIBLE:
        return None
    chance, large = _p_value(theirs, ours), difference.size > LEAST_FAULT
    if chance > 1 - (CONFIDENCE if large else CERTAINTY):
        return None
    return chance <= 1 - CERTAINTY and large, difference


def _p_value(theirs: Floats, ours: Floats) -> float:
    from scipy.stats import permutation_test

    distances, weights = _pooled(theirs, ours)
    if not distances.any():
        return 1.0
    # On this scale a few runs that were thrown far do not hide a difference among the others.
    distances = np.log1p(distances / np.median(distances[distances > 0]))
    test = permutation_test(
        (weights,),
        lambda dealt, axis: -((dealt @ distances) * dealt).sum(axis),
        permutation_type="pairings",
        vectorized=True,
        n_resamples=_RESAMPLES,
        batch=1000,
        alternative="greater",
        rng=0,
    )
    return float(test.pvalue)


def _pooled(theirs: Floats, ours: Floats) -> tuple[Floats, Floats]:
    """The distances D among all runs, and the w for which −wᵀDw is the energy distance."""
    from scipy.spatial.distance import cdist

    # Drawn at random, as a user's rows may be in any order.
    theirs = np.random.default_rng(0).permutation(theirs)[:_MOST_RUNS]
    both = np.vstack([theirs, ours])
    weights = np.repeat([1 / len(theirs), -1 / len(ours)], [len(theirs), len(ours)])
    return cdist(both, both), weights
