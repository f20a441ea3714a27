"""What every benchmark shares: a timer, a gauge of memory, and a row of the table."""

import resource
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf
from multiprocessing import get_context
from time import perf_counter
from typing import Any, TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Row:
    """Our cost beside a baseline's. The ratio is baseline / ours, so more is better."""

    work: str
    baseline: str
    ours: float
    theirs: float
    goal: float | None = None
    unit: str = "s"
    lower_bound: bool = False
    """The baseline was stopped before it finished."""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def seconds(
    work: Callable[[], Answer], repeats: int = 3, clock: Callable[[], float] = perf_counter
) -> tuple[float, Answer]:
    """The least time of `repeats` calls, and the answer, for comparing."""
    times = []
    for _ in range(repeats):
        start = clock()
        answer = work()
        times.append(clock() - start)
    return min(times), answer


def in_turn(
    ours: Callable[[Any], Any], theirs: Callable[[Any], Any], inputs: Iterable[Any]
) -> tuple[list[float], list[float], list[tuple[Any, Any]]]:
    """The times of each on every input, and their answers. A busy moment slows both."""
    first, second, answers = [], [], []
    for given in inputs:
        (a, mine), (b, other) = (seconds(partial(work, given), 1) for work in (ours, theirs))
        first.append(a)
        second.append(b)
        answers.append((mine, other))
    return first, second, answers


def least_in_turn(
    *works: Callable[[], Any], repeats: int = 7, clock: Callable[[], float] = perf_counter
) -> tuple[list[float], list[Any]]:
    """The least time of each work when they take turns, and their last answers."""
    least, answers = [inf] * len(works), [None] * len(works)
    for _ in range(repeats):
        for k, work in enumerate(works):
            time, answers[k] = seconds(work, 1, clock)
            least[k] = min(least[k], time)
    return least, answers


def in_fresh_process(
    work: Callable[..., Answer], *arguments: Any, patience: float | None = None
) -> tuple[Answer, float]:
    """The answer, and the peak memory in MB of that process or of one that it started.

    A process inherits the peak of the one that starts it, so a small fork server does the starting.
    After `patience` seconds this raises `multiprocessing.TimeoutError`.
    """
    with get_context("forkserver").Pool(1) as pool:
        return pool.apply_async(_with_peak, (work, *arguments)).get(patience)


def _with_peak(work: Callable[..., Answer], *arguments: Any) -> tuple[Answer, float]:
    answer = work(*arguments)
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(who).ru_maxrss for who in whose)
    return answer, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def command_seconds(line: str, folder: str | None = None) -> float:
    """The whole process of `etdtheory LINE`, which must succeed."""
    command = [sys.executable, "-m", "etdtheory", *line.split()]
    start = perf_counter()
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
    return perf_counter() - start
