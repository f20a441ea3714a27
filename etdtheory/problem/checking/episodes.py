"""Episodes, joined into one continuing task by an added state that leads back to the start."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from etdtheory.algebra.groups import Indices, gather
from etdtheory.algebra.numbers import Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.model import Problem
from etdtheory.problem.values.names import Numbered, selection


def joined(problem: Problem, used: NDArray[np.bool_] | None = None) -> Problem:
    """Takes a draft in which the successor N ends an episode.

    A continuing task keeps its states, unless it has a start and some of them have no transitions,
    or `used` marks only some.
    """
    N, start = problem.n_states, problem.start
    episodic = problem.successor.max(initial=0) == N
    if start is None and episodic:
        raise ProblemError("Some transitions end the episode, so the problem needs `start`.")
    if start is None or (not episodic and np.diff(problem.choice_offsets).all()):
        if used is None or used.all():
            _check_acting(problem, np.ones(N, dtype=bool))
            return problem
        reached = np.append(used, True)
    else:
        reached = _reached(problem, start)
    _check_acting(problem, reached[:N])
    problem = _restricted(problem, reached)
    return _with_end(problem, problem.start) if episodic and problem.start else problem


def _restricted(problem: Problem, reached: NDArray[np.bool_]) -> Problem:
    kept = np.flatnonzero(reached[:-1])
    position = (np.cumsum(reached) - 1).astype(problem.successor.dtype)
    # An action that neither policy takes goes too, if it can lead to a dropped state.
    inside = np.logical_and.reduceat(reached[problem.successor], problem.outcome_offsets[:-1])
    choices = np.flatnonzero(reached[problem.choice_state] & inside)
    offsets, outcomes = gather(problem.outcome_offsets, choices)
    return replace(
        problem,
        states=selection(problem.states, kept),
        choice_state=position[problem.choice_state[choices]],
        choice_action=problem.choice_action[choices],
        target=problem.target[choices],
        behavior=problem.behavior[choices],
        outcome_offsets=offsets,
        successor=position[problem.successor[outcomes]],
        probability=problem.probability[outcomes],
        reward=problem.reward[outcomes],
        reward_sd=problem.reward_sd[outcomes],
        gamma=problem.gamma[kept],
        lambda_=problem.lambda_[kept],
        interest=problem.interest[kept],
        features=problem.features.rows(kept),
        start=None if problem.start is None else problem.start[kept],
        kept=kept,
        dropped=selection(problem.states, np.flatnonzero(~reached)),
    )


def _with_end(problem: Problem, start: Numbers) -> Problem:
    def extended(numbers: Numbers, value: int, size: int = 1) -> Numbers:
        if numbers.is_constant and numbers[0].exact()[0] == value:
            return numbers.broadcast(len(numbers) + size)
        return Numbers.concatenate([numbers, Numbers.constant(value, size)])

    def appended(array: Indices, last: object) -> Indices:
        return np.append(array, np.asarray(last, dtype=array.dtype))

    end, first = problem.n_states, np.flatnonzero(start.support)
    states, features, name = problem.states, problem.features, "end"
    while name in states:
        name = f"({name})"
    return replace(
        problem,
        states=Numbered(states.numbers, name) if isinstance(states, Numbered) else (*states, name),
        choice_state=appended(problem.choice_state, end),
        choice_action=appended(problem.choice_action, 0),
        target=extended(problem.target, 1),
        behavior=extended(problem.behavior, 1),
        outcome_offsets=appended(problem.outcome_offsets, len(problem.successor) + len(first)),
        successor=appended(problem.successor, first),
        probability=Numbers.concatenate([problem.probability, start[first]]),
        reward=extended(problem.reward, 0, len(first)),
        reward_sd=extended(problem.reward_sd, 0, len(first)),
        gamma=extended(problem.gamma, 0),
        lambda_=extended(problem.lambda_, 0),
        interest=extended(problem.interest, 0),
        features=replace(
            features,
            shape=(end + 1, features.shape[1]),
            offsets=appended(features.offsets, features.offsets[-1]),
        ),
        start=extended(start, 0),
        end=end,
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
