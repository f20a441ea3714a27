"""The states or actions that records name, and each record's position among them."""

from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from etdtheory.algebra.groups import Indices, index_type
from etdtheory.problem.values.draft import Draft
from etdtheory.problem.values.names import (
    Axis,
    found_axis,
    is_integer,
    name_of,
    numbered,
    read_axis,
)
from etdtheory.problem.values.numbers.cells import Where


def record_place(record: Any, field: str | None = None) -> str:
    return f"transitions, record {record + 1}" + (f", `{field}`" if field else "")


def named_columns(kind: str, draft: Draft, columns: dict[str, Any]) -> tuple[Axis, list[Indices]]:
    """The axis, given or found, and each column's positions along it."""
    fields, width = list(columns), len(columns)
    cells = [_integers(column) for column in columns.values()]
    axis = read_axis(kind, draft.get(f"{kind}s"))
    if all(isinstance(column, np.ndarray) for column in cells):
        numbers = distinct_numbers(np.concatenate(cells))
        if axis is None and numbers[0] == 0 and numbers[-1] == len(numbers) - 1:
            axis = numbered(kind, len(numbers))
        if axis is not None and (placed := _by_number(axis, numbers, cells)):
            return axis, placed
    names, first, codes = _distinct(cells, fields)

    def where(name: int) -> str:
        return record_place(first[name] // width, fields[first[name] % width])

    if axis is None:
        axis = found_axis(kind, {_text(name, where, k): name for k, name in enumerate(names)})
    found = [axis.find(name) if isinstance(name, str) else None for name in names]
    for k in [k for k, position in enumerate(found) if position is None]:
        found[k] = axis.position(where(k), names[k])
    positions = np.array(found, dtype=index_type(len(axis) + 1))
    return axis, [positions[codes[k::width]] for k in range(width)]


def _text(name: Any, where: Where, k: int) -> str:
    """As `name_of`, which needs the place only for text that is out of the ordinary."""
    plain = isinstance(name, str) and name.isascii() and name.strip()
    return plain or name_of(where(k), name)


def distinct_numbers(numbers: Indices) -> Indices:
    """In rising order. Small ones need no sorting."""
    small = numbers.min() >= 0 and numbers.max() < 2 * len(numbers)
    return np.flatnonzero(np.bincount(numbers)) if small else np.unique(numbers)


def _by_number(axis: Axis, numbers: Indices, columns: list[Indices]) -> list[Indices] | None:
    """The positions of whole numbers along an axis of rising numbers, if it has them all."""
    kind = index_type(len(axis) + 1)
    if axis.is_counted and numbers[0] >= 0 and numbers[-1] < len(axis):
        return [column.astype(kind) for column in columns]
    if not np.array_equal(getattr(axis.names, "numbers", ()), numbers):
        return None
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        return [(column - numbers[0]).astype(kind) for column in columns]
    return [np.searchsorted(numbers, column).astype(kind) for column in columns]


def _distinct(columns: list[Any], fields: list[str]) -> tuple[list[Any], Indices, Indices]:
    """Reading record by record: the distinct names, where each is first, and each cell's name."""
    cells: list[Any] = [None] * sum(map(len, columns))
    for k, column in enumerate(columns):
        cells[k :: len(columns)] = _hashable(column, fields[k])
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(seen.__getitem__, cells), np.int64, len(cells))
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return list(seen), first, codes


def _hashable(column: Any, field: str) -> list[Any]:
    """Each name as text or an integer."""
    column = column.tolist() if isinstance(column, np.ndarray) else column
    if set(map(type, column)) <= {str, int}:
        return column
    return [
        name
        if type(name) is str or is_integer(name)
        else name_of(record_place(record, field), name)
        for record, name in enumerate(column)
    ]


def _integers(column: Any) -> Any:
    """As an array if all are whole numbers, which a table with gaps holds as floats."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        return column.astype(np.int64, copy=False)
    column = column.tolist() if isinstance(column, np.ndarray) else column
    kinds = {str} if isinstance(column[0], str) else set(map(type, column))
    if all(kind in (int, float) or issubclass(kind, np.integer | np.floating) for kind in kinds):
        with suppress(OverflowError):
            numbers = np.array(column, np.float64)
            if (np.abs(numbers) < 2**53).all() and not (numbers % 1).any():
                return numbers.astype(np.int64)
    return column
