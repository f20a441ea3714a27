"""What `truncation` shows: the least K, and the rest point and its bias at each K."""

from etdtheory.answer import NO, UNDECIDED, Answer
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
from etdtheory.display.numbers import decimal, percent
from etdtheory.display.views import limit, rest_point
from etdtheory.display.views.context import remarks, title


def describe(result: Truncation) -> Document:
    analysis = result.limit.analysis
    header = ["K", "bias", f"under {decimal(result.delta)}", "rest point"]
    reasons = dict.fromkeys(point.reason for point in result.points if point.reason)
    return [
        *_headline(result),
        title(analysis),
        *limit.summary(result.limit),
        Heading(f"With the {rest_point.name(result.points[0].variant)}"),
        Table([_row(point, result.delta) for point in result.points], header, (0,)),
        *(Paragraph(f"Where there is none: {reason}", "unsure") for reason in reasons),
        *remarks(analysis),
        Paragraph(
            "The bias is the distance of the rest point from the limit set above. Both are "
            f"estimates from sampled traces; ± is a {percent(CONFIDENCE)} confidence limit. The "
            "bias tends to 0 as K grows (Theorems 3.3, 3.4), but not always steadily.",
            "quiet",
        ),
    ]


def _headline(result: Truncation) -> Document:
    delta, last = decimal(result.delta), result.points[-1]
    if (least := result.least_K) is not None:
        tried = "the least of those tried" if len(result.points) > 1 else "the only one tried"
        return [Headline(f"K = {decimal(least)} keeps the bias under {delta}, {tried}.", "good")]
    largest = decimal(last.variant.K)
    headline = Headline(f"At K = {largest} the bias is not shown to be under {delta}.", "unsure")
    if last.margin is None or last.bias is None or last.bias - last.margin <= result.delta:
        return [headline, Paragraph("A larger --budget may show it.")]
    return [headline, Paragraph("Try a larger --K.")]


def _row(point: RestPoint, delta: float) -> list[Cell]:
    K, found = decimal(point.variant.K), point.equilibrium
    if found is None or point.bias is None or point.margin is None:
        return [K, "", answer(UNDECIDED), Text("none", "unsure")]
    beyond = found.attracts is NO or point.bias - point.margin > delta
    within = True if is_within(point, delta) else False if beyond else None
    notes = ", on the sphere" * found.on_boundary + ", unstable" * (found.attracts is NO)
    return [K, rest_point.bias(point), answer(Answer(within)), rest_point.place(point, 4) + notes]
