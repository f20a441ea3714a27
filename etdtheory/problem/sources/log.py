"""Logged transitions, checked, with their states and actions numbered."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.names import Axis, is_missing, name_of, numbered, read_axis
from etdtheory.problem.values.numbers.cells import Scope, read_cells
from etdtheory.problem.values.tables import shape_of

_LARGEST_NUMBER = 10**6
"""Larger state numbers are taken as names, since most numbers below them would go unused."""


@dataclass(frozen=True)
class Log:
    states: Axis
    actions: Axis
    state: NDArray[np.int64]
    action: NDArray[np.int64]
    following: NDArray[np.int64]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


def read_log(
    columns: Mapping[str, Any], discretize: Callable[[Any], Any] | None, keys: Mapping[str, Any]
) -> Log:
    size = None
    for name, column in columns.items():
        if column is None and name in ("terminated", "truncated"):
            continue
        length = len(column) if isinstance(column, Sized) and getattr(column, "ndim", 1) > 0 else 0
        if not length or length != (size := size or length):
            raise unexpected(name, column, f"{size or 'some'} entries, one per transition")
    terminated, truncated = (_flags(k, columns[k], size) for k in ("terminated", "truncated"))

    both = [columns["states"], columns["next_states"]]
    if terminated.any() and getattr(getattr(both[1], "dtype", None), "kind", "O") in "Of":
        # Logs often leave a gap for the state after the end.
        steps = zip(*both, terminated, strict=True)
        both[1] = [state if over and is_missing(after) else after for state, after, over in steps]
    if discretize is not None:
        both = [[discretize(observation) for observation in column] for column in both]
    rows = shape_of(keys.get("features"))[:1]
    states, (state, following) = _numbered("state", both, keys.get("states"), max(rows, default=0))
    width = max((shape_of(keys.get(key)) or (0,))[-1] for key in ("target", "behavior"))
    actions, (action,) = _numbered("action", [columns["actions"]], keys.get("actions"), width)

    rewards = np.asarray(
        columns["rewards"], dtype=None if _is_array(columns["rewards"]) else object
    )
    if rewards.ndim != 1:
        raise unexpected("rewards", rewards, "one number per transition")
    cells = read_cells(rewards, lambda k: f"rewards, transition {k + 1}", Scope())
    reward = cells.numbers(np.arange(len(rewards) + 1))[0].floats
    actions = replace(actions, partial=True)
    return Log(states, actions, state, action, following, reward, terminated, truncated)


def _is_array(column: Any) -> bool:
    return hasattr(column, "__array__")


def _flags(name: str, column: Any, size: Any) -> NDArray[np.bool_]:
    flags = np.zeros(size, dtype=bool) if column is None else np.asarray(column)
    if flags.ndim != 1 or flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
        raise unexpected(name, column, "true or false for each transition")
    return flags.astype(bool)


def _numbered(kind: str, columns: list[Any], given: Any, least: int) -> tuple[Axis, list[Any]]:
    """Labels are whole numbers, names, or tuples of whole numbers. `least` is a size to reach."""
    advice = "Pass discretize=, a function from an observation to its cell." * (kind == "state")
    try:
        labels = np.concatenate([np.asarray(list(c) if not _is_array(c) else c) for c in columns])
    except (ValueError, TypeError):
        raise ProblemError(f"The {kind}s are not all of one shape. {advice}") from None
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    whole = labels.dtype.kind == "f" and (np.abs(labels) < 2**53).all() and not (labels % 1).any()
    if whole or labels.dtype.kind in "biu":
        labels = labels.astype(np.int64)
    if labels.dtype.kind not in "iU" or labels.ndim > 2:
        raise ProblemError(f"The {kind}s must be whole numbers, tuples of them, or names. {advice}")
    distinct, codes = np.unique(labels, axis=0 if labels.ndim == 2 else None, return_inverse=True)
    own: list[Any] = [
        tuple(label) if isinstance(label, list) else label for label in distinct.tolist()
    ]
    axis = read_axis(kind, given)
    if axis is None and isinstance(own[0], int) and own[0] >= 0 and own[-1] < _LARGEST_NUMBER:
        axis = numbered(kind, max(own[-1] + 1, least))
    if axis is None:
        digits = all(isinstance(label, str) and label.isdecimal() for label in own)
        listed = sorted(own, key=len) if digits else own  # So that "2" comes before "10".
        axis = Axis(kind, tuple(name_of(f"{kind}s", label) for label in listed), labels=listed)
    positions = np.array([axis.position(f"{kind}s", label) for label in own])
    return axis, np.split(positions[codes.ravel()], len(columns))
