"""Runs the command line inside this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from etdtheory.cli.app import run as run_program


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        return json.loads(self.out, parse_constant=refuse)

    @property
    def words(self):
        """The output on one line, so that a test need not know where it wraps."""
        return " ".join(self.out.split())


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run_program([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())
