"""The words of a frame agree with its picture."""

import numpy as np
import pytest

from etdtheory.algorithms import DEFINITIONS
from etdtheory.display.explorer.picture import draw
from etdtheory.display.explorer.words import facts
from tests.display.explorer.opening import frame, scene, shown


def test_settings_with_no_answer_say_why():
    data = (endless := frame("two-state", gamma=1)).data(endless.run())
    assert "Assumption 2.1 fails" in data["headline"]["text"]
    assert "never leaves {second}" in data["second"] and "figure" not in data
    assert frame("kolter", p=0).data(None)["second"].endswith("end episodes with terminal.")


def test_the_ball_starts_with_room_around_the_solution():
    """Kolter's θ* is 0.9986, and TD's is 1.311. A radius of 1 would decide both pictures."""
    assert shown(frame("kolter", algorithm="td"), runs=None)["headline"]["tone"] == "good"


def test_the_numbers_are_of_the_users_states_and_say_when_there_are_many_solutions():
    assert facts(scene("interest"))[1].value == "(1/5, 0, 1/5, 0)"
    assert facts(scene("baird"))[2].note == "the shortest of many"


def test_a_ball_too_small_is_the_headline():
    headline = shown(frame("five-state", radius=2))["headline"]
    assert "θ* does not fit" in headline["text"] and headline["tone"] != "good"


@pytest.mark.parametrize(("K", "says"), [(2, "gets stuck on the sphere"), (1000, "settles near")])
def test_a_truncation_is_the_headline(K, says):
    """C_K is 0 at K = 4, and negative above (computed from the geometric law of F)."""
    data = shown(frame("two-state", truncate="trace", K=K))
    assert f"truncated variant {says}" in data["headline"]["text"]
    assert data["second"].startswith("Without truncation")


def test_before_its_estimate_a_truncation_gets_no_verdict():
    data = shown(frame("two-state", truncate="trace", K=2), runs=None)
    assert data["headline"] == {
        "text": "Finding where the truncated variant settles…",
        "tone": "quiet",
    }
    assert not data["final"]


@pytest.mark.parametrize(
    ("problem", "settings", "says"),
    [
        ("baird", {}, "because the traces have infinite variance"),
        ("kolter", {}, "because the traces have infinite variance"),
        ("five-state", {"stepsize": 0.1}, "because single updates are large"),
        ("two-state", {"stepsize": 0.5}, "because single updates are large"),
        ("two-state", {"stepsize": 1e-7, "beta": 0.5}, "stop at 1,000,000 steps, before it has"),
        ("two-state", {"algorithm": "tdc", "stepsize": 50}, "overflowed"),
        ("five-state", {}, "follow the mean path to within"),
    ],
)
def test_one_sentence_says_why_runs_and_theory_part(problem, settings, says):
    assert says in shown(frame(problem, **settings))["runs"]["text"]


def test_truncated_runs_last_until_their_own_path_has_settled():
    made = frame("kolter", truncate="trace", stepsize=0.002).run()
    assert made.rest.distance(made.runs.final.mean(axis=0)) < 0.05
    assert not made.stop_early


@pytest.mark.parametrize("truncate", ["off", "trace"])
def test_runs_that_nobody_waits_for_can_be_given_up(truncate, monkeypatch):
    # Work of the usual length can be over before its first report.
    for limit in "scene._MOST_STEPS", "scene._MOST_WORK", "scene_runs.BUDGET":
        monkeypatch.setattr(f"etdtheory.comparison.illustrations.{limit}", 10**12)

    def give_up(done, total):
        assert done < total
        raise InterruptedError

    with pytest.raises(InterruptedError):
        frame("two-state", stepsize=1e-9, truncate=truncate).run(give_up)


def test_the_caption_names_every_setting():
    caption = shown(frame("kolter", "--seed=3", beta=0.5, truncate="increment", p=0.6))["caption"]
    for part in "β = 0.5", "γ = 0.99", "p = 0.6", "radius = 2", "increment", "K = 10", "seed 3":
        assert part in caption


@pytest.mark.parametrize("algorithm", DEFINITIONS)
def test_every_algorithm_has_a_verdict(algorithm):
    data = shown(frame("two-state", algorithm=algorithm), runs=None)
    assert DEFINITIONS[algorithm].label in data["headline"]["text"]


@pytest.mark.parametrize("algorithm", ["etd", "abtd", "vtrace", "tdc"])
def test_each_kind_of_algorithm_has_runs_that_follow_its_verdict(algorithm):
    made = frame("two-state", algorithm=algorithm, gamma=0.5, stepsize=0.002).run()
    assert made.runs.settings.algorithm.name == algorithm
    assert made.why_apart is None and np.abs(made.runs.final).max() < 0.01
    assert len(draw(made.scene, made).axes) == 2


def test_an_unstable_start_has_a_stepsize_at_which_runs_follow_the_mean_path():
    assert frame("two-state", "--algorithm=td").run().why_apart is None


def test_a_gradient_method_is_not_judged_as_td():
    """GTD2 settles on any problem, and TD's C is +1/5 here."""
    data = shown(frame("two-state", algorithm="gtd2"), runs=None)
    assert data["headline"]["tone"] == data["facts"][0]["tone"] == "good"
    assert "C = 1/5 is not stable" in data["facts"][0]["note"]
