"""Closed classes and the follow-on trace's reach, against a plain search of the arrays."""

import numpy as np
import pytest

from etdtheory import Problem
from etdtheory.algorithms import weights_of
from etdtheory.theory import graphs


def reached(steps, sources):
    found = set(sources)
    while more := {t for s in found for t in np.flatnonzero(steps[s]).tolist()} - found:
        found |= more
    return sorted(found)


@pytest.mark.parametrize("N", [1, 2, 3, 5, 9, 17, 32, 33, 50])
def test_few_states_and_many(N):
    rng = np.random.default_rng(N)
    states = np.arange(N)
    # A ring and a line have the longest paths.
    moves = [(states + 1) % N, np.minimum(states + 1, N - 1), *rng.integers(N, size=(4, N))]
    for move in moves:
        P = np.eye(N)[np.stack([move, rng.integers(N, size=N)], axis=1)]
        gamma, interest = rng.choice([0, 0.5], N, p=[0.1, 0.9]), states == 0
        keys = {"target": np.eye(2)[0 * states], "behavior": "uniform", "features": np.ones(N)}
        problem = Problem.from_arrays(P, gamma=gamma, interest=interest, **keys)
        for policy, steps in (problem.target, P[:, 0]), (problem.behavior, P.sum(axis=1)):
            ahead = [reached(steps, [s]) for s in range(N)]
            closed = [x for s, x in enumerate(ahead) if x[0] == s and all(s in ahead[t] for t in x)]
            assert [x.tolist() for x in graphs.closed_under(problem, policy)] == closed
        followed = graphs.followed(weights_of(problem))
        assert states[followed].tolist() == reached(P[:, 0] * gamma, [0])
