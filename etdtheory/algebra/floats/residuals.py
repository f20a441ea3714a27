"""From a guessed solution of (I − W)X = B, for W ≥ 0, to a proven one.

If u ≥ 0 and (I − W)u ≥ w > 0, then I − W has an inverse ≥ 0, and a guess whose residual is at
most w is off by at most u. So any guess will do, and a bad one costs only a wide bound.
"""

from collections.abc import Callable

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.columns import column_sizes
from etdtheory.algebra.floats.nonnegative import Nonnegative
from etdtheory.algebra.rounding import SMALL, UNIT, above, portion, quietly

Solver = Callable[[Floats, float], Floats | None]
"""From a right-hand side, and the share of it that may remain as a residual, to a guess."""

NEGLIGIBLE = 1e-250
"""The least share of its largest bound that any entry of a solution gets."""


@quietly
def enclose(W: Nonnegative, B: Ball, guess: Solver, by_entry: bool) -> Ball | None:
    """(I − W)⁻¹B. With `by_entry`, the guesses are trusted to get small entries right."""
    # Many columns are solved only to be summed over the rows, which rounds about this much.
    tolerance = UNIT * B.shape[0] / 16 if B.shape[1] > 1 else 0
    X = guess(B.mid, tolerance)
    if X is None:
        return None
    for refinements_left in (2, 1, 0):
        if B.mid.min() >= 0:
            X = np.maximum(X, 0)
        residual = W @ X - X + B
        allowed = 2 * (column_sizes(residual.rad) + tolerance * column_sizes(B.mid))
        if (column_sizes(residual.mid) <= allowed).all() or not refinements_left:
            break
        correction = guess(residual.mid, 1e-6)
        if correction is None:
            break
        X = X + correction

    w = above(np.abs(residual.mid) + residual.rad, 1)
    sizes = np.maximum(column_sizes(w), SMALL)
    w = above(w / sizes, 1) + NEGLIGIBLE
    error = _majorant(W, w, guess) if by_entry else None
    if error is None:
        # One vector for all columns, with no small entries, which a rough solve can manage.
        w = np.asfortranarray(w).max(axis=1, keepdims=True)
        error = _majorant(W, w + w.mean() / 8, guess)
    return None if error is None else Ball(X, portion(sizes, error))


def _majorant(W: Nonnegative, w: Floats, guess: Solver) -> Floats | None:
    """A proven upper bound on (I − W)⁻¹w, for w > 0."""
    demand = w
    for _ in range(2):
        u = guess(demand, w.min() / w.max() / 8)
        if u is None or not u.min() > 0:
            return None
        image = Ball.of(u) - W @ u
        supply = image.mid - image.rad
        if (supply > demand / 2).all():
            return u * above((w / supply).max(axis=0), 4)
        # Where w is far below u, rounding hides it.
        demand = w + 8 * (image.rad + np.abs(image.mid - demand))
    return None
