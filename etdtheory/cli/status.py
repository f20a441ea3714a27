"""One line on a terminal's standard error, which shows that a slow command is still at work.

It needs nothing from the code that computes. Whatever else writes to the terminal does so inside
`no_status_line`, so that the two never mix.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TextIO

_PATIENCE = 1.0
"""In seconds: how long a command may be silent, and how often the line is written anew."""


class _Line:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.screen: TextIO | None = None
        self.shown = ""
        self.hidden = 0
        """How many callers have asked for the line to stay away."""

    def write(self, text: str) -> None:
        """Replace the line. No escape codes are used, so any terminal will do."""
        if self.screen is not None and (text or self.shown):
            with suppress(OSError):
                self.screen.write(f"\r{' ' * len(self.shown)}\r{text}")
                self.screen.flush()
        self.shown = text


_line = _Line()


@contextmanager
def status_line() -> Iterator[None]:
    """Count the seconds from the first one on, and leave no trace. Off a terminal, do nothing."""
    if not sys.stderr.isatty():
        yield
        return
    _line.screen, start, done = sys.stderr, monotonic(), threading.Event()

    def count() -> None:
        while not done.wait(_PATIENCE):
            with _line.lock:
                if not _line.hidden:
                    _line.write(f"Working: {monotonic() - start:.0f} s ")

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        done.set()
        counter.join()
        _line.write("")


@contextmanager
def no_status_line() -> Iterator[None]:
    with _line.lock:
        _line.hidden += 1
        _line.write("")
    try:
        yield
    finally:
        with _line.lock:
            _line.hidden -= 1
