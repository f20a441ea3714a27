"""Logged transitions, checked, with their states and actions numbered."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem.checking.episodes import read_terminal
from etdtheory.problem.messages import unexpected
from etdtheory.problem.sources.resets import (
    Seams,
    environments_in,
    refuse_unflagged_resets,
    reset_steps,
)
from etdtheory.problem.values.draft import POLICIES
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.names import (
    Axis,
    distinct_names,
    is_missing,
    is_whole,
    name_of,
    numbered,
    read_axis,
)
from etdtheory.problem.values.numbers.cells import Scope, Where, read_cells, read_flags
from etdtheory.problem.values.per_state import is_word
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import shape_of

_LARGEST_NUMBER = 10**6
"""Larger state numbers are taken as names, since most numbers below them would go unused."""


@dataclass(frozen=True)
class Log:
    states: Axis
    actions: Axis
    state: Indices
    action: Indices
    following: Indices
    reward: Floats
    terminated: Mask
    truncated: Mask


def read_log(
    given: Mapping[str, Any],
    keys: Mapping[str, Any],
    discretize: Callable[[Any], Any] | None,
    autoreset: bool | None,
) -> Log:
    """In order of time within each environment, and without the steps that only reset."""
    if autoreset not in (None, True, False):
        raise unexpected("autoreset", autoreset, "True or False")
    if not (discretize is None or callable(discretize)):
        raise unexpected("discretize", discretize, "a function from an observation to its state")
    columns = _columns(given)
    size = len(columns["rewards"])
    terminated = read_flags(columns.get("terminated"), size, _in("terminated"))
    truncated = read_flags(columns.get("truncated"), size, _in("truncated"))
    observed = columns["states"]
    after, gaps = _next_states(columns["next_states"], observed, terminated)
    both = [observed, after]
    if discretize is not None:
        both = [[discretize(observation) for observation in column] for column in both]
    rows, widths = zip(*(_sizes_of(keys.get(key)) for key in POLICIES), strict=True)
    least = max([*shape_of(keys.get("features"))[:1], *rows])
    states, (state, following) = _numbered("state", both, keys.get("states"), least)
    actions, (action,) = _numbered("action", [columns["actions"]], keys.get("actions"), max(widths))
    reward = _rewards(columns["rewards"])
    terminal = _terminal(keys.get("terminal", []), states, state, following, reward)
    terminated = terminated | terminal[following]
    if keys.get("terminal") and not terminated.any():
        raise ProblemError(
            "terminal: the log enters no such state. If it goes on from them, as it does under "
            "Gymnasium's Autoreset, list them or give the `terminated` flags."
        )

    stride = environments_in(state, following, terminated | truncated)
    seams = Seams.of(state, following, terminated | truncated, stride)
    idle = seams.lingers & (reward == 0) & ~terminated & ~truncated
    for row in np.flatnonzero(idle).tolist():
        same = discretize is None or np.array_equal(observed[row], after[row - stride])
        idle[row] = same and not gaps[row - stride]
    seams = seams._replace(lingers=idle)
    resets = reset_steps(state, following, seams, terminated, stride, autoreset)
    if "truncated" not in columns:
        refuse_unflagged_resets(following, resets, ~seams.after_end & ~terminated & (reward == 0))
    real = ~resets & ~terminal[state]
    order = np.argsort(np.arange(size) % stride, kind="stable")
    order = order[real[order]]
    if not len(order):
        raise ProblemError("The log has no transition from a state that is not terminal.")
    parts: Any = (state, action, following, reward, terminated, truncated)
    return Log(states, replace(actions, partial=True), *(part[order] for part in parts))


def _in(name: str) -> Where:
    return lambda row: f"{name}, transition {row + 1}"


def _columns(given: Mapping[str, Any]) -> dict[str, Any]:
    """Equally long, with an entry per transition. A vector environment's second axis is merged."""
    columns = {
        k: x for k, x in given.items() if x is not None or k not in ("terminated", "truncated")
    }
    columns = {k: x.to_numpy() if hasattr(x, "iloc") else x for k, x in columns.items()}
    size = None
    for name, column in columns.items():
        length = len(column) if isinstance(column, Sized) and getattr(column, "ndim", 1) > 0 else 0
        if not length or length != (size := size or length):
            raise unexpected(name, column, f"{size or 'some'} entries, one per transition")
        if name != "next_states":
            _refuse_masked(name, _masked(column))
    columns = {k: x if hasattr(x, "__array__") else list(x) for k, x in columns.items()}
    first = columns["rewards"][0]
    if not isinstance(first, np.ndarray | list | tuple) or not np.size(first) or not np.ndim(first):
        return columns
    try:
        merged = {name: np.ma.concatenate(list(column)) for name, column in columns.items()}
    except ValueError:
        merged = {}
    if len(set(map(len, merged.values()))) != 1 or merged["rewards"].ndim != 1:
        raise unexpected("rewards", columns["rewards"], "one number per transition")
    return merged


def _masked(column: Any) -> Any:
    """The transitions whose entry is masked, in whole or in part."""
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.getmaskarray(column).reshape(len(column), -1).any(axis=1)
    plain = isinstance(column, np.ndarray) and column.dtype != object
    if plain or not any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, column))):
        return np.zeros(len(column), dtype=bool)
    return np.array([np.ma.is_masked(entry) for entry in column])


def _refuse_masked(name: str, masked: Mask) -> None:
    if masked.any():
        place = _in(name)(int(np.argmax(masked)))
        raise ProblemError(f"{place}: it is masked. Fill it in, or drop the row.")


def _next_states(column: Any, states: Any, terminated: Mask) -> tuple[Any, Mask]:
    """Logs often leave a gap after the end, which gets the state before it. Gives the gaps too."""
    gaps = _masked(column)
    _refuse_masked("next_states", gaps & ~terminated)
    if terminated.any() and getattr(getattr(column, "dtype", None), "kind", "O") in "Of":
        gaps |= terminated & np.array([is_missing(after) for after in column])
    if gaps.any():
        steps = zip(states, column, gaps, strict=True)
        column = [state if gap else after for state, after, gap in steps]
    return column, gaps


def _rewards(column: object) -> Floats:
    rewards = np.asarray(column, dtype=object if isinstance(column, list) else None)
    if rewards.ndim != 1:
        raise unexpected("rewards", rewards, "one number per transition")
    cells = read_cells(rewards, _in("rewards"), Scope())
    return cells.numbers(np.arange(len(rewards) + 1))[0].floats


def _terminal(
    value: object, states: Axis, state: Indices, following: Indices, reward: Floats
) -> Mask:
    """In a log, "absorbing" are the states that are entered, never left, and never pay."""
    if not is_word(value, "absorbing") or states.find(value) is not None:
        return read_terminal(value, states)
    terminal = np.ones(len(states), dtype=bool)
    terminal[state[(following != state) | (reward != 0)]] = False
    return terminal


def _sizes_of(policy: object) -> tuple[int, ...]:
    """How many states and actions a policy has rows and columns for, or 0 if it does not show."""
    shape = shape_of(policy)
    return (0, shape[0]) if _is_distribution(policy) else (*shape, 0, 0)[:2]


def _is_distribution(value: Any) -> bool:
    """Whether a policy is one row for all states, as far as it shows before they are known."""
    if len(shape_of(value)) != 1:
        return False
    items = value.rows if isinstance(value, Sheet) else value
    items = list(items.values() if isinstance(items, dict) else items)
    if all(map(is_whole, items)):
        return bool(sum(items) == 1)
    return not any(x is None or (isinstance(x, str) and x[:1].isalpha()) for x in items)


def _numbered(kind: str, columns: list[Any], given: object, least: int) -> tuple[Axis, list[Any]]:
    """Labels are whole numbers, names, or tuples of whole numbers. `least` is a size to reach."""
    advice = "Pass discretize=, a function from an observation to its cell." * (kind == "state")
    try:
        labels = np.concatenate([np.asarray(column) for column in columns])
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
        named = distinct_names({name_of(f"{kind}s", label): label for label in listed})
        axis = Axis(kind, tuple(named), labels=list(named.values()))
    positions = np.array([axis.position(f"{kind}s", label) for label in own])
    return axis, np.split(positions[codes.ravel()], len(columns))
