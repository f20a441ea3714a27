"""What must hold on every problem, tried on seeded random ones."""

import pickle

import numpy as np
import pytest
import sympy as sp

import etdtheory as etd
from etdtheory.answer import YES
from tests.literal import literal
from tests.random_problems import random_arrays, random_problem

seeds = pytest.mark.parametrize("seed", range(6))


@seeds
@pytest.mark.parametrize("sparse", [False, True])
def test_the_fast_form_equals_the_literal_formulas(seed, sparse):
    arrays = random_arrays(seed, states=4, features=3, sparse=sparse)
    found, paper = etd.analyze(etd.Problem.from_arrays(**arrays)), literal(arrays)
    for name in ("stationary", "values", "P_lambda", "r_lambda", "emphasis", "C", "b"):
        assert getattr(found.exact, name) == getattr(paper, name), name
    assert found.exact.theta == -paper.C.pinv() * paper.b
    assert found.emphasized.tolist() == [m > 0 for m in paper.emphasis]


def test_theorem_2_1():
    verdicts = set()
    for seed in range(80):
        found = etd.analyze(random_problem(seed, states=6, features=3, sparse=True))
        holds = found.answers.full_rank is YES
        assert found.definiteness == ("definite" if holds else "semidefinite")
        assert holds == (found.exact.C.det() != 0)
        verdicts.add(holds)
    assert verdicts == {True, False}


@seeds
def test_td_weights_by_d_and_beta_equal_to_gamma_is_etd(seed):
    problem = random_problem(seed, gamma=0.75)
    td = etd.analyze(problem, "td").exact
    assert td.emphasis == td.stationary
    assert etd.analyze(problem, beta=0.75).exact.C == etd.analyze(problem).exact.C


@seeds
def test_lambda_one_gives_the_weighted_least_squares_fit(seed):
    arrays = random_arrays(seed)
    found = etd.analyze(etd.Problem.from_arrays(**arrays | {"lambda_": 1}))
    paper = literal(arrays)
    weighted = paper.Phi.T * sp.diag(*arrays["interest"]) * sp.diag(*paper.stationary)
    assert found.exact.theta == (weighted * paper.Phi).solve(weighted * paper.values)
    assert found.errors.m_norm == pytest.approx(found.errors.best_m_norm)
    assert found.amplification == pytest.approx(1)


@seeds
def test_tabular_features_give_the_values(seed):
    arrays = random_arrays(seed)
    found = etd.analyze(etd.Problem.from_arrays(**arrays | {"features": "tabular"}))
    assert found.exact.theta == literal(arrays).values
    assert found.errors.d_norm == 0


@seeds
def test_relabelling_states_changes_nothing(seed):
    arrays = random_arrays(seed, states=6, features=3, sparse=True)
    order = np.random.default_rng(seed).permutation(6)
    moved = {k: x[order][:, :, order] if x.ndim == 3 else x[order] for k, x in arrays.items()}
    first, second = (etd.analyze(etd.Problem.from_arrays(**x)) for x in (arrays, moved))
    assert first.exact.theta == second.exact.theta
    radii = (np.array([*vars(x.radius).values()], dtype=float) for x in (first, second))
    np.testing.assert_allclose(*radii, rtol=1e-9)
    assert first.emphasis[order].tolist() == second.emphasis.tolist()


@seeds
def test_approximation_errors(seed):
    arrays = random_arrays(seed, states=6)
    found, paper = etd.analyze(etd.Problem.from_arrays(**arrays)), literal(arrays)
    Phi, v, d = (np.array(x, dtype=float) for x in (paper.Phi, paper.values, paper.stationary))
    best = np.linalg.lstsq(Phi * d**0.5, v * d**0.5)[1][0] ** 0.5
    error = (d[:, 0] @ (Phi @ found.theta - v[:, 0]) ** 2) ** 0.5
    errors = found.errors
    assert (errors.d_norm, errors.best_d_norm) == pytest.approx((error, best))
    assert found.value_error(np.tile(found.theta, (3, 4, 1))) == pytest.approx(
        np.full((3, 4), error)
    )
    assert errors.m_norm <= found.amplification * errors.best_m_norm


def test_an_analysis_can_be_pickled():
    found = etd.analyze(etd.load("five-state"))
    assert pickle.loads(pickle.dumps(found)).exact.theta == found.exact.theta


def test_fractions_longer_than_python_prints():
    exact = etd.analyze(random_problem(0, states=70, features=8), arithmetic="exact").exact
    assert len(exact.strings("theta")[0]) > 2 * 4300
    assert float(exact.theta[0]) == pytest.approx(float(exact.fractions("theta")[0]))


def test_value_errors_of_many_thetas_are_the_weighted_means():
    problem = random_problem(3, states=30, features=3)
    found, thetas = etd.analyze(problem), np.random.default_rng(0).normal(size=(5, 8, 3))
    thetas[0, 0] = np.nan
    misses = thetas @ problem.features.floats.toarray().T - found.values
    np.testing.assert_allclose(found.value_error(thetas), np.sqrt(misses**2 @ found.stationary))
