"""A CSV file or a pandas table, whose labels wait for the names of the states and actions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import composed, nearest, plain_spelling, shown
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
        if len(self.header) != len(columns):
            return None
        header, wanted = list(map(composed, self.header)), list(map(composed, columns.names))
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


def refuse_masked(name: str, value: object) -> None:
    rows = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(row, np.ma.MaskedArray) and np.ma.is_masked(row) for row in rows):
        raise ProblemError(f"{name}: some entries are masked. Fill them in first.")


def unlabelled(name: str, value: object) -> Any:
    """The bare numbers, for a helper. `labelled_as` puts the labels back on its result."""
    if isinstance(value, Sheet):
        if value.doubt or value.counted:
            raise ProblemError(f"{name}: {value.doubt or 'its first row may be a header.'}")
        return value.rows
    return pandas_labels(value)[0].to_numpy() if hasattr(value, "iloc") else value


def aligned(name: str, value: Any, table: Any) -> Any:
    """In the order of `table`, if both are pandas tables."""
    if not hasattr(value, "iloc") or not hasattr(table, "iloc") or value.ndim != table.ndim:
        return value
    value, table = pandas_labels(value)[0], pandas_labels(table)[0]
    for own, other in zip(value.axes, table.axes, strict=True):
        if not own.is_unique or set(own) != set(other):
            raise ProblemError(f"{name}: its labels differ from the policy's.")
    return value.reindex_like(table)


def labelled_as(table: Any, rows: Any) -> Any:
    """Rows with the labels and the header of the table that they were made from."""
    if isinstance(table, Sheet) and np.ndim(table.rows) == rows.ndim:
        return replace(table, rows=rows)
    if not hasattr(table, "iloc") or table.ndim != rows.ndim:
        return rows_labelled_as(table, rows)
    table = pandas_labels(table)[0]
    if all(isinstance(as_labels(label_texts(axis)), range) for axis in table.axes):
        return rows
    return type(table)(rows, *table.axes)


def rows_labelled_as(table: Any, rows: Any) -> Any:
    """With the labels of the table's rows alone. Labels that only count need no keeping."""
    labels = table.labels if isinstance(table, Sheet) else None
    if hasattr(table, "iloc"):
        table, labels = pandas_labels(table)
    if not isinstance(labels, list):
        return rows
    if sparse.issparse(rows):
        raise ProblemError(
            "A sparse matrix cannot keep the labels of the rows. Put them in the order of the "
            "states and pass a plain array, or leave out sparse=True."
        )
    if isinstance(table, Sheet):
        return Sheet(rows, labels, [])
    frame = table if table.ndim == 2 else table.to_frame()
    return type(frame)(rows, frame.index)
