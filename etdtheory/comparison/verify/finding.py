"""What a comparison found, as data. `display.views.verdict` puts it into words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

Verdict = Literal["agrees", "disagrees", "inconclusive"]


class Cause(StrEnum):
    """Why the verdict is what it is. All from NO_LIMIT on are inconclusive."""

    CLOSE = auto()
    FAR = auto()
    UNLIKE_OURS = auto()
    BEYOND_ANY_LEARNER = auto()
    WIDER_THAN_ANY_LEARNER = auto()
    HOLLOW = auto()
    OUTSIDE_BALL = auto()
    FAR_FROM_CLAIM = auto()

    NO_LIMIT = auto()
    DIVERGED = auto()
    STARTED_AT_LIMIT = auto()
    HEAVY_TAILS = auto()
    UNDECIDED_STABILITY = auto()
    SLOW_DIRECTION = auto()
    NO_APPROACH = auto()
    UNPREDICTED_NOISE = auto()
    UNSEEN_STATES = auto()
    OTHER_REST_POINTS = auto()
    RARE_EVENTS = auto()
    NOISE = auto()
    STEPSIZE_BIAS = auto()
    SCATTER = auto()
    UNCERTAIN_LIMIT = auto()
    SMALL_MISS = auto()

    TOO_FEW_RUNS = auto()
    UNSTATED_RADIUS = auto()
    SLIGHTLY_UNLIKE_OURS = auto()
    LAST_ITERATES = auto()
    MATCHES_OURS = auto()
    OURS_MISS_TOO = auto()
    COULD_BE_CORRECT = auto()


_VERDICTS: dict[Cause, Verdict] = {
    Cause.CLOSE: "agrees",
    Cause.FAR: "disagrees",
    Cause.UNLIKE_OURS: "disagrees",
    Cause.BEYOND_ANY_LEARNER: "disagrees",
    Cause.WIDER_THAN_ANY_LEARNER: "disagrees",
    Cause.HOLLOW: "disagrees",
    Cause.OUTSIDE_BALL: "disagrees",
    Cause.FAR_FROM_CLAIM: "disagrees",
}


@dataclass(frozen=True)
class Finding:
    cause: Cause
    shares: Mapping[str, float] = field(default_factory=dict)
    """The figures that the cause rests on, most of them as shares of the scale."""
    remedy: Mapping[str, float] = field(default_factory=dict)
    """What should settle it: our `budget`, or a user's `stepsize`, `steps`, `burn_in`, `runs`."""
    detail: str = ""
    """What the theory said, where it had no answer."""

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS.get(self.cause, "inconclusive")
