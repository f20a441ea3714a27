"""Dynamics from arrays: `P` by state and action, `P` by listed pair, or two Markov chains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import Indices, index_type, offsets_of, owners
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import CHAINS, Draft, Vectors
from etdtheory.problem.values.forms import layouts
from etdtheory.problem.values.mdp import Dynamics, Mask
from etdtheory.problem.values.names import Axis, is_integer, numbered, read_axis
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.sheet import Sheet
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
    available = (grid.offsets[1:] > grid.offsets[:-1])[rows] & ~forbidden.ravel()
    state, action = np.divmod(available.nonzero()[0].astype(rows.dtype), A)
    rows = rows[available]
    table = grid.distributions(scope, rows if by_action or not available.all() else None)

    choice, depth, paying = owners(table.offsets), len(shape_of(R)), None
    if depth < 2:
        reward, paying = _by_state(R, states, state[choice], scope)
    elif depth == 2 and not (sparse.issparse(R) and R.shape == (N * A, N)):
        place = (state, action) if rewarded[0] is states else (action, state)
        reward = read_grid("R", R, rewarded, scope).table().at(*place)[choice]
    else:
        reward = read_grid("R", R, axes, scope).table().at(rows[choice], table.columns)
    return _dynamics([states, actions], state, action, table, reward, paying)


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
    return _dynamics([states, actions], state[order], action[order], table, reward)


def _dynamics(
    axes: Sequence[Axis], state: Indices, action: Indices, outcomes: NumberMatrix, reward: Numbers,
    paying: Mask | None = None,
) -> Dynamics:  # fmt: skip
    """`outcomes` has a row of probabilities for each choice. Arrays give rewards no noise."""
    parts = outcomes.offsets, outcomes.columns, outcomes.values
    no_noise = Numbers.constant(0, len(reward))
    return Dynamics(state, action, *parts, reward, no_noise, axes[0], axes[1], paying)


def _by_state(R: object, states: Axis, state: Indices, scope: Scope) -> tuple[Numbers, Mask | None]:
    """The rewards of outcomes from these states, and which states pay if `R` is a vector."""
    rewards = read_vector("R", R, states, scope)
    return rewards[state], rewards.support if shape_of(R) else None


def _positions(key: str, draft: Draft, count: int, size: int) -> Indices:
    value = draft.get(key)
    items: Any = value.tolist() if isinstance(value, np.ndarray) else value
    whole = isinstance(items, list) and len(items) == count and all(map(is_integer, items))
    if not whole or min(items) < 0 or max(items) >= size:
        raise unexpected(
            key, value, f"{count} whole numbers from 0 to {size - 1}, one per row of P"
        )
    return np.array(items, dtype=index_type(size))


def plain_chains(draft: Draft) -> Draft:
    """Plain values for the chains and rewards. A labelled `target_chain` may supply `states`."""
    plain: Draft = {}
    states = read_axis("state", draft.get("states"))
    for key in (*CHAINS, "R"):
        value = draft.get(key)
        if isinstance(value, Vectors):
            plain[key] = value.rows
        elif isinstance(value, Sheet):
            numbers = numbered("state", len(value.rows))
            named = isinstance(value.labels, list) and set(value.labels) != set(numbers.names)
            if states is None and named and key == "target_chain":
                states = read_axis("state", plain.setdefault("states", value.labels))
            plain[key] = value.value(key, states or numbers, states or numbers)
    return plain


def from_chains(draft: Draft, scope: Scope) -> tuple[Dynamics, list[NumberMatrix]]:
    """The action is the next state. Gives the two chains too, which are the policies."""
    shape = shape_of(draft["target_chain"])
    if len(shape) != 2:
        raise unexpected("target_chain", draft["target_chain"], "a square matrix")
    states = read_axis("state", draft.get("states")) or numbered("state", shape[0])
    axes = [states, replace(states, kind="next state", partial=True)]
    chains = [read_probabilities(k, draft[k], axes, scope).distributions(scope) for k in CHAINS]
    target, behavior = (
        sparse.csr_array((np.ones(len(c.columns), bool), c.columns, c.offsets), shape=c.shape)
        for c in chains
    )
    either = target + behavior
    state, following = owners(either.indptr), either.indices
    R, paying = draft.get("R", 0), None
    if len(shape_of(R)) < 2:
        reward, paying = _by_state(R, states, state, scope)
    else:
        reward = read_grid("R", R, axes, scope).table().at(state, following)
    K = len(state)
    offsets = offsets_of(np.ones(K, dtype=np.int32))
    certain = NumberMatrix((K, len(states)), offsets, following, Numbers.constant(1, K))
    return _dynamics(axes, state, following, certain, reward, paying), chains
