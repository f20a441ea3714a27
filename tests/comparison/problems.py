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


def rare_reward():
    """One state with γ = 1/2, whose mean reward is 2 − 1e-9. So θ* is 4, and runs go to 2."""
    stay = {"from": "s", "action": "a", "to": "s"}
    outcomes = [stay | {"p": "1 - 1e-9", "reward": 1}, stay | {"p": "1e-9", "reward": 1e9}]
    keys = {"target": "uniform", "behavior": "uniform", "features": [1], "gamma": 0.5}
    return etd.Problem.from_keys({"transitions": outcomes, **keys})


def queue(states=80):
    """It drains nine times as often as it fills, so no run sees three of its four stretches."""
    s = np.arange(states)
    P = np.eye(states)[np.c_[np.maximum(s - 1, 0), np.minimum(s + 1, states - 1)]]
    keys = {"target": [0.9, 0.1], "behavior": [0.9, 0.1], "gamma": 0.9, "start": 0}
    return etd.Problem.from_arrays(P, s + 1, features=etd.aggregation(4 * s // states), **keys)


def one_step_episodes():
    """Half of the paper's steps are restarts: C = −1/2, but a step's mean update is 1 − θ."""
    step = {"from": "s", "action": "a", "terminated": True, "reward": 1, "reward_sd": 1}
    keys = {"target": "uniform", "behavior": "uniform", "features": [1], "gamma": 1, "start": "s"}
    return etd.Problem.from_keys({"transitions": [step], **keys})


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
