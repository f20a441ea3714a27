"""Dependent features under floats: exact dependence is proven, and rounded dependence is named."""

import numpy as np
import pytest
from scipy import sparse

import etdtheory as etd
from casestudies.benchmarks.scale import grid, random_graph, sparse_arrays
from etdtheory.answer import YES

ARITHMETICS = ["auto", "exact", "float"]


def with_features(features, dynamics=random_graph, **keys):
    arrays = sparse_arrays(dynamics, features.shape[0]) | {"features": features} | keys
    return etd.Problem.from_arrays(**arrays)


def indicators(groups):
    return sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))


def test_bairds_flat_is_found():
    analysis = etd.analyze(etd.load("baird"), arithmetic="float")
    assert analysis.assumptions.features.verdict == "fails"
    # Each value 2θ_s + θ₈ and θ₇ + 2θ₈ is 0 along this direction.
    flat = np.array([1, 1, 1, 1, 1, 1, 4, -2]) / np.sqrt(26)
    np.testing.assert_allclose(np.abs(analysis.null_directions @ flat), [1])


@pytest.mark.parametrize("constant", [1, 0.1, 1 / 3])
def test_aggregation_plus_a_constant_gives_the_values_of_aggregation_alone(constant):
    groups = indicators(np.arange(3000) % 12)
    plain = etd.analyze(with_features(groups))
    redundant = etd.analyze(with_features(sparse.hstack([groups, np.full((3000, 1), constant)])))
    assert redundant.arithmetic == "float"
    assert redundant.assumptions.features.witness["rank"] == 12
    assert redundant.definiteness == "semidefinite" and redundant.radius.lemma
    theta = redundant.theta
    np.testing.assert_allclose(theta[:12] + constant * theta[12], plain.theta, rtol=1e-9)
    assert theta[12] == pytest.approx(constant * theta[:12].sum())  # It is the shortest.


def test_tile_coding_has_its_rank_and_the_shortest_solution():
    x, y = np.divmod(np.arange(40 * 40), 40)
    tilings = [indicators((x + 2 * k) // 8 * 6 + (y + 6 * k % 8) // 8) for k in range(4)]
    Phi = sparse.hstack(tilings)
    analysis = etd.analyze(with_features(Phi, grid))
    rank = np.linalg.matrix_rank(Phi.toarray())
    assert analysis.assumptions.features.witness["rank"] == rank < Phi.shape[1]
    shortest = np.linalg.lstsq(analysis.C, -analysis.b, rcond=1e-10)[0]
    np.testing.assert_allclose(analysis.theta, shortest, atol=1e-8)
    assert analysis.error_bounds["theta"] < 1e-5


def test_more_float_features_than_states_are_dependent_exactly():
    problem = with_features(np.random.default_rng(0).normal(size=(4, 6)))
    for arithmetic in ARITHMETICS:
        analysis = etd.analyze(problem, arithmetic=arithmetic)
        assert analysis.assumptions.features.witness["rank"] == 4
        np.testing.assert_allclose(problem.features.floats @ analysis.theta, analysis.values)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("states", "arithmetic"), [*((20, a) for a in ARITHMETICS), (5000, "auto")]
)
def test_a_column_that_is_a_sum_up_to_rounding_is_undecided(dtype, states, arithmetic):
    Phi = np.random.default_rng(0).normal(size=(states, 4)).astype(dtype)
    Phi[:, 3] = Phi[:, 0] + Phi[:, 2]
    analysis = etd.analyze(with_features(Phi), arithmetic=arithmetic)
    finding = analysis.assumptions.features
    assert finding.verdict == "undecided" and "rounding" in finding.reason
    np.testing.assert_allclose(finding.witness["theta"], [-1, 0, -1, 1], rtol=1e-6)
    assert analysis.radius.lemma is None and analysis.radius.recommended is None


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_an_exact_dependence_does_not_hide_a_rounded_one(arithmetic):
    Phi = np.random.default_rng(1).normal(size=(20, 5))
    Phi[:, 1], Phi[:, 4] = Phi[:, 0], 0
    assert etd.analyze(with_features(Phi), arithmetic=arithmetic).radius.lemma
    Phi[:, 4] = Phi[:, 2] / 3 - 1e3 * Phi[:, 3]
    finding = etd.analyze(with_features(Phi), arithmetic=arithmetic).assumptions.features
    assert finding.verdict == "undecided"
    np.testing.assert_allclose(finding.witness["theta"], [0, 0, -1 / 3, 1e3, 1], rtol=1e-9)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_a_gap_above_rounding_is_real(arithmetic):
    Phi = np.random.default_rng(0).normal(size=(20, 3))
    Phi[:, 2] = Phi[:, 0] + Phi[:, 1] + 1e-11 * Phi[:, 2]
    assert etd.analyze(with_features(Phi), arithmetic=arithmetic).answers.full_rank is YES


def test_dependent_columns_whose_ratio_no_float_holds():
    column = np.arange(1, 7)
    problem = with_features(np.array([[f"{k}e-300", f"{k}e90"] for k in column], dtype=object))
    features = etd.analyze(problem, arithmetic="float").assumptions.features
    assert features.verdict != "holds"
