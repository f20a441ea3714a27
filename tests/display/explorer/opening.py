"""Opens the explorer as its command does, but serves nothing."""

from unittest.mock import patch

import pytest

from tests.cli.running import run

pytest.importorskip("uvicorn")


def explorer(*arguments):
    with patch("etdtheory.display.explorer.serving.serve") as serve:
        outcome = run("explore", *arguments)
    assert outcome.status == 0, outcome.err
    return serve.call_args.args[0]


def frame(*arguments, **settings):
    """`lambda_` stands for the control `lambda`."""
    return explorer(*arguments).frame({k.rstrip("_"): str(x) for k, x in settings.items()})


def scene(*arguments, **settings):
    return frame(*arguments, **settings).position.scene


def shown(frame, runs=True):
    """Its data, apart from the slow figure. `runs` may be runs that are already made, or None."""
    with patch.object(type(frame), "figure", return_value=b""):
        return frame.data(frame.run() if runs is True else runs)
