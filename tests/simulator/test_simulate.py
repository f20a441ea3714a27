import json
import signal
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from tests.simulator.problems import LAYOUTS, two_rewards, uneven, with_layout

FIVE = etd.load("five-state")


@pytest.mark.parametrize(
    ("algorithm", "limit"),
    [("etd", [4655 / 2049, 620 / 683, 83 / 683]), ("td", [63 / 29, -12 / 29, 37 / 29])],
)
def test_runs_reach_the_computed_limit(algorithm, limit):
    settings = {"stepsize": "0.02/(1+t/3000)^0.7", "steps": 400_000, "burn_in": 200_000}
    runs = etd.simulate(FIVE, algorithm=algorithm, radius=10, runs=16, **settings)
    assert_allclose(runs.average.mean(axis=0), limit, atol=0.02)


def test_shapes_and_records():
    runs = etd.simulate(FIVE, stepsize=0.01, steps=1e3, runs=3, record=5)
    assert runs.steps.tolist() == [0, 250, 500, 750, 1000]
    assert_allclose(runs.times, [0, 2.5, 5, 7.5, 10])
    assert runs.theta.shape == runs.averages.shape == (3, 5, 3)
    assert_array_equal(runs.theta[:, -1], runs.final)
    assert runs.settings.stepsize == 0.01
    for record, steps in (0, []), (1, [4]), (99, [0, 1, 2, 3, 4]), ([3, 1, 3], [1, 3]):
        runs = etd.simulate(FIVE, stepsize=0.01, steps=4, runs=2, record=record)
        assert (runs.steps.tolist(), runs.theta.shape) == (steps, (2, len(steps), 3))
    assert not etd.simulate(FIVE, stepsize=0.01, steps=0).average.any()


def test_settings_reproduce_the_runs():
    rates = {"beta": "1/2", "lambda_": [Fraction(1, 3)] * 5}
    runs = etd.simulate(FIVE, stepsize="1/(t+50)", steps=99, e0=[1, 2, 3], start="2", **rates)
    settings = json.loads(json.dumps(runs.to_dict()))["results"][0]["settings"]
    again = etd.simulate(FIVE, **settings)
    assert again.settings == runs.settings
    assert_array_equal(again.theta, runs.theta)
    assert not np.array_equal(etd.simulate(FIVE, **settings | {"seed": 1}).final, runs.final)


def test_diverged_runs_are_reported_and_left_out():
    """Under TD, θ grows by e^(αt/5) on average, and so passes 1e308 at about αt = 3,600."""
    problem = etd.load("two-state").replace(theta0=[1])
    runs = etd.simulate(problem, algorithm="td", stepsize=0.01, steps=500_000, runs=16, record=3)
    mixed = etd.simulate(
        problem, algorithm="td", stepsize=0.01, steps=10_000, runs=3, theta0=[[1], [1e305], [2]]
    )
    assert mixed.diverged.tolist() == [False, True, False]
    assert np.isnan(mixed.final[1]).all() and mixed.theta[1, 0] == 1e305
    summary = mixed.to_dict()["results"][0]
    assert summary["diverged"] == 1
    assert summary["final"]["mean"] == pytest.approx([mixed.final[[0, 2]].mean()])
    assert "1 diverged" in str(mixed) and "survivors" in str(mixed)

    summary = runs.to_dict()["results"][0]
    assert (summary["diverged"], summary["final"]["mean"]) == (16, None)


def test_runs_near_overflow_have_statistics_and_a_warning():
    problem = etd.load("two-state").replace(theta0=[1])
    runs = etd.simulate(problem, algorithm="td", stepsize=0.01, steps=250_000, runs=4)
    mean, error = runs.estimate(runs.final)
    assert 1e160 < error < 2 * mean < np.inf
    assert "probably diverging" in " ".join(str(runs).split())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("variant", [{}, {"truncate": "increment", "K": 1, "psi": "clip"}])
def test_no_variant_hides_an_overflow(layout, variant):
    problem = with_layout(layout)
    theta0 = np.full(problem.n_features, 1.7e308)
    assert etd.simulate(problem, stepsize=1, steps=200, theta0=theta0, **variant).diverged.all()


def test_memory_does_not_grow_with_the_steps():
    def peak(steps):
        tracemalloc.start()
        etd.simulate(FIVE, stepsize="1/(t+99)", steps=steps, runs=8, threads=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    etd.simulate(FIVE, stepsize=0.1, steps=1)
    assert peak(2_000_000) < 1.05 * peak(100_000)


def test_progress_reaches_the_total():
    calls = []
    etd.simulate(FIVE, stepsize=0.01, steps=1000, runs=50, progress=lambda *x: calls.append(x))
    assert calls[-1] == (50_000, 50_000)


def test_ctrl_c_stops_a_run_that_would_take_days():
    def interrupt(done, in_all):
        if done:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            etd.simulate(FIVE, stepsize=0.001, steps=10**13, runs=1000, progress=interrupt)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"K": 1}, "K belongs to a truncated"),
        ({"psi": "clip"}, "psi belongs"),
        ({"truncate": "trace"}, "K is missing"),
        ({"truncate": "traces", "K": 1}, "truncate: got 'traces'"),
        ({"truncate": "trace", "K": 0}, "K: got 0"),
        ({"truncate": "trace", "K": 1, "psi": "cut"}, "psi: got 'cut'"),
        ({"stepsize": -1}, "stepsize: got -1"),
        ({"stepsize": [0.1, 0.2]}, "use sweep"),
        ({"radius": 0}, "radius: got 0"),
        ({"radius": np.nan}, "radius: got nan"),
        ({"perturbation": -1}, "perturbation"),
        ({"steps": 1.5}, "steps: got 1.5"),
        ({"runs": 0}, "runs: got 0"),
        ({"seed": -1}, "seed"),
        ({"steps": 10, "burn_in": 10}, "burn_in: got 10"),
        ({"steps": 10, "record": [11]}, "record: got 11"),
        ({"steps": 10**9, "record": 10**9}, "GiB"),
        ({"threads": 0}, "threads"),
        ({"theta0": [1, 2]}, "theta0: .* 3 numbers"),
        ({"e0": [1, 2, np.inf]}, "e0"),
        ({"F0": -1}, "F0"),
        ({"start": "nowhere"}, "start: .*nowhere"),
        ({"algorithm": "td", "beta": 0.5}, "beta"),
        ({"lambda_": 2}, "lambda"),
        ({"lambda_": np.float64("nan")}, "lambda"),
        ({"burnin": 3}, "Did you mean 'burn_in'"),
        ({"executor": "tcp://127.0.0.1:1"}, "executor"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, words):
    with pytest.raises(etd.ProblemError, match=words):
        etd.simulate(FIVE, **{"stepsize": 0.1} | settings)


def test_replay_takes_names_and_mean_rewards():
    """a → b pays (0.2·4 + 0.6·0)/0.8 = 1 on average, and a → a pays −1."""
    path = etd.replay(two_rewards(), ["a", "b", "a", "a"], ["go"] * 3, stepsize=1, algorithm="td")
    assert_allclose(path.theta, [[0, 0], [1, 0], [1, 0.5], [-0.5, 0.5]])
    assert "3 steps replayed" in str(path)
    assert etd.replay(uneven(), [1], [], stepsize=1).e.tolist() == [[4]]


@pytest.mark.parametrize(
    ("states", "actions", "more", "words"),
    [
        (["a", "a"], ["wait"], {}, "Step 0 .* behavior never takes 'wait'"),
        (["a", "b", "a"], ["go", "wait"], {}, "Step 1 .* in state 'b'"),
        (["b", "b"], ["go"], {}, "never leads to state 'b'"),
        (["a", "c"], ["go"], {}, r"states\[1\]: unknown name 'c'"),
        (np.array([0, -1]), [0], {}, r"states\[1\]: got -1"),
        ([0, 1], [0, 0], {}, "2 states and 2 actions"),
        ([0, 1], [0], {"rewards": [1, 2]}, "rewards"),
        ([0, 1], [0], {"runs": 2}, "runs is no setting"),
    ],
)
def test_replay_refuses_what_the_behavior_cannot_produce(states, actions, more, words):
    with pytest.raises(etd.ProblemError, match=words):
        etd.replay(two_rewards(), states, actions, stepsize=0.1, **more)


def test_small_features_with_a_large_solution_are_not_called_diverging():
    problem = FIVE.replace(features=FIVE.features.floats.toarray() * 1e-9)
    runs = etd.simulate(problem, stepsize=1e15, steps=10_000)
    assert runs.final.max() > 1e9 and "enormous" not in str(runs)
