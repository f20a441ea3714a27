"""What everything costs on the smallest problem, and how that grows with the input.

`python -m casestudies.benchmarks.growth [WORD ...]` prints three Markdown tables, or only the rows
that have one of the words. Each figure is one reading, with the kernels already on disk.
"""

import multiprocessing
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from tempfile import TemporaryDirectory

import etdtheory as etd
from casestudies.benchmarks import small_work
from casestudies.benchmarks.large_work import CASES
from casestudies.benchmarks.measure import command_seconds, in_fresh_process, seconds

PATIENCE = 60
COMPILING = 3
"""A command that takes more seconds may have compiled a kernel, and so is run again."""


def _wanted(name: str) -> bool:
    return any(word.lower() in name.lower() for word in sys.argv[1:] or [""])


def _heading(*columns: str) -> Iterator[tuple[str, ...]]:
    yield columns
    yield ("---",) * len(columns)


def _commands(folder: str) -> Iterator[tuple[str, ...]]:
    yield from _heading("`etdtheory …`, the whole process", "Time (s)", "Peak (MB)")
    shutil.copy(small_work.__file__, folder)
    for line in filter(_wanted, small_work.COMMANDS):
        time, peak = in_fresh_process(command_seconds, line, folder)
        if time > COMPILING:
            time, peak = in_fresh_process(command_seconds, line, folder)
        yield f"`{line}`", f"{time:.2f}", f"{peak:.0f}"


def _functions(folder: str) -> Iterator[tuple[str, ...]]:
    yield from _heading("Function, on `two-state`, once imported", "Time (ms)")
    with chdir(folder):
        for name, call in small_work.functions().items():
            if _wanted(name):
                yield f"`{name}`", f"{seconds(call, repeats=2)[0] * 1000:,.1f}"


def _timed(name: str, size: int, folder: str) -> float | None:
    """None if this size needed a kernel that the rehearsal did not, and had to compile it."""
    with chdir(folder):
        prepare = CASES[name].prepare
        prepare(CASES[name].rehearsal)()  # Leaves imports and kernels out of the time.
        work = prepare(size)
        if (events := sys.modules.get("numba.core.event")) is None:
            return seconds(work, repeats=1)[0]
        with events.install_recorder("numba:compile") as compiled:
            time = seconds(work, repeats=1)[0]
        return None if compiled.buffer else time


def _cost(name: str, size: int, folder: str) -> tuple[str, str]:
    for _ in range(2):
        try:
            time, peak = in_fresh_process(_timed, name, size, folder, patience=PATIENCE)
        except multiprocessing.TimeoutError:
            return f"over {PATIENCE}", ""
        if time is not None:
            return f"{time:.3f}" if time < 1 else f"{time:.1f}", f"{peak:,.0f}"
    return "no kernel was kept on disk", ""


def _growth(folder: str) -> Iterator[tuple[str, ...]]:
    yield from _heading("Work", "Size", "Time (s)", "At 10×", "Peak (MB)", "At 10×")
    for name in filter(_wanted, CASES):
        case = CASES[name]
        times, peaks = zip(*(_cost(name, k * case.size, folder) for k in (1, 10)), strict=True)
        yield name, f"{case.size:,} {case.unit}", *times, *peaks


def _compile_kernels() -> None:
    for features in 1, 9:
        problem = etd.garnet(5000, features=features)
        etd.least_squares(problem, steps=1)
        for stepsize in 0.1, [0.1, 0.2]:
            etd.sweep(problem, stepsize=stepsize, perturbation=[0, 1], steps=1)


def main() -> None:
    _compile_kernels()
    with TemporaryDirectory() as folder:
        for table in _commands, _functions, _growth:
            for cells in table(folder):
                print("| " + " | ".join(cells) + " |", flush=True)
            print()


if __name__ == "__main__":
    main()
