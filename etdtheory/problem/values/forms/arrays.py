"""Dynamics from `P` and `R`: by state and action, or with a row for each listed pair."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import Indices, index_type, owners
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import Draft
from etdtheory.problem.values.forms import layouts
from etdtheory.problem.values.forms.dynamics import Dynamics
from etdtheory.problem.values.names import Axis, is_integer, numbered, read_axis
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.tables import read_grid, read_probabilities, read_vector, shape_of


def from_arrays(draft: Draft, scope: Scope) -> Dynamics:
    if "s_indices" in draft or "a_indices" in draft:
        return _from_pairs(draft, scope)
    P, R, layout = draft["P"], draft.get("R", 0), layouts.layout_of(draft)
    states, actions = layouts.axes_of(draft)
    N, A = len(states), len(actions)
    if layout == "action-last":
        P = layouts.action_first("P", P)
        R = layouts.action_first("R", R) if len(shape_of(R)) == 3 else R
    by_action = layout != "state-first"
    following = replace(states, kind="next state", partial=True)
    axes = [actions, states, following] if by_action else [states, actions, following]

    grid = read_probabilities("P", P, axes, scope)
    rows = np.arange(N * A, dtype=index_type(N * A))
    if by_action:
        rows = rows.reshape(A, N).T.ravel()
    if layout == "action-first" and shape_of(R) == (A, N) and A != N:
        rewarded = [actions, states]  # pymdptoolbox's vector for each action.
    else:
        rewarded = [states, actions]
    R, forbidden = layouts.without_minus_infinity(R, tuple(map(len, rewarded)))
    forbidden = forbidden if rewarded[0] is states else forbidden.T
    available = (np.diff(grid.offsets)[rows] > 0) & ~forbidden.ravel()
    state, action = np.divmod(np.flatnonzero(available).astype(rows.dtype), A)
    rows = rows[available]
    table = grid.distributions(scope, rows if by_action or not available.all() else None)

    choice, depth, paying = owners(table.offsets), len(shape_of(R)), None
    if depth < 2:
        by_state = read_vector("R", R, states, scope)
        reward, paying = by_state[state[choice]], by_state.support if depth else None
    elif depth == 2 and not (sparse.issparse(R) and R.shape == (N * A, N)):
        place = (state, action) if rewarded[0] is states else (action, state)
        reward = read_grid("R", R, rewarded, scope).table().at(*place)[choice]
    else:
        reward = read_grid("R", R, axes, scope).table().at(rows[choice], table.columns)
    return replace(_without_noise(states, actions, state, action, table, reward), paying=paying)


def _from_pairs(draft: Draft, scope: Scope) -> Dynamics:
    """QuantEcon's other layout: a row of `P` and an entry of `R` for each available pair."""
    shape = shape_of(draft["P"])
    if len(shape) != 2 or "layout" in draft:
        raise ProblemError(
            f"P: got shape {shape}. With s_indices and a_indices, index it [pair][next state], "
            "and give no layout."
        )
    pairs = numbered("pair", shape[0])
    states = read_axis("state", draft.get("states")) or numbered("state", shape[1])
    actions = read_axis("action", draft.get("actions"))
    state = _positions("s_indices", draft, len(pairs), len(states))
    action = _positions("a_indices", draft, len(pairs), len(actions or range(limits.STATES)))
    actions = actions or numbered("action", int(action.max()) + 1)
    order = np.lexsort((action, state))
    for k in order[1:][(np.diff(state[order]) == 0) & (np.diff(action[order]) == 0)][:1]:
        pair = f"{states.label(state[k])}, {actions.label(action[k])}"
        raise ProblemError(f"s_indices and a_indices list {pair} twice.")
    axes = [pairs, replace(states, kind="next state", partial=True)]
    grid = read_probabilities("P", draft["P"], axes, scope)
    R, forbidden = layouts.without_minus_infinity(draft.get("R", 0), (len(pairs),))
    order = order[((np.diff(grid.offsets) > 0) & ~forbidden)[order]]
    table = grid.distributions(scope, order)
    reward = read_vector("R", R, pairs, scope)[order[owners(table.offsets)]]
    return _without_noise(states, actions, state[order], action[order], table, reward)


def _without_noise(
    states: Axis, actions: Axis, state: Indices, action: Indices, table: Table, reward: Numbers
) -> Dynamics:
    no_noise = Numbers.constant(0, len(reward))
    return Dynamics(
        states, actions, state, action, table.offsets, table.columns, table.values, reward, no_noise
    )


def _positions(key: str, draft: Draft, count: int, size: int) -> Indices:
    value = draft.get(key)
    items: Any = value.tolist() if isinstance(value, np.ndarray) else value
    whole = isinstance(items, list) and len(items) == count and all(map(is_integer, items))
    if not whole or min(items) < 0 or max(items) >= size:
        raise unexpected(
            key, value, f"{count} whole numbers from 0 to {size - 1}, one per row of P"
        )
    return np.array(items, dtype=index_type(size))
