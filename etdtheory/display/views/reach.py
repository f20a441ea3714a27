"""Whether ordinary runs can get to the limit, in words."""

from etdtheory.comparison.truncation.reach import Reach
from etdtheory.display.document import Cell, Table
from etdtheory.formatting import decimal, percent, power_of_ten, whole

_SLOW = 4
"""A direction is called slow if the mean path alone takes ten to this power of steps."""

HEADING = "What ordinary runs need, which may not be enough (beyond the paper)"


def sentence(reach: Reach) -> str:
    return f"To get there, {needs(reach)}"


def needs(reach: Reach) -> str:
    """The end of a sentence, and a warning that what is needed may not be enough."""
    parts = []
    if reach.log10_length is not None:
        parts.append(f"at least about {power_of_ten(reach.log10_length)} steps")
    if reach.log10_needed_stepsize is not None:
        parts.append(f"a stepsize below about {power_of_ten(reach.log10_needed_stepsize)}")
    said = f"ordinary runs need {' and '.join(parts) or 'a length that could not be found'}."
    rare, needed = reach.log10_stepsize, reach.log10_needed_stepsize
    if reach.throws_fade and rare is not None and needed is not None and rare < needed - 1:
        said += (
            " It may take far more: steps that throw θ across the ball are rare only below about "
            f"{power_of_ten(rare)}, though here they shrink as θ nears the limit."
        )
    elif parts and reach.eligibility_tail and reach.eligibility_tail.index < 2:
        said += " That is only necessary: with such tails it can take many powers of ten more."
    elif parts:
        said += " That is necessary, and may not be enough."
    if is_slow(reach):
        said += f" Even with no noise it would take about {_about(reach.log10_noiseless)} steps."
    return said


def is_slow(reach: Reach) -> bool:
    return (reach.log10_noiseless or 0) >= _SLOW


def table(reach: Reach) -> Table:
    """Each number, with whether it is proven."""
    K = _about(reach.log10_K) if reach.K is None else decimal(reach.K)
    met = "unknown" if reach.emphasis_met is None else percent(reach.emphasis_met)
    least = f"to keep the bias under {decimal(reach.delta, 2)}; the least bound on the trace tried"
    least += ", as the ball holds the runs" * reach.is_held
    kind = "proven" if reach.K_is_proven else "estimate"
    rows: list[list[Cell]] = [
        ["K", K, kind, least],
        ["steps", _about(reach.log10_steps), "estimate", "to meet one trace that large"],
        [
            "stepsize α",
            _about(reach.log10_stepsize),
            "estimate",
            "for single steps that throw θ across the ball to be rare",
        ],
        ["settling", _about(reach.log10_settling), "estimate", "steps at that stepsize"],
        [
            "with no noise",
            _about(reach.log10_noiseless),
            "estimate",
            "steps of the mean path, at the largest stable stepsize",
        ],
        [
            "emphasis met",
            met,
            "estimate",
            f"of the follow-on trace's mean, in a run of {whole(round(reach.steps))} steps",
        ],
    ]
    return Table([[*row[:2], "", ""] if row[1] == "unknown" else row for row in rows])


def _about(exponent: float | None) -> str:
    return "unknown" if exponent is None else power_of_ten(exponent)
