"""The null space of a table: guessed in floats, and then proven.

Floats can prove that columns are independent, but never that they are dependent. So the guessed
combinations are rounded to simple fractions, and checked exactly.
"""

import math
from fractions import Fraction

import numpy as np

from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import is_positive_definite
from etdtheory.algebra.floats.dependence import combinations
from etdtheory.algebra.floats.lifting import lift_table
from etdtheory.algebra.numbers import NumberMatrix, objects
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rounding import quietly

_LARGEST_DENOMINATOR = 10**5
_ENTRIES_AT_ONCE = 2**13


@quietly
def null_space(table: NumberMatrix) -> Ball:
    rows, n = table.shape
    A = lift_table(table)
    gram = (A.T @ A).enclosure()
    if is_positive_definite(gram):
        return Ball.of(np.zeros((n, 0)))
    basis, X = combinations(table)
    if not len(basis) or is_positive_definite(gram[np.ix_(basis, basis)]):
        Z = _as_integers(X)
        if Z is not None and Z.any(axis=0).all() and _annihilates(table, Z):
            return Ball.of(Z)
    if rows * n * min(rows, n) ** 2 * max(table.values.bits, 8) <= 10**10 and rows * n <= 10**6:
        return Exact().null_space(table).enclosure()
    raise Undecided("some columns are too nearly dependent for floating point to tell")


def _as_integers(X: Floats) -> Floats | None:
    """Each column as small whole numbers in about the same ratios, if there are such."""
    Z = np.rint(X)
    for k in np.flatnonzero(~(np.abs(X - Z) <= 1e-9 * np.abs(X)).all(axis=0)):
        ratios = X[:, k] / np.abs(X[:, k]).min(where=X[:, k] != 0, initial=1)
        if not np.isfinite(ratios).all():
            return None
        fractions = (Fraction(x).limit_denominator(_LARGEST_DENOMINATOR) for x in set(ratios))
        multiple = math.lcm(*(fraction.denominator for fraction in fractions))
        if multiple > 2**40:
            return None
        Z[:, k] = np.rint(ratios * multiple)
    return Z if np.abs(Z).max(initial=0) < 2**53 else None


def _annihilates(table: NumberMatrix, Z: Floats) -> bool:
    """Whether table·Z is exactly 0."""
    values = table.values
    step = max(1, _ENTRIES_AT_ONCE * table.shape[0] // max(len(values), 1))
    blocks = (slice(start, start + step) for start in range(0, table.shape[0], step))

    # Whole numbers add and multiply exactly while they stay below 2⁵³.
    whole = table.floats * 2.0**16 if not values.is_constant else table.floats.sign()
    lossless = values.is_constant or not np.any(values.relative_error)
    fits = abs(whole).sum(axis=1).max(initial=0) * np.abs(Z).max(initial=0) < 2**52
    if lossless and fits and (whole.data == np.rint(whole.data)).all():
        return not any((whole[block] @ Z).any() for block in blocks)

    for block in blocks:
        part = table.rows(np.arange(*block.indices(table.shape[0])))
        for z in Z.T:
            used = np.flatnonzero(z[part.columns])
            factors = objects([int(x) for x in z[part.columns[used]].tolist()])
            sums = np.zeros(part.shape[0], dtype=object)
            np.add.at(sums, part.entry_rows[used], part.values.exact_at(used) * factors)
            if any(sums):
                return False
    return True
