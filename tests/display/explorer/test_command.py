import socket
import sys
from pathlib import Path

import pytest

from etdtheory.display.explorer.frame import Frame
from tests.cli.running import run


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("--lesson bal", "Did you mean 'ball'?"),
        ("kolter --lesson ball", "Give --lesson alone"),
        ("--lesson ball --radius 3", "Give --lesson alone"),
        ("--algorithm td", "PROBLEM is missing"),
        ("two-state --K 3", "Give --truncate too"),
        ("two-state --truncate all", "truncate: there is no 'all'"),
        ("two-state --over lambda", "--over is for --export"),
        ("two-state --export x.html", "needs a PROBLEM and --over"),
        ("two-state --export x.html --over lamda", "Did you mean 'lambda'?"),
        ("two-state --export x.html --over K", "Give --truncate too"),
        ("two-state --export x.html --over beta --algorithm td", "no slider 'beta'"),
        ("two-state --export x.html --over gamma --over gamma", "two different ones"),
        ("two-state --export x.html --over gamma --over lambda --over beta", "two different"),
        ("two-state --export x.html --over lambda=0,2", "lambda"),
        ("two-state --export x.txt --over lambda", "ends in .html"),
    ],
)
def test_what_cannot_be_meant_is_refused_before_any_work(words, says, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("explore", *words.split())
    assert outcome.status == 2 and says in outcome.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("over", "size"), [(["beta"], 51), (["lambda", "gamma"], 11 * 11)])
def test_an_export_has_round_stops_and_the_start(over, size, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(Frame, "run", lambda frame: asked.append(frame.position.given))
    monkeypatch.setattr(Frame, "data", lambda *_: {})
    options = [f"--over={name}" for name in over]
    assert run("explore", "two-state", "--export", tmp_path / "x.html", *options).status == 0
    assert len(asked) == size
    assert {"0", "0.5", "0.9", "1"} <= {settings[over[-1]] for settings in asked}


def test_a_port_that_is_taken_is_refused():
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("explore", "two-state", "--no-browser", "--port", taken.getsockname()[1])
    assert outcome.status == 2 and "is taken" in outcome.err


def test_without_a_server_it_says_what_to_install_and_still_exports(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    outcome = run("explore", "two-state")
    assert outcome.status == 2 and "pip install" in outcome.err
    assert (
        run("explore", "two-state", "--export", tmp_path / "x.html", "--over=gamma=0.5").status == 0
    )


def test_each_start_has_its_own_token_which_no_command_line_shows(monkeypatch):
    pytest.importorskip("uvicorn")
    doors = []

    class Opener:
        def __init__(self, target, args, daemon):
            door = Path(args[0].removeprefix("file://"))
            doors.append((args[0], door.read_text(), door.parent.stat().st_mode & 0o777))

        def start(self):
            pass

    monkeypatch.setattr("etdtheory.display.explorer.serving.Thread", Opener)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    addresses = [run("explore", "two-state").out.split()[4] for _ in range(2)]
    tokens = [address.split("/")[3] for address in addresses]
    assert len(set(tokens)) == 2 and {len(token) for token in tokens} == {32}
    for address, token, (opened, door, mode) in zip(addresses, tokens, doors, strict=True):
        assert token not in opened and address in door and mode == 0o700
