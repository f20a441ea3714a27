"""The latest problem's tables are kept, since an experiment simulates one problem many times."""

from collections.abc import Callable
from threading import Lock
from typing import TypeVar
from weakref import ref

from etdtheory.problem import Problem
from etdtheory.simulator.features import Features
from etdtheory.simulator.sampler import Sampler

Table = TypeVar("Table")


def _kept(make: Callable[[Problem], Table]) -> Callable[[Problem], Table]:
    """`make`, remembered for the latest problem while that lives.

    Problems are told apart by identity, since comparing two takes as long as making the table.
    """
    latest: dict[int, tuple[ref[Problem], Table]] = {}
    lock = Lock()

    def table_of(problem: Problem) -> Table:
        key = id(problem)
        with lock:
            if key not in latest:
                latest.clear()
                latest[key] = ref(problem, lambda _: latest.pop(key, None)), make(problem)
            return latest[key][1]

    return table_of


sampler_of, features_of = _kept(Sampler), _kept(Features)
