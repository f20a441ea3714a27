"""The same runs on any `concurrent.futures` executor, such as a Dask cluster's."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import shown, unexpected
from etdtheory.result import Progress
from etdtheory.simulator.engine import Engine, Marks, Recorded
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.threads import split

Found = TypeVar("Found")
Task = Callable[[Progress], Found]
"""Work for a worker. The function that it reports to raises if the work is no longer wanted."""

_TASK_UPDATES = 10**8
"""Updates of θ that make a task worth sending: some tenths of a second."""
_FEWEST_TASKS, _MOST_TASKS = 8, 1024
_SILENCE = 10
"""Seconds that the scheduler may take to answer."""


def run_on(
    executor: Executor,
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    marks: Marks,
    threads: int,
    progress: Progress | None,
) -> Recorded:
    """As `Engine.run`. A task is some of the runs, and gives the same bits if it is done again."""
    shared, problem = settings[0], problems[0]
    parts = parts_for(problem, range(shared.runs), shared.steps * len(settings))
    recorded = Recorded.empty(len(settings), shared.runs, len(marks), problem.n_features)

    def task(part: range) -> Task[Recorded]:
        return partial(_record, problems, settings, part, marks, threads)

    for part, found in share_out(executor, task, parts, progress, shared.steps):
        own = slice(part.start, part.stop)
        recorded.iterates[:, :, own], recorded.episodes[own] = found
    return recorded


def parts_for(problem: Problem, runs: range, updates_a_run: int) -> list[range]:
    """The runs in parts that are worth a task each."""
    updates = len(runs) * updates_a_run * (1 + problem.n_features // 16)
    # Each task carries the problem and builds its tables, which a large problem must earn back.
    worthwhile = updates // max(_TASK_UPDATES, 1000 * len(problem.successor))
    return split(runs, min(max(worthwhile, _FEWEST_TASKS), _MOST_TASKS))


def share_out(
    executor: Executor,
    task: Callable[[range], Task[Found]],
    parts: Sequence[range],
    progress: Progress | None,
    work_a_run: int,
) -> Iterator[tuple[range, Found]]:
    """Have the executor do each part's task, and give the results as they come."""
    if not isinstance(executor, Executor):
        raise unexpected("executor", executor, "an Executor, such as Dask's client.get_executor()")
    pending, done, abandoned = {}, 0, _Flag()
    try:
        for part in parts:
            with _executor_errors():
                pending[executor.submit(_heeding, task(part), abandoned)] = part
        while pending:
            wait(pending, 0.1, FIRST_COMPLETED)
            # `wait` overlooks the tasks that an executor cancels as it shuts down.
            for future in [each for each in pending if each.done()]:
                part = pending.pop(future)
                with _executor_errors():
                    found = future.result()
                yield part, found
                done += len(part)
            if pending and isinstance(executor, Scheduler):
                executor.check()
            if progress is not None:
                progress(done * work_a_run, sum(map(len, parts)) * work_a_run)
    finally:
        abandoned.raised = True
        for future in pending:
            future.cancel()


class _Flag:
    """Tasks in threads of this process see it raised. Other processes have only a copy."""

    raised = False

    def heed(self, done: int, in_all: int) -> None:
        if self.raised or _is_cancelled_here():
            raise CancelledError


def _heeding(task: Task[Found], abandoned: _Flag) -> Found:
    return task(abandoned.heed)


def _record(
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    runs: range,
    marks: Marks,
    threads: int,
    progress: Progress,
) -> Recorded:
    return Engine(problems, settings).run(runs, marks, threads, progress)


@contextmanager
def _executor_errors() -> Iterator[None]:
    try:
        yield
    except (ProblemError, MemoryError):
        raise
    except CancelledError:
        raise ProblemError(
            "The cluster closed, or cancelled the work, before the runs were done."
        ) from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise ProblemError(f"The cluster could not do the runs. {cause}") from error


class Scheduler(Executor):
    """A Dask scheduler that notices when it has no workers. Dask itself would wait for ever."""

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


def _is_cancelled_here() -> bool:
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
        raise ProblemError("A scheduler needs Dask: pip install 'dask[distributed]'") from None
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
