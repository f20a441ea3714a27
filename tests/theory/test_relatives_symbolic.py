"""Scans and closed forms for ETD's relatives, against hand derivations and single analyses."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import etdtheory as etd
from etdtheory.algorithms import DEFINITIONS, weights_of
from tests.random_problems import random_arrays, random_problem

MINE = etd.Algorithm(
    "mine",
    follow_on=lambda pi, mu: 2 * pi if pi > mu else pi / mu + pi / 2,
    eligibility=lambda pi, mu: min(pi / mu, 1.5),
    update=lambda pi, mu: abs(pi - mu) + pi**2,
)
RELATIVES = ["etd(ceiling=1)", "etd(window=2)", "vtrace", "tree-backup", "abtd(xi=1.5)", MINE]


def with_a_free_target(chance="p", **changes):
    arrays = random_arrays(3, 3) | changes
    arrays["target"][0] = [chance, f"1 - ({chance})"]
    parameters = {"p": {"value": "1/5", "min": 0, "max": 1}}
    return etd.Problem.from_arrays(**arrays, parameters=parameters)


def assert_agrees_with_single_analyses(found, values):
    ends = [end.rational for end in found.ends if end.rational is not None]
    near = [f"{float(end) + step:.9f}" for end in found.ends for step in (-1e-7, 1e-7)]
    for value in map(Fraction, [*map(str, ends), *near, *values]):
        if not any(value in each for each in found.defined):
            continue
        at = found.at(value, "exact")
        expected = {
            "termination": at.assumptions.termination.verdict == "holds",
            "definite": at.definiteness == "definite",
            "stable": at.stable is True,
            "finite_variance": bool(at.traces and at.traces.follow_on.finite_variance),
        }
        assert {k: any(value in x for x in getattr(found, k)) for k in expected} == expected


# In `two-state`, d = (1/2, 1/2), γ = 9/10, ρ is 2 going right and 0 going left, and φ = (1, 2).
# So m₁ = 1/2 and C = (4/5)·m₁ − (2/5)·m₂, which is negative just when m₂ > 1.


def test_a_scan_along_the_ceiling():
    """With g = (9/20)·min(k, 2), m₂ = (1 + g)/(2 − 2g), and W₂ has the radius 2g²."""
    found = etd.scan(etd.load("two-state"), "ceiling")
    assert [each.exact for each in found.stable] == [sp.Interval.open(sp.Rational(20, 27), sp.oo)]
    assert [each.exact for each in found.finite_variance] == [
        sp.Interval.Ropen(0, 10 * sp.sqrt(2) / 9)
    ]
    assert "a free ceiling" in str(found)


def test_a_scan_along_the_window():
    """m₂ = 1/2 + Σ (9/10)ʲ over j from 1 to n, which is above 1 from n = 1."""
    found = etd.scan(etd.load("two-state"), "window")
    assert [list(each) for each in found.stable] == [[1, 100]]
    assert [list(each) for each in found.finite_variance] == [[0, 100]]
    assert found.to_dict()["whole"] is True
    assert found.at(2).exact.emphasis[1] == sp.Rational(221, 100)
    assert "whole numbers from 0 to 100" in str(found)


@pytest.mark.parametrize("over", ["window", "ceiling"])
def test_without_full_rank_a_scan_finds_where_C_becomes_stable_on_the_span(over):
    found = etd.scan(etd.load("baird"), over)
    ((start, _),) = found.stable_on_span
    step = 1 if found.whole else 1e-6
    for value, stable in ((start - step, False), (start + step * (not found.whole), True)):
        at = found.at(value)
        assert (np.linalg.eigvals(at.span @ at.C @ at.span.T).real.max() < 0) == stable
    assert not found.stable
    assert "stable on W" in str(found)


def test_closed_forms_in_the_ceiling_are_for_the_piece_that_holds_its_value():
    problem, k = etd.load("two-state"), sp.Symbol("ceiling")
    low = etd.closed_forms(problem, symbols="ceiling")
    assert sp.simplify(low.exact.emphasis[1] - (20 + 9 * k) / (40 - 18 * k)) == 0
    assert low.conditions == ["ceiling < 2"]
    assert "only where ceiling < 2" in str(low)
    high = etd.closed_forms(problem, "etd(ceiling=2)", symbols="ceiling")
    assert (high.conditions, high.exact.C[0]) == (["ceiling > 2"], sp.Rational(-17, 5))


@pytest.mark.parametrize("algorithm", RELATIVES, ids=str)
@pytest.mark.parametrize("over", ["p", "gamma"])
def test_a_scan_agrees_with_single_analyses(algorithm, over):
    found = etd.scan(with_a_free_target(), over, algorithm=algorithm)
    assert_agrees_with_single_analyses(found, np.arange(13) / Fraction(12))


@pytest.mark.parametrize(
    ("algorithm", "over"),
    [("vtrace", "ceiling"), ("abtd", "ξ"), ("etd(ceiling=1)", "beta"), (MINE, "beta")],
    ids=str,
)
def test_a_scan_along_an_algorithms_own_number(algorithm, over):
    for problem in (etd.load("two-state").replace(lambda_=0.9), random_problem(5, 3)):
        found = etd.scan(problem, over, algorithm=algorithm)
        assert_agrees_with_single_analyses(found, np.arange(13) / Fraction(4))


def test_a_scan_finds_where_a_users_trace_stops_fading():
    """P_u·diag(β) has the spectral radius 2β."""
    doubled = etd.Algorithm("doubled", follow_on=lambda pi, mu: 2 * pi / mu)
    found = etd.scan(etd.load("two-state"), "beta", algorithm=doubled)
    assert [each.exact for each in found.termination] == [sp.Interval.Ropen(0, sp.S.Half)]
    forms = etd.closed_forms(etd.load("two-state"), doubled, symbols="beta")
    assert (forms.assumptions.termination.verdict, forms.exact.C) == ("undecided", None)
    forms = etd.closed_forms(etd.load("two-state"), doubled.replace(beta=0.25), symbols="gamma")
    assert (forms.assumptions.termination.verdict, forms.conditions) == ("holds", [])


@pytest.mark.parametrize("algorithm", RELATIVES, ids=str)
@pytest.mark.parametrize("features", [[[1], [2], [-1]], "tabular"])
def test_closed_forms_agree_with_single_analyses(algorithm, features):
    forms = etd.closed_forms(with_a_free_target(features=features), algorithm)
    for value in (sp.Rational(1, 5), sp.Rational(1, 7)):
        assert all(sp.sympify(each).subs("p", value) for each in forms.conditions)
        at = forms.at(p=value).exact
        for name in ("emphasis", "C", "b", "theta", "P_lambda"):
            assert getattr(forms.exact, name).subs("p", value) == getattr(at, name)


def test_where_a_weight_jumps_the_floats_are_those_of_the_value_itself():
    stepped = etd.Algorithm("stepped", follow_on=lambda pi, mu: pi > Fraction(1, 5))
    forms = etd.closed_forms(with_a_free_target(), stepped)
    assert np.array_equal(forms.C, etd.analyze(with_a_free_target(), stepped).C)
    assert "p > 1/5" in forms.conditions


def test_what_has_no_formula_is_refused_by_name():
    rooted = etd.Algorithm("rooted", follow_on=lambda pi, mu: math.sqrt(pi))
    with pytest.raises(etd.NoAnswer, match="rooted"):
        etd.scan(with_a_free_target(), "p", algorithm=rooted)
    assert etd.scan(with_a_free_target(), "lambda", algorithm=rooted).assumptions
    with pytest.raises(etd.NoAnswer, match=r"irrational.*V-trace"):
        etd.scan(with_a_free_target("p*p"), "p", algorithm="vtrace")
    with pytest.raises(etd.ProblemError, match="whole number"):
        etd.closed_forms(etd.load("two-state"), symbols="window")
    with pytest.raises(etd.ProblemError, match="no parameter 'xi'"):
        etd.scan(etd.load("two-state"), "xi")


@pytest.mark.parametrize("name", [k for k, x in DEFINITIONS.items() if x.within_ratios])
def test_weights_that_are_said_to_be_within_the_ratios_are(name):
    problem = random_problem(0, 8, 3)
    plain = weights_of(problem, name).algorithm
    for value in (0.3, 1, 50):
        options = {option.name: value for option in plain.own_options}
        u, c, _ = weights_of(problem, plain.replace(**options)).floats
        assert (np.maximum(u, c) <= problem.ratios * (1 + 1e-15)).all()
