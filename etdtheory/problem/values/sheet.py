"""A CSV file or a pandas table, whose labels wait for the names of the states and actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import nearest, shown
from etdtheory.problem.values.names import Axis, Numbered, numbered, read_axis

Labels = list[str] | range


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

    def value(self, key: str, states: Axis, columns: Axis | None = None) -> Any:
        """As the value of a key. Labels and header rule where they name states and `columns`."""
        if self.doubt and (columns is None or len(columns) != 2 or key == "R"):
            raise ProblemError(f"{key}: {self.doubt}")
        rows, labels = self.rows, self.labels
        if self.counted and len(rows) == len(states) + 1:
            rows = rows[1:]
        flat = not isinstance(rows[0], list | np.ndarray)
        policy = key in ("target", "behavior")
        if columns is not None and not flat and (order := self._order(key, columns)):
            is_array = isinstance(rows, np.ndarray)
            rows = rows[:, order] if is_array else [[row[k] for k in order] for row in rows]
        if labels is None:
            lying = len(rows) == 1 < len(states) and not flat and key != "features"
            return rows[0] if lying else rows
        if columns is not None and policy and flat and not isinstance(rows[0], str):
            states = columns  # One row for every state.
        partial = key == "start" and len(labels) < len(states)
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
    return isinstance(states.names, Numbered) or set(map(str, labels)) != set(states.names)


def as_labels(names: list[str]) -> Labels:
    """A range, if the names only count from 0 or from 1."""
    first = int(names[:1] == ["1"])
    counted = range(first, first + len(names))
    return counted if names == list(map(str, counted)) else names


def label_texts(labels: Sequence[Any]) -> list[str]:
    """A pandas index as names are written."""
    return [
        f"({', '.join(label_texts(x))})"
        if isinstance(x, tuple)
        else str(int(x) if isinstance(x, float) and x.is_integer() else x).strip()
        for x in labels
    ]


def of_dynamics(source: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the sheets among the chains and rewards, which are read before all else."""
    found: dict[str, Any] = {}
    states = read_axis("state", source.get("states"))
    for key in ("target_chain", "behavior_chain", "R"):
        if not isinstance(sheet := source.get(key), Sheet):
            continue
        if "s_indices" in source:  # A row for each listed pair.
            found[key] = sheet.rows
            continue
        numbers = numbered("state", len(sheet.rows))
        named = isinstance(sheet.labels, list) and set(sheet.labels) != set(numbers.names)
        if states is None and named and key == "target_chain":
            states = read_axis("state", found.setdefault("states", sheet.labels))
        own = states or numbers
        actions = read_axis("action", source.get("actions", len(sheet.header) or None))
        found[key] = sheet.value(key, own, actions if "P" in source else own)
    return found
