"""Rows of the CSV files that results are saved to."""

import csv
import io
from collections.abc import Iterable
from typing import Any


def csv_line(cells: Iterable[Any]) -> str:
    """A row without its line break, in which no text is a formula to a spreadsheet."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().removesuffix("\r\n")


def _inert(cell: object) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    is_live = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_live else cell
