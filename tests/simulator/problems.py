"""Problems for each of the kernel's layouts of features."""

from functools import cache

import numpy as np

import etdtheory as etd
from tests.random_problems import random_problem

LAYOUTS = ("narrow", "dense", "sparse")


@cache
def with_layout(layout):
    if layout != "sparse":
        return random_problem(1, states=6, features=3 if layout == "narrow" else 19)
    # Three features a state out of 203, in a chain that comes back to them.
    rng = np.random.default_rng(2)
    features = np.zeros((30, 203))
    for row in features[1:]:
        row[rng.choice(203, 3, replace=False)] = rng.integers(1, 4, 3)
    return random_problem(3, states=30, sparse=True, features=2).replace(
        features=features, gamma=0.9, lambda_=rng.choice([0.5, 0.75], 30), interest=[0, 1, 2] * 10
    )


def uneven(**changes):
    """Two states with nothing constant, which tells γ_t from γ_{t+1} and ρ_t from ρ_{t−1}."""
    keys = {
        "P": [[[1, 0], [0, 1]]] * 2,
        "R": [[0, 1], [0, 1]],
        "target": [0.25, 0.75],
        "behavior": [0.5, 0.5],
        "gamma": [0.5, 0.9],
        "lambda_": [0.25, 0.5],
        "interest": [1, 2],
        "features": [[1], [2]],
    }
    return etd.Problem.from_arrays(**keys | changes)


def two_rewards():
    """`go` reaches b by two outcomes, with rewards 4 and 0 ± 2. The behavior never takes `wait`."""
    transitions = [
        {"from": "a", "action": "go", "to": "b", "p": 0.2, "reward": 4},
        {"from": "a", "action": "go", "to": "b", "p": 0.6, "reward_sd": 2},
        {"from": "a", "action": "go", "to": "a", "p": 0.2, "reward": -1},
        {"from": "a", "action": "wait", "to": "a"},
        {"from": "b", "action": "go", "to": "a"},
    ]
    return etd.Problem.from_keys(
        {
            "transitions": transitions,
            "target": [1, 0],
            "behavior": [1, 0],
            "gamma": 0.5,
            "features": "tabular",
        }
    )


def two_steps(**changes):
    """Every episode is a, b, and pays 1 at its end. So d(end) = 1/3."""
    transitions = [
        {"from": "a", "action": "go", "to": "b"},
        {"from": "b", "action": "go", "terminated": True, "reward": 1},
    ]
    keys = {"transitions": transitions, "start": "a", "gamma": 0.5, "features": "tabular"}
    return etd.Problem.from_keys(keys | {"target": [1], "behavior": [1]} | changes)
