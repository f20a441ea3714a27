"""Floating-point analyses against exact ones: no bound may be violated, and no verdict wrong."""

from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks.float_bounds import KINDS, encloses, hard_problem, violations
from tests.random_problems import random_problem

BUILT_IN = ["two-state", "five-state", "baird", "kolter", "interest", "boyan", "collision"]


@pytest.fixture(params=["dense", "sparse factors", "sparse iteration"])
def route(request, monkeypatch):
    """Send problems small enough for exact arithmetic down the routes of large ones."""
    if request.param != "dense":
        for module in ("algebra.numbers", "algebra.floats.lifting", "theory.graphs"):
            monkeypatch.setattr(f"etdtheory.{module}.suits_dense", lambda shape, stored: False)
        monkeypatch.setattr("etdtheory.algebra.floats.guesses._WIDEST", 0)
        monkeypatch.setattr("etdtheory.algebra.floats.columns._CACHED_ENTRIES", 1)
        monkeypatch.setattr("etdtheory.theory.model._ENTRIES_AT_ONCE", 0)
        monkeypatch.setattr("etdtheory.theory.model._FEWEST_COLUMNS", 3)
    if request.param == "sparse factors":
        monkeypatch.setattr(
            "etdtheory.algebra.floats.guesses.Guesses.prefers_factors", lambda *_: True
        )
    if request.param == "sparse iteration":
        monkeypatch.setattr("etdtheory.algebra.floats.guesses.ALWAYS_FACTORED", 0)
        monkeypatch.setattr("etdtheory.algebra.floats.guesses._MOST_ITERATIONS", 100)


def both(problem, algorithm="etd", beta=None):
    return [etd.analyze(problem, algorithm, beta, name) for name in ("float", "exact")]


def assert_tight(ours, true):
    assert violations(ours, true) == []
    assert ours.assumptions.features.verdict == true.assumptions.features.verdict
    assert ours.definiteness == true.definiteness
    assert ours.error_bounds["theta"] <= 1e-8 * np.abs(true.theta).max()
    assert ours.c == pytest.approx(true.c, rel=1e-8, abs=0)
    radii = (np.array([*vars(x.radius).values()], dtype=float) for x in (ours, true))
    np.testing.assert_allclose(*radii, rtol=1e-8)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_problems_are_tight(name):
    assert_tight(*both(etd.load(name)))


@pytest.mark.parametrize("seed", range(6))
def test_random_problems_are_tight(seed, route):
    problem = random_problem(seed, states=9, features=3, sparse=seed % 2)
    assert_tight(*both(problem))
    assert violations(*both(problem, "td")) == []
    assert violations(*both(problem, "etd", "1/3")) == []


@pytest.mark.parametrize("kind", KINDS)
def test_no_bound_is_violated_on_hard_problems(kind, route):
    answered = 0
    for seed in range(6):
        ours, true = both(hard_problem(kind, seed, states=(7, 12, 20)[seed % 3]))
        assert violations(ours, true) == []
        answered += ours.C is not None
    assert answered


def test_an_exactly_semidefinite_matrix_is_left_undecided():
    # Computed in exact arithmetic: TD's C on this chain is stable and exactly semidefinite.
    analysis = etd.analyze(etd.load("five-state"), "td", arithmetic="float")
    assert (analysis.definiteness, analysis.stable) == ("undecided", True)
    np.testing.assert_allclose(analysis.theta, np.array([63, -12, 37]) / 29, rtol=1e-13)


def chain_problem(chain, **keys):
    common = {"target_chain": chain, "behavior_chain": chain, "R": 1, "features": "tabular"}
    return etd.Problem.from_keys(common | {"gamma": 0.5} | keys)


@pytest.mark.parametrize("epsilon", [Fraction(1, 10**17), 1e-17, 1e-200])
@pytest.mark.parametrize("arithmetic", ["auto", "exact", "float"])
def test_a_nearly_reducible_chain_keeps_its_distribution(epsilon, arithmetic):
    problem = chain_problem([[1 - epsilon, epsilon], [2 * epsilon, 1 - 2 * epsilon]])
    analysis = etd.analyze(problem, arithmetic=arithmetic)
    np.testing.assert_allclose(analysis.stationary, [2 / 3, 1 / 3], rtol=1e-15)
    np.testing.assert_allclose(analysis.theta, [2, 2], rtol=1e-14)


@pytest.mark.parametrize("leaving", ["1/2", "1e-17"])
def test_transient_states_get_no_mass(leaving):
    chain = [[0.5, 0.5, 0, 0], [f"1 - {leaving}", 0, leaving, 0], [0, 0, 0, 1], [0, 0, 0.5, 0.5]]
    analysis = etd.analyze(chain_problem(chain), arithmetic="float")
    np.testing.assert_allclose(analysis.stationary, [0, 0, 1 / 3, 2 / 3], atol=1e-15)
    assert analysis.error_bounds["stationary"] < 1e-13


def test_long_float_rows_that_were_made_to_sum_to_one():
    rng = np.random.default_rng(0)
    P = rng.random((70, 2, 70)) + 1
    P /= P.sum(axis=2, keepdims=True)
    policies = {"target": [0.3, 0.7], "behavior": [0.5, 0.5]}
    features, R = rng.normal(size=(70, 2)), rng.normal(size=P.shape)
    assert_tight(*both(etd.Problem.from_arrays(P, R, features=features, gamma=0.9, **policies)))


def test_chances_that_underflow(route):
    x = np.linspace(-20, 20, 9)
    kernel = np.exp(-1.8 * (x - 0.2 * x[:, None]) ** 2)
    kernel[0, -1] = 5e-324
    P = np.stack([kernel, kernel[::-1]], axis=1)
    policies = {"target": [1e-200, 1], "behavior": [0.5, 0.5]}
    problem = etd.Problem.from_arrays(
        P / P.sum(axis=2, keepdims=True), x, features=np.ones((9, 1)), gamma=0.9, **policies
    )
    ours, true = both(problem)
    assert violations(ours, true) == []
    assert encloses(ours.model.P.enclosure(), true.model.P.entries())


def test_the_bootstrapped_matrices_are_enclosed(route):
    for lambda_ in (0, "1/3"):
        ours, true = both(random_problem(1, states=8, sparse=True, lambda_=lambda_))
        for name in ("P_lambda", "r_lambda"):
            assert encloses(ours.array(name).enclosure(), true.array(name).entries())


def test_the_comparison_notices_a_wrong_answer():
    problem = random_problem(0)
    nearby = problem.replace(gamma=list(problem.gamma.floats + 1e-11))
    assert "theta" in violations(both(problem)[0], both(nearby)[1])
    ours, true = both(problem)
    ours.thresholds.c *= 1 + 1e-10
    ours.thresholds.lemma *= 1 - 1e-10
    assert violations(ours, true) == ["c", "lemma"]
