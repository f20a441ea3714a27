"""Episodes, joined into one continuing task by an added state that leads back to the start.

The states that no run reaches are dropped on the way.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from etdtheory.algebra.groups import Indices, gather, offsets_of
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.errors import ProblemError
from etdtheory.problem.checking.mdp import Mdp
from etdtheory.problem.values.forms.dynamics import Mask
from etdtheory.problem.values.names import Numbered, selection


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


def joined_rows(table: Table, mdp: Mdp) -> Table:
    """From a row for each of the user's own states, a row for each state of a joined MDP."""
    table = table if mdp.kept is None else table.rows(mdp.kept)
    if mdp.end is None:
        return table
    offsets = np.append(table.offsets, table.offsets[-1:])
    return replace(table, shape=(mdp.n_states, table.shape[1]), offsets=offsets)


def _restricted(mdp: Mdp, reached: Mask) -> Mdp:
    kept = np.flatnonzero(reached[:-1])
    position = (np.cumsum(reached) - 1).astype(mdp.successor.dtype)
    # An action that neither policy takes goes too, if it can lead to a dropped state.
    inside = np.logical_and.reduceat(reached[mdp.successor], mdp.outcome_offsets[:-1])
    choices = np.flatnonzero(reached[mdp.choice_state] & inside)
    offsets, outcomes = gather(mdp.outcome_offsets, choices)
    return replace(
        mdp,
        states=selection(mdp.states, kept),
        choice_state=position[mdp.choice_state[choices]],
        choice_action=mdp.choice_action[choices],
        target=mdp.target[choices],
        behavior=mdp.behavior[choices],
        outcome_offsets=offsets,
        successor=position[mdp.successor[outcomes]],
        probability=mdp.probability[outcomes],
        reward=mdp.reward[outcomes],
        reward_sd=mdp.reward_sd[outcomes],
        gamma=mdp.gamma[kept],
        lambda_=mdp.lambda_[kept],
        interest=mdp.interest[kept],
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
