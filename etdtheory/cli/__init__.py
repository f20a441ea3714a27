"""The command line: arguments in, exit status out."""

import gc
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from etdtheory.display.characters import SPELL


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL)
    try:
        with _uncollected():
            from etdtheory.cli.app import run
        sys.exit(run(list(sys.argv[1:] if arguments is None else arguments)))
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Keeps the garbage collector off modules, which are many and never become garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
