"""Text with a row on each line, split into cells, and the numbers in those cells."""

import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.makers import objects
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.typed import FLOAT, literal

if TYPE_CHECKING:
    from pandas import DataFrame

_DECIMAL = r"[-+−]?[.,]?[0-9][-+−0-9.,eE]*"
NUMBER = re.compile(
    rf"{_DECIMAL}(?:[ \xa0]*/[ \xa0]*{_DECIMAL})?|[-+]?(?:nan|inf|infinity)", re.I | re.ASCII
)
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,16})(?:\.0*)?")
_QUOTED = re.compile(r'"[^"]*"')
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2},[0-9]{3}")
# A line of empty cells, or a comment. A spreadsheet's errors, such as #DIV/0!, are not comments.
_COMMENT = r"[^\S\n]*+(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```).*+"
_SKIPPED = re.compile(rf'\n(?![0-9a-rt-zA-Z]|\Z)(?:{_COMMENT}|(?:[^\S\n]|[,;|"])*+)$', re.M)
# As a float, such a number would become 0.
_UNDERFLOW = re.compile(r"-(?<=[eE]-)0*[0-9]{3}(?<!-[012]..)")
_LINES, _CHARACTERS = 1000, 100_000
"""How far titles may reach. As many characters at the end show the delimiter."""

Column = NDArray[np.float64] | list[Any]


class Lines:
    """The lines that are neither blank nor comments.

    Cells are separated by the first of tab, semicolon, bar and comma that half of the last 20
    lines have outside quotes, or else by spaces.
    """

    def __init__(self, text: str) -> None:
        if "\0" in text:
            raise ProblemError("it is not UTF-8 text. Save the file as UTF-8.")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.text = "\n" + text
        self.kept = _SKIPPED.sub("", self.text)
        """Each line, after a line break."""
        last = self.kept[-_CHARACTERS:].strip().split("\n")[-20:]
        unquoted = [_QUOTED.sub("", line.strip()) for line in last]
        common = (x for x in "\t;|," if 2 * sum(x in line for line in unquoted) >= len(unquoted))
        self.delimiter = next(common, " ")
        if self.delimiter == " ":
            self.kept = self.kept.replace(" /", "/").replace("/ ", "/")
        count = min(self.kept.count("\n", 0, _CHARACTERS) + 2, _LINES)
        self.head = [x[1] for x in islice(re.finditer(r"\n(.+)", self.kept), count)]
        """The first lines: any titles, the header, and the first row of data."""

    def number(self, row: int) -> int:
        """The number in the file of a kept line."""
        breaks = enumerate(re.finditer("\n", self.text), 1)
        kept = (number for number, x in breaks if not _SKIPPED.match(self.text, x.start()))
        return next(islice(kept, row, None))

    def first_gap(self, row: int) -> int | None:
        """The number of the first line after this row that has cells, all of them empty."""
        first, line, position = self.number(row), 0, 0
        for skipped in _SKIPPED.finditer(self.text):
            line, position = line + self.text.count("\n", position, skipped.end()), skipped.end()
            if line > first and re.fullmatch(r'\s*+[,;|"][\s,;|"]*', skipped[0]):
                return line
        return None

    def split(
        self, data: bytes, types: Any = object, start: int = 0, in_chunks: bool = False
    ) -> "DataFrame":
        """As many columns as the first line has. Raises `ValueError` if a later one has more."""
        import pandas

        # Before release 3.1, pandas reads floats exactly only if it is asked to.
        release = tuple(map(int, pandas.__version__.split(".")[:2]))
        exact: dict[str, Any] = {"float_precision": "round_trip"} if release < (3, 1) else {}
        stream = io.BytesIO(data)
        stream.seek(start)
        return pandas.read_csv(
            stream,
            sep=r"\s+" if self.delimiter == " " else self.delimiter,
            header=None,
            dtype=types,
            na_filter=False,
            skipinitialspace=True,
            low_memory=in_chunks,
            **exact,
        )

    def cells(self, line: str) -> list[str]:
        if line.count(self.delimiter) >= limits.COLUMNS:
            raise ProblemError(f"a line may have {limits.COLUMNS:,} cells at most.")
        try:
            return [cell.strip() for cell in self.split(line.encode()).to_numpy()[0]]
        except ValueError:
            raise unexpected("a line", line, "quotation marks in pairs") from None


def filled(cells: list[str]) -> int:
    """How many cells there are, without the empty ones at the right."""
    return max((k for k, cell in enumerate(cells, 1) if cell), default=0)


class Body:
    """The rows from `first` on, each of `width` cells, read column by column."""

    def __init__(self, lines: Lines, first: int, width: int) -> None:
        self.lines, self.first, self.width = lines, first, width
        self.size = lines.kept.count("\n", 0, -1) - first
        if self.size * width > limits.CELLS:
            raise ProblemError(f"a text file may have {limits.CELLS:,} cells at most.")

    @cached_property
    def rows(self) -> list[str]:
        return self.lines.kept.split("\n")[1 + self.first :][: self.size]

    def place(self, row: int, column: int | None = None) -> str:
        line = f"line {self.lines.number(self.first + row)}"
        return line if column is None else f"{line}, column {column + 1}"

    @cached_property
    def _typed(self) -> list[NDArray[Any]] | None:
        """The quick way: a column whose first cell is a float has only floats. None if not so."""
        if "9" * 17 in self.lines.kept or _UNDERFLOW.search(self.lines.kept):
            return None  # As floats, some numbers would become 1 or 0.
        first = self.lines.cells(self.lines.head[self.first])
        types = {k: float if FLOAT.fullmatch(cell) else object for k, cell in enumerate(first)}
        above = len("\n".join(["", *self.lines.head[: self.first], ""]).encode())
        data = self.lines.kept.encode()
        # Chunks are faster, but pandas does not check the length of each one's first line.
        marks = np.count_nonzero(np.frombuffer(data, np.uint8)[above:] == ord(self.lines.delimiter))
        try:
            table = self.lines.split(
                data, types, above, bool(marks == self.size * (len(first) - 1))
            )
        except ValueError:
            return None
        columns = [column.to_numpy() for _, column in table.items()]
        even = len(columns) >= self.width and len(columns[0]) == self.size
        return columns if even and all((x == "").all() for x in columns[self.width :]) else None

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
            if (
                row.count('"') % 2
                or len(_QUOTED.sub("x", row).split(mark.strip(" ") or None)) > self.width
            ):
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

    def floats(self, column: int) -> NDArray[np.float64] | None:
        """The column, if it was read as floats the quick way."""
        cells = None if self._typed is None else self._typed[column]
        return None if cells is None or cells.dtype.kind == "O" else cells

    def coded(self, column: int) -> tuple[list[str], Indices]:
        """The column's distinct cells as they appear, and each row's position among them."""
        import pandas

        quick = self._typed[column] if self._typed and self.floats(column) is None else None
        codes, distinct = pandas.factorize(self._texts[:, column] if quick is None else quick)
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
        """The column, if it was read the quick way and has only whole numbers."""
        floats = self.floats(column)
        if floats is None or not max(floats.max(), -floats.min()) < 2**53:
            return None
        whole = floats.astype(np.int64)
        return whole if (whole == floats).all() else None

    def numbers(self, columns: list[int]) -> list[Column]:
        """Floats, with text for what they cannot hold."""
        quick = {k: floats for k in columns if (floats := self.floats(k)) is not None}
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
        pointed = any("." in cell for cell, _ in cells) or any(
            (np.rint(x) != x).any() for x in others
        )
        grouped = self.lines.delimiter != ";" and all(_THOUSANDS.fullmatch(x) for x, _ in marked)
        if grouped or pointed:
            cell, column = marked[0]
            raise ProblemError(
                f"{self.place(self.texts(column).index(cell))}: the comma in {shown(cell)} could "
                "mark decimals or thousands. Write decimals with a point, and no thousands "
                "separators."
            )


def spread(values: list[Any], codes: Indices) -> list[Any]:
    """The value of each row, from the distinct ones."""
    return objects(values)[codes].tolist()


def name_in(cell: str) -> int | str:
    """A state or an action. A whole number is one however it is written, as in 2 or 2.0."""
    whole = cell[:1] in "-0123456789" and _WHOLE.fullmatch(cell)
    return int(whole[1]) if whole else cell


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
