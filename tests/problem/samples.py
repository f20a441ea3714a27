"""Small problems and helpers that the tests of the readers share."""

from fractions import Fraction

import numpy as np
import pytest

from etdtheory import Problem, ProblemError, analyze

RECORDS = {
    "states": ["a", "b"],
    "actions": ["stay", "go"],
    "transitions": [
        {"from": "a", "action": "stay", "to": "a"},
        {"from": "a", "action": "go", "to": "b", "p": "2/3", "reward": 1},
        {"from": "a", "action": "go", "to": "a", "p": "1/3", "reward": -1},
        {"from": "b", "action": "stay", "to": "b"},
        {"from": "b", "action": "go", "to": "a", "reward": 0.5},
    ],
    "target": [[0.25, 0.75], [0, 1]],
    "behavior": [0.5, 0.5],
    "gamma": [0.9, 0.5],
    "features": [[1, 0], [0.1, 2]],
}
P = [[[1, 0], ["1/3", "2/3"]], [[0, 1], [1, 0]]]
R = [[[0, 0], [-1, 1]], [[0, 0], [0.5, 0]]]
SHARED = {key: RECORDS[key] for key in ("target", "behavior", "gamma", "features")}
EPISODES = {
    "states": ["far", "a", "b", "goal"],
    "transitions": [
        {"from": "far", "action": "on", "to": "a"},
        {"from": "a", "action": "on", "to": "b"},
        {"from": "a", "action": "back", "to": "far"},
        {"from": "b", "action": "on", "to": "goal", "terminated": True, "reward": 2},
    ],
    "start": {"a": 0.75, "b": 0.25},
    "target": [1, 0],
    "behavior": [1, 0],
    "gamma": 1,
    "interest": [9, 1, 2, 9],
    "features": [[9], [1], [2], [9]],
}


def records(**changes):
    return Problem.from_keys(RECORDS | changes)


def chain(rows, **changes):
    """An on-policy problem whose behavior has these rows."""
    keys = {"target_chain": rows, "behavior_chain": rows, "gamma": 0.9, "features": "tabular"}
    return Problem.from_keys(keys | changes)


def exact(numbers):
    return [Fraction(int(x.p), int(x.q)) for x in numbers.exact()]


def fractions(text):
    return [Fraction(word) for word in text.split()]


def outcomes(problem):
    """(state, action, successor, probability, reward), sorted."""
    action = problem.choice_action[problem.outcome_choice]
    columns = (problem.outcome_state.tolist(), action.tolist(), problem.successor.tolist())
    return sorted(zip(*columns, exact(problem.probability), exact(problem.reward), strict=True))


def dense_model(problem):
    """I − PΓ and r of the target policy, whose solution is v."""
    N, state = problem.n_states, problem.outcome_state
    weight = problem.target.floats[problem.outcome_choice] * problem.probability.floats
    P = np.zeros((N, N))
    np.add.at(P, (state, problem.successor), weight)
    return np.eye(N) - P * problem.gamma.floats, np.bincount(state, weight * problem.reward.floats)


def values(problem):
    """v at each state but `end`."""
    return analyze(problem).values[: problem.end].tolist()


def refusal(function, *arguments, **keys):
    with pytest.raises(ProblemError) as caught:
        function(*arguments, **keys)
    return str(caught.value)
