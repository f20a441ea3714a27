"""What the simulator costs a fresh process: the first compilation, and memory."""

import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from casestudies.benchmarks.measure import Row, command_seconds, in_fresh_process

_TIMED = """
from time import perf_counter
from casestudies.benchmarks.simulator import *
for n in 3, 5, 32, 100:
    problem = problem_with(n)
    start = perf_counter()
    {}
    print(perf_counter() - start)
"""
_OURS = _TIMED.format("ours(problem, 10)")
_THEIRS = _TIMED.format("numba_loop(tables(problem), ALPHA, RADIUS, 10, RUNS)")
_ONE_RUN = "simulate five-state --stepsize 0.001 --radius 10 --runs 1 --steps {}"


def _printed(script: str, cache: str) -> list[float]:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    return [float(word) for word in output.split()]


def run() -> Iterator[Row]:
    with TemporaryDirectory() as cache:
        cold, warm, theirs = (_printed(script, cache) for script in (_OURS, _OURS, _THEIRS))
        baseline = "compiling the Numba loop"
        yield Row("First simulation after installing", baseline, cold[0], theirs[0])
        yield Row("The same, then three other sizes", baseline, sum(cold), sum(theirs))
        yield Row("First simulation of a later process", baseline, warm[0], theirs[0])
    command_seconds(_ONE_RUN.format(1))  # Compiling takes memory too.
    long, short = (in_fresh_process(command_seconds, _ONE_RUN.format(n))[1] for n in (1e9, 1e6))
    yield Row("Peak memory, one run of 1e9 steps", "one of 1e6", long, short, 0.95, "MB")
