"""The options that every command on a problem takes."""

import pytest

from etdtheory import __version__
from tests.cli.running import run

COMMANDS = [
    "check",
    "matrices",
    "limit",
    "radius",
    "noise",
    "scan --over lambda",
    "simulate --stepsize 0.01 --steps 10",
    "theorem lemma-2.1",
    "verify --budget 1e4",
]


def on_two_state(command, *options):
    return run(*command.split(), "two-state", *options)


@pytest.mark.parametrize("beta", ["[0, 1/2]", '{second = "1/2", first = 0}', "beta.csv"])
def test_beta_may_differ_between_states(beta, tmp_path, monkeypatch):
    # By hand: only the second state is entered, so m = (1/2, (1/2 + β/2)/(1 − β)) with its β.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "beta.csv").write_text("0\n0.5\n")
    found = on_two_state("check", "--beta", beta, "--json").json
    assert found["exact"]["emphasis"] == ["1/2", "3/2"]
    assert "with a β for each state" in on_two_state("check", "--beta", beta).words


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_a_beta_for_each_state(command):
    listed = on_two_state(command, "--beta", "[0, 1/2]", "--json")
    assert listed.status in (0, 1) and listed.json and not listed.err


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--beta=0.3,0.6", "one for each state in brackets"),
        ("--beta=", "expected one number"),
        ("--beta=[0.3]", "expected 2, one per state"),
        ("--arithmetic=double", "'auto', 'exact' or 'float'"),
        ("--set=beta=0.5", "Give it as --beta"),
        ("--set=p=0.6", "There is no parameter 'p'"),
    ],
)
def test_every_command_refuses_alike(command, option, message):
    outcome = on_two_state(command, option)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_characters_that_the_font_lacks_get_one_note(tmp_path):
    outcome = on_two_state("limit", "--set", "name=日本語", "--plot", tmp_path / "a.png")
    assert outcome.status == 0 and (tmp_path / "a.png").exists()
    assert outcome.err.startswith("Note: the figure's font") and outcome.err.count("\n") == 1


@pytest.mark.parametrize("command", ["radius", "simulate --stepsize 0.01 --steps 10"])
def test_a_list_of_algorithms_may_stand_in_brackets(command):
    plain, bracketed = (on_two_state(command, "--algorithm", x) for x in ("td,etd", "[td, etd,]"))
    assert plain.status == 0 and bracketed == plain


@pytest.mark.parametrize("option", ["--radius", "--lambda", "--truncate", "--perturbation"])
def test_an_empty_option_is_not_taken_for_one_left_out(option):
    """A script's unset variable gives one, and the runs would silently have no ball."""
    outcome = on_two_state("simulate --stepsize 0.01 --steps 10", option, "")
    assert (outcome.status, outcome.out) == (2, "")


def test_json_that_is_no_results_names_the_release_too(tmp_path):
    for command in ["examples"], ["audit", "--write", tmp_path / "steps.csv"]:
        assert run(*command, "--json").json["release"] == __version__
