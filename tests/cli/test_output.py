import io
import json
import sys

import numpy as np

from etdtheory.cli.output import json_text, progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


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


def test_json_reads_back_bit_for_bit():
    random = np.random.default_rng(0)
    floats = random.normal(size=(40, 5)) * 10.0 ** random.integers(-320, 300, (40, 5))
    record = {"C": floats.tolist(), "gaps": [1.5, None], "seed": 2**100, "none": {}, "rows": [[]]}
    data = {"θ \x9b": ["état", "\x1b"], "results": [record, record], "c": np.float64(0.1)}
    text = json_text(data)
    assert text.isascii()
    assert json.loads(text) == data
