"""A policy as one action for each state, and the helpers that make policies. Values by hand."""

import numpy as np
import pandas as pd
import pytest

import etdtheory as etd
from etdtheory import Problem
from etdtheory.problem import read_table
from tests.problem.samples import records, refusal, values

# Action 0 stays and action 1 swaps. With γ = 1/2, swapping in state 0 and staying in state 1 gives
# v₁ = 1/(1 − γ) = 2 and v₀ = 6 + γv₁ = 7. Staying in both gives (0, 2).
SQUARE = {"P": [[[1, 0], [0, 1]], [[0, 1], [1, 0]]], "R": [[0, 6], [1, 0]], "gamma": 0.5}
SQUARE |= {"behavior": "uniform", "features": "tabular"}
BY_STATE, ONE_ROW = [7, 2], [0, 2]


def square(target, **keys):
    return Problem.from_keys(SQUARE | {"target": target} | keys)


def ring(target, **keys):
    """Three states and two actions."""
    P = [[np.eye(3)[s], np.eye(3)[(s + 1) % 3]] for s in range(3)]
    return square(target, **{"P": P, "R": 0} | keys).array("target").argmax(axis=1).tolist()


def csv(tmp_path, text):
    (tmp_path / "pi.csv").write_text(text)
    return read_table(tmp_path / "pi.csv")


@pytest.mark.parametrize(
    "target",
    [
        lambda s: 1 - s,
        lambda s: s == 0,
        {0: 1, 1: 0},
        {1: np.int64(0), 0: np.int64(1)},
        pd.Series([1, 0]),
        pd.Series([1, 0]).iloc[::-1],
        pd.DataFrame({"action": [0, 1], "state": [1, 0]}),
        np.array([[1], [0]]),
    ],
)
@pytest.mark.parametrize("suffix", [".toml", ".npz"])
def test_what_goes_by_state_stays_so_when_saved(tmp_path, target, suffix):
    square(target).save(tmp_path / f"a{suffix}")
    assert values(square(target)) == values(etd.load(tmp_path / f"a{suffix}")) == BY_STATE


@pytest.mark.parametrize(
    "text", ["state,action\n0,1\n1,0\n", "action,state\n0,1\n1,0", "action\n1\n0\n", ",0\n0,1\n1,0"]
)
def test_files_of_actions(tmp_path, text):
    assert values(square(csv(tmp_path, text))) == BY_STATE


def test_a_list_and_a_stored_file_are_one_row_for_all(tmp_path):
    np.savez(tmp_path / "a.npz", **SQUARE, target=[1, 0])
    assert values(etd.load(tmp_path / "a.npz")) == ONE_ROW
    for row in ([1, 0], {"0": 1, "1": 0}, {0: 1}, np.array([1.0, 0]), csv(tmp_path, "1,0")):
        assert values(square(row)) == ONE_ROW


def test_what_could_be_either_is_refused_with_both_readings(tmp_path):
    for target in ((1, 0), np.array([1, 0]), csv(tmp_path, "1\n0\n")):
        for message in (refusal(square, target), refusal(square("uniform").replace, target=target)):
            assert "an action for each state" in message and "give a list" in message
    assert values(square((1, 1))) == values(square([[0, 1], [0, 1]]))


def test_actions_by_number_or_name(tmp_path):
    names = {"actions": ["stay", "→"]}
    for target in ([1, 0, 1], (1, 0, 1), np.array([1.0, 0, 1]), csv(tmp_path, "1,0,1")):
        assert ring(target) == ring(target, **names) == [1, 0, 1]
    for text in ("→\nstay\n→", "state,action\n2,→\n0,→\n1,stay", "action\n→\n0\n1"):
        assert ring(csv(tmp_path, text), **names) == [1, 0, 1]
    assert ring([2, 1, 2], actions=[1, 2]) == ring([1, [1, 0], "→"], **names) == [1, 0, 1]
    assert records(target=csv(tmp_path, "b,stay\na,go")) == records(target=[[0, 1], [1, 0]])


def test_an_action_may_be_called_run(tmp_path):
    for text in ("run,wait\n0,1\n1,0", "state,wait,run\n0,1,0\n1,0,1"):
        assert values(square(csv(tmp_path, text), actions=["run", "wait"])) == BY_STATE


def test_terminal_states_need_no_action(tmp_path):
    for target in ([1, 1, None], {0: 1, 1: 1}, csv(tmp_path, "state,action\n0,1\n1,1\n2,")):
        assert ring(target, terminal=[2], start=0) == [1, 1, 0]
    assert "state 2" in refusal(ring, {0: 1, 1: 1})


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ([1, 2, 1], ["state 1", "no action 2", "To count from 1"]),
        ([0, 0.5, 1], ["state 1", "0.5", "name or number"]),
        ([0, 1, 0, 1], ["4 entries", "3, one per state", "2, one per action"]),
        (pd.DataFrame({"action": [0, 0, 0], "p": [1, 1, 1]}), ["only column"]),
    ],
)
def test_bad_actions(target, words):
    message = refusal(ring, target)
    assert all(word in message for word in words), message


def test_helpers_keep_labels(tmp_path):
    frame = pd.DataFrame([[0, 1], [1, 0]], ["a", "b"], ["stay", "go"]).iloc[::-1, ::-1]
    mixed = records(target=[[0.25, 0.75], [0.75, 0.25]])
    assert records(target=etd.epsilon_mixed(frame, 0.5)) == mixed
    assert records(target=etd.epsilon_greedy(frame * 7, 0.5)) == mixed
    assert records(target=etd.epsilon_mixed(csv(tmp_path, frame.to_csv()), 0.5)) == mixed
    assert records(target=etd.epsilon_mixed(pd.Series({"b": 0, "a": 1}), 0.5, actions=2)) == mixed
    available = pd.DataFrame([[1, 1], [1, 0]], ["a", "b"], ["stay", "go"])
    assert etd.epsilon_mixed(frame, 0.5, available).loc["b", "stay"] == 1
    groups = pd.Series({"b": 1, "a": 0})
    for features in (etd.aggregation(groups), etd.tile_coding(groups, tiles=2, tilings=1)):
        assert records(features=features).array("features").tolist() == [[1, 0], [0, 1]]
    assert isinstance(etd.epsilon_greedy(pd.DataFrame(np.eye(2)), 0.5), np.ndarray)


def test_epsilon_mixed_asks_what_a_solvers_vector_is():
    assert "actions=4" in refusal(etd.epsilon_mixed, (1, 0), 0.5)
    assert etd.epsilon_mixed((1, 0), 0.5, actions=2).tolist() == [[0.25, 0.75], [0.75, 0.25]]
    assert etd.epsilon_mixed([1, 0], 0.5).tolist() == [0.75, 0.25]


def test_masked_entries_are_honoured_or_refused():
    q = np.ma.masked_equal([[1, 999, 0]], 999)
    for given in (q, list(q)):
        assert etd.epsilon_greedy(given, 0.5).tolist() == [[0.75, 0, 0.25]]
    assert "masked" in refusal(etd.epsilon_mixed, np.ma.masked_equal([[1, 0]], 0), 0.5)
    assert "masked" in refusal(etd.aggregation, q[0])
    assert "masked" in refusal(etd.tile_coding, q.T)


def test_beta_goes_by_label():
    beta = pd.Series({"b": 0.25, "a": 0.5})
    assert list(etd.analyze(records(), beta=beta).weights.decay) == [0.5, 0.25]


def test_a_dict_of_actions_saved_as_json(tmp_path):
    pd.Series([1, 0]).to_json(tmp_path / "pi.json")
    assert values(square(read_table(tmp_path / "pi.json"))) == BY_STATE


def test_a_number_is_no_position_among_names_that_are_numbers():
    assert "no action 1" in refusal(ring, (1, 1, 1), actions=["+1", "+2"])


def test_a_column_of_the_only_action():
    target = pd.DataFrame({"action": [0, 0]})
    assert values(square(target, P=[[[1, 0]], [[0, 1]]], R=[0, 1])) == ONE_ROW
