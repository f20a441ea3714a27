"""Episodes: the states where they end, and the added state that joins them into a continuing task.

The states that no run reaches are dropped on the way.
"""

import json
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from etdtheory.algebra.groups import Indices, offsets_of
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.mdp import Dynamics, Mask, Mdp, picked
from etdtheory.problem.values.names import Axis, Numbered, selection
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.per_state import is_word, read_start

_LISTED = 40
"""The most terminal states that a piece of advice names."""


def is_episodic(mdp: Mdp) -> bool:
    return bool(mdp.successor.max(initial=0) == mdp.n_states)


def visited_states(mdp: Mdp, keep: bool) -> Mask | None:
    """The states that runs from the start can visit, or None if all states count.

    The target adds some only where coverage fails. They stay, since its values depend on them.
    With `keep`, all states count in a continuing task in which each has transitions.
    """
    N, start, episodic = mdp.n_states, mdp.start, is_episodic(mdp)
    if start is None and episodic:
        raise ProblemError(
            "Some transitions end the episode, so the problem needs `start`: the state where "
            'episodes begin, a distribution, or "uniform".'
        )
    if start is None or (keep and not episodic and np.diff(mdp.choice_offsets).all()):
        return None
    taken = (mdp.behavior.support | mdp.target.support)[mdp.outcome_choice]
    # The added state N leads to the start.
    first = np.flatnonzero(start.support)
    counts = np.append(np.bincount(mdp.outcome_state[taken], minlength=N), len(first))
    heads = np.append(mdp.successor[taken], first)
    graph = sparse.csr_array((np.ones(len(heads)), heads, offsets_of(counts)), shape=(N + 1, N + 1))
    reached = np.zeros(N + 1, dtype=bool)
    reached[breadth_first_order(graph, N, return_predecessors=False)] = True
    return reached[:N]


def joined(mdp: Mdp, visited: Mask | None) -> Mdp:
    """On the visited states, with `end` after them if there are episodes."""
    episodic = is_episodic(mdp)
    if visited is None or (visited.all() and not episodic):
        return mdp
    mdp = _restricted(mdp, np.append(visited, True))
    return _with_end(mdp, mdp.start) if episodic and mdp.start else mdp


def joined_rows(table: NumberMatrix, mdp: Mdp) -> NumberMatrix:
    """From a row for each of the user's own states, a row for each state of a joined MDP."""
    table = table if mdp.kept is None else table.rows(mdp.kept)
    if mdp.end is None:
        return table
    offsets = np.append(table.offsets, table.offsets[-1:])
    return replace(table, shape=(mdp.n_states, table.shape[1]), offsets=offsets)


def _restricted(mdp: Mdp, reached: Mask) -> Mdp:
    kept = np.flatnonzero(reached[:-1])
    # An action that neither policy takes goes too, if it can lead to a dropped state.
    inside = np.logical_and.reduceat(reached[mdp.successor], mdp.outcome_offsets[:-1])
    choices = np.flatnonzero(reached[mdp.choice_state] & inside)
    return replace(
        mdp,
        **mdp.only(choices, np.cumsum(reached) - 1),
        **picked(mdp, "target behavior", choices),
        **picked(mdp, "gamma lambda_ interest", kept),
        states=selection(mdp.states, kept),
        start=None if mdp.start is None else mdp.start[kept],
        kept=kept,
        dropped=selection(mdp.states, np.flatnonzero(~reached)),
    )


def _with_end(mdp: Mdp, start: Numbers) -> Mdp:
    def extended(numbers: Numbers, value: int, size: int = 1) -> Numbers:
        if numbers.is_constant and numbers[0].exact()[0] == value:
            return numbers.broadcast(len(numbers) + size)
        return Numbers.concatenate([numbers, Numbers.constant(value, size)])

    def appended(array: Indices, last: object) -> Indices:
        return np.append(array, np.asarray(last, dtype=array.dtype))

    end, first = mdp.n_states, np.flatnonzero(start.support)
    states, name = mdp.states, "end"
    while name in states:
        name = f"({name})"
    return replace(
        mdp,
        states=Numbered(states.numbers, name) if isinstance(states, Numbered) else (*states, name),
        choice_state=appended(mdp.choice_state, end),
        choice_action=appended(mdp.choice_action, 0),
        target=extended(mdp.target, 1),
        behavior=extended(mdp.behavior, 1),
        outcome_offsets=appended(mdp.outcome_offsets, len(mdp.successor) + len(first)),
        successor=appended(mdp.successor, first),
        probability=Numbers.concatenate([mdp.probability, start[first]]),
        reward=extended(mdp.reward, 0, len(first)),
        reward_sd=extended(mdp.reward_sd, 0, len(first)),
        gamma=extended(mdp.gamma, 0),
        lambda_=extended(mdp.lambda_, 0),
        interest=extended(mdp.interest, 0),
        start=extended(start, 0),
        end=end,
    )


def never_leaving(dynamics: Dynamics) -> Mask:
    """The states whose transitions, if they have any, all lead back to themselves."""
    state = dynamics.outcome_state
    return ~dynamics.having(state[dynamics.successor != state])


def paying(dynamics: Dynamics) -> Mask:
    paid = dynamics.reward.support | dynamics.reward_sd.support
    pays = dynamics.having(dynamics.outcome_state[paid])
    return pays if dynamics.paying is None else pays | dynamics.paying


def ended_at(value: object, dynamics: Dynamics, scope: Scope) -> Dynamics:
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
    position = np.where(np.append(terminal, True), len(states), np.arange(len(states) + 1))
    return replace(dynamics, **dynamics.only(choices, position), terminal=terminal)


def read_terminal(value: object, states: Axis) -> Mask:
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


def read_first_state(value: object, dynamics: Dynamics, scope: Scope) -> Numbers:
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
