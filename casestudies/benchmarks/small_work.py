"""Every command and public function, on the smallest built-in problem."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import etdtheory as etd
from etdtheory.checker import prove

Work = Callable[[], Any]
RUN = {"stepsize": 1e-4, "radius": 100}

COMMANDS = (
    "--help",
    "examples",
    "check two-state",
    "check two-state --symbolic",
    "check two-state --algorithm tdc",
    "check two-state --certificate proof.json",
    "matrices two-state",
    "radius two-state --over gamma=0.5,0.9,0.99",
    "limit two-state",
    "noise five-state",
    "noise two-state",
    "scan two-state --over beta",
    "simulate two-state --stepsize 0.001 --radius 10",
    "compare two-state",
    f"audit {Path(__file__).name}:learner",
    "truncation two-state",
    "theorem 3.2 two-state",
    "theorem 3.8 two-state",
    "verify two-state",
    "verify two-state --report report.html",
    "explore two-state --export page.html --over lambda=0,0.5,0.9",
)
"""Their folder needs a copy of this file, for `audit`."""


def learner(
    steps: Sequence[Any], theta: Any, stepsize: float, lagging: bool = True
) -> Iterator[Any]:
    """ETD(λ). Unless it is `lagging`, F takes this step's ρ, which is a common mistake."""
    F = z = rho = 0
    for s in steps:
        F = s.gamma * (rho if lagging else s.rho) * F + s.interest
        M = s.lambda_ * s.interest + (1 - s.lambda_) * F
        z, rho = s.rho * (s.gamma * s.lambda_ * z + M * s.phi), s.rho
        theta = theta + stepsize * (s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta) * z
        yield theta


def functions() -> dict[str, Work]:
    """Files go in the current folder."""
    problem = etd.load("two-state")
    analysis, data = etd.analyze(problem), etd.sample(problem)
    runs = etd.simulate(problem, **RUN)
    runs.save("runs.npz")
    path = data.states, data.actions, data.rewards
    keys = {"target": [0, 1], "features": [[1], [2]], "gamma": 0.9}
    P, R = np.tile(np.eye(2), (2, 1, 1)), np.zeros((2, 2))
    certificate, log = (
        analysis.certificate().to_dict(),
        np.random.default_rng(0).normal(size=(10_000, 2)),
    )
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
        "analyze, vtrace": lambda: etd.analyze(problem, "vtrace").to_dict(),
        "analyze, tdc": lambda: etd.analyze(problem, "tdc").to_dict(),
        "analysis.certificate": lambda: analysis.certificate().to_dict(),
        "checker.prove": lambda: prove(certificate),
        "guarantees": lambda: etd.guarantees(analysis, 10).to_dict(),
        "radius_table": lambda: etd.radius_table(problem, {"gamma": [0.5, 0.9, 0.99]}).to_dict(),
        "safe_radius": lambda: etd.safe_radius(log, 0.9, 1).to_dict(),
        "counterexample": lambda: etd.counterexample(lambda p: etd.analyze(p, "td").stable),
        "analysis.matrices": lambda: analysis.matrices().to_dict(),
        "analysis.limit_set": lambda: analysis.limit_set(10).to_dict(),
        "closed_forms": lambda: etd.closed_forms(problem, symbols=["gamma"]).to_dict(),
        "scan": lambda: etd.scan(problem, "beta").to_dict(),
        "noise, β = 0.3": lambda: etd.noise(problem, beta=0.3).to_dict(),
        "noise, with reach and the trade": lambda: etd.noise(problem).to_dict(),
        "simulate": lambda: etd.simulate(problem, **RUN),
        "sweep": lambda: etd.sweep(problem, stepsize=[0.01, 0.001], radius=10),
        "sample": lambda: etd.sample(problem),
        "replay": lambda: etd.replay(problem, *path, **RUN),
        "least_squares": lambda: etd.least_squares(problem),
        "least_squares, reweighted": lambda: etd.least_squares(problem, reweighted=True),
        "compare": lambda: etd.compare(problem).to_dict(),
        "audit, of a right learner": lambda: etd.audit(learner).to_dict(),
        "audit, of a wrong one": lambda: etd.audit(partial(learner, lagging=False)).to_dict(),
        "runs.save": lambda: runs.save("runs.npz"),
        "load_runs": lambda: etd.load_runs("runs.npz"),
        "verify": lambda: etd.verify(problem),
        "truncation": lambda: etd.truncation(problem, "trace"),
        "theorem": lambda: etd.theorem("3.2", problem),
    }
