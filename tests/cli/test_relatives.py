"""Reports and figures say of each algorithm only what is true of it."""

import re

import pytest
from matplotlib.text import Text

import etdtheory as etd
from etdtheory.algorithms import DEFINITIONS, Definition, Option, read_algorithm
from etdtheory.algorithms.definition import Rule, minimum
from etdtheory.display.explorer.position import Controls, Position
from etdtheory.display.explorer.words import details
from tests.cli.running import run

COMMANDS = ["check", "matrices", "limit", "noise", "scan --over lambda", "check --symbol lambda"]
PAPERS_OWN = r"Theorems? \d|\(2\.\d+\)"


@pytest.mark.parametrize("algorithm", ["vtrace", "tree-backup", "abtd(xi=1.5)"])
@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("problem", ["five-state", "baird"])
def test_without_emphasis_none_is_spoken_of(problem, command, algorithm):
    outcome = run(*command.split(), problem, "--set", "lambda=1/2", "--algorithm", algorithm)
    said = outcome.words.replace("Use ETD(λ)", "")
    assert said and re.findall(f"(?i)emphas|follow-on|\\bF\\b|ETD\\b|{PAPERS_OWN}", said) == []


@pytest.mark.parametrize("algorithm", ["etd(ceiling=1)", "etd(window=2)"])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_papers_results_are_not_claimed_for_a_relative(command, algorithm):
    said = run(*command.split(), "five-state", "--algorithm", algorithm).words
    assert "ETD(λ) with" in said and re.findall(PAPERS_OWN, said) == []


def test_a_scan_along_the_algorithms_own_number():
    """On two states at λ = 0, a ceiling k < 2 gives f = (1/2, 1/2 + (9k/20)/(1 − 9k/20)), and
    C = 0.8·f₁ − 0.4·f₂ is negative once k > 20/27."""
    assert "definite for ceiling in (20/27, ∞)" in run("scan", "two-state", "--over=ceiling").words


def test_a_scans_first_line_says_where_a_C_that_is_not_definite_is_stable():
    """With a ceiling of 0, V-trace is TD(0), whose C is stable here but only semidefinite."""
    scan = "scan five-state --algorithm vtrace --over ceiling --set lambda=1/2 --to 5"
    assert "(0, 5]. It is stable for ceiling in [0, 5]." in run(*scan.split()).words


def words_in(result):
    texts = result.plot().figure.findobj(Text)
    return " ".join(word for text in texts for word in text.get_text().split())


def test_the_figure_of_an_algorithm_without_emphasis():
    said = words_in(etd.analyze(etd.load("five-state"), "vtrace"))
    assert "weight under V-trace" in said and "emphas" not in said


def test_a_trace_that_never_fades_is_shown_as_that():
    """F is multiplied by 3γ = 2.7 at every step, although returns are discounted."""
    growing = etd.Algorithm("growing", follow_on=lambda pi, mu: 3)
    analysis = etd.analyze(etd.load("two-state"), growing)
    assert "the traces must fade" in " ".join(str(analysis).split())
    assert "a trace never fades" in words_in(analysis)
    forms = etd.closed_forms(analysis.problem, growing, symbols=["gamma"])
    with pytest.raises(etd.NoAnswer, match="Whether F has a mean is undecided"):
        forms.matrices()


@pytest.fixture
def new_algorithm(monkeypatch):
    """All that a file in `algorithms/named/` would hold."""
    cap = Option("cap", "κ", "the most that ρ counts in the update", default=1, stops=(0, 1, 2))
    definition = Definition(
        name="capped-update",
        label="Capped(λ)",
        source="a test",
        rule=lambda cap: Rule(update=lambda pi, mu: minimum(pi / mu, cap)),
        options=(cap,),
    )
    monkeypatch.setitem(DEFINITIONS, definition.name, definition)


def test_a_definition_is_all_that_a_new_algorithm_needs(new_algorithm, tmp_path):
    """On two states, w is κ ≤ 2 on the half of the steps that go right, so TD's C of 1/5 is scaled
    by κ/2."""
    assert "cap the most that ρ counts in the update [default: 1]" in run("check", "-h").words

    chosen = "two-state", "--algorithm", "capped-update(cap=1/2)"
    assert "Capped(λ) with κ = 0.5 is not stable" in run("check", *chosen).words
    found = run("check", *chosen, "--json").json
    assert (found["algorithm"], found["exact"]["C"]) == ("capped-update(cap=0.5)", [["1/20"]])

    assert "for no cap" in run("scan", *chosen, "--over", "cap").words

    saved = tmp_path / "runs.npz"
    assert run("simulate", *chosen, "--stepsize=0.01", "--steps=10", "--save", saved).status == 0
    assert etd.load_runs(saved)[0].settings.algorithm.label == "Capped(λ) with κ = 0.5"

    position = Position(
        Controls(etd.load("two-state"), read_algorithm()), {"algorithm": "capped-update"}
    )
    slider = position.controls["cap"]
    assert (slider.label, slider.value, slider.stops) == ("κ", "1", ("0", "1", "2"))
    scene = Position(position.start, {"algorithm": "capped-update", "cap": "2"}).scene
    assert scene.analysis.C[0, 0] == 0.2 and "κ = 2" in details(scene, None)[0].text
