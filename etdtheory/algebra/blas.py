"""Keeps BLAS to one thread for matrices that are too small to gain from more.

NumPy and SciPy each bring a pool of threads that spin while they wait. Work that goes back and
forth between the two in short calls sets the pools against each other, and against any other
process, so that it takes several times as long as on one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_FEWEST_ROWS = 64
"""Below this size BLAS keeps to one thread by itself."""
_setting = threading.Lock()


@contextmanager
def threads_for(size: int, wide: bool = False, gains_from: int = 512) -> Iterator[None]:
    """The limit holds for the whole process, so one caller at a time sets it and puts it back.

    A product with a `wide` matrix starts the threads however small the other is.
    """
    wasteful = (wide or size >= _FEWEST_ROWS) and size < gains_from
    if not (wasteful and _setting.acquire(blocking=False)):
        yield
        return
    changed = []
    try:
        # threadpoolctl's own `limit` first describes every library, which takes far longer.
        changed = [(pool, count) for pool in _pools() if (count := pool.num_threads or 1) > 1]
        for pool, _ in changed:
            pool.set_num_threads(1)
        yield
    finally:
        for pool, count in changed:
            pool.set_num_threads(count)
        _setting.release()


@cache
def _pools() -> list[Any]:
    import scipy.linalg  # noqa: F401  Only the libraries that are loaded are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
