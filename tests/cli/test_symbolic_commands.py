import json
import shutil
import subprocess
from math import isnan

import pytest
import sympy as sp

import etdtheory as etd
from etdtheory.display import describe, latex
from tests.cli.running import run
from tests.parametric import UNIT, two_state
from tests.random_problems import random_problem


def test_check_has_the_keys_of_a_numeric_check():
    numeric, symbolic = (
        run("check", "kolter", "--json"),
        run("check", "kolter", "--symbolic", "--json"),
    )
    assert (symbolic.status, symbolic.json["arithmetic"]) == (0, "symbolic")
    for key in ("states", "assumptions", "definiteness", "stable", "stationary", "emphasis"):
        assert symbolic.json[key] == numeric.json[key]
    for key in ("values", "C", "b", "theta", "c", "radius", "error_bounds"):
        assert symbolic.json[key] == numeric.json[key]


def test_a_parameter_that_is_set_stays_fixed():
    exact = run("matrices", "kolter", "--symbolic", "--set", "eps=0", "--json").json["exact"]
    assert sp.sympify(exact["emphasis"][0]).free_symbols == {sp.Symbol("p")}
    assert exact["theta"] == ["1"]


def test_sympy_reads_the_json_of_a_problem_with_awkward_names(tmp_path):
    keys = {"target_chain": [[1]], "behavior_chain": [[1]], "gamma": "S", "lambda": "lambda"}
    keys |= {"R": ["E"], "features": [1], "parameters": dict.fromkeys(["S", "E", "lambda"], UNIT)}
    (tmp_path / "p.json").write_text(json.dumps(keys))
    exact = run("matrices", tmp_path / "p.json", "--symbolic", "--json").json["exact"]
    S, E, lambda_ = sp.symbols("S E lambda")
    assert sp.sympify(exact["r_lambda"][0]) == E / (1 - S * lambda_)


def test_reports():
    assert "θ* = (182241 - 8282·p" in run("check", "kolter", "--symbolic").words
    assert (
        "γ·(1 - λ)/(1 - γ·λ)"
        in run("matrices", "two-state", "--symbol=gamma", "--symbol=lambda").out
    )
    assert "add --symbol lambda" in run("check", "two-state", "--symbolic").words
    assert run("check", "baird", "--symbol", "gamma").status == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_latex_compiles_with_short_and_long_formulas(tmp_path):
    odd = two_state(name="_a_1", gamma="_a_1^2", lambda_="_a_1^2*2", target=["_a_1", "1 - _a_1"])
    results = [
        etd.closed_forms(odd).matrices(),
        etd.closed_forms(etd.load("kolter"), "td"),
        etd.closed_forms(random_problem(0, 6), symbols="gamma").matrices(),
    ]
    document = [block for result in results for block in describe(result)]
    (tmp_path / "forms.tex").write_text(latex.render(document))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "forms.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


def test_scan():
    found = run("scan", "two-state", "--over", "beta", "--json").json
    assert found["definite"] == found["stable"] == [[1 / 3, 1]]
    assert found["exact"]["finite_variance"] == [
        {"from": "0", "to": "sqrt(2)/2", "from_closed": True, "to_closed": False}
    ]
    words = run("scan", "two-state", "--over", "beta", "--from", "1/4", "--to", "0.9").words
    assert "negative definite (1/3, 9/10]" in words and "finite variance [1/4, 1/√2)" in words
    assert run("scan", "two-state", "--over", "p").status == 2


def test_the_figure_shades_the_exact_intervals(tmp_path):
    result = etd.scan(etd.load("kolter"), "p", algorithm="td")
    theta = result.plot().figure.axes[1]
    shade = theta.patches[-1]
    assert [shade.get_x(), shade.get_x() + shade.get_width()] == list(result.definite[0])
    curve = dict(theta.lines[0].get_xydata().tolist())
    assert curve[0.7] == pytest.approx(1.311059, abs=1e-6)
    assert run("scan", "two-state", "--over=gamma", "--plot", tmp_path / "a.svg").status == 0
    assert (tmp_path / "a.svg").stat().st_size > 10_000


@pytest.mark.parametrize("behavior", ["[1, 0]", "[[1, 0], [0, 1]]", "[[0, 1], [1, 0]]"])
def test_a_scan_leads_with_an_assumption_that_fails_throughout(behavior):
    outcome = run("scan", "two-state", "--over=lambda", "--set", f"behavior={behavior}")
    assert outcome.out.startswith("Assumption 2.1 fails for every λ")


def test_a_scan_does_not_pass_off_the_follow_on_trace_for_both():
    # Under TD(1), e is multiplied by 1.8 with chance 1/2, so its second moment grows by 1.62.
    assert "eligibility trace" in run("scan", "two-state", "--over=lambda", "--algorithm=td").words
    assert "eligibility trace" not in run("scan", "two-state", "--over=lambda").words


def test_curves_are_not_joined_where_the_rank_drops():
    # At λ = 1 only the state of interest is emphasized, and θ*[1] jumps from 3/2 to 0.
    theta = etd.scan(etd.load("interest"), "lambda").plot().figure.axes[1]
    before, gap, at_one = theta.lines[1].get_ydata()[-3:]
    assert before == pytest.approx(1.5, abs=0.01) and isnan(gap) and at_one == 0


def test_arrays_with_one_pole_are_named_together():
    # One state with reward 1 has m = v = θ* = 1/(1 − γ), and b = m.
    loop = etd.Problem.from_arrays([[[1]]], 1, target=[1], behavior=[1], features=[[1]], gamma=0)
    assert "m, v, b and θ* divide by 0" in str(etd.closed_forms(loop, symbols="gamma"))
