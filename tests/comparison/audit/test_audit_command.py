"""The command, and the two files that serve a program in another language."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import pytest

from tests.cli.running import run
from tests.comparison.audit.learners import INSIDE, edited, right

M_IS_F = {"M = lam * i + (1 - lam) * F": "M = F"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def program(mine, *options, with_start=False, restarts=True):
    """Knows only the file of steps, and gives a table with the problem, the step and θ."""
    assert run("audit", "--write", "steps.csv", *options).status == 0
    rows, theta = [], None
    for number, table in pandas.read_csv("steps.csv").groupby("problem"):
        steps = [
            SimpleNamespace(
                **row,
                lambda_=row["lambda"],
                **{
                    x: np.array([row[f"{x}_{k}"] for k in "123"])
                    for x in ("phi", "next_phi", "theta0")
                },
            )
            for row in table.to_dict("records")
        ]
        start = steps[0].theta0 if restarts or theta is None else theta
        rows += [[number, -1, *start]] * with_start
        for t, theta in enumerate(mine(steps, start, steps[0].stepsize)):
            rows.append([number, t, *theta])
    return pandas.DataFrame(rows, columns=["run", "step", "a", "b", "c"])


def read(*options):
    return run("audit", "--read", "thetas.csv", "--json", *options)


def plain(table, digits="%.17g", **more):
    np.savetxt("thetas.csv", table[["a", "b", "c"]], digits, **{"delimiter": ","} | more)


FORMS = {
    "bare": plain,
    "six digits": lambda table: plain(table, "%g"),
    "five digits": lambda table: plain(table, "%.5g"),
    "four decimals": lambda table: plain(table, "%.4f", delimiter=" "),
    "counting header": lambda table: plain(table, header="1,2,3", comments=""),
    "problem and step": lambda table: table.to_csv("thetas.csv", index=False),
    "index last": lambda table: table[["a", "b", "c", "step"]].to_csv("thetas.csv", header=False),
    "pandas": lambda table: pandas.DataFrame(table.to_numpy()[:, 2:]).to_csv("thetas.csv"),
    "decimal commas": lambda table: table.to_csv("thetas.csv", sep=";", decimal=","),
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("steps"))
        return program(right("etd")), program(right("etd", M_IS_F))


@pytest.mark.parametrize("form", FORMS)
def test_files_as_programs_write_them_get_the_right_verdict(form, tables):
    FORMS[form](tables[0])
    assert (read().status, read().json["verdict"]) == (0, "matches")
    FORMS[form](tables[1])
    assert "M = F" in read().json["mistake"]


def test_theta0_may_come_first_once_or_in_each_problem():
    options = "--algorithm", "td", "--radius", "0.5"
    table = program(right("td", radius=0.5), *options, with_start=True)
    for rows in (table, table[(table.step >= 0) | (table.run == 1)]):
        plain(rows)
        assert read(*options).json["checks"]["ball"] and read(*options).status == 0
    assert "same --algorithm and --radius" in read().err


def test_few_digits_can_show_a_bug_but_not_that_there_is_none(tables):
    plain(tables[0], "%.2f")
    assert read().status == 2 and "too few digits" in read().err
    plain(tables[1], "%.2f")
    assert read().status == 1


def test_a_program_that_never_starts_again_is_told_so():
    plain(program(right("etd"), restarts=False))
    assert "carried from one problem" in read().json["mistake"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:-1], "rows, expected"),
        (lambda x: np.vstack([x, x[-1:]]), "row 1 is not θ₀"),
        (lambda x: x.T, "Transpose"),
        (lambda x: x[:, :2], "2 columns, expected the 3"),
        (lambda x: np.hstack([x, x]), "6 columns"),
    ],
)
def test_a_file_of_the_wrong_shape_gets_its_cause(change, message, tables):
    np.savetxt("thetas.csv", change(tables[0].to_numpy()[:, 2:]), delimiter=",")
    assert read().status == 2 and message in read().err


def test_a_learner_is_taken_from_a_file():
    source = "project = lambda x: print('noise') or x\n" + INSIDE
    Path("mine.py").write_text(source + edited(INSIDE, {"mine": "slip", "s.interest": "1"}))
    assert run("audit", "mine.py:mine", "--json").json["verdict"] == "matches"
    outcome = run("audit", "mine.py:slip", "--plot", "gaps.png")
    assert outcome.status == 1 and "right wherever the interest is 1" in outcome.words
    assert Path("gaps.png").exists()
    for arguments, message in [
        (["mine.py:mien"], "Did you mean 'mine'"),
        (["mine.py"], "as in mine.py:NAME"),
        (["absent.py:mine"], "Cannot read absent.py"),
        ([], "Give one of"),
        (["--write", "mine.py"], "ends in .csv"),
    ]:
        outcome = run("audit", *arguments)
        assert outcome.status == 2 and message in outcome.err
