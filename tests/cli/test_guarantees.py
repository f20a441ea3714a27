"""`check --radius` and `check --latex`."""

from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.display.proposition import proposition
from tests.cli.running import run
from tests.display.test_renderers import compile_latex, needs_latex
from tests.random_problems import random_problem
from tests.theory.test_stable_radius import analysis_of


def holding(ball):
    return [each.holds for each in ball.by_name.values()]


@pytest.mark.parametrize(
    ("radius", "status", "holds"),
    [
        (2, 1, [False, False, False]),
        (3, 0, [True, False, False]),
        (7.0465, 0, [True, True, False]),
        (7.0466, 0, [True, True, True]),  # |b|/c is 7.04659035.
    ],
)
def test_five_states(radius, status, holds):
    done = run("check", "five-state", "--radius", radius, "--json")
    found = done.json
    assert [found["guarantees"][x]["holds"] for x in ("limit", "no_reflection", "lemma")] == holds
    assert (done.status, found["enough"], found["given_radius"]) == (status, holds[0], radius)
    assert found["radius"]["recommended"] == 10
    verdict = f"A radius of {radius} is {'enough' if holds[0] else 'not enough'}"
    assert run("check", "five-state", "--radius", radius).words.startswith(verdict)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize("seed", range(4))
def test_each_guarantee_turns_at_its_threshold(seed, arithmetic):
    found = etd.analyze(random_problem(seed, features=3), arithmetic=arithmetic)
    for k, threshold in enumerate([*vars(found.radius).values()][:3]):
        below, above = (etd.guarantees(found, threshold * x) for x in (1 - 1e-6, 1 + 1e-6))
        assert (holding(below)[k], holding(above)[k]) == (False, True)
    x = etd.guarantees(found, radius := 0.99 * found.radius.no_reflection).no_reflection.witness
    assert np.linalg.norm(x) == pytest.approx(radius) and x @ (found.C @ x + found.b) > 0
    assert holding(etd.guarantees(found, 1.001 * found.radius.any_target))[3] is True


def test_a_radius_of_exactly_the_solutions_length():
    found = analysis_of([[-3]], [1])
    ball = etd.guarantees(found, Fraction(1, 3))
    assert holding(ball)[:3] == [True, True, False]
    assert "radius of 1/3 is" in str(ball) and r"radius $\frac{1}{3}$" in proposition(found, ball)
    assert holding(etd.guarantees(found, Fraction(1, 3) + Fraction(1, 10**30)))[:3] == [True] * 3


@pytest.mark.parametrize(("excess", "holds"), [(-1, False), (0, False), (1, True)])
def test_the_lemma_is_decided_at_its_very_threshold(excess, holds):
    found = analysis_of([[-1, 0], [0, -2]], [3, 4])  # So |b|/c = 5.
    assert etd.guarantees(found, 5 + Fraction(excess, 10**30)).lemma.holds is holds


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize("seed", range(4))
def test_a_no_reflection_radius_typed_back_has_its_guarantee(seed, arithmetic):
    found = etd.analyze(random_problem(seed, features=2), arithmetic=arithmetic)
    for name in ("no_reflection", "any_target"):
        assert etd.guarantees(found, getattr(found.radius, name)).by_name[name].holds


def test_the_sphere_can_hold_a_path_at_an_unstable_solution():
    found = analysis_of([[-1, -5], [5, 2]], [5, -2])  # θ* = (0, 1), and the trace of C is 1.
    assert found.limit_set(1).path([0, -1], [0, 50]).theta[-1] == pytest.approx([0, 1], abs=1e-6)
    assert [etd.guarantees(found, radius).enough for radius in (0.9, 1, 1.1)] == [
        False,
        None,
        False,
    ]
    assert str(etd.guarantees(found, 1)).startswith("A radius of 1 is not proven")


def test_with_no_emphasized_features_the_proposition_has_no_c():
    words = proposition(etd.analyze(etd.load("two-state").replace(features=[0, 0])))
    assert "is 0." in words and "Lemma" not in words and "definite" not in words


def test_a_stable_c_fails_with_a_witness_and_is_otherwise_left_open():
    found = analysis_of([[-1, 90], [0, -1]], [-90, 1])
    trapped, between, large = (etd.guarantees(found, radius) for radius in (10, 60, 100))
    assert [each.enough for each in (trapped, between, large)] == [False, None, True]
    x = trapped.limit.witness
    assert found.C @ x + found.b == pytest.approx(x * (x @ (found.C @ x + found.b)) / 100)
    assert "is not proven to be enough. Use 100." in str(between)


def test_no_radius_helps_an_unstable_algorithm(tmp_path):
    done = run("check", "two-state", "--algorithm=td", "--radius=9", "--plot", tmp_path / "a.png")
    assert done.status == 1 and done.words.startswith("No radius is enough.")
    assert (tmp_path / "a.png").exists()


@pytest.mark.parametrize("option", ["--radius=5", "--latex"])
def test_a_gradient_method_is_refused_by_name(option):
    done = run("check", "five-state", "--algorithm", "gtd2", option)
    assert (done.status, done.out) == (1, "") and "GTD2" in done.err


@pytest.mark.parametrize(
    "options", ["--radius -1", "--radius 1 --symbolic", "--latex --json", "--latex --symbolic"]
)
def test_refusals(options):
    done = run("check", "two-state", *options.split())
    assert (done.status, done.out) == (2, "")


@pytest.mark.parametrize(
    ("line", "said", "unsaid"),
    [
        ("five-state", ["7.04660", r"\frac{4655}{2049}", "3.1--3.8 apply", "0.441113"], "fails"),
        ("five-state --radius 2", ["of radius $2$ at", "mean ODE is not"], "fails"),
        ("five-state --algorithm td", ["stable, but not negative definite", "2.55313"], "Lemma"),
        ("two-state --beta 0.8", ["negative definite", "Lemma 2.1"], "Theorems"),
        ("two-state --algorithm td", ["is not stable"], "limit set"),
        ("two-state --set gamma=1", ["fails"], "matrix"),
        ("baird", ["dimension 7", r"W^\perp", "3.1--3.6"], "3.8"),
    ],
)
def test_the_proposition_says_what_is_proven(line, said, unsaid):
    words = run("check", *line.split(), "--latex").words
    assert [each for each in said if each not in words] == [] and unsaid not in words


@needs_latex
def test_the_proposition_compiles_whatever_the_names(tmp_path):
    problem = random_problem(0).replace(
        name=r"100% \input{x} & 表_$", parameters={"a_b": {"value": 0.5}}
    )
    compile_latex(proposition(etd.analyze(problem)), tmp_path)
