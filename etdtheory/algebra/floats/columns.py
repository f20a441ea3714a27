"""Work on the columns of tall matrices, in the order that suits the processor's cache."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats

_CACHED_ENTRIES = 2**17
_MOST_THREADS = 4


def by_columns(W: Any, work: Callable[[Floats], Floats], X: Floats) -> Floats:
    """work(X), for work that multiplies each column by W apart from the others.

    A sparse W reads X at random, so X is taken in parts that stay in the cache. SciPy's products
    release the interpreter, so the parts run side by side, with the same result in any order.
    """
    rows, columns = X.shape
    width = _CACHED_ENTRIES // max(rows, 1)
    if not sparse.issparse(W) or columns <= max(width, 1):
        return work(X)
    width = width if width >= 4 else 1  # SciPy's product is much quicker for a single column.
    result = np.empty((W.shape[0], columns), order="F")

    def fill(first: int) -> None:
        result[:, first : first + width] = work(X[:, first : first + width])

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(fill, range(0, columns, width)))
    return result


def column_sizes(X: Floats) -> Floats:
    """The largest absolute value in each column."""
    return np.abs(X.T, order="C" if X.shape[1] < 32 else "K").max(axis=1)
