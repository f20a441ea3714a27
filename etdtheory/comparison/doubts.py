"""The reasons that runs cannot tell, and the tests for those that can be known beforehand.

Runs that have not met what makes up a mean can miss a true limit, or land near a false one. Every
question in this package withholds its verdict for these causes, and for no others.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from etdtheory.answer import NO, YES, Answer
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.tables import sampler_of
from etdtheory.theory.analysis import Analysis

AMPLE = 10
"""Runs must last this many times as long as what they average over."""
_VISITS, _UNEVEN = 1000, 0.15
"""The visits to each state that show coverage, and the share of them that may be misplaced."""


class Cause(StrEnum):
    """Why runs cannot tell. Of several, a report names the one that is listed first."""

    # No larger budget removes these.
    NO_LIMIT = auto()
    DIVERGED = auto()
    STARTED_AT_LIMIT = auto()
    HEAVY_TAILS = auto()
    UNKNOWN_TAILS = auto()
    TOO_FEW_RUNS = auto()
    TOO_MUCH_TO_STORE = auto()

    # The runs are too short for the chain or the traces.
    LONG_MEMORY = auto()
    SLOW_MIXING = auto()
    UNSEEN_STATES = auto()
    RARE_EVENTS = auto()
    UNPREDICTED_NOISE = auto()

    # They have not placed their limit.
    UNCERTAIN_LIMIT = auto()
    UNDECIDED_STABILITY = auto()
    SLOW_DIRECTION = auto()
    NO_APPROACH = auto()
    STEPSIZE_BIAS = auto()
    LOW_LEVEL = auto()
    SMALL_K = auto()
    NOISE = auto()
    SCATTER = auto()
    OTHER_REST_POINTS = auto()

    @property
    def rank(self) -> int:
        return list(Cause).index(self)


@dataclass(frozen=True)
class Doubt:
    """A cause, with how far the runs fall short. It always excuses a miss."""

    cause: Cause
    had: float = math.nan
    needed: float = math.nan
    """Both are in steps, levels, or whatever else the cause is about."""
    voids_a_pass: bool = True

    @property
    def shortfall(self) -> float:
        """About how many times longer the runs would have to be. It is NaN if that is unknown."""
        if self.cause is Cause.STEPSIZE_BIAS:
            return self.had / self.needed if self.needed else math.inf
        return self.needed / self.had if self.had else math.inf

    @property
    def is_beyond_any_budget(self) -> bool:
        return self.cause.rank <= Cause.TOO_MUCH_TO_STORE.rank


def weightiest(doubts: Iterable[Doubt]) -> Doubt | None:
    return min(doubts, key=lambda doubt: (not doubt.voids_a_pass, doubt.cause.rank), default=None)


def unless_enough(
    cause: Cause, had: float, needed: float, voids_a_pass: bool = True
) -> list[Doubt]:
    return [] if had >= needed else [Doubt(cause, had, needed, voids_a_pass)]


def finite_update_variance(analysis: Analysis) -> Answer:
    """Whether an untruncated update has finite variance, which it has if e does."""
    assert analysis.traces is not None
    return analysis.traces.eligibility.has_finite_variance


def sees_whole_chain(experiment: Experiment, steps: int, burn_in: int, runs: int) -> bool:
    """Whether such runs visit the states about as often as the behavior chain does in the end.

    On a long and nearly deterministic cycle, short runs all see the same part of it, and neither
    their spread nor the predicted noise shows that anything is missing.
    """
    problem = experiment.problem
    needed = math.ceil(_VISITS * problem.n_states / (steps - burn_in))
    runs, visits = min(runs, needed), np.zeros(problem.n_states)
    longest = max(2**20, problem.n_states) // runs
    walk = Walk(sampler_of(problem), experiment.seed, range(runs))
    for first in range(0, steps, longest):
        states = walk.take(min(longest, steps - first)).states[:-1][max(burn_in - first, 0) :]
        visits += np.bincount(states.ravel(), minlength=problem.n_states)
    visits, d = visits[: problem.end], experiment.analysis.stationary[: problem.end]
    return bool(np.abs(visits / visits.sum() - d / d.sum()).sum() / 2 <= _UNEVEN)


# The rest take None for the time scales where Assumption 2.1 fails. No length would be enough
# then, so a miss needs no excuse.


def heavy_tails(scales: TimeScales | None) -> list[Doubt]:
    """The doubt on any mean of the traces, if F or e may have infinite variance."""
    if scales is None or scales.finite_variance is YES:
        return []
    return [Doubt(Cause.HEAVY_TAILS if scales.finite_variance is NO else Cause.UNKNOWN_TAILS)]


def slow_chain(scales: TimeScales | None, steps: float) -> list[Doubt]:
    """The doubts on runs that should have forgotten their start after so many steps."""
    if scales is None:
        return []
    return [
        *unless_enough(Cause.LONG_MEMORY, steps, AMPLE * scales.memory),
        *unless_enough(Cause.SLOW_MIXING, steps, AMPLE * scales.mixing),
    ]


def rare_traces(scales: TimeScales | None, steps: float, runs: int) -> list[Doubt]:
    """The doubts on runs that should have met all that makes up the traces' means."""
    if scales is None:
        return []
    return heavy_tails(scales) or _too_short(scales, scales.trace_rarity, steps, runs)


def rare_updates(
    scales: TimeScales | None, steps: float, runs: int, longest_trace: float = math.inf
) -> list[Doubt]:
    """The same for the mean update. One that is cut to `longest_trace` has no heavy tails."""
    if scales is None:
        return []
    tails = heavy_tails(scales) if longest_trace == math.inf else []
    return tails or _too_short(scales, scales.update_rarity(longest_trace), steps, runs)


def _too_short(scales: TimeScales, rarity: float, steps: float, runs: int) -> list[Doubt]:
    """Rare steps can come in bursts. A pass needs the runs together to meet those; a miss, each."""
    if not scales.has_formulas:
        return slow_chain(scales, steps) or [Doubt(Cause.UNPREDICTED_NOISE)]
    wait = rarity * scales.burst
    slower = Cause.LONG_MEMORY if scales.memory > scales.mixing else Cause.SLOW_MIXING
    cause = Cause.RARE_EVENTS if rarity > scales.burst else slower
    return (
        slow_chain(scales, steps)
        or unless_enough(cause, steps, AMPLE * max(rarity, wait / runs))
        or unless_enough(cause, steps, AMPLE * wait, voids_a_pass=False)
    )
