"""A radius from a million logged rows, against forming their Gram matrix alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds


def run(rows: int = 1_000_000) -> Iterator[Row]:
    for n in (4, 16, 64):
        log = np.random.default_rng(n).random((rows, n))
        ours, found = seconds(partial(etd.safe_radius, log, 0.9, 1), repeats=9)
        theirs, gram = seconds(partial(np.matmul, log.T, log), repeats=9)
        assert np.isclose(found.sigma, np.linalg.eigvalsh(gram)[0] / rows)
        work = f"`safe_radius` on {rows:,} rows of {n} features"
        yield Row(work, "`X.T @ X` alone", ours, theirs, goal=0.5)
