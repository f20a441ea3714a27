"""What `noise` says under infinite variance: the trade to make, the reach, and the tail of F."""

from collections.abc import Iterator

import numpy as np

from etdtheory.comparison.advice import NoiseReport
from etdtheory.comparison.trade import MOST_STEPS, Setting, Trade
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, Text
from etdtheory.display.views import reach
from etdtheory.formatting import count, decimal, percent, power_of_ten, whole

_NAMES = {"beta": "β", "ceiling": "ceiling", "K": "K"}
_MEANINGS = {
    "beta": "β takes the place of γ as the decay of the follow-on trace F.",
    "ceiling": "A ceiling caps the importance ratios ρ in the traces.",
    "K": "K truncates the trace in each update.",
    "behavior": "A behavior is moved that share of the way to the target policy.",
}
_CHANGES = {
    "beta": "F decaying by β = {}",
    "ceiling": "the traces' ratios under a ceiling of {}",
    "K": "the trace truncated at K = {}",
}
TRADE = "Remedies, and what each costs"
REASONS = {
    "infinite variance": "the variance is still infinite",
    "no stable limit": "θ has no stable limit",
    "unplaced": "no limit was found inside the ball",
    "too rare": "runs seldom meet such a trace",
    "slow chain": "the chain is too slow to measure noise",
    "no stepsize": "no stepsize was found",
}
_IN_PASSING = (
    " In passing means that runs only pass by θ*, so longer runs, or another start θ₀, may miss."
)
_MOST_TYPED = 6
_SHARES = 0.5, 0.9, 0.95, 0.99


def headlines(result: NoiseReport, goal: str) -> Document:
    """`goal` names what distances are measured from."""
    assert result.reach is not None
    text, trade = "The traces have infinite variance.", result.trade
    near = f"To come within {decimal(result.reach.delta, 3)} with no remedy"
    needs = Paragraph(f"{near}, {reach.needs(result.reach)}")
    if trade and not trade.recommended:
        text += " No β, ceiling or K was found that runs can follow."
    if trade is None or (best := trade.best) is None:
        return [Headline(text, "bad"), *_why_none(result), needs]
    assert best.advice is not None and best.within is not None
    if best.kind == "behavior":
        change = f"a behavior {percent(best.value, 15)} of the way to the target policy"
        goal += " of the present behavior"
    else:
        change = _CHANGES[best.kind].format(decimal(best.value))
    text += (
        f" With {change}, take {count(best.advice.steps, 'step')} with stepsize "
        f"{decimal(best.advice.stepsize)} to get within {decimal(best.within)} of {goal}."
    )
    warnings = list(_warnings(best, trade.accuracy))
    headline = Headline(" ".join([text, *warnings]), "unsure" if warnings else "good")
    return [headline, *([] if trade.recommended else _why_none(result)), needs]


def _warnings(best: Setting, accuracy: float) -> Iterator[str]:
    assert best.advice is not None
    bias = decimal(best.bias, 2)
    if best.kind == "behavior":
        yield f"That takes other data, and in general it moves the limit (here by {bias})."
    if not best.advice.stays:
        yield (
            f"Stop there, and start at this θ₀: runs only pass by on their way to a limit {bias} "
            "away, and longer ones may miss."
        )
    if best.advice.is_rough and not best.advice.trial_runs:
        yield "That is a rough estimate, not tried on runs."
    if best.advice.accuracy > accuracy:
        yield (
            f"No setting tried can promise {decimal(accuracy)} in up to {whole(MOST_STEPS)} steps."
        )


def _why_none(result: NoiseReport) -> Document:
    settings = result.trade.settings if result.trade else ()
    own = [each for each in settings if each.kind != "behavior"]
    if {each.reason for each in own} != {"no stable limit", "too rare"}:
        return []
    rare = min(each.value for each in own if each.reason == "too rare")
    return [
        Paragraph(
            f"Every β and ceiling tried, and every K tried below {decimal(rare)}, leaves no stable "
            "limit. Runs meet a trace that large too seldom for its noise to be measured."
        )
    ]


def name(setting: Setting) -> str:
    if setting.kind == "behavior":
        return f"behavior {percent(setting.value, 15)}"
    return f"{_NAMES[setting.kind]} = {decimal(setting.value)}"


def sections(result: NoiseReport) -> Document:
    assert result.reach is not None
    return [
        *(_trade(result.trade) if result.trade and result.trade.settings else []),
        Heading(reach.HEADING),
        reach.table(result.reach),
        *(_tail(result.tail) if result.tail and not result.tail.ends else []),
    ]


def _trade(trade: Trade) -> Document:
    header = ["setting", "bias", "variance", "stepsize α", "steps", "within", ""]
    rows = [_row(each, each is trade.best) for each in trade.settings]
    kinds = dict.fromkeys(each.kind for each in trade.settings)
    blocks: Document = [
        Heading(f"{TRADE} (estimates)"),
        Table(rows, header),
        Paragraph(" ".join(_MEANINGS[kind] for kind in kinds), "quiet"),
        Paragraph(
            "The bias is the distance from θ* of the limit that a setting leads to. The variance, "
            "divided by t, is that of the mean of θ over t steps, and is 0 if the limit fits every "
            "step. After those steps, θ should be within the distance shown of θ*, with chance "
            f"{percent(trade.confidence, 6)}."
            + _IN_PASSING
            * any(each.advice and not each.advice.stays for each in trade.settings),
            "quiet",
        ),
    ]
    if (best := trade.best) and best.advice and (options := best.options):
        tried = best.advice.trial_runs
        grounds = f"tried on {count(tried, 'run')}" if tried else "not tried on runs"
        flags = " ".join(f"--{key} {_typed(value)}" for key, value in options.items())
        flags += _behavior_flag(best) if best.kind == "behavior" else ""
        whose = "The other rows'" if tried else "All these"
        blocks.append(Paragraph(f"{whose} steps come from formulas alone.", "quiet"))
        blocks.append(Paragraph(f"To follow the advice ({grounds}): simulate {flags}"))
    return blocks


def _behavior_flag(setting: Setting) -> str:
    """The policy itself, if it is one short row for all states."""
    problem = setting.problem
    rows = problem.expand(problem.array("behavior"))
    rows = rows[~np.isnan(rows[:, 0])]
    if rows.shape[1] <= _MOST_TYPED and (rows == rows[0]).all():
        return f' --set "behavior=[{",".join(f"{chance:.12g}" for chance in rows[0])}]"'
    share = percent(setting.value, 15)
    return f" --behavior FILE, where FILE has the behavior moved {share} of the way to the target"


def _typed(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.15g}"
    return str(value) if str(value).isalnum() else f'"{value}"'


def _row(setting: Setting, is_best: bool) -> list[Cell]:
    known = ["" if x is None else decimal(x, 2) for x in (setting.bias, setting.variance)]
    if (advice := setting.advice) is None:
        return [name(setting), *known, "", "", "", REASONS[setting.reason or "no stepsize"]]
    run = decimal(advice.stepsize), whole(advice.steps), decimal(setting.within)
    note = ", ".join(["recommended"] * is_best + ["in passing"] * (not advice.stays))
    return [name(setting), *known, *run, Text(note, "good") if is_best else note]


def _tail(tail: Tail) -> Document:
    levels = ((share, tail.log10_level_for(share)) for share in _SHARES)
    rows = [
        [percent(share), power_of_ten(level), power_of_ten(-float(tail.log10_chance_at(level)))]
        for share, level in levels
        if level is not None
    ]
    source = "from reweighted runs" if tail.sampled else "computed with no runs"
    return [
        Heading(f"Rare, large values of the follow-on trace F (estimates, {source})"),
        Table(rows, ["share of F's mean", "needs values up to", "steps to meet one so large"]),
    ]
