"""The same runs on any `concurrent.futures` executor, such as a Dask cluster's."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, wait
from contextlib import contextmanager

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected
from etdtheory.result import Progress
from etdtheory.simulator.engine import Engine, Marks, Recorded
from etdtheory.simulator.scheduler import Scheduler, is_cancelled_here
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.threads import split

_TASK_UPDATES = 10**8
"""Updates of θ that make a task worth sending: some tenths of a second."""
_FEWEST_TASKS, _MOST_TASKS = 8, 1024


def run_on(
    executor: Executor,
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    marks: Marks,
    threads: int,
    progress: Progress | None,
) -> Recorded:
    """As `Engine.run`. A task is some of the runs, and gives the same bits if it is done again."""
    if not isinstance(executor, Executor):
        raise unexpected("executor", executor, "an Executor, such as Dask's client.get_executor()")
    shared, problem = settings[0], problems[0]
    updates = shared.runs * shared.steps * len(settings) * (1 + problem.n_features // 16)
    # Each task carries the problem and builds its tables, which a large problem must earn back.
    worthwhile = updates // max(_TASK_UPDATES, 1000 * len(problem.successor))
    parts = split(range(shared.runs), min(max(worthwhile, _FEWEST_TASKS), _MOST_TASKS))
    recorded = Recorded.empty(len(settings), shared.runs, len(marks), problem.n_features)
    pending, done, abandoned = {}, 0, _Flag()
    try:
        for part in parts:
            with _executor_errors():
                task = executor.submit(_task, problems, settings, part, marks, threads, abandoned)
            pending[task] = part
        while pending:
            wait(pending, 0.1, FIRST_COMPLETED)
            # `wait` overlooks the tasks that an executor cancels as it shuts down.
            for future in [each for each in pending if each.done()]:
                part = pending.pop(future)
                own = slice(part.start, part.stop)
                with _executor_errors():
                    recorded.iterates[:, :, own], recorded.episodes[own] = future.result()
                done += len(part)
            if pending and isinstance(executor, Scheduler):
                executor.check()
            if progress is not None:
                progress(done * shared.steps, shared.runs * shared.steps)
    finally:
        abandoned.raised = True
        for future in pending:
            future.cancel()
    return recorded


class _Flag:
    """Tasks in threads of this process see it raised. Other processes have only a copy."""

    raised = False

    def heed(self, done: int, in_all: int) -> None:
        if self.raised or is_cancelled_here():
            raise CancelledError


def _task(
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    runs: range,
    marks: Marks,
    threads: int,
    abandoned: _Flag,
) -> Recorded:
    return Engine(problems, settings).run(runs, marks, threads, abandoned.heed)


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
