"""What `radius` shows, as text or as a LaTeX table."""

from collections.abc import Sequence
from itertools import groupby

from flint import fmpq

from etdtheory.answer import NO, UNDECIDED
from etdtheory.display.document import Cell, Document, Heading, Math, Paragraph, Table, Text
from etdtheory.display.views.context import parameter_values, subject
from etdtheory.formatting import MISSING, decimal, number, rounded_down, rounded_up
from etdtheory.theory.parametric.family import RATES
from etdtheory.theory.thresholds.table import RadiusTable, Row

THRESHOLDS = {
    "solution": (Math("|θ*|", r"|\theta^*|"), "Above |θ*|, the limit set is θ*."),
    "no_reflection": (Math("no reflection"), "Above “no reflection”, the ball never pushes back."),
    "lemma": (Math("|b|/c", "|b|/c"), "Lemma 2.1 asks for more than |b|/c."),
    "any_target": (
        Math("any target"),
        "Above “any target”, it never does for any λ, or any target that the behavior covers.",
    ),
    "stable": (Math("stable C"), "Above stable C, the limit set is θ*, though C is not definite."),
}
_ON_W = (
    "“On W” marks features that are linearly dependent and span only a subspace W. There, read the "
    "flat of solutions for θ*, and take starts in W (§5.1)."
)
_DASH = Math("-", r"\text{--}")


def describe(table: RadiusTable) -> Document:
    fixed = parameter_values(table.problem, apart_from=table.over)
    blocks: Document = [subject(table.problem, fixed)]
    if table.over:
        for algorithm, rows in groupby(table.rows, lambda row: row.algorithm):
            blocks += [Heading(algorithm.full_label), _table(list(rows), named=False)]
    else:
        blocks += [_table(table.rows, named=True)]
    key = [
        "The number c says how hard the mean update Cθ + b pulls toward its solution θ*.",
        *(THRESHOLDS[name][1] for name in thresholds_in(table.rows)),
        "Radii are proven bounds, rounded up, and c is rounded down. A dash marks one that does "
        "not exist or is not known. Only |b|/c is the paper's.",
    ]
    if any(row.answers.full_rank is NO for row in table.rows):
        key += [_ON_W]
    return [*blocks, *map(Paragraph, table.notes), Paragraph(" ".join(key), "quiet")]


def _table(rows: Sequence[Row], named: bool) -> Table:
    """With a column for each setting and each threshold that some row has."""
    over = [name for name, value in rows[0].settings.items() if value is not None]
    names = thresholds_in(rows)
    header: list[Cell] = [*["algorithm"] * named, *(RATES.get(name, name) for name in over)]
    header += [Math("c", "c"), *(THRESHOLDS[name][0] for name in names), "use"]
    lines, remarked = [], any(_remark(row).text for row in rows)
    for row in rows:
        bounds = [rounded_down(row.c), *(rounded_up(getattr(row.radius, x)) for x in names)]
        found = [_DASH if x == MISSING else x for x in (*bounds, decimal(row.radius.recommended))]
        given = [*[row.algorithm.full_label] * named, *(setting(row.settings[x]) for x in over)]
        lines.append([*given, *found, *[_remark(row)] * remarked])
    return Table(lines, [*header, *[""] * remarked], right=range(named, len(header)))


def thresholds_in(rows: Sequence[Row]) -> list[str]:
    """The names of those that some row has."""
    return [x for x in THRESHOLDS if any(getattr(row.radius, x) is not None for row in rows)]


def setting(value: fmpq | None) -> str:
    """A short fraction such as 1/3 as it is, and any other number to 15 digits."""
    return decimal(value, 15) if value is None or 10**15 % value.q == 0 else number(value, 15)


def _remark(row: Row) -> Text:
    """Why the row has no radii, or what they then mean."""
    if row.assumption_2_1 is NO:
        return Text("2.1 fails", "bad")
    if row.answers.stable_on_span is NO:
        return Text("not stable", "bad")
    if row.radius.recommended is None:
        is_open = UNDECIDED in (row.answers.stable_on_span, row.answers.definite_on_span)
        return Text("undecided" if is_open else "none proven", "unsure")
    return Text("on W" if row.answers.full_rank is NO else "", "unsure")
