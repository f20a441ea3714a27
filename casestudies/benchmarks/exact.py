"""The exact analysis, against scripts that stop at θ*, or at the threshold of Lemma 2.1.

A `Problem` remembers some of what an analysis asks of it, so each timed call gets a new one.
"""

from collections.abc import Iterator
from fractions import Fraction
from statistics import median
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat, fmpz_mat

import etdtheory as etd
from casestudies.benchmarks.measure import Row, in_turn, seconds

ACTIONS, SUCCESSORS, FEATURES = 3, 4, 8


def _arrays(states: int, features: int = FEATURES, seed: int | None = None) -> dict[str, Any]:
    """A random problem whose probabilities are twentieths, with γ = 0.9 and λ = 0.5."""
    rng = np.random.default_rng(states if seed is None else seed)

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
        "features": rng.integers(-5, 6, (states, features)),
        "gamma": Fraction(9, 10),
        "lambda_": Fraction(1, 2),
    }


def _flint(array: np.ndarray) -> fmpq_mat:
    return fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in array.tolist()])


def _matrices(arrays: dict[str, Any], matrix: Any) -> list[Any]:
    """P, r, Φ, the balance equations, I, and the right side of those equations."""
    identity = np.eye(len(arrays["P"]), dtype=int).astype(object)
    state, action, successor = arrays["P"].nonzero()
    chains = [0 * identity, 0 * identity]
    for chain, key in zip(chains, ("target", "behavior"), strict=True):
        chances = arrays[key][state, action] * arrays["P"][state, action, successor]
        np.add.at(chain, (state, successor), chances)
    balance = (identity - chains[1]).T
    balance[0] = 1
    rewards = (arrays["target"] * arrays["R"]).sum(axis=1, keepdims=True)
    inputs = chains[0], rewards, arrays["features"], balance, identity, identity[:, :1]
    return list(map(matrix, inputs))


def _literal(arrays: dict[str, Any], matrix: Any, transpose: Any) -> Any:
    """A function that finds θ* by (2.7), (2.9) and (2.10), from matrices made beforehand."""
    N = len(arrays["P"])
    identity = np.eye(N, dtype=int).astype(object)
    P, r, Phi, A, I, first = _matrices(arrays, matrix)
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


def _three_solves(arrays: dict[str, Any]) -> Any:
    """A function that finds θ* with no inverse, and clears denominators before long products."""
    P, r, Phi, A, I, first = _matrices(arrays, _flint)
    gamma, lambda_ = (fmpq(*arrays[key].as_integer_ratio()) for key in ("gamma", "lambda_"))
    bellman, bootstrap = I - P * gamma, I - P * (gamma * lambda_)

    def theta() -> Any:
        # The factors that are dropped here scale C and b alike.
        d = fmpq_mat(A.solve(first).numer_denom()[0])
        m = (d * lambda_ + bellman.transpose().solve(d) * (1 - lambda_)).numer_denom()[0].entries()
        steps = [[*row, x] for row, x in zip((bellman * Phi).tolist(), r.entries(), strict=True)]
        ahead = bootstrap.solve(fmpq_mat(steps)).numer_denom()[0]
        rows = zip(m, Phi.tolist(), strict=True)
        weighted = fmpz_mat([[mass * x.p for x in row] for mass, row in rows]).transpose()
        both = (weighted * ahead).tolist()
        return fmpq_mat([row[:-1] for row in both]).solve(fmpq_mat([row[-1:] for row in both]))

    return theta


def _ours(problem: etd.Problem) -> Any:
    analysis = etd.analyze(problem, arithmetic="exact")
    assert analysis.radius.lemma and analysis.errors and analysis.traces
    return analysis.exact.fractions("theta").tolist()


def _problems(arrays: dict[str, Any]) -> list[etd.Problem]:
    return [etd.Problem.from_arrays(**arrays) for _ in range(3)]


def sparse_row(states: int = 600) -> Row:
    arrays = _arrays(states)
    script = _three_solves(arrays)
    ours, theirs, answers = in_turn(_ours, lambda _: script(), _problems(arrays))
    assert all(theta == expected.entries() for theta, expected in answers)
    work = f"Exact analysis, {states} sparse states, {FEATURES} features"
    return Row(work, "the fast form, with three of FLINT's dense solves", min(ours), min(theirs), 3)


def _in_sympy(arrays: dict[str, Any]) -> tuple[Any, float]:
    """θ* from arrays of floats by the literal formulas, and an estimate of |b|/c."""

    def exact(floats: np.ndarray) -> Any:
        return sp.Matrix(*floats.shape, [sp.Rational(str(x)) for x in floats.ravel().tolist()])

    pi, mu, R, Phi = (exact(arrays[key]) for key in ("target", "behavior", "R", "features"))
    moves, I = [exact(arrays["P"][:, a]) for a in range(ACTIONS)], sp.eye(pi.rows)
    P, P_behavior = (
        sum((sp.diag(*policy[:, a]) * moves[a] for a in range(ACTIONS)), sp.zeros(pi.rows))
        for policy in (pi, mu)
    )
    r, balance = pi.multiply_elementwise(R) * sp.ones(ACTIONS, 1), (I - P_behavior).T
    balance[0, :] = sp.ones(1, pi.rows)
    d = balance.solve(I[:, 0])
    Gamma, Lambda = (I * sp.Rational(str(arrays[key])) for key in ("gamma", "lambda_"))
    resolvent = (I - P * Gamma * Lambda).inv()
    P_lambda, r_lambda = I - resolvent * (I - P * Gamma), resolvent * r
    M = sp.diag(*(d.T * (I - P_lambda).inv()))
    C, b = -Phi.T * M * (I - P_lambda) * Phi, Phi.T * M * r_lambda
    rounded = np.array(C, float)
    c = np.linalg.eigvalsh(-(rounded + rounded.T) / 2)[0]
    return C.solve(-b), np.linalg.norm(np.array(b, float)) / c


def small_row(count: int = 41) -> Row:
    """Both start from arrays of floats, and each problem is new, so that no cache helps."""

    def in_floats(seed: int) -> dict[str, Any]:
        return {key: np.asarray(x, float)[()] for key, x in _arrays(6, 3, seed).items()}

    def analysed(arrays: dict[str, Any]) -> tuple[Any, float | None]:
        analysis = etd.analyze(etd.Problem.from_arrays(**arrays))
        return analysis.exact.theta, analysis.radius.lemma

    ours, theirs, answers = in_turn(analysed, _in_sympy, map(in_floats, range(count)))
    for (theta, radius), (expected, estimate) in answers:
        assert theta == expected
        np.testing.assert_allclose(radius, estimate, rtol=1e-9)
    work = "From arrays to an exact θ* and radius, 6 states, 3 features"
    return Row(work, "the literal formulas in SymPy's `Matrix`", median(ours), median(theirs), 2)


def run() -> Iterator[Row]:
    yield small_row()
    for states, library, matrix, transpose, goal in [
        (200, "python-flint", _flint, fmpq_mat.transpose, 20),
        (60, "SymPy's `Matrix`", sp.Matrix, sp.transpose, 50),
    ]:
        arrays = _arrays(states)
        problems = _problems(arrays)
        ours, theta = seconds(lambda problems=problems: _ours(problems.pop()))
        theirs, expected = seconds(_literal(arrays, matrix, transpose), repeats=1)
        assert theta == [fmpq(expected[k, 0].p, expected[k, 0].q) for k in range(FEATURES)]
        work = f"Exact analysis, {states} states, {FEATURES} features"
        yield Row(work, f"the literal formulas in {library}", ours, theirs, goal)
    yield sparse_row()
