import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import etdtheory as etd
from etdtheory.simulator import storage
from tests.simulator.problems import two_steps, uneven
from tests.simulator.test_sweep import assert_same


@pytest.fixture(scope="module")
def results():
    return etd.sweep(
        uneven(name='=HYPERLINK("x"),\nθ'),
        lambda_=["1/3", None],
        stepsize=["0.1/k^0.7 for 5*k steps", 50],
        beta=[0.5, 0.25],
        theta0=[[-1], [2]],
        steps=500,
        runs=2,
        seed=2**70,
        record=[0, 10],
    )


def test_npz_loads_back(results, tmp_path):
    assert [runs.diverged.all() for runs in results] == [False, True] * 2
    results.save(tmp_path / "sweep.npz")
    loaded = etd.load_runs(tmp_path / "sweep.npz")
    assert_same(loaded, results)
    assert [runs.problem for runs in loaded] == [runs.problem for runs in results]
    results[0].save(tmp_path / "one.NPZ")
    one = etd.load_runs(tmp_path / "one.NPZ")
    assert_same([one], results[:1])
    assert_array_equal(etd.simulate(one.problem, **one.settings.to_dict()).final, one.final)


def test_format_1_still_opens():
    """Written by release 0.1.0. With α = 1 and one state, θ goes to 1 + θ/2: 0, 1, 3/2, 7/4."""
    runs = etd.load_runs(Path(__file__).with_name("runs-format-1.npz"))
    assert runs.theta.ravel().tolist() == [0, 1, 1.5, 1.75]
    assert (runs.settings.algorithm.name, runs.problem.gamma.floats.tolist()) == ("td", [0.5])
    assert runs.clock == "transitions"


def test_episodic_runs_in_format_1_open_whole_and_say_their_clock(tmp_path):
    """Written by release 0.1.0. TD with α = 1 went a, b, end, a, b, end, in six of its steps."""
    old = etd.load_runs(Path(__file__).with_name("episodic-runs-format-1.npz"))
    old.save(tmp_path / "again.npz")
    for sweep in old, etd.load_runs(tmp_path / "again.npz"):
        runs = sweep[0]
        assert runs.theta[0].tolist() == [[0, 0]] * 2 + [[0, 1]] * 2 + [[0.5, 1]] * 3
        assert (len(sweep), runs.problem, runs.times[-1]) == (2, two_steps(), 6)
        assert (runs.clock, runs.episodes) == ("transitions and restarts", None)
        assert runs.to_dict()["results"][0]["clock"] == runs.clock
        assert "restart after each episode counts as a step" in " ".join(str(sweep).split())
    old.save(tmp_path / "old.csv")
    assert ",transitions and restarts," in (tmp_path / "old.csv").read_text(encoding="utf-8")


def test_format_2_still_opens():
    """The same settings, where six steps are three episodes."""
    runs = etd.load_runs(Path(__file__).with_name("episodic-runs-format-2.npz"))[0]
    assert runs.theta[0].tolist() == [[0, 0]] * 2 + [[0, 1]] + [[0.5, 1]] * 4
    assert (runs.clock, runs.episodes.tolist(), runs.times[-1]) == ("transitions", [3], 9)
    assert runs.problem == two_steps()


def test_format_2_with_a_users_algorithm_still_opens():
    """ETD with w = 1/2 and α = 1. In b, F = 3/2 and δ = 1. Back in a, F = 1 and δ = 3/8."""
    runs = etd.load_runs(Path(__file__).with_name("own-algorithm-runs-format-2.npz"))
    assert runs.settings.label == "halved"
    assert runs.theta[0, :4].tolist() == [[0, 0], [0, 0], [0, 3 / 4], [3 / 16, 3 / 4]]
    assert_same([etd.simulate(runs.problem, **runs.settings.to_dict())], [runs])


def test_csv_is_tidy_exact_and_inert(results, tmp_path):
    results.save(tmp_path / "sweep.csv")
    with (tmp_path / "sweep.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4 * 2 * 3
    assert {row["problem"] for row in rows} == {"'" + results[0].problem.name}
    row = rows[5]
    assert [row[key] for key in ("setting", "run", "step", "feature")] == ["0", "1", "500", "0"]
    assert float(row["theta"]) == results[0].final[1, 0]
    assert float(rows[4]["average"]) == results[0].averages[1, 1, 0]
    assert (row["seed"], row["version"]) == (str(2**70), etd.__version__)
    assert (row["stepsize"], row["lambda"], row["theta0"]) == (
        "0.1/k^0.7 for 5*k steps",
        "1/3",
        "[2.0]",
    )
    assert [rows[-1][key] for key in ("stepsize", "diverged", "theta")] == ["50.0", "1", ""]


def test_a_failed_save_leaves_the_old_file(results, tmp_path, monkeypatch):
    def fail(value):
        raise KeyboardInterrupt

    (tmp_path / "runs.csv").write_text("old")
    monkeypatch.setattr(storage, "_number", fail)
    with pytest.raises(KeyboardInterrupt):
        results.save(tmp_path / "runs.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("runs.csv", "old")]
    with pytest.raises(etd.ProblemError, match=r"\.npz or \.csv"):
        results.save(tmp_path / "runs.txt")


def as_header(data):
    return np.frombuffer(json.dumps(data).encode(), np.uint8)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"runs": as_header({"format": 3})}, "format is 3.*Upgrade"),
        ({"runs": as_header([1])}, "damaged"),
        ({"runs": None}, "no saved runs"),
        ({"final": None}, "damaged"),
        ({"theta": np.zeros(3)}, "theta does not fit"),
        ({"theta": np.array([{}])}, "pickled"),
    ],
)
def test_other_files_are_refused(results, tmp_path, changes, words):
    results.save(tmp_path / "good.npz")
    with np.load(tmp_path / "good.npz") as good:
        arrays = {
            name: array for name, array in (dict(good) | changes).items() if array is not None
        }
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(etd.ProblemError, match=f"bad.npz: .*{words}"):
        etd.load_runs(tmp_path / "bad.npz")
