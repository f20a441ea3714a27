"""A matrix in CSV text, as programs and spreadsheets write it."""

import csv
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.typed import FLOAT, literal
from etdtheory.problem.values.sheet import Labels, Sheet, as_labels

# Tuples, since the garbage collector stops tracking them: lists made long files ever slower.
Row = tuple[str, ...]
Line = tuple[int, Row]

_LABEL_HEADINGS = ("", "state", "states", "s", "name", "index", "id", "run", "seed", "unnamed: 0")
_SUMMARIES = {"total", "sum", "mean", "average"}
_DECIMAL = r"[-+−]?[.,]?[0-9][-+−0-9.,eE]*"
_NUMBER = re.compile(
    rf"{_DECIMAL}(?:[ \xa0]*/[ \xa0]*{_DECIMAL})?|[-+]?(?:nan|inf|infinity)", re.I | re.ASCII
)
# What stands in for a number, and must not pass for a header.
_GAP = re.compile(r"#.*|n/?a|null|none|[-?]|[-+]?\d[\d.,%]*", re.I)
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
# A spreadsheet's errors, such as #DIV/0!, are not comments.
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```)")
# As floats, these would become 0 or 1.
_UNDERFLOW, _NEARLY_ONE = re.compile(r"-(?<=[eE]-)0*[0-9]{3}(?<!-[012]..)"), "9" * 17
_HEAD = 200
"""So many lines show how a long file is laid out."""


def read_csv(text: str) -> Sheet:
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    floats = _NEARLY_ONE not in text and not _UNDERFLOW.search(text)
    if floats and len(lines) > 2 * _HEAD and any(map(str.strip, lines[_HEAD:])):
        with suppress(ValueError):  # Reading cell by cell will name the fault, if it is one.
            return _continued(*_by_cells(lines[:_HEAD], floats), lines[_HEAD:])
    return _by_cells(lines, floats)[0]


def _continued(head: Sheet, delimiter: str, lines: list[str]) -> Sheet:
    """The quick way: the remaining lines are floats, laid out as those of the head."""
    rows, labels = head.rows, head.labels
    if not isinstance(rows, np.ndarray) or isinstance(labels, list) or head.doubt:
        raise ValueError
    rest = np.loadtxt(lines, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
    if labels is not None:
        if not np.array_equal(rest[:, 0], labels.stop + np.arange(len(rest))):
            raise ValueError
        labels, rest = range(labels.start, labels.stop + len(rest)), rest[:, 1:]
    rows = np.concatenate([rows, rest.reshape(len(rest), *rows.shape[1:])])
    if rows.shape[1:] == (2,) and rows.max() > 1 and not (rows % 1).any():
        raise ValueError  # The commas may mark decimals.
    return replace(head, rows=rows, labels=labels)


def _by_cells(text: list[str], floats: bool) -> tuple[Sheet, str]:
    lines, delimiter = _split(text)
    # A title and a header hold no numbers, unless the header just counts the columns.
    first = next((k for k, (_, row) in enumerate(lines) if _is_data(row)), None)
    if first is not None and _counts_columns(lines[first][1]):
        first += 1
    if first is None or first == len(lines):
        raise ProblemError("it has no rows of numbers.")
    header, lines = lines[first - 1][1] if first else (), lines[first:]
    width = _width(lines, header, delimiter)
    labelled = width > 1 and (
        (len(header) >= width and header[0].casefold() in _LABEL_HEADINGS)
        or all(re.search(r"[^\W\d]", row[0]) and not _NUMBER.fullmatch(row[0]) for _, row in lines)
    )
    short = not labelled and len(header) == width - 1 > 1 and len(lines) > 1
    if short and isinstance(as_labels([row[0] for _, row in lines]), range):
        raise ProblemError(
            "the header is one name short, and the first column could number the rows. "
            "If it does, head it `state`; if not, name it."
        )
    cells = [(line, row[labelled:width]) for line, row in lines]
    doubt = None
    if delimiter == "," and all(c.lstrip("+-").isdigit() for _, row in cells for c in row):
        _refuse_split_decimals(cells, split=width == 2 * len(header))
        if len(header) < width == 2 + labelled:
            doubt = _doubt(cells, text)
    rows = _plain_floats(cells) if floats else None
    if rows is None:
        rows = _numbers(cells, delimiter, labelled)
    if width - labelled == 1:
        rows = rows[:, 0] if isinstance(rows, np.ndarray) else [row[0] for row in rows]
    counted = not header and len(lines) > 1 and _counts_columns(("", *lines[0][1]))
    counted = counted and not any(c.lstrip("+-").isdigit() for _, row in cells[1:] for c in row)
    labels = _labels(lines) if labelled else None
    return Sheet(rows, labels, list(header[labelled:width]), doubt, counted), delimiter


def _split(text: list[str]) -> tuple[list[Line], str]:
    lines = ["" if _COMMENT.match(line) else line for line in text]
    sample = [line.strip() for line in lines if not line.isspace() and line][-20:]
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample))
    delimiter = next(common, " ")
    if delimiter == " ":
        lines = [line.replace(" /", "/").replace("/ ", "/").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, tuple(map(str.strip, row))) for row in reader]
    except csv.Error as error:
        raise ProblemError(f"line {reader.line_num}: {error}.") from None
    return [(line, row) for line, row in rows if any(row)], delimiter


def _is_data(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row)) or all(map(_GAP.fullmatch, row))


def _counts_columns(row: Row) -> bool:
    return row[0].casefold() in _LABEL_HEADINGS and row[1:] == tuple(map(str, range(len(row) - 1)))


def _filled(row: Row) -> int:
    return max((k for k, cell in enumerate(row, 1) if cell), default=0)


def _width(lines: list[Line], header: Row, delimiter: str) -> int:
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


def _labels(lines: list[Line]) -> Labels:
    labels: dict[str, None] = {}
    for line, (label, *_) in lines:
        if label in labels or not label or label.casefold() in _SUMMARIES:
            raise unexpected(f"line {line}, column 1", label, "a new name, and no row of totals")
        labels[label] = None
    return as_labels(list(labels))


def _refuse_split_decimals(lines: list[Line], split: bool) -> None:
    """Unquoted, 0,05 would be the two numbers 0 and 5."""
    for line, row in lines:
        if split or any(len(cell) > 1 and cell[0] == "0" for cell in row):
            raise ProblemError(_two_readings(line, row))


def _doubt(lines: list[Line], text: list[str]) -> str | None:
    """Two columns of whole numbers could be one of decimals. Indicators are taken as they look."""
    if all(",".join(row) in text[line - 1] and row[1].isdigit() for line, row in lines):
        for line, row in lines:
            if not {"0", "1"}.issuperset(row):
                return _two_readings(line, row)
    return None


def _two_readings(line: int, row: Row) -> str:
    return (
        f"line {line}: the commas in {shown(','.join(row))} could mark decimals or columns. "
        "Write decimals with a point, or name every column in a header."
    )


def _plain_floats(lines: list[Line]) -> Any:
    with suppress(ValueError):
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
