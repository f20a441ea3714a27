"""What keeps the runs of one setting from θ*. A verdict on them has to say that first."""

from enum import StrEnum, auto

from etdtheory.answer import NO
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.limit import LimitSet


class Caveat(StrEnum):
    UNSTABLE = auto()
    SMALL_BALL = auto()
    CAUGHT_ON_BALL = auto()
    """θ* fits, and yet the mean path from θ₀ ends on the sphere."""
    TRUNCATED_ONTO_BALL = auto()
    TRUNCATION_BIAS = auto()


def caveat(
    limit: LimitSet, destination: Destination | None, bias: float | None = None
) -> Caveat | None:
    """`destination` is where the runs go, if that is known.

    For truncated runs, `bias` is the least that theirs can be, as a share of the limit's length.
    """
    held = destination is not None and destination.main.multiplier > 0
    if _is_unstable(limit.analysis) and (held or bias is None):
        return Caveat.UNSTABLE
    if limit.solution_side == "outside" and (held or bias is None):
        return Caveat.SMALL_BALL
    if held:
        return Caveat.CAUGHT_ON_BALL if bias is None else Caveat.TRUNCATED_ONTO_BALL
    return Caveat.TRUNCATION_BIAS if bias is not None and bias > TOLERANCE else None


def _is_unstable(analysis: Analysis) -> bool:
    """Whether the mean path grows without a ball. A C that is merely singular need not."""
    answers = analysis.answers
    grows = answers.stable_on_span is NO and analysis.growth_rate is not None
    return grows or answers.solvable is NO
