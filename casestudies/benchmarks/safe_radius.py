"""A radius from a million logged rows, against forming their Gram matrix alone."""

from collections.abc import Iterator
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row


def run(rows: int = 1_000_000) -> Iterator[Row]:
    for n in (4, 16, 64):
        log = np.random.default_rng(n).random((rows, n))
        ours, theirs = partial(etd.safe_radius, log, 0.9, 1), partial(np.matmul, log.T, log)
        assert np.isclose(ours().sigma, np.linalg.eigvalsh(theirs())[0] / rows)
        times = (min(repeat(each, timer=process_time, number=1)) for each in (ours, theirs))
        work = f"`safe_radius`, {rows:,} rows of {n} features: processor time"
        yield Row(work, "`X.T @ X` alone", *times, goal=0.5)
