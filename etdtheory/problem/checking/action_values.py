"""The problem whose states are state-action pairs, and whose values are q_π.

From a pair, one "action" picks both the outcome and the action taken next. Each policy gives it
the outcome's probability times its own for that next action, so the ratio is ρ(s', a').
"""

from typing import Any

import numpy as np

from etdtheory.algebra.groups import Indices, gather, index_type, owners
from etdtheory.algebra.numbers import Numbers
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.mdp import Dynamics, Mdp, mdp_of, picked
from etdtheory.problem.values.names import Axis
from etdtheory.problem.values.per_state import evaluated
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import check_order, shape_of


def over_pairs(mdp: Mdp) -> Mdp:
    """Takes and gives an MDP whose episodes are not yet joined."""
    K, A = len(mdp.target), len(mdp.actions)
    # The end of an episode has one choice, numbered K, which both policies take for certain.
    offsets, following = gather(np.append(mdp.choice_offsets, K + 1), mdp.successor)
    outcome = owners(offsets)
    pair = mdp.outcome_choice[outcome]
    rank = outcome - mdp.outcome_offsets[pair]
    target, behavior = (
        mdp.probability[outcome] * Numbers.concatenate([policy, Numbers.of([1])])[following]
        for policy in (mdp.target, mdp.behavior)
    )
    endings = [f"then {action}" for action in mdp.actions] + ["the end"]
    moves = (f"outcome {k}, {ending}" for k in range(rank.max() + 1) for ending in endings)
    own, size = mdp.dynamics, len(outcome)
    states, actions = own.states.arguments, own.actions.arguments
    choices = list(zip(own.choice_state.tolist(), own.choice_action.tolist(), strict=True))
    pairs = [(states[s], actions[a]) for s, a in choices]
    dynamics = Dynamics(
        states=Axis("pair", tuple(f"({s}, {a})" for s, a in pairs), labels=pairs),
        actions=Axis("action", tuple(moves)),
        choice_state=pair,
        choice_action=rank * (A + 1) + np.append(mdp.choice_action, A)[following],
        outcome_offsets=np.arange(size + 1, dtype=index_type(size + 1)),
        successor=following.astype(index_type(K + 1)),
        probability=Numbers.constant(1, size),
        **picked(mdp, "reward reward_sd", outcome),
    )
    state = mdp.choice_state
    return mdp_of(
        dynamics,
        target=target,
        behavior=behavior,
        pair_target=mdp.target,
        pair_behavior=mdp.behavior,
        **picked(mdp, "gamma lambda_ interest", state),
        start=None if mdp.start is None else mdp.start[state] * mdp.behavior,
    )


def features_by_pair(value: Any, own: Dynamics, pairs: Axis, kept: Indices | None) -> Any:
    """A row for each available pair of the user's own states, from the other ways to give them.

    Those are a function of state and action, a table [state][action][feature], a row for every
    pair whether available or not, and a row for each pair of the `kept` states.
    """
    if callable(value):
        return private_copy("features", evaluated(lambda pair: value(*pair), pairs))
    if isinstance(value, Sheet):
        value = value.value("features", pairs)
    shape = shape_of(value)
    if shape and not isinstance(value, dict):
        check_order("features", [own.states, own.actions])
    N, A, K = len(own.states), len(own.actions), len(pairs)
    if shape[:2] == (N, A) and len(shape) == 3 and isinstance(value, np.ndarray):
        return value[own.choice_state, own.choice_action]
    if shape[:2] == (N, A) and len(shape) == 3 and isinstance(value, list):
        value = [row for rows in value if isinstance(rows, list) and len(rows) == A for row in rows]
        shape = shape_of(value)
    if not shape or shape[0] == K or isinstance(value, dict):
        return value
    if shape[0] == N * A:
        rows = own.choice_state.astype(np.int64) * A + own.choice_action
    elif kept is not None and shape[0] == (inside := np.isin(own.choice_state, kept)).sum():
        rows = np.maximum(np.cumsum(inside) - 1, 0)  # The other pairs are dropped, rows and all.
    else:
        return value
    return [value[row] for row in rows] if isinstance(value, list) else value[rows]
