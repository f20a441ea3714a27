"""One line on standard error, which shows that a slow command or call is still at work.

It is drawn only on a terminal or in a notebook, and needs nothing from the code that computes.
Whatever else the package writes there does so inside `no_status_line`, so that the two never mix.
"""

import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from time import monotonic, sleep
from typing import Any, TextIO, TypeVar, cast

from etdtheory.errors import ProblemError

# Editors see through this to the function itself, which some do not through a `ParamSpec`.
Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE = 1.0
"""In seconds: how long work may be silent. The line is written anew four times as often."""


@dataclass
class _Work:
    start: float
    share: float | None = None

    def text(self) -> str:
        if (seconds := monotonic() - self.start) < _PATIENCE:
            return ""
        share = "" if self.share is None else f", {int(100 * self.share)}%"
        return f"Working: {int(seconds)} s{share} "


class _Line:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.work: _Work | None = None
        self.screen: TextIO = sys.stderr
        self.shown = ""
        self.hidden = 0
        """How many callers have asked for the line to stay away."""
        self.counter: threading.Thread | None = None
        self.cell: object = None
        """The notebook's cell that started the counter, to which all its output goes."""

    def begin(self, screen: TextIO) -> None:
        """One thread serves calls that follow each other, since a new one would slow short ones."""
        cell = getattr(screen, "parent_header", None)
        with self.lock:
            if not (self.counter and self.counter.is_alive()) or cell != self.cell:
                self.counter, self.cell = threading.Thread(target=self._count, daemon=True), cell
                with suppress(RuntimeError):  # Where no thread can start, the work goes on unseen.
                    self.counter.start()
            self.screen, self.work = screen, _Work(monotonic())

    def end(self) -> None:
        self.work = None  # This comes first, so that Ctrl-C during the erasing stops the count.
        with self.lock:
            self.write("")

    def write(self, text: str) -> None:
        """Replace the line. No escape codes are used, so any terminal will do."""
        if text != self.shown:
            with suppress(OSError, ValueError):
                self.screen.write(f"\r{' ' * len(self.shown)}\r{text}")
                self.screen.flush()
        self.shown = text

    def _count(self) -> None:
        while True:
            sleep(_PATIENCE / 4)
            with self.lock:
                if self.counter is not threading.current_thread():
                    return
                if (work := self.work) is None:
                    self.write("")
                    self.counter = None
                    return
                if not self.hidden:
                    self.write(work.text())


_line = _Line()


def _report(done: float, total: float) -> None:
    if (work := _line.work) is not None and total:
        work.share = done / total


def _may_draw() -> bool:
    """Only the outermost call of the main thread of the main process draws, and only if watched."""
    if _line.work is not None or not _is_watched(sys.stderr):
        return False
    # Every worker process has loaded `multiprocessing`, so there is no need to import it.
    parent = getattr(sys.modules.get("multiprocessing"), "parent_process", lambda: None)()
    return parent is None and threading.current_thread() is threading.main_thread()


def _is_watched(screen: TextIO) -> bool:
    try:
        return screen.isatty() or type(screen).__module__.startswith("ipykernel")
    except (AttributeError, ValueError):  # Standard error may be missing, closed, or a logger.
        return False


def with_status_line(function: Function) -> Function:
    """Have a function count the seconds from the first one on, and leave no trace.

    If it takes `progress`, the line also gives the share that is done. A caller who passes a
    `progress` of their own gets no line. That argument is checked here for every function.
    """
    code = inspect.unwrap(function).__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    takes_progress, positional = "progress" in names, names[: code.co_argcount]

    @wraps(function)
    def counted(*given: Any, **named: Any) -> Any:
        own = None
        by_position = takes_progress and "progress" in positional[: len(given)]
        if takes_progress:
            own = given[names.index("progress")] if by_position else named.get("progress")
            _check_progress(own)
        if not _may_draw():
            return function(*given, **named)
        if takes_progress and own is None and not by_position:
            named["progress"] = _report
        try:
            _line.begin(sys.stderr)
            if own is None:
                return function(*given, **named)
            with no_status_line():
                return function(*given, **named)
        finally:
            _line.end()

    return cast(Function, counted)


def _check_progress(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise ProblemError(
            f"progress: got a value of type {type(progress).__name__}, expected a function of the "
            "work done and the work in all. For no status line, pass `lambda done, total: None`."
        )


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
