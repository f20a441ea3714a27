"""The objects of pymdptoolbox, QuantEcon and Gymnasium, against those libraries' own answers."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from mdptoolbox import example, mdp
from quantecon.markov import DiscreteDP
from scipy import linalg, sparse

import etdtheory as etd
from etdtheory import Problem
from etdtheory.problem.sources import trial
from tests.problem.samples import chain, dense_model, outcomes, refusal

REST = {"behavior": "uniform", "features": "tabular", "gamma": 0.9}


def solved(problem):
    return np.linalg.solve(*dense_model(problem))


@pytest.mark.parametrize("size", [2, 3, 6])
def test_pymdptoolbox_solver(size):
    solver = mdp.PolicyIteration(*example.forest(S=size, p=0.3), 0.9)
    solver.run()
    keys = REST | {"layout": "action-first", "target": solver.policy}
    np.testing.assert_allclose(solved(Problem.from_arrays(solver.P, solver.R, **keys)), solver.V)


def test_reward_vectors_with_as_many_actions_as_states(tmp_path):
    # Always waiting: v₀ = 0.9(0.1v₀ + 0.9v₁) and v₁ = v₀ + 4.
    solver = mdp.PolicyIteration(*example.forest(S=2), 0.9)
    keys = REST | {"layout": "action-first", "target": [1, 0]}
    problem = Problem.from_arrays(solver.P, solver.R, **keys)
    np.testing.assert_allclose(solved(problem), [32.4, 36.4])
    problem.save(tmp_path / "a.npz")
    assert etd.load(tmp_path / "a.npz") == problem == problem.replace(R=solver.R)
    for R, changes in ((list(solver.R), {}), (solver.R, {"layout": None})):
        assert "each action or" in refusal(Problem.from_arrays, solver.P, R, **keys | changes)


@pytest.mark.parametrize("pairs", [False, True])
def test_quantecon_solver(pairs):
    rng = np.random.default_rng(0)
    Q, R = rng.dirichlet(np.ones(4), (4, 3)), rng.normal(size=(4, 3))
    R[[0, 2], [1, 0]] = -np.inf
    model, keys = DiscreteDP(R, Q, 0.9), {}
    best = model.solve("policy_iteration")
    if pairs:
        s, a = np.divmod(np.arange(12), 3)
        model = DiscreteDP(R.ravel(), sparse.csr_matrix(Q.reshape(12, 4)), 0.9, s, a)
        keys = {"s_indices": model.s_indices, "a_indices": model.a_indices}
    problem = Problem.from_arrays(model.Q, model.R, target=best.sigma, **REST, **keys)
    np.testing.assert_allclose(solved(problem), best.v)
    assert len(problem.choice_state) == 10


def test_none_marks_an_unavailable_action(tmp_path):
    keys = REST | {"target": "uniform"}
    problem = Problem.from_arrays([[None, [0, 1]], [[1, 0], [0, 1]]], [[None, 1], [2, 3]], **keys)
    assert outcomes(problem) == [(0, 1, 1, 1, 1), (1, 0, 0, 1, 2), (1, 1, 1, 1, 3)]
    problem.save(tmp_path / "a.toml")
    assert etd.load(tmp_path / "a.toml") == problem


def test_rows_from_a_matrix_exponential():
    rates = np.random.default_rng(0).exponential(30, (4, 4))
    rows = linalg.expm(rates - np.diag(rates.sum(axis=1))) * (1 + 4e-15)
    assert "rounding" in chain(rows).notes[0]


def test_the_bare_table():
    env = gym.make("FrozenLake-v1")
    whole = Problem.from_gymnasium(env, gamma=0.9, name="")
    table = env.unwrapped.P
    listed = [[table[s][a] for a in range(4)] for s in range(16)]
    for bare in (table, listed, json.loads(json.dumps(table))):
        assert Problem.from_gymnasium(bare, gamma=0.9, start=0) == whole
    assert "needs `start`" in refusal(Problem.from_gymnasium, table, gamma=0.9)
    assert "from_gymnasium" in refusal(Problem.from_arrays, table, target="uniform", **REST)


def test_a_table_by_name_whose_last_state_has_no_entry():
    table = {"b": {"go": [(1.0, "goal", 2)], "wait": None}, "a": {"go": [(1.0, "b", 1)]}}
    problem = Problem.from_gymnasium(table, gamma=1, start="a", terminal=["goal"])
    assert solved(problem)[:2].tolist() == [2, 3]


class Costly(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 1, *rest


class Elsewhere(FrozenLakeEnv):
    def reset(self, **options):
        super().reset(**options)
        self.s = 14
        return 14, {}


class Mirrored(gym.ObservationWrapper):
    def observation(self, state):
        return 15 - state


class TimeLimit(gym.wrappers.TimeLimit):
    def step(self, action):
        return super().step(3 - action)


def patched():
    env = gym.make("FrozenLake-v1")
    env.unwrapped.step = lambda action: (0, 0, False, False, {})
    return env


@pytest.mark.parametrize(
    "make",
    [
        Costly,
        Elsewhere,
        patched,
        lambda: gym.wrappers.TimeLimit(Costly(), 9),
        lambda: Mirrored(FrozenLakeEnv()),
        lambda: TimeLimit(FrozenLakeEnv(), 9),
    ],
)
def test_code_that_may_change_the_task_is_refused(make):
    assert "pass it bare" in refusal(Problem.from_gymnasium, make(), gamma=0.9)


def test_code_that_cannot_change_the_task_is_trusted():
    class Small(FrozenLakeEnv):
        def __init__(self):
            super().__init__(desc=["SG"])

    wrappers = gym.wrappers
    env = wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(gym.Wrapper(Small())))
    assert Problem.from_gymnasium(wrappers.Autoreset(env), gamma=0.9).end == 1


def test_a_trial_reaches_the_far_side_of_a_large_lake():
    lake = FrozenLakeEnv(map_name="8x8")
    rows = [(s, a, *x) for s in lake.P for a in lake.P[s] for x in lake.P[s][a]]
    assert trial.doubt_about(lake, rows, lake.initial_state_distrib) is None


def test_a_table_whose_states_are_cells():
    table = {(0, 0): {"go": [(1.0, (0, 1), 1)]}, (0, 1): {"go": [(1.0, (1, 1), 2, True)]}}
    assert solved(Problem.from_gymnasium(table, gamma=1, start=(0, 0)))[:2].tolist() == [3, 2]


class Corridor(gym.Env):
    """Each step costs 1 and moves on with chance 4/5. `changes` are not in the table."""

    def __init__(self, on=0.8, **changes):
        self.P = {s: {0: [(on, s + 1, -1, s == 1), (1 - on, s, -1, False)]} for s in range(2)}
        self.initial_state_distrib = np.array([1.0, 0, 0])
        vars(self).update({"on": on, "prize": 0, "first": 0, "state": None} | changes)

    def reset(self, *, seed=None, options=None):
        self.state = self.first
        return self.state, {}

    def step(self, action):
        self.state += np.random.random() < self.on * getattr(self, "grip", 1)
        return self.state, self.prize * (self.state == 2) - 1, self.state == 2, False, {}


def test_an_environment_of_ones_own_is_tried_and_left_as_it_was():
    env = Corridor()
    np.random.seed(1)
    problem = Problem.from_gymnasium(gym.wrappers.TimeLimit(env, 9), gamma=1)
    np.testing.assert_allclose(solved(problem)[:2], [-2.5, -1.25])
    assert "no proof" in problem.notes[-1]
    assert env.state is None and np.random.random() == np.random.RandomState(1).random()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"prize": 10}, "action 0 in state 1 led to the end with reward 9"),
        ({"first": 1}, "a reset led to state 1"),
        ({"grip": 0.9}, "the chance 0.2"),
        ({"on": 1e-9}, "never tried action 0 in state 1"),
        ({"prize": None}, "TypeError"),
    ],
)
def test_an_environment_of_ones_own_that_runs_do_not_confirm(changes, words, monkeypatch):
    monkeypatch.setattr(trial, "_ROUNDS", 1)
    message = refusal(Problem.from_gymnasium, Corridor(**changes), gamma=1)
    assert words in message and "pass it bare" in message
