"""One MDP in every storage form, Gymnasium's tables, and action values."""

from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import etdtheory as etd
from etdtheory import Problem
from tests.problem.samples import (
    EPISODES,
    RECORDS,
    SHARED,
    P,
    R,
    dense_model,
    exact,
    outcomes,
    records,
    refusal,
)
from tests.random_problems import random_problem

FLOATS = np.array([[[1, 0], [1 / 3, 2 / 3]], [[0, 1], [1, 0]]])
BY_ACTION = FLOATS.swapaxes(0, 1)
REWARDS = np.swapaxes(R, 0, 1)
REPEATED = sparse.coo_array(([1 / 3, 1 / 3, 1 / 3, 1, 0], ([0, 0, 0, 1, 1], [1, 0, 1, 0, 1])))


@pytest.mark.parametrize(
    ("transitions", "rewards", "layout"),
    [
        (FLOATS.astype(np.float32), np.array(R), "state-first"),
        (sparse.csr_array(FLOATS.reshape(4, 2)), sparse.csr_array(np.reshape(R, (4, 2))), None),
        (sparse.coo_array(FLOATS), sparse.coo_array(R), None),
        ([sparse.csr_matrix(x) for x in BY_ACTION], REWARDS, "action-first"),
        ((sparse.eye_array(2), REPEATED), [sparse.lil_matrix(x) for x in REWARDS], "action-first"),
        (np.array([sparse.csc_matrix(x) for x in BY_ACTION], object), REWARDS, "action-first"),
    ],
)
def test_every_storage_form_is_the_same_problem(transitions, rewards, layout):
    keys = SHARED | {"features": sparse.csc_array(SHARED["features"]), "layout": layout}
    assert Problem.from_arrays(transitions, rewards, **keys) == Problem.from_arrays(P, R, **SHARED)


def test_pymdptoolbox_rewards_as_a_vector_per_action():
    keys = {"target": [1, 0], "behavior": [1, 0], "gamma": 0.5, "features": "tabular"}
    vectors = [[1, 2, 3], [4, 5, 6]]
    problem = Problem.from_arrays([np.eye(3)] * 2, vectors, layout="action-first", **keys)
    assert exact(problem.reward) == [1, 4, 2, 5, 3, 6]


def test_quantecon_layouts():
    # The example in the docstring of quantecon.markov.DiscreteDP, after Puterman, section 3.1.
    keys = {"target": [[0, 1], [1, 0]], "behavior": "uniform", "gamma": 0.95, "features": "tabular"}
    Q = [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]
    product = Problem.from_arrays(Q, [[5, 10], [-1, -float("inf")]], **keys)
    assert outcomes(product) == [
        (0, 0, 0, 0.5, 5),
        (0, 0, 1, 0.5, 5),
        (0, 1, 1, 1, 10),
        (1, 0, 1, 1, -1),
    ]
    assert product == Problem.from_arrays(np.array(Q), np.array([[5, 10], [-1, -np.inf]]), **keys)
    rows = sparse.csr_array([(0, 1), (0.5, 0.5), (0, 1)])
    keys |= {"s_indices": [1, 0, 0], "a_indices": np.array([0, 0, 1])}
    assert product == Problem.from_arrays(rows, [-1, 5, 10], **keys)
    assert "twice" in refusal(Problem.from_arrays, rows, 0, **keys | {"a_indices": [0, 0, 0]})
    assert "s_indices" in refusal(Problem.from_arrays, rows, 0, **keys | {"s_indices": [2, 0, 0]})


def test_functions_of_the_state():
    buffer = np.zeros(2)

    def features(name):
        buffer[:] = RECORDS["features"]["ab".index(name)]
        return buffer

    target = {"a": (Fraction(1, 4), 0.75), "b": [False, True]}
    assert records(features=features, target=target.get) == records()
    assert exact(etd.load("five-state", interest=lambda s: s > 2).interest) == [0, 0, 0, 1, 1]
    assert exact(etd.load("boyan", gamma=lambda s: 1 / s).gamma)[0] == Fraction(1, 12)


@pytest.mark.parametrize(
    ("name", "kept", "own"),
    [("FrozenLake-v1", 11, 16), ("CliffWalking-v1", 37, 48), ("Taxi", 400, 500)],
)
def test_gymnasium_keeps_the_states_that_episodes_visit(name, kept, own):
    problem = etd.load(f"gym:{name}", gamma=0.9)
    assert (problem.end, problem.n_features, len(problem.dropped)) == (kept, kept, own - kept)
    assert len(problem.notes) == 3
    numbers = problem.expand(np.arange(kept + 1))
    assert all(problem.index(s) == numbers[s] for s in np.flatnonzero(~np.isnan(numbers)))
    assert problem.replace(features=np.ones((own, 1)), target="uniform").notes == (
        "No behavior policy was given, so it is uniform.",
    )


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1"])
def test_gymnasium_values_equal_a_direct_solve_of_the_table(name):
    env = gym.make(name)
    table, N = env.unwrapped.P, env.observation_space.n
    target = np.random.default_rng(0).dirichlet(np.ones(4), N)
    A, r = np.eye(N), np.zeros(N)
    for s, a in np.ndindex(N, 4):
        for p, following, reward, terminated in table[s][a]:
            r[s] += target[s, a] * p * reward
            A[s, following] -= 0.9 * target[s, a] * p * (not terminated)
    problem = Problem.from_gymnasium(env, target=target, gamma=0.9)
    values = np.linalg.solve(*dense_model(problem))[:-1]
    np.testing.assert_allclose(values, np.linalg.solve(A, r)[problem.kept], rtol=1e-12)


def test_a_successor_listed_twice_keeps_both_rewards():
    problem = etd.load("gym:CliffWalking-v1", env_args={"is_slippery": "True"}, gamma=1)
    start, third = problem.index(36), Fraction(1, 3)
    staying = [row[3:] for row in outcomes(problem) if row[:3] == (start, 0, start)]
    assert staying == [(third, -100), (third, -1)]


def test_environment_arguments_as_typed():
    typed = {"is_slippery": "false", "desc": "['SF', 'HG']"}
    problem = etd.load("gym:FrozenLake-v1", env_args=typed, settings={"Gamma": "1/2"})
    assert (list(problem.states), set(exact(problem.probability))) == (["0", "1", "end"], {1})


def test_environments_whose_table_would_mislead_are_refused():
    assert "gamma=0.99" in refusal(etd.load, "gym:FrozenLake-v1")
    assert "FrozenLake" in refusal(etd.load, "gym:FrozenLak-v1", gamma=1)
    assert "slipery" in refusal(etd.load, "gym:FrozenLake-v1", env_args={"slipery": 1}, gamma=1)
    assert "from_transitions" in refusal(etd.load, "gym:MountainCar-v0", gamma=1)
    assert "fickle" in refusal(etd.load, "gym:Taxi", env_args={"fickle_passenger": True}, gamma=1)
    scaled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: 2 * r)
    assert "TransformReward" in refusal(Problem.from_gymnasium, scaled, gamma=1)


@pytest.mark.parametrize(
    "problem",
    [
        random_problem(0, sparse=True),
        etd.load("collision"),
        etd.load("five-state"),
        etd.load("gym:FrozenLake-v1", gamma=0.9, target=[0.1, 0.2, 0.3, 0.4]),
    ],
)
def test_action_values_are_one_step_from_state_values(problem):
    v = np.linalg.solve(*dense_model(problem))
    returns = problem.reward.floats + (problem.gamma.floats * v)[problem.successor]
    q = np.bincount(problem.outcome_choice, problem.probability.floats * returns)
    pairs = problem.action_values()
    size = pairs.end or pairs.n_states
    np.testing.assert_allclose(np.linalg.solve(*dense_model(pairs))[:size], q[:size], atol=1e-12)
    moving = pairs.successor < size
    moving &= pairs.outcome_state < size
    np.testing.assert_allclose(
        pairs.ratios[pairs.outcome_choice[moving]], problem.ratios[pairs.successor[moving]]
    )
    for policy in (pairs.target, pairs.behavior):
        assert set(np.add.reduceat(policy.exact(), pairs.choice_offsets[:-1])) == {1}


def test_features_of_pairs():
    problem = Problem.from_keys(EPISODES)
    table = np.arange(1, 9).reshape(4, 2, 1)
    by_function = {("a", "on"): [3], ("b", "on"): [5]}
    for features in (
        table,
        table.tolist(),
        table.reshape(8, 1),
        [[1], [3], [4], [5]],
        [[3], [4], [5]],
        lambda s, a: by_function.get((s, a), [0]),
    ):
        pairs = problem.action_values(features)
        assert pairs.features.floats.toarray().tolist() == [[3], [5], [0]]
    assert (pairs.states, pairs.index(("b", "on"))) == (("(a, on)", "(b, on)", "end"), 1)
    assert exact(pairs.replace(gamma=0.5).gamma) == [0.5, 0.5, 0]
    assert "one per pair" in refusal(problem.action_values, [[1]] * 7)
