"""What a sweep says of its settings, and how `verify` takes one that the command line saved."""

import pytest

import etdtheory as etd
from tests.cli.running import run

SHORT = "--stepsize", "0.001", "--steps", "1000", "--runs", "8"


@pytest.mark.parametrize("algorithms", ["abtd", "td,abtd"])
def test_runs_say_once_that_abtd_ignores_lambda(algorithms):
    done = run("simulate", "five-state", "--algorithm", algorithms, "--set", "lambda=0.5", *SHORT)
    assert done.words.count("ignores λ") == 1 and "With unconstrained" not in done.words


def test_verify_takes_a_saved_sweep_of_one_setting(tmp_path):
    problem, path = etd.load("five-state"), tmp_path / "runs.npz"
    run("simulate", "five-state", *SHORT, "--save", str(path))
    saved = etd.load_runs(path)
    whole, picked = (etd.verify(problem, runs=x, budget=1e5).to_dict() for x in (saved, saved[0]))
    assert whole == picked
    with pytest.raises(etd.ProblemError, match=r"sweep of 2 settings.*runs\[0\]"):
        etd.verify(problem, runs=etd.sweep(problem, stepsize=[0.1, 0.01], steps=10))
