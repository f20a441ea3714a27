"""Certificates of problems near the edges are all proven, and those of 100 states are timed.

Run it with `python -m casestudies.checks.certificates [PROBLEMS]`.
"""

import json
import sys
import time
from collections import Counter
from random import Random

import numpy as np

import etdtheory as etd
from etdtheory import checker
from etdtheory.theory.edge_problems import edge_keys

ALGORITHMS = "etd td etd(beta=0) etd(beta=1) etd(window=1) etd(ceiling=2) vtrace tree-backup abtd"


def edges(problems):
    """Counts the kinds of claim that were proven. One that is not proven raises an error."""
    kinds = Counter()
    for seed in range(problems):
        rng = Random(seed)
        keys = edge_keys(rng.randrange, rng.randint(1, 4), rng.randint(1, 3))
        if rng.random() < 0.4:
            keys["start"] = 0
            for record in keys["transitions"]:
                record["terminated"] = rng.random() < 0.2
        if rng.random() < 0.1:
            keys["behavior"][0] = [1, 0]
        try:
            problem = etd.Problem.from_keys(keys)
            problem = problem.action_values() if rng.random() < 0.2 else problem
        except etd.ProblemError:
            continue  # No state that runs visit is of interest.
        certificate = etd.analyze(problem, rng.choice(ALGORITHMS.split())).certificate()
        checker.prove(certificate.to_dict())
        if etd.Problem.from_keys(certificate.problem) != problem:
            raise RuntimeError(f"The problem of seed {seed} did not load back.")
        kinds[certificate.claims["definiteness"], certificate.claims["solution"]] += 1
    return kinds


def hundred_states(features, algorithm, successors):
    rng = np.random.default_rng(0)
    P = np.zeros((100, 2, 100))
    for state, action in np.ndindex(100, 2):
        others = rng.choice(100, successors - 1)
        np.add.at(P[state, action], [(state + 1) % 100, *others], 1 / successors)
    table = features if features == "tabular" else rng.integers(-9, 10, (100, features))
    keys = {"target": [0.1, 0.9], "behavior": "uniform", "gamma": 0.99, "lambda_": 0.5}
    problem = etd.Problem.from_arrays(P, rng.integers(-5, 6, (100, 2)), features=table, **keys)
    start = time.process_time()
    text = json.dumps(etd.analyze(problem, algorithm).certificate().to_dict())
    written = time.process_time()
    checker.prove(json.loads(text))
    return len(text) / 1e6, written - start, time.process_time() - written


if __name__ == "__main__":
    found = edges(int(sys.argv[1]) if sys.argv[1:] else 2000)
    print(f"{found.total()} proven, by the sign of C and the solution: {dict(found)}")
    for case in (
        (10, "etd", 5),
        (10, "etd", 100),
        (50, "etd", 5),
        ("tabular", "etd", 5),
    ):
        print(
            case, "{:.1f} MB, made in {:.1f} s, checked in {:.1f} s".format(*hundred_states(*case))
        )
