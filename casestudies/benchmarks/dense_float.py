"""A dense analysis with proven bounds, against the paper's literal formulas in NumPy.

Both start from arrays in memory, and give d, m, v, C, b, θ*, c and the threshold of Lemma 2.1.
Ours also decides the assumptions. Reading the arrays into a `Problem` is not timed, and each
timed call gets a new one, since it remembers some of what an analysis asks of it.
"""

import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds

BASELINE = "the literal formulas in NumPy, which prove nothing"


def dense_arrays(states: int, features: int = 20, actions: int = 2) -> dict[str, Any]:
    rng = np.random.default_rng(0)

    def distributions(*shape: int) -> np.ndarray:
        weights = rng.random(shape) + 0.05
        return weights / weights.sum(axis=-1, keepdims=True)

    return {
        "P": distributions(states, actions, states),
        "R": rng.normal(size=(states, actions)),
        "target": distributions(states, actions),
        "behavior": distributions(states, actions),
        "features": rng.normal(size=(states, features)),
        "gamma": 0.9,
        "lambda_": 0.5,
    }


def literal(P, R, target, behavior, features, gamma, lambda_) -> dict[str, Any]:
    identity, Phi = np.eye(len(P)), features
    P_target, r = np.einsum("sa,sat->st", target, P), (target * R).sum(axis=1)
    balance = (identity - np.einsum("sa,sat->st", behavior, P)).T
    balance[0] = 1
    d = np.linalg.solve(balance, identity[0])
    bellman = identity - gamma * P_target
    inverse = np.linalg.inv(identity - gamma * lambda_ * P_target)
    I_minus_P_lambda, r_lambda = inverse @ bellman, inverse @ r
    m = np.linalg.solve(I_minus_P_lambda.T, d)
    C, b = -(Phi.T * m) @ I_minus_P_lambda @ Phi, (Phi.T * m) @ r_lambda
    c = np.linalg.eigvalsh(-(C + C.T) / 2)[0]
    return {
        "values": np.linalg.solve(bellman, r),
        "theta": np.linalg.solve(C, -b),
        "lemma": np.linalg.norm(b) / c,
    }


def _peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _compare(states: int, goal: float, repeats: int) -> Iterator[Row]:
    arrays = dense_arrays(states)
    problems = [etd.Problem.from_arrays(**arrays) for _ in range(repeats + 1)]
    work = (lambda: etd.analyze(problems.pop(), arithmetic="float")), (lambda: literal(**arrays))
    (ours, analysis), (theirs, answers) = (seconds(each, repeats) for each in work)
    np.testing.assert_allclose(analysis.theta, answers["theta"], atol=1e-11)
    np.testing.assert_allclose(analysis.values, answers["values"], atol=1e-11)
    np.testing.assert_allclose(analysis.radius.lemma, answers["lemma"], rtol=1e-8)
    name = f"Dense float analysis, {states:,} states, 20 features"
    yield Row(name, BASELINE, ours, theirs, goal)
    yield Row(f"{name}: peak of arrays", BASELINE, *map(_peak_megabytes, work), unit="MB")


def run() -> Iterator[Row]:
    yield from _compare(200, 0.5, repeats=25)
    yield from _compare(2000, 2, repeats=4)
