"""No output replaces an input, each is checked before the work, and none costs the verdict."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.display.figures import style
from etdtheory.problem import limits, read_table
from tests.cli.running import run

OUTPUTS = [
    *(f"{name} --plot out.png" for name in ("check", "limit", "noise", "truncation", "verify")),
    "scan --over lambda --plot out.svg",
    "theorem 3.2 --plot out.pdf",
    "verify --report out.html",
    "simulate --stepsize 0.1 --plot out.png",
    "simulate --stepsize 0.1 --save other.npz --save out.csv",
    "simulate --stepsize 0.1 --save out.npz",
]
INPUTS = {
    "mine.npz": "mine.npz",
    "two-state --features column.csv": "column.csv",
    "two-state --target policy.csv": "policy.csv",
    "two-state --behavior=policy.csv": "policy.csv",
    "two-state --beta column.csv": "column.csv",
    "two-state --set interest=column.csv": "column.csv",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    etd.load("two-state").save("mine.npz")
    Path("column.csv").write_text("0.25\n0.5\n")
    Path("policy.csv").write_text("0.5,0.5\n0.25,0.75\n")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def refused(command, words):
    """With no verdict on standard output, and every file as it was."""
    before, outcome = contents(), run(*command.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err and contents() == before


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_command_writes_over_any_of_its_inputs(output):
    name = Path(output.split()[-1])
    for k, (arguments, file) in enumerate(INPUTS.items()):
        (name.symlink_to, name.hardlink_to)[k % 2](file)
        refused(f"{output} {arguments}", f"{name}: it would replace the input {file}")
        name.unlink()


@pytest.mark.parametrize("path", ["mine.npz", "./sub/../mine.npz", "~/mine.npz", "here/mine.npz"])
def test_no_spelling_of_the_path_hides_an_input(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("sub").mkdir()
    Path("here").symlink_to(tmp_path)
    refused(f"simulate mine.npz --stepsize 0.1 --save {path}", "replace the input")
    refused(f"simulate --save mine.npz {path} --stepsize 0.1", "replace the input")


def test_the_order_of_the_options_does_not_matter():
    Path("page.html").symlink_to("column.csv")
    refused("verify two-state --beta column.csv --report page.html", "replace the input")
    refused("verify two-state --report page.html --runs-from column.csv", "replace the input")


def test_two_outputs_do_not_share_a_file():
    Path("runs.png").symlink_to("runs.csv")
    refused("simulate two-state --stepsize 0.1 --save runs.csv --plot runs.png", "the same file")


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_read_only_file_is_refused(output):
    Path(output.split()[-1]).touch(0o444)
    refused(f"{output} two-state", "read-only")


def test_a_folder_that_takes_no_files_is_refused(monkeypatch):
    def denied(path, **options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "touch", denied)  # Permissions would not stop the superuser.
    refused("verify two-state --report page.html", "--report page.html: Permission denied")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sticky folders.")
def test_another_users_file_in_a_shared_folder_is_refused(monkeypatch):
    Path("shared").mkdir()
    Path("shared").chmod(0o1777)
    Path("shared/runs.npz").touch()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    refused("simulate two-state --stepsize 0.1 --save shared/runs.npz", "another user")


def test_a_name_that_cannot_be_a_file_is_refused():
    Path("folder.png").mkdir()
    Path("loop.png").symlink_to("loop.png")
    Path("astray.png").symlink_to("nowhere/figure.png")
    for name in "folder.png", "loop.png", "astray.png", "x" * 300 + ".png":
        refused(f"check two-state --plot {name}", f"Cannot write --plot {name}")


def test_sizes_are_checked_before_the_runs(monkeypatch):
    endless = "simulate five-state --stepsize 0.1 --steps 1e14"
    refused(f"{endless} --runs 1000 --record 1e5 --save runs.npz", "4.5 GB")
    refused(f"{endless} --record 1 --plot runs.png", "two recorded steps")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": 10**5}))
    refused(f"{endless} --save runs.csv", "the disk is too full")
    refused(f"{endless} --save runs.npz", "the disk is too full")


def test_runs_that_just_fit_are_saved(monkeypatch):
    command = "simulate five-state --stepsize 0.1,0.01 --steps 100 --save runs.npz --save runs.csv"
    assert run(*command.split()).status == 0
    free = Path("runs.csv").stat().st_size
    monkeypatch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": free}))
    monkeypatch.setattr(limits, "ARRAY_BYTES", Path("runs.npz").stat().st_size + 2**20)
    assert run(*command.split()).status == 0


def test_the_systems_limit_on_the_size_of_files_is_met_before_the_runs():
    pytest.importorskip("resource")
    script = "import etdtheory.cli, resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9999, 9999))"
    command = [
        "simulate",
        "five-state",
        "--stepsize",
        "0.1",
        "--steps",
        "1e14",
        "--save",
        "runs.npz",
    ]
    program = [sys.executable, "-B", "-c", f"{script}; etdtheory.cli.main()", *command]
    root = {"PYTHONPATH": str(Path(etd.__file__).parents[1])}
    done = subprocess.run(
        program, capture_output=True, text=True, env=os.environ | root, timeout=60
    )
    assert (done.returncode, done.stdout) == (2, "") and "too large" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "verify two-state --budget 1e4 --report a.html --plot b.png",
        "simulate two-state --stepsize 0.1 --steps 9 --save a.npz --save b.csv",
    ],
)
@pytest.mark.parametrize("failures", [1, 2])
def test_a_disk_that_fills_late_costs_neither_the_verdict_nor_other_files(
    command, failures, monkeypatch
):
    def fsync(descriptor):
        if next(failing):
            raise OSError(errno.ENOSPC, "No space left on device")

    failing, before = iter([True, failures == 2]), contents().keys()
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("etdtheory.display.report.page", lambda *_: "a page")
    monkeypatch.setattr("etdtheory.display.plot", lambda _: style.blank((1, 1)))
    outcome = run(*command.split(), "--json")
    assert outcome.status == 2 and outcome.json
    assert outcome.err.count("No space left") == failures
    assert [path.stem for path in contents().keys() - before] == ["b"] * (2 - failures)


def test_in_python_a_file_is_saved_over_only_with_what_was_loaded_from_it():
    np.savez("phi.npz", [[1], [3]])
    problem = etd.load("mine.npz", features=read_table("phi.npz"), lambda_=read_table("column.csv"))
    runs, before = etd.simulate(problem, stepsize=0.1, steps=3), contents()
    for result, path in (runs, "mine.npz"), (runs, "column.csv"), (problem, "phi.npz"):
        with pytest.raises(etd.ProblemError, match=f"replace the input {path}"):
            result.save(path)
    assert contents() == before

    problem.save("mine.npz")
    with pytest.raises(etd.ProblemError, match="replace the input"):
        runs.save("mine.npz")
    runs.save("runs.npz")
    etd.load_runs("runs.npz").save("runs.npz")
    with pytest.raises(etd.ProblemError, match="replace the input"):
        problem.save("runs.npz")
    Path("mine.npz").unlink()
    runs.save("mine.npz")
    runs.save("mine.npz")
    Path("mine.npz").chmod(0o444)
    with pytest.raises(etd.ProblemError, match="read-only"):
        runs.save("mine.npz")
