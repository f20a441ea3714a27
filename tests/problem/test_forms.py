"""The three forms of the dynamics, episodes, and the built-in problems. Expected values by hand."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

import etdtheory as etd
from etdtheory import Problem
from etdtheory.algorithms import weights_of
from tests.problem.samples import (
    EPISODES,
    RECORDS,
    SHARED,
    P,
    R,
    chain,
    exact,
    fractions,
    outcomes,
    records,
    refusal,
)


def test_records_become_sorted_choices_and_outcomes():
    problem = records(transitions=RECORDS["transitions"][::-1])
    assert problem.choice_offsets.tolist() == [0, 2, 4]
    assert problem.choice_action.tolist() == [0, 1, 0, 1]
    assert problem.outcome_offsets.tolist() == [0, 1, 3, 4, 5]
    assert problem.successor.tolist() == [0, 0, 1, 1, 0]
    assert exact(problem.probability) == fractions("1 1/3 2/3 1 1")
    assert exact(problem.reward) == fractions("0 -1 1 0 1/2")
    assert problem.ratios.tolist() == [0.5, 1.5, 0, 2]
    assert problem.graph(problem.target).toarray().tolist() == [[1, 1], [1, 0]]
    assert problem.graph(problem.target, np.array([False, True])).nnz == 1
    assert problem.successor.tolist() == [0, 0, 1, 1, 0]


def test_both_layouts_of_arrays_give_the_same_outcomes():
    expected = outcomes(records())
    assert outcomes(Problem.from_arrays(P, R, **SHARED)) == expected
    swapped = [np.array(x, dtype=object).swapaxes(0, 1) for x in (P, R)]
    assert outcomes(Problem.from_arrays(*swapped, layout="action-first", **SHARED)) == expected


@pytest.mark.parametrize(
    ("reward", "expected"),
    [(3, "3 3 3 3 3"), ([1, 2], "1 1 1 2 2"), ([[1, 2], [0, 4]], "1 2 2 0 4")],
)
def test_rewards_by_state_or_choice(reward, expected):
    assert exact(Problem.from_arrays(P, reward, **SHARED).reward) == fractions(expected)


def test_in_a_chain_the_action_is_the_next_state():
    problem = chain([[0.5, 0.5], [1, 0]], target_chain=[[0, 1], [0, 1]], R=[[1, 2], [3, 4]])
    assert problem.successor.tolist() == problem.choice_action.tolist() == [0, 1, 0, 1]
    assert exact(problem.reward) == [1, 2, 3, 4]
    assert problem.ratios.tolist() == [0, 2, 0, 0]
    assert problem.uncovered == (("1", "1"),)


def test_tables_by_name_equal_lists():
    named = records(
        gamma={"b": 0.5, "a": 0.9},
        target={"b": {"go": 1}, "a": [0.25, 0.75]},
        behavior="uniform",
        features={"b": [0.1, 2], "a": [1, 0]},
    )
    for key in ("gamma", "target", "behavior"):
        assert exact(getattr(named, key)) == exact(getattr(records(), key))
    assert named.features.floats.toarray().tolist() == RECORDS["features"]


def test_names_come_from_the_records():
    problem = records(states=None, actions=None, transitions=RECORDS["transitions"][::-1])
    assert (problem.states, problem.actions) == (("b", "a"), ("go", "stay"))
    moves = [{"from": 1, "action": 0, "to": 0}, {"from": 0, "action": 0, "to": 1}]
    counted = records(states=None, actions=None, transitions=moves, target=[1], behavior=[1])
    assert list(counted.states) == ["0", "1"]


def test_repeated_successors_stay_apart_and_impossible_ones_go():
    move = {"from": "a", "action": "stay", "to": "a"}
    twice = [move | {"p": 0.5, "reward": 1, "reward_sd": 2}, move | {"p": 0.5}, move | {"p": 0}]
    problem = records(transitions=twice + RECORDS["transitions"][1:])
    assert problem.outcome_offsets[1] == 2
    assert (exact(problem.reward)[:2], exact(problem.reward_sd)[:2]) == ([1, 0], [2, 0])


def test_episodes_are_joined_through_end():
    problem = Problem.from_keys(EPISODES)
    assert (problem.states, problem.end, problem.dropped) == (("a", "b", "end"), 2, ("far", "goal"))
    assert outcomes(problem) == [
        (0, 0, 1, 1, 0),
        (1, 0, 2, 1, 2),
        (2, 0, 0, 0.75, 0),
        (2, 0, 1, 0.25, 0),
    ]
    assert (exact(problem.gamma), exact(problem.interest)) == ([1, 1, 0], [1, 2, 0])
    assert problem.features.floats.toarray().tolist() == [[1], [2], [0]]
    tabular = problem.replace(features="tabular").features.floats.toarray()
    assert tabular.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert problem.index("b") == 1
    assert "dropped" in refusal(problem.index, "far")
    np.testing.assert_equal(problem.expand([5, 6, 0]), [np.nan, 5, 6, np.nan])


def test_dropping_states_hides_no_gap_in_coverage():
    target = {"far": [1, 0], "a": [0.5, 0.5], "b": [1, 0], "goal": [0, 0]}
    problem = Problem.from_keys(EPISODES | {"target": target})
    assert problem.uncovered == (("a", "back"),)
    assert problem.dropped == ("goal",)


def test_a_state_may_be_called_end():
    moves = [{"from": "end", "action": "on", "terminated": True}]
    keys = {"target": [1], "behavior": [1], "gamma": 1, "features": [1], "start": [1]}
    assert Problem.from_keys(keys | {"transitions": moves}).states == ("end", "(end)")


def test_problems_are_immutable_and_own_their_data():
    features = np.array([[1.0], [2.0]])
    problem = records(features=features)
    features[0] = 7
    changed = pickle.loads(pickle.dumps(problem)).replace(lambda_=0.5, Behaviour=[0.25, 0.75])
    assert changed.features.floats.toarray().tolist() == [[1], [2]]
    assert (exact(changed.lambda_), exact(problem.lambda_)) == ([0.5, 0.5], [0, 0])
    assert changed.ratios[0] == 1
    with pytest.raises(FrozenInstanceError):
        problem.name = "other"
    for array in (problem.successor, problem.gamma.floats, problem.ratios, problem.outcome_state):
        assert not array.flags.writeable


def test_one_family_of_algorithms():
    problem = etd.load("five-state").replace(interest=2)
    assert exact(weights_of(problem).decay) == [0, 1, 1, 1, 0]
    assert exact(weights_of(problem, beta="1/3").decay) == fractions("0 1/3 1/3 1/3 0")
    td = weights_of(problem, "TD")
    assert (td.algorithm.label, exact(td.decay), exact(td.interest)) == ("TD(λ)", [0] * 5, [1] * 5)
    per_state = weights_of(Problem.from_keys(EPISODES), beta=[1, 0.5, 0.25, 1])
    assert exact(per_state.decay) == [0.5, 0.25, 0]
    assert "none called 'gtd'" in refusal(weights_of, problem, "gtd")
    assert "beta" in refusal(weights_of, problem, "td", 0.5)
    assert "beta: got 1.5" in refusal(weights_of, problem, "etd", 1.5)


def test_built_in_problems():
    sizes = {name: etd.load(name).features.shape for name in etd.examples()}
    assert sizes == {
        "two-state": (2, 1),
        "five-state": (5, 3),
        "baird": (7, 8),
        "kolter": (2, 1),
        "interest": (5, 2),
        "boyan": (13, 4),
        "random-walk": (6, 5),
        "collision": (9, 6),
    }
    draw = np.random.default_rng(1).permuted(np.tile([1, 1, 1, 0, 0, 0], (8, 1)), axis=1)
    assert etd.load("collision").features.floats.toarray()[:8].tolist() == draw.tolist()
