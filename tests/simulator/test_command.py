import numpy as np
import pytest
from numpy.testing import assert_allclose

import etdtheory as etd
from etdtheory.display.figures import style
from tests.cli.running import run


def simulate(*options):
    return run("simulate", "five-state", "--steps", "2e3", "--runs", 4, *options)


def test_json_has_a_record_for_each_setting():
    found = simulate("--stepsize", "0.01, 0.1/(1+t/10)^0.7", "--radius", "none,2", "--json").json
    settings = [(r["settings"]["radius"], r["settings"]["stepsize"]) for r in found["results"]]
    assert settings == [(r, a) for r in (None, 2) for a in (0.01, "0.1/(1+t/10)^0.7")]
    runs = etd.simulate(etd.load("five-state"), stepsize=0.01, radius=2, steps=2000, runs=4)
    record = found["results"][2]
    assert record["diverged"] == 0
    assert_allclose(record["final"]["mean"], runs.final.mean(axis=0))
    assert_allclose(record["average"]["standard_error"], runs.average.std(axis=0, ddof=1) / 2)


def test_every_option_reaches_the_runs(tmp_path):
    options = "--stepsize 1/100 --truncate trace --K 3 --psi clip --perturbation 0.5 --beta 1/2"
    options += " --lambda 0.25 --theta0 [1,2,3] --e0 1,0,0 --F0 2 --start 4 --burn-in 10"
    options += " --record 5,7 --seed 9 --threads 1"
    files = "--save", tmp_path / "runs.npz", "--save", tmp_path / "runs.csv"
    assert simulate(*options.split(), *files).status == 0
    (saved,) = etd.load_runs(tmp_path / "runs.npz")
    settings = {"truncate": "trace", "K": 3, "psi": "clip", "perturbation": 0.5, "beta": 0.5}
    settings |= {"theta0": [1, 2, 3], "e0": [1, 0, 0], "F0": 2, "start": 4, "burn_in": 10}
    problem = etd.load("five-state").replace(lambda_=0.25)
    runs = etd.simulate(
        problem, stepsize=0.01, steps=2000, runs=4, seed=9, record=[5, 7], **settings
    )
    assert np.array_equal(saved.theta, runs.theta) and np.array_equal(saved.average, runs.average)
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 1 + 4 * 3 * 3


def test_the_report_gives_divergence_and_the_verdict_on_the_stepsize():
    outcome = simulate("--stepsize", "9,1/(1+t)^2")
    assert outcome.status == 0
    assert "4 diverged" in outcome.out.splitlines()[0]
    assert "does not meet Assumption 3.1" in outcome.words


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--stepsize -1", "stepsize"),
        ("--stepsize 0,01", "stepsize: got '0'"),
        ("--stepsize 0.1 --K 2", "K belongs"),
        ("--stepsize 0.1 --algorithm td,sarsa", "sarsa"),
        ("--stepsize 0.1 --save runs.txt", "--save"),
    ],
)
def test_bad_options_exit_with_2(options, words):
    outcome = simulate(*options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_the_figure_has_each_algorithm_with_its_own_ode(tmp_path):
    """TD's C is +1/5 (published) and ETD's −17/5 (computed). θ = 1 has the error √(5/2)."""
    problem = etd.load("two-state").replace(theta0=[1])
    results = etd.sweep(problem, algorithm=["td", "etd"], stepsize=0.001, steps=400, record=5)
    ax = results.plot(style.blank())
    odes = [line.get_ydata() for line in ax.lines if line.get_linestyle() == "--"]
    for ode, C in zip([ode for ode in odes if len(ode)], (1 / 5, -17 / 5), strict=True):
        assert_allclose(ode, np.sqrt(5 / 2) * np.exp(C * results[0].times), rtol=1e-6)
    assert {"TD(λ)", "ETD(λ)"} < {text.get_text() for text in ax.get_legend().get_texts()}
    assert simulate("--stepsize", "9,0.01", "--plot", tmp_path / "runs.svg").status == 0
    assert (tmp_path / "runs.svg").read_text().startswith("<?xml")
