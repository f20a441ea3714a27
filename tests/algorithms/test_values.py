"""Algorithms as values: their text, labels, weights, plain data and refusals."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.algorithms import Algorithm, read_algorithm, split_algorithms, weights_of


def problem():
    """The ratios are 1/2 and 3/2 in the first state, and 0 and 4 in the second."""
    return etd.Problem.from_arrays(
        P=[[[1, 0], [0, 1]], [["1/3", "2/3"], [1, 0]]],
        target=[["1/4", "3/4"], [0, 1]],
        behavior=[["1/2", "1/2"], ["3/4", "1/4"]],
        R=[[0, 1], [2, 0]],
        gamma=0.9,
        features=[[1], [2]],
    )


def texts(numbers):
    return None if numbers is None else " ".join(map(str, numbers.exact()))


@pytest.mark.parametrize(
    ("typed", "text", "label"),
    [
        (" ETD ", "etd", "ETD(λ)"),
        ("etd(interest=true)", "etd", "ETD(λ)"),
        ("etd(β = 0.5)", "etd(beta=0.5)", "ETD(λ,β) with β = 0.5"),
        ("etd(beta=[1/3, 1])", "etd(beta=[1/3, 1.0])", "ETD(λ,β) with a β for each state"),
        ("etd(window=4, ceiling=3/2)", "etd(ceiling=1.5, window=4)",
         "ETD(λ) with ceiling = 1.5 and window = 4"),
        ("td(interest=True)", "td(interest=true)", "TD(λ) with interest"),
        ("vtrace(ceiling=1.0)", "vtrace", "V-trace(λ) with ceiling = 1"),
        ("tree_backup", "tree-backup", "Tree Backup(λ)"),
        ("abtd(xi=4/3)", "abtd(xi=4/3)", "ABTD with ξ = 4/3"),
    ],
)  # fmt: skip
def test_text_has_one_spelling_that_reads_back(typed, text, label):
    algorithm = read_algorithm(typed)
    assert (str(algorithm), algorithm.full_label) == (text, label)
    assert algorithm == read_algorithm(text) == pickle.loads(pickle.dumps(algorithm))
    assert algorithm == read_algorithm(algorithm.to_data(), algorithm.beta)
    assert algorithm.is_plain_etd == (text == "etd")


def test_lists_split_outside_brackets():
    assert split_algorithms("td, etd(beta=[0,1],window=2)") == ["td", "etd(beta=[0,1],window=2)"]


@pytest.mark.parametrize(
    ("text", "u", "c"),
    [
        ("etd(window=2)", None, None),
        ("etd(ceiling=2)", "1/2 3/2 0 2", "1/2 3/2 0 2"),
        ("vtrace", None, "1/2 1 0 1"),
        ("tree-backup", None, "1/4 3/4 0 1"),
        ("abtd(xi=1.5)", None, "3/8 1 0 1"),
    ],
)
def test_weights_by_hand(text, u, c):
    weights = weights_of(problem(), text)
    assert (texts(weights.follow_on), texts(weights.eligibility), weights.update) == (u, c, None)
    if c:
        assert weights.floats.eligibility.tolist() == [float(Fraction(x)) for x in c.split()]


def test_action_values_weigh_the_policies_chances_and_not_the_outcomes():
    pairs = problem().action_values()
    weights = weights_of(pairs, "tree-backup")
    assert weights.floats.eligibility.tolist() == [[0.25, 0.75, 0, 1][k] for k in pairs.successor]


def test_own_functions_travel_whole_or_as_a_table():
    cap = 2
    mine = Algorithm(
        "mine", lambda pi, mu: min(pi / mu, cap), update=lambda pi, mu: 0.3 * pi, beta=0.5
    )
    weights = weights_of(problem(), pickle.loads(pickle.dumps(mine)))
    data = json.loads(json.dumps(weights.portable.to_data()))
    loaded = weights_of(problem(), data, mine.beta)
    assert loaded.algorithm == weights.portable
    for each in (weights, loaded):
        assert texts(each.follow_on) == "1/2 3/2 0 2"
        assert (each.eligibility, texts(each.update)) == (None, "3/40 9/40 0 3/10")
    with pytest.raises(etd.ProblemError, match="table of its weights for other policies"):
        weights_of(problem().replace(target="uniform"), data)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda pi, mu: mu / pi, "pi = 0, mu = 3/4 .*raised ZeroDivisionError"),
        (lambda rho: rho, "raised TypeError"),
        (lambda pi, mu: pi - mu, "got -0.*from 0 up"),
        (lambda pi, mu: math.inf, "got inf, expected a finite"),
        (lambda pi, mu: math.nan, "got nan, expected a finite"),
        (lambda pi, mu: None, "gave None, which is not a number"),
        (lambda pi, mu: "1", "not a number"),
        (lambda pi, mu: 1j, "not a number"),
    ],
)
def test_a_bad_weight_is_named_with_its_place(function, message):
    with pytest.raises(etd.ProblemError, match=f"'mine', eligibility at .*{message}"):
        weights_of(problem(), Algorithm("mine", eligibility=function))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vtraze", "Did you mean 'vtrace'"),
        ("mine.py:NAME", "none called"),
        ("etd(celing=1)", "Did you mean 'ceiling'"),
        ("etd(1)", "names and values"),
        ("etd(ceiling=1", "options in brackets"),
        ("etd(ceiling=-1)", "from 0 up"),
        ("etd(ceiling=k)", "ceiling"),
        ("etd(window=1.5)", "whole number"),
        ("etd(window=1, window=2)", "twice"),
        ("vtrace(beta=0.5)", "belongs to ETD"),
        ("td(interest=2)", "true or false"),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(etd.ProblemError, match=message):
        weights_of(problem(), text)


def test_two_betas_and_borrowed_names_are_refused():
    with pytest.raises(etd.ProblemError, match="given twice"):
        read_algorithm("etd(beta=0.5)", 0.25)
    with pytest.raises(etd.ProblemError, match="built-in"):
        Algorithm("ETD(λ)", update=lambda pi, mu: 1)


@pytest.mark.parametrize("beta", [0.3, 1 / 3, 0.9999999, [0.1, 0.7]])
def test_a_narrow_beta_is_reported_as_it_was_read(beta):
    problem = etd.load("two-state")
    found = etd.analyze(problem, beta=np.float32(beta))
    assert found.to_dict()["beta"] == beta
    assert np.array_equal(found.C, etd.analyze(problem, beta=beta).C)


@pytest.mark.parametrize("names", [("left", "right"), ("a, b)", 'it\'s "{x=1"'), ((0, 1), (2, 3))])
def test_a_beta_by_state_name_is_read_back_from_text_and_from_saved_runs(tmp_path, names):
    moves = [{"from": names[0], "to": names[1]}, {"from": names[1], "to": names[0]}]
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "gamma": 0.9}
    problem = etd.Problem.from_keys({"transitions": moves, **keys})
    algorithm = read_algorithm("etd(window=2)", {names[1]: "1/3", names[0]: 0.5})
    assert read_algorithm(str(algorithm)) == algorithm
    assert split_algorithms(f"td,{algorithm}") == ["td", str(algorithm)]
    assert weights_of(problem, str(algorithm)).decay.floats.tolist() == [0.5, 1 / 3]
    runs = etd.simulate(problem, algorithm=algorithm, stepsize=0.1, steps=2, runs=1)
    runs.save(tmp_path / "runs.npz")
    assert etd.load_runs(tmp_path / "runs.npz").settings.algorithm == algorithm
