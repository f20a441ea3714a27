"""The dynamics in one shape, whichever form they came in; and the two forms made of matrices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import Indices, index_type, offsets_of, owners
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.names import Axis, is_integer, numbered, read_axis
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.tables import Grid, is_stack, read_grid, read_vector, shape_of


@dataclass(frozen=True)
class Dynamics:
    """As in `Problem`, but on the user's own states. A successor of N ends the episode."""

    states: Axis
    actions: Axis
    choice_state: Indices
    choice_action: Indices
    outcome_offsets: Indices
    successor: Indices
    probability: Numbers
    reward: Numbers
    reward_sd: Numbers
    notes: tuple[str, ...] = ()


def from_matrices(source: Mapping[str, Any], scope: Scope) -> Dynamics:
    """`P` and `R`, with the state or the action first."""
    P, R = source["P"], source.get("R", 0)
    if "s_indices" in source or "a_indices" in source:
        return _from_pairs(source, scope)
    layout = source.get("layout", "state-first")
    if not isinstance(layout, str) or layout.lower() not in ("state-first", "action-first"):
        raise unexpected("layout", layout, '"state-first" or "action-first"')
    action_first = layout.lower() == "action-first"
    states, actions = _axes(source, action_first)
    N, A = len(states), len(actions)
    following = replace(states, kind="next state", partial=True)
    axes = [actions, states, following] if action_first else [states, actions, following]

    rows = np.arange(N * A, dtype=index_type(N * A))
    if action_first:
        rows = rows.reshape(A, N).T.ravel()
    grid = read_grid("P", P, axes, scope)
    R, forbidden = _without_minus_infinity(R, (N, A))
    available = (np.diff(grid.offsets)[rows] > 0) & ~forbidden.ravel()
    state, action = np.divmod(np.flatnonzero(available).astype(rows.dtype), A)
    rows = rows[available]
    table = grid.distributions(scope, rows if action_first or not available.all() else None)

    choice = owners(table.offsets)
    depth = len(shape_of(R))
    if depth < 2:
        reward = read_vector("R", R, states, scope)[state[choice]]
    elif action_first and shape_of(R) == (A, N) and A != N:  # pymdptoolbox's list of vectors.
        reward = read_grid("R", R, [actions, states], scope).table().at(action, state)[choice]
    elif depth == 2 and not (sparse.issparse(R) and R.shape == (N * A, N)):
        reward = read_grid("R", R, [states, actions], scope).table().at(state, action)[choice]
    else:
        reward = read_grid("R", R, axes, scope).table().at(rows[choice], table.columns)
    return _without_noise(states, actions, state, action, table, reward)


def _from_pairs(source: Mapping[str, Any], scope: Scope) -> Dynamics:
    """QuantEcon's other layout: a row of `P` and an entry of `R` for each available pair."""
    shape = shape_of(source["P"])
    if len(shape) != 2 or "layout" in source:
        raise ProblemError(
            f"P: got shape {shape}. With s_indices and a_indices, index it [pair][next state], "
            "and give no layout."
        )
    pairs = numbered("pair", shape[0])
    states = read_axis("state", source.get("states")) or numbered("state", shape[1])
    actions = read_axis("action", source.get("actions"))
    state = _positions("s_indices", source, len(pairs), len(states))
    action = _positions("a_indices", source, len(pairs), len(actions or range(limits.STATES)))
    actions = actions or numbered("action", int(action.max()) + 1)
    order = np.lexsort((action, state))
    state, action = state[order], action[order]
    for k in np.flatnonzero((np.diff(state) == 0) & (np.diff(action) == 0))[:1]:
        pair = f"{states.label(state[k])}, {actions.label(action[k])}"
        raise ProblemError(f"s_indices and a_indices list {pair} twice.")
    axes = [pairs, replace(states, kind="next state", partial=True)]
    grid = read_grid("P", source["P"], axes, scope)
    table = _full_rows(grid).distributions(scope, order)
    reward = read_vector("R", source.get("R", 0), pairs, scope)[order[owners(table.offsets)]]
    return _without_noise(states, actions, state, action, table, reward)


def _without_noise(
    states: Axis, actions: Axis, state: Indices, action: Indices, table: Table, reward: Numbers
) -> Dynamics:
    no_noise = Numbers.constant(0, len(reward))
    return Dynamics(
        states, actions, state, action, table.offsets, table.columns, table.values, reward, no_noise
    )


def _positions(key: str, source: Mapping[str, Any], count: int, size: int) -> Indices:
    value = source.get(key)
    items: Any = value.tolist() if isinstance(value, np.ndarray) else value
    whole = isinstance(items, list) and len(items) == count and all(map(is_integer, items))
    if not whole or min(items) < 0 or max(items) >= size:
        raise unexpected(
            key, value, f"{count} whole numbers from 0 to {size - 1}, one per row of P"
        )
    return np.array(items, dtype=index_type(size))


def _full_rows(grid: Grid) -> Grid:
    if not (counts := np.diff(grid.offsets)).all():
        where = grid.where(int(np.argmin(counts)))
        raise ProblemError(f"{where}: the probabilities sum to 0, expected 1.")
    return grid


def _axes(source: Mapping[str, Any], action_first: bool) -> tuple[Axis, Axis]:
    P = source["P"]
    shape = shape_of(P)
    if sparse.issparse(P) and len(shape) == 2 and shape[0] % shape[1] == 0:
        A, N = shape[0] // shape[1], shape[1]
        shape = (A, N, N) if action_first else (N, A, N)
    order = "[action][state][next state]" if action_first else "[state][action][next state]"
    if len(shape) != 3:
        raise ProblemError(
            f"P: got shape {shape}, expected three indices, {order}. "
            "For a Markov chain, give `target_chain` and `behavior_chain`."
        )
    A, N = shape[:2] if action_first else shape[1::-1]
    if N != shape[2] == A or (is_stack(P) and not action_first and shape[2] != N):
        other = "state-first" if action_first else "action-first"
        raise ProblemError(
            f"P: got shape {shape}, expected {order}. Its first two axes look swapped: "
            f'swap them, or set layout = "{other}".'
        )
    states = read_axis("state", source.get("states")) or numbered("state", N)
    return states, read_axis("action", source.get("actions")) or numbered("action", A)


def _without_minus_infinity(R: Any, shape: tuple[int, int]) -> tuple[Any, Any]:
    """QuantEcon marks an unavailable action by a reward of −∞. Gives R and those marks."""
    if isinstance(R, list) and shape_of(R) == shape:
        rows = [row if isinstance(row, list) and len(row) == shape[1] else [] for row in R]
        marks = [[isinstance(r, float) and r == -np.inf for r in row] for row in rows]
        if all(rows) and any(map(any, marks)):
            return np.where(marks, 0, np.array(rows, dtype=object)).tolist(), np.array(marks)
    elif isinstance(R, np.ndarray) and R.shape == shape and (marked := np.equal(R, -np.inf)).any():
        return np.where(marked, np.zeros((), R.dtype), R), marked
    return R, np.zeros(shape, dtype=bool)


def from_chains(source: Mapping[str, Any], scope: Scope) -> tuple[Dynamics, Table, Table]:
    """Two chains, where the action is the next state. Gives the two policies too."""
    shape = shape_of(source["target_chain"])
    if len(shape) != 2:
        raise unexpected("target_chain", source["target_chain"], "a square matrix")
    states = read_axis("state", source.get("states")) or numbered("state", shape[0])
    axes = [states, replace(states, kind="next state", partial=True)]
    chains = [
        _full_rows(read_grid(key, source[key], axes, scope)).distributions(scope)
        for key in ("target_chain", "behavior_chain")
    ]
    target, behavior = (
        sparse.csr_array((np.ones(len(c.columns), bool), c.columns, c.offsets), shape=c.shape)
        for c in chains
    )
    either = target + behavior
    state, following = owners(either.indptr), either.indices
    R = source.get("R", 0)
    if len(shape_of(R)) < 2:
        reward = read_vector("R", R, states, scope)[state]
    else:
        reward = read_grid("R", R, axes, scope).table().at(state, following)
    K = len(state)
    dynamics = Dynamics(
        states=states,
        actions=axes[1],
        choice_state=state,
        choice_action=following,
        outcome_offsets=offsets_of(np.ones(K, dtype=np.int32)),
        successor=following,
        probability=Numbers.constant(1, K),
        reward=reward,
        reward_sd=Numbers.constant(0, K),
    )
    return dynamics, chains[0], chains[1]
