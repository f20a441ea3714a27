"""The entries of a log: names, numbers and gaps, as positions in the problem."""

from collections.abc import Sequence, Sized
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, is_missing
from etdtheory.problem.arguments import whole
from etdtheory.problem.messages import composed, nearest, shown, unexpected

Indices = NDArray[np.int64]


class Labels:
    """Turns the labels of states, or of actions, into positions. Text is a name.

    With episodes, a label may be a gap or name no state of the problem, as terminal states do.
    Such labels get the positions that follow the problem's own.
    """

    def __init__(self, problem: Problem, kind: str, own_numbers: bool = False) -> None:
        """A number is a position or, with `own_numbers`, the user's own number."""
        self._problem = problem
        self._names = problem.states if kind == "state" else problem.actions
        self._own_numbers = own_numbers and (
            has_own_numbers(self._names) or (kind == "state" and problem.kept is not None)
        )
        self._may_be_terminal = kind == "state" and problem.end is not None
        self._outside: list[Any] = []
        self._known: dict[Any, int] = {}

    def positions(self, where: str, column: object) -> Indices:
        items = as_column(where, column)
        if isinstance(items, np.ndarray):
            plain = items.ndim == 1 and items.dtype.kind in "iu" and not self._own_numbers
            if plain and items.min(initial=0) >= 0 and items.max(initial=0) < len(self._names):
                return items.astype(np.int64)
            items = items.tolist()
        positions, known = np.empty(len(items), np.int64), self._known
        for t, item in enumerate(items):
            label = item if type(item) in (int, str) else _label(f"{where}[{t}]", item)
            if label not in known:
                known[label] = self._position(f"{where}[{t}]", label)
            positions[t] = known[label]
        return positions

    def shown(self, position: int) -> str:
        outside = position - len(self._names)
        return shown(self._names[position] if outside < 0 else self._outside[outside])

    def _position(self, where: str, label: int | str | None) -> int:
        if label is not None or self._problem.end is None:
            if isinstance(label, str):
                found = self._by_name.get(composed(label))
            elif self._own_numbers and label is not None:
                found = self._by_own_number(label)
            else:
                found = whole(where, label, 0, len(self._names) - 1)
            if found is not None:
                return found
            if not self._may_be_terminal:
                hint = nearest(label, self._names)
                raise ProblemError(f"{where}: unknown name {shown(label)}. {hint}")
        self._outside.append(label)
        return len(self._names) + len(self._outside) - 1

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(map(composed, self._names))}

    def _by_own_number(self, number: int) -> int | None:
        """States that are named by numbers go by those, and others by their place as given."""
        kept = self._problem.kept
        if kept is None or self._names[0].lstrip("-").isdecimal():
            return self._by_name.get(str(number))
        position = int(np.searchsorted(kept, number))
        return position if number in kept[position : position + 1] else None


def has_own_numbers(names: Sequence[str]) -> bool:
    """Whether the names are numbers other than the positions, as when they count from 1."""
    return names[0].lstrip("-").isdecimal() and (names[0], names[-1]) != ("0", str(len(names) - 1))


def is_column(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def as_column(where: str, value: Any) -> Any:
    if not is_column(value):
        raise unexpected(where, value, "a list")
    if np.ma.is_masked(value):
        return value.tolist()  # Masked entries become None.
    return np.asarray(value) if hasattr(value, "__array__") else list(value)


def _label(where: str, item: Any) -> int | str | None:
    """A whole number, text, or None for a gap. A tuple is named as problems name it."""
    if is_column(item):
        return f"({', '.join(str(_label(where, part)) for part in item)})"
    item = item.item() if hasattr(item, "item") else item
    if is_missing(item):
        return None
    return item if isinstance(item, str) else whole(where, item, -(10**15))
