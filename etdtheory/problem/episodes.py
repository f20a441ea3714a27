"""Episodes, joined into one continuing task by an added state that leads back to the start."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from etdtheory.algebra.numbers import Numbers, Table, gather
from etdtheory.errors import ProblemError
from etdtheory.problem.model import Problem
from etdtheory.problem.names import selection


def joined(problem: Problem) -> Problem:
    """Takes a draft in which the successor N ends an episode. Without one, it only checks."""
    N, start = problem.n_states, problem.start
    if not len(problem.successor) or problem.successor.max() < N:
        _check_acting(problem, np.ones(N, dtype=bool))
        return problem
    if start is None:
        raise ProblemError("Some transitions end the episode, so the problem needs `start`.")
    reached = _reached(problem, start)
    _check_acting(problem, reached[:N])
    kept = np.flatnonzero(reached[:N])
    end = len(kept)
    position = (np.cumsum(reached) - 1).astype(problem.successor.dtype)
    # An action that neither policy takes goes too, if it can lead to a dropped state.
    inside = np.logical_and.reduceat(reached[problem.successor], problem.outcome_offsets[:-1])
    choices = np.flatnonzero(reached[problem.choice_state] & inside)
    offsets, outcomes = gather(problem.outcome_offsets, choices)
    first = np.flatnonzero(start.support)

    def extended(
        numbers: Numbers, index: NDArray[np.integer], value: int, size: int = 1
    ) -> Numbers:
        if numbers.is_constant and numbers[0].exact()[0] == value:
            return numbers.broadcast(len(index) + size)
        return Numbers.concatenate([numbers[index], Numbers.constant(value, size)])

    def appended(array: NDArray[np.integer], last: object) -> NDArray[np.integer]:
        return np.append(array, np.asarray(last, dtype=array.dtype))

    features = problem.features.rows(kept)
    name = "end"
    while (taken := problem.dynamics.states.find(name)) is not None and reached[taken]:
        name = f"({name})"
    return replace(
        problem,
        states=selection(problem.states, kept, name),
        choice_state=appended(position[problem.choice_state[choices]], end),
        choice_action=appended(problem.choice_action[choices], 0),
        target=extended(problem.target, choices, 1),
        behavior=extended(problem.behavior, choices, 1),
        outcome_offsets=appended(offsets, offsets[-1] + len(first)),
        successor=appended(position[problem.successor[outcomes]], position[first]),
        probability=Numbers.concatenate([problem.probability[outcomes], start[first]]),
        reward=extended(problem.reward, outcomes, 0, len(first)),
        reward_sd=extended(problem.reward_sd, outcomes, 0, len(first)),
        gamma=extended(problem.gamma, kept, 0),
        lambda_=extended(problem.lambda_, kept, 0),
        interest=extended(problem.interest, kept, 0),
        features=Table(
            (end + 1, features.shape[1]),
            appended(features.offsets, features.offsets[-1]),
            features.columns,
            features.values,
        ),
        start=extended(start, kept, 0),
        end=end,
        kept=kept,
        dropped=selection(problem.states, np.flatnonzero(~reached)),
    )


def _reached(problem: Problem, start: Numbers) -> NDArray[np.bool_]:
    """The states that runs can visit, and then `end`.

    The target adds some only where coverage fails. They stay, since its values depend on them.
    """
    N = problem.n_states
    taken = (problem.behavior.support | problem.target.support)[problem.outcome_choice]
    first = np.flatnonzero(start.support)
    tails = np.append(problem.outcome_state[taken], np.full(len(first), N))
    heads = np.append(problem.successor[taken], first)
    graph = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(N + 1, N + 1))
    reached = np.zeros(N + 1, dtype=bool)
    reached[breadth_first_order(graph, N, return_predecessors=False)] = True
    return reached


def _check_acting(problem: Problem, visited: NDArray[np.bool_]) -> None:
    """Each visited state needs transitions, and a distribution from each policy."""
    state, label = problem.choice_state, problem.dynamics.states.label
    stuck = visited & (np.diff(problem.choice_offsets) == 0)
    if stuck.any():
        raise ProblemError(
            f"There are no transitions from {label(np.argmax(stuck))}. Add some or, if it is "
            "terminal, give the transitions that enter it as records with terminated = true."
        )
    for key, policy in (("target", problem.target), ("behavior", problem.behavior)):
        idle = visited & (np.bincount(state[policy.support], minlength=len(visited)) == 0)
        if idle.any():
            raise ProblemError(
                f"{key}, {label(np.argmax(idle))}: the probabilities sum to 0, expected 1."
            )
