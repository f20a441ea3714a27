"""Terminal states, walls, and the advice for a task that does not state them. Values by hand."""

import re
import tomllib

import numpy as np
import pytest
from scipy import sparse

import etdtheory as etd
from etdtheory import Problem
from tests.problem.samples import chain, refusal, values

# Each step costs 1 and moves on with chance 1/4, so it takes 8 steps from state 0, and 4 from 1.
MOVES = [[0.75, 0.25, 0], [0, 0.75, 0.25], [0, 0, 1]]
CORRIDOR = {"P": [[row] for row in MOVES], "R": [-1, -1, 0], "start": 0, "gamma": 1}
CORRIDOR |= {"target": "uniform", "behavior": "uniform", "features": "tabular"}
ZERO_ROW = {"P": [[MOVES[0]], [MOVES[1]], [[0, 0, 0]]]}
# State 1 is a wall. The others alternate, so with γ = 1/2, v₀ = 3 + v₂/2 and v₂ = v₀/2.
WALL = CORRIDOR | {"P": [[[0, 0, 1]], [[0, 1, 0]], [[1, 0, 0]]], "R": [3, 0, 0], "gamma": 0.5}


def corridor(**changes):
    return Problem.from_keys(CORRIDOR | changes)


def advised(text):
    """The keys that a message says to add."""
    return tomllib.loads("\n".join(re.findall(r"`(\w+ = [^`]*)`", text)))


@pytest.mark.parametrize("rows", [{}, ZERO_ROW])
@pytest.mark.parametrize("terminal", [[2], 2, "absorbing", np.array([2]), np.arange(3) == 2])
def test_entering_a_terminal_state_ends_the_episode(tmp_path, rows, terminal):
    problem = corridor(**rows, terminal=terminal)
    assert (values(problem), list(problem.dropped), problem.notes) == ([-8, -4], ["2"], ())
    for name in ("a.toml", "a.npz"):
        problem.save(tmp_path / name)
        assert etd.load(tmp_path / name) == problem


def test_terminal_states_of_chains_and_of_action_values():
    keys = {"R": [-1, -1, 0], "gamma": 1, "start": 0, "terminal": "absorbing"}
    assert values(chain(MOVES, **keys)) == values(chain([*MOVES[:2], [0] * 3], **keys)) == [-8, -4]
    assert values(corridor(terminal=[2]).action_values()) == [-8, -4]
    assert values(corridor(terminal=[2], features={0: [1, 0], 1: [0, 1]})) == [-8, -4]
    assert corridor(terminal=[2]).replace(terminal=None) == corridor()


@pytest.mark.parametrize(
    "changes",
    [{}, {"start": None}, {"gamma": 0.5}, {"states": ["a", "b", 'g"oal'], "start": "a"}, {"R": -1}],
)
@pytest.mark.parametrize("about", ["state", "action"])
def test_the_repair_is_the_key_to_add(changes, about):
    problem = corridor(**changes, values=about)
    found = etd.analyze(problem).assumptions
    assert found.termination.repair in (None, found.irreducibility.repair)
    assert etd.analyze(problem.replace(**advised(found.irreducibility.repair))).assumptions.hold


def test_a_row_of_zeros_is_refused_with_the_key_to_add():
    assert advised(refusal(corridor, **ZERO_ROW)) == {"terminal": [2]}


def test_no_advice_where_the_policy_is_what_traps():
    problem = corridor(P=[[[0, 1], [1, 0]], [[0, 1], [1, 0]]], R=0, target=[1, 0])
    assert "terminal" not in etd.analyze(problem).assumptions.termination.repair


def test_rewards_of_terminal_states_are_not_lost_in_silence():
    for rows in ({}, ZERO_ROW):
        assert "never paid" in corridor(**rows, R=[-1, -1, 5], terminal=[2]).notes[0]
    assert corridor(R=[-1, -1, 5], terminal="absorbing").end is None


def test_episodes_do_not_begin_in_a_terminal_state():
    for start in ("uniform", [0.25, 0.25, 0.5]):
        assert corridor(terminal=[2], start=start).array("start").tolist() == [0.5, 0.5, 0]
    assert "begin in a terminal" in refusal(corridor, terminal=[2], start=2)
    assert "needs `start`" in refusal(corridor, terminal=[2], start=None)
    assert "true or false" in refusal(corridor, terminal=[0, 0, 1])


def test_walls_are_dropped():
    problem = Problem.from_keys(WALL | {"theta0": [1, 2, 3]})
    assert (list(problem.dropped), problem.end, values(problem)) == (["1"], None, [4, 2])
    assert problem.array("theta0").tolist() == [1, 3]
    unstarted = problem.replace(start=None)
    repair = etd.analyze(unstarted).assumptions.irreducibility.repair
    assert unstarted.replace(**advised(repair)) == problem


def test_a_file_of_format_1_keeps_its_walls(tmp_path):
    old = Problem.from_keys(WALL | {"format": 1})
    assert old.n_states == 3 and old == Problem.from_keys(WALL | {"unreached": "keep"})
    old.save(tmp_path / "again.toml")
    assert etd.load(tmp_path / "again.toml") == old
    repair = etd.analyze(old).assumptions.irreducibility.repair
    assert old.replace(**advised(repair)) == Problem.from_keys(WALL)


def test_arrays_come_back_as_numpy():
    problem = corridor(terminal=[2], interest=[2, 3, 4], features=[[1, 5], [2, 6], [3, 7]])
    expected = {
        "features": [[1, 5], [2, 6], [0, 0]],
        "target": [[1], [1], [1]],
        "gamma": [1, 1, 0],
        "lambda": [0, 0, 0],
        "interest": [2, 3, 0],
        "R": [[-1], [-1], [0]],
        "behavior_chain": [*MOVES[:2], [1, 0, 0]],
        "P": [[MOVES[0]], [MOVES[1]], [[1, 0, 0]]],
    }
    for name, rows in expected.items():
        array = problem.array(name)
        assert type(array) is np.ndarray and array.tolist() == rows
        array[:] = 9
        assert problem.array(name).tolist() == rows
    assert "Did you mean 'features'" in refusal(problem.array, "feature")
    large = etd.garnet(2000, features="tabular")
    assert sparse.issparse(large.array("features")) and large.array("target").shape == (2000, 2)


def test_a_problems_vectors_can_be_listed():
    problem = etd.load("five-state")
    assert np.asarray(problem.interest).tolist() == [1] * 5
    assert list(problem.gamma) == [0, 1, 1, 1, 0]
    assert np.asarray(problem.features).shape == (5, 3)
    nearly = problem.replace(lambda_="1 - 1e-30")
    assert problem.replace(lambda_=nearly.lambda_) == nearly


@pytest.mark.parametrize("key", ["features", "target", "gamma", "interest"])
def test_our_rows_do_not_pass_for_the_users_own_where_they_are_as_many(key):
    down = [[[0, 0, 0]] * 2, [[1, 0, 0], [0, 0, 1]], [[0, 1, 0]] * 2]
    keys = {"target": "uniform", "behavior": "uniform", "features": [[0], [1], [2]], "gamma": 0.9}
    problem = Problem.from_arrays(down, [0, 1, 2], terminal=[0], start=2, **keys)
    rows = problem.array(key)
    assert "problem.expand" in refusal(problem.replace, **{key: rows})
    again = problem.replace(**{key: problem.expand(rows, fill=0)})
    assert again.array(key).tolist() == rows.tolist()
