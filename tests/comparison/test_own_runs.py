import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks.false_alarms import draw
from tests.comparison.learner import five_state_averages
from tests.comparison.problems import FIVE_STATE, coin, one_step_episodes, uneven

BUDGET = 3e7


def judged(runs, problem=None, **options):
    return etd.verify(problem or etd.load("five-state"), runs=runs, budget=BUDGET, **options)


def around(point, runs=32, deviation=0.005):
    return point + np.random.default_rng(0).normal(0, deviation, (runs, len(point)))


def test_a_correct_learner_agrees():
    runs = five_state_averages(0.001, 30_000)
    assert judged(runs).verdict == "agrees"
    assert judged(runs, stepsize=0.001, steps=30_000, burn_in=10_000).verdict == "agrees"


@pytest.mark.parametrize("late", ["error", "trace"])
def test_a_learner_whose_gamma_is_one_step_late_is_caught(late):
    runs = five_state_averages(0.001, 30_000, late).tolist()
    for told in {}, {"stepsize": 1e-6}:
        assert judged(runs, **told).verdict == "disagrees"


@pytest.mark.parametrize(("stepsize", "steps"), [(0.02, 6000), (0.05, 3000), (0.0003, 3000)])
def test_a_correct_learner_with_a_large_stepsize_or_short_runs_is_not_blamed(stepsize, steps):
    runs = five_state_averages(stepsize, steps)
    made = {"stepsize": stepsize, "steps": steps, "burn_in": steps // 3}
    for told in ({}, {"stepsize": stepsize}, made):
        result = judged(runs, **told)
        assert result.ladder[0].miss > 0.15
        assert result.verdict == "inconclusive" and "stepsize" in result.advice


def test_a_stepsize_too_small_for_the_budget_to_try_is_not_blamed():
    # The budget lets only far larger stepsizes settle here, and their means lie elsewhere.
    problem, options, _ = draw(50)
    made = {"radius": 3 * np.linalg.norm(etd.analyze(problem, **options).theta), **options}
    runs = etd.simulate(problem, stepsize=0.044, steps=360_000, burn_in=120_000, **made).average
    assert judged(runs, problem, **made).cause == "could_be_correct"


def test_the_settings_expose_a_miss_that_a_large_stepsize_could_explain():
    runs = around(0.85 * np.array([10580 / 5669]))
    assert judged(runs, uneven(), radius=10).verdict == "inconclusive"
    told = {"stepsize": 2e-5, "steps": 300_000, "burn_in": 100_000}
    assert judged(runs, uneven(), radius=10, **told).verdict == "disagrees"


def test_runs_made_without_a_ball_are_not_held_to_the_recommended_one():
    # θ* is 0.99, so the recommended ball, of radius 1, pushes noisy iterates well inward.
    problem, made = coin(R=(-1, 2.98), features=[[1], [1]]), {"stepsize": 0.05, "steps": 5000}
    runs = etd.simulate(problem, **made).average
    assert judged(runs, problem, **made).verdict == "agrees"
    assert judged(runs, problem, radius=1, **made).verdict == "disagrees"


def test_a_diminishing_stepsize_is_repeated():
    made = {"stepsize": "0.01/(1+t/100)^0.7", "steps": 2000}
    runs = etd.simulate(coin(), radius=10, runs=20, seed=5, **made).average
    assert judged(runs, coin(), radius=10, **made).verdict == "inconclusive"
    assert judged(0.8 * runs, coin(), radius=10, **made).verdict == "disagrees"


def test_runs_do_not_vouch_for_a_claim_against_the_theory():
    wrong = 1.2 * FIVE_STATE
    assert judged(around(wrong)).verdict == "disagrees"
    assert judged(around(wrong), expect=wrong).verdict == "disagrees"
    assert judged(around(FIVE_STATE), expect=wrong).verdict == "disagrees"
    assert judged(around(FIVE_STATE), expect=1.03 * FIVE_STATE).verdict == "inconclusive"
    assert judged(around(FIVE_STATE), expect=FIVE_STATE).verdict == "agrees"


def test_runs_at_the_other_end_of_the_ball_are_not_ours():
    problem, options = etd.load("two-state"), {"algorithm": "td", "radius": 5}
    made = {"stepsize": 0.001, "steps": 30_000, "burn_in": 15_000}
    runs = etd.simulate(problem, **options, **made).average
    assert judged(runs, problem, **options, **made).verdict == "agrees"
    assert judged(-runs, problem, **options, **made).verdict == "disagrees"
    assert judged(runs, problem, **options).verdict == "agrees"
    unstated = judged(-runs, problem, **options)
    assert unstated.verdict == "inconclusive" and "--stepsize" in unstated.advice


@pytest.mark.parametrize("distance", [0.1, 0.5])
def test_runs_that_are_right_only_in_the_mean(distance):
    steps = around(np.zeros(3), 500)
    steps *= distance * np.linalg.norm(FIVE_STATE) / np.linalg.norm(steps, axis=1, keepdims=True)
    runs = FIVE_STATE + np.r_[steps, -steps]
    assert judged(runs, stepsize=0.001, steps=30_000, burn_in=10_000).verdict == "disagrees"
    assert judged(runs).cause == "hollow"
    assert judged(runs, stepsize=1e-5).verdict == "disagrees"


def test_runs_wider_than_their_stepsize_allows():
    runs = around(FIVE_STATE, 200, deviation=0.6)
    assert judged(runs).verdict == "inconclusive"
    assert judged(runs, stepsize=1e-4).cause == "wider_than_any_learner"


@pytest.mark.parametrize("told", [{}, {"stepsize": 1.0}])
def test_a_correct_learner_may_leave_a_hole(told):
    # With a stepsize of 1, θ is the last reward: 1 or 3, around θ* = 2.
    result = judged(np.tile([1.0, 3.0], 500), coin(features=[[1], [1]]), **told)
    assert result.verdict == "inconclusive"


def test_a_correct_learner_that_starts_in_a_rare_state_is_not_blamed():
    # The first reward is 1,000, so five steps on θ is 50 · 0.95⁴, where θ* is about 2.
    problem = coin(R=(1, 1000), features=[[1], [1]], chance=0.001, start=1)
    runs = etd.simulate(problem, stepsize=0.05, steps=6, burn_in=5).average
    assert np.median(runs) > 40
    for told in {}, {"stepsize": 0.05}:
        assert judged(runs, problem, **told).verdict == "inconclusive"


def test_a_small_sure_miss_needs_the_settings():
    # On `collision`, ρ taken one step early in F moves the runs by about this much.
    result = judged(around(0.965 * FIVE_STATE))
    assert result.cause == "could_be_correct" and "--stepsize" in result.advice
    assert "not compared with our learner" in judged(around(FIVE_STATE)).reason


def test_last_iterates_are_not_taken_for_a_fault():
    made = {"stepsize": 0.05, "steps": 2000, "radius": 10}
    runs = etd.simulate(coin(), runs=100, **made).final
    first = judged(runs, coin(), **made)
    assert first.verdict == "inconclusive" and "(--burn-in 1999)" in first.advice
    assert judged(runs, coin(), burn_in=1999, **made).verdict == "agrees"


def test_no_average_lies_outside_the_stated_ball():
    runs = around(np.zeros(1), deviation=100)
    assert judged(runs, etd.load("two-state"), radius=5).cause == "outside_ball"
    assert judged(runs, etd.load("two-state")).verdict == "inconclusive"


def test_an_episodic_learner_counts_only_the_environments_steps():
    def learner(steps, stepsize):
        rewards, theta = np.random.default_rng(0).normal(1, 1, (steps, 32)), [np.zeros(32)]
        for reward in rewards[:-1]:
            theta.append(theta[-1] + stepsize * (reward - theta[-1]))
        return np.mean(theta, axis=0)

    def told(runs, steps):
        return judged(runs, one_step_episodes(), stepsize=0.005, steps=steps)

    assert told(learner(400, 0.005), 400).reason.startswith("Your learner matches ours")
    assert told(learner(200, 0.005), 400).cause == "unlike_ours"
    assert told(learner(20_000, 0.005), 20_000).verdict == "agrees"
    # After three steps, a learner that is half as fast would look the same.
    assert told(learner(3, 0.005), 3).cause == "ours_miss_too"


@pytest.mark.parametrize("made", [(0.0003, 300), (0.05, 3000)])
def test_the_advised_settings_bring_a_correct_learner_to_the_limit(made):
    first = judged(
        five_state_averages(*made), stepsize=made[0], steps=made[1], burn_in=made[1] // 3
    )
    remedy = dict(first.remedy)
    assert first.verdict == "inconclusive" and f"{remedy['steps']:,} steps" in first.advice
    runs = five_state_averages(remedy["stepsize"], remedy["steps"], runs=remedy.pop("runs"))
    assert judged(runs, **remedy).verdict == "agrees"


def test_runs_too_long_to_repeat_get_the_budget_that_would():
    runs, made = around(np.array([0.8])), {"stepsize": 0.001, "steps": 20_000, "radius": 10}
    first = etd.verify(one_step_episodes(), runs=runs, budget=1e5, **made)
    assert first.verdict == "inconclusive" and "(--budget 2e6)" in first.advice
    assert etd.verify(one_step_episodes(), runs=runs, budget=2e6, **made).verdict == "disagrees"


def test_a_ball_of_unknown_radius_is_asked_for():
    problem, made = coin(R=(-9, 10.98), features=[[1], [1]]), {"stepsize": 0.1, "steps": 5000}
    runs = etd.simulate(problem, radius=2, **made).average
    assert "--radius" in judged(runs, problem, **made).advice
    assert judged(runs, problem, radius=2, **made).cause == "ours_miss_too"


def test_a_learner_that_starts_at_the_limit_need_do_nothing():
    result = judged(around(FIVE_STATE), theta0=1.01 * FIVE_STATE)
    assert result.verdict == "inconclusive" and "theta0" in result.advice


@pytest.mark.parametrize("count", [1, 4])
def test_too_few_runs_settle_nothing(count):
    for point in (FIVE_STATE, -FIVE_STATE):
        result = judged(around(point, count))
        assert result.verdict == "inconclusive" and "at least 5" in result.advice
        assert result.to_dict()["ladder"][0]["runs"] == count and str(result)


def test_noisy_runs_settle_nothing():
    assert "too noisy" in judged(around(FIVE_STATE, deviation=1)).reason


@pytest.mark.parametrize("rows", [slice(0, 1), slice(None)])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_diverged_runs_are_never_dropped_in_silence(rows, value):
    runs = around(FIVE_STATE)
    runs[rows, 0] = value
    result = judged(runs)
    assert result.verdict == "inconclusive" and "diverged" in str(result)
    assert result.to_dict()["ladder"][0]["diverged"] == len(runs[rows])


def test_under_heavy_tails_only_stated_settings_decide():
    problem, made = etd.load("two-state"), {"stepsize": 0.001, "steps": 20_000, "burn_in": 10_000}
    runs = etd.simulate(problem, radius=2, **made).average
    for shift, verdict in (0, "agrees"), (-0.9, "disagrees"):
        assert judged(runs + shift, problem).cause == "heavy_tails"
        assert judged(runs + shift, problem, radius=2, **made).verdict == verdict


@pytest.mark.parametrize(
    ("runs", "options", "word"),
    [
        (np.ones((3, 8)), {}, "Transpose"),
        (np.ones((8, 5, 3)), {}, "Average over"),
        (np.ones((0, 3)), {}, "shape"),
        ([[1, 2, 3], [1, 2]], {}, "real numbers"),
        ([["a", "b", "c"]], {}, "real numbers"),
        (np.ones((8, 3)), {"stepsize": -1}, "stepsize"),
        (np.ones((8, 3)), {"stepsize": "fast"}, "stepsize"),
        (np.ones((8, 3)), {"steps": 0}, "steps"),
        (np.ones((8, 3)), {"steps": 10, "burn_in": 10}, "burn_in"),
    ],
)
def test_bad_runs_are_refused_by_name(runs, options, word):
    with pytest.raises(etd.ProblemError, match=word):
        judged(runs, **options)
