"""A Dask scheduler as an executor, which notices when nobody is left to do the work."""

import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from time import monotonic
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown

_SILENCE = 10
"""Seconds that the scheduler may take to answer."""


class Scheduler(Executor):
    """Dask itself waits for workers for ever, and says nothing."""

    def __init__(self, client: Any, patience: float, say: Callable[[str], None]) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._patience, self._say = patience, say
        self._name = f"Dask scheduler at {shown(client.scheduler.address)}"
        self._asked = monotonic()
        self._idle_since: float | None = None

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(fn, *args, **kwargs)

    def check(self) -> None:
        """Raise if the scheduler has gone, or has had no workers for too long."""
        if (now := monotonic()) < self._asked + 0.5:
            return
        self._asked = now
        try:
            workers = self._client.nthreads(callback_timeout=_SILENCE)
        except Exception:  # Which error a closed client raises depends on how far it has got.
            raise ProblemError(f"The {self._name} went away before the runs were done.") from None
        if workers:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = now
            self._say(f"the {self._name} has no workers. Waiting {self._patience:g} s for one.")
        elif now - self._idle_since >= self._patience:
            raise ProblemError(
                f"The {self._name} has no workers. Start one with `dask worker ADDRESS`, or "
                "allow more time with --wait."
            )


def is_cancelled_here() -> bool:
    """Whether this thread does a task that Dask no longer wants, and cannot stop by itself."""
    try:
        worker = sys.modules["distributed"].get_worker()
        return worker.state.tasks[worker.get_current_task()].state == "cancelled"
    except (KeyError, ValueError):  # This is no Dask worker.
        return False


@contextmanager
def dask_executor(address: str, patience: float, say: Callable[[str], None]) -> Iterator[Scheduler]:
    """It may be without workers for `patience` seconds, and `say` is told when it is."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError:
        raise ProblemError("A scheduler needs Dask: pip install 'etdtheory[dask]'") from None
    with _without_logs():
        try:
            get_address_host(address)  # A client that fails on a malformed address hangs at exit.
            client = Client(address, timeout=_SILENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ProblemError(f"No Dask scheduler answers at {shown(address)}: {error}") from None
        with client:
            yield Scheduler(client, patience, say)


@contextmanager
def _without_logs() -> Iterator[None]:
    """When a connection breaks, Dask and Tornado log a traceback for each task."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
