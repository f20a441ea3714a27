"""Every command and function either takes a gradient method, or refuses it by name."""

import pickle

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.simulator import TraceSettings, mean_update
from tests.cli.running import run
from tests.gradient import METHODS

REFUSAL = r"TDC\(λ\) with (η = 4|a free η)"
TDC = {"algorithm": "tdc(eta=4)"}
SHORT = {"stepsize": 0.01, "steps": 50, "runs": 2}


@pytest.mark.parametrize(
    "words",
    [
        "limit",
        "noise",
        "radius",
        "verify",
        "truncation",
        "theorem 3.1",
        "scan --over gamma",
        "check --symbol gamma",
        "check --truncate trace --K 2",
        "check --perturbation 1",
        "check --radius 3",
        "check --latex",
        "matrices --symbol gamma",
        "matrices --truncate trace --K 2",
        "simulate --stepsize 0.1 --radius 5",
        "simulate --stepsize 0.1 --truncate increment --K 2",
        "simulate --stepsize 0.1 --perturbation 1",
    ],
)
def test_a_command_that_has_no_answer_names_the_method(words):
    done = run(*words.split(), "five-state", "--algorithm", "tdc(eta=4)")
    assert done.status != 0 and "TDC(λ) with η = 4 is a gradient method" in done.err


def test_no_certificate_is_written(tmp_path):
    done = run(
        "check", "two-state", "--algorithm", "htd", "--certificate", str(tmp_path / "c.json")
    )
    assert "no certificate for HTD(λ)" in done.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "call",
    [
        lambda problem: etd.noise(problem, **TDC),
        lambda problem: etd.radius_table(problem, **TDC),
        lambda problem: etd.guarantees(etd.analyze(problem, **TDC), 5),
        lambda problem: etd.verify(problem, **TDC),
        lambda problem: etd.truncation(problem, **TDC),
        lambda problem: etd.theorem("2.1", problem, **TDC),
        lambda problem: etd.scan(problem, over="eta", **TDC),
        lambda problem: etd.closed_forms(problem, **TDC),
        lambda problem: etd.least_squares(problem, **TDC),
        lambda problem: etd.least_squares(problem, reweighted=True, **TDC),
        lambda problem: etd.sweep(problem, algorithm=["td", "tdc(eta=4)"], radius=5, **SHORT),
        lambda problem: etd.replay(problem, [0, 1], [1], stepsize=0.1, radius=5, **TDC),
        lambda problem: mean_update(
            problem, TraceSettings(algorithm=etd.analyze(problem, **TDC).algorithm), np.eye(1)
        ),
        lambda problem: etd.analyze(problem, **TDC).limit_set(5),
        lambda problem: etd.analyze(problem, **TDC).radius,
        lambda problem: etd.analyze(problem, **TDC).c,
        lambda problem: etd.analyze(problem, **TDC).traces,
    ],
)
def test_a_function_that_has_no_answer_names_the_method(call):
    with pytest.raises(etd.NoAnswer, match=REFUSAL):
        call(etd.load("two-state"))


def test_its_runs_are_saved_and_drawn_as_its_own_and_never_verified_as_another(tmp_path):
    problem = etd.load("five-state")
    runs = etd.simulate(problem, **TDC, **SHORT)
    runs.save(tmp_path / "runs.npz")
    loaded = etd.load_runs(tmp_path / "runs.npz")
    assert loaded.settings == runs.settings and str(loaded.settings.algorithm) == "tdc(eta=4)"
    assert (etd.simulate(problem, **loaded.settings.to_dict()).final == runs.final).all()
    assert "TDC(λ) with η = 4" in loaded.plot().get_title(loc="left")
    with pytest.raises(etd.ProblemError, match=r"they are of TDC\(λ\)"):
        etd.verify(problem, runs=loaded, algorithm="td")


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_check_and_matrices_speak_of_the_method(name, arithmetic):
    options = "random-walk", "--algorithm", f"{name}(eta=2)", "--arithmetic", arithmetic
    checked, shown = run("check", *options, "--json").json, run("matrices", *options, "--json").json
    assert checked["algorithm"] == shown["algorithm"] == f"{name}(eta=2)"
    assert checked["stable"] and "radius" not in checked and np.shape(shown["A"]) == (10, 10)
    assert np.allclose(checked["theta"], np.arange(1, 6) / 6)
    assert "with η = 2 leads to one solution" in run("check", *options).words[:120]
    assert "with η = 2" in run("matrices", *options).words[:120]


def test_the_analysis_is_drawn_shown_and_pickled():
    found = etd.analyze(etd.load("two-state"), "tdrc")
    assert len(found.plot().lines[-1].get_xdata()) == 2
    assert "TDRC(λ) with η = 1 is not stable" in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_eta_is_above_zero():
    with pytest.raises(etd.ProblemError, match=r"eta: got 0.*above 0"):
        etd.simulate(etd.load("two-state"), algorithm="tdc(eta=0)", **SHORT)
