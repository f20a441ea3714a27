"""P^λ, r^λ, M̄, C, b and the rest, as formulas."""

import numpy as np

from etdtheory.display.document import Document, Math, Matrix, Paragraph, Table
from etdtheory.display.formulas import ONE_LINE, formula
from etdtheory.display.views.closed_forms import entry_rows, exceptions, notes, title
from etdtheory.display.views.matrices import MOST_SHOWN, OBJECTS
from etdtheory.formatting import listed
from etdtheory.theory.parametric.closed_forms import ClosedForms, ClosedMatrices

_MOST_ROWS = 36


def describe(result: ClosedMatrices) -> Document:
    forms = result.forms
    document: Document = [title(forms.family)]
    document += [Paragraph(f"States, in order: {listed(forms.problem.states, MOST_SHOWN)}.")]
    for name, named in OBJECTS.items():
        symbol, meaning = named.symbol, named.explained(forms.algorithm)
        if forms.array(name) is None:
            document.append(Paragraph(f"There is no {symbol.text}, or it is undecided.", "unsure"))
        elif rows := _formulas(forms, name):
            document.append(Matrix(symbol, rows, meaning))
        else:
            document += [Paragraph(f"{symbol.text}: {meaning}")]
            document += [Table(entry_rows(forms, name, _MOST_ROWS))]
    return [*document, *exceptions(result.exceptions), *notes(forms)]


def _formulas(forms: ClosedForms, name: str) -> list[list[Math]] | None:
    """The entries, or None if a matrix of them would be too wide, and a list is better."""
    entries = forms.exact.factored(name)
    if max(entries.shape) > MOST_SHOWN:
        return None
    rows = [[formula(entry) for entry in row] for row in np.reshape(entries, (len(entries), -1))]
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    described = any(cell.latex is None for row in rows for cell in row)
    if described or max(widths) > ONE_LINE or sum(widths) > 2 * ONE_LINE:
        return None
    return rows
