"""The theory of ETD's relatives, against their recursions and against hand derivations."""

from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from tests.random_problems import random_arrays, random_problem
from tests.theory.recursions import stationary_run

PLAIN = {"beta": 0, "interest": 1}
OWN = {
    "u": lambda pi, mu: min(pi / mu, Fraction(3, 4)),
    "c": lambda pi, mu: (1 + pi) / 2,
    "w": lambda pi, mu: min(pi / mu, 1) + mu / 4,
}


def capped(pi, mu):
    return min(pi / mu, 1)


RELATIVES = [
    ("etd(ceiling=1)", {"u": capped, "c": capped}),
    ("etd(ceiling=1, beta=0.5)", {"u": capped, "c": capped, "beta": 0.5}),
    ("etd(window=0)", {"window": 0}),
    ("etd(window=3, ceiling=1)", {"window": 3, "u": capped, "c": capped}),
    ("vtrace", {"c": capped, **PLAIN}),
    ("vtrace(interest=true)", {"c": capped, "beta": 0}),
    ("tree-backup", {"c": lambda pi, mu: pi, **PLAIN}),
    ("abtd(xi=1.5)", {"c": lambda p, m: p * min(1.5, 1 / max(p, m)), "lambda_": 1, **PLAIN}),
    (etd.Algorithm("mine", *OWN.values()), OWN),
]
relatives = pytest.mark.parametrize(("algorithm", "rule"), RELATIVES, ids=lambda x: str(x)[:24])


@relatives
@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize(("seed", "sparse"), [(1, False), (4, True)])
def test_the_matrices_are_the_means_of_the_recursions(algorithm, rule, arithmetic, seed, sparse):
    arrays = random_arrays(seed, 4, off_policy=0.4, sparse=sparse)
    found = etd.analyze(etd.Problem.from_arrays(**arrays), algorithm, arithmetic=arithmetic)
    run = stationary_run(arrays, np.zeros(2), **rule)
    assert found.emphasis == pytest.approx(run.emphasis, abs=1e-9)
    assert np.array_equal(found.emphasized, run.emphasis > 0)
    assert pytest.approx(run.C, abs=1e-9) == found.C
    assert found.b == pytest.approx(run.update, abs=1e-9)
    assert found.traces.follow_on.second_moment == pytest.approx(run.F_squared)
    weighted = arrays["features"].astype(float).T * found.emphasis
    shown = weighted @ (found.P_lambda - np.eye(4)) @ arrays["features"].astype(float)
    assert shown == pytest.approx(run.C, abs=1e-9)
    assert weighted @ found.r_lambda == pytest.approx(run.update, abs=1e-9)
    assert found.theorem_2_1 is None


@relatives
def test_the_noise_is_that_of_the_recursions(algorithm, rule):
    arrays = random_arrays(1, 4, off_policy=0.4)
    noise = etd.noise(etd.Problem.from_arrays(**arrays), algorithm)
    if "window" in rule:
        assert noise.V is noise.covariance is noise.advice is None
        assert "covariance" in noise.reason
        assert f"window = {rule['window']}" in noise.reason
        assert noise.follow_on.bounded is True
        return
    run = stationary_run(arrays, noise.analysis.theta, **rule)
    assert pytest.approx(run.V, rel=1e-7) == noise.V
    assert noise.bias == pytest.approx(-np.linalg.solve(run.C, run.drift), rel=1e-7)


@relatives
def test_float_bounds_hold_the_exact_values(algorithm, rule):
    problem = random_problem(2, 6, 3)
    exact, rounded = (etd.analyze(problem, algorithm, arithmetic=x) for x in ("exact", "float"))
    for name, bound in rounded.error_bounds.items():
        error = np.abs(getattr(exact, name) - getattr(rounded, name)).max()
        assert error <= bound + np.spacing(np.abs(getattr(exact, name)).max()) < 1e-9


def test_among_pairs_a_weight_gets_the_chances_of_the_action_alone():
    """Tree Backup on pairs has P_c[(s, a), (s′, a′)] = p(s′|s, a)·μ(a′|s′)·π(a′|s′)."""
    arrays = random_arrays(0, 2) | {"gamma": Fraction(1, 2), "lambda_": 1}
    pairs = etd.Problem.from_arrays(**arrays).action_values("tabular")
    p, pi, mu = (arrays[key].astype(float) for key in ("P", "target", "behavior"))
    P, P_c = (np.einsum("sat,tb->satb", p, x).reshape(4, 4) for x in (pi, mu * pi))
    found = etd.analyze(pairs, "tree-backup")
    change = np.linalg.solve(np.eye(4) - P_c / 2, P / 2 - np.eye(4))
    assert pytest.approx(found.stationary[:, None] * change) == found.C


@relatives
def test_no_report_claims_the_theorems_of_the_paper(algorithm, rule):
    found = etd.analyze(etd.load("five-state"), algorithm)
    for result in (found, found.matrices(), found.limit_set()):
        assert "Theorem" not in str(result)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_a_weight_that_keeps_a_trace_from_fading_is_a_failed_assumption(arithmetic):
    loud = etd.Algorithm("doubled", follow_on=lambda pi, mu: 2 * pi / mu)
    found = etd.analyze(etd.load("two-state"), loud, arithmetic=arithmetic)
    assert found.assumptions.termination.verdict == "fails"
    assert found.assumptions.termination.witness["undamped"] == "follow_on"
    assert found.C is found.theta is None
    assert etd.analyze(found.problem, loud.replace(window=2), arithmetic=arithmetic).C is not None
