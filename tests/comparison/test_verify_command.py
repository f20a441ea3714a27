import json

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.display import describe
from etdtheory.display.figures import style
from tests.cli.running import run
from tests.comparison.problems import FIVE_STATE, coin

QUICK = "verify", "five-state", "--budget", "1e7"
RUNS = FIVE_STATE + np.random.default_rng(0).normal(0, 0.01, (12, 3))


def test_the_readme_command_puts_the_verdict_first_on_one_screen():
    outcome = run("verify", "five-state")
    assert outcome.status == 0 and outcome.out.startswith("Agrees.") and not outcome.err
    assert outcome.out.count("holds") == 4 and len(outcome.out.splitlines()) <= 42
    for words in ("(4655/2049, 620/683, 83/683)", "7.04660", "interior point", "predicted"):
        assert words in outcome.words


@pytest.mark.parametrize(
    ("command", "first_line"),
    [
        (
            "verify two-state --algorithm td",
            "Agrees, but TD(λ) is unstable, and the runs are stuck on the ball of radius 5.",
        ),
        ("verify five-state --radius 1/2", "Agrees, but θ* does not fit in the ball of radius 0.5"),
        (
            "verify two-state --truncate trace --K 3",
            "Agrees, but with truncation at K = 3 the runs are stuck on the ball",
        ),
        (
            "verify five-state --truncate trace --K 2",
            "Agrees, but with truncation at K = 2 the limit",
        ),
        ("verify two-state --algorithm td --set theta0=[0]", "Inconclusive. TD(λ) is unstable."),
        ("truncation two-state --algorithm td --K 5", "TD(λ) is unstable."),
        ("truncation five-state --radius 1/2 --K 50", "θ* does not fit in the ball of radius 0.5."),
        (
            "truncation kolter --K 1",
            "K = 1 keeps the bias under 0.05, the only one tried, with the",
        ),
    ],
)
def test_the_first_line_says_what_keeps_the_runs_from_the_solution(command, first_line):
    assert run(*command.split(), "--budget", "5e6").words.startswith(first_line)


def test_only_runs_that_reach_the_solution_are_shown_in_green():
    def tone(**options):
        return describe(etd.verify(etd.load("two-state"), budget=1e6, **options))[0].tone

    assert (tone(beta=0.6), tone(algorithm="td"), tone(truncate="trace", K=3)) == (
        "good",
        "bad",
        "unsure",
    )


def test_json_holds_the_theory_and_the_limit_as_their_own_commands_give_them():
    record = run(*QUICK, "--json").json
    assert record["theory"] == run("check", "five-state", "--json").json
    assert record["limit"]["kind"] == "interior point" and len(record["ladder"]) == 3


def test_a_wrong_claim_exits_with_1():
    outcome = run(*QUICK, "--expect", "[5/2, 1, 0.13]")
    assert outcome.status == 1 and outcome.out.startswith("Disagrees.")


def test_a_failed_assumption_exits_with_1_and_still_reports(tmp_path):
    outcome = run("verify", "two-state", "--set", "gamma=1", "--json", "--plot", tmp_path / "x.png")
    assert outcome.status == 1 and outcome.json["verdict"] == "inconclusive"
    assert outcome.json["theory"]["assumptions"]["termination"]["verdict"] == "fails"


WRITERS = {
    "runs.npy": lambda path: np.save(path, RUNS),
    "runs.npz": lambda path: np.savez(path, RUNS),
    "named.npz": lambda path: np.savez(path, final=2 * RUNS, average=RUNS),
    "runs.json": lambda path: path.write_text(json.dumps(RUNS.tolist())),
    "runs.txt": lambda path: np.savetxt(path, RUNS),
    "runs.csv": lambda path: np.savetxt(path, RUNS, delimiter=",", header="a,b,c", comments=""),
    "frame.csv": lambda path: np.savetxt(path, RUNS, delimiter=",", header="0,1,2", comments=""),
}


@pytest.mark.parametrize("name", WRITERS)
def test_runs_from_a_file(tmp_path, name):
    WRITERS[name](tmp_path / name)
    outcome = run(*QUICK, "--runs-from", tmp_path / name, "--json")
    assert outcome.status == 0
    assert outcome.json["ladder"][0]["mean"] == pytest.approx(RUNS.mean(axis=0))


def test_a_users_runs_get_a_pointer_to_the_audit(tmp_path):
    np.save(tmp_path / "runs.npy", RUNS)
    assert "etdtheory audit" in run(*QUICK, "--runs-from", tmp_path / "runs.npy").words


def test_runs_that_simulate_saved(tmp_path):
    runs = etd.simulate(etd.load("five-state"), stepsize=5e-4, radius=10, burn_in=30_000)
    runs.save(tmp_path / "runs.npz")
    record = run(*QUICK, "--runs-from", tmp_path / "runs.npz", "--json").json
    assert record["verdict"] == "agrees"
    assert record["ladder"][0]["mean"] == pytest.approx(runs.average.mean(axis=0))


@pytest.mark.parametrize(
    "arguments",
    [
        ("--expect", "[1, 2]"),
        ("--expect", "[1, two, 3]"),
        ("--runs-from", "missing.csv"),
        ("--K", "3"),
        ("--truncate", "trace"),
        ("--perturbation", "-1"),
        ("--steps", "100"),
        ("--report", "page.txt"),
    ],
)
def test_bad_input_exits_with_2(arguments):
    outcome = run(*QUICK, *arguments)
    assert outcome.status == 2 and outcome.err.startswith("Error") and not outcome.out


def test_plot_and_report_are_written(tmp_path):
    outcome = run(*QUICK, "--plot", tmp_path / "runs.svg", "--report", tmp_path / "page.html")
    assert outcome.status == 0
    assert "Distance against stepsize" in (tmp_path / "runs.svg").read_text()
    assert "etdtheory verify five-state" in (tmp_path / "page.html").read_text()


def test_the_ellipse_holds_the_share_of_iterates_that_it_says():
    from matplotlib.path import Path

    result = etd.verify(coin(features=[[1, 0], [1, 1]], gamma=0.5), perturbation=1, budget=3e6)
    lines = result.plot(style.blank()).figure.axes[1].lines
    (ellipse,) = (line for line in lines if "95%" in line.get_label())
    inside = Path(ellipse.get_xydata()).contains_points(result.ladder[-1].iterates.reshape(-1, 2))
    assert inside.mean() == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("two-state", {"algorithm": "td", "expect": [1]}),
        ("five-state", {"runs": RUNS, "truncate": "trace", "K": 3}),
        ("five-state", {"runs": RUNS * np.nan}),
        ("baird", {}),
    ],
)
def test_every_kind_of_result_is_shown_and_drawn(name, options):
    result = etd.verify(etd.load(name), budget=1e6, **options)
    assert result.reason.split(".")[0] in " ".join(str(result).split())
    assert result.plot(style.blank()).lines


def test_counts_may_be_written_with_an_exponent(tmp_path):
    (file := tmp_path / "mine.csv").write_text("1\n2\n")
    counts = "--stepsize", "0.01", "--steps", "3e4", "--burn-in", "1e4"
    rung = run("verify", "two-state", "--runs-from", file, *counts, "--json").json["ladder"][0]
    assert (rung["steps"], rung["burn_in"]) == (30_000, 10_000)
    counts = "--runs", "1e1", "--m", "2e1", "--budget", "1e4"
    settings = run("theorem", "3.5", "two-state", *counts, "--json").json["settings"]
    assert (settings["runs"], settings["m"]) == (10, 20)
