"""Analyses that between them take every branch of the checker."""

from fractions import Fraction

import etdtheory as etd
from tests.random_problems import random_problem

TWO = etd.load("two-state")
SMALL = random_problem(3, states=2)
OWN = etd.Algorithm(
    "mine",
    follow_on=lambda pi, mu: pi,
    eligibility=lambda pi, mu: mu,
    update=lambda pi, mu: pi + mu,
)
EPISODES = etd.Problem.from_keys(
    {
        "P": [[[0, 1, 0], [0, 0.5, 0.5]], [[1, 0, 0], [0, 0, 1]], [[0, 0, 0], [0, 0, 0]]],
        "R": [[1, 0], [2, 3], [0, 0]],
        "terminal": [2],
        "start": 0,
        "target": [0.25, 0.75],
        "behavior": "uniform",
        "features": [[1], [2], [0]],
        "gamma": 1,
        "lambda": 0.5,
    }
)
PAID = {"target_chain": [[0, 1], [0, 1]], "behavior_chain": [[0.5, 0.5]] * 2, "features": [1, 2]}
SINGULAR = etd.Problem.from_keys(PAID | {"R": 1, "gamma": Fraction(5, 6)})

CASES = {
    "definite": (SMALL, "etd"),
    "one feature": (SINGULAR, "etd"),
    "dependent features": (SMALL.replace(features=[[1, 1, 2], [2, 0, 2]]), "etd"),
    "no features": (TWO.replace(features=[0, 0]), "etd"),
    "indefinite": (SINGULAR.replace(gamma=0.9), "td"),
    "no solution": (SINGULAR, "td"),
    "many solutions": (SINGULAR.replace(R=0), "td"),
    "not zero off W": (SINGULAR.replace(features="tabular", interest=[1, 0]), "etd(beta=0)"),
    "no termination": (TWO.replace(gamma=1), "etd"),
    "F lasts": (TWO, "etd(beta=1)"),
    "e lasts": (TWO.replace(lambda_=1), etd.Algorithm("big", eligibility=lambda pi, mu: 2)),
    "reducible": (TWO.replace(behavior=[0, 1]), "etd"),
    "uncovered": (SMALL.replace(behavior=[1, 0], features=[1, 2]), "etd"),
    "episodes": (EPISODES, "td"),
    "action values": (EPISODES.action_values([[1], [2], [3], [-1]]), "tree-backup"),
    "window": (SINGULAR, "etd(window=2, ceiling=1.5, beta=0.5)"),
    "abtd": (EPISODES, "abtd(xi=1.5)"),
    "own": (EPISODES, OWN),
}


def certificate_of(name):
    return etd.analyze(*CASES[name]).certificate().to_dict()
