"""A model estimated from logged transitions, by counting."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.sources.log import Log, read_log
from etdtheory.problem.sources.resets import Seams
from etdtheory.problem.values.draft import POLICIES, draft_of, stated_notes
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.parameters import read_parameters, scope_of
from etdtheory.problem.values.policies import plain_policy, policy_table
from etdtheory.problem.values.tables import shape_of

_ENDS = 'If episodes end where it stops, add `terminal = "absorbing"`.'


def estimated_keys(
    columns: Mapping[str, Any],
    given: Mapping[str, Any],
    discretize: Callable[[Any], Any] | None = None,
    untried: str = "refuse",
    autoreset: bool | None = None,
) -> dict[str, Any]:
    """The keys of the estimated problem, with the user's own `given` keys among them."""
    if untried not in ("refuse", "renormalize"):
        raise unexpected("untried", untried, "'refuse' or 'renormalize'")
    keys = {key: value for key, value in draft_of(given).items() if value is not None}
    log = read_log(columns, keys, discretize, autoreset)
    N, A = len(log.states), len(log.actions)
    successor = np.where(log.terminated, N, log.following)
    alive = _alive(log.state, successor, N)
    used = alive[successor]
    if not used.any():
        raise ProblemError(f"The log neither ends an episode nor returns to a state. {_ENDS}")
    pair = log.state[used] * A + log.action[used]
    visits = np.bincount(pair, minlength=N * A).reshape(N, A)
    notes = [
        f"The model is estimated from {used.sum():,} logged transitions, with as few as "
        f"{visits[visits > 0].min():,} for a state and action. Every answer and bound is about "
        "that model, not the real task."
    ]
    if not used.all():
        notes.append(f"Logged transitions into dead ends were left out: {(~used).sum():,}. {_ENDS}")

    log = replace(log, states=replace(log.states, spare=visits.sum(axis=1) == 0))
    parameters = read_parameters(keys.get("parameters", {}))
    scope = scope_of(parameters, free=tuple(parameters))
    for key in POLICIES:
        policy = plain_policy(key, keys.get(key), log.states, log.actions, scope)
        if shape_of(policy):
            keys[key] = _on_tried(key, policy, log, visits > 0, untried, scope, notes)
    if "behavior" not in keys:
        keys["behavior"] = visits / np.maximum(visits.sum(axis=1, keepdims=True), 1)
        notes.append("The behavior policy is the logged frequency of each action.")
    keys.pop("terminal", None)  # The log's transitions into those states now end episodes.
    if "start" not in keys:
        keys["start"] = _start(log, alive)
    transitions = _outcomes(pair, successor[used], log.reward[used], visits)
    for field, axis in (("from", log.states), ("to", log.states), ("action", log.actions)):
        if axis.labels is not None:
            transitions[field] = [axis.names[k] for k in transitions[field].tolist()]
    return keys | {
        "states": log.states.labels or len(log.states),
        "actions": log.actions.labels or len(log.actions),
        "transitions": transitions,
        "notes": [*notes, *stated_notes(keys)],
    }


def _alive(state: Indices, successor: Indices, N: int) -> Mask:
    """The states from which the log goes on for ever or ends an episode, which is state N."""
    graph = sparse.csr_array((np.ones(len(state)), (state, successor)), shape=(N + 1, N + 1))
    component = connected_components(graph, connection="strong")[1]
    on_cycle = state[component[state] == component[successor]]
    edges = (np.append(successor, np.full(len(on_cycle), N)), np.append(state, on_cycle))
    backwards = sparse.csr_array((np.ones(len(edges[0])), edges), shape=graph.shape)
    alive = np.zeros(N + 1, dtype=bool)
    alive[breadth_first_order(backwards, N, return_predecessors=False)] = True
    return alive


def _outcomes(pair: Indices, successor: Indices, reward: Floats, visits: Indices) -> dict[str, Any]:
    """The frequency of each outcome, with the mean and standard deviation of its rewards."""
    N, A = visits.shape
    distinct, first, inverse, counts = np.unique(
        pair * (N + 1) + successor, return_index=True, return_inverse=True, return_counts=True
    )
    # Taken from the first reward, so that a constant one stays exact.
    shifted = reward - reward[first][inverse]
    mean = np.bincount(inverse, shifted) / counts
    pair, successor = np.divmod(distinct, N + 1)
    return {
        "from": pair // A,
        "action": pair % A,
        "to": np.where(successor < N, successor, pair // A),
        "terminated": successor == N,
        "p": counts / visits.ravel()[pair],
        "reward": reward[first] + mean,
        "reward_sd": np.sqrt(np.bincount(inverse, (shifted - mean[inverse]) ** 2) / counts),
    }


def _on_tried(
    key: str, value: object, log: Log, tried: Mask, untried: str, scope: Scope, notes: list[str]
) -> Any:
    """The policy, if it keeps to logged actions. Otherwise it is refused or confined to them."""
    table = policy_table(key, value, log.states, log.actions, scope)
    policy = table.floats.toarray()
    lacking = (policy > 0) & ~tried & tried.any(axis=1, keepdims=True)
    if not lacking.any():
        return value
    states = lacking.any(axis=1).sum()
    if untried == "refuse":
        state, action = np.argwhere(lacking)[0]
        raise ProblemError(
            f"{key}: in {states:,} of the states it takes an action that the log never tried, "
            f"such as {log.actions.label(action)} in {log.states.label(state)}. Log more, use "
            "coarser states, or pass untried='renormalize' to keep to the logged actions."
        )
    if table.values.symbolic:  # Confined, it would no longer follow its parameters.
        raise ProblemError(
            f"{key}: it takes actions that the log never tried, and a policy with parameters "
            "cannot be renormalized. Give those actions 0, or write the policy in numbers."
        )
    notes.append(f"In {states:,} of the states, the {key} policy was confined to logged actions.")
    confined = policy * tried
    confined = np.where(confined.any(axis=1, keepdims=True), confined, tried)
    total = confined.sum(axis=1, keepdims=True)
    return confined / np.where(total > 0, total, 1)


def _start(log: Log, alive: Mask) -> Floats:
    """Where the logged episodes begin."""
    seams = Seams.of(log.state, log.following, log.terminated | log.truncated)
    if not seams.in_order:
        raise ProblemError(
            "The log is not in order of time, so it does not show where runs start. Give `start`."
        )
    first = np.append(log.state[0], log.state[seams.after_end | seams.jumps])
    counts = np.bincount(first[alive[first]], minlength=len(log.states))
    return counts / counts.sum()
