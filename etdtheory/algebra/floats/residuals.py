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
from etdtheory.algebra.rounding import SMALL, UNIT, above, highest, lowest, portion, quietly

Solver = Callable[[Floats, float], Floats | None]
"""From a right-hand side, and the share of it that may remain as a residual, to a guess."""

NEGLIGIBLE = 1e-250
"""The least share of its largest bound that any entry of a solution gets."""
_ALIKE = 2
"""Columns whose residuals are in proportion to within this factor share one bound."""
_ENTRIES_AT_ONCE = 2**20
_FEWEST_COLUMNS = 256


@quietly
def enclose(W: Nonnegative, B: Ball, guess: Solver, by_entry: bool) -> Ball | None:
    """(I − W)⁻¹B. With `by_entry`, the guesses are trusted to get small entries right."""
    # Many columns are solved only to be summed over the rows, which rounds about this much.
    tolerance = UNIT * B.shape[0] / 16 if B.shape[1] > 1 else 0
    X = guess(B.mid, tolerance)
    if X is None:
        return None
    rows, columns = B.shape
    width = max(_ENTRIES_AT_ONCE // rows, _FEWEST_COLUMNS)
    if not by_entry or columns <= width:
        return _around(X, W, B, guess, by_entry, tolerance)
    # The proof holds a dozen arrays of X's size, so it takes some columns at a time.
    whole = Ball(X, np.empty_like(X))
    for first in range(0, columns, width):
        block = np.s_[:, first : first + width]
        part = _around(np.ascontiguousarray(X[block]), W, B[block], guess, by_entry, tolerance)
        if part is None:
            return None
        whole.mid[block], whole.rad[block] = part.mid, part.rad
    return whole


def _around(
    X: Floats, W: Nonnegative, B: Ball, guess: Solver, by_entry: bool, tolerance: float
) -> Ball | None:
    """Refine the guess X, and bound its error."""
    nonnegative = lowest(B.mid) >= 0
    tolerated = tolerance and tolerance * column_sizes(B.mid)
    for refinements_left in (2, 1, 0):
        if nonnegative:
            X = np.maximum(X, 0)
        image = W.times(X)
        step = image.mid - X
        residual, noise = step + B.mid, image.rad + B.rad + UNIT * np.abs(step)
        left, noise_sizes = column_sizes(residual), column_sizes(noise)
        if highest(left - 2 * (noise_sizes + tolerated)) <= 0 or not refinements_left:
            break
        correction = guess(residual, 1e-6)
        if correction is None:
            break
        X = X + correction

    sizes = np.maximum(left + noise_sizes, SMALL)
    w = above((np.abs(residual) + noise) / sizes, 6) + NEGLIGIBLE
    if w.shape[1] == 1:
        widest = w
    else:
        widest = np.asfortranarray(w).max(axis=1, keepdims=True)
        w = widest if lowest(w / widest) >= 1 / _ALIKE else w
    error = _majorant(W, w, guess) if by_entry else None
    if error is None:
        # One vector for all columns, with no small entries, which a rough solve can manage.
        error = _majorant(W, widest + widest.mean() / 8, guess)
    return None if error is None else Ball(X, portion(sizes, error))


def _majorant(W: Nonnegative, w: Floats, guess: Solver) -> Floats | None:
    """A proven upper bound on (I − W)⁻¹w, for w > 0."""
    demand = w
    for _ in range(2):
        u = guess(demand, lowest(w) / highest(w) / 8)
        if u is None or not lowest(u) > 0:
            return None
        image = W.times(u)
        net = u - image.mid
        noise = above(image.rad + UNIT * np.abs(net), 1)
        supply = net - noise
        if lowest(supply - demand / 2) > 0:
            return u * above((w / supply).max(axis=0), 4)
        # Where w is far below u, rounding hides it.
        demand = w + 8 * (noise + np.abs(net - demand))
    return None
