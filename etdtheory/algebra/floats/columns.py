"""Work on all the columns of a tall matrix at once, in the order that suits the processor's cache.

That includes BiCGSTAB (van der Vorst, 1992) for (I − W)X = B. SciPy's takes one column at a time,
which reads W once for each, and it cannot be told to give up as soon as its progress shows that a
factorisation would be quicker.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.rounding import UNIT, highest, quietly

_REVIEW = 40
_CACHED_ENTRIES = 2**17
_MOST_THREADS = 4


class Stalled(ArithmeticError):
    """The iteration has been given up."""


@quietly
def bicgstab(W: Any, B: Floats, tolerance: float, is_worth: Callable[[float], bool]) -> Floats:
    """Stop at residuals of `tolerance` times each column's size, or at the rounding in X.

    Raise `Stalled` once the number of iterations that this seems to need is not worth it.
    """
    sizes = column_sizes(B)
    sizes[sizes == 0] = 1
    R = np.ascontiguousarray(B / sizes)
    X, direction, work = np.zeros_like(R), R.copy(), np.empty_like(R)
    # The usual shadow, B itself, breaks down when B is sparse.
    shadow = np.random.default_rng(0).random(len(B))
    # BLAS would start threads for these products, and wait for them when the cores are busy.
    against_shadow = partial(np.einsum, "i,ij->j", shadow)
    rho, best, count = against_shadow(R), math.inf, 0

    def add(target: Floats, steps: Floats, source: Floats) -> None:
        target += np.multiply(source, steps, out=work)

    def apply(source: Floats) -> Floats:
        image = W @ source
        return np.subtract(source, image, out=image)

    while True:
        V = apply(direction)
        alpha = _ratio(rho, against_shadow(V))
        add(X, alpha, direction)
        add(R, -alpha, V)
        T = apply(R)
        omega = _ratio(np.einsum("ij,ij->j", T, R), np.einsum("ij,ij->j", T, T))
        add(X, omega, R)
        add(R, -omega, T)

        count += 1
        goal = tolerance + 8 * UNIT * max(_largest(X), 1 / 2)
        excess = _largest(R) / goal
        if excess <= 1:
            return X * sizes
        if count == 1:
            first = excess
        best = min(best, excess)
        if not math.isfinite(excess):
            raise Stalled
        if count % _REVIEW == 0:
            # Progress is uneven, so the forecast is not trusted beyond a few times the work done.
            gained = max(math.log(first / best), 1e-3)
            if not is_worth(min(count * math.log(first) / gained, 4 * count)):
                raise Stalled

        rho, previous = against_shadow(R), rho
        add(direction, -omega, V)
        direction *= _ratio(rho * alpha, previous * omega)
        direction += R


def _largest(X: Floats) -> float:
    return float(max(X.max(), -X.min()))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 for a column that has converged, or has broken down and starts afresh."""
    return np.where(bottom == 0, 0, top / bottom)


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
    if X.shape[1] == 1:
        return np.array([highest(np.abs(X))])
    return np.abs(X.T, order="C" if X.shape[1] < 32 else "K").max(axis=1)
