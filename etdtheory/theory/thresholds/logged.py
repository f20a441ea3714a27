"""`safe_radius`: the radius for any target and λ, estimated from a log of the behavior's features.

The radius rests on σ, the least eigenvalue of E[iφφᵀ]/E[i]. The log is cut into pieces, and along
each of its weakest directions v, the pieces' means of i(vᵀφ)² show how far σ may lie below its
estimate. Steps that are correlated stay together in a piece, which is the method of batch means.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.rounding import quietly
from etdtheory.errors import ProblemError
from etdtheory.formatting import count, decimal, listed
from etdtheory.problem.arguments import finite_array, positive, real
from etdtheory.result import Result
from etdtheory.status import with_status_line
from etdtheory.theory.thresholds.feature_log import PIECES, FeatureLog

_BATCHES = (40, 20, 10, 5)
"""Neighbouring pieces are joined into so many batches. The largest standard error counts."""
_STANDARD_ERRORS = 3.5
_DIRECTIONS = 32
_MOST_CORRELATION = 0.5
"""Between neighbouring pieces. Above it the log holds too few independent stretches."""
_NEGLIGIBLE = 0.002
"""Pieces that differ by less than this share may be correlated, as those of a periodic log are."""
_LEAST_KEPT = 0.25
"""The share of σ that the standard errors must leave, so that they at most double the radius."""
SHORT_LOG = 5000
"""A log of fewer rows may be one stay in one region, which nothing in it would show."""
_DEPENDENT = 1e-11
"""For the least eigenvalue of features scaled to size 1. Single precision leaves about 1e-14."""


@dataclass(frozen=True, eq=False, repr=False)
class SafeRadius(Result):
    """A radius for ETD(λ) under any covered target and any λ, estimated from a log.

    Attributes:
        radius: Above it the ball does not push back. It has the allowance for sampling.
        lemma: The same for |b|/c, which the paper's theorems ask the radius to exceed.
        estimate: `radius` before the allowance.
        sigma, sigma_below: The least eigenvalue of E[iφφᵀ]/E[i], without and with the allowance.
        pieces: Each piece's own estimate of it, along the direction that decides `sigma_below`.

    Example:
        >>> import etdtheory as etd
        >>> found = etd.safe_radius(np.tile([[1, 0], [0, 2]], (400, 1)), 0.5, reward_bound=1)
        >>> round(found.estimate**2), found.radius > found.estimate
        (8, True)
    """

    view: ClassVar[str] = "safe_radius"
    json_keys = """radius lemma estimate proven sigma sigma_below rows n_features gamma reward_bound
        longest_feature"""
    proven: ClassVar[bool] = False

    sigma: float
    sigma_below: float
    pieces: Floats
    rows: int
    n_features: int
    gamma: float
    reward_bound: float
    longest_feature: float

    @property
    def _value_bound(self) -> float:
        return self.reward_bound / (1 - self.gamma)

    @property
    def estimate(self) -> float:
        return self._value_bound / sqrt(self.sigma)

    @property
    def radius(self) -> float:
        return self._value_bound / sqrt(self.sigma_below)

    @property
    def lemma(self) -> float:
        return 2 * self._value_bound * (self.longest_feature / self.sigma_below)

    def __repr__(self) -> str:
        return f"<SafeRadius of about {self.radius:g}, estimated from {count(self.rows, 'row')}>"


@with_status_line
def safe_radius(
    features: ArrayLike | sparse.sparray,
    gamma: ArrayLike,
    reward_bound: float,
    interest: ArrayLike | None = None,
) -> SafeRadius:
    """Estimate a radius for ETD(λ) that serves every covered target and λ, with no model.

    Args:
        features: The behavior's feature vectors, dense or sparse: a row for each step, in order.
        gamma: The discount, below 1. Of one for each step, the largest counts.
        reward_bound: At least the size of the expected reward of any state and action.
        interest: The interest at each step. By default it is the same at all.

    Raises:
        ProblemError: If the log is too short for its correlation, or its features are dependent.

    Example:
        >>> import etdtheory as etd
        >>> log = np.random.default_rng(0).normal(size=(100_000, 3))
        >>> 10 < etd.safe_radius(log, gamma=0.9, reward_bound=1).radius < 10.5
        True
    """
    discount, bound = _largest_discount(gamma), positive("reward_bound", reward_bound, or_zero=True)
    log = FeatureLog(features, interest)
    means = log.means_along(_weakest_directions(log.gram))
    whole = log.shares @ means
    # What each piece adds to the error of a ratio of means, as a share of that ratio.
    errors = PIECES * log.shares[:, None] * (means / whole - 1)
    _refuse_correlated(errors, log.rows)
    batches = (errors.reshape(k, -1, len(whole)).mean(axis=1) for k in _BATCHES)
    error = np.max([each.std(axis=0, ddof=1) / sqrt(len(each)) for each in batches], axis=0)
    # States that the log never met show in no standard error, so one piece's worth is set aside.
    below = whole * (1 - _STANDARD_ERRORS * error - 1 / PIECES)
    sigma, worst = float(whole.min()), int(below.argmin())
    if not below[worst] >= _LEAST_KEPT * sigma:
        raise ProblemError(
            f"features: the log is too short. Some feature, or combination of features, is met so "
            f"seldom in its {count(log.rows, 'row')} that its size is not known. Log more steps."
        )
    # A short log is filled up with rows of zeros, which is the worst that the rest could hold.
    below *= min(log.rows / SHORT_LOG, 1)
    sizes = log.rows, len(log.gram), discount, bound, log.longest
    return SafeRadius(sigma, float(below[worst]), means[:, worst], *sizes)


@quietly
def _weakest_directions(gram: Floats) -> Floats:
    """Unit eigenvectors as columns. They come from the inverse, which uneven scales do not blur."""
    n, sizes = len(gram), np.sqrt(np.diag(gram))
    if not (sizes > 1e-100).all():
        names = listed([str(k) for k in np.flatnonzero(sizes <= 1e-100)])
        raise ProblemError(
            f"features: the features are dependent on this log. These columns, counted from 0, are "
            f"0 at every step of interest: {names}. Drop them, or log steps that meet them."
        )
    scaled = gram / sizes / sizes[:, None]
    if linalg.lapack.dpotrf(scaled - _DEPENDENT * np.eye(n))[1]:
        null = np.abs(linalg.eigh(scaled, subset_by_index=(0, 0))[1][:, 0])
        names = listed([str(k) for k in np.flatnonzero(null > 1e-4 * null.max())])
        raise ProblemError(
            f"features: the features are dependent on this log. A combination of the columns "
            f"{names}, counted from 0, is 0 up to rounding. Drop one of them."
        )
    inverse = np.linalg.inv(scaled) / sizes / sizes[:, None]
    # One step of inverse iteration makes even their tiny entries, on large features, accurate.
    inverse /= inverse.max()
    V = inverse @ linalg.eigh(inverse, subset_by_index=(max(n - _DIRECTIONS, 0), n - 1))[1]
    lengths = linalg.norm(V, axis=0)
    return V[:, lengths > 1e-100] / lengths[lengths > 1e-100]


@quietly
def _refuse_correlated(errors: Floats, rows: int) -> None:
    variance = (errors**2).mean(axis=0)
    correlation = (errors[1:] * errors[:-1]).mean(axis=0) / variance
    if (most := correlation.max(where=variance > _NEGLIGIBLE**2, initial=0)) > _MOST_CORRELATION:
        raise ProblemError(
            f"features: the log is too short for how slowly it mixes. Stretches of "
            f"{count(rows // PIECES, 'row')} still have a correlation of {decimal(most, 2)} with "
            "the next. Log more steps of one fixed behavior, and leave out any column that counts "
            "steps or episodes."
        )


def _largest_discount(gamma: Any) -> float:
    each = [real("gamma", gamma)] if np.ndim(gamma) == 0 else gamma
    values = finite_array("gamma", each, (max(np.size(each), 1),))
    if values.min() < 0 or values.max() >= 1:
        raise ProblemError(
            f"gamma: got {decimal(values.min() if values.min() < 0 else values.max())}, expected a "
            "discount from 0 up to but not including 1. With γ = 1 a target may have unbounded "
            "values, and no radius serves them all."
        )
    return float(values.max())
