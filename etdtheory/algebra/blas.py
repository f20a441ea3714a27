"""Keeps BLAS to one thread for matrices that are too small to gain from more.

NumPy and SciPy each bring a pool of threads that spin while they wait. Work that goes back and
forth between the two in short calls sets the pools against each other, and against any other
process, so that it takes several times as long as on one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with ExitStack() as stack:
        if wasteful and _setting.acquire(blocking=False):
            stack.callback(_setting.release)
            stack.enter_context(_pools().limit(limits=1))
        yield


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401  Only the libraries that are loaded are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
