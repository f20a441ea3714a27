"""Whether two sets of independent runs could come from one learner.

The permutation test is exact whatever the law of the runs, so heavy tails and rare events cannot
raise a false alarm. It sees any difference of law, and not only one of means.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CERTAINTY

MOST_RUNS = 256
"""Of each set. The work of the test grows with the square of their number."""
_FEWEST_OF_OURS = 8
_RESAMPLES = round(2 / (1 - CERTAINTY))


@dataclass(frozen=True)
class Difference:
    apart: float
    """The distance between the two means."""
    scatter: float
    our_scatter: float
    """Each is the root mean square distance of a set's runs from their mean."""
    energy: float
    """Half the energy distance, which for two points is the distance between them."""

    @staticmethod
    def of(theirs: Floats, ours: Floats) -> "Difference":
        apart = float(np.linalg.norm(theirs.mean(axis=0) - ours.mean(axis=0)))
        scatter, our_scatter = (float(np.sqrt(each.var(axis=0).sum())) for each in (theirs, ours))
        distances, weights = _pooled(theirs, ours)
        return Difference(apart, scatter, our_scatter, float(-weights @ distances @ weights / 2))

    @property
    def size(self) -> float:
        return max(self.apart, abs(self.scatter - self.our_scatter), self.energy)


def can_tell_apart(theirs: int, ours: int) -> bool:
    """Whether so many runs can be dealt into two sets in enough ways for a "no"."""
    theirs, ours = min(theirs, MOST_RUNS), min(ours, MOST_RUNS)
    return ours >= _FEWEST_OF_OURS and comb(theirs + ours, ours) >= 50 * _RESAMPLES


def chance_of_difference(theirs: Floats, ours: Floats) -> float:
    """The p-value of the energy distance."""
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
    theirs = np.random.default_rng(0).permutation(theirs)[:MOST_RUNS]
    both = np.vstack([theirs, ours])
    weights = np.repeat([1 / len(theirs), -1 / len(ours)], [len(theirs), len(ours)])
    return cdist(both, both), weights
