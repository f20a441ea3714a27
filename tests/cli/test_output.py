import io
import json
import sys
import time

import numpy as np
import pytest

import etdtheory as etd
from etdtheory import status
from etdtheory.cli import loading
from etdtheory.cli.app import run
from etdtheory.cli.output import json_text, progress_bar
from tests.screens import Terminal, as_seen


def test_progress_goes_to_standard_error_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with progress_bar("Running") as progress:
        progress(1, 4)
    assert "25%" in screen.getvalue()
    assert capsys.readouterr().out == ""


def test_there_is_no_progress_off_a_terminal(capsys):
    with progress_bar("Running") as progress:
        assert progress is None
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("command", ["check", "limit", "matrices --latex", "check --json"])
def test_any_slow_command_shows_that_it_works_and_leaves_only_its_report(command, monkeypatch):
    def written(screen):
        def slow_load(*given, **keys):
            deadline = time.monotonic() + (10 if screen.isatty() else 0.02)
            while not screen.getvalue() and time.monotonic() < deadline:
                time.sleep(0.001)
            return etd.load(*given, **keys)

        monkeypatch.setattr(loading, "load", slow_load)
        monkeypatch.setattr(sys, "stdout", screen)
        monkeypatch.setattr(sys, "stderr", screen)
        assert run([*command.split(), "two-state"]) == 0
        return screen.getvalue()

    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setattr(status, "_PATIENCE", 0.001)
    piped, shown = written(io.StringIO()), written(Terminal())
    assert "Working" not in piped
    assert "Working: " in shown
    assert as_seen(shown) == as_seen(piped)


def test_json_reads_back_bit_for_bit():
    random = np.random.default_rng(0)
    floats = random.normal(size=(40, 5)) * 10.0 ** random.integers(-320, 300, (40, 5))
    record = {"C": floats.tolist(), "gaps": [1.5, None], "seed": 2**100, "none": {}, "rows": [[]]}
    data = {"θ \x9b": ["état", "\x1b"], "results": [record, record], "c": np.float64(0.1)}
    text = json_text(data)
    assert text.isascii()
    assert json.loads(text) == data
