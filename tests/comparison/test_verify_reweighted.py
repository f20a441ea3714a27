import json
from dataclasses import replace

import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks import false_alarms, standard_problems, verify_heavy_tails
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.verify import reweighted_runs
from etdtheory.display.report import page
from tests.comparison.problems import coin, queue

BUDGET = 1e6


def paid_two_state(**changes):
    """θ* = 95/17, computed from the geometric law of F."""
    keys = {"target": [0, 1], "behavior": [0.5, 0.5], "gamma": 0.9, "features": [[1], [2]]}
    return etd.Problem.from_arrays([np.eye(2)] * 2, [[0, 0], [0, 1]], **keys | changes)


def with_rare_state(chance, **changes):
    """`go` stays in a for ever, but for a rare visit to b. The values are about 10 and 12."""
    P = [[[1 - chance, chance]] * 2, [[1, 0]] * 2]
    keys = {"target": [0, 1], "behavior": [0.5, 0.5], "gamma": 0.9, "features": "tabular"}
    keys |= {"R": [[0, 1], [0, 3]], "layout": "state-first", "start": 0}
    return etd.Problem.from_arrays(P, **keys | changes)


def test_two_questions_are_answered_apart():
    result = etd.verify(etd.load("baird"), budget=BUDGET)
    assert (result.verdict, result.evidence, result.advice) == ("agrees", "reweighted runs", None)
    text = " ".join(str(result).split())
    assert text.startswith("Agrees. Is the limit right? Yes: reweighted runs")
    assert "Can ordinary runs get there? Ours did not" in text and "rare only below" in text
    assert "Can ordinary runs get there?" in result.reason
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (record["evidence"], record["ordinary_cause"]) == ("reweighted runs", "heavy_tails")
    assert record["reach"]["K"] >= 49_793  # Computed: below it, C_K is unstable.
    assert len(record["ladder"]) == 3


def test_runs_that_decide_are_the_evidence():
    result = etd.verify(coin(), budget=BUDGET)
    assert (result.verdict, result.evidence) == ("agrees", "runs")
    assert result.reweighted is result.reach is None


def test_the_place_comes_from_the_runs():
    result = etd.verify(paid_two_state(), budget=BUDGET)
    assert result.verdict == "agrees" and result.reweighted.miss > 0
    assert abs(result.reweighted.point[0] - 95 / 17) <= result.reweighted.margins[0]
    for factor, verdict in {0.9: "disagrees", 1.1: "disagrees", 1: "agrees"}.items():
        claimed = etd.verify(paid_two_state(), expect=[factor * 95 / 17], budget=BUDGET)
        assert claimed.verdict == verdict


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_wrong_theory_would_be_caught(factor, monkeypatch):
    true = Destination.of

    def wrong(limit):
        found = true(limit)
        moved = replace(found.main, center=factor * found.main.center)
        return replace(found, b=factor * found.b, attractors=(moved,))

    monkeypatch.setattr(Destination, "of", wrong)
    result = etd.verify(paid_two_state(), budget=BUDGET)
    assert (result.verdict, result.evidence) == ("disagrees", "reweighted runs")


def test_a_limit_of_zero_needs_runs_that_draw_to_it(monkeypatch):
    """With b = 0 any C has the rest point 0. TD's C is +1/5 here."""
    true = reweighted_runs.reweighted_matrices

    def of_td(problem, settings, *bounds, **options):
        td = etd.analyze(problem, "td").algorithm
        return true(problem, replace(settings, algorithm=td), *bounds, **options)

    monkeypatch.setattr(reweighted_runs, "reweighted_matrices", of_td)
    assert etd.verify(etd.load("two-state"), budget=BUDGET).verdict == "inconclusive"


def test_a_slow_direction_is_decided_and_ordinary_runs_get_their_budget():
    problem = coin(features=[[1, 0], [0, 0.1]])
    result = etd.verify(problem, budget=1e5)
    assert (result.verdict, result.evidence) == ("agrees", "reweighted runs")
    assert result.reweighted.point == pytest.approx([1, 30])
    assert "Ours did not: one direction is slow" in result.reason
    longer = etd.verify(problem, **result.ordinary.remedy)
    assert (longer.verdict, longer.evidence) == ("agrees", "runs")


@pytest.mark.parametrize("psi", ["scale", "clip"])
def test_a_bound_that_no_run_meets(psi):
    """Computed: the rest point is 5.594105 at K = 1e12."""
    cut = {"truncate": "trace", "K": 1e12, "psi": psi, "budget": BUDGET}
    result = etd.verify(paid_two_state(), **cut)
    assert (result.verdict, result.evidence, result.reach) == ("agrees", "reweighted runs", None)
    assert "from the rest point of the truncated update" in result.reason
    assert etd.verify(paid_two_state(), expect=[6.15], **cut).verdict == "disagrees"
    assert len(result.plot().figure.axes) == 4


def test_a_point_on_the_sphere():
    problem = paid_two_state(features=[[1, 0], [0, 1]])
    # C = [[−1/2, 9/20], [0, −19/20]] and b = (0, 19/2), so μ = 19/20 gives x = (45/29, 5).
    x = np.array([45 / 29, 5])
    radius = float(np.linalg.norm(x))
    result = etd.verify(problem, radius, budget=BUDGET)
    assert (result.verdict, result.caveat) == ("agrees", "small_ball")
    assert result.reweighted.point == pytest.approx(x, abs=0.05)
    scaled = np.array([9, 10]) * radius / 181**0.5
    assert etd.verify(problem, radius, scaled, budget=BUDGET).verdict == "disagrees"


def test_a_slow_way_to_the_sphere():
    """θ* = (1, 3000), and the second component takes 10⁶ times as long as the first."""
    result = etd.verify(coin(features=[[1, 0], [0, 0.001]]), 100, budget=BUDGET)
    assert (result.verdict, result.caveat) == ("agrees", "small_ball")
    assert result.reweighted.point == pytest.approx([1, 100], rel=0.02)
    assert "Can ordinary runs get there? Ours did not" in result.reason


def test_a_ball_that_all_but_holds_the_solution():
    assert etd.verify(paid_two_state(), 5.588, budget=BUDGET).verdict == "agrees"


def test_a_rare_state_is_left_out_and_named():
    problem = with_rare_state(1e-12)
    result = etd.verify(problem, budget=BUDGET)
    assert (result.verdict, result.reweighted.left_out) == ("agrees", ["1"])
    assert "as far as it can be tested" in result.reason and "1 state (1)" in result.reason
    assert etd.verify(problem, expect=[11, 12], budget=BUDGET).verdict == "disagrees"
    unseen = etd.verify(problem, expect=[10, 15], budget=BUDGET)
    assert (unseen.verdict, unseen.cause) == ("inconclusive", "partly_tested")


def test_with_most_of_the_limit_left_out_there_is_no_verdict():
    result = etd.verify(queue(), 1000, budget=BUDGET)
    assert (result.verdict, result.cause) == ("inconclusive", "partly_tested")
    assert result.reweighted.untested_directions == 3


@pytest.mark.parametrize("rewards", [(1e12, 0), (1e12, -1e12)])
def test_rare_rewards_block_either_verdict(rewards):
    """Runs go to 10. The limit is 20, or 10 where the two rare rewards cancel."""
    stay = {"from": "s", "action": "go", "to": "s"}
    outcomes = [stay | {"p": "1 - 2e-12", "reward": 1}, stay | {"action": "idle"}]
    outcomes += [stay | {"p": "1e-12", "reward": reward} for reward in rewards]
    keys = {"target": [1, 0], "behavior": "uniform", "features": [1], "gamma": 0.9}
    problem = etd.Problem.from_keys({"transitions": outcomes, **keys})
    for claim in None, [10], [20]:
        result = etd.verify(problem, expect=claim, budget=BUDGET)
        assert (result.verdict, result.cause) == ("inconclusive", "rare_events")
        assert result.evidence == "reweighted runs" and "out of reach" in result.advice


def with_trap(chance, stay, reward, gamma, holds_behavior):
    """A state that is seldom entered, and then holds `go`, or both actions, for many steps."""
    trapped = [1 / stay, 1 - 1 / stay]
    P = [[[1 - chance, chance]] * 2, [trapped if holds_behavior else [1, 0], trapped]]
    keys = {"target": [0, 1], "behavior": [0.5, 0.5], "gamma": gamma, "features": [[1], [1]]}
    return etd.Problem.from_arrays(P, [[0, 1], [0, reward]], layout="state-first", start=0, **keys)


@pytest.mark.parametrize("trap", [(1e-9, 1e4, 2e5, 0.999, False), (3e-8, 300, 2e4, 0.8, True)])
def test_a_trap_that_no_run_enters_is_no_fault(trap):
    """It raises θ* by 18%, and its many steps in a row are as rare as one."""
    result = etd.verify(with_trap(*trap), budget=2e7 if trap[-1] else None)
    assert result.reweighted.miss > 0.1
    assert (result.verdict, result.cause) == ("inconclusive", "rare_events")


@pytest.mark.parametrize("holds_behavior", [False, True])
def test_the_predicted_noise_counts_steps_that_come_together(holds_behavior):
    """Here the trap is met often, so the spread between runs is the reference."""
    problem = with_trap(1e-3, 50, 100, 0.95, holds_behavior)
    placed = etd.verify(problem, budget=BUDGET).reweighted
    sizes = {"steps": placed.settings.steps, "burn_in": placed.settings.burn_in}
    # A bound that never acts keeps the runs as `verify` makes them, with no look ahead.
    sizes |= {"truncate": "trace", "K": 1e300}
    many = etd.least_squares(problem, reweighted=True, runs=16 * placed.settings.runs, **sizes)
    assert placed.predicted_error == pytest.approx(4 * many.theta_error / many.theta, rel=0.15)


def test_a_point_that_the_runs_leave_is_no_evidence_against_a_claim():
    """A rare reward holds the limit on the sphere, where runs without it are drawn inwards."""
    result = etd.verify(with_trap(1e-12, 1, 1e13, 0.9, False), 50, [40], budget=BUDGET)
    assert (result.verdict, result.evidence) == ("inconclusive", "reweighted runs")


@pytest.mark.parametrize("budget", [1, 1e4, 1e5])
def test_the_advised_budget_settles_it(budget):
    problem = verify_heavy_tails.draw(1)
    first = etd.verify(problem, budget=budget)
    assert first.verdict != "disagrees" and (budget > 1 or first.verdict == "inconclusive")
    for _ in range(2):
        if first.verdict == "inconclusive":
            first = etd.verify(problem, **first.remedy)
    assert first.verdict == "agrees"


def test_the_advised_budget_settles_a_slow_direction():
    """At the budget that reweighted runs ask for here, they would no longer be made."""
    problem, options, _ = false_alarms.draw(42)
    first = etd.verify(problem, budget=3e4, seed=42, **options)
    assert first.verdict == "inconclusive"
    assert etd.verify(problem, seed=42, **options, **first.remedy).verdict == "agrees"


def test_a_users_runs_are_never_vouched_for():
    problem = paid_two_state()
    at_the_limit = 95 / 17 + np.random.default_rng(0).normal(0, 0.01, (32, 1))
    result = etd.verify(problem, runs=at_the_limit, budget=BUDGET)
    assert (result.verdict, result.evidence) == ("inconclusive", "runs")


def test_the_figure_and_the_page_show_the_path_of_the_rest_point():
    result = etd.verify(verify_heavy_tails.draw(2004), budget=BUDGET)
    axes = result.plot().figure.axes
    labels = {label for ax in axes for label in ax.get_legend_handles_labels()[1]}
    assert {"rest point as K grows", "mean of the ordinary runs"} <= labels
    assert "Can ordinary runs get there?" in page(result)


def test_each_solution_that_is_shown_on_a_flat_says_which_it_is():
    text = str(etd.verify(etd.load("baird"), budget=1e6))
    assert "the shortest solution" in text and "the nearest solution" in text
    assert "Every TD error is 0" in text  # There are no rewards.


def test_a_noisy_point_is_shown_with_its_margin():
    text = str(etd.verify(etd.load("kolter"), budget=BUDGET))
    assert "Every TD error" not in text
    assert "±" in text.partition("their rest point")[2].splitlines()[0]


def test_a_slow_direction_is_not_drawn_against_K():
    result = etd.verify(standard_problems.PROBLEMS["CliffWalking, ε = 0.5"](), budget=4e6)
    assert (result.evidence, result.has_heavy_tails) == ("reweighted runs", False)
    assert result.plot().figure.axes[3].get_xlabel() == "stepsize α"


@pytest.mark.parametrize("seed", [0, 3])
def test_random_problems(seed):
    assert verify_heavy_tails.verdicts(seed, 4e6) == ["agrees", "disagrees"]


@pytest.mark.parametrize("name", ["two-state", "kolter", "CliffWalking, ε = 0.1"])
def test_standard_problems(name):
    truth = etd.verify(problem := standard_problems.PROBLEMS[name](), budget=4e6)
    wrong = etd.verify(problem, expect=standard_problems.wrong_claim(truth), budget=4e6)
    assert (truth.verdict, wrong.verdict) == ("agrees", "disagrees")
