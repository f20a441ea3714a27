"""What `check` says. The figures were computed in exact arithmetic, apart from this code."""

import json

import pytest

from etdtheory.problem import examples
from tests.cli.running import run


@pytest.fixture
def check(tmp_path):
    def check(*options, **keys):
        chain = [["1/2", "1/2"], ["1/2", "1/2"]]
        keys = {"target_chain": chain, "behavior_chain": chain, "R": 1, "gamma": 0.5} | keys
        path = tmp_path / "problem.json"
        path.write_text(json.dumps({"states": ["hill", "dale"], "features": "tabular"} | keys))
        return run("check", path, *options)

    return check


def test_five_state():
    outcome = run("check", "five-state")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.out.startswith("Every assumption holds")
    for part in ("(4655/2049, 620/683, 83/683)", "7.04660 |b|/c", "use 10", "as Theorem 2.1 says"):
        assert part in outcome.words


@pytest.mark.parametrize("options", [[], ["--algorithm", "td"], ["--arithmetic", "float"]])
@pytest.mark.parametrize("name", examples())
def test_every_built_in_problem_fits_one_screen(name, options):
    outcome = run("check", name, *options)
    lines = outcome.out.splitlines()
    assert outcome.status == ("fails" in lines[0])
    assert len(lines) <= 48
    assert max(map(len, lines)) <= 100


def test_baird_gets_the_answer_without_assumption_2_2():
    outcome = run("check", "baird")
    assert outcome.status == 1
    assert "still leads to a solution (§5.1)" in outcome.out.splitlines()[0]
    assert "rank 7, not 8" in outcome.words
    assert "All solutions give the same values" in outcome.words


def test_stable_and_definite_are_told_apart():
    assert "not stable" in run("check", "two-state", "--algorithm", "td").out.splitlines()[0]
    words = run("check", "five-state", "--algorithm", "td").words
    assert "negative semidefinite, not definite" in words
    assert "It is stable" in words
    assert "Lemma 2.1" not in words


def test_a_singular_c_may_have_no_solution(check):
    two_state = {"target_chain": [[0, 1], [0, 1]], "features": [[1], [2]], "gamma": "5/6"}
    assert "no θ solves" in check("--algorithm", "td", **two_state).words


@pytest.mark.parametrize(
    ("keys", "witness"),
    [
        ({"target_chain": [[1, 0], [1, 0]], "gamma": [1, 0.5]}, "never leaves {hill}"),
        ({"behavior_chain": [[0.5, 0.5], [0, 1]]}, "stuck in {dale}"),
        ({"behavior_chain": [[0, 1], [1, 0]]}, "hill in state hill"),
        ({"target_chain": [[0, 1], [0, 1]], "interest": [0, 1]}, "differ on the values of hill"),
    ],
)
def test_a_failed_assumption_has_a_witness_and_a_repair(check, keys, witness):
    outcome = check(**keys)
    assert (outcome.status, outcome.err) == (1, "")
    assert "fails" in outcome.out.splitlines()[0]
    assert witness in outcome.words
    assert " repair " in outcome.words
    assert check("--json", **keys).json["states"] == ["hill", "dale"]


def test_features_that_are_all_zero(check):
    assert "the limit set is the whole ball" in check(features=[[0], [0]]).words


def test_episodes_give_their_factor():
    # From the middle of five states an episode lasts 9 steps on average, and `end` adds one.
    assert "scales C, b and c by 0.9," in run("check", "random-walk").words


def test_floats_say_how_far_to_trust_them():
    words = run("check", "five-state", "--arithmetic", "float").words
    assert "(2.27184, 0.90776, 0.121523), computed to within" in words
    assert "is exact" not in words


def test_json_has_floats_and_fractions():
    data = run("check", "two-state", "--json").json
    assert (data["C"], data["exact"]["C"]) == ([[-3.4]], [["-17/5"]])


def test_a_truncation_adds_its_rest_point(check):
    # On-policy at γ = 1/2, |e| ≤ 2, so this K never binds, and the rest point is v = (2, 2).
    options = ("--truncate", "trace", "--K", 10)
    assert "the truncated variant settles near (2, 2)" in check(*options).out.splitlines()[0]
    assert check(*options, "--json").json["rest_point"]["point"] == pytest.approx([2, 2], abs=0.01)
    failed = check(*options, gamma=1)
    assert failed.status == 1
    assert "never leaves" in failed.words


def test_closed_forms():
    assert run("check", "kolter", "--symbolic", "--json").json["arithmetic"] == "symbolic"
    for refused in (["--arithmetic", "float"], ["--plot", "x.png"], ["--truncate", "trace"]):
        assert run("check", "kolter", "--symbolic", *refused).status == 2


def test_the_headline_keeps_what_floats_have_decided():
    # TD's C is stable and exactly semidefinite here, and floats can show only the first.
    headline = run("check", "five-state", "--algorithm=td", "--arithmetic=float").out.split("\n")[0]
    assert "TD(λ) is stable" in headline and "sign of C undecided" in headline
