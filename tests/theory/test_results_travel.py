"""Every result of the theory pickles, used or not, and prints however long its fractions are."""

import pickle

import numpy as np
import pytest
import sympy

import etdtheory as etd

FIVE, TWO, KOLTER = map(etd.load, ("five-state", "two-state", "kolter"))


def path(states):
    """Long and thin, so that floats solve with a sparse factorisation."""
    s = np.arange(states)
    chain = np.zeros((states, states))
    chain[s, np.maximum(s - 1, 0)] = chain[s, np.minimum(s + 1, states - 1)] = 1 / 2
    keys = {"R": s % 3, "features": etd.aggregation(s % 2), "gamma": 0.999}
    return etd.Problem.from_keys({"target_chain": chain, "behavior_chain": chain} | keys)


RESULTS = {
    "exact analysis": lambda: etd.analyze(FIVE),
    "float analysis": lambda: etd.analyze(FIVE, arithmetic="float"),
    "sparse analysis": lambda: etd.analyze(path(300), arithmetic="float"),
    "matrices": lambda: etd.analyze(FIVE, arithmetic="float").matrices(),
    "boundary point": lambda: etd.analyze(FIVE, arithmetic="float").limit_set(2),
    "equilibria": lambda: etd.analyze(TWO, "td").limit_set(2),
    "noise": lambda: etd.noise(FIVE),
    "heavy noise": lambda: etd.noise(TWO, arithmetic="float"),
    "scan": lambda: etd.scan(TWO, "beta"),
    "closed forms": lambda: etd.closed_forms(KOLTER, "td"),
    "closed matrices": lambda: etd.closed_forms(TWO, symbols=["gamma", "lambda"]).matrices(),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_pickles_before_and_after_it_is_used(name):
    result = RESULTS[name]()
    fresh = pickle.dumps(result)
    said = str(result), result.to_dict()
    for copy in map(pickle.loads, (fresh, pickle.dumps(result))):
        assert (str(copy), copy.to_dict()) == said


@pytest.fixture(scope="module")
def long():
    """Dense floats make θ* thousands of digits long."""
    rng = np.random.default_rng(0)
    target, behavior = rng.dirichlet(np.ones(40), (2, 40))
    keys = {"R": rng.normal(size=40), "features": rng.normal(size=(40, 4)), "gamma": 0.9}
    keys |= {"target_chain": target, "behavior_chain": behavior, "lambda": 0.5}
    return etd.analyze(etd.Problem.from_keys(keys), arithmetic="exact")


def test_long_exact_values_print_shortened_and_stay_exact(long):
    theta = long.exact.theta
    assert len(long.exact.strings("theta")[0]) > 2 * 4300
    digits = f"{abs(long.theta[0]):.15f}".lstrip("0.")[:10]
    for text in (str(theta), repr(theta), theta._repr_latex_(), str(theta[0]), repr(list(theta))):
        assert digits in text and len(text) < 400
    assert (long.exact.C * theta + long.exact.b).is_zero_matrix
    plain = sympy.ImmutableMatrix(theta)
    assert theta == plain and {theta[0]} == {plain[0]}
    assert pickle.loads(pickle.dumps(theta)) == theta


def test_long_closed_forms_print_shortened():
    rewards = [f"x + 1/{k}**40" for k in range(10**6 + 1, 10**6 + 25)]
    chain = [["1/24"] * 24] * 24
    keys = {"target_chain": chain, "behavior_chain": chain, "gamma": 0, "features": [[1]] * 24}
    problem = etd.Problem.from_keys(keys | {"R": rewards, "parameters": {"x": 1}})
    assert "…" in str(etd.closed_forms(problem).exact.theta)
