"""The whole process of a command, against merely importing the usual libraries.

Both read compiled bytecode, as they do after `pip install`. A checkout in which Python may write
none would compile this package on every run, and the libraries never.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from casestudies.benchmarks.measure import Row, in_turn

IMPORTS = "import numpy, scipy.linalg, sympy, networkx"


def _python(arguments: list[str], folder: str) -> bytes:
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    command = [sys.executable, *arguments]
    return subprocess.run(command, check=True, capture_output=True, env=settings).stdout


def run() -> Iterator[Row]:
    check = partial(_python, ["-m", "etdtheory", "check", "five-state"])
    with TemporaryDirectory() as folder:  # The first of the runs fills it.
        ours, theirs, answers = in_turn(check, partial(_python, ["-c", IMPORTS]), [folder] * 8)
    assert all(b"4655/2049" in report for report, _ in answers)
    work = "`etdtheory check five-state`, the whole process"
    yield Row(work, f'`python -c "{IMPORTS}"`', min(ours), min(theirs), goal=1)
