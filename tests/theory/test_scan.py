"""The critical values of the classic problems were computed by hand from their 1×1 matrices."""

from fractions import Fraction

import pytest
import sympy as sp

import etdtheory as etd
from etdtheory.algebra.symbols import symbolic
from tests.parametric import PLACES, UNIT, parametric, two_state

R = sp.Rational
ROOT = 1 / sp.sqrt(2)
WHOLE = sp.Interval(0, 1)


def union(intervals):
    return sp.Union(*(each.exact for each in intervals))


def test_the_critical_values_of_two_states():
    problem = etd.load("two-state")
    by_lambda = etd.scan(problem, "lambda", algorithm="td")
    assert union(by_lambda.definite) == union(by_lambda.stable) == sp.Interval.Lopen(R(4, 9), 1)
    by_gamma = etd.scan(problem, "gamma", algorithm="td")
    assert union(by_gamma.definite) == sp.Interval.Ropen(0, R(5, 6))
    assert union(by_gamma.assumptions) == sp.Interval.Ropen(0, 1)
    by_beta = etd.scan(problem, "beta")
    assert union(by_beta.definite) == sp.Interval.open(R(1, 3), 1)
    assert union(by_beta.finite_variance) == sp.Interval.Ropen(0, ROOT)
    assert union(etd.scan(problem, "gamma").finite_variance) == sp.Interval.Ropen(0, ROOT)


def test_kolters_pole():
    e = R(1, 1000)
    pole = (2961 + 45240 * e + 40400 * e**2) / (4141 + 84840 * e + 40400 * e**2)
    assert union(etd.scan(etd.load("kolter"), "p", algorithm="td").stable) == sp.Interval.open(
        0, pole
    )
    assert union(etd.scan(etd.load("kolter"), "p").stable) == sp.Interval.open(0, 1)


def test_stable_where_only_semidefinite():
    result = etd.scan(etd.load("five-state"), "lambda", algorithm="td")
    assert (union(result.definite), union(result.stable)) == (sp.Interval.Lopen(0, 1), WHOLE)


def test_an_interval_narrower_than_1e_9():
    # TD is definite iff λ > 4/9, and so here iff (t − 1/3)² < 2·10⁻⁴⁰.
    problem = two_state(lambda_="4/9 + 2e-40 - (t - 1/3)^2")
    result = etd.scan(problem, "t", algorithm="td")
    width = sp.sqrt(2) / 10**20
    (narrow,) = result.definite
    assert not narrow.low_closed and not narrow.high_closed
    for k, inside in ((-142, False), (-141, True), (141, True), (142, False)):
        assert (Fraction(1, 3) + Fraction(k, 10**22) in narrow) is inside
    assert sp.N(narrow.exact.measure / width, 10, maxn=300) == pytest.approx(2)
    assert "(≈0.333333333333333333319, ≈0.333333333333333333347)" in str(result)


def test_a_single_point_at_which_C_is_not_definite():
    problem = two_state(lambda_="4/9 + (2*t^2 - 1)^2/2")
    assert union(etd.scan(problem, "t", algorithm="td").definite) == WHOLE - sp.FiniteSet(ROOT)


@pytest.mark.parametrize(("zero", "point"), [("3*t - 1", R(1, 3)), ("2*t^2 - 1", ROOT)])
def test_an_isolated_point(zero, point):
    # The behavior never takes the third action, and the target takes it except at the point.
    problem = etd.Problem.from_arrays(
        [[[1, 0], [0, 1], [1, 0]]] * 2,
        target=[0, f"1 - ({zero})^2/4", f"({zero})^2/4"],
        behavior=[0.5, 0.5, 0],
        features=[1, 2],
        gamma=0.5,
        parameters={"t": UNIT},
    )
    result = etd.scan(problem, "t")
    assert union(result.assumptions) == union(result.finite_variance) == sp.FiniteSet(point)
    assert result.to_dict()["assumptions"] == [[pytest.approx(float(point))] * 2]
    assert union(result.definite) == WHOLE


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"behavior": ["(2*t^2 - 1)^2/2", "1 - (2*t^2 - 1)^2/2"]}, "irreducibility"),
        ({"gamma": "1 - (2*t^2 - 1)^2/2"}, "termination"),
        ({"features": [[1, "t"], ["2*t", 1]], "theta0": 0}, "features"),
        ({"features": "tabular", "interest": ["(2*t^2 - 1)^2", 1], "theta0": 0}, "features"),
        ({"interest": "(2*t^2 - 1)^2"}, "defined"),
        ({"features": [1, "1/(2*t^2 - 1)"]}, "defined"),
    ],
)
def test_an_assumption_that_fails_at_one_irrational_point(keys, name):
    result = etd.scan(two_state(**keys), "t")
    for intervals in (getattr(result, name), result.assumptions, result.definite):
        assert union(intervals) == WHOLE - sp.FiniteSet(ROOT)


def test_an_irrational_end_that_belongs():
    # Past 1/√2 there is no problem, since λ > 1. At it λ = 1, where TD is definite.
    result = etd.scan(two_state(lambda_="2*t^2"), "t", algorithm="td")
    assert union(result.defined) == sp.Interval(0, ROOT)
    assert union(result.definite) == sp.Interval.Lopen(sp.sqrt(2) / 3, ROOT)


def test_a_state_that_episodes_stop_visiting_is_dropped():
    chance = "(2*t^2 - 1)^2/2"
    keys = {
        "transitions": [
            {"from": "a", "action": "go", "to": "b", "p": chance},
            {"from": "a", "action": "go", "terminated": True, "p": f"1 - {chance}"},
            {"from": "b", "action": "go", "terminated": True},
        ],
        **{"target": [1], "behavior": [1], "gamma": 1, "start": {"a": 1}},
        "parameters": {"t": UNIT},
    }
    tabular, own = (
        etd.Problem.from_keys(keys | {"features": x}) for x in ("tabular", [[1, 0], [0, 1]])
    )
    assert union(etd.scan(tabular, "t").assumptions) == WHOLE
    assert union(etd.scan(own, "t").irreducibility) == WHOLE
    assert union(etd.scan(own, "t").features) == WHOLE - sp.FiniteSet(ROOT)


def test_unbounded_ranges_and_from_and_to():
    # C < 0 iff x² − 9x + 10 > 0.
    problem = two_state({"value": 0}, features=[1, "t"])
    low, high = (9 - sp.sqrt(41)) / 2, (9 + sp.sqrt(41)) / 2
    result = etd.scan(problem, "t", algorithm="td")
    assert union(result.definite) == sp.Reals - sp.Interval(sp.expand(low), sp.expand(high))
    assert result.to_dict()["definite"][0] == [None, pytest.approx(float(low))]
    part = etd.scan(problem, "t", from_="1/2", to=3, algorithm="td")
    assert union(part.definite) == sp.Interval.Ropen(R(1, 2), sp.expand(low))
    assert union(etd.scan(problem, "t", 1, 1, "td").definite) == sp.FiniteSet(1)


def test_a_removable_pole_does_not_speak_for_its_interval():
    problem = two_state({"value": 0, "min": 0, "max": 1}, gamma="0.9*(2*t - 1)/(2*t - 1)")
    assert union(etd.scan(problem, "t").definite) == WHOLE


def test_baird_is_definite_only_on_the_span():
    result = etd.scan(etd.load("baird"), "lambda", algorithm="td")
    assert result.definite == result.stable == result.assumptions == ()
    (interval,) = result.definite_on_span
    start, _ = interval
    assert [result.at(start + x).definite_on_span for x in (-1e-12, 1e-12)] == [False, True]


def rotating(**keys):
    """Three states in a cycle that the behavior weights unevenly, so C has complex eigenvalues."""
    return etd.Problem.from_keys(
        {
            "target_chain": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
            "behavior_chain": [[0.48, 0.48, 0.04]] * 3,
            "features": [[1, 0], [2, 1], [3, 6]],
            "gamma": 0.99,
            **keys,
        }
    )


def assert_agrees_with_analyses(result):
    names = ("definite", "stable", "assumptions", "finite_variance")
    ends = {end for name in names for interval in getattr(result, name) for end in interval}
    values = {Fraction(k, 4) for k in range(5)}
    values |= {Fraction(end) + Fraction(k, 10**12) for end in ends for k in (-1, 1)}
    for value in (x for x in values if 0 <= x <= 1):
        found = result.at(value, "exact")
        variance = found.traces and found.traces.follow_on.finite_variance
        answers = found.definiteness == "definite", found.stable, found.assumptions.hold, variance
        for name, answer in zip(names, answers, strict=True):
            assert any(value in each for each in getattr(result, name)) == bool(answer), (
                name,
                value,
            )


def test_stability_lost_by_a_pair_of_complex_eigenvalues():
    result = etd.scan(rotating(), "gamma", algorithm="td")
    assert_agrees_with_analyses(result)
    _, end = result.stable[0]
    C = result.at(end).exact.C
    assert abs(C.trace()) < 1e-12 and C.det() > 1e-3


def test_stability_past_its_limit_is_undecided(monkeypatch):
    monkeypatch.setattr(symbolic, "_hurwitz_work", lambda _: float("inf"))
    result = etd.scan(rotating(), "gamma", algorithm="td")
    assert result.definite and result.to_dict()["stable"] is None
    assert "undecided" in str(result)


@pytest.mark.parametrize("seed", range(16))
def test_random_scans_agree_with_exact_analyses_on_both_sides_of_each_end(seed):
    problem = parametric(seed, [PLACES[seed % 8]], features=3, sparse=True)
    problem = problem if seed % 8 == 5 else problem.replace(gamma="19/20")
    algorithm = [{"algorithm": "td"}, {"beta": "1/2"}, {}][seed % 3]
    assert_agrees_with_analyses(etd.scan(problem, "t0", **algorithm))


@pytest.mark.parametrize("seed", range(8))
def test_an_irrational_special_point_is_judged_as_its_rational_image(seed):
    # The share (2t² − 1)² is 0 at t = 1/√2, where many entries of a sparse problem vanish.
    keys = {"seed": seed, "places": [PLACES[seed % 8]], "sparse": True}
    algorithm = ["etd", "td"][seed // 4 % 2]
    curved = etd.scan(parametric(**keys, share="(2*t0^2 - 1)^2"), "t0", algorithm=algorithm)
    straight = etd.scan(parametric(**keys), "t0", algorithm=algorithm)
    for name in ("assumptions", "definite", "stable", "finite_variance"):
        at_root = any(bool(each.exact.contains(ROOT)) for each in getattr(curved, name))
        assert at_root == any(0 in each for each in getattr(straight, name)), name


def test_beta_may_be_an_expression():
    result = etd.scan(two_state(), "t", beta="t^2")
    assert union(result.definite) == sp.Interval.open(1 / sp.sqrt(3), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"over": "q"}, "no parameter 'q'"),
        ({"over": "p", "to": 2}, "a value of p from 0 to 1"),
        ({"over": "p", "from_": 0.6, "to": 0.5}, "expected at most"),
        ({"over": "p", "from_": "half"}, "from: cannot read"),
        ({"over": "beta", "beta": 0.5}, "both given and left free"),
        ({"over": "beta", "algorithm": "td"}, "belongs to ETD"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(etd.ProblemError, match=message):
        etd.scan(etd.load("kolter"), **arguments)
