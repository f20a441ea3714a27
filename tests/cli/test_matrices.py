"""Two-state's m is from Sutton, Mahmood and White; its C was computed in exact arithmetic."""

import json

import numpy as np

from tests.cli.running import run
from tests.display.test_renderers import compile_latex, needs_latex


def test_text_and_json():
    words = run("matrices", "two-state").words
    assert "(2.9) (1/2, 19/2)" in words
    assert "(2.10) -17/5" in words
    exact = run("matrices", "two-state", "--json").json["exact"]
    assert exact["P_lambda"] == [["0", "9/10"], ["0", "9/10"]]


@needs_latex
def test_latex_compiles(tmp_path):
    source = run("matrices", "boyan", "--set", "lambda=1/3", "--latex").out
    assert r"P^{\lambda} = \begin{bmatrix}" in source
    compile_latex(source, tmp_path)


def test_without_assumption_2_1_there_is_no_answer():
    outcome = run("matrices", "two-state", "--set", "gamma=1")
    assert (outcome.status, outcome.out) == (1, "")
    assert "Assumption 2.1 fails" in outcome.err


def test_a_large_problem_is_summarised(tmp_path):
    ring = ((np.roll(np.eye(60), 1, 1) + np.eye(60)) / 2).tolist()
    keys = {"target_chain": ring, "behavior_chain": ring, "R": 1, "gamma": 0.5}
    path = tmp_path / "ring.json"
    path.write_text(json.dumps(keys | {"features": "tabular"}))
    assert "60 × 60, cut short" in run("matrices", path).out
    report = run("check", path)
    assert len(report.out.splitlines()) < 40
    assert "true value v about 2 everywhere" in report.words
