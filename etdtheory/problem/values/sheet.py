"""A CSV file or a pandas table, whose labels wait for the names of the states and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import nearest, plain_spelling, shown
from etdtheory.problem.values.names import Axis, name_in

Labels = list[str] | range

STATE_HEADINGS = ("state", "states", "idstate", "state_id", "state_index", "state_name")
"""A column with such a heading names the rows, wherever it stands."""


@dataclass(frozen=True)
class Sheet:
    """An array or lists, with the names that came with its rows and columns, if any."""

    rows: Any
    labels: Labels | None
    header: list[str]
    doubt: str | None = None
    """What to say unless two columns are expected: the commas may mark decimals."""
    counted: bool = False
    """Whether the first row may be the header 0, 1, 2, … that pandas writes."""
    gap: int | None = None
    """The first line among the rows that has cells, all of them empty."""

    @property
    def is_flat(self) -> bool:
        return not isinstance(self.rows[0], list | np.ndarray)

    def value(self, key: str, states: Axis, columns: Axis | None = None) -> Any:
        """As the value of a key. Labels and header rule where they name states and `columns`."""
        if self.doubt and (columns is None or len(columns) != 2 or key == "R"):
            raise ProblemError(f"{key}: {self.doubt}")
        rows, labels = self.rows, self.labels
        if self.counted and len(rows) == len(states) + 1:
            rows = rows[1:]
        flat = self.is_flat
        if columns is not None and not flat and (order := self._order(key, columns)):
            is_array = isinstance(rows, np.ndarray)
            rows = rows[:, order] if is_array else [[row[k] for k in order] for row in rows]
        if labels is None:
            lying = len(rows) == 1 < len(states) and not flat and key != "features"
            return rows[0] if lying else rows
        if isinstance(labels, list) and not all(map(states.has, labels)):
            labels = as_labels([x if states.has(x) else str(name_in(x)) for x in labels])
        partial = len(labels) < len(states) and (key == "start" or states.spare is not None)
        if not partial and _only_count(labels, states):
            return rows
        for label in [label for label in map(str, labels) if states.find(label) is None][:1]:
            raise ProblemError(
                f"{key}: its rows go by their labels, but there is no {states.kind} "
                f"{shown(label)}. {nearest(label, states.names)}"
            )
        doubles = isinstance(rows, np.ndarray) and rows.dtype == np.float64
        table = dict(zip(map(str, labels), rows.tolist() if doubles else rows, strict=True))
        if len(table) < len(rows):
            raise ProblemError(f"{key}: two rows have the same label. Keep one.")
        return table

    def _order(self, key: str, columns: Axis) -> list[int] | None:
        """The columns to take, if the header names them. Any other header is only a caption."""
        header = self.header
        if len(header) != len(columns):
            return None
        wanted = list(columns.names)
        if set(header) != set(wanted):
            header, wanted = ([name.casefold() for name in names] for names in (header, wanted))
        position = {name: k for k, name in enumerate(header)}
        if len(position) == len(header) and position.keys() == set(wanted):
            return [position[name] for name in wanted]
        moved = any(name != header[k] and name in position for k, name in enumerate(wanted))
        if moved and not isinstance(as_labels(header), range):
            raise ProblemError(
                f"{key}: got the header {shown(self.header)}, expected each {columns.kind} once: "
                f"{shown(list(columns.names))}."
            )
        return None


def _only_count(labels: Labels, states: Axis) -> bool:
    """Whether the labels count the rows, and are not the numbers of listed states."""
    if not isinstance(labels, range):
        return False
    return states.is_counted or set(map(str, labels)) != set(states.names)


def as_labels(names: list[str]) -> Labels:
    """A range, if the names only count from 0 or from 1."""
    first = int(names[:1] == ["1"])
    counted = range(first, first + len(names))
    return counted if names == list(map(str, counted)) else names


def pandas_labels(table: Any) -> tuple[Any, Labels]:
    """A series or a data frame, indexed by its `state` column if any, and its rows' labels."""
    labels = as_labels(label_texts(table.index.tolist()))
    columns = list(getattr(table, "columns", ()))
    naming = [name for name in columns if plain_spelling(name) in STATE_HEADINGS]
    if len(naming) == 1 < len(columns) and table.index.dtype.kind == "i" and not table.index.name:
        return pandas_labels(table.set_index(naming[0]))
    return table, labels


def label_texts(labels: Sequence[Any]) -> list[str]:
    """A pandas index as names are written."""
    return [
        f"({', '.join(label_texts(x))})"
        if isinstance(x, tuple)
        else str(int(x) if isinstance(x, float) and x.is_integer() else x).strip()
        for x in labels
    ]
