"""A report's first line is true of its setting, and each repair works when it is applied."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.answer import NO, YES
from tests.cli.running import run
from tests.random_problems import random_problem


def words(result):
    return " ".join(str(result).split())


def leaky(x="1/2"):
    """Under β = 0 only the first state is emphasized, and C = [[−1, 9(3x − 1)], [0, 0]]/20."""
    keys = {"target_chain": [[0, 1], [0, 1]], "behavior_chain": [["1/2", "1/2"]] * 2, "gamma": 0.9}
    keys |= {"R": 1, "interest": [1, 0], "features": [[1, 0], [1, "3*x - 1"]]}
    return etd.Problem.from_keys(keys | {"parameters": {"x": {"value": x, "min": 0, "max": 1}}})


@pytest.mark.parametrize("command", ["check", "limit"])
@pytest.mark.parametrize("name", ["baird", "two-state"])
def test_an_unstable_algorithm_is_called_so_first(command, name):
    first = run(command, name, "--algorithm", "td").out.splitlines()[0]
    assert "TD(λ) is not stable" in first and "unstable direction" in first


def test_td_on_baird_is_not_sent_to_drop_a_feature():
    found = etd.analyze(etd.load("baird"), "td")
    assert found.growth_rate == pytest.approx(0.23925, abs=1e-5)  # computed
    assert "Drop" not in words(found) and found.assumptions.features.repair.startswith("Use ETD")
    assert etd.analyze(found.problem).answers.stable_on_span is YES


def test_a_c_of_zero_is_not_said_to_grow():
    found = etd.analyze(etd.load("two-state").replace(gamma="5/6"), "td")
    assert (found.answers.stable, found.growth_rate) == (NO, None)


@pytest.mark.parametrize("seed", range(20))
def test_stability_is_one_story_and_repairs_work(seed):
    problem = random_problem(seed, states=4, features=3 + seed % 3, sparse=True)
    found = etd.analyze(problem, beta=[0, "1/2"][seed % 2])
    Q, text = found.span, words(found)
    stable = (np.linalg.eigvals(Q @ found.C @ Q.T).real < -1e-12).all()
    assert ("not stable" in text) == ("not stable" in str(found).splitlines()[0]) == (not stable)
    if stable and found.answers.full_rank is NO:
        everywhere = etd.analyze(problem.replace(interest=1), beta=found.algorithm.beta)
        assert ("take an interest" in text) == (everywhere.answers.full_rank is YES)


def test_the_solution_in_the_span_is_not_called_the_shortest():
    found = etd.analyze(leaky(), beta=0)
    assert found.theta.tolist() == [10, 0]
    assert "shortest" not in words(found) + words(etd.closed_forms(leaky(), beta=0))
    assert "depends on its start" in words(found)
    (line,) = found.limit_set(50).equilibria
    assert np.linalg.norm(line.center - np.array([8, -36]) / 17) <= line.error_bound + 1e-15
    assert np.allclose(line.directions @ [2, -9], 0)
    assert "shortest" in words(etd.analyze(leaky("1/3"), beta=0))


def test_the_only_exception_is_where_c_is_semidefinite():
    (exception,) = etd.closed_forms(leaky(), beta=0).exceptions
    assert exception.to_dict()["exact"] == ["1/3"]
    assert etd.analyze(leaky("1/3"), beta=0).definiteness == "semidefinite"


@pytest.mark.parametrize("algorithm", ["etd", "td"])
def test_a_ball_too_small_is_said_first(algorithm):
    first = run("limit", "five-state", "--radius", "2", "--algorithm", algorithm).out
    assert "θ* does not fit" in first.splitlines()[0]


def test_a_long_witness_is_given_whole():
    features = np.c_[np.eye(9, dtype=int), [1, 1, 1, 1, 1, 1, 1, 1, 0]]
    text = words(etd.analyze(random_problem(0, states=9).replace(features=features)))
    assert any(
        f"θ[0, 1, 2, 3, 4, 5, 6, 7] = {sign}; θ[9] = {-sign}; 0 elsewhere" in text
        for sign in (1, -1)
    )


class TestInterest:
    """With γ = 0 and one constant feature, ETD learns the reward of interest and TD the mean."""

    @pytest.fixture
    def problem(self):
        chain = [["1/3"] * 3] * 3
        keys = {"target_chain": chain, "behavior_chain": chain, "gamma": 0, "R": [0, 3, 3]}
        keys |= {"states": ["a", "b", "c"], "features": [[1]] * 3, "interest": [1, 0, 0]}
        return etd.Problem.from_keys(keys)

    def test_the_interest_norm_ranks_etd_first_where_the_d_norm_does_not(self, problem):
        ours, td = (etd.analyze(problem, name) for name in ("etd", "td"))
        assert (ours.errors.d_norm, td.errors.d_norm) == pytest.approx((6**0.5, 2**0.5))
        assert (ours.errors.interest_norm, td.errors.interest_norm) == pytest.approx((0, 2))
        assert td.errors.best_interest_norm == pytest.approx(0, abs=1e-12)
        assert td.value_error(td.theta, norm="interest") == pytest.approx(2)
        assert "Weighted by visits times interest" in words(td)

    def test_td_says_that_it_ignores_the_interest(self, problem):
        td = etd.analyze(problem, "td")
        for result in (td, td.limit_set(), etd.noise(problem, "td")):
            assert "ignores the interest" in words(result)
            assert "ignores the interest" in result.to_dict()["notes"][-1]
        assert "ignores" not in words(etd.analyze(problem))
        assert "ignores" not in words(etd.analyze(etd.load("boyan"), "td"))

    @pytest.mark.parametrize("weights", [[1, 0, 3], np.array([2.0, 0, 6]), {"c": 3, "a": 1}])
    def test_a_norm_may_be_any_weights(self, problem, weights):
        assert etd.analyze(problem).value_error([1], weights) == pytest.approx((13 / 4) ** 0.5)

    @pytest.mark.parametrize("norm", ["i", [1, 2], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], 2, None])
    def test_other_norms_are_refused(self, problem, norm):
        with pytest.raises(etd.ProblemError, match="norm"):
            etd.analyze(problem).value_error([1], norm)


def test_a_truncation_that_only_the_ball_holds_is_not_said_to_settle():
    """C_K is 0 at K = 4, and positive below (computed from the geometric law of F)."""
    options = "two-state", "--truncate", "trace", "--K", "2"
    for command in ("check", "limit"):
        assert "stuck on the sphere" in run(command, *options).out.splitlines()[0]
    assert run("limit", *options, "--algorithm", "td").out.startswith("TD(λ) is unstable.")


def test_a_mean_path_with_no_solution_never_settles():
    problem = leaky().replace(gamma="5/6", interest=1, features=[1, 2])
    assert "never settles" in words(etd.analyze(problem, "td"))


def test_figures_below_the_range_of_floats_are_not_shown_as_0():
    """Each state is visited 1e-40 times as often as the one before it."""
    chain = [[0] * 11 for _ in range(11)]
    for s, row in enumerate(chain):
        row[max(s - 1, 0)], row[min(s + 1, 10)] = "1 - 1e-40", "1e-40"
    keys = {"target_chain": chain, "behavior_chain": chain, "gamma": 0.5, "R": 1}
    said = words(etd.analyze(etd.Problem.from_keys(keys | {"features": "tabular"})))
    assert "visits d from 1e-400 in state 10" in said
    assert "c is above 0 but below 1e-300" in said and "no radius is recommended" in said
