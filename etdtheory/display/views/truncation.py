"""What `truncation` shows: the least K, and the rest point and its bias at each K."""

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.truncation.rest_point import RestPoint
from etdtheory.comparison.truncation.search import Truncation, is_within
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Paragraph,
    Table,
    Text,
    answer,
)
from etdtheory.display.views import limit, rest_point
from etdtheory.display.views.context import remarks, title
from etdtheory.display.views.rest_point import clause, sentence
from etdtheory.formatting import decimal, percent

_STABILITY = {YES: "", NO: ", unstable", UNDECIDED: ", perhaps unstable"}


def describe(result: Truncation) -> Document:
    analysis = result.limit.analysis
    header = ["K", "bias", f"under {decimal(result.delta)}", "rest point"]
    unplaced: dict[str, list[str]] = {}
    for point in result.points:
        if point.reason:
            unplaced.setdefault(point.reason, []).append(decimal(point.variant.K))
    trend = " The bias tends to 0 as K grows (Theorems 3.3, 3.4), but not always steadily."
    return [
        *_headline(result),
        title(analysis),
        *limit.summary(result.limit),
        Heading(f"With the {rest_point.name(result.points[0].variant)}"),
        Table([_row(point, result.delta) for point in result.points], header, (0,)),
        *(Paragraph(f"K = {', '.join(Ks)}: {why}", "unsure") for why, Ks in unplaced.items()),
        *remarks(analysis),
        Paragraph(
            "The bias is the distance of the rest point from the limit set above. Both are "
            f"estimates from sampled traces; ± is a {percent(CONFIDENCE)} confidence limit."
            + trend
            * analysis.algorithm.uses_ratios,
            "quiet",
        ),
    ]


def _headline(result: Truncation) -> Document:
    delta, last, caveat = decimal(result.delta), result.points[-1], result.caveat
    warning = ""
    if caveat is not None:
        warning = sentence(clause(caveat, result.limit, None))
        warning += " So the bias is not measured from θ*. "
    if (least := result.least_K) is not None:
        tried = "the least of those tried" if len(result.points) > 1 else "the only one tried"
        text = f"{warning}K = {decimal(least)} keeps the bias under {delta}, {tried}"
        (chosen,) = (point for point in result.points if least == point.variant.K)
        if held := chosen.caveat is Caveat.TRUNCATED_ONTO_BALL:
            text += f", with the runs held on the ball of radius {decimal(result.limit.radius)}"
        return [Headline(f"{text}.", "unsure" if caveat or held else "good")]
    largest = decimal(last.variant.K)
    if is_within(last, result.delta) is NO:
        text = f"{warning}At K = {largest} the runs do not settle with a bias under {delta}."
        return [Headline(text, "bad"), Paragraph("Try a larger --K.")]
    where = f"At K = {largest}"
    if len(result.points) > 1 and all(is_within(x, result.delta) is not YES for x in result.points):
        where = f"At every K tried, from {decimal(result.points[0].variant.K)} to {largest},"
    text = f"{warning}{where} no stable rest point is shown to have a bias under {delta}."
    advice = [Paragraph("A larger --budget may show it.")] if last.reason is None else []
    return [Headline(text, "unsure"), *advice]


def _row(point: RestPoint, delta: float) -> list[Cell]:
    K, found, within = decimal(point.variant.K), point.equilibrium, answer(is_within(point, delta))
    if found is None:
        return [K, "", within, Text("none found", "unsure")]
    notes = ", on the sphere" * found.on_boundary + _STABILITY[found.attracts]
    return [K, rest_point.bias(point), within, rest_point.place(point, 4) + notes]
