"""Under infinite variance: the bias that β, a ceiling on ρ or K costs, and the variance it saves.

Each setting has its own limit, some way from θ*. So the distance from θ* that is promised is the
bias plus some room for noise. Beyond the paper.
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
from etdtheory.comparison.trials import Aim, checked
from etdtheory.comparison.truncation.noise import LONGEST_WAIT, TruncatedNoise
from etdtheory.comparison.truncation.reach import Reach, on_traces
from etdtheory.comparison.truncation.rest_point import Locator
from etdtheory.errors import NoAnswer
from etdtheory.formatting import rounded_up, significant
from etdtheory.result import Record
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.model import Model
from etdtheory.theory.radii import round_above
from etdtheory.theory.traces.tails import trace_verdicts
from etdtheory.theory.variance.advice import Advice, Source, advise
from etdtheory.theory.variance.noise import Noise, predict_noise
from etdtheory.theory.variance.spread import NoiseSource, covariances

MOST_STEPS = 10**7
"""Where the accuracy takes longer than this, a setting is advised for what these steps allow."""
_SHARES = 0.9, 0.7, 0.4
"""Of the largest β or ceiling with finite variance, those that are tried."""
_WAITS = 4, 30, 200, 800
"""The K that are tried cut about one trace in so many steps."""
_MOST_ENTRIES = 10**6
"""States times features. Each setting is analysed anew."""

Kind = Literal["beta", "ceiling", "K"]
Reason = Literal["infinite variance", "no stable limit", "unplaced", "too rare", "no stepsize"]


@dataclass(frozen=True, eq=False)
class Setting(Record):
    """One way to make the variance finite. All its numbers are estimates.

    Attributes:
        kind, value: Which of β, the ceiling and K is set, and to what.
        bias: The distance of its limit from θ*. None if it has no stable limit.
        margin: How far the true bias may be from `bias`.
        variance: t times the mean squared error that noise leaves in an average of t iterates.
        advice: A stepsize and steps that bring runs `within` a distance of θ*.
        reason: Why there is no advice.
    """

    json_keys = """kind value bias margin variance within advice.stepsize advice.steps
        advice.radius advice.trial_runs options reason"""

    kind: Kind
    value: float
    algorithm: Algorithm
    bias: float | None = None
    margin: float = 0.0
    variance: float | None = None
    advice: Advice | None = None
    reason: Reason | None = None
    aim: Aim | None = None

    @property
    def within(self) -> float | None:
        """The distance from θ* that runs end within, with the advice's confidence. Rounded up."""
        if self.advice is None:
            return None
        return float(rounded_up((self.margin + self.advice.accuracy) * (1 - 1e-9), 2))

    @property
    def options(self) -> dict[str, object] | None:
        """The keywords with which `simulate` follows the advice."""
        if (advice := self.advice) is None:
            return None
        algorithm = self.algorithm if self.algorithm.is_own else str(self.algorithm)
        cut = {"truncate": "trace", "K": self.value} if self.kind == "K" else {}
        run = {"stepsize": advice.stepsize, "steps": advice.steps, "radius": advice.radius}
        return {"algorithm": algorithm, **cut, **run}


@dataclass(frozen=True, eq=False)
class Trade(Record):
    """The settings, and the one that gets nearest to θ*, or of those within `accuracy` soonest."""

    accuracy: float
    confidence: float
    recommended: Setting | None
    settings: tuple[Setting, ...]


def trade(
    found: Noise, experiment: Experiment, reach: Reach, accuracy: float, confidence: float
) -> Trade | None:
    """None for a problem that is too large."""
    problem = found.analysis.problem
    if problem.n_states * problem.n_features > _MOST_ENTRIES:
        return None
    adviser = _Adviser(found.analysis, accuracy, confidence, found.seed)
    settings = [adviser.changed(*each) for each in _changes(found)]
    with suppress(NoAnswer):  # There are too many features to sample C_K.
        settings += adviser.truncated(experiment, reach)

    def merit(k: int) -> tuple[bool, float, int]:
        advice, within = settings[k].advice, settings[k].within
        assert advice is not None and within is not None
        too_long = advice.steps > MOST_STEPS
        return too_long, 0 if too_long else max(within, accuracy), advice.steps

    for k in sorted((k for k, each in enumerate(settings) if each.advice), key=merit):
        aim, advice = settings[k].aim, settings[k].advice
        assert aim is not None and advice is not None
        advice = checked(aim, advice, always=True)
        settings[k] = replace(settings[k], advice=advice, reason=None if advice else "no stepsize")
        if advice:
            return Trade(accuracy, confidence, settings[k], tuple(settings))
    return Trade(accuracy, confidence, None, tuple(settings))


def _changes(found: Noise) -> Iterator[tuple[Kind, float, Algorithm]]:
    algorithm, remedies = found.analysis.algorithm, found.remedies
    if remedies and remedies.beta and algorithm.takes("beta"):
        for beta in (significant(share * remedies.beta, 2) for share in _SHARES):
            yield "beta", beta, algorithm.replace(beta=beta)
    if algorithm.name == "td":  # V-trace is TD(λ) with a ceiling.
        algorithm = read_algorithm("vtrace")
    if algorithm.takes("ceiling") and (most := _largest_ceiling(found.analysis, algorithm)):
        for ceiling in (significant(share * most, 2) for share in _SHARES):
            yield "ceiling", ceiling, algorithm.replace(ceiling=ceiling)


def _largest_ceiling(analysis: Analysis, algorithm: Algorithm) -> float:
    """With finite variance, by bisection. It is 0 if none was found."""
    low, high = 0.0, float(analysis.problem.ratios.max())
    while high > 1.02 * low and high > 0.01:
        middle = significant((low + high) / 2, 3)
        weights = weights_of(analysis.problem, algorithm.replace(ceiling=middle))
        finite = trace_verdicts(Model(weights, Floating())).eligibility.has_finite_variance is YES
        low, high = (middle, high) if finite else (low, middle)
    return low


@dataclass(frozen=True, eq=False)
class _Adviser:
    analysis: Analysis
    accuracy: float
    confidence: float
    seed: int

    def changed(self, kind: Kind, value: float, algorithm: Algorithm) -> Setting:
        setting = Setting(kind, value, algorithm)
        found = predict_noise(self.analysis.problem, algorithm)
        if found.analysis.answers.stable_on_span is not YES or found.analysis.theta is None:
            return replace(setting, reason="no stable limit")
        setting = replace(setting, bias=self._bias(found.analysis.theta))
        if found.eligibility.has_finite_variance is not YES:
            return replace(setting, reason="infinite variance")
        Sigma, averaged, drift = found.covariance, found.averaged_covariance, found.bias
        # With less emphasis W can shrink, and the part of θ₀ outside it then stays where it is.
        shrunk = len(found.analysis.span) < len(self.analysis.span)
        if Sigma is None or averaged is None or drift is None or shrunk:
            return replace(setting, reason="no stepsize")
        return self._advised(setting, NoiseSource(found.analysis), Sigma, averaged, drift)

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
            point, setting = locator.at(K, Meter()), Setting("K", K, analysis.algorithm)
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
            source = TruncatedNoise(analysis, point, self.seed)
            Sigma, averaged = covariances(source.C, source.V, analysis.span)
            averaged = averaged * (analysis.episode_factor or 1)
            yield self._advised(setting, source, Sigma, averaged, 0 * source.theta)

    def _bias(self, limit: Floats) -> float:
        return float(distance_from_solutions(self.analysis, limit))

    def _advised(
        self, setting: Setting, source: Source, Sigma: Floats, averaged: Floats, drift: Floats
    ) -> Setting:
        bias = (setting.bias or 0) + setting.margin
        setting = replace(setting, variance=float(np.trace(averaged)), reason="no stepsize")
        # Once the bias uses up the accuracy, there is little to gain from much less noise.
        room = max(self.accuracy - bias, bias / 4)
        found: list[Advice] = []
        target = self.analysis.theta
        with suppress(NoAnswer):
            while len(found) < 6 and not (found and found[-1].steps <= MOST_STEPS):
                within = float(rounded_up((bias + room) * (1 - 1e-9), 2)) - setting.margin
                found.append(
                    advise(source, Sigma, averaged, drift, within, self.confidence, target)
                )
                room *= 1.1 * math.sqrt(found[-1].steps / MOST_STEPS)
        if not found:
            return setting
        start = self._bias(self.analysis.problem.theta0.floats)
        gains = found[-1].steps <= MOST_STEPS and setting.margin + found[-1].accuracy < start
        K = setting.value if setting.kind == "K" else None
        aim = Aim(source.analysis, source.C, target, self.seed, K)
        return replace(setting, advice=found[-1 if gains else 0], aim=aim, reason=None)
