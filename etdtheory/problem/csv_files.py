"""A matrix in CSV text, as programs and spreadsheets write it."""

import csv
import io
import re
from contextlib import suppress
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.cells import Scope
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.sheet import Sheet
from etdtheory.problem.typed import FLOAT, literal

Line = tuple[int, list[str]]

_LABEL_HEADINGS = ("", "state", "states", "s", "name", "index", "id", "run", "seed", "unnamed: 0")
_SUMMARIES = {"total", "sum", "mean", "average"}
_DECIMAL = r"[-+−]?[.,]?[0-9][-+−0-9.,eE]*"
_NUMBER = re.compile(
    rf"{_DECIMAL}(?:[ \xa0]*/[ \xa0]*{_DECIMAL})?|[-+]?(?:nan|inf|infinity)", re.I | re.ASCII
)
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
# A spreadsheet's errors, such as #DIV/0!, are not comments.
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```)")


def read_csv(text: str) -> Sheet:
    lines, delimiter = _split(text)
    # A title and a header hold no numbers, unless the header just counts the columns.
    first = next((k for k, (_, row) in enumerate(lines) if any(map(_NUMBER.fullmatch, row))), None)
    if first is not None and _counts_columns(lines[first][1]):
        first += 1
    if first is None or first == len(lines):
        raise ProblemError("it has no rows of numbers.")
    header, lines = lines[first - 1][1] if first else [], lines[first:]
    width = _width(lines, header, delimiter)
    labelled = width > 1 and (
        (len(header) >= width and header[0].casefold() in _LABEL_HEADINGS)
        or all(re.search(r"[^\W\d]", row[0]) and not _NUMBER.fullmatch(row[0]) for _, row in lines)
    )
    cells = [(line, row[labelled:width]) for line, row in lines]
    if delimiter == ",":
        _refuse_split_decimals(cells, split=width == 2 * len(header))
    rows = _plain_floats(cells, text)
    if rows is None:
        rows = _numbers(cells, delimiter, labelled)
    if width - labelled == 1:
        rows = rows[:, 0] if isinstance(rows, np.ndarray) else [row[0] for row in rows]
    return Sheet(rows, _labels(lines) if labelled else None, header[labelled:width])


def _split(text: str) -> tuple[list[Line], str]:
    lines = ["" if _COMMENT.match(line) else line for line in io.StringIO(text, newline=None)]
    sample = [line.strip() for line in lines if not line.isspace() and line][-20:]
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample))
    delimiter = next(common, " ")
    if delimiter == " ":
        lines = [line.replace(" /", "/").replace("/ ", "/").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, list(map(str.strip, row))) for row in reader]
    except csv.Error as error:
        raise ProblemError(f"line {reader.line_num}: {error}.") from None
    return [(line, row) for line, row in rows if any(row)], delimiter


def _counts_columns(row: list[str]) -> bool:
    return row[0].casefold() in _LABEL_HEADINGS and row[1:] == list(map(str, range(len(row) - 1)))


def _filled(row: list[str]) -> int:
    return max((k for k, cell in enumerate(row, 1) if cell), default=0)


def _width(lines: list[Line], header: list[str], delimiter: str) -> int:
    """The number of columns, without unnamed empty ones at the right."""
    first, row = lines[0]
    width = max(_filled(row), min(_filled(header), len(row)))
    for line, row in lines:
        if len(row) < width or any(row[width:]):
            hint = " Write decimals with a point." if delimiter == "," else ""
            raise ProblemError(
                f"line {line} has {_filled(row)} entries, but line {first} has {width}.{hint}"
            )
    return width


def _labels(lines: list[Line]) -> list[str] | None:
    """The names of the rows, or None if they only count from 0."""
    labels: dict[str, None] = {}
    for line, (label, *_) in lines:
        if label in labels or not label or label.casefold() in _SUMMARIES:
            raise unexpected(f"line {line}, column 1", label, "a new name, and no row of totals")
        labels[label] = None
    return None if list(labels) == list(map(str, range(len(labels)))) else list(labels)


def _refuse_split_decimals(lines: list[Line], split: bool) -> None:
    """Unquoted, 0,05 would be the two numbers 0 and 5."""
    if all(cell.lstrip("+-").isdigit() for _, row in lines for cell in row):
        for line, row in lines:
            if split or any(len(cell) > 1 and cell[0] == "0" for cell in row):
                raise ProblemError(
                    f"line {line}: the commas in {shown(','.join(row))} could mark decimals or "
                    "columns. Write decimals with a point, and name every column or none."
                )


def _plain_floats(lines: list[Line], text: str) -> Any:
    """The quick way, for a file of nothing but floats, none so small that it might become 0."""
    with suppress(ValueError):
        if not re.search(r"[eE]-0*[0-9]{3}(?<!-[012]..)", text):
            return np.array([row for _, row in lines], dtype=np.float64)
    return None


def _numbers(lines: list[Line], delimiter: str, skipped: int) -> list[list[Any]]:
    marked = [(line, cell) for line, row in lines for cell in row if "," in cell]
    if marked:
        pointed = any("." in cell for _, row in lines for cell in row)
        # 1,234 is a decimal only if something shows that commas are not for thousands.
        if pointed or (delimiter != ";" and all(_THOUSANDS.fullmatch(c) for _, c in marked)):
            line, cell = marked[0]
            raise ProblemError(
                f"line {line}: the comma in {shown(cell)} could mark decimals or thousands. "
                "Write decimals with a point, and no thousands separators."
            )
    known: dict[str, Any] = {}
    for line, row in lines:
        for column, cell in enumerate(row, 1 + skipped):
            if cell not in known:
                known[cell] = _number(cell, f"line {line}, column {column}")
    return [[known[cell] for cell in row] for _, row in lines]


def _number(cell: str, where: str) -> Any:
    if not cell:
        raise ProblemError(f"{where} is empty, expected a number.")
    if not _NUMBER.fullmatch(cell):
        raise unexpected(where, cell, "a plain number or a fraction, such as -0.25 or 1/3")
    cell = cell.replace(",", ".").replace("−", "-")
    if cell[-1].lower() in "nfy":
        return float(cell)
    if FLOAT.fullmatch(cell) and isinstance(value := literal(cell), float):
        return value
    Scope().number(where, cell)
    return cell
