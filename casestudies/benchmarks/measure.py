"""What every benchmark shares: a timer, and a row of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import TypeVar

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


def seconds(work: Callable[[], Answer], repeats: int = 3) -> tuple[float, Answer]:
    """The least wall time of `repeats` calls, and the answer, for comparing."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        answer = work()
        times.append(perf_counter() - start)
    return min(times), answer
