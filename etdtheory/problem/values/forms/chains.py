"""Dynamics from two Markov chains. The action is the next state."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import offsets_of, owners
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import CHAINS, Draft, Vectors
from etdtheory.problem.values.forms.dynamics import Dynamics
from etdtheory.problem.values.names import numbered, read_axis
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import read_grid, read_probabilities, read_vector, shape_of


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


def from_chains(draft: Draft, scope: Scope) -> tuple[Dynamics, list[Table]]:
    """Gives the two chains too, which are the policies."""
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
        by_state = read_vector("R", R, states, scope)
        reward, paying = by_state[state], by_state.support if shape_of(R) else None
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
        paying=paying,
    )
    return dynamics, chains
