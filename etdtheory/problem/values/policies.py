"""A policy: a row of probabilities for each state, one row for all, or one action for each state.

A flat list or table can be either of the last two. It is one row for all wherever it is a
distribution over the actions, which is how files are read. `plain_policy` first rewrites whatever
is known, by its type or its labels, to go by state, and refuses what could be either.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import offsets_of
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.formatting import count
from etdtheory.problem.messages import composed, plain_spelling, shown, unexpected
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.mdp import Dynamics
from etdtheory.problem.values.names import Axis, is_integer, is_missing, is_whole, name_of
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.numbers.expressions import FLOAT, evaluate
from etdtheory.problem.values.per_state import evaluated, is_word
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import read_probabilities, shape_of

_ACTION_HEADINGS = ("action", "a", "idaction", "policy", "best_action", "optimal_action")


def plain_policy(key: str, value: Any, states: Axis, actions: Axis, scope: Scope) -> Any:
    """The policy as a file would have it: "uniform", rows, or a vector of action numbers."""
    by_state = callable(value)
    if by_state:
        value = private_copy(key, evaluated(value, states))
    elif isinstance(value, Sheet):
        value, by_state = _from_sheet(key, value, states, actions)
    elif isinstance(value, dict) and not any(isinstance(name, str) for name in value):
        by_state = _gives_each_state_an_action(key, value, states, actions)
    if not (shape := shape_of(value)):
        named = not is_word(value, "uniform") and _is_name(value, actions, scope)
        return {value: 1} if named else value
    if shape == (len(states), 1) and len(actions) > 1 and isinstance(value, np.ndarray):
        value, by_state = value[:, 0], True
    if not isinstance(value, list | dict) and len(shape_of(value)) > 1:
        return value
    shared = _is_row(value, states, actions, scope)
    if shared and not by_state:
        return value
    if not shared and not isinstance(value, dict) and all(map(is_whole, _items(value))):
        return value
    return _as_rows(key, value, states, actions)


def _items(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value.values()) if isinstance(value, dict) else value


def _is_name(item: object, actions: Axis, scope: Scope) -> bool:
    """Whether this is an action's name, and no number or expression."""
    if not isinstance(item, str) or actions.find(item) is None:
        return False
    try:
        evaluate(item, scope.values)
    except ProblemError:
        return True
    return False


def _is_row(value: Any, states: Axis, actions: Axis, scope: Scope) -> bool:
    """Whether a list or a table is one row for all states."""
    if len(shape_of(value)) != 1:
        return False
    if isinstance(value, dict):
        fits_states = all(states.has(name) for name in value)
        if not all(actions.has(name) for name in value):
            return not any(states.has(name) for name in value)
    elif len(value) != len(actions):
        return False
    else:
        fits_states = len(value) == len(states)
    items = _items(value)
    if any(shape_of(x) or x is None or _is_name(x, actions, scope) for x in items):
        return False
    return not (fits_states and all(map(is_whole, items)) and sum(items) != 1)


def _gives_each_state_an_action(
    key: str, table: Mapping[Any, Any], states: Axis, actions: Axis
) -> bool:
    """For a table whose keys are numbers, which could be those of states or of actions."""
    named = {name_of(key, name) for name in table}
    needed = len(states) - (0 if states.spare is None else int(states.spare.sum()))
    covers = len(named) >= needed and all(states.find(name) is not None for name in named)
    taken = (is_integer(x) and _find(x, actions) is not None for x in table.values())
    if not covers or not all(taken):
        return False
    if list(table.values()) == [1] and actions.has(next(iter(table))):
        raise _either_way(key, table)
    return True


def _from_sheet(key: str, sheet: Sheet, states: Axis, actions: Axis) -> tuple[Any, bool]:
    """A file's, a solver's or a pandas table's value, and whether it is known to go by state."""
    headed = [x for x in sheet.header if plain_spelling(x) in _ACTION_HEADINGS]
    if not sheet.is_flat and len(sheet.rows[0]) == 1 and (headed or len(actions) > 1):
        sheet = replace(sheet, rows=[row[0] for row in _items(sheet.rows)])
    if not sheet.is_flat:
        if "action" in map(plain_spelling, headed) and not actions.has(headed[0]):
            raise ProblemError(
                f"{key}: got the header {shown(sheet.header)}, expected `action` as the only "
                "column beside the state, or else a column for each action."
            )
        return private_copy(key, sheet.value(key, states, actions)), False
    items = _items(sheet.rows)
    whole = all(is_whole(x) or is_missing(x) or actions.has(x) for x in items)
    if headed and whole:
        by_state = True
    elif sheet.labels is None:
        square = len(items) == len(states) == len(actions) > 1
        if square and _is_one_hot(items) and None not in (_find(0, actions), _find(1, actions)):
            raise _either_way(key, [int(x) for x in items])
        by_state = False
    elif isinstance(sheet.labels, range):
        by_state = whole and (len(items) == len(states) or len(items) != len(actions))
    elif all(actions.has(label) for label in sheet.labels):
        # Labels that name states too are theirs if they are numbers, as in a dict.
        numbers = all(map(str.isdigit, sheet.labels))
        by_state = whole and all(states.has(label) for label in sheet.labels)
        by_state = by_state and (numbers or not _is_one_hot(items))
    else:
        by_state = whole or not any(actions.has(label) for label in sheet.labels)
    axis = states if by_state or sheet.labels is None else actions
    return private_copy(key, sheet.value(key, axis)), by_state


def _is_one_hot(items: list[Any]) -> bool:
    return all(is_whole(x) and x in (0, 1) for x in items) and sum(items) == 1


def _either_way(key: str, value: object) -> ProblemError:
    return ProblemError(
        f"{key}: {shown(value)} could be an action for each state, or one row of probabilities "
        "for all states. For actions, give a function of the state, numpy.eye(A)[actions], or a "
        "CSV file with the header `action`. For one row, give a list."
    )


def _find(item: Any, actions: Axis) -> int | None:
    """An action's position. A number is a position, unless the actions' names are numbers."""
    found = actions.find(name_of("", item))
    if found is None and is_whole(item) and 0 <= item < len(actions):
        return None if any(map(FLOAT.fullmatch, actions.names)) else int(item)
    return found


def _position(where: str, item: object, actions: Axis) -> int:
    if not is_whole(item) and not isinstance(item, str):
        raise unexpected(where, item, "an action's name or number, or a row of probabilities")
    name_of(where, item)
    found = _find(item, actions)
    return actions.position(where, item) if found is None else found


def _as_rows(key: str, value: object, states: Axis, actions: Axis) -> Any:
    """With a row in place of each action, and an empty one where there is none."""

    def row(state: object, item: object) -> Any:
        if shape_of(item):
            return item
        if is_missing(item):
            return {}
        return {actions.names[_position(f"{key}, state {shown(state)}", item, actions)]: 1}

    if not isinstance(value, dict):
        _check_length(key, value, states, actions)
        return [row(*pair) for pair in zip(states.arguments, _items(value), strict=True)]
    rows = {name: row(name, item) for name, item in value.items()}
    if any(map(shape_of, value.values())):
        return rows
    # Such tables often leave out the terminal states. A state that runs visit is asked for later.
    named = {composed(name_of(key, name)) for name in rows}
    return rows | {name: {} for name in states.names if composed(name) not in named}


def _check_length(key: str, value: Any, states: Axis, actions: Axis) -> None:
    if len(value) != len(states):
        got = count(len(value), "entry", "entries")
        row = f", or {len(actions)}, one per action" * (len(shape_of(value)) == 1)
        raise ProblemError(f"{key}: got {got}, expected {len(states)}, one per state{row}.")


def policy_table(key: str, value: Any, states: Axis, actions: Axis, scope: Scope) -> NumberMatrix:
    """The rows of a plain policy: one for each state, or one for all."""
    actions = replace(actions, partial=True)
    if not shape_of(value):
        expected = 'a row of probabilities, a row or an action per state, or "uniform"'
        raise unexpected(key, value, expected)
    axes = [states, actions]
    if _is_row(value, states, actions, scope):
        axes = [actions]
    elif len(shape_of(value)) == 1:
        _check_length(key, value, states, actions)
        numbers, first, codes = np.unique(value, return_index=True, return_inverse=True)
        taken = [
            _position(f"{key}, {states.label(state)}", number, actions)
            for number, state in zip(numbers.tolist(), first, strict=True)
        ]
        N = len(states)
        parts = np.ones(N), np.array(taken, np.int32)[codes], offsets_of(np.ones(N, np.int32))
        value = sparse.csr_array(parts, shape=(N, len(actions)))
        axes = [states, replace(actions, unordered=False)]
    return read_probabilities(key, value, axes, scope).distributions(scope)


def read_policy(key: str, value: object, dynamics: Dynamics, scope: Scope) -> Numbers:
    """The probability of each choice, from a plain policy."""
    states, actions = dynamics.states, dynamics.actions
    state, action = dynamics.choice_state, dynamics.choice_action
    available = np.bincount(state, minlength=len(states))
    if is_word(value, "uniform"):
        counts, inverse = np.unique(available, return_inverse=True)
        return Numbers.of([scope.exact(f"1/{max(size, 1)}") for size in counts])[inverse[state]]
    policy = policy_table(key, value, states, actions, scope)
    shared = policy.shape[0] < len(states)
    numbers = policy.at(np.zeros_like(state) if shared else state, action)
    placed = np.bincount(state[numbers.support], minlength=len(states))
    misplaced = (placed < policy.offsets[1:] - policy.offsets[:-1]) & (available > 0)
    if misplaced.any():
        first = int(np.argmax(misplaced))
        taken = policy.rows(np.array([0 if shared else first])).columns
        missing = np.setdiff1d(taken, action[state == first])[0]
        raise ProblemError(
            f"{key}, {states.label(first)}: {actions.label(missing)} has a positive probability, "
            "but no transitions there. Give it 0, or add its transitions."
        )
    return numbers
