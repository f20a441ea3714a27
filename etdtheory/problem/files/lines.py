"""The lines of a text file that hold a table, and the one call that splits them into cells."""

import io
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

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
PAIRED = "quotation marks in pairs, and no line break inside a cell"
# A spreadsheet's errors, such as #DIV/0!, are not comments.
_COMMENT = re.compile(r"\s*+(?:#(?![A-Z/0]+[!?]|N/A)|sep=|```)")
_NO_CELLS = re.compile(r'[\s,;|"]*+')
_BEGINS_A_CELL = np.array([bytes([byte]).isalnum() or byte in b"-." for byte in range(256)])
_TITLE_LINES, _TITLE_BYTES = 1000, 100_000
_BLOCK, _PIECE = 2**20, 2**21
"""The bytes that a thread scans, or splits into cells, at a time."""
_MOST_THREADS = 4

Done = TypeVar("Done")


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
        self.numbers = np.flatnonzero(np.append(False, kept))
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

    def pieces(self, row: int) -> list[memoryview]:
        """The text from this row on, cut between lines into pieces of bounded size."""
        cuts = np.searchsorted(
            self.starts, np.arange(self.starts[row], self.starts[-1] + 1, _PIECE)
        )
        edges = [*self.starts[np.unique(cuts)].tolist(), len(self.data)]
        return [memoryview(self.data)[start:end] for start, end in pairwise(edges)]

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Whether some cell begins as 01 does. A regular expression would be much slower."""

        def has_some(start: int) -> bool:
            codes = np.frombuffer(self.data, np.uint8)[start : start + _BLOCK + 2]
            before, digits = codes[:-2], codes[2:] - ord("0") < 10
            begins = (before == ord(self.delimiter)) | (before <= ord('"'))  # Or white space.
            return bool((begins & (codes[1:-1] == ord("0")) & digits).any())

        return any(side_by_side(has_some, range(0, len(self.data), _BLOCK)))

    def split(self, data: bytes, types: object = object) -> "DataFrame":
        """As many columns as the first line has. Raises `ValueError` if a later one has more."""
        import pandas

        # Before release 3.1, pandas reads floats exactly only if it is asked to.
        release = tuple(map(int, pandas.__version__.split(".")[:2]))
        exact: dict[str, Any] = {"float_precision": "round_trip"} if release < (3, 1) else {}
        return pandas.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if self.delimiter == " " else self.delimiter,
            header=None,
            dtype=types,
            na_filter=False,
            skipinitialspace=b" " in data,  # Looking for spaces slows pandas by half.
            low_memory=False,  # In chunks, the length of each one's first line goes unchecked.
            **exact,
        )

    def cells(self, line: str) -> list[str]:
        if line.count(self.delimiter) >= limits.COLUMNS:
            raise ProblemError(f"a line may have {limits.COLUMNS:,} cells at most.")
        try:
            return [cell.strip() for cell in self.split(line.encode()).to_numpy()[0]]
        except ValueError:
            raise unexpected("a line", line, PAIRED) from None


def filled(cells: list[str]) -> int:
    """How many cells there are, without the empty ones at the right."""
    return max((k for k, cell in enumerate(cells, 1) if cell), default=0)


def side_by_side(work: Callable[[Any], Done], parts: Sequence[Any]) -> list[Done]:
    """The work on each part, in threads. NumPy and pandas do theirs without the GIL."""
    if len(parts) < 2:
        return list(map(work, parts))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, parts))


def _bounds(data: bytes) -> tuple[Indices, Indices]:
    """Where each line begins and ends."""
    if len(data) > limits.CELLS and data.count(b"\n") > limits.CELLS:
        raise ProblemError(f"a text file may have {limits.CELLS:,} cells at most.")
    codes = np.frombuffer(data, np.uint8)
    breaks = side_by_side(
        lambda start: np.flatnonzero(codes[start : start + _BLOCK] == ord("\n")) + start,
        range(0, len(data), _BLOCK),
    )
    edges = np.concatenate([[-1], *breaks, np.full(int(not data.endswith(b"\n")), len(data))])
    return edges[:-1] + 1, edges[1:]


def _doubtful(data: bytes, starts: Indices, nonempty: NDArray[np.bool_]) -> Indices:
    """The lines that may be blank or comments. Any line that begins like a cell is neither."""
    codes = np.frombuffer(data, np.uint8)
    first = codes.take(starts) if data else np.zeros(1, np.uint8)
    quoted = np.flatnonzero(first == ord('"'))
    first[quoted] = codes.take(starts[quoted] + 1, mode="clip")
    doubtful = ~_BEGINS_A_CELL[first]
    # A spreadsheet's line `sep=;` begins like a cell, but it comes first.
    doubtful[np.argmax(nonempty)] = True
    return np.flatnonzero(doubtful & nonempty)
