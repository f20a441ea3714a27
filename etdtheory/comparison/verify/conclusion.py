"""What `verify` concludes, as data. `display.views.verdict` puts it into words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TypedDict

from etdtheory.comparison.doubts import Cause

LEAST_FAULT = 0.02
"""The least miss, beyond all allowances, that counts as a fault."""
WIDEST_SPREAD = 0.25
"""With iterates spread wider than this, the bias need not fall in step with the stepsize."""


class Agreement(StrEnum):
    """The verdict of `verify`. Each is equal to its text."""

    AGREES = auto()
    DISAGREES = auto()
    INCONCLUSIVE = auto()


class Evidence(StrEnum):
    """What a verdict rests on. Each is equal to its text."""

    RUNS = "runs"
    REWEIGHTED_RUNS = "reweighted runs"


class Fault(StrEnum):
    """Why runs disagree."""

    FAR = auto()
    UNLIKE_OURS = auto()
    BEYOND_ANY_LEARNER = auto()
    WIDER_THAN_ANY_LEARNER = auto()
    HOLLOW = auto()
    OUTSIDE_BALL = auto()
    FAR_FROM_CLAIM = auto()


class NoFault(StrEnum):
    """What runs show that have no fault to be seen. They agree only if they are close."""

    CLOSE = auto()
    SMALL_MISS = auto()
    PARTLY_TESTED = auto()
    UNSTATED_RADIUS = auto()
    SLIGHTLY_UNLIKE_OURS = auto()
    LAST_ITERATES = auto()
    MATCHES_OURS = auto()
    OURS_MISS_TOO = auto()
    COULD_BE_CORRECT = auto()


class Remedy(TypedDict, total=False):
    """What should settle the matter: a larger `budget` for us, or settings for the user's code."""

    budget: float
    stepsize: float
    steps: int
    burn_in: int
    runs: int


@dataclass(frozen=True)
class Conclusion:
    cause: Fault | NoFault | Cause
    shares: Mapping[str, float] = field(default_factory=dict)
    """The figures that the cause rests on, most of them as shares of the scale."""
    remedy: Remedy = field(default_factory=lambda: Remedy())
    detail: str = ""
    """What the theory said, where it had no answer."""

    @property
    def verdict(self) -> Agreement:
        if isinstance(self.cause, Fault):
            return Agreement.DISAGREES
        return Agreement.AGREES if self.cause is NoFault.CLOSE else Agreement.INCONCLUSIVE
