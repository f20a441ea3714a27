"""Terminal states: the key that names them, and the advice to add that key."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.algebra.groups import gather
from etdtheory.algebra.numbers import Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.forms.dynamics import Dynamics, Mask
from etdtheory.problem.values.names import Axis, selection
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.per_state import is_word, read_start

_LISTED = 40


def never_leaving(dynamics: Dynamics) -> Mask:
    """The states whose transitions, if they have any, all lead back to themselves."""
    state = dynamics.outcome_state
    return ~dynamics.having(state[dynamics.successor != state])


def paying(dynamics: Dynamics) -> Mask:
    pays = dynamics.having(
        dynamics.outcome_state[dynamics.reward.support | dynamics.reward_sd.support]
    )
    return pays if dynamics.paying is None else pays | dynamics.paying


def ended_at(value: Any, dynamics: Dynamics, scope: Scope) -> Dynamics:
    """The dynamics in which entering a state that `terminal` names ends the episode."""
    states, pays = dynamics.states, paying(dynamics)
    if is_word(value, "absorbing") and states.find(value) is None:
        terminal = never_leaving(dynamics) & ~pays
    else:
        terminal = read_terminal(value, states)
    if terminal[dynamics.choice_state].all():
        raise ProblemError(
            "terminal: every state that has transitions is terminal, so no step is ever taken."
        )
    if (unpaid := np.flatnonzero(terminal & pays)).size:
        scope.notes.append(
            "Entering a terminal state ends the episode, so the rewards for leaving "
            f"{shown(list(selection(states.names, unpaid[:7])))} are never paid."
        )
    choices = np.flatnonzero(~terminal[dynamics.choice_state])
    offsets, outcomes = gather(dynamics.outcome_offsets, choices)
    successor = dynamics.successor[outcomes]
    successor[np.append(terminal, True)[successor]] = len(states)
    return replace(
        dynamics,
        choice_state=dynamics.choice_state[choices],
        choice_action=dynamics.choice_action[choices],
        outcome_offsets=offsets,
        successor=successor,
        probability=dynamics.probability[outcomes],
        reward=dynamics.reward[outcomes],
        reward_sd=dynamics.reward_sd[outcomes],
        terminal=terminal,
    )


def read_terminal(value: Any, states: Axis) -> Mask:
    """From one state, a list of states, or true or false for each state."""
    if isinstance(value, dict):
        raise unexpected("terminal", value, 'a list of states, or "absorbing"')
    items = value if isinstance(value, list) else [value]
    if len(items) == len(states) and all(isinstance(item, bool | np.bool_) for item in items):
        if states.unordered:
            raise ProblemError("terminal: the states are in no stated order, so name them.")
        return np.array(items, dtype=bool)
    terminal = np.zeros(len(states), dtype=bool)
    for item in items:
        position = states.position("terminal", item)
        if terminal[position]:
            raise ProblemError(
                f"terminal: {states.label(position)} appears twice. List each terminal state "
                "once, or give true or false for every state."
            )
        terminal[position] = True
    return terminal


def read_first_state(value: Any, dynamics: Dynamics, scope: Scope) -> Numbers:
    """The `start` key. An episode that would begin in a terminal state has no steps to count."""
    start = read_start(value, dynamics.states, scope)
    terminal = dynamics.terminal
    if terminal is None or not start.support[terminal].any():
        return start
    rest = 1 - start[terminal].exact().sum()
    if not start.floats[~terminal].any():
        raise ProblemError("start: every episode would begin in a terminal state.")
    scope.notes.append("Episodes that `start` would begin in a terminal state are left out.")
    return start * Numbers.of([1 / rest, 0], scope.values)[terminal.astype(np.int8)]


def terminal_advice(dynamics: Dynamics, stuck: Mask, has_start: bool) -> str:
    """The key to add if runs end at these states, which never leave, or else never get there."""
    entered = dynamics.having(dynamics.successor[dynamics.successor != dynamics.outcome_state])
    if not has_start and not (stuck & entered).any() and not stuck.all():
        first = _toml_name(dynamics.states, int(np.argmin(stuck)))
        return (
            "If runs never get there, say where they begin, as in "
            f"`start = {first}`, and the states out of reach are dropped."
        )
    terminal = stuck if dynamics.terminal is None else stuck | dynamics.terminal
    positions = np.flatnonzero(terminal).tolist()
    names = [_toml_name(dynamics.states, position) for position in positions[:_LISTED]]
    value = f"[{', '.join(names)}{', …' * (len(positions) > _LISTED)}]"
    pays = paying(dynamics)
    if len(positions) > 8 and np.array_equal(terminal, never_leaving(dynamics) & ~pays):
        value = '"absorbing"' if dynamics.terminal is None else value
    start = "" if has_start else ', and where they begin, as in `start = "uniform"`'
    unpaid = " The rewards for staying there are then never paid." * bool((stuck & pays).any())
    return f"If episodes end there, add `terminal = {value}`{start}.{unpaid}"


def _toml_name(states: Axis, position: int) -> str:
    name = states.names[position]
    number = name.isascii() and name.isdigit() and name == str(int(name[:18]))
    return name if number else json.dumps(name, ensure_ascii=not name.isprintable())
