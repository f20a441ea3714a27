"""A matrix in CSV text, as programs and spreadsheets write it."""

import csv
import io
import re
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.cells import Scope
from etdtheory.problem.messages import shown
from etdtheory.problem.typed import FLOAT, literal

Line = tuple[int, list[str]]

_NOT_FINITE = ("nan", "inf", "-inf", "+inf", "infinity", "-infinity")
_LABELS = ("", "state", "states", "s", "name", "index", "id", "run", "seed", "unnamed: 0")
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_csv(text: str) -> Any:
    """Rows of numbers, or a table of them by name if the first column holds labels."""
    lines, delimiter = _split(text)
    header: list[str] = []
    # A title and a header hold no numbers. The header that pandas makes starts with an empty cell.
    while lines and not any(map(_is_number, lines[0][1])):
        header = lines.pop(0)[1]
    if lines and not header and _counts_columns(lines[0][1]):
        header = lines.pop(0)[1]
    if not lines:
        raise ProblemError("it has no rows of numbers.")
    width = _width(lines, header, delimiter)
    labelled = width > 1 and (
        (len(header) == width and header[0].casefold() in _LABELS)
        or all(cells[0] and not _is_number(cells[0]) for _, cells in lines)
    )
    if delimiter == ",":
        _refuse_split_decimals(lines, len(header), width, labelled)
    rows = _numbers([(line, cells[labelled:width]) for line, cells in lines], delimiter, labelled)
    if not labelled:
        return rows if width > 1 else [row[0] for row in rows]
    labels = [cells[0] for _, cells in lines]
    if len(set(labels)) < len(labels):
        raise ProblemError("the first column holds labels, but one appears twice.")
    if labels == [str(k) for k in range(len(labels))]:
        return rows if width > 2 else [row[0] for row in rows]
    return {label: row if width > 2 else row[0] for label, row in zip(labels, rows, strict=True)}


def _split(text: str) -> tuple[list[Line], str]:
    lines = [
        "" if line.lstrip().lower().startswith(("#", "sep=")) else line
        for line in io.StringIO(text, newline=None).read().split("\n")
    ]
    sample = [line.strip() for line in lines if line.strip()][-20:]
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample))
    delimiter = next(common, " ")
    if delimiter == " ":
        lines = [re.sub(r" ?/ ?", "/", line).strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ProblemError(f"line {reader.line_num}: {error}.") from None
    return [(line, cells) for line, cells in rows if any(cells)], delimiter


def _is_number(cell: str) -> bool:
    return bool(re.match(r"[-+−(]*[.,]?[0-9][-+−0-9.,eE/*^() ]*$", cell)) or (
        cell.lower() in _NOT_FINITE
    )


def _counts_columns(cells: list[str]) -> bool:
    labelled = cells[0].casefold() in _LABELS
    return labelled and cells[1:] == [str(k) for k in range(len(cells) - 1)]


def _width(lines: list[Line], header: list[str], delimiter: str) -> int:
    """The number of columns, without empty ones at the right."""
    first, cells = lines[0]
    width = max(k for k, cell in enumerate(cells, 1) if cell)
    for line, cells in lines:
        if len(cells) < width or any(cells[width:]):
            filled = max(k for k, cell in enumerate(cells, 1) if cell)
            hint = " Write decimals with a point." if delimiter == "," else ""
            raise ProblemError(
                f"line {line} has {filled} entries, but line {first} has {width}.{hint}"
            )
    return width


def _refuse_split_decimals(lines: list[Line], named: int, width: int, labelled: bool) -> None:
    """Unquoted, 0,05 would be the two numbers 0 and 5."""
    if not all(re.fullmatch(r"[-+]?[0-9]+", c) for _, row in lines for c in row[labelled:width]):
        return
    for line, cells in lines:
        if width == 2 * named or any(re.fullmatch("0[0-9]+", cell) for cell in cells[1:]):
            raise ProblemError(
                f"line {line}: the commas in {shown(','.join(cells))} could mark decimals or "
                "columns. Write decimals with a point, and name every column or none."
            )


def _numbers(lines: list[Line], delimiter: str, skipped: int) -> list[list[Any]]:
    marked = [(line, cell) for line, cells in lines for cell in cells if "," in cell]
    if marked:
        pointed = [(line, cell) for line, cells in lines for cell in cells if "." in cell]
        # 1,234 is a decimal only if another cell shows that commas are not for thousands.
        if pointed or (delimiter != ";" and all(_THOUSANDS.fullmatch(c) for _, c in marked)):
            line, cell = marked[0]
            raise ProblemError(
                f"line {line}: the comma in {shown(cell)} could mark decimals or thousands. "
                "Write decimals with a point, and no thousands separators."
            )
    known: dict[str, Any] = {}
    rows = []
    for line, cells in lines:
        for column, cell in enumerate(cells, 1 + skipped):
            if cell not in known:
                known[cell] = _number(cell.replace(",", "."), f"line {line}, column {column}")
        rows.append([known[cell] for cell in cells])
    return rows


def _number(cell: str, where: str) -> Any:
    if FLOAT.fullmatch(cell) and isinstance(value := literal(cell), float):
        return value
    if cell.lower() in _NOT_FINITE:
        return np.float64(cell)
    if not cell:
        raise ProblemError(f"{where} is empty, expected a number.")
    Scope().number(where, cell)
    return cell
