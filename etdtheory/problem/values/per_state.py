"""The keys that have a number or a row for each state."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.algebra.groups import index_type
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.forms.dynamics import Dynamics
from etdtheory.problem.values.names import Axis, name_of, numbered
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import read_grid, read_vector, shape_of


def evaluated(function: Callable[[Any], Any], states: Axis) -> Any:
    """A function of the state at each state: at its number or its name, as the user gave it."""
    rows = [_owned(function(state)) for state in states.arguments]
    return dict(zip(states.names, rows, strict=True)) if states.unordered else rows


def resolved(key: str, value: Any, states: Axis, actions: Axis) -> Any:
    """A function or a sheet as plain data, now that the names are known."""
    if isinstance(value, Sheet):
        value = value.value(key, states, actions if key in ("target", "behavior") else None)
    elif callable(value):
        value = evaluated(value, states)
    else:
        return value
    return private_copy(key, value)


def _owned(row: Any) -> Any:
    """A function may fill one buffer again and again, and may answer with truth values."""
    if isinstance(row, list | tuple):
        return [_owned(item) for item in row]
    if isinstance(row, np.ndarray):
        return row.copy()
    return int(row) if isinstance(row, bool) else row


def read_rate(key: str, value: Any, states: Axis, scope: Scope) -> Numbers:
    """γ, λ or β: from 0 to 1."""
    numbers = read_vector(key, _kept_below_one(value), states, scope)
    outside = (numbers.floats < 0) | (numbers.floats > 1)
    ones = np.flatnonzero(numbers.floats == 1)
    outside[ones] = numbers[ones].complement().floats < 0
    _refuse(key, numbers, outside, states, "a number from 0 to 1")
    return numbers


def _kept_below_one(value: Any) -> Any:
    """Floats just below 1 as text. Read as 1, they would turn 1 − γ into 0."""
    if isinstance(value, float | np.floating):
        return str(value) if 0 < 1 - value <= 4 * np.finfo(type(value)).eps else value
    if isinstance(value, dict):
        return {name: _kept_below_one(item) for name, item in value.items()}
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "f":
        near = (value < 1) & (value >= 1 - 4 * np.finfo(value.dtype).eps)
        value = list(value) if near.any() else value
    return [_kept_below_one(item) for item in value] if isinstance(value, list) else value


def read_interest(value: Any, states: Axis, scope: Scope) -> Numbers:
    numbers = read_vector("interest", value, states, scope)
    _refuse("interest", numbers, numbers.floats < 0, states, "0 or more")
    return numbers


def _refuse(key: str, numbers: Numbers, wrong: Any, states: Axis, expected: str) -> None:
    if wrong.any():
        first = int(np.argmax(wrong))
        where = key if numbers.is_constant else f"{key}, {states.label(first)}"
        got = numbers.floats[first] if numbers.symbolic else numbers[first].exact()[0]
        raise unexpected(where, got, expected)


def _is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word


def read_start(value: Any, states: Axis, scope: Scope) -> Numbers:
    if not shape_of(value):
        if _is_word(value, "uniform") and states.find(value) is None:
            return Numbers.constant(scope.exact(f"1/{len(states)}"), len(states))
        value = {name_of("start", value): 1}
    table = read_grid("start", value, [replace(states, partial=True)], scope).distributions(scope)
    if not len(table.values):
        raise ProblemError("start: the probabilities sum to 0, expected 1.")
    return table.at(np.zeros(len(states), dtype=np.int32), np.arange(len(states)))


def read_policy(key: str, value: Any, dynamics: Dynamics, scope: Scope) -> Numbers:
    """The probability of each choice."""
    states, actions = dynamics.states, replace(dynamics.actions, partial=True)
    state, action = dynamics.choice_state, dynamics.choice_action
    available = np.bincount(state, minlength=len(states))
    if _is_word(value, "uniform"):
        counts, inverse = np.unique(available[state], return_inverse=True)
        return Numbers.of([scope.exact(f"1/{count}") for count in counts])[inverse]
    value = with_named_actions(value, actions, scope)
    shape = shape_of(value)
    if not shape:
        raise unexpected(key, value, 'a row of probabilities, a row per state, or "uniform"')
    shared = len(shape) == 1
    if shared and not isinstance(value, dict) and len(actions) != shape[0] == len(states):
        raise ProblemError(
            f"{key}: got {shape[0]} entries, expected {len(actions)}, one per action. "
            "For an action per state, give rows of 0 and 1, as `numpy.eye(A)[actions]` does."
        )
    table = read_grid(key, value, [actions] if shared else [states, actions], scope)
    policy = table.distributions(scope)
    numbers = policy.at(np.zeros_like(state) if shared else state, action)
    placed = np.bincount(state[numbers.support], minlength=len(states))
    misplaced = (placed < np.diff(policy.offsets)) & (available > 0)
    if misplaced.any():
        first = int(np.argmax(misplaced))
        taken = policy.rows(np.array([0 if shared else first])).columns
        missing = np.setdiff1d(taken, action[state == first])[0]
        raise ProblemError(
            f"{key}, {states.label(first)}: {actions.label(missing)} has a positive probability, "
            "but no transitions there. Give it 0, or add its transitions."
        )
    return numbers


def with_named_actions(policy: Any, actions: Axis, scope: Scope) -> Any:
    """An action's name in place of a row stands for taking it always. A number never does."""

    def row(item: Any) -> Any:
        word = isinstance(item, str) and item[:1].isalpha() and item not in scope.values
        return {item: 1} if word and actions.find(item) is not None else item

    if isinstance(policy, dict):
        return {name: row(item) for name, item in policy.items()}
    return [row(item) for item in policy] if isinstance(policy, list) else row(policy)


def read_features(value: Any, states: Axis, scope: Scope) -> Table | None:
    """None for tabular features, which wait until it is known which states are kept."""
    if _is_word(value, "tabular"):
        return None
    shape = shape_of(value)
    if not shape or not shape[-1]:
        raise unexpected("features", value, 'a row per state, or "tabular"')
    if len(shape) == 1:
        column = read_vector("features", value, states, scope)
        present = column.support
        offsets = np.append(0, np.cumsum(present)).astype(index_type(len(states)))
        return Table(
            (len(states), 1), offsets, np.zeros(offsets[-1], offsets.dtype), column[present]
        )
    return read_grid("features", value, [states, numbered("feature", shape[1])], scope).table()


def tabular(rows: int, columns: int) -> Table:
    positions = np.arange(rows + 1, dtype=index_type(rows))
    ones = Numbers.constant(1, columns)
    return Table((rows, columns), np.minimum(positions, columns), positions[:columns], ones)
