"""What `noise` says under infinite variance: the trade to make, the reach, and the tail of F."""

from etdtheory.comparison.advice import NoiseReport
from etdtheory.comparison.trade import MOST_STEPS, Setting, Trade
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, Text
from etdtheory.display.views import reach
from etdtheory.formatting import count, decimal, percent, power_of_ten, whole

NAMES = {"beta": "β", "ceiling": "ceiling", "K": "K"}
_REASONS = {
    "infinite variance": "the variance is still infinite",
    "no stable limit": "it has no stable limit",
    "unplaced": "no limit was found inside the ball",
    "too rare": "runs seldom meet such a trace",
    "no stepsize": "no stepsize was found",
}
_SHARES = 0.5, 0.9, 0.95, 0.99


def headlines(result: NoiseReport) -> Document:
    assert result.reach is not None
    text = "The traces have infinite variance."
    needs = Paragraph(f"With no change, {reach.needs(result.reach)}")
    if result.trade is None or (best := result.trade.recommended) is None:
        none = " No β, ceiling or K was found that runs can follow." * (result.trade is not None)
        return [Headline(text + none, "bad"), *_why_none(result), needs]
    assert best.advice is not None and best.within is not None
    text += (
        f" With {name(best)}, take {count(best.advice.steps, 'step')} with stepsize "
        f"{decimal(best.advice.stepsize)} to get within {decimal(best.within)} of θ*."
    )
    if missed := best.within > result.trade.accuracy:
        text += f" No setting tried is expected to get within {decimal(result.trade.accuracy)}"
        text += f" in {whole(MOST_STEPS)} steps."
    return [Headline(text, "unsure" if missed else "good"), needs]


def _why_none(result: NoiseReport) -> Document:
    settings = result.trade.settings if result.trade else ()
    if {each.reason for each in settings} != {"no stable limit", "too rare"}:
        return []
    rare = min((each for each in settings if each.reason == "too rare"), key=lambda x: x.value)
    return [
        Paragraph(
            f"Every β and ceiling tried, and every K tried below {decimal(rare.value)}, leaves no "
            "stable limit. Runs meet a trace that large too seldom for its "
            "noise to be measured. What is left is a behavior nearer to the target, or a gradient "
            "method such as --algorithm tdc."
        )
    ]


def name(setting: Setting) -> str:
    return f"{NAMES[setting.kind]} = {decimal(setting.value)}"


def sections(result: NoiseReport) -> Document:
    assert result.reach is not None
    return [
        *(_trade(result.trade) if result.trade and result.trade.settings else []),
        Heading("Reach of ordinary runs"),
        reach.table(result.reach),
        *(_tail(result.tail) if result.tail and not result.tail.ends else []),
    ]


def _trade(trade: Trade) -> Document:
    header = ["setting", "bias", "variance", "stepsize α", "steps", "within", ""]
    rows = [_row(each, each is trade.recommended) for each in trade.settings]
    blocks: Document = [
        Heading("Bias bought against variance saved (estimates)"),
        Table(rows, header),
        Paragraph(
            "The bias is the distance of the setting's limit from θ*. The variance is t·trace "
            "Cov(mean of t iterates). After the steps, the last iterate should be within the "
            f"distance of θ* with chance {percent(trade.confidence, 6)}.",
            "quiet",
        ),
    ]
    if (best := trade.recommended) and best.advice and (options := best.options):
        tried = best.advice.trial_runs
        grounds = f"tried on {count(tried, 'run')}" if tried else "not tried on runs"
        flags = " ".join(f"--{key} {_typed(value)}" for key, value in options.items())
        blocks.append(Paragraph(f"To follow the advice ({grounds}): simulate {flags}"))
    return blocks


def _typed(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.15g}"
    return str(value) if str(value).isalnum() else f'"{value}"'


def _row(setting: Setting, is_best: bool) -> list[Cell]:
    known = ["" if x is None else decimal(x, 2) for x in (setting.bias, setting.variance)]
    if (advice := setting.advice) is None:
        return [name(setting), *known, "", "", "", _REASONS[setting.reason or "no stepsize"]]
    run = decimal(advice.stepsize), whole(advice.steps), decimal(setting.within)
    return [name(setting), *known, *run, Text("recommended", "good") if is_best else ""]


def _tail(tail: Tail) -> Document:
    levels = ((share, tail.log10_level_for(share)) for share in _SHARES)
    rows = [
        [percent(share), power_of_ten(level), power_of_ten(-float(tail.log10_chance_at(level)))]
        for share, level in levels
        if level is not None
    ]
    source = "reweighted runs" if tail.sampled else "the equation for E[min(F, x)]"
    return [
        Heading(f"The tail of F (estimates, from {source})"),
        Table(rows, ["share of E[F]", "needs values up to", "steps to meet one"]),
    ]
