"""How far truncation moves the mean update over the ball (4.27), and the K of Lemma 4.2."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import is_positive_definite, norm_above
from etdtheory.algebra.rounding import above, quietly
from etdtheory.formatting import significant
from etdtheory.result import Record
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.geometry import lengths
from etdtheory.theory.truncation.capped import LARGEST_K
from etdtheory.theory.truncation.field import TOPS, TruncatedField, truncated_field

_SMALLEST_K = 1e-150


@dataclass(frozen=True)
class LemmaBound(Record):
    """A K at which sup|h̄_K − h̄| ≤ cδ, so that the whole truncated limit set is within δ of θ*.

    Attributes:
        K: The bound, or None if it is above 1e300.
        log10_K: Its logarithm. Above 300 it is extrapolated by the tail index.
        proven: Whether the inequality is proven at `K`.
    """

    K: float | None
    log10_K: float
    proven: bool


@quietly
def gap(field: TruncatedField, K: float, radius: float) -> float:
    """A proven bound on sup|h̄_K − h̄| over the ball. For a truncated trace it is sharp."""
    if field.on_trace:
        lost = field.lost(K)
        return largest_length(lost @ field.slopes * radius, lost @ field.rewards)
    # What an increment loses grows with |z|. Its reward's noise exceeds k deviations with chance
    # at most 1/k², and then adds at most 1/k deviations to the mean of |z|.
    n, sd = field.slopes.shape[1], field.reward_sd
    largest = above(lengths(field.slopes.magnitude()) * radius + field.rewards.magnitude(), n + 8)
    bounds = []
    for k in 10.0 ** np.arange(10 if sd.any() else 1):
        usual = Ball.of(field.lost(K, Ball.of(above(largest + k * sd, 2))).magnitude())
        rare = Ball.of(field.lost(0).magnitude()) @ above((sd > 0) * largest / k**2 + sd / k, 3)
        bounds.append(norm_above(usual @ above(largest + sd, 1) + rare))
    return min(bounds)


def largest_length(A: Ball, b: Ball) -> float:
    """A proven bound on |Ax + b| for |x| ≤ 1.

    With M = [A b], its square is below t + s if diag(t, …, t, s) − MᵀM is positive definite. By
    the S-lemma the best t and s lose nothing.
    """
    whole = np.column_stack([A.mid, b.mid])
    crude, error = (
        above(float(lengths(matrix.ravel()) + lengths(vector)), whole.size + 8)
        for matrix, vector in ((A.mid, b.mid), (A.rad, b.rad))
    )
    if 1e-100 < crude < 1e100:
        squares, axes = np.linalg.eigh(A.mid.T @ A.mid)
        pulls, room = (b.mid @ A.mid @ axes) ** 2, 1e-7 * crude**2

        def corner(t: float) -> float:
            return b.mid @ b.mid + (pulls / (t - squares)).sum() + room

        def total(log: float) -> float:
            return (t := squares[-1] + math.exp(log)) + corner(t)

        best = minimize_scalar(
            total, bounds=(math.log(room), 2 * math.log(crude)), options={"xatol": 1e-3}
        )
        t = squares[-1] + math.exp(best.x)
        sides = np.diag([*[t + room] * len(squares), s := corner(t)])
        if is_positive_definite(Ball.of(sides) - Ball.of(whole.T) @ whole):
            crude = min(crude, above(math.sqrt(t + room + s), 4))
    return float(above(crude + error, 1))


def allowed_gap(analysis: Analysis, psi: str | None, radius: float, delta: float) -> float | None:
    """The gap that puts the truncated limit set within δ of θ*, or None if there is none.

    It is cδ. But without Assumption 2.2, clipping can push θ along W^⊥ onto the sphere, whose
    reflection then draws it toward 0. That helps only if θ* is 0.
    """
    length = analysis.radius.solution
    if not analysis.c or length is None or length > radius:
        return None
    drifts = psi == "clip" and len(analysis.null_directions) > 0
    return None if drifts and length else analysis.c * delta * (1 - 1e-12)


def lemma_bound(
    analysis: Analysis, truncate: str | None, psi: str | None, radius: float, delta: float
) -> LemmaBound | None:
    """None unless C is negative definite on W with θ* in the ball, or if δ is lost in rounding.

    Raises `NoAnswer` where `truncated_field` does.
    """

    def gaps(K: float) -> float:
        return gap(truncated_field(analysis, truncate, psi, K), K, radius)

    if (allowed := allowed_gap(analysis, psi, radius, delta)) is None:
        return None
    for high in (*TOPS, LARGEST_K):
        if K := _least_passing(lambda K: gaps(K) <= allowed, high):
            return LemmaBound(K, math.log10(K), True)
    assert analysis.traces is not None
    index, left = analysis.traces.eligibility.tail_index, gaps(LARGEST_K)
    # With a lighter tail, what is left at 1e300 is the width of the bounds.
    if not (index and 1 < index < 1.025 and math.isfinite(left)):
        return None
    return LemmaBound(None, 300 + math.log10(left / allowed) / (index - 1), False)


def _least_passing(passes: Callable[[float], bool], high: float) -> float | None:
    """Bisect for a K of three digits that passes, while the next below it does not."""
    if not passes(high):
        return None
    low = _SMALLEST_K
    while low < (middle := significant(math.sqrt(low) * math.sqrt(high), 3)) < high:
        low, high = (low, middle) if passes(middle) else (middle, high)
    return high
