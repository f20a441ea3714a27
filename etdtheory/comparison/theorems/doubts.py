"""Why the theory would not trust a measurement: the runs are too short, too noisy or too few."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from etdtheory.answer import NO, YES
from etdtheory.comparison.theorems.time_scales import TimeScales

AMPLE = 10
"""Runs must last this many times as long as what they average over."""


class Cause(Enum):
    """By falling weight, for choosing the one that a report names."""

    HEAVY_TAILS = auto()
    UNKNOWN_TAILS = auto()
    FEW_RUNS = auto()
    STORAGE = auto()
    MEMORY = auto()
    MIXING = auto()
    RARE_EVENTS = auto()
    NO_REST_POINT = auto()
    SETTLING = auto()
    LARGE_STEPSIZE = auto()
    LOW_LEVEL = auto()
    SMALL_K = auto()
    SCATTER = auto()
    OTHER_REST_POINTS = auto()


BEYOND_BUDGET = Cause.HEAVY_TAILS, Cause.UNKNOWN_TAILS, Cause.FEW_RUNS, Cause.STORAGE
"""The causes that no larger budget removes."""


@dataclass(frozen=True)
class Doubt:
    """Every doubt excuses a miss. A `decisive` one also keeps a pass from counting."""

    cause: Cause
    decisive: bool
    had: float = math.nan
    needed: float = math.nan
    """In the unit of `had`: steps, a level, or whatever the cause is about."""

    @property
    def shortfall(self) -> float:
        """About how many times longer the runs would have to be. NaN if that is unknown."""
        if self.cause is Cause.LARGE_STEPSIZE:
            return self.had / self.needed if self.needed else math.inf
        return self.needed / self.had if self.had else math.inf


def weightiest(doubts: Iterable[Doubt]) -> Doubt | None:
    return min(doubts, key=lambda doubt: (not doubt.decisive, doubt.cause.value), default=None)


def unless_enough(cause: Cause, had: float, needed: float, decisive: bool) -> list[Doubt]:
    return [] if had >= needed else [Doubt(cause, decisive, had, needed)]


def heavy_tails(scales: TimeScales | None) -> list[Doubt]:
    """There are no time scales where Assumption 2.1 fails, and then no length would be enough."""
    if scales is None or scales.finite_variance is YES:
        return []
    known = scales.finite_variance is NO
    return [Doubt(Cause.HEAVY_TAILS if known else Cause.UNKNOWN_TAILS, decisive=True)]


def slow_chain(scales: TimeScales | None, steps: float) -> list[Doubt]:
    """For runs that should have forgotten their start after so many steps."""
    if scales is None:
        return []
    return [
        *unless_enough(Cause.MEMORY, steps, AMPLE * scales.memory, decisive=True),
        *unless_enough(Cause.MIXING, steps, AMPLE * scales.mixing, decisive=True),
    ]


def unmet_traces(scales: TimeScales | None, steps: float, runs: int) -> list[Doubt]:
    """For runs that should have met, in so many steps, all that makes up the traces' means."""
    if scales is None:
        return []
    return heavy_tails(scales) or _too_short(scales, scales.trace_rarity, steps, runs)


def unmet_updates(
    scales: TimeScales | None, steps: float, runs: int, ceiling: float = math.inf
) -> list[Doubt]:
    """The same for the mean update. A truncated one, with a `ceiling`, has no heavy tails."""
    if scales is None:
        return []
    tails = heavy_tails(scales) if ceiling == math.inf else []
    return tails or _too_short(scales, scales.update_rarity(ceiling), steps, runs)


def _too_short(scales: TimeScales, rarity: float, steps: float, runs: int) -> list[Doubt]:
    """Rare steps can come in bursts. A pass needs the runs together to meet those; a miss, each."""
    wait = rarity * scales.burst
    slower = Cause.MEMORY if scales.memory > scales.mixing else Cause.MIXING
    cause = Cause.RARE_EVENTS if rarity > scales.burst else slower
    return (
        slow_chain(scales, steps)
        or unless_enough(cause, steps, AMPLE * max(rarity, wait / runs), decisive=True)
        or unless_enough(cause, steps, AMPLE * wait, decisive=False)
    )
