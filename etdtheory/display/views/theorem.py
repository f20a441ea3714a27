"""One of the paper's results, tried on a problem."""

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.theorems import Trial
from etdtheory.comparison.theorems.measurements import Curve, TheoremVerdict
from etdtheory.display.document import Document, Heading, Headline, Paragraph, Table, Text, tone_of
from etdtheory.display.views import context
from etdtheory.formatting import decimal, vector

_HOLDS = {YES: "holds", NO: "fails", UNDECIDED: "undecided"}


def describe(trial: Trial) -> Document:
    hypotheses = [
        (_word(_HOLDS[each.answer]), ". ".join(filter(None, [each.statement, each.detail])))
        for each in trial.hypotheses
    ]
    document: Document = [
        Headline(f"{trial.name}: {trial.verdict}. {trial.reason}", tone_of(trial.verdict)),
        context.title(trial.analysis),
        Heading("The claim"),
        Paragraph(trial.claim),
        Heading("Its hypotheses"),
        Table(hypotheses),
        Heading(
            "Measured, on reweighted runs" if trial.evidence == "reweighted runs" else "Measured"
        ),
    ]
    rows: list[tuple[Text | str, str]] = []
    for each in trial.measurements:
        rows.append((_word(each.verdict), f"{each.quantity} — {each.reason}"))
        if each.curve and (each.curve.sampled or each.bound is not None):
            rows.append(("", _ends(each.curve)))
        if each.witness is not None:
            rows.append(("", f"witness: θ = {vector(each.witness)}"))
    document.append(Table(rows) if rows else Paragraph("There is nothing to measure."))
    document += map(Paragraph, context.problem_notes(trial.analysis.problem))
    if "runs" in trial.settings:
        settings = ", ".join(f"{key} {_setting(value)}" for key, value in trial.settings.items())
        near = " Within δ, or delta, counts as near." * ("delta" in trial.settings)
        closing = (
            f"Settings: {settings}.{near} Brackets are {CONFIDENCE:.0%} confidence intervals "
            "over independent runs. Runs can support a limit, but cannot prove it."
        )
        document.append(Paragraph(f"{closing} {trial.caution or ''}".strip(), "quiet"))
    return document


def _word(verdict: str) -> Text:
    return Text(verdict, "bad" if verdict is TheoremVerdict.NOT_SUPPORTED else tone_of(verdict))


def _setting(value: float | str | list[float]) -> str:
    if isinstance(value, list):
        return vector(value)
    return value if isinstance(value, str) else f"{value:,}".removesuffix(".0")


def _ends(curve: Curve) -> str:
    """The first and the last point. The figure and the JSON have them all."""

    def point(k: int) -> str:
        limits = f" [{decimal(curve.low[k], 2)}, {decimal(curve.high[k], 2)}]"
        return f"{decimal(curve.value[k], 2)}{limits * curve.sampled} at {decimal(curve.x[k], 3)}"

    return f"by {curve.over}: from {point(0)} to {point(-1)}"
