"""The keys that have a number or a row for each state."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.algebra.groups import index_type
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.names import Axis, is_integer, name_of, numbered
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import read_grid, read_probabilities, read_vector, shape_of


def evaluated(function: Callable[[Any], Any], states: Axis) -> Any:
    """A function of the state at each state: at its number or its name, as the user gave it."""
    rows = [_owned(function(state)) for state in states.arguments]
    return dict(zip(states.names, rows, strict=True)) if states.unordered else rows


def resolved(key: str, value: object, states: Axis) -> Any:
    """A function or a sheet as plain data, now that the names are known."""
    if isinstance(value, Sheet):
        return private_copy(key, value.value(key, states))
    return private_copy(key, evaluated(value, states)) if callable(value) else value


def _owned(row: object) -> Any:
    """A function may fill one buffer again and again, and may answer with truth values."""
    if isinstance(row, list | tuple):
        return [_owned(item) for item in row]
    if isinstance(row, np.ndarray):
        return row.copy()
    return int(row) if isinstance(row, bool | np.bool_) else row


def read_rate(key: str, value: object, states: Axis, scope: Scope) -> Numbers:
    """γ, λ or β: from 0 to 1."""
    numbers = read_vector(key, _kept_below_one(value), states, scope)
    outside = (numbers.floats < 0) | (numbers.floats > 1)
    if (ones := numbers.floats == 1).any():
        outside[ones] = numbers[ones].complement().floats < 0
    _refuse(key, numbers, outside, states, "a number from 0 to 1")
    return numbers


def _kept_below_one(value: object) -> Any:
    """Floats just below 1 as text. Read as 1, they would turn 1 − γ into 0."""
    if isinstance(value, float | np.floating):
        value = value if isinstance(value, np.floating) else float(value)  # It may be a subclass.
        return str(value) if 0 < 1 - value <= 4 * np.finfo(type(value)).eps else value
    if isinstance(value, dict):
        return {name: _kept_below_one(item) for name, item in value.items()}
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "f":
        near = (value < 1) & (value >= 1 - 4 * np.finfo(value.dtype).eps)
        value = list(value) if near.any() else value
    return [_kept_below_one(item) for item in value] if isinstance(value, list) else value


def read_interest(value: object, states: Axis, scope: Scope) -> Numbers:
    numbers = read_vector("interest", value, states, scope)
    _refuse("interest", numbers, numbers.floats < 0, states, "0 or more")
    return numbers


def _refuse(key: str, numbers: Numbers, wrong: Mask, states: Axis, expected: str) -> None:
    if wrong.any():
        first = int(np.argmax(wrong))
        where = key if numbers.is_constant else f"{key}, {states.label(first)}"
        got = numbers.floats[first] if numbers.symbolic else numbers[first].exact()[0]
        raise unexpected(where, got, expected)


def is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value.strip().lower() == word


def _names_a_state(start: object, states: Axis) -> bool:
    """Whether a list is a state's name, such as (2, 3), and not a chance for each state."""
    if not isinstance(start, list) or states.is_counted or not states.has(start):
        return False
    parts = [name_of("start", part) for part in start]
    if sorted(parts) != ["0"] * (len(states) - 1) + ["1"]:
        return True
    named, certain = name_of("start", start), states.names[parts.index("1")]
    if named != certain and all(map(is_integer, start)):
        raise ProblemError(
            f"start: {named} could name that state, or be chances that put the start in {certain}. "
            f'Write the name in quotes: "{named}" or "{certain}".'
        )
    return False


def read_start(value: object, states: Axis, scope: Scope) -> Numbers:
    if _names_a_state(value, states) or not shape_of(value):
        if is_word(value, "uniform") and states.find(value) is None:
            if states.spare is None:
                return Numbers.constant(scope.exact(f"1/{len(states)}"), len(states))
            share = scope.exact(f"1/{(~states.spare).sum()}")
            return Numbers.of([share, 0])[states.spare.astype(np.int8)]
        value = {name_of("start", value): 1}
    grid = read_probabilities("start", value, [replace(states, partial=True)], scope)
    table = grid.distributions(scope)
    if not len(table.values):
        raise ProblemError("start: the probabilities sum to 0, expected 1.")
    return table.at(np.zeros(len(states), dtype=np.int32), np.arange(len(states)))


def read_features(value: object, states: Axis, scope: Scope) -> NumberMatrix | None:
    """None for tabular features, which wait until it is known which states are kept."""
    if is_word(value, "tabular"):
        return None
    shape = shape_of(value)
    if not shape or not shape[-1]:
        raise unexpected("features", value, 'a row per state, or "tabular"')
    if len(shape) == 1:
        column = read_vector("features", value, states, scope)
        present = column.support
        offsets = np.append(0, np.cumsum(present)).astype(index_type(len(states)))
        columns = np.zeros(offsets[-1], offsets.dtype)
        return NumberMatrix((len(states), 1), offsets, columns, column[present])
    return read_grid("features", value, [states, numbered("feature", shape[1])], scope).table()


def tabular(rows: int, columns: int) -> NumberMatrix:
    positions = np.arange(rows + 1, dtype=index_type(rows))
    ones = Numbers.constant(1, columns)
    return NumberMatrix((rows, columns), np.minimum(positions, columns), positions[:columns], ones)
