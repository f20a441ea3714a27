"""The sums behind least squares."""

from numba import uint64

from etdtheory.simulator.kernel.compiling import kernel
from etdtheory.simulator.kernel.memory import Floats, Integers


@kernel
def tally(
    rows: tuple[Integers, Integers, Floats], gamma: Floats, end: int,
    path: tuple[Integers, Integers, Floats, Floats, Floats], e: Floats, intervals: Integers,
    change: Floats, totals: tuple[Floats, Floats, Floats],
) -> None:  # fmt: skip
    """Add each step's terms to its interval's totals: the columns of C and then b, the emphasis,
    and the number of restarts.

    `change` is room for w(γ′φ′ − φ), and is 0 between steps.
    """
    offsets, columns, values = rows
    states, successors, weights, rewards, M = path
    sums, visits, restarts = totals
    steps, runs, n = e.shape
    for run in range(runs):  # Outermost, so that a run's sums stay in cache.
        for t in range(steps):
            interval = uint64(intervals[t])
            here, there, w = states[t, run], successors[t, run], weights[t, run]
            if visits.size:
                visits[run, interval, here] += M[t, run]
            if there == end:
                restarts[run, interval] += 1
            if w == 0:
                continue
            for state, factor in (there, w * gamma[there]), (here, -w):
                for at in range(offsets[state], offsets[state + 1]):
                    change[columns[at]] += factor * values[at]
            for state in there, here:
                for at in range(offsets[state], offsets[state + 1]):
                    column = columns[at]
                    weight, change[column] = change[column], 0.0
                    if weight != 0:
                        for i in range(n):
                            sums[run, interval, column, i] += weight * e[t, run, i]
            for i in range(n):
                sums[run, interval, len(change), i] += w * rewards[t, run] * e[t, run, i]
