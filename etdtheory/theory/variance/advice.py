"""A stepsize, a number of steps and a radius for a wanted accuracy. Beyond the paper.

This is a small-stepsize approximation, and proves nothing. θ − θ* is taken to be the mean ODE's
remaining error, plus a bias of order α, plus noise: Gaussian with covariance αΣ, and a fast wobble
of order α. The accuracy is shared out between the three.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Literal

import numpy as np
from scipy.linalg import expm
from scipy.special import chdtri

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES
from etdtheory.errors import NoAnswer
from etdtheory.theory.radii import round_above
from etdtheory.theory.variance.spread import NoiseSource, lyapunov

_NOISE_SHARE, _BIAS_SHARE, _START_SHARE = 0.8, 0.1, 0.1
_MOST_FEEDBACK = 0.05
"""The share of the spread that may come from noise that the spread itself causes."""


@dataclass(frozen=True)
class Advice:
    """After `steps`, θ should be within `accuracy` of the limit set with chance `confidence`."""

    accuracy: float
    confidence: float
    stepsize: float
    steps: int
    radius: float
    averaged_steps: int
    """The iterates that an average needs, start-up aside, at a stepsize too large without it."""
    limited_by: Literal["accuracy", "stability"]
    """Under "stability", a larger stepsize would be accurate enough, but is no longer small."""


def advise(
    source: NoiseSource,
    Sigma: Floats,
    averaged: Floats,
    bias: Floats,
    accuracy: float,
    confidence: float,
) -> Advice:
    analysis = source.analysis
    Q, theta, start = analysis.span, analysis.theta, analysis.problem.theta0.floats
    C = Q @ analysis.C @ Q.T
    # xᵀ·metric·x is the squared error, summed over time, of the ODE's solution from x.
    metric = lyapunov(C.T, np.eye(len(C)))

    allowed = (_NOISE_SHARE * accuracy) * (_NOISE_SHARE * accuracy)
    spread = squared_length_quantile(Sigma, confidence)
    # The wobble is not Gaussian, so it gets Chebyshev's bound: α·spread + (α·wobble)² ≤ allowed.
    wobble = math.sqrt(source.ripple() / (1 - confidence))
    cost = (spread + math.hypot(spread, 2 * wobble * math.sqrt(allowed))) / 2
    accurate = min(_ratio(allowed, cost), _ratio(_BIAS_SHARE * accuracy, math.hypot(*bias)))
    stable = _MOST_FEEDBACK / _feedback(source, Q.T @ metric @ Q, Sigma)
    stepsize = float(Context(prec=2, rounding=ROUND_FLOOR).plus(Decimal(min(accurate, stable))))

    distance = float(np.linalg.norm(Q @ (start - theta)))
    # A start that is already close needs time too, before its spread is the stationary one.
    time = _settling_time(C, min(_START_SHARE * accuracy / max(distance, accuracy), _START_SHARE))
    if not (allowed > 0 and stepsize > 0 and math.isfinite(time / stepsize)):
        raise NoAnswer("The stepsize that this accuracy needs is too small for floating point.")

    # Where C is not definite, the error can grow for a while before it decays.
    growth = 1.0 if analysis.answers.definite_on_span is YES else math.sqrt(np.linalg.cond(metric))
    reach = np.linalg.norm(theta) + growth * distance + 2 * accuracy
    aside = np.linalg.norm(analysis.null_directions @ start)
    return Advice(
        accuracy,
        confidence,
        stepsize,
        _whole(time / stepsize),
        max(analysis.radius.recommended or 0, round_above(math.hypot(reach, aside))),
        _whole(squared_length_quantile(averaged, confidence) / allowed),
        "accuracy" if accurate <= stable else "stability",
    )


def squared_length_quantile(covariance: Floats, chance: float) -> float:
    """Of |x|² for a Gaussian x, from the shifted χ² with the same three moments (Pearson)."""
    weights = np.maximum(np.linalg.eigvalsh(covariance), 0)
    if not weights.any():
        return 0.0
    k1, k2, k3 = (((weights / weights.max()) ** power).sum() for power in (1, 2, 3))
    freedom = k2**3 / k3**2
    return float(weights.max() * (k1 + (chdtri(freedom, 1 - chance) - freedom) * k3 / k2))


def _feedback(source: NoiseSource, metric: Floats, Sigma: Floats) -> float:
    """An error x adds noise of its own, and so about α·feedback·|x|² to the mean squared error.

    Taken over all directions as if steps were independent, and with their correlation along the
    direction in which the iterates spread most.
    """
    widest = np.linalg.eigh(Sigma if Sigma.any() else metric)[1][:, -1]
    # A length in the features' own scale keeps fourth powers of them within range.
    length = math.sqrt(np.trace(metric))
    correlated = (metric / length**2 * source.from_offset(widest * length)).sum()
    independent = np.linalg.eigvalsh(source.gain_squares(metric))[-1]
    return float(max(independent, correlated))


def _settling_time(C: Floats, share: float) -> float:
    """A time, within a few percent of the least, at which exp(Ct) shrinks every x to this share."""
    time = -math.log(max(share, 1e-300)) / -np.linalg.eigvals(C).real.max()
    while np.linalg.norm(expm(C * time), 2) > share * 1.001 + 1e-300:
        time *= 1.05
    return float(time)


def _ratio(allowed: float, cost: float) -> float:
    return allowed / cost if cost > 0 else math.inf


def _whole(steps: float) -> int:
    if not math.isfinite(steps):
        raise NoAnswer("The number of steps that this accuracy needs is too large to compute.")
    return max(1, math.ceil(Context(prec=2, rounding=ROUND_CEILING).plus(Decimal(steps))))
