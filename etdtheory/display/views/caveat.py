"""The clause that says what keeps a setting's runs from θ*."""

from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.truncation.rest_point import RestPoint
from etdtheory.formatting import decimal
from etdtheory.theory.dynamics.limit import LimitSet


def clause(caveat: Caveat, limit: LimitSet, rest: RestPoint | None, seen: bool) -> str:
    """`seen` is whether runs were seen on the sphere. Otherwise it is only predicted."""
    ball, label = f"the ball of radius {decimal(limit.radius)}", limit.analysis.algorithm.label
    held = "the runs are stuck" if seen else "the mean path ends"
    if caveat is Caveat.UNSTABLE:
        return f"{label} is unstable" + f", and the runs are stuck on {ball}" * seen
    if caveat is Caveat.SMALL_BALL:
        return f"θ* does not fit in {ball}" + ", and the runs are stuck on it" * seen
    if caveat is Caveat.CAUGHT_ON_BALL:
        return f"from this start {held} on {ball}, away from θ*"
    assert rest is not None
    truncated = f"with truncation at K = {decimal(rest.variant.K)}"
    if caveat is Caveat.TRUNCATED_ONTO_BALL:
        return f"{truncated} {held} on {ball}"
    return f"{truncated} the limit moves by {decimal(rest.bias, 3)}"


def sentence(text: str) -> str:
    """A clause as a sentence. A Greek letter keeps its case."""
    return (text[0].upper() if text[0].isascii() else text[0]) + text[1:] + "."
