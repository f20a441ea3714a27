"""Every count of steps is of the environment's transitions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import etdtheory as etd
from etdtheory.simulator import engine, stream
from etdtheory.simulator.tables import features_of
from tests.simulator.episodic import corridor, episodes_of, learn, play
from tests.simulator.problems import two_steps

RARE = 1e-5


def test_two_episodes_by_hand():
    """TD(0) with α = 1/(t + 1): θ[b] gets 1/2, then θ[a] gets 1/3 · 1/4, then θ[b] 1/4 · 1/2."""
    settings = {"algorithm": "td", "stepsize": "1/(t+1)", "steps": 4, "burn_in": 2}
    runs = etd.simulate(two_steps(), runs=1, **settings)
    assert_allclose(runs.theta[0], [[0, 0], [0, 0], [0, 1 / 2], [1 / 12, 1 / 2], [1 / 12, 5 / 8]])
    assert_allclose(runs.average[0], [1 / 24, 1 / 2])
    assert (runs.clock, runs.episodes.tolist()) == ("transitions", [2])
    assert "Episodes finished per run: 2." in " ".join(str(runs).split())


@pytest.mark.parametrize(("features", "layout"), [(2, "narrow"), (19, "dense"), (203, "sparse")])
def test_runs_are_those_of_a_plain_episodic_learner(features, layout):
    problem = corridor(features)
    assert features_of(problem).layout == layout
    data = etd.sample(problem, 300, seed=4, run=1)
    assert len(data.actions) == 300 and problem.end not in data.states
    assert_array_equal(data.discounts == 0, data.terminated)
    theta = learn(problem, episodes_of(data), lambda t: 0.02 / (1 + t / 30) ** 0.7, radius=0.3)
    assert np.isclose(np.linalg.norm(theta, axis=1), 0.3).any()

    settings = {"stepsize": "0.02/(1+t/30)^0.7", "radius": 0.3, "burn_in": 50}
    runs = etd.simulate(problem, steps=300, runs=2, seed=4, record=301, **settings)
    assert_allclose(runs.theta[1], theta, atol=1e-12)
    assert_allclose(runs.average[1], theta[50:300].mean(axis=0), atol=1e-12)
    assert runs.episodes[1] == data.terminated.sum() > 50
    log = data.states, data.actions, data.rewards
    path = etd.replay(problem, *log, terminated=data.terminated, **settings)
    assert_array_equal(path.theta, runs.theta[1])
    (piece,) = stream(problem, steps=300, runs=2, seed=4, skip=20, **settings)
    for name in "states", "F", "e", "theta":
        assert_array_equal(getattr(piece, name)[:, 1], getattr(path, name)[20:300])
    assert_array_equal(piece.successors[:, 1] == problem.end, data.terminated[20:])
    assert_array_equal(piece.carried[:, 1], (data.ratios * ~data.terminated)[20:])


def test_runs_have_the_law_of_that_learner_in_its_own_environment():
    """After 30 steps θ is still on its way, so a clock that is off would show."""
    rng = np.random.default_rng(0)
    theirs = [learn(corridor(), play(rng, 30), lambda t: 0.002)[-1] for _ in range(800)]
    ours = etd.simulate(corridor(), stepsize=0.002, steps=30, runs=20_000, record=0).final
    assert stats.ttest_ind(theirs, ours, equal_var=False).pvalue.min() > RARE
    slow = etd.simulate(corridor(), stepsize=0.002, steps=24, runs=20_000, record=0).final
    assert stats.ttest_ind(theirs, slow, equal_var=False).pvalue.min() < RARE


def test_episodes_start_as_the_problem_says_however_the_last_one_ended():
    data = etd.sample(corridor(), 60_000)
    table = stats.contingency.crosstab(
        data.rewards[data.terminated], data.states[1:][data.terminated]
    ).count
    assert stats.binomtest(int(table[:, 0].sum()), int(table.sum()), 1 / 4).pvalue > RARE
    assert table.shape == (2, 2) and stats.chi2_contingency(table).pvalue > RARE
    assert_array_equal(etd.sample(corridor(), 50, start="end").states, data.states[:51])


def test_each_transition_is_perturbed_once():
    problem = two_steps(features=[[0], [0]])
    runs = etd.simulate(problem, stepsize=1, perturbation=1, steps=100, runs=4000)
    assert runs.final.var() == pytest.approx(100, rel=4.5 * np.sqrt(2 / 4000))


def test_the_bits_depend_on_no_division_of_the_work(monkeypatch):
    settings = {"stepsize": [0.01, 0.02], "radius": 1, "steps": 500}
    whole = etd.sweep(corridor(), runs=9, threads=1, **settings)[1]
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 64)
    with ThreadPoolExecutor(2) as pool:
        for where in {"threads": 8}, {"executor": pool}:
            part = etd.sweep(corridor(), runs=3, **where, **settings)[1]
            assert_array_equal(part.theta, whole.theta[:3])
            assert_array_equal(part.episodes, whole.episodes[:3])


def test_runs_follow_the_mean_ode_at_their_times():
    """θ[b] = 1 − (1 − α)^(t/2) under TD, and C[b, b] = −1/3."""
    runs = etd.simulate(two_steps(), algorithm="td", stepsize=1e-3, steps=4000, runs=1, record=5)
    assert_allclose(runs.times, [0, 1.5, 3, 4.5, 6])
    assert_allclose(runs.theta[0, :, 1], 1 - np.exp(-runs.times / 3), rtol=1e-3)


@pytest.mark.parametrize(("algorithm", "m"), [("etd", [2, 3, 0]), ("td", [2, 2, 2])])
def test_least_squares_estimates_the_matrices_of_the_joined_chain(algorithm, m):
    """d = 1/3 everywhere. Under ETD, F is 1 in a and 3/2 in b. `m` is in sixths."""
    fit = etd.least_squares(two_steps(), algorithm=algorithm, steps=10, burn_in=2, record=[6])
    assert fit.steps.tolist() == [6, 10]
    assert_allclose(fit.running_emphasis[0], np.array([m, m]) / 6)
    assert_allclose(fit.C, np.array([[-m[0], m[0] / 2], [0, -m[1]]]) / 6)
    assert_allclose(fit.b, [0, m[1] / 6])


def test_a_beta_for_the_added_state_carries_nothing_between_episodes():
    """F is 1 in a and 3/2 in b, for the runs and for the theory."""
    problem, beta = two_steps(), [0.5, 0.5, 0.5]
    assert_allclose(etd.least_squares(problem, beta=beta, steps=10).emphasis, [1 / 3, 1 / 2, 0])
    assert_allclose(etd.analyze(problem, beta=beta).emphasis, [1 / 3, 1 / 2, 0])
