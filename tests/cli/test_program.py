"""What all commands share: loading, exit statuses, and the process itself."""

import os
import subprocess
import sys

import pytest

import etdtheory
from etdtheory.problem import examples
from tests.cli.running import run

PROGRAM = [sys.executable, "-m", "etdtheory"]


def test_help_lists_the_commands():
    outcome = run()
    assert outcome.status == 0
    assert outcome.out.index("  check") < outcome.out.index("  examples")
    assert run("--version").out == f"etdtheory {etdtheory.__version__}\n"


@pytest.mark.parametrize("name", examples())
def test_a_printed_example_is_the_same_problem(name, tmp_path):
    assert name in run("examples").out
    path = tmp_path / "mine.toml"
    path.write_text(run("examples", name).out, encoding="utf-8")
    assert run("check", path, "--json").json == run("check", name, "--json").json


def test_set_keeps_numbers_exact():
    # By hand, TD's C on two states is (3/2)(2γ) − 5/2 at λ = 0.
    def C(*changes):
        options = [word for change in changes for word in ("--set", change)]
        return run("check", "two-state", "--algorithm", "td", "--json", *options).json["exact"]["C"]

    assert C("gamma=0.1") == C("Gamma = 1/10") == C("gamma=[0.1, 0.1]") == [["-11/5"]]
    assert C("gamma=[1/10, 1/10]") == [["-11/5"]]
    assert C("gamma=5/6", "lambda=0") == [["0"]]


def test_set_changes_a_parameter():
    assert "p = 3/5" in run("check", "kolter", "--set", "p=0.6").out


def test_every_command_on_a_problem_takes_a_seed():
    assert run("check", "two-state", "--seed", 3).out == run("check", "two-state").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check fivestate", "five-state"),
        ("check missing.toml", "missing.toml"),
        ("check five-state --set gama=0.5", "gamma"),
        ("check five-state --set gamma=1.5", "gamma"),
        ("check two-state --set lambda=0,1", "decimal point"),
        ("check two-state --set gamma={first", "gamma: got"),
        ("check two-state --features tabular --set features=tabular", "both"),
        ("explore two-state --radius -1", "--radius"),
        ("check five-state --set gamma", "NAME=VALUE"),
        ("check five-state --set gamma=[1,", "brackets"),
        ("check kolter --set epps=0.1", "'eps'"),
        ("check five-state --algorithm sarsa", "sarsa"),
        ("check five-state --arithmetic fast", "fast"),
        ("check five-state --beta 2", "beta"),
        ("check five-state --plot figure.docx", ".png"),
        ("check five-state --plot nowhere/figure.png", "nowhere"),
        ("check five-state --jsno", "--json"),
        ("check", "PROBLEM"),
        ("chekc five-state", "check"),
        ("examples bairds", "baird"),
        ("matrices five-state --latex --json", "one of them"),
    ],
)
def test_bad_input_gets_status_2_and_a_message(arguments, message):
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_message_holds_no_control_codes():
    assert "\x1b" not in run("check", "\x1b[2J.toml").err


def test_ctrl_c_ends_quietly(monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("etdtheory.cli.commands.check.analyze", interrupted)
    outcome = run("check", "five-state")
    assert (outcome.status, outcome.out, outcome.err) == (130, "", "")


def test_check_loads_no_heavy_library_and_survives_an_ascii_terminal():
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "check", "five-state"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert b"ETD(lambda) leads to one solution, theta*" in done.stdout
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "flint" in loaded
    assert not loaded & {"numba", "matplotlib", "sympy", "networkx", "jinja2", "uvicorn"}
    assert not loaded & {"scipy.stats", "scipy.optimize", "scipy.integrate"}


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "examples", "baird"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""
