"""Small problems for the theorems' tests."""

import numpy as np

import etdtheory as etd

BUDGET = 8_000_000


def chains(behavior, target=None, rewards=(1, 3), **keys):
    """The action is the next state."""
    moves = np.broadcast_to(np.eye(2), (2, 2, 2))
    keys = {"gamma": 0.5, "features": [[1], [2]]} | keys
    target = target or behavior
    return etd.Problem.from_arrays(moves, list(rewards), target=target, behavior=behavior, **keys)


def switching(chance, **keys):
    return chains([[f"1 - {chance}", chance], [chance, f"1 - {chance}"]], **keys)


def rare_reward(chance, reward):
    common = {"from": "s", "action": "a", "to": "s"}
    transitions = [
        common | {"p": f"1 - {chance}", "reward": 1},
        common | {"p": chance, "reward": reward},
    ]
    keys = {"gamma": 0.5, "target": "uniform", "behavior": "uniform", "features": [1]}
    return etd.Problem.from_keys(keys | {"transitions": transitions})


EVEN = [[0.5, 0.5]] * 2
LIGHT = chains(EVEN, [[0.4, 0.6]] * 2, lambda_=0.5)
UNDISCOUNTED = chains(EVEN, gamma=1, lambda_=0.5)
DEPENDENT = etd.load("five-state").replace(features=[[1, 1], [2, 2], [1, 1], [1, 1], [2, 2]])
"""W is the diagonal."""
RIGHT = [[0, 1]] * 2
REWARDED = chains(EVEN, RIGHT, rewards=(0, 1), gamma=0.9)
"""It is `two-state` with a reward, so F has infinite variance."""
DIVERGENT_TD = etd.load("two-state"), {"algorithm": "td", "radius": 5}


def verdicts(trial):
    return [measurement.verdict for measurement in trial.measurements]
