"""A number is read alike in every option of every command."""

import re

import pytest

from tests.cli.running import run

SIMULATE = "simulate --steps 10 --stepsize 0.1"


@pytest.mark.parametrize(
    ("command", "option", "plain", "typed"),
    [
        ("verify --budget 1e4", "--radius", "0.5", "1/2"),
        ("verify --budget 1e4", "--perturbation", "0.25", "2^-2"),
        ("theorem lemma-2.1", "--radius", "0.5", "1/2"),
        ("truncation --K 9 --budget 1e4", "--delta", "0.5", "1/2"),
        ("noise --set gamma=0.5 --set lambda=0", "--accuracy", "0.5", "1/2"),
        (SIMULATE, "--radius", "0.125", "2^-3"),
        (SIMULATE, "--perturbation", "0.5", "1 − 1/2"),
        (SIMULATE, "--F0", "8", "2**3"),
        (SIMULATE, "--seed", "1180591620717411303425", "2^70 + 1"),
        ("simulate --stepsize 0.1", "--steps", "1000", "10^3"),
        ("simulate --stepsize 0.1", "--steps", "1000", "1_000"),
        ("simulate --steps 10", "--stepsize", "0.00390625", "2^-8"),
        ("simulate --steps 10", "--stepsize", "0.5/(1+t/1000)^0.75", "(1/2)/(1+t/(10^3))^(3/4)"),
    ],
)
def test_a_number_may_be_written_as_in_a_problem_file(command, option, plain, typed):
    first, second = (
        run(*command.split(), "two-state", "--json", option, x) for x in (plain, typed)
    )
    assert first.json == second.json
    assert first.json != run(*command.split(), "two-state", "--json", option, plain + "1").json


@pytest.mark.parametrize(
    "command", ["limit", "verify", "theorem 3.2", "truncation", "explore", SIMULATE]
)
def test_a_bad_number_is_refused_by_name(command):
    outcome = run(*command.split(), "two-state", "--radius", "1/0")
    assert outcome.status == 2 and re.search("radius: .* '1/0'", outcome.err)


@pytest.mark.parametrize(
    "words",
    [
        "check --perturbation",
        "matrices --perturbation",
        "limit --perturbation",
        "theorem 3.7 --perturbation",
        "theorem 3.2 --delta",
        "noise --accuracy",
        "scan --over lambda --seed",
        "explore --port",
        f"{SIMULATE} --wait",
    ],
)
def test_no_option_is_left_to_pythons_own_readers(words):
    *command, option = words.split()
    outcome = run(*command, "two-state", option, "0,5")
    assert f"{option}: cannot read '0,5'. Write decimals with a point" in outcome.err


def test_a_count_must_be_whole():
    assert "--seed: got '1/2', expected a whole" in run("check", "two-state", "--seed", "1/2").err
    assert "steps: got '5/2', expected" in run(*SIMULATE.split(), "two-state", "--steps", "5/2").err


def test_a_setting_may_be_larger_than_a_problems_numbers():
    found = run(*SIMULATE.split(), "two-state", "--radius", "1e150,inf", "--json").json
    assert [each["settings"]["radius"] for each in found["results"]] == [1e150, None]
