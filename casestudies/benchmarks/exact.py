"""The whole exact analysis, against the paper's literal formulas, which stop at θ*."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds

ACTIONS, SUCCESSORS, FEATURES = 3, 4, 8


def _arrays(states: int) -> dict[str, Any]:
    """A random problem whose probabilities are twentieths, with γ = 0.9 and λ = 0.5."""
    rng = np.random.default_rng(states)

    def twentieths(parts: int, *shape: int) -> np.ndarray:
        counts = 1 + rng.multinomial(20 - parts, np.full(parts, 1 / parts), shape)
        return counts.astype(object) * Fraction(1, 20)

    successors = rng.random((states, ACTIONS, states)).argsort()[..., :SUCCESSORS]
    successors[:, 0] = (np.arange(1, states + 1)[:, None] + np.arange(SUCCESSORS)) % states
    P = np.zeros((states, ACTIONS, states), dtype=object)
    np.put_along_axis(P, successors, twentieths(SUCCESSORS, states, ACTIONS), axis=2)
    return {
        "P": P,
        "R": rng.integers(-5, 6, (states, ACTIONS)),
        "target": twentieths(ACTIONS, states),
        "behavior": twentieths(ACTIONS, states),
        "features": rng.integers(-5, 6, (states, FEATURES)),
        "gamma": Fraction(9, 10),
        "lambda_": Fraction(1, 2),
    }


def _flint(array: np.ndarray) -> fmpq_mat:
    return fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in array.tolist()])


def _literal(arrays: dict[str, Any], matrix: Any, transpose: Any) -> Any:
    """A function that finds θ* by (2.7), (2.9) and (2.10), from matrices made beforehand."""
    N = len(arrays["P"])
    identity = np.eye(N, dtype=int).astype(object)
    chains = [(arrays[key][..., None] * arrays["P"]).sum(axis=1) for key in ("target", "behavior")]
    balance = (identity - chains[1]).T
    balance[0] = 1
    rewards = (arrays["target"] * arrays["R"]).sum(axis=1, keepdims=True)
    inputs = chains[0], rewards, arrays["features"], balance, identity, identity[:, :1]
    P, r, Phi, A, I, first = map(matrix, inputs)
    Gamma, Lambda = (matrix(identity * arrays[key]) for key in ("gamma", "lambda_"))

    def theta() -> Any:
        d = A.solve(first)
        resolvent = (I - P * Gamma * Lambda).inv()
        P_lambda, r_lambda = I - resolvent * (I - P * Gamma), resolvent * r
        m = transpose(d) * (I - P_lambda).inv()
        M = I * 1
        for state in range(N):
            M[state, state] = m[0, state]
        C = -transpose(Phi) * M * (I - P_lambda) * Phi
        return C.solve(-transpose(Phi) * M * r_lambda)

    return theta


def _ours(problem: etd.Problem) -> Any:
    analysis = etd.analyze(problem, arithmetic="exact")
    assert analysis.radius.lemma and analysis.errors and analysis.traces
    return analysis.exact.fractions("theta").tolist()


def run() -> Iterator[Row]:
    for states, library, matrix, transpose, goal in [
        (200, "python-flint", _flint, fmpq_mat.transpose, 20),
        (60, "SymPy's `Matrix`", sp.Matrix, sp.transpose, 50),
    ]:
        arrays = _arrays(states)
        problem = etd.Problem.from_arrays(**arrays)
        ours, theta = seconds(lambda problem=problem: _ours(problem))
        theirs, expected = seconds(_literal(arrays, matrix, transpose), repeats=1)
        assert theta == [fmpq(expected[k, 0].p, expected[k, 0].q) for k in range(FEATURES)]
        work = f"Whole exact analysis, {states} states, {FEATURES} features"
        yield Row(work, f"the literal formulas in {library}", ours, theirs, goal)
