"""The whole process of a command, against merely importing the usual libraries."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from casestudies.benchmarks.measure import Row, seconds

IMPORTS = "import numpy, scipy.linalg, sympy, networkx"


def _python(*arguments: str) -> bytes:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout


def run() -> Iterator[Row]:
    check = partial(_python, "-m", "etdtheory", "check", "five-state")
    ours, theirs = [], []
    for _ in range(7):  # In turn, so that a busy moment slows both.
        time, report = seconds(check, repeats=1)
        assert b"4655/2049" in report
        ours.append(time)
        theirs.append(seconds(partial(_python, "-c", IMPORTS), repeats=1)[0])
    work = "`etdtheory check five-state`, the whole process"
    yield Row(work, f'`python -c "{IMPORTS}"`', min(ours), min(theirs), goal=1)
