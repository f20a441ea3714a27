"""Every command and public function, on the smallest built-in problem."""

from collections.abc import Callable
from typing import Any

import numpy as np

import etdtheory as etd

Work = Callable[[], Any]
RUN = {"stepsize": 1e-4, "radius": 100}

COMMANDS = (
    "--help",
    "examples",
    "check two-state",
    "check two-state --symbolic",
    "matrices two-state",
    "limit two-state",
    "noise two-state",
    "scan two-state --over beta",
    "simulate two-state --stepsize 0.001 --radius 10",
    "truncation two-state",
    "theorem 3.2 two-state",
    "theorem 3.8 two-state",
    "verify two-state",
    "verify two-state --report report.html",
)
"""`explore` is left out: it serves until it is stopped."""


def functions() -> dict[str, Work]:
    """Files go in the current folder."""
    problem = etd.load("two-state")
    analysis, data = etd.analyze(problem), etd.sample(problem)
    runs = etd.simulate(problem, **RUN)
    runs.save("runs.npz")
    path = data.states, data.actions, data.rewards
    keys = {"target": [0, 1], "features": [[1], [2]], "gamma": 0.9}
    P, R = np.tile(np.eye(2), (2, 1, 1)), np.zeros((2, 2))
    return {
        "load": lambda: etd.load("two-state"),
        "examples": etd.examples,
        "Problem.from_arrays": lambda: etd.Problem.from_arrays(P, R, behavior="uniform", **keys),
        "problem.replace": lambda: problem.replace(lambda_=0.5),
        "problem.save": lambda: problem.save("problem.toml"),
        "problem.action_values": lambda: problem.action_values("tabular"),
        "greedy_optimal": lambda: etd.greedy_optimal(problem),
        "epsilon_greedy": lambda: etd.epsilon_greedy(R, 0.1),
        "epsilon_mixed": lambda: etd.epsilon_mixed(np.eye(2), 0.1),
        "aggregation": lambda: etd.aggregation([0, 1]),
        "tile_coding": lambda: etd.tile_coding([[0], [1]]),
        "garnet": lambda: etd.garnet(2),
        "analyze": lambda: etd.analyze(problem).to_dict(),
        "analysis.matrices": lambda: analysis.matrices().to_dict(),
        "analysis.limit_set": lambda: analysis.limit_set(10).to_dict(),
        "closed_forms": lambda: etd.closed_forms(problem, symbols=["gamma"]).to_dict(),
        "scan": lambda: etd.scan(problem, "beta").to_dict(),
        "noise": lambda: etd.noise(problem).to_dict(),
        "simulate": lambda: etd.simulate(problem, **RUN),
        "sweep": lambda: etd.sweep(problem, stepsize=[0.01, 0.001], radius=10),
        "sample": lambda: etd.sample(problem),
        "replay": lambda: etd.replay(problem, *path, **RUN),
        "least_squares": lambda: etd.least_squares(problem),
        "runs.save": lambda: runs.save("runs.npz"),
        "load_runs": lambda: etd.load_runs("runs.npz"),
        "verify": lambda: etd.verify(problem),
        "truncation": lambda: etd.truncation(problem, "trace"),
        "theorem": lambda: etd.theorem("3.2", problem),
    }
