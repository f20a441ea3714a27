"""What the simulator costs a fresh process: the first compilation, and memory."""

import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from casestudies.benchmarks.measure import Row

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
# A process inherits its parent's peak memory, so a small one in between starts the measured one.
_MEMORY = """
import resource, subprocess, sys
options = "five-state --stepsize 0.001 --radius 10 --runs 1 --steps {}".split()
subprocess.check_output([sys.executable, "-m", "etdtheory", "simulate", *options])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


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
        (long,), (short,) = (_printed(_MEMORY.format(steps), cache) for steps in (10**9, 10**6))
        yield Row("Peak memory, one run of 1e9 steps", "one of 1e6", long, short, 0.95, "MB")
