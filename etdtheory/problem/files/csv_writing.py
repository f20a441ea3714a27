"""The CSV files that results are saved to."""

import codecs
import csv
import io
from collections.abc import Iterable
from typing import Any

from etdtheory.problem.files.disk import PathLike, as_path, whole_file
from etdtheory.problem.messages import unexpected


def write_csv(path: PathLike, rows: Iterable[Iterable[Any]]) -> None:
    """Write the rows, of which the first is the header, whole or not at all."""
    if as_path(path).suffix.lower() != ".csv":
        raise unexpected("path", str(path), "a name that ends in .csv")
    with whole_file(path) as file:
        file.write(codecs.BOM_UTF8)  # It tells spreadsheets that names are in UTF-8.
        file.writelines(f"{csv_line(row)}\r\n".encode() for row in rows)


def csv_line(cells: Iterable[Any]) -> str:
    """A row without its line break, in which no text is a formula to a spreadsheet."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().removesuffix("\r\n")


def _inert(cell: object) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    is_live = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_live else cell
