"""What `scan` shows: for each property, the exact intervals on which it holds."""

from etdtheory.algebra.symbols.real_roots import Algebraic
from etdtheory.display import formulas
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, Text
from etdtheory.display.views.closed_forms import title
from etdtheory.display.views.context import UNCOVERED, problem_notes
from etdtheory.theory.parametric.intervals import Interval
from etdtheory.theory.parametric.scan import Intervals, Scan

_LABELS = {
    "defined": "the numbers make a problem",
    "assumptions": "every assumption holds",
    "termination": "  2.1(i), returns end or are discounted",
    "irreducibility": "  2.1(ii), the behavior is irreducible",
    "coverage": "  2.1(ii), the behavior covers the target",
    "features": "  2.2, the features have full rank",
    "definite": "C is negative definite",
    "definite_on_span": "C is negative definite on W (§5.1)",
    "stable": "C is stable",
    "stable_on_span": "C is stable on W",
    "finite_variance": "F has finite variance",
}
_TERMS = (
    "The mean update is Cθ + b. If C is stable, it leads θ to the solution from every start. If C "
    "is negative definite, the distance also shrinks all the way."
)
_FADING = {"termination": "  2.1(i), returns end and the traces fade"}
_ASSUMPTIONS = ("termination", "irreducibility", "coverage", "features")


def describe(result: Scan) -> Document:
    name, ends = formulas.symbol(result.over).text, result.ends
    digits = formulas.digits_to_tell(ends)
    labels = _LABELS if result.family.algorithm.uses_ratios else _LABELS | _FADING
    rows: list[list[Cell]] = [[labels[key], _cell(result, key, digits)] for key in shown(result)]
    document: Document = [
        _headline(result, name, digits),
        title(result.family, f"{name} in {formulas.bounds(*result.range)}"),
        Heading(f"The values of {name} at which"),
        Table(rows),
    ]
    if explained := [row for end in ends if (row := _explained(end, result.over, digits))]:
        document += [Heading("The ends"), Table(explained)]
    said = [
        *problem_notes(result.family.problem, result.family.weights),
        *result.notes,
        *_caveats(result),
    ]
    trust = "The intervals are exact: [ and ] include an end, ( and ) leave it out."
    terms = _TERMS + " F is the follow-on trace." * ("finite_variance" in shown(result))
    if any(key.endswith("_on_span") for key in shown(result)):
        terms += f" W is the span of the {result.family.algorithm.weighted_word} states' features."
    return [*document, *map(Paragraph, said), Paragraph(f"{terms} {trust}", "quiet")]


def shown(result: Scan) -> list[str]:
    """The properties that say something which the others do not."""
    left_out = {"defined"} if result.is_everywhere("defined") else set()
    left_out |= {key for key in _ASSUMPTIONS if result.agree(key, "defined")}
    # Assumption 2.2 is not asked where there is no emphasis.
    left_out |= {"features"} if result.full_rank else set()
    left_out |= set() if result.family.algorithm.definition.emphatic else {"finite_variance"}
    if result.definite_on_span is None or result.agree("definite_on_span", "definite"):
        left_out.add("definite_on_span")
    repeats = (result.agree("stable_on_span", other) for other in ("stable", "definite_on_span"))
    if result.stable_on_span is None or any(repeats):
        left_out.add("stable_on_span")
    return [key for key in _LABELS if key not in left_out]


def _union(intervals: Intervals, digits: int) -> str:
    return " and ".join(_interval(each, digits) for each in intervals)


def end_text(end: Algebraic, digits: int) -> str:
    exact = formulas.exactly(end)
    return exact.text if exact else "≈" + formulas.roughly(end, digits)


def _interval(interval: Interval, digits: int) -> str:
    low = "-∞" if interval.low is None else end_text(interval.low, digits)
    if interval.is_point:
        return f"{{{low}}}"
    high = "∞" if interval.high is None else end_text(interval.high, digits)
    return f"{'(['[interval.low_closed]}{low}, {high}{')]'[interval.high_closed]}"


def _cell(result: Scan, key: str, digits: int) -> Text:
    intervals = getattr(result, key)
    if intervals is None:
        return Text("undecided", "unsure")
    if not intervals:
        return Text("none", "bad")
    return Text(_union(intervals, digits), "good" if result.is_everywhere(key) else "plain")


def _caveats(result: Scan) -> list[str]:
    family, said = result.family, []
    if not result.termination or not result.irreducibility:
        said += ["Without 2.1(i) and irreducibility, there is no C and no stationary F."]
    elif not result.coverage:
        said += [UNCOVERED]
    if family.algorithm.beta is not None and not result.agree("termination", "defined"):
        said += [f"For {family.algorithm.label}, 2.1(i) must also hold with β in place of γ."]
    if family.algorithm.definition.full_traces and result.over == "lambda":
        said += [f"Nothing changes along this scan, since {family.algorithm.label} does not use λ."]
    has_trace = family.weights.lambda_.support.any() or "lambda" in family.symbols
    if has_trace and not family.algorithm.is_plain_etd:
        beside_F = " where F's is finite" * family.algorithm.definition.emphatic
        said += [
            f"Under {family.algorithm.label}, the eligibility trace e can have infinite variance"
            f"{beside_F}. `etdtheory noise` decides that at one value."
        ]
    return said


def _headline(result: Scan, name: str, digits: int) -> Headline:
    if not (result.termination and result.irreducibility and result.coverage):
        text = f"Assumption 2.1 fails for every {name} in this range, so the theory does not apply."
        return Headline(text, "bad")
    start = f"Under {result.family.algorithm.label}, C is negative definite"
    # A C that is not definite may still be stable, and that decides where the mean path goes.
    suffix, on = ("", "") if result.stable else ("_on_span", " on W")
    stable, more = getattr(result, f"stable{suffix}"), ""
    if stable and not result.agree(f"stable{suffix}", f"definite{suffix}"):
        more = f" It is stable{on} for {name} in {_union(stable, digits)}."
    if result.definite:
        text = f"{start} for {name} in {_union(result.definite, digits)}.{more}"
        return Headline(text, "good" if result.agree("definite", "assumptions") else "plain")
    if result.definite_on_span:
        where = _union(result.definite_on_span, digits)
        return Headline(f"{start} only on W (§5.1), for {name} in {where}.{more}", "unsure")
    return Headline(f"{start} for no {name} in this range.{more}", "unsure" if more else "bad")


def _explained(end: Algebraic, name: str, digits: int) -> list[Cell] | None:
    text, rough = end_text(end, digits), formulas.roughly(end, digits)
    if formulas.exactly(end):
        short = end.rational is not None and end.rational.q < 100
        return None if short else [text, f"about {rough}"]
    if end.rational is not None and end.rational.height_bits() < 300:
        return [text, f"exactly {end.rational}"]
    return [text, f"a value at which {formulas.minimal_equation(end, name).text}"]
