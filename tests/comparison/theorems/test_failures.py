"""Each result holds where its hypotheses do, and each of its measurements can fail."""

from dataclasses import replace

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.theorems.catalogue import STATEMENTS
from etdtheory.simulator import stream_traces
from tests.comparison.theorems.problems import (
    BUDGET,
    DEPENDENT,
    DIVERGENT_TD,
    EVEN,
    LIGHT,
    UNDISCOUNTED,
    chains,
    verdicts,
)

TD = {"algorithm": "td"}


@pytest.mark.parametrize("name", [name for name in STATEMENTS if not name.startswith("Corollary")])
def test_each_result_is_supported_on_a_light_tailed_problem(name):
    trial = etd.theorem(name, LIGHT, budget=BUDGET)
    assert trial.verdict == "supported", str(trial)
    assert trial.claim in " ".join(str(trial).split())


@pytest.mark.parametrize("name", ["2.2", "2.3", "3.2", "4.2", "A.1", "A.2", "A.3"])
def test_episodes_are_measured_on_the_environments_clock(name):
    """Every other step of the continuing chain is a restart, so a wrong clock is off by half."""
    transitions = [{"from": "s", "action": "a", "to": "s", "p": 1, "reward": 1, "terminated": True}]
    keys = {"gamma": 0.9, "target": "uniform", "behavior": "uniform", "features": [1], "start": [1]}
    problem = etd.Problem.from_keys(keys | {"transitions": transitions})
    assert etd.theorem(name, problem, budget=BUDGET).verdict == "supported"


def test_looking_back_stops_at_the_start_of_an_episode():
    problem = etd.load("boyan").replace(lambda_=0.5)
    curve = etd.theorem("A.3", problem, budget=1e6).measurements[0].curve
    assert curve.value[0] > 0.1 and curve.value[-1] < 1e-12


@pytest.mark.parametrize(
    ("name", "problem", "settings", "failing"),
    [
        ("Theorem 2.1", etd.load("two-state"), TD, [0]),
        ("Theorem 5.1", etd.load("two-state"), TD, [1]),
        ("Theorem 5.1", chains(EVEN, interest=[1, 0]), {"beta": 0}, [0]),
        ("Proposition 5.1", etd.load("two-state").replace(gamma="5/6"), TD, [0, 1]),
        ("Theorem 2.2", chains([[1, 0], [0, 1]]), {}, [0]),
        ("Theorem 2.2", UNDISCOUNTED, {}, [0]),
        ("Theorem 2.3", chains([[0, 1], [1, 0]], EVEN), {}, [0, 1, 2]),
        ("Lemma 2.1", LIGHT, {"radius": 1}, [0]),
        ("Theorem 3.1", LIGHT, {"radius": 1}, [0, 1]),
        ("Theorem 3.2", LIGHT, {"radius": 1}, [0, 1]),
        ("Theorem 3.4", LIGHT, {"radius": 1, "K": 10}, [0, 1, 4]),
        ("Theorem 3.5", *DIVERGENT_TD, [0]),
        ("Theorem 3.7", *DIVERGENT_TD, [0, 1]),
        ("Proposition 4.2", UNDISCOUNTED, {}, [0]),
        ("Proposition A.1", UNDISCOUNTED, {}, [0]),
        ("Proposition A.2", UNDISCOUNTED, {}, [0]),
        ("Proposition A.3", UNDISCOUNTED, {}, [0]),
    ],
)
def test_a_broken_hypothesis_shows(name, problem, settings, failing):
    trial = etd.theorem(
        name, problem, budget=BUDGET if name.startswith("Theorem 3") else BUDGET / 8, **settings
    )
    assert trial.verdict == "does not apply" and "supported" not in verdicts(trial)
    assert [k for k, each in enumerate(verdicts(trial)) if each == "not supported"] == failing


@pytest.mark.parametrize("stepsize", ["0.001/(1+t)^2", 0.1])
def test_a_stepsize_that_breaks_assumption_3_1_leaves_the_runs_outside(stepsize):
    trial = etd.theorem("3.1", LIGHT, stepsize=stepsize, budget=BUDGET / 4)
    assert trial.verdict == "does not apply" and "Assumption 3.1" in trial.reason
    assert trial.measurements[0].curve.low[-1] > 0.5


FAULTS = {
    "F grows": lambda piece, _: {"F": piece.F + piece.steps[:, None]},
    "F keeps its start": lambda piece, settings: {"F": piece.F + (settings.F0 or 0)},
    "e is doubled": lambda piece, _: {"e": 2 * piece.e},
    "M is doubled": lambda piece, _: {"M": 2 * piece.M},
    "θ is shifted": lambda piece, _: {"theta": piece.theta + 1, "average": piece.average + 1},
    "the average is shifted": lambda piece, _: {"average": piece.average + 3},
}


@pytest.mark.parametrize(
    ("name", "fault", "failing"),
    [
        ("2.2", "F grows", [0]),
        ("2.3", "e is doubled", [0, 1]),
        ("2.3", "M is doubled", [2]),
        ("4.2", "F grows", [0]),
        ("A.1", "F grows", [0]),
        ("A.2", "F keeps its start", [0]),
        ("A.3", "e is doubled", [0]),
        ("3.1", "θ is shifted", [0, 1]),
        ("3.2", "θ is shifted", [0, 1]),
        ("3.3", "θ is shifted", [0, 1]),
        ("3.4", "θ is shifted", [0, 1, 2, 3]),
        ("3.5", "θ is shifted", [0]),
        ("3.5", "the average is shifted", [1]),
        ("3.6", "θ is shifted", [0, 2]),
        ("3.7", "the average is shifted", [2]),
        ("3.8", "the average is shifted", [2, 4]),
    ],
)
def test_a_faulty_learner_is_not_supported(name, fault, failing, monkeypatch):
    def faulty(problem, settings, *more):
        for made, piece in stream_traces(problem, settings, *more):
            yield made, piece and replace(piece, **FAULTS[fault](piece, settings))

    monkeypatch.setattr("etdtheory.comparison.theorems.gathering.stream_traces", faulty)
    K = {"K": 10} if name in ("3.3", "3.4", "3.6", "3.8") else {}
    trial = etd.theorem(name, LIGHT, budget=BUDGET, **K)
    assert trial.verdict == "not supported", str(trial)
    assert [k for k, each in enumerate(verdicts(trial)) if each == "not supported"] == failing


def test_two_attractors_have_two_laws():
    problem, settings = DIVERGENT_TD
    gap = etd.theorem("3.7", problem, budget=BUDGET / 4, **settings).measurements[0]
    assert gap.curve.value[-1] == pytest.approx(10, rel=0.05)  # the two ends of the ball


@pytest.mark.parametrize("name", ["Theorem 2.1", "Theorem 5.1", "Proposition 5.1", "Lemma 2.1"])
@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_the_structure_of_c_without_assumption_2_2(name, arithmetic):
    assert etd.theorem(name, etd.load("baird"), arithmetic=arithmetic).verdict == "supported"


def test_lemma_2_1_needs_a_start_in_w():
    assert etd.theorem("lemma-2.1", DEPENDENT.replace(theta0=[1, 1])).verdict == "supported"
    problem = DEPENDENT.replace(theta0=[1.4, -1.4])
    trial = etd.theorem("lemma-2.1", problem)
    assert trial.verdict == "does not apply" and "θ₀ lies in W" in trial.reason
    path = trial.analysis.limit_set().path(trial.measurements[0].witness)
    assert path.first_reflection == 0


@pytest.mark.parametrize("name", ["3.7", "3.8"])
def test_a_perturbation_leaves_w(name):
    trial = etd.theorem(name, DEPENDENT, budget=BUDGET / 4)
    assert trial.verdict == "does not apply" and "stays in W" in trial.reason
    assert trial.measurements[0].curve.low[-1] > trial.settings["radius"]


def test_without_a_perturbation_the_start_off_w_stays():
    trial = etd.theorem("3.7", DEPENDENT, perturbation=0, budget=3 * BUDGET)
    assert trial.verdict == "does not apply" and verdicts(trial)[0] == "not supported"


def test_clipping_leaves_w():
    trial = etd.theorem("3.4", DEPENDENT, psi="clip", K=10, budget=BUDGET / 4)
    assert trial.verdict == "does not apply" and "keeps directions" in trial.reason


@pytest.mark.parametrize("seed", range(6))
def test_the_outward_speed_is_the_largest_on_the_sphere(seed):
    settings = TD if seed % 2 else {}
    problem = etd.garnet(6, features=2, gamma=0.9, seed=seed)
    trial = etd.theorem("lemma-2.1", problem, radius=3, **settings)
    curve, C, b = trial.measurements[0].curve, trial.analysis.C, trial.analysis.b
    angles = np.linspace(0, 2 * np.pi, 20_000)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    searched = [((r * circle @ C.T + b) * circle).sum(axis=1).max() for r in curve.x]
    assert curve.value == pytest.approx(searched, abs=1e-5)


def test_the_radius_is_held_against_the_true_threshold_and_not_its_upper_bound():
    # With one constant feature and γ = 1/2, C = −1 and b = 4.
    problem = chains(EVEN, features=[[1], [1]])
    found = [etd.theorem("lemma-2.1", problem, radius=r).verdict for r in (3.9, 4, 4.1)]
    assert found == ["does not apply", "does not apply", "supported"]
    five = etd.load("five-state")  # Its threshold is 7.04659035…
    assert etd.theorem("lemma-2.1", five, radius=7.0465903).verdict == "does not apply"
    rounded_up = etd.analyze(five, arithmetic="float").radius.lemma
    trial = etd.theorem("lemma-2.1", five, radius=rounded_up, arithmetic="float")
    assert trial.verdict == "inconclusive" and "undecided" in trial.reason


def test_a_threshold_beyond_floats_is_still_decided():
    problem = chains([["1 - 1e-200", "1e-200"]] * 2, features=[[1, 0], [0, 1e-60]])
    trial = etd.theorem("lemma-2.1", problem)
    assert trial.analysis.radius.lemma is None and trial.verdict == "does not apply"


@pytest.mark.parametrize("name", ["3.6", "3.8"])
def test_part_ii_holds_for_every_k(name):
    trial = etd.theorem(name, LIGHT, K=0.05, delta=0.15, budget=4 * BUDGET)
    assert trial.hypotheses[-1].holds is False
    assert trial.verdict == "supported" and set(verdicts(trial)) == {"supported"}
    assert "every K" in trial.reason and "too small" in trial.reason


def test_too_small_a_k_settles_at_its_own_rest_point():
    trial = etd.theorem("3.4", LIGHT, K=0.05, delta=0.15, budget=8 * BUDGET)
    assert trial.verdict == "does not apply" and "own rest point" in trial.reason
    assert verdicts(trial) == ["not supported"] * 2 + ["supported"] * 3
