"""Rows reach the states that they are meant for, however they are labelled and ordered."""

import pickle

import numpy as np
import pytest
import sympy
from scipy import sparse

import etdtheory as etd
from tests.problem.samples import RECORDS, SHARED, P, R, chain, records, refusal


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize("suffix", [".toml", ".npz"])
def test_pandas_goes_by_label(pd, tmp_path, suffix):
    target = pd.DataFrame(RECORDS["target"], ["a", "b"], ["stay", "go"]).iloc[::-1, ::-1]
    features = pd.DataFrame(RECORDS["features"], ["a", "b"], ["y", "x"]).iloc[::-1]
    problem = records(target=target, features=features, gamma=pd.Series({"b": 0.5, "a": 0.9}))
    assert problem == records()
    assert records(target=lambda s: target.loc[s], features=lambda s: features.loc[s]) == records()
    assert records(target=pd.Series({"go": 0.75, "stay": 0.25})) == records(target=[0.25, 0.75])
    problem.save(tmp_path / f"saved{suffix}")
    assert etd.load(tmp_path / f"saved{suffix}") == problem
    assert "no state 'c'" in refusal(records, gamma=pd.Series({"a": 0.5, "c": 0.9}))
    assert "same label" in refusal(records, gamma=pd.Series([0.5, 0.9], ["a", "a"]))


def test_pandas_dynamics(pd):
    rows, names = [[0.25, 0.75], [1, 0]], ["a", "b"]
    frame = pd.DataFrame(rows, names, names)
    given = chain(frame, behavior_chain=frame.iloc[::-1, ::-1], R=pd.Series({"b": 2, "a": 1}))
    assert given == chain(rows, states=names, R=[1, 2])
    assert chain(pd.DataFrame(rows).iloc[::-1, ::-1]) == chain(rows)
    keys = SHARED | {"states": names, "layout": "action-first"}
    frames = [frame, frame.iloc[::-1, ::-1]]
    assert etd.Problem.from_arrays(frames, **keys) == etd.Problem.from_arrays([rows] * 2, **keys)
    rewards = [[1, 2], [3, 4]]
    shuffled = etd.Problem.from_arrays(P, pd.DataFrame(rewards).iloc[::-1, ::-1], **SHARED)
    assert shuffled == etd.Problem.from_arrays(P, rewards, **SHARED)


def test_gaps_after_the_end_of_an_episode():
    columns = {"from": [1, 0], "action": [0, 0], "terminated": [True, False], "reward": [2, 1]}
    keys = {"target": [1], "behavior": [1], "gamma": 1, "features": "tabular", "start": 0}
    made = [etd.Problem.from_keys(keys | {"transitions": columns | {"to": np.array([np.nan, 1])}})]
    for gap in (None, np.nan):
        log = [0, 1], [0, 0], [1, 2], [1, gap], [False, True]
        made.append(etd.Problem.from_transitions(*log, **keys))
    for problem in made:
        assert problem.expand(etd.analyze(problem).values).tolist() == [3, 2]


@pytest.mark.parametrize("name", [int, str])
def test_numbers_out_of_order_make_lists_ambiguous(name):
    moves = [{"from": name(s), "action": "go", "to": name(t)} for s, t in [(1, 3), (3, 2), (2, 1)]]
    keys = {"transitions": moves, "target": [1], "behavior": [1], "gamma": 0.5}
    for features in ([1, 2, 3], np.eye(3), sparse.eye_array(3)):
        assert "List `states`" in refusal(etd.Problem.from_keys, keys | {"features": features})
    for changes in ({"features": int}, {"features": [1, 2, 3], "states": [1, 2, 3]}):
        problem = etd.Problem.from_keys(keys | changes).replace(gamma=0.25)
        assert problem.features.values.floats.tolist() == list(map(int, problem.states))


def test_logged_numbers_in_text_keep_their_order():
    log = ["10", "2"], [0, 0], [0, 0], ["2", "10"]
    problem = etd.Problem.from_transitions(*log, target=[1], features=[2, 10], gamma=0.5)
    assert list(problem.states) == ["2", "10"]


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ({"target": "go"}, {"target": [0, 1]}),
        ({"target": ["go", "stay"]}, {"target": [[0, 1], [1, 0]]}),
        ({"target": {"b": "stay", "a": "go"}}, {"target": [[0, 1], [1, 0]]}),
        ({"start": "b"}, {"start": [0, 1]}),
        ({"start": "uniform"}, {"start": [0.5, 0.5]}),
        ({"interest": [True, False]}, {"interest": [1, 0]}),
        ({"theta0": sympy.Matrix([1, 2])}, {"theta0": [1, 2]}),
        ({"gamma": np.array([[0.9], [0.5]])}, {}),
        ({"features": sparse.dok_array(np.array(RECORDS["features"]))}, {}),
    ],
)
def test_other_ways_to_say_it(short, full):
    assert records(**short) == records(**full)


def test_new_features_drop_a_start_that_no_longer_fits():
    problem = records(theta0=[1, 2])
    assert problem.replace(features=[1, 2]).theta0.floats.tolist() == [0]
    assert problem.replace(features="tabular").theta0.floats.tolist() == [1, 2]
    assert "theta0" in refusal(problem.replace, features=[1, 2], theta0=[1, 2])


def test_keys_typed_below_a_heading_are_not_swallowed():
    assert "above" in refusal(records, parameters={"p": 0.5, "lambda": 0.5})
    assert records(gamma="lambda", parameters={"lambda": {"value": 0.5}}).gamma.floats[0] == 0.5


@pytest.mark.parametrize("start", [None, "b"])
def test_pairs_that_neither_policy_takes_are_dropped(start):
    # By hand, with γ = 1/2: q(a, go) = 1/3 + (2/3 q(b, go) + 1/3 q(a, go))/2 and
    # q(b, go) = 1/2 + q(a, go)/2, so q(a, go) = 3/4 and q(b, go) = 7/8.
    problem = records(target="go", behavior=[[0.5, 0.5], [0, 1]], gamma=0.5, start=start)
    pairs = problem.action_values()
    assert list(pairs.dropped) == ["(b, stay)"]
    analysis = etd.analyze(pairs)
    assert analysis.to_dict()["assumptions"]["irreducibility"]["verdict"] == "holds"
    np.testing.assert_allclose(pairs.expand(analysis.theta), [3 / 8, 3 / 4, np.nan, 7 / 8])
    assert problem.action_values([1, 2, 3, 4]).features.values.floats.tolist() == [1, 2, 4]
    assert problem.replace(target="stay").action_values().uncovered == (("b", "stay"),)


def test_a_pickled_problem_is_still_read_only():
    problem = pickle.loads(pickle.dumps(etd.Problem.from_arrays(P, R, **SHARED)))
    with pytest.raises(ValueError, match="read-only"):
        problem.successor[0] = 1
