"""Under heavy tails, reweighted runs decide the means, and the iterates say what they need."""

from dataclasses import replace

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.theorems import branches
from tests.comparison.theorems.problems import (
    BUDGET,
    EVEN,
    LIGHT,
    REWARDED,
    RIGHT,
    chains,
    rare_reward,
    verdicts,
)

MEANS = ["2.3", "4.2", "A.1", "A.3"]


@pytest.mark.parametrize("name", MEANS)
@pytest.mark.parametrize("problem", ["baird", "kolter", "two-state"])
def test_the_means_are_decided(name, problem):
    settings = {"runs": 16, "budget": BUDGET / 4} if problem == "two-state" else {}
    trial = etd.theorem(name, etd.load(problem), **settings)
    assert (trial.verdict, trial.evidence) == ("supported", "reweighted runs"), str(trial)
    assert "do not show that an ordinary run" in trial.reason and trial.caution is None
    assert trial.to_dict()["evidence"] == "reweighted runs"


@pytest.mark.parametrize("name", MEANS)
def test_episodes_and_an_algorithm_without_emphasis(name):
    step = {"from": "s", "to": "s", "reward": 1}
    transitions = [
        step | {"action": "on", "p": 0.9},
        step | {"action": "on", "p": 0.1, "terminated": True},
        step | {"action": "off", "p": 1, "terminated": True},
    ]
    keys = {"gamma": 1, "lambda": 0.9, "target": [[1, 0]], "behavior": "uniform", "features": [1]}
    problem = etd.Problem.from_keys(keys | {"transitions": transitions, "start": [1]})
    for algorithm in "etd", "td":
        trial = etd.theorem(name, problem, algorithm=algorithm, runs=16, budget=BUDGET / 4)
        assert (trial.verdict, trial.evidence) == ("supported", "reweighted runs"), str(trial)


def test_ordinary_runs_are_the_evidence_wherever_they_can_be():
    """The second problem's F has finite variance, but is large once in 10⁸ steps."""
    rarely_large = chains([["1 - 1e-8", "1e-8"], [0.5, 0.5]], EVEN, gamma=[0, 0.5])
    found = [etd.theorem("2.3", each, budget=BUDGET / 4) for each in (LIGHT, rarely_large)]
    assert [trial.evidence for trial in found] == ["runs", "reweighted runs"]
    assert found[1].verdict == "supported"
    assert etd.theorem("2.1", LIGHT).evidence == "computation"


def test_the_old_terms_make_a_geometric_series():
    curve = etd.theorem("A.3", REWARDED, runs=16, budget=1e6).measurements[0].curve
    assert curve.value == pytest.approx(0.9 ** (curve.x + 1), abs=0.01)


@pytest.mark.parametrize("name", ["A.1", "A.3"])
def test_means_that_grow_where_no_run_sees_it(name):
    """With γ = 1, E[F] grows by 1 a step, though a run's F falls back to 1 every other step."""
    trial = etd.theorem(name, REWARDED.replace(gamma=1), runs=16, budget=1e6)
    assert (trial.verdict, verdicts(trial)) == ("does not apply", ["not supported"])


def _grown(means):
    return means * np.geomspace(1, 1e3, len(means))[:, None, None]


@pytest.mark.parametrize(
    ("name", "function", "fault", "failing"),
    [
        ("2.3", "matrices", lambda x: replace(x, C=1.1 * x.C), [0]),
        ("2.3", "matrices", lambda x: replace(x, b=1.1 * x.b), [1]),
        ("2.3", "matrices", lambda x: replace(x, emphasis=1.1 * x.emphasis), [2]),
        ("4.2", "levels", lambda x: replace(x, below=0.8 * x.below, mean=0.8 * x.mean), [0, 1]),
        ("A.1", "ages", _grown, [0]),
        ("A.3", "ages", _grown, [0]),
    ],
)
def test_faulty_reweighted_runs_are_not_supported(name, function, fault, failing, monkeypatch):
    sound = getattr(branches, f"reweighted_{function}")
    monkeypatch.setattr(branches, sound.__name__, lambda *a, **k: fault(sound(*a, **k)))
    trial = etd.theorem(name, REWARDED, runs=16, budget=BUDGET)
    assert trial.verdict == "not supported", str(trial)
    assert [k for k, each in enumerate(verdicts(trial)) if each == "not supported"] == failing


def test_a_fault_in_the_eligibility_trace_alone_shows(monkeypatch):
    """Under TD, E[H] is 1/(1 − 0.9λ). That is 1/0.19, or 1/0.28 if the runs take λ to be 0.8."""
    problem, sound = REWARDED.replace(lambda_=0.9), branches.reweighted_levels
    settings = {"algorithm": "td", "runs": 16, "budget": BUDGET}
    assert etd.theorem("4.2", problem, **settings).verdict == "supported"
    faulty = problem.replace(lambda_=0.8)
    monkeypatch.setattr(branches, "reweighted_levels", lambda _, *a, **k: sound(faulty, *a, **k))
    trial = etd.theorem("4.2", problem, **settings)
    assert verdicts(trial) == ["supported", "not supported"]
    assert trial.measurements[1].curve.value[-1] == pytest.approx(1 - 0.19 / 0.28, abs=0.02)


def test_reweighting_does_not_cure_a_rare_reward():
    rare = rare_reward("1e-9", 1e9).draft["transitions"]
    other = {"from": "s", "action": "b", "to": "s", "p": 1, "reward": 0}
    keys = {"gamma": 0.9, "target": [[1, 0]], "behavior": "uniform", "features": [1]}
    problem = etd.Problem.from_keys(keys | {"transitions": [*rare, other]})
    trial = etd.theorem("2.3", problem, runs=16, budget=1e6)
    assert trial.verdict == "inconclusive" and "rare events" in trial.reason


@pytest.mark.parametrize("name", MEANS)
def test_a_memory_longer_than_the_budget_asks_for_more(name):
    trial = etd.theorem(name, chains(EVEN, RIGHT, gamma="1 - 1e-6"), runs=16, budget=1e6)
    assert trial.verdict == "inconclusive" and "forget their past" in trial.reason


def test_levels_beyond_the_floats_are_named():
    """A streak of k has 1.998^k, and 0.999^k of the mean lies beyond it: 2.5% at about 1e1108."""
    trial = etd.theorem("4.2", chains(EVEN, RIGHT, gamma=0.999), runs=16, budget=2 * BUDGET)
    assert trial.verdict == "inconclusive" and "up to about 1e110" in trial.reason


def test_levels_up_to_the_last_float_are_drawn():
    ax = etd.theorem("4.2", etd.load("baird"), runs=8, budget=1e6).plot()
    assert ax.get_xlabel() == "log₁₀ of level" and ax.get_xlim()[1] >= 300


def test_the_iterates_say_how_small_the_stepsize_must_be():
    trial = etd.theorem("3.2", etd.load("baird"), budget=1e6)
    assert trial.verdict == "inconclusive" and not trial.is_within_reach
    assert trial.reach.log10_stepsize < -20 and "a stepsize below about" in trial.reason


def test_throws_that_fade_need_not_be_rare():
    """Ordinary runs on `baird` converge at α = 1e-7 in 1e9 steps, so no more may be called needed.

    A stable K is an F of 63,000, which overshoots unless α·7·F·0.01·5 is under 2.
    """
    reach = etd.theorem("3.2", etd.load("baird"), budget=1e5).reach
    assert reach.throws_fade and -7 < reach.log10_needed_stepsize < -3.9 and reach.log10_length < 9
    noisy = etd.theorem("3.2", REWARDED, budget=1e5).reach
    assert not noisy.throws_fade and noisy.log10_needed_stepsize == noisy.log10_stepsize


def test_a_truncated_trace_does_not_throw_at_a_small_stepsize():
    """K = 1e6 cuts F at 1.3e6, which overshoots nowhere if α·7·F·5 is under 2."""
    baird = etd.load("baird")
    moves = [*(("dashed", to, "1/6") for to in "123456"), ("solid", "7", 1)]
    steps = [
        {"from": s, "action": a, "to": to, "p": p, "reward_sd": 1}
        for s in "1234567"
        for a, to, p in moves
    ]
    keys = {key: baird.draft[key] for key in ("target", "behavior", "gamma", "features", "theta0")}
    noisy = etd.Problem.from_keys(keys | {"transitions": steps})
    reach = etd.theorem("3.4", noisy, K=1e6, budget=1e5).reach
    assert not reach.throws_fade and reach.log10_stepsize < -20
    assert -7.4 < reach.log10_needed_stepsize < -5


def test_no_least_k_is_claimed_where_every_k_has_no_bias():
    tabular = REWARDED.replace(features=np.eye(2))
    trial = etd.theorem("3.4", tabular, budget=1e5)
    assert trial.too_small_K is None and "must be above" not in trial.reason


@pytest.mark.parametrize("name", ["3.1", "3.4"])
def test_a_mean_ode_that_never_rests_is_answered(name):
    trial = etd.theorem(name, etd.load("baird"), beta=0.5)
    assert trial.to_dict()["verdict"] == "does not apply" and "no stable rest" in str(trial)


def test_iterates_that_can_get_there_are_judged():
    """Without a reward, runs on `two-state` need only traces above 4, and have no noise at θ*."""
    two_state = etd.load("two-state")
    assert etd.theorem("3.2", two_state, runs=60, budget=BUDGET).verdict == "supported"
    assert etd.theorem("3.2", two_state, runs=60, budget=1e4).verdict == "inconclusive"


def test_the_k_of_lemma_4_2_is_taken():
    trial = etd.theorem("3.4", REWARDED, budget=1e6)
    lemma = etd.truncation(REWARDED, K=1, delta=trial.settings["delta"]).lemma
    assert trial.settings["K"] == lemma.K > trial.least_K and trial.hypotheses[-1].holds
    assert "Lemma 4.2" in trial.reason and "(proven)" in trial.reason


def test_a_barely_stable_k_is_answered():
    """Its mean ODE turns a hundred thousand times before it settles."""
    trial = etd.theorem("3.4", etd.load("baird"), K=49_800, budget=1e6)
    assert trial.verdict == "inconclusive" and "from 49800 on" in trial.reason


@pytest.mark.parametrize(("lambda_", "band"), [(0, "proven enclosure"), (0.5, "99% interval")])
def test_the_band_of_the_bias_says_whether_it_is_proven(lambda_, band):
    problem = etd.load("five-state").replace(lambda_=lambda_)
    figure = etd.theorem("3.3", problem, K=8, runs=8, budget=2e5).plot().figure
    (panel,) = [ax for ax in figure.axes if "bias" in ax.get_title("left") + ax.get_title()]
    assert band in panel.get_legend_handles_labels()[1]
