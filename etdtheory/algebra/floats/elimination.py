"""Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman, 1985).

Each pivot is the row's leak plus its other entries, so accuracy does not depend on conditioning.
By the matrix-forest theorem, an entry of (I − W)⁻¹ is a ratio of polynomials in the leaks and
off-diagonal entries, with positive coefficients and degree at most 1 in each row. So a relative
error ε in k rows changes it by about 2kε at most, and the bound needs only a count of roundings.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.nonnegative import Accuracy, Nonnegative
from etdtheory.algebra.rounding import SMALL, TINY, above, least, portion, quietly, roundoff

LARGEST = 1500


@dataclass(frozen=True, eq=False)
class Elimination:
    lu: Floats
    error: float
    """The relative error in each entry of a solution whose right-hand side is ≥ 0."""

    @quietly
    def solve(self, B: Ball, transposed: bool) -> Ball:
        # What underflows in a substitution is a change of less than TINY to the right-hand side.
        parts = np.hstack([np.maximum(B.mid, 0), np.maximum(-B.mid, 0), above(B.rad + TINY, 1)])
        factors = self.lu, np.arange(len(self.lu))
        solved = linalg.lu_solve(factors, parts, int(transposed), check_finite=False)
        plus, minus, spread = np.hsplit(solved, 3)
        rad = above(portion(self.error, plus + minus) + spread * (1 + self.error), 4)
        return Ball(plus, rad) - minus


@quietly
def eliminate(W: Nonnegative, leak: Ball) -> Elimination | None:
    """None if the matrix is too large or is singular, or if something underflows."""
    size, leaks = W.shape[0], Accuracy.of(leak)
    if size > LARGEST or W.accuracy.floor or leaks.floor:
        return None
    table = np.column_stack([W.floats(), leak.mid])
    pivots = np.empty(size)
    roundings = size * (size + 7)  # Of the two substitutions.
    for k in range(size):
        row = table[k, k + 1 :]
        pivots[k] = math.fsum(row[row != 0].tolist())
        rows = k + 1 + np.flatnonzero(table[k + 1 :, k])
        table[rows, k] = shares = table[rows, k] / pivots[k]
        if not min(pivots[k], shares.min(initial=1) * min(least(row), 1)) >= SMALL:
            return None
        table[rows, k + 1 :] += np.outer(shares, row)
        roundings += 2 * 4 * len(rows) + 3
    lu = np.asfortranarray(-table[:, :size])
    np.fill_diagonal(lu, pivots)
    first_order = roundoff(roundings) + 2 * size * max(W.accuracy.error, leaks.error)
    return Elimination(lu, 1.01 * first_order) if first_order < 1e-3 else None
