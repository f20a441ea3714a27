"""Text with a row on each line, split into cells, and the numbers in those cells."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.typed import FLOAT, literal

_DECIMAL = r"[-+−]?[.,]?[0-9][-+−0-9.,eE]*"
NUMBER = re.compile(
    rf"{_DECIMAL}(?:[ \xa0]*/[ \xa0]*{_DECIMAL})?|[-+]?(?:nan|inf|infinity)", re.I | re.ASCII
)
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
# A line of empty cells, or a comment. A spreadsheet's errors, such as #DIV/0!, are not comments.
_SKIPPED = re.compile(
    r'\n(?:[^\S\n]*+(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```).*+|(?:[^\S\n]|[,;|"])*+)$', re.M
)
# As a float, such a number would become 0.
_UNDERFLOW = re.compile(r"-(?<=[eE]-)0*[0-9]{3}(?<!-[012]..)")
_HEAD = 1000
"""The data must begin within so many lines."""

Column = NDArray[np.float64] | list[Any]


class Lines:
    """The lines that are neither blank nor comments.

    Cells are separated by the first of tab, semicolon, bar and comma that the last two lines
    have outside quotes, or else by spaces.
    """

    def __init__(self, text: str) -> None:
        self.text = "\n" + (
            text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        )
        kept = _SKIPPED.sub("", self.text)
        last = " ".join(line.strip() for line in kept.rsplit("\n", 2)[1:])
        unquoted = "".join(last.split('"')[::2])
        self.delimiter = next((mark for mark in "\t;|," if mark in unquoted), None)
        if self.delimiter is None:
            kept = kept.replace(" /", "/").replace("/ ", "/")
        if kept.count(self.delimiter or " ") + kept.count("\n") > 2 * limits.ENTRIES:
            raise ProblemError(f"a text file may have {2 * limits.ENTRIES:,} cells at most.")
        self.lines = kept.split("\n")[1:]

    def _numbered(self) -> Iterator[tuple[int, str, bool]]:
        """Each line of the file, with its number and whether it is kept."""
        for number, line in enumerate(self.text.split("\n")[1:], 1):
            yield number, line, not _SKIPPED.match(f"\n{line}")

    def number(self, row: int) -> int:
        """The number in the file of a kept line."""
        return next(islice((number for number, _, kept in self._numbered() if kept), row, None))

    def first_gap(self, row: int) -> int | None:
        """The number of the first line after this row that has cells, all of them empty."""
        gaps = (
            x for x in _SKIPPED.finditer(self.text) if re.fullmatch(r'\s*[,;|"][\s,;|"]*', x[0])
        )
        after, line, position = None, 0, 0
        for gap in gaps:
            after = after or self.number(row)
            line, position = line + self.text.count("\n", position, gap.end()), gap.end()
            if line > after:
                return line
        return None

    def split(self, lines: list[str], dtype: Any = object) -> NDArray[Any]:
        """Raises `ValueError` if the lines differ in length, or do not fit the type."""
        cells = np.loadtxt(
            lines, dtype, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=2
        )
        if len(cells) != len(lines):
            raise ValueError("A quotation mark that is never closed has joined some lines.")
        return cells

    def cells(self, line: str) -> list[str]:
        return [_bare(cell) for cell in self.split([line])[0]]

    def head(self) -> Iterator[list[str]]:
        """The cells of the first lines, one line at a time."""
        return map(self.cells, self.lines[:_HEAD])


def _bare(cell: str) -> str:
    """After a space, quotation marks are still part of the cell."""
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def filled(cells: list[str]) -> int:
    """How many cells there are, without the empty ones at the right."""
    return max((k for k, cell in enumerate(cells, 1) if cell), default=0)


class Body:
    """The rows from `first` on, each of `width` cells, read column by column."""

    def __init__(self, lines: Lines, first: int, width: int) -> None:
        self.lines, self.first, self.width = lines, first, width
        self.rows = lines.lines[first:]

    def place(self, row: int, column: int | None = None) -> str:
        line = f"line {self.lines.number(self.first + row)}"
        return line if column is None else f"{line}, column {column + 1}"

    @cached_property
    def _typed(self) -> NDArray[Any] | None:
        """The quick way: a column whose first cell is a float has only floats. None if not so."""
        text, first = self.lines.text, self.lines.cells(self.rows[0])
        if "9" * 17 in text or _UNDERFLOW.search(text) or len(first) < self.width:
            return None  # As floats, some numbers would become 1 or 0.
        kinds = [(f"f{k}", float if FLOAT.fullmatch(x) else object) for k, x in enumerate(first)]
        try:
            cells = self.lines.split(self.rows, kinds)[:, 0]
        except ValueError:
            return None
        beyond = (cells[name] for name, _ in kinds[self.width :])
        return None if any((column != "").any() for column in beyond) else cells

    @cached_property
    def _texts(self) -> NDArray[np.object_]:
        return self._even(0, len(self.rows))

    def _even(self, start: int, stop: int) -> NDArray[np.object_]:
        """Rows may differ in their empty cells at the right. Halving finds those that do."""
        try:
            cells = self.lines.split(self.rows[start:stop])
            if cells.shape[1] >= self.width and not any(map(_bare, cells[:, self.width :].flat)):
                return cells[:, : self.width]
        except ValueError:
            pass
        if stop - start > 1:
            middle = (start + stop) // 2
            return np.concatenate([self._even(start, middle), self._even(middle, stop)])
        count = filled(self.lines.cells(self.rows[start]))
        hint = " Write decimals with a point." * (
            self.lines.delimiter == "," and count > self.width
        )
        raise ProblemError(f"{self.place(start)} has {count} entries, expected {self.width}.{hint}")

    def floats(self, column: int) -> NDArray[np.float64] | None:
        """The column, if it was read as floats the quick way."""
        cells = None if self._typed is None else self._typed[f"f{column}"]
        return None if cells is None or cells.dtype == object else np.ascontiguousarray(cells)

    def texts(self, column: int) -> list[str]:
        quick = self._typed is not None and self._typed.dtype[column].kind == "O"
        cells = (self._typed[f"f{column}"] if quick else self._texts[:, column]).tolist()  # type: ignore[index]
        joined = "".join(cells)
        return list(map(_bare, cells)) if re.search(r'[\s"]', joined) else cells

    def names(self, column: int) -> NDArray[np.int64] | list[str]:
        """Integers if all are whole numbers, and otherwise text, in which 2.0 is 2."""
        floats = self.floats(column)
        if (
            floats is not None
            and (np.abs(floats) < 2**53).all()
            and (np.rint(floats) == floats).all()
        ):
            return floats.astype(np.int64)
        texts = self.texts(column)
        if "." not in "".join(texts):
            return texts
        return [re.sub(r"^(-?[0-9]+)\.0*$", r"\1", text) for text in texts]

    def numbers(self, columns: list[int]) -> list[Column]:
        """Floats, with text for what they cannot hold."""
        quick = [self.floats(column) for column in columns]
        texts = {k: self.texts(k) for k, x in zip(columns, quick, strict=True) if x is None}
        self._check_commas(
            texts, any(x is not None and (x % 1).any() for x in quick) if texts else False
        )
        read = iter([self._read(k, cells) for k, cells in texts.items()])
        return [next(read) if floats is None else floats for floats in quick]

    def _check_commas(self, texts: dict[int, list[str]], pointed: bool) -> None:
        """1,234 is a decimal only if something shows that commas are not for thousands."""
        joined = ["".join(cells) for cells in texts.values()]
        if not any("," in text for text in joined):
            return
        marked = [(k, x) for cells in texts.values() for k, x in enumerate(cells) if "," in x]
        grouped = self.lines.delimiter != ";" and all(_THOUSANDS.fullmatch(x) for _, x in marked)
        if grouped or pointed or any("." in text for text in joined):
            row, cell = min(marked)
            raise ProblemError(
                f"{self.place(row)}: the comma in {shown(cell)} could mark decimals or thousands. "
                "Write decimals with a point, and no thousands separators."
            )

    def _read(self, column: int, cells: list[str]) -> Column:
        known: dict[str, Any] = dict.fromkeys(cells)
        for cell in known:
            try:
                known[cell] = _number(cell)
            except ProblemError as error:
                raise ProblemError(f"{self.place(cells.index(cell), column)}{error}") from None
        values = list(map(known.__getitem__, cells))
        return values if str in map(type, known.values()) else np.array(values)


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
