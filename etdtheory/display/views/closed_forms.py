"""What `check` and `matrices` show with `--symbolic`: generic verdicts, formulas and exceptions."""

from collections.abc import Sequence

import numpy as np

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display import formulas
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Math,
    Matrix,
    Paragraph,
    Table,
)
from etdtheory.display.views.analysis import (
    SIGNS,
    STABILITY,
    among_many,
    findings,
    solution_heading,
)
from etdtheory.display.views.context import UNCOVERED, on_span, problem_notes, subject
from etdtheory.display.views.matrices import MOST_SHOWN, OBJECTS, missing, order_of_states
from etdtheory.formatting import number, shortened
from etdtheory.theory.parametric.closed_forms import POLE, ClosedForms, ClosedMatrices
from etdtheory.theory.parametric.family import Family
from etdtheory.theory.parametric.special_values import SpecialValues

_MOST_ROWS, _MOST_ENTRIES = 24, 36


def describe(forms: ClosedForms | ClosedMatrices) -> Document:
    if isinstance(forms, ClosedMatrices):
        return _matrices(forms)
    witness = None
    if forms.answers.full_rank is NO:
        entries = (formulas.formula(entry).text for entry in forms.null_direction)
        witness = f"θ = ({', '.join(entries)})"
    return [
        _headline(forms),
        title(forms.family),
        *findings(forms.assumptions, forms.algorithm, witness),
        *_solution(forms),
        *_exceptions(forms.exceptions),
        *_notes(forms),
    ]


def title(family: Family, ranges: str | None = None) -> Paragraph:
    declared = family.declared_ranges
    free = [f"{formulas.symbol(k).text} in {formulas.bounds(*x)}" for k, x in declared.items()]
    fixed = [f"{k} = {number(x)}" for k, x in family.values.items() if k not in family.symbols]
    parameters = [*([ranges] if ranges else free), *fixed]
    return subject(family.problem, parameters, family.algorithm.full_label)


def _entry_rows(forms: ClosedForms, name: str, most: int = _MOST_ROWS) -> list[list[Cell]]:
    """A row for each entry of an array."""
    entries, symbol = forms.exact.factored(name), OBJECTS[name].symbol
    places, more = shortened(list(np.ndindex(entries.shape)), most)
    rows: list[list[Cell]] = []
    for place in places:
        index = "" if entries.size == 1 else f"[{', '.join(map(str, place))}]"
        label = Math(f"{symbol.text}{index} =", f"{symbol.latex}{index} =")
        rows.append([label, formulas.formula(entries[place], breakable=True)])
    return rows + [["…", f"and {more:,} more"]] * bool(more)


def _exceptions(found: Sequence[SpecialValues]) -> Document:
    if not found:
        return []
    shown, more = shortened(found, _MOST_ROWS)
    rows: list[list[Cell]] = []
    for each in shown:
        doubt = "" if each.proven else " (if that happens within the ranges)"
        rows.append([_where(each), _reasons(each) + doubt])
    rows += [["…", f"and {more:,} more"]] * bool(more)
    return [Heading("Exceptions: values at which the above need not hold"), Table(rows)]


def _notes(forms: ClosedForms) -> Document:
    said = [*problem_notes(forms.problem, forms.family.weights), *forms.family.notes]
    if forms.conditions:
        where = " and ".join(forms.conditions)
        where = where if len(where) < 200 else "the `conditions` of --json do"
        said.append(
            f"All this holds only where {where}. Elsewhere the weights have other formulas, or a "
            "trace does not fade. Give values that lie there to see which."
        )
    if forms.problem.end is not None:
        said.append("Episodes restart through an added state, `end`, which scales C, b and c.")
    if not forms.assumptions.covered and forms.array("C") is not None:
        said.append(UNCOVERED)
    if not forms.family.symbols:
        options = forms.algorithm.definition.options
        own = [each.name for each in options if each.kind in ("number", "rate")]
        names = " or ".join(["lambda", "gamma", *own])
        said.append(f"No parameter is free. For formulas, add --symbol {names}.")
    trust = (
        "All is exact, wherever in the ranges the numbers make a problem and no exception is "
        "listed. --json has every formula in full."
    )
    return [*map(Paragraph, said), Paragraph(trust, "quiet")]


def _headline(forms: ClosedForms) -> Headline:
    found, label = forms.assumptions, forms.algorithm.label
    start = "For generic values, " if forms.family.symbols else "Here "
    if forms.conditions:
        start = "For generic values near those given, "
    if found.termination.answer is UNDECIDED:
        return Headline(f"Whether the traces of {label} fade is undecided here.", "unsure")
    if not found.hold_2_1:
        return Headline(f"{start}Assumption 2.1 fails, so the theory does not apply.", "bad")
    if forms.answers.full_rank is UNDECIDED:
        return Headline(f"{start}rounding in the features leaves Assumption 2.2 open.", "unsure")
    start += "every assumption holds" if found.hold else "Assumption 2.2 fails"
    if forms.answers.definite_on_span is YES and found.hold:
        return Headline(f"{start}, and the mean path of {label} leads to θ*.", "good")
    if forms.answers.definite_on_span is YES:
        return Headline(f"{start}, but {label} still leads to a solution (§5.1).", "unsure")
    if forms.answers.stable_on_span is NO:
        return Headline(f"{start}, and {label} is not stable{on_span(forms.generic)}.", "bad")
    if forms.answers.definite_on_span is UNDECIDED:
        return Headline(f"{start}. Whether C is definite under {label} is undecided.", "unsure")
    return Headline(f"{start}. Under {label}, C is not definite.", "unsure")


def _solution(forms: ClosedForms) -> Document:
    if forms.generic.solution is None:
        return []
    rows: list[list[Cell]] = [["θ*", "none: no θ solves the equation"]]
    if forms.array("theta") is not None:
        rows = _entry_rows(forms, "theta")
        if (forms.generic.solution.unique & forms.answers.full_rank) is NO:
            rows.append(["", among_many(forms.generic.solution)])
    sign = SIGNS[forms.definiteness]
    if forms.definiteness != "definite":
        sign += f", and {STABILITY[forms.answers.stable_on_span]}{on_span(forms.generic)}"
    if UNDECIDED in (forms.answers.definite, forms.answers.stable_on_span):
        sign += ". That may change within the ranges: `scan --over NAME` finds where."
    rows.append(["C is", sign])
    if threshold := forms.threshold:
        size = formulas.formula(threshold.size, breakable=True).text
        where = "Where c > 0, above" if threshold.conditional else "Above"
        rows += [
            ["c =", formulas.formula(threshold.c, breakable=True)],
            ["|b|/c =", f"|{size}|" if threshold.absolute else size],
            ["", f"{where} this radius the condition of Lemma 2.1 is met."],
        ]
    return [solution_heading(forms.algorithm), Table(rows)]


def _reasons(special: SpecialValues) -> str:
    """With the arrays that divide by 0 named together."""
    poles = [why.removesuffix(POLE) for why in special.reasons if why.endswith(POLE)]
    said = [why for why in special.reasons if not why.endswith(POLE)]
    if len(poles) > 1:
        return "; ".join([*said, f"{', '.join(poles[:-1])} and {poles[-1]} divide by 0"])
    return "; ".join(special.reasons)


def _where(special: SpecialValues) -> Math:
    if special.parameter is None:
        return formulas.is_zero(special.polynomial)
    name, digits = formulas.symbol(special.parameter), formulas.digits_to_tell(special.values)
    texts, latex = [], []
    for value in special.values:
        exact, rough = formulas.exactly(value), formulas.roughly(value, digits)
        texts.append(f"{name.text} " + (f"= {exact.text}" if exact else f"≈ {rough}"))
        latex.append(
            f"{name.latex} " + (f"= {exact.latex}" if exact else rf"\approx \text{{{rough}}}")
        )
    return Math(", ".join(texts), r",\ ".join(latex))


def _matrices(result: ClosedMatrices) -> Document:
    forms = result.forms
    document: Document = [title(forms.family), order_of_states(forms.problem)]
    for name, named in OBJECTS.items():
        symbol, meaning = named.symbol, named.explained(forms.algorithm)
        if forms.array(name) is None:
            document.append(missing(symbol))
        elif rows := _formulas(forms, name):
            document.append(Matrix(symbol, rows, meaning))
        else:
            table = Table(_entry_rows(forms, name, _MOST_ENTRIES))
            document += [Paragraph(f"{symbol.text}: {meaning}"), table]
    return [*document, *_exceptions(result.exceptions), *_notes(forms)]


def _formulas(forms: ClosedForms, name: str) -> list[list[Math]] | None:
    """The entries, or None if a matrix of them would be too wide, and a list is better."""
    entries = forms.exact.factored(name)
    if max(entries.shape) > MOST_SHOWN:
        return None
    rows = [
        [formulas.formula(entry) for entry in row]
        for row in np.reshape(entries, (len(entries), -1))
    ]
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    described = any(cell.latex is None for row in rows for cell in row)
    wide = max(widths) > formulas.ONE_LINE or sum(widths) > 2 * formulas.ONE_LINE
    return None if described or wide else rows
