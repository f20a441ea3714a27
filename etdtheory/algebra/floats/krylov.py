"""BiCGSTAB (van der Vorst, 1992) for (I − W)X = B, on all the columns of B at once.

SciPy's takes one column at a time, which reads W once for each, and it cannot be told to give up
as soon as its progress shows that a factorisation would be quicker.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.floats.columns import column_sizes
from etdtheory.algebra.rounding import UNIT, quietly

_REVIEW = 40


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
