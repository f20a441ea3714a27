"""Sharing batches of runs among threads, with progress and a prompt Ctrl-C."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import pairwise
from threading import Event
from typing import TypeVar

from etdtheory.problem.arguments import whole
from etdtheory.result import Progress

Item = TypeVar("Item")
Tally = Iterator[int]
"""Work that pauses often, and says each time how many steps it has done since the last."""


def read_threads(threads: object) -> int:
    """By default, one for each core that this process may use."""
    if threads is not None:
        return whole("threads", threads, 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split(runs: range, parts: int) -> list[range]:
    parts = min(parts, len(runs))
    return [runs[a:b] for a, b in pairwise(len(runs) * k // parts for k in range(parts + 1))]


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, each made in another thread while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def in_threads(
    work: Callable[[range], Tally],
    batches: Sequence[range],
    threads: int,
    progress: Progress | None,
    in_all: int,
) -> None:
    """Do the work for every batch. This thread only waits, so it can report and hear Ctrl-C."""
    threads = min(threads, len(batches))
    waiting, done, stop = iter(batches), [0] * threads, Event()

    def take_batches(thread: int) -> None:
        for batch in waiting:
            for steps in work(batch):
                done[thread] += steps
                if stop.is_set():
                    return

    pool = ThreadPoolExecutor(threads)
    try:
        pending = {pool.submit(take_batches, thread) for thread in range(threads)}
        while pending:
            finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            if progress is not None:
                progress(sum(done), in_all)
    finally:
        stop.set()
        pool.shutdown(wait=False)  # A thread that is compiling could take seconds to notice.
