import random

import numpy as np
import pytest
import sympy as sp

import etdtheory as etd
from etdtheory.theory.arrays import NAMES
from tests.literal import literal
from tests.parametric import PLACES, UNIT, parametric, two_state
from tests.random_problems import random_arrays, random_problem

ALGORITHMS = [{}, {"algorithm": "td"}, {"beta": "1/3"}]
gamma, lambda_, beta, p, eps, t = sp.symbols("gamma lambda beta p eps t")


def assert_substitutes(forms, seed):
    rng = random.Random(seed)
    point = {x: sp.Rational(rng.randrange(1, 1009), 1009) for x in forms.symbols.values()}
    exact = forms.at(point).exact
    for name in NAMES:
        assert getattr(forms.exact, name).xreplace(point) == getattr(exact, name), name


def special(forms):
    return {each.to_dict()["zero"]: each for each in forms.exceptions}


@pytest.mark.parametrize("seed", range(16))
def test_substituting_rationals_gives_the_rational_answer(seed):
    places = [PLACES[seed % 8], PLACES[(3 * seed + 1 + seed // 8) % 8]]
    problem = parametric(seed, list(dict.fromkeys(places)), states=3, sparse=seed % 2)
    assert_substitutes(etd.closed_forms(problem, **ALGORITHMS[seed % 3]), seed)


@pytest.mark.parametrize("name", ["five-state", "interest", "random-walk", "collision", "baird"])
def test_rates_as_symbols_in_problems_without_parameters(name):
    problem = etd.load(name)
    if name == "baird":
        problem = problem.replace(R=1)
    assert_substitutes(etd.closed_forms(problem, symbols=["gamma", "lambda"]), 0)
    assert_substitutes(etd.closed_forms(problem, symbols="beta"), 1)


def test_the_papers_literal_formulas_in_sympy():
    arrays = random_arrays(3, states=2, features=1)
    forms = etd.closed_forms(etd.Problem.from_arrays(**arrays), symbols=["lambda"])
    expected = literal(arrays | {"lambda_": [lambda_] * 2})
    for name in ("P_lambda", "r_lambda", "emphasis", "C", "b"):
        assert (
            (getattr(forms.exact, name) - getattr(expected, name))
            .applyfunc(sp.cancel)
            .is_zero_matrix
        )


def test_two_states_by_hand():
    # m = (1/2, 1/2 + β/(1 − β)), and the rows of (I − PΓ)Φ are 1 − 2γ and 2 − 2γ.
    forms = etd.closed_forms(etd.load("two-state"), symbols=["gamma", "beta"])
    m = sp.Rational(1, 2) + beta / (1 - beta)
    assert sp.cancel(forms.exact.C[0] + (1 - 2 * gamma) / 2 + 2 * m * (2 - 2 * gamma)) == 0
    assert (forms.definiteness, forms.stable) == ("undecided", None)
    assert etd.closed_forms(etd.load("two-state"), symbols="γ").definiteness == "definite"


def test_kolters_pole():
    forms = etd.closed_forms(etd.load("kolter"), "td")
    # The published closed form of the pole.
    pole = (2961 + 45240 * eps + 40400 * eps**2) / (4141 + 84840 * eps + 40400 * eps**2)
    (listed,) = (each for each in forms.exceptions if "θ* divides by 0" in each.reasons)
    assert sp.cancel(sp.sympify(listed.to_dict()["zero"]).subs(p, pole)) == 0
    assert listed.proven
    assert forms.theta == pytest.approx([1.311059], abs=1e-6)
    assert {"p", "1 - p"} < special(forms).keys()


def test_the_threshold_of_lemma_2_1_for_one_feature():
    for algorithm in ("etd", "td"):
        forms = etd.closed_forms(etd.load("kolter"), algorithm)
        point = {p: sp.Rational(1, 3), eps: sp.Rational(1, 7)}
        for lemma in (forms.exact.lemma, sp.sympify(forms.to_dict()["exact"]["lemma"])):
            assert float(lemma.subs(point)) == pytest.approx(forms.at(point).radius.lemma, rel=1e-9)
        assert float(forms.exact.c.subs(point)) == pytest.approx(forms.at(point).c, rel=1e-9)
    assert forms.exact.lemma.subs({p: sp.Rational(9, 10), eps: 0}) is sp.nan
    assert etd.closed_forms(etd.load("five-state")).exact.lemma is None


@pytest.mark.parametrize(("reward", "size"), [("-1 - t", 1 + t), ("1 - 2*t", abs(1 - 2 * t))])
def test_the_threshold_is_never_negative(reward, size):
    keys = {"target_chain": [[1]], "behavior_chain": [[1]], "features": [1], "gamma": 0.5}
    problem = etd.Problem.from_keys(keys | {"R": [reward], "parameters": {"t": UNIT}})
    lemma = etd.closed_forms(problem).exact.lemma
    assert [lemma.subs(t, x) for x in (0, 1)] == [2 * size.subs(t, x) for x in (0, 1)]


def test_exceptions_are_those_within_the_range():
    problem = two_state(features=[[1, "t"], ["2*t", 1]], interest=[1, "1/(t + 3)"], theta0=0)
    (only,) = etd.closed_forms(problem).exceptions
    assert "the features' rank drops" in only.reasons
    assert only.to_dict()["exact"] == ["sqrt(2)/2"]


def test_a_singular_C_is_listed_although_theta_has_no_pole():
    forms = etd.closed_forms(etd.load("two-state"), "td", symbols="lambda")
    assert forms.exact.theta == sp.zeros(1, 1)
    assert special(forms)["4 - 9*Symbol('lambda')"].reasons == ("C is singular",)


def test_features_that_are_dependent_for_every_value():
    problem = two_state(features=[["t", "t*t"], ["t*(1 - t)", "t*t*(1 - t)"]], theta0=0)
    forms = etd.closed_forms(problem)
    witness = forms.assumptions.features.witness
    first, second = map(sp.sympify, witness["exact"])
    assert (witness["rank"], sp.expand(first + t * second)) == (1, 0)
    assert (forms.definiteness, forms.definite_on_span, forms.stable) == (
        "semidefinite",
        True,
        False,
    )
    assert special(forms).keys() == {"t"}


def test_a_failed_assumption_leaves_what_still_exists():
    forms = etd.closed_forms(two_state(gamma=1, behavior=["t", "1 - t"]))
    assert forms.assumptions.termination.verdict == "fails"
    assert forms.exact.C is forms.exact.theta is forms.exact.values is None
    assert forms.exact.stationary == sp.Matrix([t, 1 - t])
    assert "Assumption 2.1 fails" in str(forms)
    with pytest.raises(etd.NoAnswer):
        forms.matrices()


def test_the_value_in_the_file_may_be_an_exception():
    problem = etd.load("kolter", parameters={"p": 0})
    assert etd.closed_forms(problem).exact.C == etd.closed_forms(etd.load("kolter")).exact.C
    assert etd.closed_forms(problem).to_dict()["c"] is None
    assert np.isnan(etd.closed_forms(two_state(gamma="2*t")).emphasis[1])


def test_which_parameters_stay_free():
    kolter = etd.load("kolter")
    assert etd.closed_forms(kolter, fixed=["eps", "gamma"]).exact.C.free_symbols == {p}
    assert etd.closed_forms(kolter, symbols=[eps]).exact.C.free_symbols == {eps}
    assert etd.closed_forms(kolter.symbolic("p")).exact.C.free_symbols == {p}
    pinned = kolter.replace(parameters={"p": {"min": 0.7, "max": 0.7}})
    assert etd.closed_forms(pinned).exact.C.free_symbols == {eps}
    assert etd.closed_forms(kolter).exact.C.free_symbols == {p, eps}
    with pytest.raises(etd.ProblemError, match="Did you mean 'lambda'"):
        etd.closed_forms(kolter, symbols="lamda")


def test_what_is_too_large_is_refused_before_any_solve(monkeypatch):
    monkeypatch.delattr("etdtheory.algebra.symbols.polynomial_matrices._eliminate")
    with pytest.raises(etd.ProblemError, match=r"degree .* Fix a parameter"):
        etd.closed_forms(random_problem(0, 30, features=8), symbols=["gamma", "lambda", "beta"])
    ring = np.roll(np.eye(201), 1, axis=1)
    keys = {"target_chain": ring, "behavior_chain": ring, "gamma": 0.5, "features": np.ones(201)}
    with pytest.raises(etd.ProblemError, match="at most 200 states"):
        etd.closed_forms(etd.Problem.from_keys(keys), symbols="gamma")


def test_a_misspelt_fixed_parameter_is_refused():
    with pytest.raises(etd.ProblemError, match="Did you mean 'eps'"):
        etd.closed_forms(etd.load("kolter"), fixed=["epss"])


@pytest.mark.parametrize("call", [etd.analyze, etd.closed_forms, lambda name: etd.scan(name, "p")])
def test_a_name_in_place_of_a_problem_is_refused(call):
    with pytest.raises(etd.ProblemError, match="expected a Problem"):
        call("kolter")


def test_a_problem_with_free_symbols_is_analysed_at_their_values():
    found = etd.analyze(etd.load("kolter").symbolic(), "td")
    assert found.theta == pytest.approx([1.311059], abs=1e-6)  # Computed in exact arithmetic.
