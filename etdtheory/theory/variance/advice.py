"""A stepsize, a number of steps and a radius for a wanted accuracy. Beyond the paper.

This is an approximation, and proves nothing. θ − θ* is taken to be Gaussian. Its mean is what the
mean ODE has left of the start, plus a bias of order α. Its covariance is αΣ, plus a fast wobble of
order α², and grows as the error feeds its own noise. Of all stepsizes, the advised one brings that
Gaussian within the accuracy soonest. Lengths here are in units of the accuracy.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal, Protocol

import numpy as np
from scipy.linalg import expm
from scipy.special import chdtri

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES, Answer
from etdtheory.errors import NoAnswer
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.radii import round_above
from etdtheory.theory.variance.spread import lyapunov

_SHARE_OF_MISSES = 0.75
"""The formulas are not exact, so the advice allows fewer misses than it was asked to."""
_CLOSER = 0.08
"""At a large stepsize runs are far from Gaussian, so the advice also aims this much closer."""
_MOST_FEEDBACK = 0.5
"""Past this share of the pull lost to feedback, a larger stepsize only makes runs slower."""
_SMALL = 0.1
"""Below this feedback, the formulas for small stepsizes describe runs."""
_JUMP = 0.25
"""A step that moves θ by this share of the room for noise is no part of a Gaussian spread."""
_MOST_ASTRAY = 0.25
_TIMES_PER_DOUBLING = 32
PASSING = 1.2
"""Runs that only pass by must stay for this factor in time, and save at least this factor."""


@dataclass(frozen=True)
class Advice:
    """From `steps` on, θ should be within `accuracy` of the limit set with chance `confidence`.

    Attributes:
        stepsize, steps, radius: The settings with which `simulate` follows the advice.
        averaged_steps: The iterates that an average needs, start-up aside, at a stepsize that is
            too large without averaging.
        limited_by: This is "accuracy", or "stability" if a larger stepsize would be accurate
            enough, but feeds its own noise.
        feedback: The noise that the error itself causes, over the pull toward θ*.
        slow_start: Whether the chain stays far from its stationary law long enough to add steps.
        trial_runs: On how many runs the stepsize and the steps were tried.
        stays: If not, runs only pass the target on their way to a biased limit, and must stop in
            time.
        jumps: Whether runs may meet steps or spells that alone move θ by a quarter of the accuracy,
            as a rare large reward does. Past a confidence of 99%, smaller ones count too.
        calm_stepsize: If such jumps alone could break the promise, a stepsize at which they cannot.
    """

    accuracy: float
    confidence: float
    stepsize: float
    steps: int
    radius: float
    averaged_steps: int
    limited_by: Literal["accuracy", "stability"]
    feedback: float
    slow_start: bool
    trial_runs: int = 0
    stays: bool = True
    jumps: bool = False
    calm_stepsize: float | None = None

    @property
    def is_small(self) -> bool:
        """Whether the formulas for small stepsizes describe runs at this one."""
        return self.feedback < _SMALL

    @property
    def is_rough(self) -> bool:
        """Whether the formulas alone are a poor guide, so that runs should try the advice."""
        return self.slow_start or self.jumps or not self.is_small


class Source(Protocol):
    """Updates with the mean C(θ − theta). `NoiseSource` says what the methods give."""

    @property
    def analysis(self) -> Analysis: ...
    @property
    def C(self) -> Floats: ...
    @property
    def theta(self) -> Floats: ...
    @property
    def is_definite(self) -> Answer: ...
    def from_offset(self, offset: Floats) -> Floats: ...
    def gain_squares(self, metric: Floats) -> Floats: ...
    def ripple(self) -> float: ...
    def jump_chance(self, size: float) -> float: ...
    def warm_up(self) -> float: ...
    def stray_visits(self) -> float: ...


@np.errstate(all="ignore")
def advise(
    source: Source,
    Sigma: Floats,
    averaged: Floats,
    bias: Floats,
    accuracy: float,
    confidence: float,
    target: Floats | None = None,
) -> Advice:
    """The accuracy is a distance from `target`, which by default is the source's own limit."""
    analysis = source.analysis
    theta, start = source.theta, analysis.problem.theta0.floats
    variances, axes = np.linalg.eigh(analysis.span @ Sigma @ analysis.span.T)
    Q = axes.T @ analysis.span  # Along these axes of W the errors are independent.
    C = Q @ source.C @ Q.T
    # xᵀ·metric·x is the squared error, summed over time, of the ODE's solution from x.
    metric = lyapunov(C.T, np.eye(len(C)))
    shift = Q @ (theta - (theta if target is None else target))
    unit = np.float64(accuracy)
    chance = 1 - _SHARE_OF_MISSES * (1 - confidence)
    model = _Gaussian(
        np.maximum(variances, 0) / unit / unit,
        Q @ bias / unit,
        shift / unit,
        source.ripple() / unit / unit,
        _feedback(source, Q.T @ metric @ Q, Sigma),
        chance,
    )
    offset = Q @ (start - theta)
    distance = math.hypot(*offset)
    # A start that is already close needs time too, before its spread is the stationary one.
    first = offset / unit if distance > accuracy else np.full(len(C), 2 / math.sqrt(len(C)))
    times, path = _mean_path(C, first)
    stepsize, time, limited_by = model.quickest(times, path)
    stays, astray = True, source.stray_visits() / (1 - confidence)
    # On its way to a biased limit the path can pass nearer to the target, with more room for noise.
    if shift.any() and distance > accuracy:
        passing = model.quickest(times, path, PASSING)
        # Runs must keep to the mean path's time, which feedback and a slow start would upset.
        steps = passing[1] / passing[0]
        punctual = passing[0] * model.feedback < _SMALL and astray < _MOST_ASTRAY * steps
        if punctual and PASSING * steps < time / stepsize:
            (stepsize, time, limited_by), stays = passing, False

    # Where C is not definite, the error can grow for a while before it decays.
    growth = 1.0 if source.is_definite is YES else math.sqrt(np.linalg.cond(metric))
    reach = np.linalg.norm(theta) + growth * distance + 2 * accuracy
    aside = np.linalg.norm(analysis.null_directions @ start)
    spread = squared_length_quantile(np.maximum(np.linalg.eigvalsh(averaged), 0), 0, chance)
    # The formulas take the chain to be stationary. Markov's inequality suggests how long few
    # enough runs are still astray. Where that is short, the advice's own margin covers it.
    steps = time / stepsize + source.warm_up()
    slow_start = bool(astray > _MOST_ASTRAY * steps)
    size = _JUMP * (accuracy - math.hypot(*shift)) / stepsize
    # Past a confidence of 99%, smaller jumps already make the tail heavier than a Gaussian's.
    telling = size * min(math.log(0.01) / math.log(1 - confidence), 1) ** 2
    jumps, slowing = steps * source.jump_chance(telling), 1.0
    if jumps > 1 - confidence and size > 0:
        slowing = 2.0
        # A smaller stepsize shortens each jump, and lengthens the run that may meet one.
        while steps * slowing * source.jump_chance(size * slowing) > 1 - confidence:
            slowing *= 2
    return Advice(
        accuracy,
        confidence,
        stepsize,
        whole_steps((steps + slow_start * astray) * (analysis.episode_factor or 1)),
        max(analysis.radius.recommended or 0, round_above(math.hypot(reach, aside))),
        whole_steps(spread / unit / unit / (1 - _CLOSER) ** 2),
        limited_by,
        stepsize * model.feedback,
        slow_start,
        stays=stays,
        # Jumps may take the share of the misses that the Gaussian was not allowed.
        jumps=bool(jumps > chance - confidence),
        calm_stepsize=stepsize / slowing if slowing > 1 and stepsize / slowing > 0 else None,
    )


@dataclass(frozen=True, eq=False)
class _Gaussian:
    """The law of θ − θ*, along the axes of Σ with the widest last."""

    variances: Floats
    """Times α."""
    bias: Floats
    """Times α."""
    shift: Floats
    """From the point that is aimed at to the limit."""
    wobble: float
    """A variance, times α². Its direction is not known, so it is added to the widest axis."""
    feedback: float
    chance: float

    def quickest(
        self, times: Floats, path: Floats, stay: float = math.inf
    ) -> tuple[float, float, Literal["accuracy", "stability"]]:
        """A stepsize of two digits, the ODE's time that it needs, and what rules out a larger."""
        stable = _MOST_FEEDBACK / self.feedback
        noise = squared_length_quantile(self.variances, 0, self.chance)
        accurate = 1 / np.max([noise, math.hypot(*self.bias), math.sqrt(self.wobble)])
        largest = np.min([stable, accurate])
        if not largest > 1e-300:
            raise NoAnswer("The stepsize that this accuracy needs is too small for floating point.")
        two_digits = Context(prec=2, rounding=ROUND_FLOOR)
        # A shift leaves less room for noise, and so may need a far smaller stepsize.
        count = 64 if self.shift.any() else 24
        # With no noise at all it would take this long, which ends the search early.
        near = np.linalg.norm(path + self.shift, axis=1) <= 1 + largest * math.hypot(*self.bias)
        soonest = times[near].min(initial=math.inf)
        best, need = float(largest), math.inf
        for k in range(count):
            stepsize = float(two_digits.plus(Decimal(largest * 0.9**k)))
            if soonest / stepsize > need / best:
                break
            if (time := self._time(stepsize, times, path, stay)) / stepsize < need / best:
                best, need = stepsize, time
        return best, need, "accuracy" if accurate <= stable else "stability"

    def _time(self, stepsize: float, times: Floats, path: Floats, stay: float) -> float:
        """From when on the error is within 1, until `stay` times as late."""
        pull = 1 - stepsize * self.feedback
        variances = stepsize * self.variances
        variances[-1] += stepsize * (stepsize * self.wobble)
        # The skew of the error fades as √α. The shift is known, and needs no allowance.
        closer = _CLOSER * math.sqrt(min(stepsize * self.feedback / _SMALL, 1))
        limit = (1 - closer * (1 - math.hypot(*self.shift))) ** 2
        means = path + stepsize * self.bias + self.shift
        within = np.square(means).sum(axis=1) <= limit
        if within.any():  # Quantiles are costly, and are no less than the mean's square.
            squares = squared_length_quantile(variances / pull, means[within], self.chance)
            within[within] = squares <= limit
        return first_stay(times, within, stay) / pull


def first_stay(times: Floats, within: Any, stay: float) -> float:
    """The first time past 0 that is `within`, with no miss until `stay` times as late, or inf."""
    misses = np.append(times[~within], np.inf)
    next_miss = misses[np.searchsorted(misses, times)]
    lasts = (next_miss == np.inf) | (next_miss > stay * times)
    return float(times[lasts & (times > 0)].min(initial=np.inf))


def squared_length_quantile(variances: Floats, means: Any, chance: float) -> Any:
    """Of |x|², for independent Gaussian entries, and for each row of `means`.

    It is that of the shifted χ² with the same three moments (Pearson).
    """
    scale, squares = variances.max(), np.square(means) + 0 * variances
    if not scale > 1e-30 * squares.min(initial=np.inf):
        return squares.sum(axis=-1)
    weights = variances / scale
    # Beside a mean this long the spread is lost in rounding, and the χ² would overflow.
    shifts = np.minimum(squares / scale, 1e20)
    k2, k3 = ((weights ** (k - 1) * (weights + k * shifts)).sum(axis=-1) for k in (2, 3))
    freedom = k2**3 / k3**2
    above_mean = (chdtri(freedom, 1 - chance) - freedom) * k3 / k2
    return squares.sum(axis=-1) + scale * (weights.sum() + above_mean)


def _feedback(source: Source, metric: Floats, Sigma: Floats) -> float:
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


def _mean_path(C: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Times a few percent apart, and exp(Ct)x at each, until next to nothing is left of x."""
    step = 1 / (_TIMES_PER_DOUBLING * np.linalg.norm(C, 1))
    times, path, flow = [0.0], [x], expm(C * step)
    while 1e-4 < math.hypot(*path[-1]) < math.inf:
        for _ in range(_TIMES_PER_DOUBLING):
            times.append(times[-1] + step)
            path.append(flow @ path[-1])
        step, flow = 2 * step, flow @ flow
    return np.array(times), np.array(path)


def whole_steps(steps: float) -> int:
    """Rounded up to two digits."""
    if not math.isfinite(steps):
        raise NoAnswer("The number of steps that this accuracy needs is too large to compute.")
    return max(1, math.ceil(Context(prec=2, rounding=ROUND_CEILING).plus(Decimal(steps))))
