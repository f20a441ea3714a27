"""The rows of data in a text file, read column by column as numbers or as names."""

import re
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.lines import PAIRED, QUOTED, Lines, filled, side_by_side
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.expressions import FLOAT, literal
from etdtheory.problem.values.parsed import spread

_DECIMAL = r"[-+−]?[.,]?[0-9][-+−0-9.,eE]*"
NUMBER = re.compile(
    rf"{_DECIMAL}(?:[ \xa0]*/[ \xa0]*{_DECIMAL})?|[-+]?(?:nan|inf|infinity)", re.I | re.ASCII
)
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
# As a float, such a number would become 0.
_UNDERFLOW = re.compile(rb"-(?<=[eE]-)0*[0-9]{3}(?<!-[012]..)")

REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
"""The headings of columns that are only for people to read."""

Column = NDArray[np.float64] | list[Any]


class Body:
    """The rows from `first` on, each of `width` cells, read column by column."""

    def __init__(self, lines: Lines, first: int, width: int, names: Collection[int] = ()) -> None:
        """The columns in `names` stay text, even if they look like numbers."""
        self.lines, self.first, self.width, self._names = lines, first, width, names
        self.size = len(lines) - first
        if self.size * width > limits.CELLS:
            raise ProblemError(f"a text file may have {limits.CELLS:,} cells at most.")
        # If the first row's first cell has a line break, its first half looks like a header.
        if (row := lines.line(first)).count('"') % 2 and lines.data.count(
            b'"', 0, lines.starts[first]
        ) % 2:
            raise unexpected(self.place(0), row, PAIRED)

    @cached_property
    def rows(self) -> list[str]:
        return self.lines.data.decode().split("\n")[self.first : len(self.lines)]

    def place(self, row: int, column: int | None = None) -> str:
        line = f"line {self.lines.numbers[self.first + row]}"
        return line if column is None else f"{line}, column {column + 1}"

    @cached_property
    def _typed(self) -> list[NDArray[Any]] | None:
        """The quick way: a column whose first cell is a number has only numbers. None if not so."""
        first = self.lines.cells(self.lines.head[self.first])
        texts = [k for k, cell in enumerate(first) if not FLOAT.fullmatch(cell)]
        types = dict.fromkeys([*texts, *self._names], object)
        try:
            parts = side_by_side(partial(self._typed_piece, types), self.lines.pieces(self.first))
        except ValueError:
            return None
        columns = parts[0]
        if len(parts) > 1:
            columns = side_by_side(np.concatenate, list(zip(*parts, strict=True)))
        even = len(columns) >= self.width and len(columns[0]) == self.size
        return columns if even and all((x == "").all() for x in columns[self.width :]) else None

    def _typed_piece(self, types: Container[int], piece: memoryview) -> list[NDArray[Any]]:
        """The first row goes on top of every piece, since pandas takes the width from it."""
        text = b"\n".join([self.lines.line(self.first).encode(), piece])
        columns = [column.to_numpy()[1:] for _, column in self.lines.split(text, types).items()]
        numbers = [column for k, column in enumerate(columns) if k not in types]
        if any(column.dtype.kind not in "if" for column in numbers):
            raise ValueError("A column of numbers has some text, or an integer of over 63 bits.")
        tiny = any((np.abs(x) < 1e-299).any() for x in numbers if x.dtype.kind == "f")
        if b"9" * 17 in text or (tiny and _UNDERFLOW.search(text)):
            raise ValueError("As floats, some numbers would become 1 or 0.")
        return columns

    @cached_property
    def _texts(self) -> NDArray[np.object_]:
        """Every cell as text. Rows may differ in their empty cells at the right."""
        mark = self.lines.delimiter
        ruler = mark.join("x" * self.width)
        rows = [row.rstrip(f"{mark} ") for row in self.rows]
        with suppress(ValueError):
            cells = self.lines.split("\n".join([ruler, *rows]).encode()).to_numpy()[1:]
            if len(cells) == self.size:
                return cells
        # Only these rows can be at fault.
        for k, row in enumerate(rows):
            pieces = QUOTED.sub("x", row).split(mark.strip(" ") or None)
            if row.count('"') % 2 or len(pieces) > self.width:
                self._check_length(k)
        raise ProblemError("its quotation marks do not pair up.")

    def _check_length(self, row: int) -> None:
        try:
            cells = self.lines.cells(self.rows[row])
        except ProblemError as error:
            raise ProblemError(f"{self.place(row)}: {error}") from None
        if len(cells) < self.width or filled(cells) > self.width:
            commas = self.lines.delimiter == "," and len(cells) > self.width
            raise ProblemError(
                f"{self.place(row)} has {filled(cells)} entries, expected {self.width}."
                + " Write decimals with a point." * commas
            )

    def quick(self, column: int) -> NDArray[Any] | None:
        """The column as integers or floats, if it was read as numbers the quick way."""
        cells = None if self._typed is None else self._typed[column]
        return None if cells is None or cells.dtype.kind == "O" else cells

    def coded(self, column: int) -> tuple[list[str], Indices]:
        """The column's distinct cells as they appear, and each row's position among them."""
        import pandas

        typed = self._typed[column] if self._typed and self.quick(column) is None else None
        codes, distinct = pandas.factorize(self._texts[:, column] if typed is None else typed)
        return list(map(str.strip, distinct)), codes

    def read(self, column: int, reader: Callable[[str], Any]) -> tuple[list[Any], Indices]:
        """As `coded`, with each cell read. The place goes in front of the reader's error."""
        distinct, codes = self.coded(column)
        values: list[Any] = []
        try:
            values.extend(map(reader, distinct))
        except ProblemError as error:
            row = int(np.argmax(codes == len(values)))
            self._check_length(row)
            raise ProblemError(f"{self.place(row, column)}{error}") from None
        return values, codes

    def texts(self, column: int) -> list[str]:
        return spread(*self.coded(column))

    def whole_numbers(self, column: int) -> NDArray[np.int64] | None:
        """The column, if it was read the quick way and `name_in` would find only whole numbers."""
        cells = self.quick(column)
        if cells is None or not -(2**53) < cells.min() <= cells.max() < 2**53:
            return None
        whole = cells.astype(np.int64, copy=False)
        return whole if (whole == cells).all() and not self.lines.has_leading_zeros else None

    def numbers(self, columns: list[int]) -> list[Column]:
        """Floats, with text for what they cannot hold."""
        quick = {k: np.asarray(x, float) for k in columns if (x := self.quick(k)) is not None}
        quick = {k: floats for k, floats in quick.items() if not _may_be_rounded(floats)}
        self._check_commas([k for k in columns if k not in quick], quick.values())
        return [quick[k] if k in quick else self._numbers(k) for k in columns]

    def _numbers(self, column: int) -> Column:
        values, codes = self.read(column, _number)
        return spread(values, codes) if str in map(type, values) else np.array(values)[codes]

    def _check_commas(self, columns: list[int], others: Iterable[NDArray[np.float64]]) -> None:
        """1,234 is a decimal only if something shows that commas are not for thousands."""
        cells = [(cell, k) for k in columns for cell in self.coded(k)[0]]
        if not (marked := [(cell, k) for cell, k in cells if "," in cell]):
            return
        pointed = any("." in cell for cell, _ in cells)
        pointed = pointed or any((np.rint(x) != x).any() for x in others)
        grouped = self.lines.delimiter != ";" and all(_THOUSANDS.fullmatch(x) for x, _ in marked)
        if grouped or pointed:
            cell, column = marked[0]
            raise ProblemError(
                f"{self.place(self.texts(column).index(cell))}: the comma in {shown(cell)} could "
                "mark decimals or thousands. Write decimals with a point, and no thousands "
                "separators."
            )


def _may_be_rounded(floats: NDArray[np.float64]) -> bool:
    """Whether some could stand for whole numbers that are allowed, and that no float holds."""
    return bool(2**53 <= max(floats.max(), -floats.min()) <= limits.MAGNITUDE)


def _number(cell: str) -> float | str:
    """The caller puts the place in front of an error."""
    if not cell:
        raise ProblemError(" is empty, expected a number.")
    if not NUMBER.fullmatch(cell):
        raise unexpected("", cell, "a plain number or a fraction, such as -0.25 or 1/3")
    cell = cell.replace(",", ".").replace("−", "-")
    if cell[-1].lower() in "nfy":
        return float(cell)
    if FLOAT.fullmatch(cell) and isinstance(value := literal(cell), float):
        return value
    Scope().number("", cell)
    return cell
