import io
import sys

from etdtheory.cli.output import progress_bar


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
