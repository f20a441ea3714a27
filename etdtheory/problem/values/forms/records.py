"""Dynamics from `transitions`: a list of records, or a table of equally long columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices, offsets_of, owners
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import spelt, unexpected
from etdtheory.problem.values.distributions import distributions, without_rounding_below_zero
from etdtheory.problem.values.draft import Draft
from etdtheory.problem.values.forms.dynamics import Dynamics
from etdtheory.problem.values.forms.record_names import named_columns, record_place
from etdtheory.problem.values.names import is_missing, read_axis
from etdtheory.problem.values.numbers.cells import Cells, Scope, read_cells, read_flags

DEFAULTS = {"to": None, "p": 1, "reward": 0, "reward_sd": 0, "terminated": False}
FIELDS = ("from", "action", *DEFAULTS)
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
    ended = read_flags(columns.get("terminated"), size, lambda k: record_place(k, "terminated"))
    to = _without_gaps(columns.get("to", [None] * size), columns["from"], ended)
    states, (state, successor) = named_columns("state", draft, {"from": columns["from"], "to": to})
    actions, (action,) = named_columns(
        "action", draft, {"action": columns.get("action", _only_action(draft, size))}
    )
    successor[ended] = len(states)

    def cells(field: str) -> Cells:
        if field not in columns:
            return Cells(np.broadcast_to(np.float64(1 if field == "p" else 0), size))
        return read_cells(columns[field], lambda record: record_place(record, field), scope)

    pair = state.astype(np.int64) * len(actions) + action
    order = _stable_order(pair)
    firsts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    state, action = state[order[firsts]], action[order[firsts]]

    def where(choice: int) -> str:
        return f"transitions from {states.label(state[choice])}, {actions.label(action[choice])}"

    p = without_rounding_below_zero("transitions", cells("p"), scope)
    possible = p.support[order]
    counts = np.add.reduceat(possible, firsts, dtype=np.int64)
    if not counts.all():
        raise ProblemError(
            f"{where(int(np.argmin(counts)))}: the probabilities sum to 0, expected 1."
        )
    order, offsets = order[possible], offsets_of(counts)

    def advice() -> str | None:
        certain = np.bincount(owners(offsets), p.data[order] == 1)
        return "A record without `p` has probability 1." if certain.max() > 1 else None

    probability = distributions("transitions", p[order], offsets, where, scope, advice)
    reward, sd = (cells(field)[order].numbers(offsets)[0] for field in ("reward", "reward_sd"))
    if sd.floats.min() < 0:
        first = int(np.argmin(sd.floats))
        raise unexpected(record_place(order[first], "reward_sd"), sd.floats[first], "0 or more")
    return Dynamics(
        states, actions, state, action, offsets, successor[order], probability, reward, sd
    )


def _stable_order(keys: NDArray[np.int64]) -> Indices:
    """As a stable `argsort`. Sorting the keys with each position appended is five times faster."""
    size = len(keys)
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(size)
    if int(keys.max()) * size >= 2**62:
        return np.argsort(keys, kind="stable")
    return np.sort(keys * size + np.arange(size)) % size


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
    if set(map(type, to)) <= {str, int}:
        return to
    to = to.copy()
    for record in [k for k, name in enumerate(to) if is_missing(name)]:
        if not ended[record]:
            raise ProblemError(
                f"{record_place(record)}: `to` is missing. Name the next state, or set "
                "terminated = true."
            )
        to[record] = own[record]
    return to


def as_columns(transitions: Any) -> dict[str, Any]:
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
            raise unexpected(record_place(position), record, "a record with from, action and to")
        keys = tuple(record)
        if keys not in spellings:
            proper = spelt(record_place(position), keys, FIELDS, SPELLINGS)
            _require(record_place(position), proper)
            fields.update(proper)
            spellings[keys] = None if tuple(proper) == keys else proper
        respelt = spellings[keys]
        records.append(dict(zip(respelt, record.values(), strict=True)) if respelt else record)
    return {
        field: [record.get(field, default) for record in records]
        for field, default in ({"from": None, "action": None} | DEFAULTS).items()
        if field in fields
    }


def _require(where: str, fields: Any) -> None:
    if "from" not in fields:
        raise ProblemError(f"{where}: `from` is missing.")
