"""Logs as Gymnasium's automatic resets and vector environments leave them, against plain ones."""

import gymnasium as gym
import numpy as np
import pytest

import etdtheory as etd
from etdtheory import Problem
from tests.problem.samples import outcomes, refusal, values

KEYS = {"gamma": 0.9, "target": "uniform", "features": "tabular"}
LAKE = {"desc": ["SFF", "HFG"], "max_episode_steps": 6}


def logged(env, steps):
    """The rows of a loop that never resets, and which of them are real transitions."""
    env.action_space.seed(0)
    state, over, rows, real = env.reset(seed=0)[0], False, [], []
    for _ in range(steps):
        action = env.action_space.sample()
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, reward, following, terminated, truncated))
        real.append(np.broadcast_to(np.logical_not(over), np.shape(reward)))
        state, over = following, terminated | truncated
    return [np.array(column) for column in zip(*rows, strict=True)], np.array(real)


def test_the_step_that_only_resets_is_left_out():
    columns, real = logged(gym.wrappers.Autoreset(gym.make("FrozenLake-v1", **LAKE)), 600)
    plain = Problem.from_transitions(*(column[real] for column in columns), **KEYS)
    assert plain.array("start")[0] == 1
    assert Problem.from_transitions(*columns, **KEYS) == plain
    assert Problem.from_transitions(*columns, autoreset=True, **KEYS) == plain
    assert Problem.from_transitions(*columns, autoreset=False, **KEYS) != plain


def test_a_log_that_resets_needs_its_time_limits():
    columns, _ = logged(gym.wrappers.Autoreset(gym.make("FrozenLake-v1", **LAKE)), 600)
    assert "no `truncated` flags" in refusal(Problem.from_transitions, *columns[:5], **KEYS)


@pytest.mark.parametrize("shape", [np.asarray, list, np.ravel, np.transpose, lambda x: x.T.ravel()])
def test_vector_environments(shape):
    columns, real = logged(gym.make_vec("FrozenLake-v1", 3, **LAKE), 300)
    plain = Problem.from_transitions(*(column.T[real.T] for column in columns), **KEYS)
    assert Problem.from_transitions(*map(shape, columns), **KEYS) == plain


def test_a_log_that_gives_the_next_start_as_the_last_state():
    log = [0, 1] * 3, [0] * 6, [0, 1] * 3, [1, 0] * 3, [False, True] * 3
    assert values(Problem.from_transitions(*log, **KEYS)) == [0.9, 1]


def test_a_log_that_could_be_either_is_refused():
    log = [0, 1, 2] * 3, [0] * 9, [1, 1, 0] * 3, [1, 2, 0] * 3, None, [False, True, False] * 3
    assert "autoreset=True" in refusal(Problem.from_transitions, *log, **KEYS)
    assert Problem.from_transitions(*log, autoreset=False, **KEYS).n_states == 3


def test_a_log_without_flags_names_the_key_that_ends_its_episodes():
    log = [0, 1] * 2, [0] * 4, [1, 2] * 2, [1, 2] * 2
    assert 'terminal = "absorbing"' in refusal(Problem.from_transitions, *log, **KEYS)
    for terminal in ("absorbing", [2]):
        problem = Problem.from_transitions(*log, terminal=terminal, **KEYS | {"gamma": 1})
        assert values(problem) == [3, 2]


def test_an_action_for_each_state_does_not_count_the_actions():
    log = [0, 1, 2, 0], [0, 1, 1, 1], [0] * 4, [1, 2, 0, 1]
    problem = Problem.from_transitions(*log, **KEYS | {"target": (0, 1, 1)})
    assert problem.array("target").tolist() == [[1, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("column", range(5))
@pytest.mark.parametrize("holder", [np.ma.array, list])
def test_masked_entries_are_refused(column, holder):
    log = [[0, 1], [0, 0], [1, 2], [1, 0], [0, 1]]
    log[column] = holder(np.ma.array(log[column], mask=[True, False]))
    assert "transition 1: it is masked" in refusal(Problem.from_transitions, *log, **KEYS)


def test_a_masked_state_after_the_end_is_a_gap():
    log = [0, 1], [0, 0], [1, 2], np.ma.masked_equal([1, -999], -999), [False, True]
    assert values(Problem.from_transitions(*log, **KEYS | {"gamma": 1})) == [3, 2]


def test_a_log_in_a_csv_file(tmp_path):
    columns, _ = logged(gym.wrappers.Autoreset(gym.make("FrozenLake-v1", **LAKE)), 600)
    rows = ["step,state,action,reward,next_state,terminated,truncated"]
    rows += [",".join(map(str, row)) for row in zip(range(600), *columns, strict=True)]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    problem = etd.load(tmp_path / "log.csv", gamma=0.9)
    assert outcomes(problem) == outcomes(Problem.from_transitions(*columns, **KEYS))
    assert "estimated" in problem.notes[0]


def test_absorbing_states_cannot_be_told_in_a_log_that_resets_them():
    columns, _ = logged(gym.wrappers.Autoreset(gym.make("FrozenLake-v1", **LAKE)), 600)
    message = refusal(Problem.from_transitions, *columns[:4], terminal="absorbing", **KEYS)
    assert "enters no such state" in message


def test_a_logged_problem_takes_notes_and_parameters_as_any_other():
    log = [0, 1, 0, 1], [0, 1, 1, 0], [0, 5, 1, 1], [1, 0, 1, 0]
    assert Problem.from_transitions(*log, **KEYS, notes=["Mine."]).notes[-1] == "Mine."
    for notes in "Mine.", 5:
        with pytest.raises(etd.ProblemError, match="expected a list of sentences"):
            Problem.from_transitions(*log, **KEYS, notes=notes)

    keys = KEYS | {"target": ["p", "1 - p"], "parameters": {"p": 0.25}}
    problem = Problem.from_transitions(*log, **keys)
    assert problem.array("target").tolist() == [[0.25, 0.75]] * 2
    assert problem.replace(p=0.5).array("target").tolist() == [[0.5, 0.5]] * 2
    with pytest.raises(etd.ProblemError, match="cannot be renormalized"):
        Problem.from_transitions(*(column[:3] for column in log), **keys, untried="renormalize")
