"""What floats leave open is never a "no", and `auto` goes on to exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.theory import arithmetics
from etdtheory.theory.variance.spread import long_run_covariance

RARE = Fraction(1, 10**150)


@pytest.fixture
def floats_first(monkeypatch):
    """Small problems start in floats, as large ones do."""
    monkeypatch.setattr(arithmetics, "_AUTO_WORK", 0)


def drifting():
    """With γ = 0 and a feature for each state, θ* is the reward. d falls to 1e-450."""
    P = np.zeros((4, 4), dtype=object)
    for state in range(4):
        P[state, max(state - 1, 0)] += 1 - RARE
        P[state, min(state + 1, 3)] += RARE
    keys = {"target_chain": P, "behavior_chain": P, "features": "tabular", "gamma": 0}
    return etd.Problem.from_keys(keys | {"R": [1, 2, 2, 4]})


def nearly_dependent(gap="1e-9"):
    """With γ = 0, θ* is (0, 1) + (−1, 1)/gap, which fits the rewards exactly."""
    chain = [["1/2", "1/2"]] * 2
    keys = {"target_chain": chain, "behavior_chain": chain, "gamma": 0}
    features = [[1, 1], [1, f"1 + {gap}"]]
    return etd.Problem.from_keys(keys | {"features": features, "R": [1, f"2 + {gap}"]})


@pytest.mark.parametrize("problem", [drifting, nearly_dependent])
def test_floats_that_cannot_solve_claim_neither_a_flat_nor_that_there_is_no_solution(problem):
    found = etd.analyze(problem(), arithmetic="float")
    assert (found.answers.full_rank, found.answers.solvable) == (YES, UNDECIDED)
    for ask in (found.limit_set, lambda: long_run_covariance(found)):
        with pytest.raises(etd.NoAnswer, match="has a solution is undecided"):
            ask()
    assert "no θ solves" not in str(found)


def test_a_rank_that_is_an_accident_of_rounding_is_not_taken_for_no_solution():
    Phi = np.random.default_rng(0).normal(size=(5, 2))
    problem = etd.load("five-state").replace(features=np.c_[Phi, Phi.sum(axis=1)])
    assert "is undecided" in etd.noise(problem).reason
    with pytest.raises(etd.NoAnswer, match="accident of rounding"):
        etd.analyze(problem).limit_set()


def test_no_solution_is_said_where_it_is_proven():
    keys = {"target_chain": [[0, 1], [0, 1]], "features": [[1], [2]], "gamma": "5/6", "R": 1}
    problem = nearly_dependent().replace(**keys)
    assert etd.analyze(problem, "td").answers.solvable is NO
    assert etd.noise(problem, "td").reason == "Cθ + b = 0 has no solution."


@pytest.mark.usefixtures("floats_first")
class TestAuto:
    def test_it_stays_in_floats_that_decide_everything(self):
        assert etd.analyze(etd.load("five-state")).arithmetic == "float"

    @pytest.mark.parametrize(
        ("problem", "theta"), [(drifting, [1, 2, 2, 4]), (nearly_dependent, [-(10**9), 10**9 + 1])]
    )
    def test_it_goes_on_to_exact_for_theta(self, problem, theta):
        found = etd.analyze(problem())
        assert list(found.exact.theta) == theta
        assert found.limit_set().kind == "interior point"

    def test_it_goes_on_to_exact_for_a_sign(self):
        assert etd.analyze(etd.load("five-state"), "td").definiteness == "semidefinite"

    def test_it_goes_on_to_exact_for_a_variance(self):
        """W₂'s radius is 2γ², which is 1 + 3e-20 here."""
        problem = etd.load("two-state").replace(gamma="0.70710678118654752441")
        assert etd.analyze(problem, arithmetic="float").traces.has_finite_variance is UNDECIDED
        assert etd.analyze(problem).traces.has_finite_variance is NO

    def test_it_goes_on_to_exact_for_a_radius_on_the_solution(self):
        problem = nearly_dependent(gap=1).replace(R=[7, 11])  # θ* = (3, 4).
        assert etd.analyze(problem).arithmetic == "float"
        assert etd.analyze(problem).limit_set(5).solution_side == "on"

    def test_it_stays_undecided_where_exact_costs_too_much(self, monkeypatch):
        monkeypatch.setattr(arithmetics, "_FALLBACK_WORK", 0)
        assert etd.analyze(drifting()).answers.solvable is UNDECIDED


def test_a_c_too_small_for_floats_leaves_the_limit_set_proven():
    """The fast directions take their part of θ* first, and the slowest gets what room is left."""
    found = etd.analyze(drifting())
    assert (found.c, found.radius.solution, found.radius.lemma) == (None, 5, None)
    limit = found.limit_set("13/4")
    assert limit.kind == "boundary point"
    assert np.linalg.norm(limit.point - [1, 2, 2, 5 / 4]) <= limit.error_bound < 1e-9
    assert "stops short of the limit" in str(limit)
