"""A learner's first and last steps along a given trajectory."""

from etdtheory.display.document import Document, Headline, Paragraph, Table
from etdtheory.display.views.runs import named, phrases
from etdtheory.formatting import count, decimal, vector
from etdtheory.simulator import Path

_MOST_ROWS = 12


def describe(path: Path) -> Document:
    def row(t: int) -> list[str]:
        traces = decimal(path.F[t]), decimal(path.M[t]), vector(path.e[t], 4, 4)
        return [str(t), path.problem.states[path.states[t]], *traces, vector(path.theta[t], 4, 4)]

    steps = len(path.states) - 1
    rows = [row(t) for t in range(min(steps + 1, _MOST_ROWS))]
    if steps >= _MOST_ROWS:
        rows[-2:] = [["…"] + [""] * 5, row(steps)]
    headline = named(path.problem, f"{count(steps, 'step')} replayed")
    return [
        Headline(f"{headline}; the run diverged.", "bad")
        if path.diverged
        else Headline(f"{headline}."),
        Paragraph(", ".join(filter(None, phrases(path.settings))) + "."),
        Table(rows, ["t", "state", "F", "M", "e", "θ"], right=(0, 2, 3)),
    ]
