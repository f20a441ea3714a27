"""Small problems whose answers are known by hand."""

import numpy as np
from scipy import sparse

import etdtheory as etd

FIVE_STATE = np.array([4655 / 2049, 620 / 683, 83 / 683])
"""θ*, computed in exact arithmetic for the chain of Sutton, Mahmood and White (2016)."""


def coin(R=(1, 3), features=((1, 0), (0, 1)), chance=0.5, gamma=0, **more):
    """On-policy, each state drawn afresh. With γ = 0 and tabular features, θ* = R."""
    row = [1 - chance, chance]
    return etd.Problem.from_arrays(
        [[row], [row]], list(R), target=[1], behavior=[1], features=features, gamma=gamma, **more
    )


def ring(states):
    """One step forward each time from state 0, with all the reward at the last: θ* = 1."""
    forward = sparse.csr_array((np.ones(states), np.roll(range(states), -1), range(states + 1)))
    first = np.eye(1, states)[0]
    same = {"target": [1], "behavior": [1], "features": np.ones((states, 1)), "gamma": 0}
    return etd.Problem.from_arrays(
        [forward], states * first[::-1], layout="action-first", start=first, **same
    )


def uneven():
    """θ* = 10580/5669 (computed). Every quantity differs between its two states."""
    return etd.Problem.from_arrays(
        [[[1, 0], [0, 1]], [[1, 0], [0, 1]]],
        [[0, 1], [0, 1]],
        target=[0.25, 0.75],
        behavior=[0.5, 0.5],
        features=[[1], [2]],
        gamma=[0.5, 0.9],
        lambda_=[0.25, 0.5],
        interest=[1, 2],
    )
