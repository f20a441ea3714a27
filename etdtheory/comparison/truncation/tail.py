"""The tails of the traces, far past what a run meets: computed where they can be, or sampled."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.truncation.mean_ode import meets_enough, outlasts_traces, sampling
from etdtheory.errors import NoAnswer
from etdtheory.result import Record
from etdtheory.simulator.reweighted import reweighted_levels
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.outcomes import feature_lengths
from etdtheory.theory.truncation.capped import capped_means, has_quick_table
from etdtheory.theory.truncation.field import require_no_lambda

_LEVELS = 240
_MOST_ERROR = 0.3
"""A sampled chance is kept while its standard error is below this share of it."""


@dataclass(frozen=True, eq=False)
class Tail(Record):
    """Estimates of the law of a trace's size X, at the environment's steps.

    Attributes:
        log10_levels: Levels x, rising, as far as the law is known.
        log10_chances: P(X > x) at each.
        shares: E[min(X, x)] at each, as a share of E[X].
        index: The tail index, by which the law goes on past the last level. It is inf if none.
        sampled: Whether reweighted runs gave these, and not the equation for E[min(F, x)].
    """

    log10_levels: Floats
    log10_chances: Floats
    shares: Floats
    index: float
    sampled: bool

    @property
    def ends(self) -> bool:
        """Whether no power law follows the last level."""
        return self.index == math.inf

    def log10_chance_at(self, log10_levels: ArrayLike) -> Floats:
        beyond = np.maximum(np.subtract(log10_levels, self.log10_levels[-1]), 0)
        known = np.interp(np.asarray(log10_levels, float), self.log10_levels, self.log10_chances)
        return known - beyond * min(self.index, 1e6)

    def share_met(self, steps: float) -> float:
        """The share of the mean that lies below the level which a run of this length meets once."""
        if (beyond := math.log10(steps) + self.log10_chances[-1]) <= 0:
            return float(np.interp(math.log10(steps), -self.log10_chances, self.shares))
        left = 0 if self.ends else 10 ** (beyond * (1 / self.index - 1))
        return float(1 - (1 - self.shares[-1]) * left)

    def share_below(self, log10_levels: Floats) -> Floats:
        """`shares` at other levels."""
        beyond = np.maximum(log10_levels - self.log10_levels[-1], 0)
        known = np.interp(log10_levels, self.log10_levels, self.shares)
        return 1 - (1 - known) * 10 ** (-beyond * min(self.index - 1, 1e6))

    def log10_level_for(self, share: float) -> float | None:
        """The level up to which values make up this share of the mean."""
        if share <= self.shares[-1]:
            return float(np.interp(share, self.shares, self.log10_levels))
        if not 1 < self.index < math.inf:
            return None
        left = math.log10((1 - self.shares[-1]) / (1 - share))
        return float(self.log10_levels[-1] + left / (self.index - 1))


def follow_on_tail(experiment: Experiment) -> Tail | None:
    """F does not depend on λ, so only a large problem takes runs."""
    analysis = experiment.analysis
    assert analysis.traces is not None
    index = analysis.traces.follow_on.tail_index or math.inf
    sample = partial(_sampled, experiment, analysis.weights.interest.floats.max(), False, index)
    with suppress(NoAnswer):
        sampled = None if _is_worth_a_table(analysis) else sample()
        return sampled or _computed(analysis, np.ones(analysis.problem.n_states), index)
    return sample()


def _is_worth_a_table(analysis: Analysis) -> bool:
    """Where λ = 0, the tail of e needs the same table."""
    with suppress(NoAnswer):
        require_no_lambda(analysis)
        return True
    return has_quick_table(analysis)


def eligibility_tail(experiment: Experiment) -> Tail | None:
    """Of the length of e."""
    analysis = experiment.analysis
    assert analysis.traces is not None
    index = analysis.traces.eligibility.tail_index or math.inf
    relative, longest = feature_lengths(analysis.problem)
    with suppress(NoAnswer):
        require_no_lambda(analysis)
        return _computed(analysis, relative * longest, index)
    return _sampled(experiment, analysis.weights.interest.floats.max() * longest, True, index)


def _log10_levels(typical: float, last: float) -> Floats:
    """Close together from well below the typical size, and then ever farther apart."""
    first = math.log10(typical or 1) - 2
    return first - 2 + np.geomspace(2, max(min(last, 300) - first, 1) + 2, _LEVELS)


@np.errstate(all="ignore")
def _computed(analysis: Analysis, factors: Floats, index: float) -> Tail | None:
    """Of F times a factor for each state."""
    means, steps = capped_means(analysis), np.arange(len(factors)) != analysis.problem.end
    if not len(states := np.flatnonzero((factors > 0) & steps & (means.f.mid > 0))):
        return None
    factors, top = factors[states], factors[states].max()
    logs = _log10_levels(
        means.grid[1] * top, math.log10(means.grid[-1]) + math.log10(factors.min())
    )
    levels = 10.0 ** logs[:, None] / factors
    chances = np.logaddexp.reduce(means.log10_chance(states, levels) * math.log(10), axis=1)
    chances = chances / math.log(10) - math.log10(transition_share(analysis))
    shares = (
        np.mean(means.bounds(states, levels), axis=0) @ factors / (means.f.mid[states] @ factors)
    )
    # The last digits of the mean are the bounds' own error, and so are the chances there.
    return _known(logs, chances, shares, np.isfinite(chances) & (shares < 1 - 1e-7), index, False)


@np.errstate(all="ignore")
def _sampled(experiment: Experiment, typical: float, of_e: bool, index: float) -> Tail | None:
    """None for an algorithm that has no reweighted runs, or if they would be too short."""
    settings = sampling(experiment, experiment.budget)
    if not (outlasts_traces(experiment) and meets_enough(experiment, settings, of_e)):
        return None
    logs = _log10_levels(typical, math.log10(typical or 1) + 4 + 5 / max(index - 1, 1e-9))
    try:
        found = reweighted_levels(
            experiment.problem,
            settings,
            10.0**logs,
            "e" if of_e else "F",
            threads=experiment.threads,
        )
    except NoAnswer:
        return None
    excess = found.chance * 10.0 ** logs[:, None]
    precise = excess.std(axis=1) < _MOST_ERROR * math.sqrt(settings.runs) * excess.mean(axis=1)
    shares = (found.below + excess).mean(axis=1) / found.mean.mean()
    return _known(logs, np.log10(found.chance.mean(axis=1)), shares, precise, index, True)


def _known(
    logs: Floats, chances: Floats, shares: Floats, usable: Floats, index: float, sampled: bool
) -> Tail | None:
    if not (count := np.flatnonzero(usable).max(initial=-1) + 1):
        return None
    chances = np.minimum.accumulate(np.minimum(chances[:count], 0))
    return Tail(logs[:count], chances, np.minimum(shares[:count], 1), index, sampled)
