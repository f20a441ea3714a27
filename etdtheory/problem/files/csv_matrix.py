"""A matrix in CSV text, as programs and spreadsheets write it.

The data begin at the first line that holds a number, or what may be meant for one, or that lies
under a header such as `state,action`. The line before it is the header, and those before that are
titles. A column names the rows if its heading says so, or if it is the first and holds only text.
"""

import re
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.files.columns import NUMBER, REMARKS, Body
from etdtheory.problem.files.lines import Lines, filled
from etdtheory.problem.messages import plain_spelling, shown, unexpected
from etdtheory.problem.values.names import name_in
from etdtheory.problem.values.parsed import spread
from etdtheory.problem.values.sheet import STATE_HEADINGS, Labels, Sheet, as_labels

FIRST_HEADINGS = ("", "unnamed:_0", "s", "name", "id", "index")
"""Under these the first column names the rows. Under `state`, any column does."""
_SUMMARIES = {"total", "sum", "mean", "average"}
# What stands in for a number, or is a slip for one, such as n/a, 5%, $0.5 or O.5.
_MEANT_AS_NUMBER = re.compile(r"#.*|(?i:n/?a|null|none)|[-?]|\W*(?:O?\d|[OoIl][.,]\d)[^\s:]*")


def read_csv(data: bytes, first_headings: tuple[str, ...] = FIRST_HEADINGS) -> Sheet:
    lines = Lines(data)
    header, first, row = _head(lines, first_headings)
    width = max(filled(row), min(filled(header), len(row)))
    spelt = list(map(plain_spelling, header[:width])) if len(header) >= width else []
    naming = [k for k, heading in enumerate(spelt) if heading in STATE_HEADINGS][:1]
    naming += [0] * any(heading in first_headings for heading in spelt[:1])
    naming = naming[: width - 1]
    body = Body(lines, first, width, naming)
    if not naming and _first_column_has_names(header, row, body):
        naming = [0]
        if len(header) == width - 1:  # R leaves out the heading of its row names.
            header = ["", *header]
    remarks = [k for k, x in enumerate(spelt) if k and x in REMARKS and not _is_data([row[k]])]
    columns = [k for k in range(width) if k not in naming and k not in remarks]
    if not columns:
        raise ProblemError("it has no rows of numbers.")
    headings = [header[k] for k in columns if k < len(header)]
    labels = _labels(body, naming[0]) if naming else None
    if len(columns) == 1 and (actions := _actions(body, columns[0], headings)) is not None:
        return Sheet(actions, labels, headings)
    numbers = body.numbers(columns)
    rows: Any
    if all(isinstance(column, np.ndarray) for column in numbers):
        rows = numbers[0] if len(columns) == 1 else np.column_stack(numbers)
    else:
        lists = [x.tolist() if isinstance(x, np.ndarray) else x for x in numbers]
        rows = lists[0] if len(columns) == 1 else list(map(list, zip(*lists, strict=True)))
    doubt = _split_decimals(body, rows, header) if lines.delimiter == "," else None
    counted = not header and not naming and _may_count_columns(body, row)
    gap = next((number for number in lines.gaps if number > lines.numbers[first]), None)
    return Sheet(rows, labels, headings, doubt, counted, gap)


def _head(lines: Lines, headings: tuple[str, ...]) -> tuple[list[str], int, list[str]]:
    """The header, if there is one, and the position and the cells of the first row of data."""
    seen: list[list[str]] = []
    for row in map(lines.cells, lines.head):
        below = lines.head[len(seen) + 1 : len(seen) + 2]
        if (seen and _heads_actions(seen[-1], row)) or (
            _is_data(row) and not _numbers_its_columns(row, list(map(lines.cells, below)), headings)
        ):
            return (seen[-1] if seen else []), len(seen), row
        seen.append(row)
    # With no number anywhere, the rows name actions.
    first = int(len(seen) > 1 and plain_spelling(seen[0][0]) in (*STATE_HEADINGS, ""))
    if not seen:
        raise ProblemError("it has no rows of numbers.")
    return (seen[0] if first else []), first, seen[first]


def _heads_actions(header: list[str], row: list[str]) -> bool:
    """Whether `action` heads the only column of values, whose names then need no number."""
    rest = set(map(plain_spelling, header)).difference(STATE_HEADINGS, FIRST_HEADINGS, REMARKS)
    return rest == {"action"} and filled(row) <= filled(header)


def _is_data(row: list[str]) -> bool:
    values = [cell for cell in row[1:] if cell] or row[:1]
    return any(map(NUMBER.fullmatch, row)) or all(map(_MEANT_AS_NUMBER.fullmatch, values))


def _numbers_its_columns(row: list[str], below: list[list[str]], headings: tuple[str, ...]) -> bool:
    """A header such as `state,0,1`, above a row that begins with a label."""
    counts = row[1:] and isinstance(as_labels(row[1:]), range)
    if not counts or not below or plain_spelling(row[0]) not in (*STATE_HEADINGS, *headings):
        return False
    label = below[0][0]
    from_zero = row[1] == "0" or plain_spelling(row[0]) in (*STATE_HEADINGS, "")
    return from_zero and (label.isdigit() or not NUMBER.fullmatch(label))


def _first_column_has_names(header: list[str], row: list[str], body: Body) -> bool:
    """For a file in which no heading says which column names the rows."""
    if _is_text(row[0]) and body.width > 1 and all(map(_is_text, body.coded(0)[0])):
        return True
    short = len(header) == body.width - 1 > 1 and body.size > 1
    if short and isinstance(as_labels(body.texts(0)), range):
        raise ProblemError(
            "the header is one name short, and the first column could number the rows. "
            "If it does, head it `state`; if not, name it."
        )
    return False


def _is_text(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]|^\(.*,.*\)$", cell)) and not NUMBER.fullmatch(cell)


def _labels(body: Body, column: int) -> Labels:
    labels: dict[str, None] = {}
    for row, label in enumerate(body.texts(column)):
        if label in labels or not label or label.casefold() in _SUMMARIES:
            raise unexpected(body.place(row, column), label, "a new name, and no row of totals")
        labels[label] = None
    return as_labels(list(labels))


def _actions(body: Body, column: int, headings: list[str]) -> list[Any] | None:
    """The only column of values, if it is headed as actions or holds only names."""
    if body.quick(column) is not None:
        return None
    cells, codes = body.coded(column)
    if "action" in map(plain_spelling, headings):
        return spread([name_in(cell) if cell else None for cell in cells], codes)
    return None if any(not cell or _is_data([cell]) for cell in cells) else spread(cells, codes)


def _split_decimals(body: Body, rows: object, header: list[str]) -> str | None:
    """Unquoted, 0,05 would be the two numbers 0 and 5. Gives what to say if that may be so.

    Indicators are taken as they look.
    """
    if not isinstance(rows, np.ndarray) or rows.ndim == 1 or not (np.rint(rows) == rows).all():
        return None
    if any("." in line or line.endswith('"') for line in body.rows):
        return None

    def two_readings(row: int) -> str:
        return (
            f"{body.place(row)}: the commas in {shown(body.rows[row].strip())} could mark decimals "
            "or columns. Write decimals with a point, or name every column in a header."
        )

    for row, line in enumerate(body.rows):
        if body.width == 2 * len(header) or re.search(r",0\d", line):
            raise ProblemError(two_readings(row))
    beyond = ((rows != 0) & (rows != 1)).any(axis=1)
    unnamed = rows.shape[1] == 2 and len(header) < body.width
    if unnamed and beyond.any() and all(re.search(r"\d,\d+[\s,]*$", line) for line in body.rows):
        return two_readings(int(np.argmax(beyond)))
    return None


def _may_count_columns(body: Body, row: list[str]) -> bool:
    """Whether the first row is 0, 1, 2, … and no cell below it is written as an integer."""
    if body.size == 1 or row[: body.width] != list(map(str, range(body.width))):
        return False
    below = (body.texts(column)[1:] for column in range(body.width))
    return not any(cell.lstrip("+-").isdigit() for cells in below for cell in cells)
