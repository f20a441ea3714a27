"""Under infinite variance: the bias that β, a ceiling on ρ or K costs, and the variance it saves.

Each setting has its own limit, some way from θ*. So the distance from θ* that is promised is the
bias plus some room for noise. Where no setting of the learner will do, behaviors nearer to the
target are tried in the same way. Beyond the paper.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algorithms import Algorithm, read_algorithm, weights_of
from etdtheory.answer import NO, YES
from etdtheory.comparison.experiment import Experiment, Meter
from etdtheory.comparison.sizes import distance_from_solutions
from etdtheory.comparison.trials import Aim, calmed, checked
from etdtheory.comparison.truncation.noise import LONGEST_WAIT, TruncatedNoise, mixes_in_time
from etdtheory.comparison.truncation.reach import Reach, on_traces
from etdtheory.comparison.truncation.rest_point import Locator, RestPoint
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import rounded_up, significant
from etdtheory.problem import Problem
from etdtheory.result import Record
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.model import Model
from etdtheory.theory.radii import round_above
from etdtheory.theory.traces.tails import trace_verdicts
from etdtheory.theory.variance.advice import Advice, Source, advise
from etdtheory.theory.variance.noise import Noise, predict_spread
from etdtheory.theory.variance.spread import covariances

MOST_STEPS = 10**7
"""Where the accuracy takes longer than this, a setting is advised for what these steps allow."""
_SHARES = 0.9, 0.7, 0.4
"""Of the largest β or ceiling with finite variance, those that are tried."""
_WAITS = 4, 30, 200, 800
"""The K that are tried cut about one trace in so many steps."""
_ERRORS_OF_ROOM = 6
"""A promise leaves room for so many standard errors of a sampled limit, and one is set aside."""
_MOST_ENTRIES = 10**6
"""States times features. Each setting is analysed anew."""

Kind = Literal["beta", "ceiling", "K", "behavior"]
Reason = Literal[
    "infinite variance", "no stable limit", "unplaced", "too rare", "slow chain", "no stepsize"
]


@dataclass(frozen=True, eq=False)
class Setting(Record):
    """One way to make the variance finite. All its numbers are estimates.

    Attributes:
        kind, value: Which of "beta", "ceiling" and "K" is set, and to what. For "behavior", the
            value is the share κ in the behavior (1 − κ)π° + κπ.
        problem: The problem to run, which differs from the given one only for "behavior".
        bias: The distance of its limit from θ*. None if it has no stable limit.
        margin: How far the true bias may be from `bias`.
        variance: t times the mean squared error that noise leaves in an average of t iterates.
            For K it is measured on 400 runs of 8,000 steps.
        advice: A stepsize and steps that bring runs `within` a distance of θ*. In JSON, its
            `stepsize`, `steps`, `radius`, `trial_runs` and `stays` are keys of the setting.
        reason: Why there is no advice.
    """

    json_keys = """kind value bias margin variance within advice.stepsize advice.steps
        advice.radius advice.trial_runs advice.stays options reason"""

    kind: Kind
    value: float
    problem: Problem
    algorithm: Algorithm
    bias: float | None = None
    margin: float = 0.0
    variance: float | None = None
    advice: Advice | None = None
    reason: Reason | None = None
    aim: Aim | None = None

    @property
    def within(self) -> float | None:
        """The distance from θ* that runs end within, with the advice's confidence."""
        return self.advice.accuracy if self.advice else None

    @property
    def options(self) -> dict[str, object] | None:
        """The keywords with which `simulate` follows the advice on `problem`."""
        if (advice := self.advice) is None:
            return None
        algorithm = self.algorithm if self.algorithm.is_own else str(self.algorithm)
        cut = {"truncate": "trace", "K": self.value} if self.kind == "K" else {}
        run = {"stepsize": advice.stepsize, "steps": advice.steps, "radius": advice.radius}
        return {"algorithm": algorithm, **cut, **run}


@dataclass(frozen=True, eq=False)
class Trade(Record):
    """Ways to make the variance finite, and which of them to take.

    Attributes:
        accuracy, confidence: What was asked for.
        recommended: Of the settings of the learner, the one that gets within `accuracy` soonest,
            or else the one that gets nearest to θ*. None if runs can follow none of them.
        other_behavior: If none is recommended, the best of some behaviors nearer to the target.
        settings: All that were tried.
    """

    accuracy: float
    confidence: float
    recommended: Setting | None
    other_behavior: Setting | None
    settings: tuple[Setting, ...]

    @property
    def best(self) -> Setting | None:
        return self.recommended or self.other_behavior


def trade(
    found: Noise, experiment: Experiment, reach: Reach, accuracy: float, confidence: float
) -> Trade | None:
    """None for a problem that is too large."""
    problem = found.analysis.problem
    if problem.n_states * problem.n_features > _MOST_ENTRIES:
        return None
    adviser = _Adviser(found.analysis, accuracy, confidence, found.seed)
    settings = [adviser.changed(each) for each in _changes(found)]
    with suppress(NoAnswer):  # There are too many features to sample C_K.
        settings += adviser.truncated(experiment, reach)
    if recommended := _try_best(settings, accuracy):
        return Trade(accuracy, confidence, recommended, None, tuple(settings))
    behaviors = [adviser.changed(each) for each in _behaviors(found)]
    other = _try_best(behaviors, accuracy)
    return Trade(accuracy, confidence, None, other, (*settings, *behaviors))


def _try_best(settings: list[Setting], accuracy: float) -> Setting | None:
    """The best that trial runs do not refute. The list is given the advice that then stands."""

    def merit(k: int) -> tuple[bool, float, int]:
        advice = settings[k].advice
        assert advice is not None
        too_long = advice.steps > MOST_STEPS
        return too_long, 0 if too_long else max(advice.accuracy, accuracy), advice.steps

    for k in sorted((k for k, each in enumerate(settings) if each.advice), key=merit):
        aim, advice = settings[k].aim, settings[k].advice
        assert aim is not None and advice is not None
        advice = checked(aim, advice, always=True)
        settings[k] = replace(settings[k], advice=advice, reason=None if advice else "no stepsize")
        if advice:
            for other, each in enumerate(settings):
                if other != k and each.advice:
                    settings[other] = replace(each, advice=calmed(each.advice))
            return settings[k]
    return None


def _behaviors(found: Noise) -> Iterator[Setting]:
    problem, mixing = found.analysis.problem, found.remedies and found.remedies.mixing
    behavior, target = problem.array("behavior"), problem.array("target")
    if not mixing or mixing >= 1 or math.prod(behavior.shape) > _MOST_ENTRIES:
        return
    for kept in (significant(share * (1 - mixing), 2) for share in _SHARES):
        mixed = problem.expand(kept * behavior + (1 - kept) * target, 1 / behavior.shape[1])
        with suppress(ProblemError):  # A problem that is given by its two chains has no such rows.
            nearer = problem.replace(behavior=mixed)
            yield Setting("behavior", round(1 - kept, 15), nearer, found.analysis.algorithm)


def _changes(found: Noise) -> Iterator[Setting]:
    problem, algorithm, remedies = found.analysis.problem, found.analysis.algorithm, found.remedies
    if remedies and remedies.beta and algorithm.takes("beta"):
        for beta in (significant(share * remedies.beta, 2) for share in _SHARES):
            yield Setting("beta", beta, problem, algorithm.replace(beta=beta))
    if algorithm.name == "td":  # V-trace is TD(λ) with a ceiling.
        algorithm = read_algorithm("vtrace")
    if algorithm.takes("ceiling") and (most := _largest_ceiling(found.analysis, algorithm)):
        for ceiling in (significant(share * most, 2) for share in _SHARES):
            yield Setting("ceiling", ceiling, problem, algorithm.replace(ceiling=ceiling))


def _largest_ceiling(analysis: Analysis, algorithm: Algorithm) -> float:
    """With finite variance, by bisection. It is 0 if none was found."""
    low, high = 0.0, float(analysis.problem.ratios.max())
    while high > 1.02 * low and high > 0.01:
        middle = significant((low + high) / 2, 3)
        weights = weights_of(analysis.problem, algorithm.replace(ceiling=middle))
        finite = trace_verdicts(Model(weights, Floating())).eligibility.has_finite_variance is YES
        low, high = (middle, high) if finite else (low, middle)
    return low


def _error(point: RestPoint) -> float:
    """The standard error of a sampled point, or more if events that no run met widen its margin."""
    if point.covariance is None:
        return point.margin or 0.0
    return max(math.sqrt(np.trace(point.covariance)), (point.margin or 0) / _ERRORS_OF_ROOM)


@dataclass(frozen=True, eq=False)
class _Adviser:
    analysis: Analysis
    accuracy: float
    confidence: float
    seed: int

    def changed(self, setting: Setting) -> Setting:
        found, source = predict_spread(analyze(setting.problem, setting.algorithm))
        if found.analysis.answers.stable_on_span is not YES or found.analysis.theta is None:
            return replace(setting, reason="no stable limit")
        setting = replace(setting, bias=self._bias(found.analysis.theta))
        if found.eligibility.has_finite_variance is not YES:
            return replace(setting, reason="infinite variance")
        Sigma, averaged, drift = found.covariance, found.averaged_covariance, found.bias
        # With less emphasis W can shrink, and the part of θ₀ outside it then stays where it is.
        shrunk = len(found.analysis.span) < len(self.analysis.span)
        if source is None or Sigma is None or averaged is None or drift is None or shrunk:
            return replace(setting, reason="no stepsize")
        return self._advised(setting, source, Sigma, averaged, drift)

    def truncated(self, experiment: Experiment, reach: Reach) -> Iterator[Setting]:
        """A few K that runs meet often, and the least K whose bias is within the tolerance."""
        analysis, tail, root = (
            self.analysis,
            reach.eligibility_tail,
            self.analysis.problem.n_features**0.5,
        )
        if tail is None:
            return
        levels = np.interp(np.log10(_WAITS), -tail.log10_chances, tail.log10_levels)
        Ks = sorted({significant(10**level / root, 1) for level in levels})
        Ks += [reach.K] if reach.K and Ks[-1] < reach.K else []
        # The ball must leave room for the bias.
        radius = max(experiment.radius, round_above(2 * float(np.linalg.norm(analysis.theta))))
        locator = Locator(on_traces(experiment, radius), analysis.limit_set(radius))
        locator.prepare(Ks, Meter())
        for K in Ks:
            point = locator.at(K, Meter())
            setting = Setting("K", K, analysis.problem, analysis.algorithm)
            rest = point.equilibrium
            if rest is None or rest.attracts is not YES or rest.on_boundary:
                yield replace(
                    setting, reason="no stable limit" if point.is_stable is NO else "unplaced"
                )
                continue
            setting = replace(setting, bias=self._bias(rest.point), margin=point.margin or 0)
            if tail.log10_chance_at(math.log10(K * root)) < -math.log10(LONGEST_WAIT):
                yield replace(setting, reason="too rare")
                continue
            if not mixes_in_time(analysis):
                yield replace(setting, reason="slow chain")
                continue
            source = TruncatedNoise(analysis, point, self.seed)
            Sigma, averaged = covariances(source.C, source.V, analysis.span)
            averaged = averaged * (analysis.episode_factor or 1)
            yield self._advised(setting, source, Sigma, averaged, 0 * source.theta, _error(point))

    def _bias(self, limit: Floats) -> float:
        return float(distance_from_solutions(self.analysis, limit))

    def _promised(self, distance: float) -> float:
        """The accuracy itself if that covers the distance, and otherwise a round number."""
        distance *= 1 - 1e-9
        return self.accuracy if distance <= self.accuracy else float(rounded_up(distance, 2))

    def _advised(
        self,
        setting: Setting,
        source: Source,
        Sigma: Floats,
        averaged: Floats,
        drift: Floats,
        error: float = 0.0,
    ) -> Setting:
        """`error` is how far the source's limit is likely to be from the true one."""
        bias = setting.bias or 0
        setting = replace(setting, variance=float(np.trace(averaged)), reason="no stepsize")
        # Once the bias uses up the accuracy, there is little to gain from much less noise.
        room = max(self.accuracy - bias, bias / 4, _ERRORS_OF_ROOM * error)
        found: list[Advice] = []
        target = self.analysis.theta
        with suppress(NoAnswer):
            while len(found) < 6 and not (found and found[-1].steps <= MOST_STEPS):
                within = self._promised(bias + room)
                advice = advise(
                    source, Sigma, averaged, drift, within - error, self.confidence, target
                )
                found.append(replace(advice, accuracy=within))
                room *= 1.1 * math.sqrt(found[-1].steps / MOST_STEPS)
        if not found:
            return setting
        start = self._bias(self.analysis.problem.theta0.floats)
        gains = found[-1].steps <= MOST_STEPS and found[-1].accuracy < start
        K = setting.value if setting.kind == "K" else None
        aim = Aim(source.analysis, source.C, target, self.seed, K)
        return replace(setting, advice=found[-1 if gains else 0], aim=aim, reason=None)
