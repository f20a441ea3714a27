"""Where the theory knows that runs cannot tell, neither a pass nor a miss counts."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.time_scales import TimeScales
from tests.comparison.theorems.problems import (
    BUDGET,
    EVEN,
    LIGHT,
    chains,
    rare_reward,
    switching,
    verdicts,
)

MEANS, ITERATES = ["2.3", "4.2", "A.1"], ["3.1", "3.2", "3.5", "3.7"]
LONG_HORIZON = chains(EVEN, gamma=0.9999, features="tabular")
HIDDEN_HALF = switching("1e-9", rewards=(1, 1.05), features=[[1], [1]], start=[1, 0])
"""Runs that never leave the first state settle within δ of θ* all the same."""
RARE_ACTION = chains([["1 - 1e-8", "1e-8"]] * 2, EVEN, gamma=[0.5, 0])

CASES = [
    *((name, LONG_HORIZON, "forget their past") for name in [*MEANS, "2.2", "A.2", "A.3", "3.2"]),
    *((name, switching("1e-6"), "forget its start") for name in [*MEANS, "2.2", "3.2", "3.4"]),
    *((name, HIDDEN_HALF, "forget its start") for name in [*ITERATES, "2.2"]),
    *((name, rare_reward("1e-9", 1e9), "rare events") for name in ["2.3", "3.2", "3.4", "3.6"]),
    *((name, rare_reward("1e-9", 1e7), "rare events") for name in ["2.3", "3.2"]),
    *((name, RARE_ACTION, "rare events") for name in ["2.3", "3.1"]),
    *((name, etd.load("kolter"), "infinite variance") for name in ITERATES),
]


@pytest.mark.parametrize(("name", "problem", "cause"), CASES)
def test_the_first_line_names_why_the_runs_cannot_tell(name, problem, cause):
    K = {"K": 10} if name in ("3.4", "3.6") else {}
    trial = etd.theorem(name, problem, budget=BUDGET / 8, runs=60, **K)
    assert trial.verdict == "inconclusive" and cause in trial.reason, str(trial)
    on_runs = verdicts(trial)[:-1] if K else verdicts(trial)  # The bias is computed.
    assert set(on_runs) == {"inconclusive"}


def test_a_budget_that_cannot_help_is_not_advised():
    near, far = (etd.theorem("2.3", switching(chance), budget=1e6) for chance in ("1e-4", "1e-15"))
    assert "larger budget" in near.reason and "No practical budget" in far.reason


def test_a_rare_reward_is_nothing_to_the_traces():
    assert etd.theorem("A.1", rare_reward("1e-9", 1e9), budget=BUDGET).verdict == "supported"


@pytest.mark.parametrize("name", ["4.2", "A.2", "A.3"])
def test_a_larger_budget_reaches_a_longer_memory(name):
    slow = chains(EVEN, gamma=0.999)
    short, long = (etd.theorem(name, slow, budget=budget, runs=64) for budget in (1e6, 3e8))
    assert (short.verdict, long.verdict) == ("inconclusive", "supported")


@pytest.mark.parametrize("name", ITERATES)
def test_a_direction_that_had_no_time_to_move_is_not_tested(name):
    """θ* and θ₀ agree along the slow direction, so the runs would pass without it."""
    problem = chains(EVEN, rewards=(1, 1), features=[[1, 0.001], [1, -0.001]])
    trial = etd.theorem(name, problem, budget=BUDGET / 4)
    assert trial.verdict == "inconclusive" and "to settle" in trial.reason


@pytest.mark.parametrize(
    ("problem", "settings", "cause"),
    [
        (LIGHT, {"stepsize": 0.5}, "choose the stepsize"),
        (LIGHT, {"delta": 0.01}, "scatter"),
        (chains(EVEN, rewards=(1000, -999), features=[[1], [1]]), {}, "scatter"),
        (LIGHT, {"runs": 20}, "51 runs"),
    ],
)
def test_noise_is_not_held_against_a_theorem(problem, settings, cause):
    trial = etd.theorem("3.2", problem, budget=BUDGET / 2, **settings)
    assert trial.verdict == "inconclusive" and cause in trial.reason
    assert "not supported" not in verdicts(trial)


def test_values_get_the_time_to_travel_along_a_chain():
    """Every eigenvalue of C is about −1/30, but the reward takes 30 such times to reach state 0."""
    ring = np.roll(np.eye(30), 1, axis=1)[:, None]
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "lambda_": 0}
    problem = etd.Problem.from_arrays(
        ring, np.eye(30)[-1], gamma=[0] + [1] * 29, interest=np.eye(30)[0], **keys
    )
    assert etd.theorem("3.2", problem, runs=60, budget=3 * BUDGET).verdict == "supported"


def test_a_variant_with_no_rest_point_is_told_how_large_k_must_be():
    trial = etd.theorem("3.6", etd.load("baird"), K=20, budget=BUDGET / 8)
    assert trial.verdict == "does not apply" and trial.hypotheses[-1].holds is False
    assert trial.least_K == 49_800 and "must be above 49700" in trial.reason


@pytest.mark.parametrize("name", ["3.4", "3.6"])
def test_a_failed_search_for_k_is_not_the_theorems_fault(name, monkeypatch):
    monkeypatch.setattr("etdtheory.comparison.theorems.trial._large_K", lambda *_: 0.05)
    trial = etd.theorem(name, LIGHT, delta=0.15, budget=BUDGET)
    assert trial.verdict == "inconclusive" and "No K was found" in trial.reason


def test_an_undecided_solution_is_not_taken_for_none():
    problem = chains(EVEN, features=[[1, 1], [1, "1 + 1e-13"]])
    with pytest.raises(etd.NoAnswer, match="undecided"):
        etd.theorem("3.2", problem, arithmetic="float")
    assert etd.theorem("3.2", problem, budget=1e5).verdict == "inconclusive"
    assert etd.theorem("2.1", problem, arithmetic="float").verdict == "inconclusive"
    unsolvable = chains(EVEN, [[0, 1]] * 2, rewards=(1, 1), gamma="5/6")
    with pytest.raises(etd.NoAnswer, match="has no solution"):
        etd.theorem("3.2", unsolvable, algorithm="td")


def test_time_scales_worked_by_hand():
    def scales(problem, **settings):
        return TimeScales(etd.analyze(problem, **settings))

    assert scales(LONG_HORIZON).memory == pytest.approx(10_000)
    assert scales(LONG_HORIZON.replace(lambda_=0.5), algorithm="td").memory == pytest.approx(
        2, 1e-3
    )
    # From either state the law of S_t is off by (1 − 2ε)^t in all, which sums to 1/2ε.
    assert scales(switching("1e-6")).mixing == pytest.approx(5e5)
    assert scales(switching("1e-17")).mixing == pytest.approx(5e16)
    # The reward has mean 2, and a mean square of about 10⁹.
    assert scales(rare_reward("1e-9", 1e9)).update_rarity() == pytest.approx(1e9 / 4)
    # F = 1 + ρF/2 with ρ = 0 or 2 has mean 2, and E[F²] = 1 + 2 + E[F²]/2 = 6.
    geometric = scales(chains(EVEN, [[0, 1]] * 2, features=[[1], [1]]))
    assert (geometric.level, geometric.trace_rarity) == pytest.approx((3, 1.5))


def test_mixing_is_the_sum_that_defines_it():
    P = np.random.default_rng(0).dirichlet(np.full(6, 0.3), 6)
    keys = {"target": "uniform", "behavior": "uniform", "gamma": 0.5, "features": "tabular"}
    analysis = etd.analyze(etd.Problem.from_arrays(P[:, None], np.ones(6), **keys))
    misplaced = sum(np.linalg.matrix_power(P, t) - analysis.stationary for t in range(2000))
    from_each = np.abs(misplaced).sum(axis=1)
    assert np.isclose(from_each, TimeScales(analysis).mixing).any()
    assert TimeScales(analysis).mixing > from_each.max() / 2


def test_an_identity_is_not_supported_by_rounding_errors_as_large_as_itself():
    sticky = [["1 - 1e-17", "1e-17"], ["2e-17", "1 - 2e-17"]]
    keys = {"gamma": "1 - 1e-15", "lambda": "1 - 1e-15", "R": [0, 1], "features": "tabular"}
    problem = etd.Problem.from_keys({"target_chain": sticky, "behavior_chain": sticky, **keys})
    assert etd.theorem("5.1", problem, arithmetic="float").verdict == "inconclusive"
    assert etd.theorem("5.1", problem, arithmetic="exact").verdict == "supported"
    assert etd.theorem("5.1", etd.load("five-state"), arithmetic="float").verdict == "supported"
