"""`compare` as people use it: the grid, bad input, the command, the file and the figure."""

import csv
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import etdtheory as etd
from tests.cli.running import run
from tests.comparison.compare import literal
from tests.comparison.compare.literal import COLLISION, draw, own_td

TINY = {"steps": 50, "runs": 2}


@pytest.mark.parametrize("scale", [1e-3, 1, 50])
def test_the_default_stepsizes_bracket_the_best_at_any_scale_of_the_features(scale):
    problem = COLLISION.replace(features=scale * COLLISION.array("features")[:8], lambda_=0.3)
    study = etd.compare(problem, steps=2000, runs=3)
    assert study.algorithms == ["td", "etd", "vtrace", "tdrc"]
    assert {row.lambda_ for row in study.table} == {0, 0.3, 0.5, 0.9}
    # TDRC pulls h to 0 at the rate α, whatever the features, so it does depend on their scale.
    assert all(each.edge is None and each.area < study.start_error / 3 for each in study.best[:3])


def test_alternatives_are_tuned_within_one_algorithm():
    algorithms = ["tdrc(eta=1/4|1|4)", "abtd(xi=0|2)", "etd(beta=0|0.5, ceiling=1|2)"]
    study = etd.compare(COLLISION, algorithms, stepsize=0.05, lambda_=[0, 1, 1.0], **TINY)
    assert np.bincount([row.entry for row in study.table]).tolist() == [6, 2, 8]
    for row in study.table[::3]:
        (alone,) = etd.compare(
            COLLISION, row.algorithm, stepsize=0.05, lambda_=[row.lambda_], **TINY
        ).table
        assert alone.area == row.area
    assert study.best[1].lambda_ is None


def test_every_setting_has_a_name_of_its_own():
    slow = etd.Algorithm("mine", update=lambda pi, mu: pi / mu / 2)
    algorithms = ["abtd(xi=0 | 1)", "abtd(xi=0)", etd.Algorithm("mine"), slow, "etd"]
    study = etd.compare(COLLISION, algorithms, stepsize=0.05, lambda_="1/3", steps=200, runs=2)
    names = ["abtd(xi=0)", "abtd(xi=1)", "abtd(xi=0) (2)", "mine", "mine (2)", "etd"]
    assert [row.algorithm for row in study.table] == names
    assert study.table[3].area == study.table[5].area != study.table[4].area
    assert "0.3333333" not in str(study)


def test_a_lambda_for_each_state_and_a_schedule_are_settings_too(tmp_path):
    problem = COLLISION.replace(lambda_=[0, 1] * 4)
    study = etd.compare(problem, "td", stepsize=["1/(9+t)", 0.001], **TINY)
    assert [row.lambda_ for row in study.table[::2]] == [[0, 1] * 4, 0, 0.5, 0.9]
    assert isinstance(study.best[0].stepsize, str) and study.best[0].stepsize in str(study)
    study.save(tmp_path / "t.csv")
    assert study.plot().lines


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"features": np.ones((8, 6))}, "runs × states × n"),
        ({"features": np.ones((3, 8, 6))}, "got 3 matrices, expected one for each of 2 runs"),
        ({"features": np.ones((2, 7, 6))}, "Run 0: features"),
        ({"features": [np.ones((8, 6)), np.ones((8, 5))]}, "run 1 has 5"),
        ({"features": np.full((2, 8, 6), np.nan)}, "Run 0: features"),
        ({"features": lambda rng: None}, "a matrix with a row for each state"),
        ({"algorithm": []}, "at least one value"),
        ({"algorithm": [3]}, "an Algorithm, or a learner"),
        ({"algorithm": "tdc(eta=1|)"}, "options with names and values"),
        ({"algorithm": "tdc", "radius": 3}, "TDC"),
        ({"algorithm": "td", "beta": 0.5}, "beta belongs"),
        ({"algorithm": own_td, "stepsize": "1/(t+9)"}, "a constant"),
        ({"algorithm": lambda steps, theta, alpha: [theta]}, "yielded 1 time for 50 steps"),
        ({"algorithm": lambda steps, theta, alpha: (theta for _ in range(51))}, "more than 50"),
        ({"stepsize": np.linspace(0.1, 1, 10**4)}, "may have 100,000"),
        ({"lambda_": [0, 2]}, "lambda"),
        ({"features": np.full((2, 8, 6), 1e-100)}, "no default suits"),
        ({"steps": 0}, "steps"),
        ({"every": 51}, "every"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises((etd.ProblemError, etd.NoAnswer), match=message):
        etd.compare(COLLISION, **TINY | settings)


@pytest.mark.parametrize("name", ["collision", "random-walk"])
def test_the_problems_own_features_for_each_run_change_nothing(name):
    problem, grid = etd.load(name), {"algorithm": "etd", "stepsize": 0.01, **TINY}
    given = etd.compare(problem, features=[problem.array("features")] * 2, **grid)
    assert given.table == etd.compare(problem, **grid).table


def test_with_many_features_a_long_run_is_measured_at_gaps_and_says_so():
    problem = etd.garnet(states=100, actions=2, branching=3, features=64, seed=0)
    grid = {"algorithm": "td", "lambda_": 0, "stepsize": 1e-4, "steps": 20_000, "runs": 1}
    spaced, each_step = etd.compare(problem, **grid), etd.compare(problem, every=1, **grid)
    assert "one step in 2:" in " ".join(str(spaced).split())
    assert spaced.table[0].area == pytest.approx(each_step.table[0].area, rel=1e-3)


@pytest.mark.parametrize("unlucky, words", [(0, "in 1 of 2"), (2, "diverged in fresh ones")])
def test_a_setting_that_diverged_in_any_run_never_leads(unlucky, words):
    calls = count()

    def flaky(steps, theta, stepsize):
        overflows = next(calls) == unlucky
        for each in own_td(steps, theta, stepsize):
            yield each * 10.0 ** (400 * overflows)

    study = etd.compare(COLLISION, [flaky, "td"], stepsize=0.1, lambda_=0, **TINY)
    assert study.best[0].diverged == 1 and study.leader is study.best[1]
    assert words in " ".join(str(study).split())


@pytest.mark.parametrize(
    "fresh, words",
    [
        (0.1, "That setting is not reliable"),
        (1e3, "none of the chosen settings does better on fresh runs"),
        (np.nan, "the chosen settings diverged on fresh runs"),
    ],
)
def test_a_choice_that_fails_on_fresh_runs_is_no_verdict_on_the_algorithm(fresh, words):
    misses = iter([0.01, 0.01, fresh, fresh])

    def lucky(steps, theta, stepsize):
        return np.tile(literal.VALUES + next(misses), (len(steps), 1))

    study = etd.compare(COLLISION.replace(features=np.eye(8)), lucky, stepsize=1, lambda_=0, **TINY)
    text = " ".join(str(study).split())
    assert study.best[0].relapsed and words in text and "area of 0.01 in the first runs" in text


def test_all_is_every_algorithm_that_can_have_the_ball():
    study = etd.compare(COLLISION, ["all", own_td], stepsize=0.1, radius=9, **TINY)
    assert sorted(study.algorithms) == ["abtd", "etd", "own_td", "td", "tree-backup", "vtrace"]


def test_without_true_values_there_is_no_answer():
    with pytest.raises(etd.NoAnswer, match="No error can be measured"):
        etd.compare(etd.load("two-state").replace(gamma=1), **TINY)


def test_the_command_prints_saves_and_draws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    features = [draw(np.random.default_rng(run)) for run in range(3)]
    np.save("draws.npy", features)
    Path("mine.py").write_text(
        Path(literal.__file__).read_text(encoding="utf-8")
        + "def loud(*given):\n    print('hello')\n    return own_td(*given)\n"
        + "odd = etd.Algorithm('=1+1')\n",
        encoding="utf-8",
    )
    line = """compare collision --algorithm tdrc(eta=1|4),mine.py:loud,mine.py:odd --steps 100
        --stepsize 1/32,50 --lambda 0,1/3 --run-features draws.npy --set name=@home"""
    done = run(*line.split(), "--json", "--save", "table.csv", "--plot", "figure.png")
    grid = {"stepsize": [1 / 32, 50], "lambda_": [0, "1/3"], "steps": 100, "features": features}
    study = etd.compare(COLLISION, "tdrc(eta=1|4)", **grid)
    assert done.json["table"][:8] == study.to_dict()["table"]
    assert Path("figure.png").stat().st_size > 10_000
    with open("table.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["area"]) if row["area"] else None for row in rows] == [
        row["area"] for row in done.json["table"]
    ]
    assert [float(row["fresh_area"]) for row in rows if row["best"] == "1"] == [
        each["area"] for each in done.json["best"]
    ]
    assert (rows[-1]["algorithm"], rows[-1]["problem"]) == ("'=1+1", "'@home")
    assert int(rows[-1]["diverged"]) == done.json["table"][-1]["diverged"] > 0
    np.savetxt("phi.csv", features[0], delimiter=",")
    assert "replace the input" in run(*line.split(), "--features=phi.csv", "--save=phi.csv").err


def test_the_figure_has_a_line_for_each_lambda_and_marks_what_diverged():
    study = etd.compare(COLLISION, ["td", "etd"], stepsize=[0.01, 0.1, 99], lambda_=[0, 1], **TINY)
    td, _, curves = study.plot().figure.axes
    lines = {line.get_label(): line for line in td.lines}
    assert lines["λ = 1"].get_ydata()[:2].tolist() == [row.area for row in study.table[3:5]]
    assert [list(x.get_xdata()) for x in td.lines if x.get_marker() == "x"] == [[99], [99], []]
    assert curves.lines[0].get_ydata().tolist() == [study.start_error, *study.best[0].curve]
    words = " ".join(str(study).split())
    assert "2 of 6" in words and "<table" in study._repr_html_()


def test_it_warns_of_the_algorithms_whose_traces_have_infinite_variance():
    # On two states, E[F²] is carried by γ²ρ²μ = 0.81 · 4 / 2 > 1. With λ = 0, TD's trace is φ.
    study = etd.compare(etd.load("two-state"), ["td", "etd", "tdc"], lambda_=0, **TINY)
    assert [each.infinite_variance for each in study.best] == [False, True, False]
    assert "The traces of etd have infinite variance" in " ".join(str(study).split())
    assert "infinite variance" not in str(etd.compare(etd.load("five-state"), ["etd"], **TINY))


def test_a_far_larger_error_is_not_called_a_tie_when_its_interval_is_wide():
    study = etd.compare(COLLISION, ["td", "etd"], stepsize=1e-3, lambda_=1, steps=500)
    (other,) = [each for each in study.best if each is not study.leader]
    wide = replace(other, area=36.0, gap=35.0, gap_interval=(-71.0, 140.0))
    words = " ".join(str(replace(study, best=[study.leader, wide])).split())
    assert f"error of {other.algorithm} is over twice that" in words and "cannot tell" not in words


def test_it_says_when_the_grid_is_too_short_or_the_runs_cannot_tell():
    study = etd.compare(COLLISION, ["td", "etd"], stepsize=[1e-4, 1e-3], lambda_=1, steps=500)
    words = " ".join(str(study).split())
    assert "cannot tell it from etd" in words and "the largest that was tried" in words
