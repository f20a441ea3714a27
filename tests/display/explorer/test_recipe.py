"""The commands and the Python that the page offers give what it shows."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import etdtheory as etd
from tests.cli.running import run
from tests.display.explorer.opening import frame, shown

MINE = """import etdtheory as etd
CAPPED = etd.Algorithm("capped", follow_on=lambda pi, mu: min(pi / mu, 1.5))
"""
ODD = "it's $(touch ran) `touch ran` \"; <b>"
CASES = [
    (
        ["two-state", "--set=Gamma=0.8"],
        {"algorithm": "td", "lambda_": "5/7", "gamma": 0.7, "radius": "7/3"},
    ),
    (["five-state", "--seed=5"], {"gamma": 0.9, "truncate": "trace", "K": "3/2"}),
    (["kolter", "--set=p=0.6", "--arithmetic=float"], {"eps": 0.1, "beta": 0.5, "ceiling": 1.2}),
    (["random-walk"], {"algorithm": "abtd", "xi": 0.5, "gamma": 0.9, "stepsize": "1/64"}),
    (["interest"], {"algorithm": "tdc", "eta": 4, "interest": "true", "stepsize": 0.05}),
    (["two-state", "--beta={first = 0.2, second = '2/3'}", "--features=phi.csv"], {}),
    (["two-state", "--beta=beta.csv"], {"stepsize": 0.05}),
    (["two-state", "--algorithm=mine.py:CAPPED"], {"beta": 0.7}),
    ([f"{ODD}.toml", f"--set=name={ODD}", "--set=features=phi.csv"], {"gamma": 0.5}),
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE, encoding="utf-8")
    Path("phi.csv").write_text("1\n3\n", encoding="utf-8")
    Path("beta.csv").write_text("state,beta\nsecond,0.6\nfirst,0.5\n", encoding="utf-8")
    etd.load("two-state").save(f"{ODD}.toml")


@pytest.mark.parametrize(("arguments", "settings"), CASES)
def test_the_offer_reproduces_the_frame(arguments, settings):
    at = frame(*arguments, **settings)
    made = at.run()
    data = shown(at, made)
    commands = {words[1]: words[1:] for words in map(shlex.split, data["shell"].splitlines())}
    said = " ".join(run(*commands[name]).words for name in ("check", "limit") if name in commands)
    assert data["headline"]["text"] in said
    assert run(*commands["check"], "--json").json["C"] == made.scene.analysis.C.tolist()
    assert run(*commands["simulate"], "--save=runs.npz").status == 0
    assert np.array_equal(etd.load_runs("runs.npz")[0].final, made.runs.final)
    assert np.array_equal(frame(*commands["explore"][1:]).run().runs.theta, made.runs.theta)

    exec(data["python"], names := {})
    assert np.array_equal(names["analysis"].C, made.scene.analysis.C)
    assert np.array_equal(names["runs"].theta, made.runs.theta)
    if made.rest:
        assert np.array_equal(names["rest"].point, made.rest.point)


def test_a_shell_takes_names_as_text():
    arguments, settings = CASES[-1]
    check = shown(frame(*arguments, **settings))["shell"].splitlines()[0]
    script = f"etdtheory() {{ printf '%s\\n' \"$@\"; }}; {check}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert words[:4] == ["check", f"{ODD}.toml", "--set", f"name={ODD}"]
    assert not Path("ran").exists()


def test_what_no_command_can_say_is_offered_in_python_alone():
    at = frame("two-state", "--algorithm=mine.py:CAPPED", window=2)
    data = shown(at)
    assert data["shell"].startswith("# No command") and "\n" not in data["shell"]
    exec(data["python"], names := {})
    assert np.array_equal(names["runs"].theta, at.run().runs.theta)
