"""What `truncation` shows: the least K, and the rest point and its bias at each K."""

import math

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.truncation.descent import GAP
from etdtheory.comparison.truncation.rest_point import RestPoint
from etdtheory.comparison.truncation.search import Truncation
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
from etdtheory.formatting import decimal, listed, percent, power_of_ten, rounded_up
from etdtheory.theory.truncation.capped import LARGEST_K

_STABILITY = {YES: "", NO: ", unstable", UNDECIDED: ", perhaps unstable"}
_TERMS = (
    "The rest point is where the average steps lead under truncation, and the bias is its distance "
    "from the limit set above, where they lead without."
)
_GAP = f" The gap, sup|h̄_K − h̄|, is {rest_point.GAP}."


def describe(result: Truncation) -> Document:
    analysis = result.limit.analysis
    header = ["K", "bias", f"under {decimal(result.delta)}", "rest point", "gap at most"]
    has_gaps = any(point.gap is not None for point in result.points)
    width = 4 + has_gaps
    unplaced: dict[str, list[str]] = {}
    for point in result.points:
        if point.reason:
            unplaced.setdefault(point.reason, []).append(decimal(point.variant.K))
    trend = " The bias tends to 0 as K grows (Theorems 3.3, 3.4), but not always steadily."
    return [
        *_headline(result),
        title(analysis),
        *limit.summary(result.limit),
        Heading(f"With the {rest_point.name(result.points[0].variant, analysis.problem)}"),
        Table([_row(point, result.delta)[:width] for point in result.points], header[:width], (0,)),
        *(Paragraph(f"K = {', '.join(Ks)}: {why}", "unsure") for why, Ks in unplaced.items()),
        *_lemma(result),
        *remarks(analysis),
        Paragraph(_TERMS + _GAP * (has_gaps or result.lemma is not None), "quiet"),
        Paragraph(_trust(result) + trend * analysis.algorithm.uses_ratios, "quiet"),
    ]


def _trust(result: Truncation) -> str:
    limits = f"± is a {percent(CONFIDENCE)} confidence limit"
    if not any(point.computed for point in result.points):
        return f"Rest points and biases are estimates, and {limits}."
    text = "Each bound, and each rest point with its ± and its stability, is proven"
    placed = [point for point in result.points if point.equilibrium and not point.proven]
    if sampled := [decimal(point.variant.K) for point in placed if not point.computed]:
        text += f", except at K = {listed(sampled)}, where {limits}"
    if drifting := [decimal(point.variant.K) for point in placed if point.computed]:
        text += f". At K = {listed(drifting)} the point rests {rest_point.DRIFT}"
    text += ". Where the path from θ₀ ends is found in floating point."
    return text + " So is the limit set, so the biases are estimates." * (not result.limit.proven)


def _least(result: Truncation, least: float) -> tuple[str, str]:
    """How sure the least K is: a clause for the first line, and sentences to follow it."""
    tried = "the least of those tried" if len(result.points) > 1 else "the only one tried"
    if result.proven_Ks is None:
        can_prove = result.locator.computes and result.limit.is_one_equilibrium
        hint = " Leave out --K to look for a proof." * (can_prove and not result.searched)
        return tried, f"Nothing is shown of a K that was not tried.{hint}"
    (low, high), below = result.proven_Ks, result.too_small_K
    start = decimal(least) if low <= least else rounded_up(low, 3)
    end = "on" if high == math.inf else f"to {decimal(high)}"
    said = f"Every K from {start} {end} is proven to have a stable rest point that near."
    if low > least:
        said += f" Between {decimal(least)} and {start}, only those in the table are shown to."
    if result.least_K_is_proven:
        proven = f"and is proven to be the least to within {percent(GAP)}"
        return proven, f"{said} K = {decimal(below)} has none."
    if below is not None:
        said += f" From θ₀, K = {decimal(below)} fails."
    if result.always_rests_at_solution:
        said += (
            " In fact every K has one, since the TD error is 0 at θ*. A smaller K only narrows the "
            "starts that get there."
        )
    elif below is None:
        said += " No K that was tried is shown to fail."
    return tried, said


def _lemma(result: Truncation) -> Document:
    if (lemma := result.lemma) is None:
        return []
    K = f"about {power_of_ten(lemma.log10_K)}" if lemma.K is None else decimal(lemma.K)
    kind = "proven" if lemma.proven else "an estimate"
    return [
        Paragraph(
            f"Lemma 4.2 applies at K = {K} ({kind}). There the gap is so small that the mean path "
            f"from every start ends with a bias of at most {decimal(result.delta)}."
        )
    ]


def _headline(result: Truncation) -> Document:
    delta, last, caveat = decimal(result.delta), result.points[-1], result.caveat
    warning = ""
    if caveat is not None:
        warning = sentence(clause(caveat, result.limit, None))
        warning += " So the bias is not measured from θ*. "
    if (least := result.least_K) is not None:
        standing, proof = _least(result, least)
        text = f"{warning}K = {decimal(least)} keeps the bias under {delta}, {standing}"
        (chosen,) = (point for point in result.points if least == point.variant.K)
        if held := chosen.caveat is Caveat.TRUNCATED_ONTO_BALL:
            text += f", with the runs held on the ball of radius {decimal(result.limit.radius)}"
        return [Headline(f"{text}.", "unsure" if caveat or held else "good"), Paragraph(proof)]
    largest = decimal(last.variant.K)
    if last.is_within(result.delta) is NO:
        text = f"{warning}At K = {largest} the runs do not settle with a bias under {delta}."
        larger = [Paragraph("Try a larger --K.")] if (last.variant.K or 0) < LARGEST_K else []
        return [Headline(text, "bad"), *larger]
    where = f"At K = {largest}"
    if len(result.points) > 1 and all(x.is_within(result.delta) is not YES for x in result.points):
        where = f"At every K tried, from {decimal(result.points[0].variant.K)} to {largest},"
    text = f"{warning}{where} no stable rest point is shown to have a bias under {delta}."
    advice = (
        [Paragraph("A larger --budget may show it.")] if not (last.reason or last.proven) else []
    )
    return [Headline(text, "unsure"), *advice]


def _row(point: RestPoint, delta: float) -> list[Cell]:
    K, found, within = decimal(point.variant.K), point.equilibrium, answer(point.is_within(delta))
    gap = "" if point.gap is None else rounded_up(point.gap, 3)
    if found is None:
        return [
            K,
            "",
            within,
            Text("none found" + "; C_K unstable" * (point.is_stable is NO), "unsure"),
            gap,
        ]
    notes = ", on the sphere" * found.on_boundary + _STABILITY[found.attracts]
    return [K, rest_point.bias(point), within, rest_point.place(point, 4) + notes, gap]
