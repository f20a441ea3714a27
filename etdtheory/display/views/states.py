"""The states' part of `check`: a row for each of a few, and a summary of many."""

from etdtheory.display.document import Document, Heading, Pointer, Table
from etdtheory.display.views.context import entries
from etdtheory.formatting import decimal, numbers, percent
from etdtheory.theory.analysis import Analysis

MOST_ROWS = 9


def states(analysis: Analysis, most: int = MOST_ROWS) -> Document:
    m = f"{analysis.algorithm.weight_word} m"
    labels = {"stationary": "visits d", "emphasis": m, "values": "true value v"}
    present = {label: name for name, label in labels.items() if analysis.array(name) is not None}
    if not present:
        return []
    if analysis.problem.n_states > most:
        rows = [[label, _summary(analysis, name)] for label, name in present.items()]
        return [Heading("States"), Table(rows), Pointer("--json lists them all.", "quiet")]
    columns = {label: analysis.array(name) for label, name in present.items()}
    if (fitted := analysis.array("fitted")) is not None:
        columns["fitted Φθ*"] = fitted
    cells = [numbers(entries(analysis, column)) for column in columns.values()]
    rows = [list(row) for row in zip(analysis.states, *cells, strict=True)]
    if (end := analysis.problem.end) is not None:  # It has visits, but no value worth learning.
        rows[end] = [*rows[end][:2], *[""] * (len(columns) - 1)]
    return [Table(rows, ["state", *columns], right=range(1, len(columns) + 1))]


def _summary(analysis: Analysis, name: str) -> str:
    problem, values = analysis.problem, entries(analysis, analysis.array(name))
    kept = slice(problem.n_without_end)
    least, most = int(values[kept].argmin()), int(values[kept].argmax())
    low, high = decimal(values[least], 4), decimal(values[most], 4)
    text = f"from {low} in state {problem.states[least]} to {high} in state {problem.states[most]}"
    if low == high:
        text = f"about {low} everywhere" if any(values) else "0 everywhere"
    if name == "emphasis" and not (emphasized := analysis.emphasized[kept]).all():
        weighted = analysis.algorithm.weighted_word
        text += f"; {emphasized.sum():,} states ({percent(emphasized.mean())}) are {weighted}"
    return text
