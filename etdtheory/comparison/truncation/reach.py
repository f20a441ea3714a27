"""Whether ordinary runs can get to the limit: how long they must be, and how small their stepsize.

Until it meets a trace above a bound, a run is the run truncated at that bound. So it must meet
traces as large as the least K whose bias is small. And a step whose α·w·eᵀ(φ − γ′φ′) exceeds 2
overshoots and throws θ across the ball, so such steps must be rare. Both conditions are necessary,
and neither is sufficient. But if the TD error is 0 at the limit, a throw only multiplies the
distance from it, and runs can close in though throws are not rare. Whatever the tails, a run must
also last as long as the mean path takes, which is where a slow direction counts. Beyond the paper.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.comparison.destination import Caveat, Destination
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.experiment import Experiment, Meter
from etdtheory.comparison.truncation.point import RestPoint, scale_of
from etdtheory.comparison.truncation.search import default_delta, rest_points
from etdtheory.comparison.truncation.tail import Tail, eligibility_tail, follow_on_tail
from etdtheory.comparison.truncation.throws import Throws
from etdtheory.errors import NoAnswer
from etdtheory.result import Record
from etdtheory.simulator import Variant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.outcomes import Outcomes
from etdtheory.theory.variance.spread import NoiseSource, covariances

RARE_THROWS = 0.05
"""Throws count as rare once there are so many in the slowest decay time."""
_DECAY_TIMES, _TIMES = 3, 20
_NO_ERROR = 0.01
"""A TD error counts as 0 if a move by this share of δ could cause it."""
_SAMPLED_SHARE = 1 / 100
"""Of the budget, for each set of reweighted runs, where any are needed."""


@dataclass(frozen=True, eq=False, repr=False)
class Reach(Record):
    """What ordinary runs need in order to come within `delta` of the limit set.

    A number that could not be found is None. All are estimates, but for K where `K_is_proven`.

    Attributes:
        delta: The `accuracy` that was asked for, or else about 5% of the limit's length.
        K: The least bound tried on the scaled trace (3.3) whose bias is within `delta`. JSON's
            `held_by_ball` says whether it is the ball that holds the runs there.
        log10_K: Its logarithm, which is extrapolated where K is above 1e300, and so None.
        log10_steps: About how long an ordinary run must be to meet a trace that large.
        log10_stepsize: About how small α must be for throws across the ball to be rare.
        log10_settling: About how many steps the mean path from θ₀ takes at that stepsize.
        log10_needed_stepsize: About how small α must at least be. It is above `log10_stepsize`
            where throws fade, or are cut off by truncation. It is below it where, under a finite
            variance, the iterates' scatter or bias would exceed `delta`.
        log10_noiseless: The steps that the mean path takes at the largest α that keeps the mean
            step stable. They are many if a direction of C is slow.
        throws_fade: Whether the TD error is 0 at the limit, so that throws shrink as θ nears it.
        log10_time: When the mean path comes within `delta`, as a sum of stepsizes.
        emphasis_met: E[min(F, x)]/E[F], at the x that a run of `steps` steps meets once. That
            length is the budget of `verify`.
        path: The rest point of the truncated trace, by rising K.
        tail, eligibility_tail: The laws of F and of the length of e.
    """

    json_keys = """K log10_K log10_steps log10_stepsize log10_settling emphasis_met steps delta
        log10_needed_stepsize log10_noiseless log10_length throws_fade held_by_ball=is_held
        proven=_proven path=_path"""

    delta: float
    steps: float
    K: float | None
    log10_K: float | None
    log10_steps: float | None
    log10_stepsize: float | None
    log10_needed_stepsize: float | None
    log10_noiseless: float | None
    throws_fade: bool
    log10_time: float | None
    emphasis_met: float | None
    path: tuple[RestPoint, ...]
    tail: Tail | None
    eligibility_tail: Tail | None

    @property
    def K_is_proven(self) -> bool:
        """Whether the bias at K is. `truncation` says whether a smaller K would do."""
        at_K = (point for point in self.path if point.variant.K == self.K)
        return any(point.proven and point.limit.proven for point in at_K)

    @property
    def is_held(self) -> bool:
        """Whether at K it is the ball that keeps runs near a limit which lies inside it."""
        at_K = (point for point in self.path if point.variant.K == self.K)
        return any(point.caveat is Caveat.TRUNCATED_ONTO_BALL for point in at_K)

    @property
    def log10_settling(self) -> float | None:
        return self._log10_steps_at(self.log10_stepsize)

    @property
    def log10_length(self) -> float | None:
        """The steps that meet all conditions, as far as they are known."""
        at_needed = self._log10_steps_at(self.log10_needed_stepsize)
        known = [x for x in (self.log10_steps, self.log10_noiseless, at_needed) if x is not None]
        return max(known, default=None)

    def _log10_steps_at(self, log10_stepsize: float | None) -> float | None:
        if self.log10_time is None or log10_stepsize is None:
            return None
        return max(self.log10_time - log10_stepsize, 0)

    @property
    def _proven(self) -> dict[str, bool]:
        estimates = "log10_steps", "log10_stepsize", "log10_settling", "emphasis_met"
        more = "log10_needed_stepsize", "log10_noiseless", "log10_length"
        return {"K": self.K_is_proven} | dict.fromkeys((*estimates, *more), False)

    @property
    def _path(self) -> list[dict[str, object]]:
        return [
            {"K": point.variant.K, "stable": point.equilibrium and point.equilibrium.stable}
            | {key: getattr(point, key) for key in ("point", "bias", "margin", "proven")}
            for point in self.path
        ]

    def __repr__(self) -> str:
        return f"<Reach: K = {self.K}, log10_steps = {self.log10_steps}>"


def reach(
    experiment: Experiment,
    limit: LimitSet,
    tolerance: float = TOLERANCE,
    steps: float | None = None,
    meter: Meter | None = None,
    longest: float = math.inf,
) -> Reach:
    """The tolerance is a share of the limit's length. By default one run takes the whole budget.

    `longest` is the length to which the runs cut e, if they do.
    """
    # With the same δ and the same search, K is the `least_K` of `truncation`.
    delta = default_delta(limit) if tolerance == TOLERANCE else tolerance * scale_of(limit)
    steps = steps or experiment.budget
    experiment = on_traces(experiment, limit.radius)
    path: tuple[RestPoint, ...] = ()
    K = None
    with suppress(NoAnswer):
        found = rest_points(experiment, limit, delta, meter or Meter())
        path, K = found.points, found.least_K
    F, e = follow_on_tail(experiment), eligibility_tail(experiment)
    log10_K = math.log10(K) if K else _extrapolated(path, delta, e)
    log10_steps = log10_stepsize = needed = time = noiseless = None
    fade = False
    if e is not None:
        # K is rounded up, and so may be just past the largest trace there is.
        level = (log10_K or 0) + math.log10(0.9 * math.sqrt(experiment.problem.n_features))
        level = min(level, e.log10_levels[-1]) if e.ends else level
        if log10_K is not None:
            log10_steps = round(-float(e.log10_chance_at(level)), 6) + 0.0
        with suppress(NoAnswer):
            destination, throws = Destination.of(limit), Throws(experiment, e)
            rate, fade = destination.rate, _has_no_error(experiment, destination.main.point, delta)
            least = level if log10_steps else -math.inf
            log10_stepsize = _log10_stepsize(throws, rate, least, math.inf)
            needed = _log10_stepsize(
                throws, rate, least, -math.inf if fade else math.log10(longest)
            )
    with suppress(NoAnswer):
        destination = Destination.of(limit)
        time = math.log10(_arrival(destination, delta))
        noiseless = max(time - math.log10(_largest_stepsize(destination)), 0)
        if (quiet := _log10_quiet_stepsize(experiment.analysis, destination, delta)) is not None:
            needed = quiet if needed is None else min(needed, quiet)
    met = F.share_met(steps) if F else None
    logs = log10_K, log10_steps, log10_stepsize, needed, noiseless
    return Reach(delta, steps, K, *logs, fade, time, met, path, F, e)


def _arrival(destination: Destination, delta: float) -> float:
    """When the mean path is within δ for good. A start within δ needs time to show its scatter."""
    if destination.barely_pulls or destination.distance(destination.start) <= delta:
        return _DECAY_TIMES / destination.rate
    times = np.geomspace(0.01 / destination.speed, destination.settling_time, _TIMES)
    for _ in range(2):
        away = destination.distance(destination.path(times)) > delta
        last = min(np.flatnonzero(away).max(initial=0), _TIMES - 2)
        times = np.linspace(times[last], times[last + 1], _TIMES)
    return float(times[0])


def _largest_stepsize(destination: Destination) -> float:
    """Past it the mean step diverges near the limit."""
    rates = np.linalg.eigvals(destination.linearized(destination.main)[1])
    return 2 / (np.abs(rates).max(initial=0) or destination.speed)


def _log10_quiet_stepsize(
    analysis: Analysis, destination: Destination, delta: float
) -> float | None:
    """The α at which scatter or bias takes iterates δ away, if they have a finite variance."""
    finite = analysis.traces and analysis.traces.eligibility.has_finite_variance is YES
    if not finite or destination.main.multiplier or destination.barely_pulls:
        return None
    source = NoiseSource(analysis)
    Sigma, _ = covariances(analysis.C, source.at(destination.main.point).mid, analysis.span)
    worst = max(np.trace(Sigma) / delta / delta, np.linalg.norm(source.bias()) / delta)
    return -math.log10(worst) if 0 < worst < math.inf else None


def on_traces(experiment: Experiment, radius: float) -> Experiment:
    """The experiment that places the rest points of the scaled trace."""
    budget = experiment.budget * _SAMPLED_SHARE
    return replace(experiment, variant=Variant("trace", 1, "scale"), budget=budget, radius=radius)


def _extrapolated(path: Sequence[RestPoint], delta: float, tail: Tail | None) -> float | None:
    """Far out, the bias falls as K^(1 − κ), where κ is the tail index."""
    if not path or tail is None or not 1 < tail.index < 1.05:
        return None
    last = path[-1]
    if last.is_within(delta) is not NO or not last.bias or last.bias < delta or not last.variant.K:
        return None
    return math.log10(last.variant.K) + math.log10(last.bias / delta) / (tail.index - 1)


def _has_no_error(experiment: Experiment, theta: Floats, delta: float) -> bool:
    """Whether every step that updates θ has a TD error of about 0 here."""
    analysis, problem = experiment.analysis, experiment.problem
    outcomes = Outcomes(analysis)
    errors = outcomes.errors(theta) + problem.reward_sd.floats
    updates = outcomes.weights * outcomes.shares > 0
    return bool((errors <= _NO_ERROR * delta * outcomes.slopes)[updates].all())


def _log10_stepsize(throws: Throws, rate: float, least: float, most: float) -> float | None:
    """The α below which traces up to the level `least` never throw, and up to `most` seldom do."""
    # The first stepsize is so large that the mean step itself overshoots.
    stepsizes = math.log10(2 / throws.experiment.gain) - np.r_[0, np.geomspace(0.02, 1e7, 3000)]
    too_large = throws.log10_per_decay(stepsizes, rate) > math.log10(RARE_THROWS)
    levels = throws.log10_level(stepsizes)
    too_large = (too_large & (levels < most)) | (levels < least)
    last = np.flatnonzero(too_large).max(initial=-1)
    return float(stepsizes[last + 1]) if last + 1 < len(stepsizes) else None
