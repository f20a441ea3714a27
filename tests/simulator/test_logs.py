"""Episodic logs, in the forms that people keep them."""

from itertools import pairwise

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from tests.simulator.episodic import corridor, learn, play
from tests.simulator.problems import two_steps

NAMES = "states", "actions", "rewards", "next_states", "terminated", "truncated"


def columns(episodes, *left_out):
    steps = [step for episode in episodes for step in episode]
    return {k: v for k, v in zip(NAMES, zip(*steps, strict=True), strict=True) if k not in left_out}


def with_resets(episodes):
    """As Gymnasium's autoreset has it: a row that leads from each last state to the next first."""
    pairs = pairwise(episodes)
    resets = [[(done[-1][3], 0, 0.0, coming[0][0], False, False)] for done, coming in pairs]
    return [episode + reset for episode, reset in zip(episodes, [*resets, []], strict=True)]


def one_path(episodes, *left_out):
    log = columns(episodes, *left_out)
    return log | {"states": [*log["states"], log["next_states"][-1]], "next_states": None}


def by_episode(episodes, last_state=True):
    log = {name: [columns([each])[name] for each in episodes] for name in NAMES[:3]}
    if last_state:
        log["states"] = [[each[0][0], *(step[3] for step in each)] for each in episodes]
    return log


def terminal_states_in_line(episodes):
    states = [state for episode in by_episode(episodes)["states"] for state in episode]
    return columns(episodes, *NAMES[3:]) | {"states": states}


def renamed(episodes, name):
    return [[(name(s), a, r, name(t), *flags) for s, a, r, t, *flags in each] for each in episodes]


def data_frame(episodes):
    log = pd.DataFrame(columns(episodes), index=range(7, 7 + sum(map(len, episodes))))
    return dict(log.assign(next_states=log.next_states.mask(log.terminated)))


WITH_TIME_LIMITS = {
    "columns": columns,
    "columns without flags": lambda log: columns(log, "terminated", "truncated"),
    "columns with resets": lambda log: columns(with_resets(log)),
    "one path with resets": lambda log: one_path(with_resets(log)),
    "by episode": by_episode,
    "names": lambda log: columns(renamed(log, str)),
    "data frame with gaps": data_frame,
    "positions": lambda log: columns(renamed(log, [3, 0, 1, 2, 3].__getitem__)),
}
WITHOUT = {
    "one path": one_path,
    "no last state": lambda log: columns(log, "next_states"),
    "by episode without terminal states": lambda log: by_episode(log, last_state=False),
    "terminal states in line": terminal_states_in_line,
    "end rows": lambda log: one_path(
        with_resets(renamed(log, ["end", "1", "2", "3", "end"].__getitem__)), *NAMES[4:]
    ),
    "no rewards": lambda log: columns(log, "rewards"),
}


@pytest.mark.parametrize("form", WITH_TIME_LIMITS | WITHOUT)
def test_each_form_gives_the_plain_learners_iterates(form):
    episodes = play(np.random.default_rng(1), 200, None if form in WITHOUT else 5)[:-1]
    if form == "columns without flags":  # Only a jump shows a time limit then.
        episodes = [each for each in episodes if each[-1][3] not in (1, 2)]
    assert (form in WITHOUT) != any(each[-1][5] and not each[-1][4] for each in episodes)
    log = (WITH_TIME_LIMITS | WITHOUT)[form](episodes)
    path = etd.replay(corridor(), **log, stepsize="0.1/(t+5)")
    assert_allclose(path.theta, learn(corridor(), episodes, lambda t: 0.1 / (t + 5)), atol=1e-13)


@pytest.mark.parametrize("states", ["ababa", "abab", ["a", "b", "goal", "a", "b", None]])
def test_no_flags_are_needed_where_the_problem_leaves_no_doubt(states):
    path = etd.replay(two_steps(), list(states), ["go"] * 4, stepsize=0.5, algorithm="td")
    assert_allclose(path.theta[-1], [1 / 8, 3 / 4])
    assert path.states[:4].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("name", ["boyan", "random-walk", "collision"])
def test_samples_of_the_built_in_problems_replay_without_flags(name):
    problem = etd.load(name)
    data = etd.sample(problem, 200)
    path = etd.replay(problem, data.states, data.actions, data.rewards, stepsize=0.01)
    assert_array_equal(path.theta[-1], etd.simulate(problem, stepsize=0.01, steps=200).final[0])


@pytest.mark.parametrize("autoreset", [False, True])
def test_a_log_from_gymnasium_replays_by_its_own_numbers(autoreset):
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=8)
    lake = etd.Problem.from_gymnasium(env, gamma=0.9, theta0=1 + np.arange(11))
    env = gymnasium.wrappers.Autoreset(env) if autoreset else env
    values, log, over = lake.expand(lake.theta0.floats, fill=0), [], False
    state = env.reset(seed=0)[0]
    for action in np.random.default_rng(0).integers(4, size=600):
        following, reward, terminated, truncated, _ = env.step(action)
        log.append((state, action, reward, following, terminated, truncated))
        if not (autoreset and over):
            values[state] += 0.1 * (reward + 0.9 * values[following] - values[state])
        over = terminated or truncated
        state = env.reset()[0] if over and not autoreset else following
    path = etd.replay(lake, *zip(*log, strict=True), algorithm="td", stepsize=0.1)
    assert_allclose(lake.expand(path.theta[-1], fill=0), values)


def test_states_may_be_tuples():
    cells = [(0, 0), (0, 1), (0, 0)], [0] * 3, [0, 1, 0], [(0, 1), (5, 5), (0, 1)], [0, 1, 0]
    problem = etd.Problem.from_transitions(*cells, gamma=1, target=[1], features="tabular")
    path = etd.replay(problem, *cells, stepsize=1, algorithm="td")
    assert path.theta.tolist() == [[0, 0], [0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ({"states": list("212")}, "Step 1 is ambiguous.*Give terminated"),
        ({"states": list("21")}, "does not say where its last step led"),
        ({"states": list("212"), "terminated": [1, 0]}, "Step 0 .* never ends .* truncated"),
        ({"states": list("210"), "terminated": [0, 0]}, "Step 1 leads to '0', but is not"),
        ({"states": list("121"), "truncated": [1, 0]}, "Step 0 is truncated.*next_states"),
        ({"states": list("2x1")}, "Step 0 .* never leads to state 'x'"),
        ({"states": list("x21")}, "Step 0 .* no run is ever in state 'x'"),
        ({"states": ["1", "end", "3"]}, "Step 1 .* was over in 'end'"),
        ({"states": list("13"), "next_states": list("02")}, "Step 1 .* no episode starts in '3'"),
        ({"states": list("22"), "next_states": list("11")}, "in order of time"),
        ({"states": list("21"), "next_states": ["1"]}, "2 states, 2 actions and 1 next"),
        ({"states": [2, 1, 0]}, "Step 0 is ambiguous"),
        ({"states": [2, 1, 2], "terminated": [0, 0]}, "fit both as positions .* and as your own"),
        ({"states": [2, 2, 9]}, r"(?s)as positions.*states\[2\]: got 9.*own numbers.*Step 1"),
        ({"states": list("232"), "terminated": ["no", "no"]}, r"terminated\[0\]: got"),
        ({"states": list("210"), "actions": [0, None]}, "never takes None"),
        ({"states": list("210"), "rewards": np.ma.masked_equal([1, -9], -9)}, "rewards: got"),
        ({"states": [list("210")], "actions": [[0]]}, r"states\[0\]: got 3 for 1 actions"),
        ({"states": list("210"), "actions": [[0, 0]]}, "a list for each of the 1 episodes"),
    ],
)
def test_a_log_that_is_impossible_or_ambiguous_is_refused_by_cause(log, words):
    with pytest.raises(etd.ProblemError, match=words):
        etd.replay(corridor(), **{"actions": [0, 0]} | log, stepsize=0.1)


def test_a_log_whose_states_and_actions_count_from_1():
    P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    keys = {"target": "uniform", "behavior": "uniform", "features": "tabular", "gamma": 0.5}
    problem = etd.Problem.from_arrays(P, [[0, 8], [4, 0]], states=[1, 2], actions=[1, 2], **keys)
    # F is 1 and then 3/2, so θ₁ = 8/2 and θ₂ = (3/2)(4)/2.
    assert etd.replay(problem, [1, 2, 2], [2, 1], stepsize=0.5).theta[-1].tolist() == [4, 3]
