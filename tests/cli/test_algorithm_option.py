"""`--algorithm` takes an algorithm's text, or a name in the user's own file."""

import os
from pathlib import Path

import pytest

from etdtheory.algorithms import DEFINITIONS
from tests.cli.running import run

MINE = """\
from __future__ import annotations
from dataclasses import dataclass
import etdtheory as etd

@dataclass
class Cap:
    most: int

print("loading")
capped = etd.Algorithm("<b>$x_1$ & [red]", follow_on=lambda pi, mu: min(pi / mu, Cap(1).most))
if __name__ == "__main__":
    raise SystemExit("This is only for running the file as a script.")
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE, encoding="utf-8")


@pytest.mark.parametrize("command", ["check", "simulate", "verify", "explore"])
def test_the_help_lists_every_algorithm_with_its_options(command):
    words = run(command, "--help").words
    for name, definition in DEFINITIONS.items():
        assert f"{name} {definition.label}" in words
        assert all(f"{each.name} {each.meaning}" in words for each in definition.options)


@pytest.mark.parametrize(
    ("source", "text", "message"),
    [
        (MINE, "mine.py", "as in mine.py:NAME"),
        (MINE, "mine.py:caped", "Did you mean 'capped'?"),
        (MINE, "mine.py:Cap", "'Cap' is no algorithm"),
        (MINE, "other.py:capped", "Cannot read other.py"),
        ("\nx = 1 / 0", "mine.py:x", "mine.py: line 2: ZeroDivisionError"),
        ("x = (", "mine.py:x", "SyntaxError"),
        ("raise SystemExit(0)", "mine.py:x", "line 1: SystemExit"),
        (MINE, "vtrace(cieling=2)", "Did you mean 'ceiling'?"),
    ],
)
def test_a_bad_algorithm_is_refused_with_its_cause(source, text, message):
    Path("mine.py").write_text(source, encoding="utf-8")
    outcome = run("check", "two-state", "--algorithm", text)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("command", ["check", "simulate --stepsize 0.1 --steps 10"])
def test_no_output_replaces_the_file(command, order):
    os.symlink("mine.py", "figure.svg")
    options = ["--algorithm=mine.py:capped", "--plot=figure.svg"][::order]
    outcome = run(*command.split(), "two-state", *options)
    assert outcome.status == 2 and "would replace the input mine.py" in outcome.err
    assert Path("mine.py").read_text(encoding="utf-8") == MINE


def test_a_function_may_import_a_file_beside_its_own_when_it_runs():
    Path("lab").mkdir()
    Path("lab/caps_of_mine.py").write_text("MOST = 1")
    Path("lab/late.py").write_text(
        "import etdtheory as etd\n"
        "def capped(pi, mu):\n"
        "    from caps_of_mine import MOST\n"
        "    return min(pi / mu, MOST)\n"
        "late = etd.Algorithm('late', follow_on=capped)\n"
    )
    own, named = (
        run("check", "two-state", "--algorithm", x, "--json")
        for x in ("lab/late.py:late", "etd(ceiling=1)")
    )
    assert own.json["C"] == named.json["C"]


def test_a_huge_option_keeps_a_short_label():
    assert "ceiling = 1e+100" in run("check", "two-state", "--algorithm=etd(ceiling=1e100)").words


def test_closed_forms_are_refused_by_name_for_a_gradient_method():
    outcome = run("check", "two-state", "--algorithm", "tdc", "--symbolic")
    assert outcome.status == 1 and "has no closed forms" in outcome.err
