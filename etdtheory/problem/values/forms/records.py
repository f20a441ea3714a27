"""Dynamics from `transitions`: a list of records, or a table of equally long columns."""

from collections import defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress
from itertools import accumulate, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices, index_type, offsets_of, owners
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import spelt, unexpected
from etdtheory.problem.values.distributions import distributions, without_rounding_below_zero
from etdtheory.problem.values.draft import Draft
from etdtheory.problem.values.mdp import Dynamics
from etdtheory.problem.values.names import (
    Axis,
    found_axis,
    is_integer,
    is_missing,
    name_of,
    numbered,
    read_axis,
)
from etdtheory.problem.values.numbers.cells import Cells, Scope, read_cells, read_flags
from etdtheory.problem.values.parsed import Coded

_DEFAULTS: dict[str, Any] = {"to": None, "p": 1, "reward": 0, "reward_sd": 0, "terminated": False}
FIELDS = ("from", "action", *_DEFAULTS)
_OTHER_NAMES = {
    "from": "state states s idstatefrom from_state state_from current_state obs observation",
    "action": "a actions idaction",
    "to": "next_state next_states idstateto to_state state_to next nextstate s' sp s_next next_s "
    "s_prime next_obs next_observation",
    "p": "prob probability",
    "reward": "r rewards",
    "terminated": "done dones terminal",
}
SPELLINGS = {name: field for field, names in _OTHER_NAMES.items() for name in names.split()}
"""The names that toolboxes and courses give the fields."""


def from_records(draft: Draft, scope: Scope) -> Dynamics:
    columns = as_columns(draft["transitions"])
    size = len(columns["from"])
    ended = read_flags(columns.get("terminated"), size, lambda k: _place(k, "terminated"))
    to = _without_gaps(columns["to"] if "to" in columns else [None] * size, columns["from"], ended)
    states, (state, successor) = _named_columns("state", draft, {"from": columns["from"], "to": to})
    actions, (action,) = _named_columns(
        "action", draft, {"action": columns.get("action", _only_action(draft, size))}
    )
    successor[ended] = len(states)

    def cells(field: str, records: Indices | None = None) -> Cells:
        if field not in columns:
            length = size if records is None else len(records)
            return Cells(np.broadcast_to(np.float64(_DEFAULTS[field]), length))
        read = read_cells(columns[field], lambda record: _place(record, field), scope)
        return read if records is None else read[records]

    pair = state.astype(np.int64) * len(actions) + action
    order = _stable_order(pair)
    pair = pair[order]
    firsts = np.flatnonzero(np.append(True, pair[1:] != pair[:-1]))
    leading = order[firsts]
    state, action = state[leading], action[leading]

    def where(choice: int) -> str:
        return f"transitions from {states.label(state[choice])}, {actions.label(action[choice])}"

    p = without_rounding_below_zero("transitions", cells("p"), scope)
    counts = np.diff(firsts, append=size)
    if not (possible := p.support).all():
        possible = possible[order]
        order, counts = order[possible], np.add.reduceat(possible, firsts, dtype=np.int64)
    if not counts.all():
        raise ProblemError(
            f"{where(int(np.argmin(counts)))}: the probabilities sum to 0, expected 1."
        )
    offsets = offsets_of(counts)

    def advice() -> str | None:
        certain = np.bincount(owners(offsets), p.data[order] == 1)
        return "A record without `p` has probability 1." if certain.max() > 1 else None

    probability = distributions("transitions", p[order], offsets, where, scope, advice)
    reward, sd = (cells(field, order).numbers(offsets)[0] for field in ("reward", "reward_sd"))
    if sd.floats.min() < 0:
        first = int(np.argmin(sd.floats))
        raise unexpected(_place(order[first], "reward_sd"), sd.floats[first], "0 or more")
    return Dynamics(
        state, action, offsets, successor[order], probability, reward, sd, states, actions
    )


def _stable_order(keys: NDArray[np.int64]) -> Indices:
    """As a stable `argsort`. Sorting the keys with each position appended is five times faster."""
    size = len(keys)
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(size)
    bits = size.bit_length()
    if int(keys.max()) << bits >= 2**62:
        return np.argsort(keys, kind="stable")
    packed = keys << bits
    packed |= np.arange(size)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _only_action(draft: Draft, size: int) -> Any:
    """The column of actions for a plain chain, whose records name none."""
    actions = read_axis("action", draft.get("actions"))
    if actions is None or len(actions) > 1:
        return np.zeros(size, dtype=np.int64)
    return [actions.names[0]] * size


def _without_gaps(to: Any, own: Any, ended: NDArray[np.bool_]) -> Any:
    """The next states. Where the episode ends and none is named, the record's own state."""
    if isinstance(to, np.ndarray):
        if to.dtype.kind != "f" or not np.isnan(to).any():
            return to
        to = to.tolist()
    if isinstance(to, Coded) or set(map(type, to)) <= {str, int}:
        return to
    to = to.copy()
    for record in [k for k, name in enumerate(to) if is_missing(name)]:
        if not ended[record]:
            raise ProblemError(
                f"{_place(record)}: `to` is missing. Name the next state, or set terminated = true."
            )
        to[record] = own[record]
    return to


def as_columns(transitions: object) -> dict[str, Any]:
    """The fields that some record has, each as a list or an array with an entry per record."""
    if isinstance(transitions, Mapping):
        named = spelt("transitions", transitions, FIELDS, SPELLINGS)
        columns = dict(zip(named, transitions.values(), strict=True))
        _require("transitions", columns)
        size = None
        for field, column in columns.items():
            flat = isinstance(column, list) or (isinstance(column, np.ndarray) and column.ndim == 1)
            if not flat or not len(column) or len(column) != (size := size or len(column)):
                expected = f"a list of {size or 'some'} entries, one per record"
                raise unexpected(f"transitions, column `{field}`", column, expected)
        return columns
    if not isinstance(transitions, list) or not transitions:
        raise unexpected("transitions", transitions, "a list of records with from, action and to")
    spellings: dict[tuple[Any, ...], list[str] | None] = {}
    fields, records = set(), []
    for position, record in enumerate(transitions):
        if not isinstance(record, dict):
            raise unexpected(_place(position), record, "a record with from, action and to")
        keys = tuple(record)
        if keys not in spellings:
            proper = spelt(_place(position), keys, FIELDS, SPELLINGS)
            _require(_place(position), proper)
            fields.update(proper)
            spellings[keys] = None if tuple(proper) == keys else proper
        respelt = spellings[keys]
        records.append(dict(zip(respelt, record.values(), strict=True)) if respelt else record)
    return {
        field: [record.get(field, default) for record in records]
        for field, default in ({"from": None, "action": None} | _DEFAULTS).items()
        if field in fields
    }


def _require(where: str, fields: Container[str]) -> None:
    if "from" not in fields:
        raise ProblemError(f"{where}: `from` is missing.")


def _place(record: int | np.integer, field: str | None = None) -> str:
    return f"transitions, record {record + 1}" + (f", `{field}`" if field else "")


def _named_columns(kind: str, draft: Draft, columns: dict[str, Any]) -> tuple[Axis, list[Indices]]:
    """The axis, given or found, and each column's positions along it."""
    fields, width = list(columns), len(columns)
    cells = [_integers(column) for column in columns.values()]
    axis = read_axis(kind, draft.get(f"{kind}s"))
    if all(isinstance(column, np.ndarray) for column in cells):
        if axis is None and isinstance(size := listed(np.concatenate(cells)), int):
            axis = numbered(kind, size)
        if axis is not None and (placed := _by_number(axis, cells)):
            return axis, placed
    names, first, codes = _distinct(cells, fields)

    def where(name: int) -> str:
        return _place(first[name] // width, fields[first[name] % width])

    if axis is None:  # To word a place is slow, and ordinary text needs none.
        plain = [isinstance(name, str) and name.isascii() and name.strip() for name in names]
        axis = found_axis(kind, {plain[k] or name_of(where(k), x): x for k, x in enumerate(names)})
    found = [axis.find(name) if isinstance(name, str) else None for name in names]
    for k in [k for k, position in enumerate(found) if position is None]:
        found[k] = axis.position(where(k), names[k])
    positions = np.array(found, dtype=index_type(len(axis) + 1))
    return axis, [positions[each] for each in codes]


def listed(numbers: Indices) -> int | Indices:
    """The distinct numbers in rising order, or how many there are if they count from 0."""
    if numbers.min() >= 0 and (most := numbers.max()) < 2 * len(numbers):  # These need no sorting.
        seen = np.zeros(most + 1, bool)
        seen[numbers] = True
        numbers = np.flatnonzero(seen)
    else:
        numbers = np.unique(numbers)
    return len(numbers) if numbers[0] == 0 and numbers[-1] == len(numbers) - 1 else numbers


def _by_number(axis: Axis, columns: list[Indices]) -> list[Indices] | None:
    """The positions of whole numbers along an axis of rising numbers, if it has them all."""
    kind = index_type(len(axis) + 1)
    if axis.is_counted and all(x.min() >= 0 and x.max() < len(axis) for x in columns):
        return [column.astype(kind) for column in columns]
    numbers = listed(np.concatenate(columns))
    numbers = np.arange(numbers) if isinstance(numbers, int) else numbers
    if not np.array_equal(getattr(axis.names, "numbers", ()), numbers):
        return None
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        return [(column - numbers[0]).astype(kind) for column in columns]
    return [np.searchsorted(numbers, column).astype(kind) for column in columns]


def _distinct(columns: list[Any], fields: list[str]) -> tuple[list[Any], Indices, list[Indices]]:
    """Reading record by record: the distinct names, where each is first, and each cell's name."""
    coded = [
        (x.distinct, x.codes) if isinstance(x, Coded) else _coded(_hashable(x, field))
        for x, field in zip(columns, fields, strict=True)
    ]
    places = np.concatenate([_firsts(codes) * len(coded) + k for k, (_, codes) in enumerate(coded)])
    order = np.argsort(places)
    every = [name for distinct, _ in coded for name in distinct]
    names, merged = _coded([every[k] for k in order.tolist()])
    code_of = np.empty_like(merged)
    code_of[order] = merged
    starts = accumulate((len(distinct) for distinct, _ in coded), initial=0)
    cells = [code_of[start:][codes] for start, (_, codes) in zip(starts, coded, strict=False)]
    return names, places[order][_firsts(merged)], cells


def _coded(cells: list[Any]) -> tuple[list[Any], Indices]:
    """The distinct cells in order of appearance, and each cell's position among them."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(seen.__getitem__, cells), np.int64, len(cells))
    return list(seen), codes


def _firsts(codes: Indices) -> Indices:
    """Where each code first appears, given that they appear in rising order."""
    highest = np.maximum.accumulate(codes)
    return np.searchsorted(highest, np.arange(highest[-1] + 1))


def _hashable(column: Any, field: str) -> list[Any]:
    """Each name as text or an integer."""
    column = column.tolist() if isinstance(column, np.ndarray) else column
    if set(map(type, column)) <= {str, int}:
        return column
    return [
        name if type(name) is str or is_integer(name) else name_of(_place(record, field), name)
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
