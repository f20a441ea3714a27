"""Problems too large for fractions, against closed forms and the literal formulas in NumPy."""

import tracemalloc

import numpy as np
import pytest
from flint import fmpq
from scipy import sparse

import etdtheory as etd
from casestudies.benchmarks.dense_float import dense_arrays, literal
from casestudies.benchmarks.scale import grid, random_graph, sparse_arrays
from tests.random_problems import random_problem


def moves(*destinations):
    size = len(destinations[0])
    return [
        sparse.csr_array((np.ones(size), (range(size), to)), (size, size)) for to in destinations
    ]


def walk(states, behavior, **keys):
    """A path with an action to each side. The reward is 1, so v = 10."""
    s = np.arange(states)
    P = moves(np.maximum(s - 1, 0), np.minimum(s + 1, states - 1))
    defaults = {"target": behavior, "features": np.ones((states, 1)), "gamma": 0.9}
    return etd.Problem.from_arrays(
        P, 1, layout="action-first", behavior=behavior, **defaults | keys
    )


@pytest.mark.parametrize("dynamics", [None, random_graph, grid])
def test_the_literal_formulas_agree_and_the_thresholds_are_tight(dynamics):
    arrays = dense_arrays(400) if dynamics is None else sparse_arrays(dynamics, 400)
    analysis = etd.analyze(etd.Problem.from_arrays(**arrays))
    if arrays.pop("layout", None):
        arrays["P"] = np.stack([matrix.toarray() for matrix in arrays["P"]], axis=1)
    expected = literal(**arrays)
    assert analysis.arithmetic == "float"
    np.testing.assert_allclose(analysis.theta, expected["theta"], rtol=1e-10)
    assert 0 < analysis.radius.lemma / expected["lemma"] - 1 < 1e-8


@pytest.mark.parametrize("dynamics", [random_graph, grid])
def test_sparse_input_takes_memory_in_proportion_to_its_size(dynamics):
    problem = etd.Problem.from_arrays(**sparse_arrays(dynamics, 150**2))
    tracemalloc.start()
    analysis = etd.analyze(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * problem.n_states
    assert analysis.assumptions.hold and analysis.error_bounds["theta"] < 1e-7


def test_tabular_features_give_the_values():
    arrays = sparse_arrays(random_graph, 500) | {"features": "tabular"}
    analysis = etd.analyze(etd.Problem.from_arrays(**arrays))
    bounds = analysis.error_bounds
    assert np.abs(analysis.theta - analysis.values).max() <= bounds["theta"] + bounds["values"]
    assert bounds["theta"] < 1e-8 and analysis.radius.lemma


def test_a_distribution_that_spans_many_orders_is_right_in_every_entry():
    analysis = etd.analyze(walk(400, [0.25, 0.75], features="tabular"))
    geometric = 2 / 3 * 3.0 ** np.arange(-399, 1)  # By detailed balance.
    np.testing.assert_allclose(analysis.stationary, geometric, rtol=1e-11)
    assert analysis.definiteness == "definite"
    np.testing.assert_allclose(analysis.theta, 10, rtol=1e-9)


def test_an_underflowing_distribution_still_answers_what_it_can():
    analysis = etd.analyze(walk(20_000, [0.1, 0.9]))
    assert analysis.stationary[0] == 0 and analysis.emphasized.all()
    assert analysis.stationary[-1] == pytest.approx(8 / 9, rel=1e-13)
    assert abs(analysis.theta[0] - 10) <= analysis.error_bounds["theta"] < 1e-9


def test_a_feature_of_states_whose_mass_underflows_is_never_dropped():
    halves = np.repeat(np.eye(2), 1000, axis=0)
    analysis = etd.analyze(walk(2000, [0.1, 0.9], features=halves))
    assert analysis.assumptions.hold
    assert analysis.definiteness == "undecided" and analysis.undecided
    assert analysis.theta is None and analysis.radius.lemma is None


def test_the_heaviest_state_is_found_far_from_where_mass_first_gathers():
    states = 6000
    right = 0.5 - 0.4 * (np.arange(states) / states - 0.7)
    analysis = etd.analyze(walk(states, np.column_stack([1 - right, right])))
    logs = np.cumsum(np.log(np.r_[1, right[:-1] / (1 - right[1:])]))  # By detailed balance.
    expected = np.exp(logs - logs.max())
    np.testing.assert_allclose(analysis.stationary, expected / expected.sum(), 1e-8, 1e-200)
    assert analysis.error_bounds["stationary"] < 1e-11


def test_a_long_cycle():
    states, gamma = 20_000, 0.999
    P, R = moves(np.roll(np.arange(states), -1)), np.arange(states) == 0
    keys = {"target": [1], "behavior": [1], "features": np.ones((states, 1)), "gamma": gamma}
    analysis = etd.analyze(etd.Problem.from_arrays(P, R * 1, layout="action-first", **keys))
    values = gamma ** (-np.arange(states) % states) / (1 - gamma**states)
    np.testing.assert_allclose(analysis.values, values, rtol=1e-10)
    np.testing.assert_allclose(analysis.stationary, 1 / states, rtol=1e-12)


def test_auto_weighs_the_states_the_features_and_the_length_of_the_numbers():
    def chosen(problem):
        return etd.analyze(problem).arithmetic

    assert chosen(random_problem(0, states=60, features=8)) == "exact"
    assert chosen(etd.Problem.from_arrays(**dense_arrays(20, features=4))) == "exact"
    assert chosen(etd.Problem.from_arrays(**dense_arrays(60, features=30))) == "float"
    assert chosen(random_problem(0, states=60, gamma="0." + "8" * 900)) == "float"
    assert chosen(walk(650, [0.5, 0.5])) == "exact"
    assert chosen(walk(1001, [0.5, 0.5])) == "float"


def test_a_large_sparse_problem_is_exact_on_request_but_has_no_exact_P_lambda():
    analysis = etd.analyze(walk(1001, ["2/3", "1/3"]), arithmetic="exact")
    # By detailed balance, each state has half the mass of the one before it.
    masses = [fmpq(2**k, 2**1001 - 1) for k in reversed(range(1001))]
    assert analysis.exact.fractions("stationary").tolist() == masses
    assert analysis.exact.fractions("theta").tolist() == [10]
    with pytest.raises(etd.ProblemError, match=r"exactly for at most 1,000 states.*Use float"):
        analysis.matrices()


def test_hopeless_exact_requests_are_refused():
    with pytest.raises(etd.ProblemError, match=r"at most 2,500 states.*Use float"):
        etd.analyze(walk(2501, [0.5, 0.5]), arithmetic="exact")
    with pytest.raises(etd.ProblemError, match=r"300 states, 200 features.*Use float"):
        etd.analyze(etd.Problem.from_arrays(**dense_arrays(300, 200)), arithmetic="exact")
