"""What `check --radius` shows: the verdict on that radius, and then the usual report."""

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Paragraph,
    Table,
    answer,
)
from etdtheory.display.views import analysis as report
from etdtheory.formatting import decimal, exact_text, rounded_up, vector
from etdtheory.theory.thresholds.guarantees import Guarantees


def describe(ball: Guarantees) -> Document:
    verdict, title, *details = report.describe(ball.analysis)
    assert isinstance(verdict, Headline)
    heading = Heading(f"What a radius of {exact_text(ball.exact_radius)} guarantees")
    return [_headline(ball), title, heading, _table(ball), Paragraph(verdict.text), *details]


def _headline(ball: Guarantees) -> Headline:
    # The radius is given in full, since rounding could take it across a threshold.
    analysis, given = ball.analysis, f"A radius of {exact_text(ball.exact_radius)}"
    if analysis.answers.stable_on_span is NO and ball.limit.answer is NO:
        return Headline(f"No radius is enough. {report.instability(analysis)}.", "bad")
    use = analysis.radius.recommended
    advice = f" Use {decimal(use)}." if use is not None and use > ball.radius else ""
    if ball.limit.answer is UNDECIDED:
        return Headline(f"{given} is not proven to be enough.{advice}", "unsure")
    if ball.limit.answer is NO:
        return Headline(f"{given} is not enough: {_why_not_the_limit(ball)}.{advice}", "bad")
    text = f"{given} is enough: every mean path leads to {report.limit_words(analysis)}"
    if ball.lemma.answer is YES or analysis.answers.definite_on_span is not YES:
        return Headline(f"{text}.", "good")
    return Headline(f"{text}. Lemma 2.1 asks for more.{advice}", "unsure")


def _why_not_the_limit(ball: Guarantees) -> str:
    if ball.limit.witness is not None:
        return f"the mean path can rest on the sphere, at {vector(ball.limit.witness, 4)}"
    return "θ* does not fit" if ball.solution_side == "outside" else "C is not stable"


def _table(ball: Guarantees) -> Table:
    analysis, outward = ball.analysis, ball.no_reflection.witness
    has_c = analysis.answers.definite_on_span
    starts = ", from starts in W" * (has_c is YES and analysis.answers.full_rank is NO)
    claims = [
        (ball.limit, f"the limit set is {report.limit_words(analysis)}", _why_not_the_limit(ball)),
        (
            ball.no_reflection,
            f"the ball never pushes back{starts}",
            f"the mean update points outward at {vector(outward, 4)}",
        ),
        (
            ball.lemma,
            f"Lemma 2.1: {report.theorems(analysis)}{starts}",
            "the radius is at most |b|/c" if has_c is YES else "C is not negative definite",
        ),
    ]
    if ball.any_target.threshold is not None:
        claim = "no reflection for any target policy or λ"
        claims += [(ball.any_target, claim, "there is reflection for this one")]
    rows: list[list[Cell]] = []
    for found, claim, why in claims:
        needs = "" if found.threshold is None else f"above {rounded_up(found.threshold)}"
        rows += [[answer(found.answer), needs, claim]]
        rows += [["", "", f"why not: {why}"]] if found.answer is NO else []
    return Table(rows, ["holds", "proven", "guarantee"])
