"""The same runs on any `concurrent.futures` executor, such as a Dask cluster's."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from contextlib import contextmanager

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import shown, unexpected
from etdtheory.result import Progress
from etdtheory.simulator.engine import Marks, Plan, Recorded, run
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
    """As `engine.run`. A task is some of the runs, and gives the same bits if it is done again."""
    if not isinstance(executor, Executor):
        raise unexpected("executor", executor, "an Executor, such as Dask's client.get_executor()")
    shared, problem = settings[0], problems[0]
    updates = shared.runs * shared.steps * len(settings) * (1 + problem.n_features // 16)
    # Each task carries the problem and builds its tables, which a large problem must earn back.
    worthwhile = updates // max(_TASK_UPDATES, 1000 * len(problem.successor))
    parts = split(range(shared.runs), min(max(worthwhile, _FEWEST_TASKS), _MOST_TASKS))
    recorded = Recorded.empty(len(settings), shared.runs, len(marks), problem.n_features)
    pending, done = {}, 0
    try:
        for part in parts:
            pending[executor.submit(_task, problems, settings, part, marks, threads)] = part
        while pending:
            for future in wait(pending, 0.1, FIRST_COMPLETED).done:
                part = pending.pop(future)
                own = slice(part.start, part.stop)
                recorded.iterates[:, :, own], recorded.episodes[own] = future.result()
                done += len(part)
            if progress is not None:
                progress(done * shared.steps, shared.runs * shared.steps)
    finally:
        for future in pending:
            future.cancel()
    return recorded


def _task(
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    runs: range,
    marks: Marks,
    threads: int,
) -> Recorded:
    return run(Plan(problems, settings), runs, marks, threads)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The executor of the Dask scheduler at this address."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError:
        raise ProblemError("A scheduler needs Dask: pip install 'etdtheory[dask]'") from None
    try:
        get_address_host(address)  # A client that fails on a malformed address hangs at exit.
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ProblemError(f"No Dask scheduler answers at {shown(address)}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
