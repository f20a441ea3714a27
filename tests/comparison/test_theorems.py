"""Each result holds where its hypotheses do, and each measurement shows a broken one."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.theorems.catalogue import STATEMENTS, find
from etdtheory.comparison.theorems.measurement import Curve, bounded_by
from etdtheory.comparison.theorems.windows import Watcher, Window
from etdtheory.simulator import read_stepsize, stream
from tests.cli.running import run

BUDGET = 8_000_000


def chains(behavior, target=None, **keys):
    """The action is the next state."""
    moves = np.broadcast_to(np.eye(2), (2, 2, 2))
    keys = {"gamma": 0.5, "features": [[1], [2]]} | keys
    target = target or behavior
    return etd.Problem.from_arrays(moves, [1, 3], target=target, behavior=behavior, **keys)


EVEN = [[0.5, 0.5]] * 2
LIGHT = chains(EVEN, [[0.4, 0.6]] * 2, lambda_=0.5)
UNDISCOUNTED = chains(EVEN, gamma=1, lambda_=0.5)
DIVERGENT_TD = etd.load("two-state"), {"algorithm": "td", "radius": 5}


def verdicts(trial):
    return [measurement.verdict for measurement in trial.measurements]


@pytest.mark.parametrize("name", [name for name in STATEMENTS if not name.startswith("Corollary")])
def test_each_result_is_supported_on_a_light_tailed_problem(name):
    trial = etd.theorem(name, LIGHT, budget=BUDGET)
    assert trial.verdict == "supported", str(trial)
    assert trial.claim in " ".join(str(trial).split())


@pytest.mark.parametrize("name", ["Theorem 2.1", "Theorem 5.1", "Proposition 5.1", "Lemma 2.1"])
@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_the_structure_of_c_without_assumption_2_2(name, arithmetic):
    assert etd.theorem(name, etd.load("baird"), arithmetic=arithmetic).verdict == "supported"


@pytest.mark.parametrize(
    ("name", "problem", "settings"),
    [
        ("Theorem 2.1", etd.load("two-state"), {"algorithm": "td"}),
        ("Theorem 5.1", etd.load("two-state"), {"algorithm": "td"}),
        ("Proposition 5.1", etd.load("two-state"), {"algorithm": "td"}),
        ("Theorem 2.2", chains([[1, 0], [0, 1]]), {}),
        ("Theorem 2.3", chains([[0, 1], [1, 0]], EVEN), {}),
        ("Lemma 2.1", LIGHT, {"radius": 1}),
        ("Theorem 3.1", LIGHT, {"stepsize": "0.001/(1+t)^2"}),
        ("Theorem 3.1", LIGHT, {"stepsize": 0.1}),
        ("Theorem 3.2", LIGHT, {"radius": 1}),
        ("Theorem 3.5", *DIVERGENT_TD),
        ("Theorem 3.7", *DIVERGENT_TD),
        ("Proposition 4.2", UNDISCOUNTED, {}),
        ("Proposition A.1", UNDISCOUNTED, {}),
        ("Proposition A.2", UNDISCOUNTED, {}),
    ],
)
def test_a_broken_hypothesis_shows(name, problem, settings):
    trial = etd.theorem(name, problem, budget=BUDGET / 4, **settings)
    assert trial.verdict == "does not apply"
    assert "not supported" in verdicts(trial), str(trial)


def test_undiscounted_traces_cannot_be_cut_short():
    # F_t = t + 1 here, so 2K steps of memory leave most of it out.
    (error,) = etd.theorem("A.3", UNDISCOUNTED).measurements
    assert error.verdict != "supported" and error.curve.low[-1] > 0.8


def test_heavy_tails_are_not_held_against_a_theorem():
    trial = etd.theorem("2.3", etd.load("baird"), budget=BUDGET)
    assert "not supported" in verdicts(trial)
    assert trial.verdict == "inconclusive" and "variance" in trial.reason


@pytest.mark.parametrize("name", ["4.2", "A.1", "A.3"])
def test_a_mean_that_no_run_meets_is_not_taken_for_small(name):
    # E[F] = 1/(1 − γ) = 100, and all but 1 of it needs an action with a chance of 10⁻⁹.
    rare = chains([[1 - 1e-9, 1e-9]] * 2, [[0, 1]] * 2, gamma=0.99)
    trial = etd.theorem(name, rare, budget=1e6)
    assert trial.verdict == "inconclusive"
    assert "known mean of F" in trial.measurements[0].reason


@pytest.mark.parametrize("name", ["4.2", "A.2", "A.3"])
def test_a_larger_budget_reaches_a_longer_memory(name):
    slow = chains(EVEN, gamma=0.999)
    short, long = (etd.theorem(name, slow, budget=budget, runs=64) for budget in (1e6, 3e8))
    assert short.verdict != "supported" and long.verdict == "supported"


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


@pytest.mark.parametrize("name", ["3.1", "3.2", "3.5", "3.7"])
def test_runs_too_short_to_settle_are_not_held_against_a_theorem(name):
    trial = etd.theorem(name, etd.load("five-state"), budget=1000)
    assert trial.verdict == "inconclusive" and "lasted only" in trial.reason


def test_a_chance_of_1_is_not_flat_while_the_iterates_close_in():
    trial = etd.theorem("3.2", LIGHT, delta=0.01, budget=BUDGET / 4)
    assert trial.verdict == "inconclusive" and "closing in" in trial.measurements[1].reason


def test_a_truncated_ode_that_cycles_is_explained():
    with pytest.raises(etd.NoAnswer, match=r"keeps moving.*etdtheory truncation"):
        etd.theorem("3.4", etd.load("baird"), K=20, budget=BUDGET)


def test_two_attractors_have_two_laws():
    problem, settings = DIVERGENT_TD
    gap = etd.theorem("3.7", problem, budget=BUDGET / 4, **settings).measurements[0]
    assert gap.verdict == "not supported"
    assert gap.curve.value[-1] == pytest.approx(10, rel=0.05)  # the two ends of the ball


def test_too_small_a_k_settles_elsewhere():
    trial = etd.theorem("3.4", LIGHT, K=0.05, delta=0.05, budget=8 * BUDGET)
    assert trial.verdict == "does not apply"
    assert verdicts(trial)[:2] == ["not supported"] * 2
    assert trial.measurements[2].curve.value[-1] < trial.measurements[0].curve.value[-1]
    assert trial.measurements[-1].verdict != "supported"


def test_a_bound_can_be_exceeded_or_say_nothing():
    curve = Curve.computed("x", [1, 2], [3, 3])
    found = [bounded_by("", curve, np.full(2, bound), trivial=5).verdict for bound in (2, 4, 6)]
    assert found == ["not supported", "supported", "inconclusive"]


def test_streamed_statistics_equal_those_of_the_stored_trajectory():
    first, last, m, delta, center = 50, 30_000, 7, 0.1, etd.analyze(LIGHT).theta
    settings = {"stepsize": 0.02, "steps": last, "runs": 3, "burn_in": first, "radius": 10}

    def distance(thetas):
        return np.abs(thetas - center)[..., 0]

    watcher = Watcher(3, [distance], delta, m, Window(read_stepsize(0.02), first, last))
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
        distance(means[:, -m - 1 : -1]).max(axis=1),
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
    problem = etd.garnet(8000, features=2, target="uniform", gamma=0.5)
    with pytest.raises(etd.NoAnswer, match="too short"):
        etd.theorem("3.6", problem, K=10, budget=1e6)
    assert etd.theorem("3.6", problem, K=10).settings["budget"] == 8_000_000
