import json
import re

import numpy as np
import pytest

import etdtheory as etd
from tests.comparison.problems import FIVE_STATE, coin, one_step_episodes, queue, rare_reward, ring
from tests.random_problems import random_problem

SMALL = 3e6


def test_five_state_agrees_by_default():
    result = etd.verify(etd.load("five-state"))
    assert (result.verdict, result.advice, result.limit.radius) == ("agrees", None, 10)
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert record["theory"] == result.theory.to_dict()
    coarse, middle, fine = record["ladder"]
    assert coarse["stepsize"] == 2 * middle["stepsize"] == 4 * fine["stepsize"]
    assert coarse["steps"] * 4 == fine["steps"]
    assert fine["mean"] == pytest.approx(FIVE_STATE, abs=0.03)
    assert coarse["spread"] / fine["spread"] == pytest.approx(2, rel=0.15)  # It goes as √α.
    assert fine["spread"] == pytest.approx(fine["predicted_spread"], rel=0.1)


def test_a_quieter_problem_gets_shorter_runs():
    quiet, noisy = (etd.verify(coin(R=R, features=[[1], [1]])) for R in [(9, 10), (-9, 15)])
    assert quiet.verdict == noisy.verdict == "agrees"
    assert 2 * quiet.ladder[-1].steps < noisy.ladder[-1].steps


def test_the_scatter_of_perturbed_runs():
    # With C = −I/2 and V = σ²I, Σ = σ²I.
    finest = etd.verify(coin(), perturbation=2, budget=SMALL).ladder[-1]
    assert finest.predicted_spread == pytest.approx((finest.stepsize * 8 / 10) ** 0.5)
    assert finest.spread == pytest.approx(finest.predicted_spread, rel=0.1)


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_claim_ten_percent_off_is_rejected(factor):
    result = etd.verify(etd.load("five-state"), expect=factor * FIVE_STATE, budget=5e7)
    assert result.verdict == "disagrees"
    assert result.ladder[-1].miss == pytest.approx(0.1, abs=0.01)


def test_a_right_claim_is_accepted_in_any_spelling():
    problem = coin()
    for claim in ([1, 3], ["2/2", "3.0"], np.array([[1.0], [3]]), etd.analyze(problem).exact.theta):
        assert etd.verify(problem, expect=claim, budget=1e6).verdict == "agrees"


def test_a_claim_slightly_off_is_neither_accepted_nor_rejected():
    result = etd.verify(coin(), expect=[1, 3.04], budget=1e6)
    assert result.verdict == "inconclusive"
    assert "too small to call" in result.reason and "--budget" not in result.advice


def test_a_rounded_claim_gets_the_budget_with_which_it_agrees():
    problem, claim = coin(R=(-9, 11), features=[[1], [1]]), [1.003]
    remedy = etd.verify(problem, 100, claim, budget=3e4).remedy
    assert etd.verify(problem, 100, claim, **remedy).verdict == "agrees"


def test_a_small_ball_gives_the_point_on_the_sphere_and_not_the_scaled_solution():
    # C = −diag(0.9, 0.1) and b = (0.9, 1), so μ = 0.9 gives x = (1/2, 1).
    problem, radius = coin(R=(1, 10), chance=0.1), 1.25**0.5
    result = etd.verify(problem, radius, budget=SMALL)
    assert (result.verdict, result.limit.kind) == ("agrees", "boundary point")
    assert result.ladder[-1].average.mean == pytest.approx([0.5, 1], abs=0.01)
    scaled = np.array([1, 10]) * radius / 101**0.5
    assert etd.verify(problem, radius, expect=scaled, budget=SMALL).verdict == "disagrees"


def test_on_a_flat_only_the_distance_across_it_counts():
    problem = coin(features=[[1, 1], [1, 1]]).replace(theta0=[2, -2])  # θ₁ + θ₂ = 2.
    result = etd.verify(problem, budget=SMALL)
    assert (result.verdict, result.limit.kind) == ("agrees", "flat")
    assert result.ladder[-1].average.mean == pytest.approx([3, -1], abs=0.02)
    assert etd.verify(problem, expect=[2, 0], budget=SMALL).verdict == "agrees"
    assert etd.verify(problem, expect=[3.2, -0.9], budget=SMALL).verdict == "disagrees"


@pytest.mark.parametrize(("start", "scale"), [(4, 4), (0, 1)])
def test_a_limit_of_zero_is_measured_against_the_start_or_the_radius(start, scale):
    result = etd.verify(coin(R=(1, -1), features=[[1], [1]]), theta0=[start], budget=SMALL)
    assert (result.verdict, result.destination.scale) == ("agrees", scale)


def test_a_far_start_is_given_time():
    result = etd.verify(coin(), theta0=[1e7, -1e7], budget=SMALL)
    assert result.verdict == "agrees"


def test_td_with_a_semidefinite_c():
    result = etd.verify(etd.load("five-state"), algorithm="td", budget=5e7)
    assert result.theory.radius.recommended == 10
    assert result.verdict == "agrees"
    assert result.ladder[-1].average.mean == pytest.approx(np.array([63, -12, 37]) / 29, abs=0.1)


def test_unstable_td_ends_on_the_sphere_and_another_attractor_is_not_rejected():
    problem = etd.load("two-state")
    result = etd.verify(problem, 5, algorithm="td", budget=SMALL)
    assert (result.verdict, result.limit.kind) == ("agrees", "interval")
    assert result.ladder[-1].average.mean == pytest.approx([5], abs=0.05)
    other = etd.verify(problem, 5, expect=[-5], algorithm="td", budget=SMALL)
    assert other.cause == "other_rest_points" and "theta0" in other.advice
    there = etd.verify(problem, 5, expect=[-5], theta0=[-4], algorithm="td", budget=SMALL)
    assert there.verdict == "agrees"
    assert etd.verify(problem, 5, expect=[0], algorithm="td", budget=SMALL).verdict == "disagrees"


def test_a_start_on_an_unstable_rest_point_is_not_called_slow():
    result = etd.verify(etd.load("two-state"), theta0=[0], algorithm="td", budget=1e6)
    assert result.verdict == "inconclusive" and "another start" in result.advice
    assert (
        etd.verify(etd.load("two-state"), theta0=[1], algorithm="td", budget=1e6).verdict
        == "agrees"
    )


def test_heavy_tails_decide_nothing_without_reweighted_runs():
    for budget in 100, 1e6:
        result = etd.verify(etd.load("two-state"), algorithm="etd(ceiling=3)", budget=budget)
        assert (result.verdict, result.cause) == ("inconclusive", "heavy_tails")
        assert "infinite variance" in result.reason and "--budget" not in result.advice
        assert result.evidence == "runs" and "Reweighted runs" in result.advice


def test_truncated_runs_are_decided_despite_heavy_tails():
    problem = etd.load("two-state")
    K = etd.truncation(problem, K=[2, 10], budget=1e6).least_K
    assert etd.verify(problem, truncate="trace", K=K, budget=SMALL).verdict == "agrees"


@pytest.mark.parametrize("variant", [{}, {"truncate": "trace", "K": 1e100}])
@pytest.mark.parametrize(("problem", "theta"), [(etd.load("kolter"), 0.998569), (rare_reward(), 4)])
def test_the_wrong_place_where_runs_settle_is_never_agreed_to(problem, theta, variant):
    """Kolter's θ* was computed in exact arithmetic."""
    settled = etd.verify(problem, budget=SMALL).ladder[-1].average.mean
    assert abs(settled[0] / theta - 1) > 0.05
    for claim in settled, [theta], None:
        result = etd.verify(problem, expect=claim, budget=SMALL, **variant)
        decided = "disagrees" if claim is settled else "agrees"
        assert result.verdict == ("inconclusive" if result.evidence == "runs" else decided)
    assert "from θ*, which is proven" in etd.verify(problem, expect=settled, budget=100).reason


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_directions_that_no_run_moves_in_are_no_flat(arithmetic):
    settled = etd.verify(queue(), 1000, budget=1e6, arithmetic="exact").ladder[-1].average.mean
    assert not settled[1:].any() and etd.analyze(queue(), arithmetic="exact").theta.min() > 10
    for claim in None, [settled[0], 5, -5, 5]:
        result = etd.verify(queue(), 1000, claim, budget=1e6, arithmetic=arithmetic)
        assert result.verdict == "inconclusive"
        assert re.search("out of reach|--arithmetic exact|those states", result.advice)
        assert not re.search(r"[\d,]{20}", str(result))


def test_runs_that_could_not_reject_a_false_claim_do_not_agree():
    # The rare rewards cancel, so the runs do find θ* = 1. They would have if it were not 1.
    rows = [[[1 - 2e-9, 1e-9, 1e-9]]] * 3
    keys = {"target": [1], "behavior": [1], "features": [[1]] * 3, "gamma": 0}
    result = etd.verify(etd.Problem.from_arrays(rows, [1, 1e9, -1e9], **keys), budget=SMALL)
    assert result.ladder[-1].miss < 0.01 and result.cause == "rare_events"


def test_a_claim_that_the_theory_refutes_is_not_saved_by_noise():
    noisy = coin(R=(-29, 31), features=[[1], [1]])  # θ* = 1.
    truth = etd.verify(noisy, 100, budget=5e7)
    assert truth.verdict == "agrees"
    claim = 1 + 0.021 * np.sign(truth.ladder[-1].average.mean - 1)
    assert etd.verify(noisy, 100, claim, budget=5e7).verdict == "inconclusive"


def test_episodic_runs_are_sized_and_predicted_in_the_environments_steps():
    # With a mean update of 1 − θ and a variance of 1 a step, θ has the variance α/2.
    result = etd.verify(one_step_episodes(), 10, budget=SMALL)
    finest = result.ladder[-1]
    assert result.verdict == "agrees"
    assert finest.stepsize * finest.steps == pytest.approx(18, rel=0.05)
    assert finest.predicted_spread == pytest.approx((finest.stepsize / 2) ** 0.5)
    assert finest.spread == pytest.approx(finest.predicted_spread, rel=0.1)
    assert result.forecast.standard_error(1) == pytest.approx(1)
    truncated = etd.verify(one_step_episodes(), 10, truncate="trace", K=0.5, budget=SMALL)
    assert truncated.rest_point.C_K.mean[0, 0] == pytest.approx(-1 / 4)
    assert truncated.destination.rate == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("problem", "options", "verdict"),
    [
        (coin(R=(-9, 11), features=[[1], [1]]), {"radius": 100}, "agrees"),
        (coin(R=(-9, 11), features=[[1], [1]]), {"radius": 100, "expect": [1.2]}, "disagrees"),
        (coin(R=(1, 1000), features=[[1], [1]], chance=1e-4), {"radius": 100}, "agrees"),
        (coin(R=(-9, 11), features=[[1, 0], [1, 0.3]]), {"algorithm": "vtrace"}, "agrees"),
    ],
)
def test_the_advised_budget_settles_it(problem, options, verdict):
    first = etd.verify(problem, budget=3e4, **options)
    assert first.verdict == "inconclusive"
    advised = float(re.search(r"--budget (\S+)\)", first.advice)[1])
    assert etd.verify(problem, budget=advised, **options).verdict == verdict


def test_a_slow_direction_is_named_and_the_advised_budget_settles_it():
    problem = coin(features=[[1, 0], [0, 0.1]])
    result = etd.verify(problem, algorithm="vtrace", budget=1e5)
    assert result.verdict == "inconclusive" and "slowest direction" in result.reason
    advised = float(re.search(r"--budget (\S+)\)", result.advice)[1])
    assert etd.verify(problem, algorithm="vtrace", budget=advised).verdict == "agrees"


def test_a_rare_reward_that_no_run_meets_is_no_disagreement():
    problem = coin(R=(1, 1e10), features=[[1], [1]], chance=1e-10)  # θ* is 2, and runs go to 1.
    result = etd.verify(problem, budget=SMALL)
    assert result.ladder[-1].miss == pytest.approx(0.5, abs=0.01)
    assert result.verdict == "inconclusive" and "Rare events" in result.reason


def test_a_rare_state_with_a_large_feature_is_no_disagreement():
    # At θ* = (1, 1) no update has any noise, but the second state is never met.
    problem = coin(R=(1, 1e5), features=[[1, 0], [0, 1e5]], chance=1e-10, start=[1, 0])
    result = etd.verify(problem, budget=SMALL)
    assert result.ladder[-1].average.mean == pytest.approx([1, 0], abs=0.01)
    assert result.cause == "rare_events"


def test_runs_shorter_than_a_deterministic_cycle_are_no_disagreement():
    result = etd.verify(ring(3000), budget=1e5)
    assert result.ladder[-1].miss == pytest.approx(1)
    assert result.verdict == "inconclusive" and "whole chain" in result.reason
    assert etd.verify(ring(3000), budget=1e7).verdict == "agrees"
    assert etd.verify(ring(3000), truncate="trace", K=5, budget=1e5).verdict == "inconclusive"


@pytest.mark.parametrize("seed", range(12))
def test_too_small_a_budget_raises_no_false_alarm_and_the_advised_one_agrees(seed):
    problem = random_problem(seed, sparse=seed % 2 == 1)
    options = [{}, {"algorithm": "td"}, {"beta": 0.3}, {"radius": 0.1}][seed % 4]
    for budget in 1, 1e4, 3e5:
        result = etd.verify(problem, budget=budget, **options)
        assert result.verdict != "disagrees"
        assert budget > 1 or result.verdict == "inconclusive"
    enough = result.remedy.get("budget", budget)
    assert etd.verify(problem, budget=enough, **options).verdict == "agrees"


def test_a_failed_assumption_is_a_finding():
    result = etd.verify(coin(gamma=1))
    assert (result.verdict, result.limit, result.ladder) == ("inconclusive", None, ())
    assert "Assumption 2.1" in result.reason and "fails" in str(result)


def test_features_that_are_all_zero_leave_nothing_to_compare():
    result = etd.verify(coin(features=[[0], [1]], interest=[1, 0]))
    assert result.verdict == "inconclusive" and "every point" in result.reason


def test_a_seed_gives_the_same_answer_with_any_threads():
    first, second, third = (
        etd.verify(coin(features=[[1], [1]]), budget=1e6, seed=seed, threads=threads).to_dict()
        for seed, threads in [(1, 1), (1, 2), (2, 2)]
    )
    assert first == second and first["ladder"] != third["ladder"]


def test_progress_only_rises():
    shares = []
    etd.verify(coin(), budget=SMALL, progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"expect": [1, 2, 3]}, "expect"),
        ({"expect": 1}, "expect"),
        ({"expect": [1, float("nan")]}, "expect"),
        ({"radius": -1}, "radius"),
        ({"budget": 0}, "budget"),
        ({"budget": "lots"}, "budget"),
        ({"seed": -1}, "seed"),
        ({"stepsize": 0.1}, "your own runs"),
    ],
)
def test_bad_input_is_refused_by_name(options, word):
    with pytest.raises(etd.ProblemError, match=word):
        etd.verify(coin(), **options)


@pytest.mark.parametrize("runs", [None, np.zeros((8, 1))])
def test_runs_that_never_move_show_nothing(runs):
    result = etd.verify(etd.load("two-state"), theta0=[0], runs=runs, budget=1e6)
    assert result.verdict == "inconclusive" and "theta0" in result.advice


def test_a_tiny_limit_is_not_shown_as_0():
    result = etd.verify(etd.load("interest").replace(features=[[1e20]] * 4), budget=1e5)
    assert re.search(r"the theory's limit +4e-20", str(result))


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_features_beyond_any_stepsize_are_named(unit):
    problem = etd.load("two-state").replace(features=[[unit], [2 * unit]])
    assert re.search("features.*Rescale", etd.verify(problem).reason)
    for call in etd.truncation, lambda problem: etd.theorem("3.2", problem):
        with pytest.raises(etd.NoAnswer, match=r"features.*Rescale"):
            call(problem)


def test_without_predicted_noise_only_runs_at_the_theorys_limit_count(monkeypatch):
    monkeypatch.setattr("etdtheory.theory.variance.spread.MOST_ENTRIES", 0)
    assert etd.verify(coin(), budget=1e7).verdict == "agrees"
    assert etd.verify(coin(), expect=[1, 3.5], budget=1e7).verdict == "disagrees"
    for claim in None, [2]:
        result = etd.verify(rare_reward(), expect=claim, budget=1e6)
        assert result.cause == "unpredicted_noise"


def test_a_claim_outside_the_ball_is_not_moved_along_the_flat():
    # The flat is θ₁ + θ₂ = 2, and (41, −39) lies on its line, 40√2 from (1, 1).
    result = etd.verify(coin(features=[[1, 1], [1, 1]]), 5, [41, -39], budget=1e7)
    assert result.verdict == "disagrees"
    assert result.ladder[-1].miss == pytest.approx(40, rel=0.01)
