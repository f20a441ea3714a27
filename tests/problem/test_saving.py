"""Whatever a problem was made from, it loads back equal."""

from fractions import Fraction

import numpy as np
import pandas
import pytest
import sympy
from scipy import sparse

import etdtheory as etd
from etdtheory import Problem
from etdtheory.problem import limits
from tests.problem.samples import RECORDS, SHARED, P, R, exact, fractions, records, refusal
from tests.random_problems import random_problem


def computed(dtype):
    rng = np.random.default_rng(0)
    rows = [sparse.csr_array(rng.dirichlet(np.ones(3), 3).astype(dtype)) for _ in range(2)]
    return Problem.from_arrays(
        rows,
        np.array([[1, 0.1], [2, -np.inf], [1 / 3, 0]], dtype),
        layout="action-first",
        target=np.array([True, False]),
        behavior="uniform",
        features=rng.normal(size=(3, 2)).astype(dtype),
        gamma=dtype(0.9),
        interest=lambda s: Fraction(1, 7 + s),
    )


AWKWARD = 'a "quoted"\\ name\x7f\n@θ😀'
PROBLEMS = {
    **{name: lambda name=name: etd.load(name) for name in etd.examples()},
    "float64": lambda: computed(np.float64),
    "float32": lambda: computed(np.float32),
    "fractions": lambda: random_problem(1, sparse=True),
    "gym": lambda: etd.load("gym:FrozenLake-v1", gamma=0.9),
    "pairs": lambda: etd.load("collision").action_values(lambda s, a: [s, a == "turn"]),
    "changed": lambda: etd.load("kolter", {"p": "1/3"}, gamma=1 - sympy.Symbol("eps") ** 2),
    "text": lambda: records(name=AWKWARD, notes=[AWKWARD], interest={"a": 10**30, "b": 1e-320}),
    "logged": lambda: Problem.from_transitions(
        [(0, 0), (0, 1)], "ll", [1, 2], [(0, 1), (0, 0)], target=[1], gamma=0.5, features=sum
    ),
}


@pytest.mark.parametrize("suffix", [".toml", ".json", ".npz"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_round_trip(tmp_path, name, suffix):
    problem = PROBLEMS[name]()
    problem.save(tmp_path / f"saved{suffix}")
    loaded = etd.load(tmp_path / f"saved{suffix}")
    assert loaded == problem
    assert loaded.features.values.rounding == problem.features.values.rounding


def test_equality_sees_the_last_digit():
    assert records(gamma="1/2 + 1e-30") != records(gamma=0.5) == records(gamma=["1/2", 0.5])
    assert records(features=[[1, 0], [0.1, 3]]) != records() != records(start=[1, 0])


def test_a_file_of_format_1_opens(tmp_path):
    (tmp_path / "old.json").write_text(
        """{"format": 1, "name": "", "gamma": {"@dtype": "float32", "values": 0.8999999761581421},
        "P": {"@sparse": {"format": "csr", "shape": [2, 2], "indptr": [0, 1, 2], "indices": [1, 0],
        "data": [1.0, 1.0]}}, "target": [1], "behavior": [1], "features": "tabular"}"""
    )
    problem = etd.load(tmp_path / "old.json")
    assert (exact(problem.gamma), problem.successor.tolist()) == (fractions("9/10 9/10"), [1, 0])


def test_an_npz_made_with_numpy_alone(tmp_path):
    keys = SHARED | {"name": "mine", "states": ["a", "b"], "actions": [b"stay", b"go"]}
    np.savez_compressed(tmp_path / "a.npz", P=np.array(P, dtype=str), R=R, **keys)
    assert etd.load(tmp_path / "a.npz").states == ("a", "b")
    assert exact(etd.load(tmp_path / "a.npz").probability) == fractions("1 1/3 2/3 1 1")
    moves = np.array([(0, 0, 1), (1, 0, 0)], dtype=[("from", int), ("action", int), ("to", int)])
    np.savez(tmp_path / "b.npz", transitions=moves, target=[1], behavior=[1], gamma=0.5)
    assert etd.load(tmp_path / "b.npz", features="tabular").successor.tolist() == [1, 0]


def test_what_could_not_be_read_back_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.FILE_BYTES, ".toml", 100)
    assert ".npz" in refusal(Problem.from_keys(RECORDS).save, tmp_path / "a.toml")
    assert "ending" in refusal(records().save, tmp_path / "a.pickle")
    assert not list(tmp_path.iterdir())


def there_and_back(a, b):
    return {"transitions": [{"from": a, "to": b}, {"from": b, "to": a}], "features": {a: 1, b: 2}}


def one_episode(gap):
    return {"transitions": {"from": [0, 1], "to": [1, gap], "terminated": [0, 1]}, "start": 0}


@pytest.mark.parametrize("suffix", [".toml", ".json", ".npz"])
@pytest.mark.parametrize(
    "keys",
    [
        there_and_back(("a", 0), ("b", 1)),
        there_and_back((0,), (1,)),
        there_and_back(*map(tuple, np.eye(2, dtype=int))),
        there_and_back(0.0, 1.0),
        there_and_back(0, 1) | {"terminal": [np.False_, np.True_], "start": 0},
    ],
)
def test_names_and_flags_of_any_type_load_back(tmp_path, keys, suffix):
    problem = Problem.from_keys({"target": "uniform", "behavior": "uniform", "gamma": 0.5}, keys)
    problem.save(tmp_path / f"saved{suffix}")
    assert etd.load(tmp_path / f"saved{suffix}") == problem


@pytest.mark.parametrize("gap", [None, np.nan, pandas.NA])
def test_a_gap_of_any_kind_is_saved_as_a_gap(tmp_path, gap):
    keys = {"target": "uniform", "behavior": "uniform", "gamma": 0.5, "features": "tabular"}
    problem = Problem.from_keys(keys, one_episode(gap))
    problem.save(tmp_path / "saved.json")
    assert etd.load(tmp_path / "saved.json") == problem
    with pytest.raises(etd.ProblemError, match="a list with a gap"):
        problem.save(tmp_path / "saved.toml")


def test_a_beta_by_name_is_written_with_the_states_names():
    keys = {"target": "uniform", "behavior": "uniform", "gamma": 0.5}
    problem = Problem.from_keys(keys, there_and_back(("a", 0), ("b", 1)))
    found = etd.analyze(problem, beta={("a", 0): 0.25, ("b", 1): 0.5}).to_dict()
    assert found["beta"] == {"(a, 0)": 0.25, "(b, 1)": 0.5}


def in_turn(states, **keys):
    moves = [{"from": s, "to": states[k - 1]} for k, s in enumerate(states)]
    policies = {"target": "uniform", "behavior": "uniform"}
    return {"transitions": moves, "features": "tabular", "gamma": 0.5, **policies, **keys}


@pytest.mark.parametrize("suffix", ["toml", "json", "npz"])
@pytest.mark.parametrize("names", [["@array"], ["@sparse"], ["@dtype", "values"]])
def test_states_may_be_named_like_the_tags_of_a_file(tmp_path, names, suffix):
    start = dict.fromkeys(names, 1 / len(names))
    Problem.from_keys(in_turn([*names, "other"], start=start)).save(
        path := tmp_path / f"p.{suffix}"
    )
    loaded = etd.load(path)
    assert dict(zip(loaded.states, loaded.start.floats, strict=True)) == start | {"other": 0}


@pytest.mark.parametrize(
    ("states", "start", "first"),
    [
        ([(0, 1), (2, 3)], (2, 3), "(2, 3)"),
        ([(0, 0), (0, 1)], (0, 0), "(0, 0)"),
        ([(0, 0), (0, 1)], (0, 1), "(0, 1)"),
        ([("a", "b"), ("b", "a")], ("b", "a"), "(b, a)"),
        ([(0, 1), (1, 0)], "(0, 1)", "(0, 1)"),
        ([(0, 1), (1, 0)], [0.0, 1.0], "(1, 0)"),
        ([(0, 1), (1, 0)], np.array([0, 1]), "(1, 0)"),
        ([(0, 1), (1, 0)], [Fraction(0), Fraction(1)], "(1, 0)"),
    ],
)
def test_a_start_as_long_as_the_list_of_states(tmp_path, states, start, first):
    problem = Problem.from_keys(in_turn(states, start=start) | {"states": states})
    problem.save(tmp_path / "p.json")
    for each in problem, etd.load(tmp_path / "p.json"):
        assert each.start.floats[each.index(first)] == 1


@pytest.mark.parametrize("states", [[(0, 1), (1, 0)], [(0, 0, 1), (0, 1, 0), (1, 0, 0)]])
def test_a_start_that_could_be_a_name_or_chances_is_refused(states):
    keys = in_turn(states, start=states[0]) | {"states": states}
    assert "could name that state, or be chances" in refusal(Problem.from_keys, keys)
    # In format 1 a list was always chances.
    assert Problem.from_keys(keys | {"format": 1}).start.floats[-1] == 1
