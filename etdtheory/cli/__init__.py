"""The command line: arguments in, exit status out."""

import gc
import io
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from etdtheory.display.characters import SPELL

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL)
    try:
        with _uncollected():
            from etdtheory.cli.app import run
        status = run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status == _INTERRUPTED and threading.active_count() > 1:
        # Python would wait for the threads, and one that is compiling cannot be stopped.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Keeps the garbage collector off modules, which are many and never become garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
