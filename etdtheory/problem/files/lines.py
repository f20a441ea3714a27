"""The lines of a text file that hold a table, and the one call that splits them into cells."""

import io
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.disk import decoded
from etdtheory.problem.messages import unexpected

if TYPE_CHECKING:
    from pandas import DataFrame

QUOTED = re.compile(r'"[^"]*"')
# A spreadsheet's errors, such as #DIV/0!, are not comments.
_COMMENT = re.compile(r"\s*+(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```)")
_NO_CELLS = re.compile(r'[\s,;|"]*+')
_BEGINS_A_CELL = np.array([bytes([byte]).isalnum() or byte in b"-." for byte in range(256)])
_TITLE_LINES, _TITLE_BYTES = 1000, 100_000
_BLOCK = 2**18


class Lines:
    """The lines that are neither blank nor comments.

    Cells are separated by the first of tab, semicolon, bar and comma that half of the last 20
    lines have outside quotes, or else by spaces. The text stays bytes, since for a large file
    each copy costs a quarter of what splitting it does.
    """

    def __init__(self, data: bytes) -> None:
        if not data.isascii():
            data = decoded(data).encode()
        if b"\0" in data:
            raise ProblemError("it is not UTF-8 text. Save the file as UTF-8.")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.comments: list[str] = []
        self.gaps: list[int] = []
        """The numbers of the lines that have cells, all of them empty."""
        starts, ends = _bounds(data)
        kept = ends > starts
        for line in _doubtful(data, starts, kept).tolist():
            kept[line] = self._holds_cells(data[starts[line] : ends[line]].decode(), line + 1)
        self.numbers = np.flatnonzero(kept) + 1
        """Of each kept line, in the file."""
        if not kept.all():
            edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
            data = b"\n".join(data[starts[first] : ends[after - 1]] for first, after in edges)
            starts, ends = _bounds(data)
        self.data, self.starts, self.ends = data, starts, ends

        last = [QUOTED.sub("", self.line(k).strip()) for k in range(len(self))[-20:]]
        common = (mark for mark in "\t;|," if 2 * sum(mark in x for x in last) >= len(last))
        self.delimiter = next(common, " ")
        if self.delimiter == " " and b"/" in data:
            self.data = data.replace(b" /", b"/").replace(b"/ ", b"/")
            self.starts, self.ends = _bounds(self.data)
        count = min(int(np.searchsorted(self.starts, _TITLE_BYTES)) + 2, _TITLE_LINES, len(self))
        # A title or a heading in quotes may run over several lines.
        self.head = [
            x.replace('"', "") if x.count('"') % 2 else x for x in map(self.line, range(count))
        ]
        """The first lines: any titles, the header, and the first row of data."""

    def _holds_cells(self, line: str, number: int) -> bool:
        if _COMMENT.match(line):
            self.comments.append(line)
        elif not _NO_CELLS.fullmatch(line):
            return True
        elif line.strip():
            self.gaps.append(number)
        return False

    def __len__(self) -> int:
        return len(self.numbers)

    def line(self, row: int) -> str:
        return self.data[self.starts[row] : self.ends[row]].decode()

    def delimiters_from(self, row: int) -> int:
        blocks = _blocks(self.data, int(self.starts[row]))
        return sum(int(np.count_nonzero(block == ord(self.delimiter))) for block in blocks)

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Whether some cell begins as 01 does. A regular expression would be much slower."""
        for codes in _blocks(self.data, overlap=2):
            before, digits = codes[:-2], codes[2:] - ord("0") < 10
            begins = (before == ord(self.delimiter)) | (before <= ord('"'))  # Or white space.
            if (begins & (codes[1:-1] == ord("0")) & digits).any():
                return True
        return False

    def split(
        self, data: bytes, types: object = object, start: int = 0, in_chunks: bool = False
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


def _blocks(data: bytes, start: int = 0, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Work on one block at a time stays in the processor's cache."""
    codes = np.frombuffer(data, np.uint8)
    return (codes[k : k + _BLOCK + overlap] for k in range(start, len(data), _BLOCK))


def _bounds(data: bytes) -> tuple[Indices, Indices]:
    """Where each line begins and ends."""
    if len(data) > limits.CELLS and data.count(b"\n") > limits.CELLS:
        raise ProblemError(f"a text file may have {limits.CELLS:,} cells at most.")
    breaks = [np.flatnonzero(x == ord("\n")) + k * _BLOCK for k, x in enumerate(_blocks(data))]
    ends = np.concatenate([*breaks, np.full(int(not data.endswith(b"\n")), len(data))])
    return np.append(0, ends[:-1] + 1), ends


def _doubtful(data: bytes, starts: Indices, nonempty: NDArray[np.bool_]) -> Indices:
    """The lines that may be blank or comments. Any line that begins like a cell is neither."""
    lines = np.flatnonzero(nonempty)
    codes, first = np.frombuffer(data, np.uint8), starts[lines]
    first += (codes[first] == ord('"')) & (first + 1 < len(data))
    doubtful = ~_BEGINS_A_CELL[codes[first]]
    doubtful[:1] = True  # A spreadsheet's line `sep=;` begins like a cell, but it comes first.
    return lines[doubtful]
