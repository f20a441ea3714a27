"""The names of states and actions, and the axes of tables that they label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import composed, encoded_apart, nearest, shown, unexpected

# An exponent needs a sign or a point, since 1e3 may be a name in hexadecimal.
_DECIMAL = re.compile(
    r"[-+]?(?:0|[1-9][0-9]{0,16})(?:\.[0-9]*(?:e[-+]?[0-9]{1,3})?|e[-+][0-9]{1,3})?", re.I
)


class Numbered(Sequence[str]):
    """Rising numbers as names, perhaps with a word after them. No text is made until asked for."""

    def __init__(self, numbers: range | Indices, last: str | None = None) -> None:
        self.numbers, self.last = numbers, last

    def __len__(self) -> int:
        return len(self.numbers) + (self.last is not None)

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return tuple(self[each] for each in position)
        return str(self.numbers[position]) if position < len(self.numbers) else self.last

    def __iter__(self) -> Iterator[str]:
        yield from map(str, self.numbers)
        if self.last is not None:
            yield self.last

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        if isinstance(value, str) and value == self.last:
            return len(self.numbers)
        if isinstance(value, str) and value.isdecimal() and len(value) < 18:
            position = int(value)
            if not isinstance(self.numbers, range):
                position = int(np.searchsorted(self.numbers, position))
            if position < len(self.numbers) and self[position] == value:
                return position
        raise ValueError(f"{value!r} is not among the names")

    def __contains__(self, value: object) -> bool:
        return Axis("", self).find(value) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self[:] if len(self) <= 12 else (*self[:6], ..., *self[-2:]))


@dataclass(frozen=True)
class Axis:
    """What the rows or the columns of a table stand for."""

    kind: str
    names: Sequence[str]
    partial: bool = False
    """Whether a table by name may leave some out, which are then 0."""
    labels: Sequence[Any] | None = None
    """The names as the user gave them, where some were not text."""
    unordered: bool = False
    """Whether the names are numbers that first appear out of order, so that lists are ambiguous."""
    spare: NDArray[np.bool_] | None = None
    """Those that a table by name may leave out, since no step is ever taken from them."""

    @property
    def arguments(self) -> Sequence[Any]:
        """What a user's function is called with."""
        numbers: Any = self.names.numbers if isinstance(self.names, Numbered) else self.names
        return self.labels or (numbers.tolist() if isinstance(numbers, np.ndarray) else numbers)

    @property
    def is_counted(self) -> bool:
        """Whether the names are just the positions."""
        return isinstance(self.names, Numbered) and isinstance(self.names.numbers, range)

    def __len__(self) -> int:
        return len(self.names)

    def label(self, position: int | np.integer) -> str:
        name = self.names[int(position)]
        return f"{self.kind} {name if isinstance(self.names, Numbered) else shown(name)}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(map(composed, self.names))}

    def find(self, name: Any) -> int | None:
        if not isinstance(self.names, Numbered):
            return self._positions.get(composed(name)) if isinstance(name, str) else None
        try:
            return self.names.index(name)
        except ValueError:
            return None

    def has(self, name: object) -> bool:
        """As `find`, for a name as the user gave it, or for a value that is no name at all."""
        try:
            return self.find(name_of("", name)) is not None
        except ProblemError:
            return False

    def position(self, where: str, name: object) -> int:
        found = self.find(name_of(where, name))
        if found is None:
            hint = nearest(name, self.names)
            if self.is_counted and name_of(where, name) == str(len(self)):
                hint = (
                    f"They are numbered from 0. To count from 1, give {self.kind.split()[-1]}s = "
                    f"[{'1' if len(self) == 1 else f'1, …, {len(self)}'}]."
                )
            raise ProblemError(f"{where}: there is no {self.kind} {shown(name)}. {hint}")
        return found


def distinct_names(labels: dict[str, Any]) -> dict[str, Any]:
    """Without the names that only encode an earlier one in another way."""
    if all(map(str.isascii, labels)):
        return labels
    first: dict[str, str] = {}
    return {x: label for x, label in labels.items() if first.setdefault(composed(x), x) == x}


def found_axis(kind: str, labels: dict[str, Any]) -> Axis:
    """From names in order of first appearance, each with the label that the user gave."""
    labels = distinct_names(labels)
    all_whole = all(re.fullmatch(r"-?[0-9]{1,18}", name) for name in labels)
    unordered = all_whole and (numbers := list(map(int, labels))) != sorted(numbers)
    return Axis(kind, tuple(labels), labels=list(labels.values()), unordered=unordered)


def numbered(kind: str, count: int) -> Axis:
    return Axis(kind, Numbered(range(positive_count(f"The number of {kind}s", count))))


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_whole(value: object) -> bool:
    """An integer, or a float that equals one."""
    return is_integer(value) or (isinstance(value, float | np.floating) and value.is_integer())


def is_missing(value: object) -> bool:
    """None, or what NumPy and pandas put in a gap."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def positive_count(where: str, value: Any) -> int:
    if not is_integer(value) or not 0 < value <= limits.STATES:
        raise unexpected(where, value, f"a whole number from 1 to {limits.STATES:,}")
    return int(value)


def name_of(where: str, name: Any) -> str:
    if isinstance(name, str) and name.strip():
        return text_of(where, name).strip()
    if is_whole(name) and abs(int(name)) < 10**18:
        return str(int(name))
    parts = name if isinstance(name, tuple | list) else ()
    if parts and not any(isinstance(part, tuple | list) for part in parts):
        return f"({', '.join(name_of(where, part) for part in parts)})"
    raise unexpected(where, name, "a name or a whole number")


def key_text(key: object) -> str:
    """A table's key as the text that a file holds, which names what the key itself does."""
    return name_of("a table's key", key) if is_whole(key) or isinstance(key, tuple) else str(key)


def name_in(cell: str) -> int | str:
    """A state or an action in a text file: 2, +2, 2.0 and 2e+00 are one number. 02 is a name."""
    whole = _DECIMAL.fullmatch(cell) and abs(value := Decimal(cell)) < 10**17 and value % 1 == 0
    return int(value) if whole else cell


def text_of(where: str, text: object) -> str:
    if not isinstance(text, str):
        raise unexpected(where, text, "text")
    try:
        return text.encode().decode()
    except UnicodeError:
        raise unexpected(where, text, "valid Unicode text") from None


def read_axis(kind: str, value: Any) -> Axis | None:
    """The `states` or `actions` key: a list of names, or how many there are."""
    key = f"{kind}s"
    if value is None:
        return None
    if is_integer(value):
        return numbered(kind, int(value))
    if isinstance(value, np.ndarray):
        if _rises(value):
            return Axis(kind, Numbered(value))
        value = value.tolist()
    if not isinstance(value, list) or not value:
        raise unexpected(key, value, "a list of names, or their number")
    value = [tuple(name) if isinstance(name, list) else name for name in value]
    axis = Axis(kind, tuple(name_of(key, name) for name in value), labels=value)
    for position, name in enumerate(axis.names):
        if (last := axis.find(name)) != position:
            cause = encoded_apart(name, axis.names[last or position])
            raise ProblemError(f"{key}: {shown(name)} appears twice. Names must differ.{cause}")
    return axis


def _rises(array: NDArray[Any]) -> bool:
    whole = array.ndim == 1 and array.size > 0 and array.dtype.kind == "i"
    return bool(whole and array[0] >= 0 and array[-1] < 10**17 and (array[1:] > array[:-1]).all())


def selection(names: Sequence[str], positions: Indices) -> Sequence[str]:
    """The names at rising positions."""
    if isinstance(names, Numbered):
        return Numbered(positions if isinstance(names.numbers, range) else names.numbers[positions])
    return tuple(names[each] for each in positions.tolist())
