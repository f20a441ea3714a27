"""Logged transitions and the small helpers. Expected values by hand or by enumeration."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import etdtheory as etd
from etdtheory import Problem
from tests.problem.samples import dense_model, exact, fractions, outcomes, refusal

LOG = {
    "states": [0, 2, 2, 0, 2, 0],
    "actions": [0, 1, 1, 0, 0, 1],
    "rewards": [1, 0, 5, 3, 0, 0],
    "next_states": [2, 2, 3, 2, 0, 4],
    "terminated": [False, False, True, False, False, False],
    "gamma": 0.9,
    "target": "uniform",
    "features": np.arange(1, 8).reshape(7, 1),
}


def test_a_log_is_counted():
    problem = Problem.from_transitions(**LOG)
    assert list(problem.states) == ["0", "2", "end"]
    assert outcomes(problem) == [
        (0, 0, 1, 1, 2),
        (1, 0, 0, 1, 0),
        (1, 1, 1, 0.5, 0),
        (1, 1, 2, 0.5, 5),
        (2, 0, 0, 1, 0),
    ]
    assert exact(problem.reward_sd) == [1, 0, 0, 0, 0]
    assert exact(problem.behavior) == fractions("1 1/3 2/3 1")
    assert problem.features.floats.toarray().ravel().tolist() == [1, 3, 0]
    assert len(problem.expand([1, 2])) == 7
    assert "estimated from 5" in problem.replace(gamma=0.5).action_values().notes[0]
    assert "dead ends" in problem.notes[1]


def test_a_continuing_log_gets_no_end():
    problem = Problem.from_transitions(
        [1, 5], [0, 0], [0.1, 0.2], [5, 1], target=[1], gamma=0.5, features="tabular"
    )
    assert (list(problem.states), problem.end, problem.n_features) == (["1", "5"], None, 2)


def test_named_actions_in_a_given_order():
    named = LOG | {"actions": list("rllrrl"), "target": "uniform"}
    assert Problem.from_transitions(**named).actions == ("l", "r")
    ordered = Problem.from_transitions(**named, all_actions=["r", "l"])
    assert outcomes(ordered) == outcomes(Problem.from_transitions(**LOG))


def test_untried_actions():
    keys = LOG | {"target": [0.25, 0.75]}
    assert "action 1 in state 0" in refusal(Problem.from_transitions, **keys)
    problem = Problem.from_transitions(**keys, untried="renormalize")
    assert exact(problem.target) == [1, 0.25, 0.75, 1]
    assert any("confined" in note for note in problem.notes)


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"rewards": [1]}, "6 entries"),
        ({"rewards": [1, 1, np.nan, 1, 1, 1]}, "transition 3"),
        ({"states": np.linspace(0, 1, 6)}, "discretize"),
        ({"terminated": ["no"] * 6}, "true or false"),
        ({"states": [0, 0, 0, 2, 0, 2]}, "order of time"),
    ],
)
def test_bad_logs(changes, word):
    assert word in refusal(Problem.from_transitions, **LOG | changes)


def test_mountain_car_over_a_grid():
    env, rng, log = gym.make("MountainCar-v0"), np.random.default_rng(0), []
    for episode in range(20):
        x, over = env.reset(seed=episode)[0], False
        while not over:
            action = int(rng.integers(3)) if rng.random() < 0.2 else 2 * int(x[1] > 0)
            following, reward, terminated, truncated, _ = env.step(action)
            log.append((x, action, reward, following, terminated, truncated))
            x, over = following, terminated or truncated
    problem = Problem.from_transitions(
        *zip(*log, strict=True),
        discretize=lambda x: (int(x[0] // 0.2), int(x[1] // 0.02)),
        target="uniform",
        features=lambda cell: [1, *cell],
        gamma=1,
    )
    # Counting keeps the flow through each state, so the model's mean return is the log's.
    on_policy = problem.replace(target=problem.draft["behavior"])
    mean_return = np.linalg.solve(*dense_model(on_policy))[problem.end]
    assert all(row[4] for row in log if row[5]) and mean_return == pytest.approx(-len(log) / 20)


def test_epsilon_policies():
    np.testing.assert_allclose(etd.epsilon_mixed([[1, 0], [0, 0]], 0.2), [[0.9, 0.1], [0, 0]])
    greedy = etd.epsilon_greedy([[3, 3, 1], [-np.inf, 0, 2]], "3/10")
    np.testing.assert_allclose(greedy, [[0.45, 0.45, 0.1], [0, 0.15, 0.85]])
    assert "0 to 1" in refusal(etd.epsilon_mixed, [1, 0], 2)
    assert "epsilon_greedy" in refusal(etd.epsilon_mixed, [[3, 1]], 0.1)
    assert "values" in refusal(etd.epsilon_greedy, [[np.nan, 1]], 0.1)


@pytest.mark.parametrize("direct", [0, 100])
def test_the_greedy_policy_beats_every_other(direct, monkeypatch):
    monkeypatch.setattr("etdtheory.problem.helpers.policies._DIRECT_SOLVE", direct)
    problem = etd.garnet(5, 2, seed=3, gamma=[0.9, 0.99, 0.5, 0.9, 0])

    def values(policy):
        return np.linalg.solve(*dense_model(problem.replace(target=policy)))

    every = [values(np.eye(2)[list(row)]) for row in itertools.product(range(2), repeat=5)]
    np.testing.assert_allclose(values(etd.greedy_optimal(problem)), np.max(every, axis=0))


@pytest.mark.parametrize(
    ("name", "arguments", "best"),
    [("CliffWalking-v1", {}, -13), ("FrozenLake-v1", {"is_slippery": False}, 1)],
)
def test_an_undiscounted_optimum_ends_its_episodes(name, arguments, best):
    problem = etd.load(f"gym:{name}", env_args=arguments, gamma=1)
    optimal = problem.replace(target=etd.greedy_optimal(problem))
    assert np.linalg.solve(*dense_model(optimal))[problem.end] == pytest.approx(best)


def test_aggregation_and_tile_coding():
    assert etd.aggregation(["b", "a", "b"]).tolist() == [[0, 1], [1, 0], [0, 1]]
    assert etd.tile_coding([0, 1, 2, 3, 4], tiles=2, tilings=2).tolist() == [
        [1, 0, 1, 0, 0],
        [1, 0, 0, 1, 0],
        [0, 1, 0, 1, 0],
        [0, 1, 0, 0, 1],
        [0, 1, 0, 0, 1],
    ]
    grid = etd.tile_coding(list(np.ndindex(6, 6)), [2, 3], 4, sparse=True)
    assert (grid.sum(axis=1) == 4).all() and grid.sum(axis=0)[:6].tolist() == [6] * 6
    assert "bounds" in refusal(etd.tile_coding, [0, 5], bounds=(0, 1))
    assert "group of each state" in refusal(etd.aggregation, 10)


def test_garnet_problems():
    problem = etd.garnet(40, 3, branching=4, features=5, seed=1)
    assert problem == etd.garnet(40, 3, 4, 5, 1) != etd.garnet(40, 3, 4, 5, 2, name=problem.name)
    assert set(np.diff(problem.outcome_offsets)) == {4} and problem.notes == ()
    sparse = etd.garnet(50, 1, branching=1)
    assert connected_components(sparse.graph(sparse.behavior), connection="strong")[0] == 1
    assert "branching" in refusal(etd.garnet, 3, branching=4)
