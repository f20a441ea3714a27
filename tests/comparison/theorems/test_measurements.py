"""The statistics themselves, the settings, and the command."""

import pickle
import tracemalloc

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.theorems.catalogue import find
from etdtheory.comparison.theorems.measurements import Curve
from etdtheory.comparison.theorems.setup import Center
from etdtheory.comparison.theorems.windows import Watcher, Window
from etdtheory.simulator import read_stepsize, stream
from tests.cli.running import run
from tests.comparison.theorems.problems import BUDGET, EVEN, LIGHT, chains


def test_looking_back_leaves_out_the_tail_of_a_geometric_series():
    curve = etd.theorem("A.3", chains(EVEN, gamma=0.9), budget=1e6).measurements[0].curve
    assert curve.value == pytest.approx(0.9 ** (curve.x + 1), abs=1e-12)


def test_looking_back_sees_every_phase_of_a_periodic_chain():
    curve = etd.theorem("A.3", etd.load("interest"), budget=1e6).measurements[0].curve
    assert curve.value[0] > 0 == curve.value[-1]


@pytest.mark.parametrize("name", ["2.2", "2.3", "4.2", "A.1", "A.3"])
def test_the_unit_of_the_features_changes_no_measurement_of_the_traces(name):
    usual, *others = (
        etd.theorem(name, LIGHT.replace(features=[[unit], [2 * unit]]), budget=1e6, runs=8)
        for unit in (1, 1e-90, 1e90)
    )
    for trial in others:
        for own, expected in zip(trial.measurements, usual.measurements, strict=True):
            assert own.curve.value == pytest.approx(expected.curve.value)


@pytest.mark.parametrize("theta0", [0, 0.001])
def test_runs_do_not_start_where_they_should_end(theta0):
    idle = etd.load("two-state").replace(theta0=[theta0])
    trial = etd.theorem("3.2", idle, radius=1, delta=0.1, stepsize=1e-12, budget=1e5)
    assert trial.settings["theta0"] == [-1] and "theta0" in str(trial)
    assert trial.measurements[0].curve.value[-1] == 1


def test_streamed_statistics_equal_those_of_the_stored_trajectory():
    first, last, m, delta, center = 50, 30_000, 7, 0.1, etd.analyze(LIGHT).theta
    settings = {"stepsize": 0.02, "steps": last, "runs": 3, "burn_in": first, "radius": 10}

    def distance(thetas):
        return np.abs(thetas - center)[..., 0]

    watcher = Watcher(
        [Center("θ*", distance, 0)], delta, m, Window(read_stepsize(0.02), first, last), 3
    )
    pieces = list(stream(LIGHT, skip=first, **settings))
    assert len(pieces) > 1
    for piece in pieces:
        watcher.add(piece)

    theta = etd.simulate(LIGHT, record=list(range(first, last)), **settings).theta
    stretches = np.lib.stride_tricks.sliding_window_view(distance(theta) < delta, m, axis=1)
    means = np.cumsum(theta, axis=1) / np.arange(1, last - first + 1)[:, None]
    expected = [
        (distance(theta) > delta).mean(axis=1),
        distance(theta).mean(axis=1),
        stretches.all(axis=-1).mean(axis=1),
        np.abs(theta[:, -1] - means[:, -2])[:, 0],
    ]
    assert 0.1 < expected[2].mean() < 0.9
    assert pytest.approx(np.array(expected)) == watcher.rows()[:, 0].T


def test_no_event_in_100_runs_has_the_textbook_interval():
    curve = Curve.of_shares("x", [1], np.zeros((100, 1)))
    assert (curve.low[0], curve.high[0]) == (0, pytest.approx(1 - 0.005**0.01))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (3.2, "Theorem 3.2"),
        ("2.1", "Theorem 2.1"),
        ("lemma-2.1", "Lemma 2.1"),
        ("Cor. 3.1", "Corollary 3.1"),
        ("a.1", "Proposition A.1"),
        ("Prop 5.1", "Proposition 5.1"),
    ],
)
def test_names(typed, name):
    assert find(typed) == name


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("9.9", {}, "Theorem 3.2"),
        ("3.2", {"K": 3}, "K has no part"),
        ("3.2", {"stepsize": "1/(1+t)"}, "constant"),
        ("3.1", {"delta": -1}, "delta"),
        ("3.2", {"delta": 1000}, "no run could fail"),
    ],
)
def test_impossible_settings_are_refused_by_name(name, settings, named):
    with pytest.raises(etd.ProblemError, match=named):
        etd.theorem(name, LIGHT, **settings)


def test_the_command(tmp_path):
    done = run("theorem", "3.2", "five-state", "--json", "--plot", tmp_path / "it.svg")
    assert (done.status, done.json["verdict"]) == (0, "supported")
    assert len(done.json["measurements"][0]["curve"]["high"]) == 4
    assert "<svg" in (tmp_path / "it.svg").read_text()
    assert run("theorem", "A.2", "two-state", "--set", "gamma=1").status == 1


def test_the_default_noise_shrinks_with_the_truncated_update():
    """While every trace is cut, the mean update is proportional to K."""
    problem = etd.load("random-walk")
    small, large = (
        etd.theorem("3.8", problem, K=K, budget=1e6, runs=4).settings["perturbation"]
        for K in (0.001, 0.01)
    )
    assert large == pytest.approx(10 * small)


def test_a_first_look_that_finds_no_rest_point_leaves_it_to_the_full_budget(monkeypatch):
    """An eighth of this budget cannot cover so many states."""
    monkeypatch.setattr("etdtheory.comparison.experiment._WORK", 8_000_000)
    problem = etd.garnet(8000, features=2, target="uniform", gamma=0.5, lambda_=0.5)
    assert "too short" in etd.theorem("3.6", problem, K=10, budget=1e6).hypotheses[-1].detail
    assert etd.theorem("3.6", problem, K=10).settings["budget"] == 8_000_000


@pytest.mark.parametrize("name", ["2.3", "lemma-2.1", "3.8"])
@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_a_printed_trial_pickles(name, arithmetic):
    trial = etd.theorem(name, LIGHT, arithmetic=arithmetic, budget=1e5, progress=lambda *_: None)
    text = str(trial)
    copy = pickle.loads(pickle.dumps(trial))
    assert (str(copy), copy.to_dict()) == (text, trial.to_dict())


@pytest.mark.parametrize("name", ["2.2", "3.1", "3.8"])
def test_progress_goes_one_way_to_the_end(name):
    shares = []
    etd.theorem(name, LIGHT, budget=1e6, progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares) and 0.9 < shares[-1] <= 1


@pytest.mark.parametrize("name", ["3.1", "3.2", "3.5", "A.3"])
def test_runs_can_be_stopped_before_their_window_begins(name):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        etd.theorem(name, LIGHT, budget=1e15, progress=interrupt)


def test_running_means_keep_no_matrix_for_each_run():
    problem = etd.garnet(200, features=100, target="uniform", gamma=0.5)
    etd.theorem("2.3", problem, budget=1, runs=4, arithmetic="float")  # Compiles the kernel.
    tracemalloc.start()
    trial = etd.theorem("2.3", problem, budget=1, runs=200, threads=1, arithmetic="float")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "8 random directions" in trial.measurements[0].quantity
    assert peak < 200 * 5 * 100**2 * 8 / 2


def test_running_means_are_those_of_least_squares():
    problem, start = (
        etd.load("collision").replace(lambda_=0.5),
        {"F0": 100, "e0": np.full(6, 100 / 2**0.5)},
    )
    trial = etd.theorem("2.3", problem, budget=BUDGET, runs=4)
    steps = int(trial.measurements[0].curve.x[-1])
    found, truth = etd.least_squares(problem, steps=steps, runs=4, **start), trial.analysis
    errors = [
        np.linalg.norm((means[:, -1] - exact).reshape(4, -1), axis=1).mean() / np.linalg.norm(exact)
        for means, exact in [(found.running_C, truth.C), (found.running_b, truth.b)]
    ]
    # One counts the restarts that the runs made, and the other their known share.
    assert [each.curve.value[-1] for each in trial.measurements[:2]] == pytest.approx(
        errors, abs=2e-3
    )


def test_a_b_of_0_is_measured_against_the_size_of_its_terms():
    tiny, usual = (
        etd.theorem("2.3", chains(EVEN, rewards=(r, -r), features=[[1], [1]]), budget=1e6, runs=8)
        for r in (1e-9, 1)
    )
    assert tiny.measurements[1].curve.value == pytest.approx(usual.measurements[1].curve.value)
    unrewarded = etd.theorem("2.3", chains(EVEN, rewards=(0, 0)), budget=1e6, runs=8)
    assert not any("from b" in each.quantity for each in unrewarded.measurements)
