import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import etdtheory as etd
from etdtheory.simulator.kernel.draws import split_mix
from etdtheory.simulator.kernel.walk import alias_tables
from etdtheory.simulator.sampler import Sampler, Walk
from etdtheory.simulator.tables import sampler_of
from tests.random_problems import random_problem
from tests.simulator.problems import two_rewards, uneven

RARE = 1e-5
"""A sound generator fails a test at this level for one seed in 100,000."""


def dice(sides):
    """Every state leads to every state evenly, so the states are the generator's leading bits."""
    chain = np.full((sides, sides), 1 / sides)
    keys = {"target_chain": chain, "behavior_chain": chain, "R": 0, "gamma": 0.5}
    return Sampler(etd.Problem.from_keys(keys | {"features": np.ones((sides, 1))}))


def is_uniform(cells, size):
    p = stats.chisquare(np.bincount(np.ravel(cells), minlength=size)).pvalue
    return RARE < p < 1 - RARE


def test_the_generator_is_splitmix64():
    """The published first outputs for the seed 1234567 (Rosetta Code, Splitmix64)."""
    with np.errstate(over="ignore"):
        outputs = [int(split_mix.py_func(np.uint64(1234567), t)) for t in range(3)]
    assert outputs == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_the_compiled_sampler_uses_those_outputs():
    key = np.random.PCG64(7).random_raw(6)[4]
    with np.errstate(over="ignore"):
        leading = [int(split_mix.py_func(key, t)) >> 60 for t in range(50)]
    assert Walk(dice(16), 7, range(3)).take(50).states[1:, 2].tolist() == leading


def test_draws_are_independent_along_runs_across_runs_and_across_seeds():
    table = dice(16)
    x, y = (Walk(table, seed, range(512)).take(4096).states.astype(int) for seed in (0, 1))
    assert is_uniform(x[0], 16)
    for lag in 1, 2, 64, 1024:
        rows = x[:4096].reshape(-1, 2, lag, 512)
        assert is_uniform(16 * rows[:, 0] + rows[:, 1], 256)
    assert is_uniform(4096 * x[1::4] + 256 * x[2::4] + 16 * x[3::4] + x[4::4], 16**4)
    assert is_uniform(256 * x[:, 0:510:3] + 16 * x[:, 1:510:3] + x[:, 2:510:3], 16**3)
    assert is_uniform(16 * x[1:, ::2] + x[:-1, 1::2], 256)
    assert is_uniform(16 * x + y, 256)
    assert is_uniform(16 * x[:, 1:] + y[:, :-1], 256)


@pytest.mark.parametrize("compiled", [False, True])
def test_alias_tables_give_the_chances(compiled, monkeypatch):
    monkeypatch.setattr(
        "etdtheory.simulator.kernel.walk._WORTH_COMPILING", 0 if compiled else 10**9
    )
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 40, 300)
    rows = np.concatenate([[0], np.cumsum(counts)])
    chances = rng.random(rows[-1]) ** 20 * (rng.random(rows[-1]) < 0.7)
    chances[rows[:-1]] += 1e-3
    chances /= np.repeat(np.add.reduceat(chances, rows[:-1]), counts)
    cut, alias = alias_tables(rows.astype(np.uint32), chances)
    slot, kept = np.repeat(1 / counts, counts), cut / 2.0**64
    found = slot * kept + np.bincount(alias, slot * (1 - kept), len(slot))
    assert_allclose(found, chances, rtol=1e-12, atol=1e-15)
    assert not found[chances == 0].any()


def test_outcomes_come_at_the_problems_rates():
    problem = random_problem(4, states=4, actions=3)
    stretch = Walk(Sampler(problem), 0, range(16)).take(50_000)
    assert_array_equal(problem.outcome_state[stretch.outcomes], stretch.states[:-1])
    assert_array_equal(problem.successor[stretch.outcomes], stretch.states[1:])
    chances = problem.behavior.floats[problem.outcome_choice] * problem.probability.floats
    expected = np.bincount(stretch.states[:-1].ravel())[problem.outcome_state] * chances
    assert stats.chisquare(np.bincount(stretch.outcomes.ravel()), expected, ddof=3).pvalue > RARE


def test_each_outcome_keeps_its_own_random_reward():
    data = etd.sample(two_rewards(), 150_000)
    assert not data.actions.any()
    rewards = data.rewards[(data.states[:-1] == 0) & (data.states[1:] == 1)]
    assert stats.binomtest(int((rewards == 4).sum()), len(rewards), 1 / 4).pvalue > RARE
    assert stats.kstest(rewards[rewards != 4] / 2, "norm").pvalue > RARE
    assert_array_equal(etd.sample(two_rewards(), 70_000).rewards, data.rewards[:70_000])


def test_runs_start_from_the_start_distribution():
    states = Walk(Sampler(random_problem(0, start=[0, 0.25, 0, 0.75, 0])), 0, range(9999)).states
    assert set(states) == {1, 3}
    assert stats.binomtest(int((states == 1).sum()), 9999, 1 / 4).pvalue > RARE


def test_a_sample_feeds_a_learner():
    data = etd.sample(uneven(), steps=50, seed=3)
    assert len(data.states) == 51
    assert_array_equal(data.actions, data.states[1:])
    assert_array_equal(data.rewards, data.actions)
    assert_array_equal(data.ratios, np.array([0.5, 1.5])[data.actions])
    assert_array_equal(data.discounts, np.array([0.5, 0.9])[data.states[1:]])
    assert "50 steps" in str(data)


def test_tables_are_kept_for_the_latest_problem_while_it_lives():
    first, second = random_problem(0), random_problem(1)
    kept = sampler_of(first)
    assert sampler_of(first) is kept
    assert_array_equal(sampler_of(second).table, Sampler(second).table)
    watched = weakref.ref(sampler_of(second))
    del second
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("name", ["five-state", "random-walk"])
def test_a_stretch_outlives_one_that_is_taken_in_another_place(name):
    walk = Walk(Sampler(etd.load(name)), 0, range(3))
    first = walk.take(40, place=0)
    copies = [each.copy() for each in first]
    second = walk.take(40, place=1)
    for each, copy in zip(first, copies, strict=True):
        assert_array_equal(each, copy)
    assert_array_equal(second.states[0], first.states[-1])
