"""The predictions against the simulator, which shares no formula with them, and the command."""

from itertools import islice

import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks.noise_advice import MOST_RATIO, Promise
from casestudies.checks.noise_spread import light_tailed, observed_traces, small_stepsize
from etdtheory.theory.variance.spread import NoiseSource
from tests.cli.running import run


@pytest.mark.parametrize("place", range(5))
def test_the_spread_of_runs(place):
    _, options, found = next(islice(light_tailed(), place, None))
    traces = observed_traces(found, options, small_stepsize(found) / 4, 32, 300)
    assert traces.mean() == pytest.approx(np.trace(found.covariance), rel=0.05)


def test_the_spread_of_averages():
    found, steps, runs = etd.noise(etd.load("five-state")), 20_000, 1500
    start = found.analysis.theta
    done = etd.simulate(
        found.analysis.problem, stepsize=0.002, steps=steps, runs=runs, theta0=start, record=1
    )
    # Four standard errors are at most 15%, and runs of this length fall about 4% short.
    observed = steps * done.average.var(axis=0).sum()
    assert observed == pytest.approx(np.trace(found.averaged_covariance), rel=0.19)


@pytest.mark.parametrize("name", ["five-state", "boyan", "random-walk", "collision", "interest"])
def test_runs_that_follow_the_advice_reach_the_accuracy(name):
    found = etd.noise(etd.load(name), confidence=0.9)
    assert Promise.of(found, {}).share(runs=100) >= 0.9


@pytest.mark.parametrize(
    ("name", "options"),
    [("collision", {}), ("boyan", {}), ("interest", {}), ("two-state", {"beta": 0.6})],
)
def test_a_search_over_stepsizes_does_little_better(name, options):
    found = etd.noise(etd.load(name), **options)
    assert found.advice.steps <= MOST_RATIO * Promise.of(found, options).fewest_steps(runs=500)
    assert Promise.of(found, options).share(runs=400) >= 0.95 - 3 * (0.95 * 0.05 / 400) ** 0.5


def test_the_bias_is_that_of_the_environments_steps():
    """Episodes of `interest` are all alike, so one run shows it."""
    found, stepsize = etd.noise(etd.load("interest")), 1e-4
    steps = 4 * round(10 * found.slowest_time / stepsize)
    runs = etd.simulate(
        found.analysis.problem, stepsize=stepsize, steps=steps + 400, burn_in=steps, runs=1
    )
    observed = (runs.average[0] - found.analysis.theta) / stepsize
    assert observed == pytest.approx(found.bias, abs=0.01)


@pytest.mark.parametrize("lambda_", [0, 1])
@pytest.mark.parametrize("noise", [0, 3])
def test_the_advice_waits_for_a_long_horizon(noise, lambda_):
    record = {"from": "s", "action": "a", "to": "s", "reward": 1, "reward_sd": noise}
    keys = {"target": [1], "behavior": [1], "features": [[1]], "gamma": 0.9999, "lambda": lambda_}
    found = etd.noise(etd.Problem.from_keys(keys | {"transitions": [record]}), accuracy=1000)
    assert NoiseSource(found.analysis).warm_up() == pytest.approx(9999)  # γ/(1 − γ)
    assert found.advice.stepsize < 2  # C = −1, so a larger one diverges once the traces fill.
    assert Promise.of(found, {}).share(runs=200) >= 0.95


def on_policy(chain, **keys):
    return etd.Problem.from_keys({"target_chain": chain, "behavior_chain": chain, **keys})


def test_the_advice_waits_for_a_queue_to_drain():
    """From a uniform start that takes up to 200 steps, in which the rewards are far too high."""
    s = np.arange(100)
    chain = 0.75 * np.eye(100)[np.maximum(s - 1, 0)] + 0.25 * np.eye(100)[np.minimum(s + 1, 99)]
    found = etd.noise(on_policy(chain, R=1 + s / 10, features=np.ones((100, 1)), gamma=0.5))
    assert found.advice.slow_start and "forget its start" in str(found)
    assert Promise.of(found, {}).share(runs=400) >= 0.95


def windfall(chance, size):
    """θ* is 1 + chance·size, and a rare action pays `size` more than the usual one."""
    policy = [[1 - chance, chance]]
    keys = {"target": policy, "behavior": policy, "features": [[1]], "gamma": 0}
    return etd.Problem.from_arrays(np.ones((1, 2, 1)), [[1, 1 + size]], **keys)


def spell(chance, size):
    """As `windfall`, but paid bit by bit in a state that lasts 20 steps in the mean."""
    chain = [[1 - chance, chance], [0.05, 0.95]]
    return on_policy(chain, R=[1, 1 + size / 20], features=[1, 1], gamma=0, start=0)


@pytest.mark.parametrize("problem", [windfall(1e-4, 40), spell(1e-4, 30)])
def test_the_advice_allows_for_rare_large_rewards(problem):
    """The Gaussian's own stepsize lets one of them throw a run out for hundreds of steps."""
    found = etd.noise(problem, confidence=0.99)
    assert found.advice.jumps and found.advice.trial_runs
    assert Promise.of(found, {}).share(runs=2000) >= 0.99


def test_jumps_are_allowed_for_from_a_start_within_the_accuracy():
    """At the Gaussian's own stepsize, 1.6% of runs miss."""
    problem = windfall(5e-4, 20).replace(theta0=[1])
    found = etd.noise(problem, accuracy=0.05, confidence=0.99)
    assert found.advice.jumps and found.advice.trial_runs
    assert Promise.of(found, {}).share(runs=4000) >= 0.99


def test_advice_that_is_too_long_to_try_makes_every_jump_small():
    """A run meets the reward of 131 more often than 0.1% of the time, so it must do no harm."""
    advice = etd.noise(windfall(1e-5, 130), confidence=0.999).advice
    assert not advice.trial_runs and advice.steps * 1e-5 > 0.001
    assert advice.accuracy / 9 < 130 * advice.stepsize < advice.accuracy / 3.8


@pytest.mark.parametrize(("stay", "confidence"), [(1000, 0.99), (5, 0.999)])
def test_the_advice_allows_for_spells_of_noise(stay, confidence, monkeypatch):
    """One state in ten has noisy rewards. At the Gaussian's stepsize, 3 times too many miss."""
    monkeypatch.setattr("etdtheory.comparison.trials._MOST_WORK", 0)
    chain = (1 - 1 / stay) * np.eye(10) + 0.1 / stay
    rows = [
        {"from": s, "action": 0, "to": t, "probability": p, "reward": 1, "reward_sd": int(s == 0)}
        for (s, t), p in np.ndenumerate(chain)
    ]
    keys = {"states": 10, "actions": 1, "target": [1], "behavior": [1], "gamma": 0}
    problem = etd.Problem.from_keys(keys | {"transitions": rows, "features": np.ones(10)})
    found = etd.noise(problem, confidence=confidence)
    assert Promise.of(found, {}).share(runs=round(20 / (1 - confidence))) >= confidence
    # In the noisy state |g|² is 0.9 above its mean, and that fades over `stay` steps.
    source, burst = NoiseSource(found.analysis), (0.9 * stay) ** 0.5
    assert [source.jump_chance(x * burst) for x in (0.99, 1.01)] == pytest.approx([0.1, 0])


def test_the_chance_of_a_jump():
    rare = NoiseSource(etd.analyze(windfall(1e-4, 40)))
    assert [rare.jump_chance(size) for size in (39, 41)] == pytest.approx([1e-4, 0])
    # A spell pays 1.5 in each of 20 steps, and takes up 20 steps in 10,020.
    rare = NoiseSource(etd.analyze(spell(1e-4, 30)))
    assert [rare.jump_chance(size) for size in (29, 31)] == pytest.approx([20 / 10_020, 0])


def test_stray_visits_of_a_chain_that_switches():
    """P(S_t = 0) − 1/2 is (1 − 2p)ᵗ/2, which sums to 1/(4p)."""
    problem = on_policy([[0.99, 0.01], [0.01, 0.99]], R=[2, 1], features=[1, 1], gamma=0.5)
    assert NoiseSource(etd.analyze(problem)).stray_visits() == pytest.approx(0, abs=1e-9)
    assert NoiseSource(etd.analyze(problem.replace(start=0))).stray_visits() == pytest.approx(25)


def test_advice_that_is_too_long_to_try_says_so_and_still_holds(monkeypatch):
    monkeypatch.setattr("etdtheory.comparison.trials._MOST_WORK", 0)
    chain = [[0.999, 0.001], [0.001, 0.999]]
    found = etd.noise(on_policy(chain, R=[2, 1], features="tabular", gamma=0.5))
    assert "not tried on runs" in " ".join(str(found).split())
    assert Promise.of(found, {}).share(runs=1000) >= 0.95


def test_advice_outlives_a_simulator_that_cannot_run(monkeypatch):
    def refuse(*problem, **settings):
        raise etd.ProblemError("The compiler is turned off.")

    monkeypatch.setattr("etdtheory.simulator.sweep", refuse)
    assert etd.noise(etd.load("collision")).advice.trial_runs == 0


def test_the_advice_is_not_needlessly_careful():
    found = etd.noise(etd.load("five-state"), confidence=0.5)
    assert 0.5 <= Promise.of(found, {}).share(runs=200) <= 0.85


def test_advice_from_a_start_outside_the_span():
    problem = etd.load("five-state")
    Phi = problem.features.floats.toarray()
    wide = problem.replace(features=np.c_[Phi, Phi[:, 0]], theta0=[40, 0, 0, -40])
    found = etd.noise(wide, accuracy=0.3, confidence=0.9)
    assert found.advice.radius > 40 * 2**0.5
    assert Promise.of(found, {}).share(runs=100) >= 0.9


@pytest.mark.parametrize("features", [[[1], [1], [1]], [[1], [2], [-1]]])
def test_a_cycle_has_no_long_run_noise_but_still_wobbles(features):
    cycle = np.roll(np.eye(3), 1, axis=1)
    chains = {"target_chain": cycle, "behavior_chain": cycle, "R": [0, 1, 5]}
    problem = etd.Problem.from_keys(chains | {"features": features, "gamma": 0.7, "lambda": 0.5})
    found, stepsize = etd.noise(problem, accuracy=0.002), 1e-4
    assert not found.V.any()
    assert Promise.of(found, {}).share(runs=16) == 1

    steps = round(30 * found.slowest_time / stepsize)
    last = [steps - 2, steps - 1, steps]
    theta = (
        etd.simulate(problem, stepsize=stepsize, steps=steps, runs=1, record=last).theta / stepsize
    )
    assert theta.var() == pytest.approx(NoiseSource(found.analysis).ripple(), rel=0.01)
    assert theta.mean() - found.analysis.theta / stepsize == pytest.approx(found.bias, abs=0.01)


def test_the_report_gives_the_advice():
    done = run("noise", "five-state", "--accuracy", "0.2", "--confidence", "0.9")
    advice = etd.noise(etd.load("five-state"), accuracy=0.2, confidence=0.9).advice
    assert done.status == 0
    assert f"{advice.steps:,} steps" in done.out and "small-stepsize approximation" in done.out


def test_the_report_gives_the_cycle_and_the_remedies():
    done = run("noise", "two-state")
    assert done.status == 0 and "Advice" not in done.out
    for part in ("second (right) → second", "--beta below 0.707106", "--truncate"):
        assert part in done.out


def test_json_has_exact_moments():
    # By hand: E[F] = 1/(1 − β) and E[F²] = (2βE[F] + 1)/(1 − 2β²).
    data = run("noise", "two-state", "--beta", "2/5", "--json").json
    assert data["exact"] == {"mean": "5/3", "second_moment": "175/51"}


def test_exit_statuses():
    assert run("noise", "two-state", "--set", "gamma=1").status == 1
    assert run("noise", "two-state", "--confidence", "95").status == 2


def test_the_observed_tail_has_the_predicted_slope(tmp_path):
    observed, predicted = etd.noise(etd.load("two-state")).plot().lines[:2]
    x, share = np.log(observed.get_xydata()).T
    tail = (share < np.log(0.03)) & (share > np.log(3e-5))
    slope = np.polyfit(*np.log(predicted.get_xydata()).T, 1)[0]
    assert slope == pytest.approx(-np.log(2) / np.log(1.8))
    assert np.polyfit(x[tail], share[tail], 1)[0] == pytest.approx(slope, rel=0.1)
    assert run("noise", "five-state", "--plot", str(tmp_path / "tail.svg")).status == 0
    assert "no power law" in (tmp_path / "tail.svg").read_text()
