"""Tables of radii."""

import csv
import re
from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from tests.cli.running import run
from tests.display.test_renderers import compile_latex, needs_latex

GRID = ["radius", "five-state", "--over", "lambda=0,1/3", "--over", "gamma=0.5,0.9,1"]
GRID += ["--algorithm", "etd,td"]


def test_each_row_is_what_check_gives():
    rows = run(*GRID, "--json").json["rows"]
    assert len(rows) == 12 and [rows[4][key] for key in ("lambda", "gamma")] == [1 / 3, 0.9]
    for row in rows:
        rates = {"lambda_": Fraction(1, 3) if row["lambda"] else 0, "gamma": row["gamma"]}
        alone = etd.analyze(etd.load("five-state", **rates), row["algorithm"])
        assert row["radius"] == vars(alone.radius)
        assert row["assumptions_hold"] is (row["gamma"] < 1)


def test_the_known_threshold_is_rounded_up_in_every_form(tmp_path):
    # |b|/c is 7.04659035, which is nearer to 7.04659.
    assert "7.04660" in run("radius", "five-state", "--save", tmp_path / "t.csv").out
    assert "7.04660" in run("radius", "five-state", "--latex").out
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert 7.04659034 < float(row["lemma"]) < 7.04659036 and row["stable"] == ""


def test_no_number_in_the_text_is_below_its_bound_or_broken():
    rows = [row for row in run(*GRID, "--json").json["rows"] if row["algorithm"] == "etd"]
    text = run(*GRID).out
    lines = [line.split() for line in text.splitlines() if re.match(r" +\d", line)]
    assert len(lines) == 12 and "2.1 fails" in text and "γ differed between states" in text
    for row, cells in zip(rows, lines, strict=False):
        for name, cell in zip(["solution", "no_reflection", "lemma"], cells[3:6], strict=True):
            bound = row["radius"][name]
            assert cell == "-" if bound is None else bound <= float(cell) < bound * 1.00001


def test_parameters_and_an_algorithms_numbers():
    # By hand: ETD(0,β) is definite on two states iff β > 1/3, and TD iff γ < 5/6.
    over = {"β": np.array([0.3, 0.4]), "gamma": ["9/10"]}
    rows = etd.radius_table(etd.load("two-state"), over, ["etd", "td"]).to_dict()["rows"]
    found = [(row["beta"], row["definite"]) for row in rows]
    assert found == [
        (0.3, False),
        (0.4, True),
        (None, False),
    ]
    rows = run("radius", "kolter", "--over=p=0.5,0.7", "--over=algorithm=td", "--json").json["rows"]
    assert rows[1]["radius"]["solution"] == pytest.approx(1.311059, abs=1e-6)


def test_a_parameter_cannot_take_the_place_of_a_result():
    problem = etd.load("five-state").replace(parameters={"c": {"value": 1}}, interest="c")
    (row,) = etd.radius_table(problem, {"c": [2]}).to_dict()["rows"]
    assert (row["parameter_c"], row["c"]) == (2, pytest.approx(2 * 0.441113, rel=1e-5))


def test_an_uncovered_target_has_no_radii():
    keys = {"target": [0, 1], "behavior": [1, 0], "features": [[1]], "gamma": 0.5}
    (row,) = etd.radius_table(etd.Problem.from_arrays([[[1], [1]]], [[1, 2]], **keys)).rows
    assert set(vars(row.radius).values()) == {None}


def test_a_users_name_is_no_formula_in_a_spreadsheet(tmp_path):
    etd.radius_table(etd.load("kolter"), algorithm=etd.Algorithm("=1+1")).save(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1].startswith("'=1+1,")


@needs_latex
def test_a_long_latex_table_compiles(tmp_path):
    values = ",".join(f"{k}/37" for k in range(35))
    source = run("radius", "kolter", "--over", f"lambda={values}", "--latex").out
    assert source.count(r"\begin{tabular}") == 2
    compile_latex(source, tmp_path)


@pytest.mark.parametrize("over", [None, {"lambda": [0.5, 0], "beta": [0.9]}, {"beta": [0.9, 0]}])
def test_the_figure_has_a_panel_for_each_threshold(over):
    table = etd.radius_table(etd.load("five-state"), over, ["etd", "td"])
    panels = table.plot().figure.axes
    assert [ax.get_title("left") for ax in panels][:3] == ["|θ*|", "no reflection", "|b|/c"]
    drawn = {y for line in panels[0].lines for y in line.get_ydata()}
    assert drawn >= {row.radius.solution for row in table.rows} - {None}


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "PROBLEM"),
        ("kolter --over lamda=0", 2, "Did you mean 'lambda'"),
        ("kolter --over lambda", 2, "lambda=0,0.5,0.9"),
        ("kolter --over lambda=0,2", 2, "from 0 to 1"),
        ("kolter --over lambda=0 --set lambda=1", 2, "twice"),
        ("kolter --over beta=0 --beta 0.5", 2, "both be given and vary"),
        ("kolter --latex --json", 2, "one of them"),
        ("kolter --save table.txt", 2, ".csv"),
        ("kolter --algorithm etd,tdc", 1, "TDC"),
    ],
)
def test_refusals(line, status, message):
    done = run("radius", *line.split())
    assert (done.status, done.out) == (status, "") and message in done.err


def test_a_huge_grid_is_refused_at_once():
    with pytest.raises(etd.ProblemError, match="40,000 rows"):
        etd.radius_table(etd.load("kolter"), dict.fromkeys(("gamma", "lambda"), [0.5] * 200))


def test_a_grid_of_discounts_serves_any_file_that_has_none(tmp_path):
    (tmp_path / "chain.tsv").write_text("from\tto\tp\treward\n0\t0\t1\t1\n")
    np.savez(tmp_path / "chain.npz", target_chain=[[1]], behavior_chain=[[1]], R=[1], features=[1])
    for name in "chain.tsv", "chain.npz":
        rows = run("radius", tmp_path / name, "--over", "gamma=0.5,0.75", "--json").json["rows"]
        # The one state's value is 1/(1 − γ).
        assert [row["radius"]["solution"] for row in rows] == pytest.approx([2, 4])
