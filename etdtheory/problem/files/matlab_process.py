"""Run as a script: reads a MATLAB file, and writes its variables or an error to standard output.

SciPy's reader can crash the interpreter on a damaged file, and allocates whatever the file claims.
So it runs in a process of its own, with a cap on memory where the system has one.
"""

import pickle
import sys
import warnings
from contextlib import suppress
from math import prod
from typing import Any

from scipy.io import loadmat, whosmat


def _cap_memory(more: int) -> None:
    with suppress(ImportError, OSError, ValueError), open("/proc/self/statm") as file:
        import resource

        cap = int(file.read().split()[0]) * resource.getpagesize() + more
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def _variables(path: str, limit: int) -> dict[str, Any]:
    _cap_memory(2 * limit)
    listed = whosmat(path, appendmat=False)
    dense = [shape for _, shape, kind in listed if kind not in ("sparse", "logical")]
    if 8 * sum(map(prod, dense)) > limit:
        raise MemoryError
    variables = loadmat(path, appendmat=False, mat_dtype=False)
    logical = {name for name, _, kind in listed if kind == "logical"}
    return {
        name: value.astype(bool) if name in logical and hasattr(value, "flat") else value
        for name, value in variables.items()
        if not name.startswith("__")
    }


if __name__ == "__main__":
    warnings.simplefilter("error", UserWarning)  # SciPy only warns of a variable that it skips.
    answer: dict[str, Any] | tuple[str, str]
    try:
        answer = _variables(sys.argv[1], int(sys.argv[2]))
    except Exception as error:  # A damaged file can fail anywhere in the reader.
        answer = type(error).__name__, str(error)
    pickle.dump(answer, sys.stdout.buffer, protocol=5)
