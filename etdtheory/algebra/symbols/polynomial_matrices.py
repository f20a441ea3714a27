"""Linear algebra on arrays of `fmpz_mpoly`, by Bareiss's elimination, whose divisions are exact."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat, fmpz_mpoly, fmpz_poly

from etdtheory.algebra.rationals.fractions import Objects, objects
from etdtheory.algebra.symbols.growth import Size
from etdtheory.algebra.symbols.polynomials import interpolated, multivariate, univariate

Rows = list[list[Any]]
_MANY_ROWS = 10
"""From here on, a determinant or a solution in one variable is found faster from its values."""
_HIGH_DEGREE = 16
"""Below it, elimination still finds a solution faster."""


def determinant(A: Objects) -> fmpz_mpoly:
    size = Size.of_minors(A)
    rows, restore = _working(A, size)
    if _suits_values(rows, size):
        return restore(interpolated([_at(rows, x).det() for x in range(size.total_degree + 1)]))
    pivots, sign = _eliminate(rows, len(rows))
    return restore(rows[-1][-1]) * (sign if len(pivots) == len(rows) else 0)


def solve(A: Objects, B: Objects) -> tuple[Objects, fmpz_mpoly] | None:
    """The numerators and the denominator of A⁻¹B, or None if A is singular."""
    n, table = len(A), np.hstack([A, B])
    rows, restore = _working(table, size := Size.of_minors(table))
    if _suits_values(rows, size) and size.total_degree >= _HIGH_DEGREE:
        if (found := _solve_by_values(rows, size.total_degree)) is None:
            return None
        *numerators, denominator = map(restore, found)
        return objects(numerators, B.shape), denominator
    pivots, _ = _eliminate(rows, n)
    if len(pivots) < n:
        return None
    columns = (_substitute(rows, pivots, n + k) for k in range(B.shape[1]))
    X = objects((restore(x) for column in columns for x in column), B.shape[::-1])
    return X.T, restore(rows[-1][n - 1])


def kernel(A: Objects) -> Objects:
    """Columns that are a basis of the x with Ax = 0."""
    rows, restore = _working(A)
    n, zero = A.shape[1], A[0, 0] * 0
    pivots, _ = _eliminate(rows, n)
    free = [column for column in range(n) if column not in pivots]
    scale = restore(rows[len(pivots) - 1][pivots[-1]]) if pivots else zero + 1
    basis = objects([zero] * (n * len(free)), (n, len(free)))
    for k, column in enumerate(free):
        basis[column, k] = scale
        for pivot, x in zip(pivots, _substitute(rows, pivots, column), strict=True):
            basis[pivot, k] = -restore(x)
    return basis


def symmetric_pivots(S: Objects) -> Iterator[fmpz_mpoly | None]:
    """Nested principal minors that are not 0, for as long as there are any.

    They end with None if what is left then is not 0, which makes a symmetric S indefinite.
    """
    rows, restore = _working(S)
    previous = rows[0][0] * 0 + 1
    while (k := next((k for k, row in enumerate(rows) if row[k] != 0), None)) is not None:
        top = rows.pop(k)
        yield restore(top[k])
        rows = [_combined(row, top, k, previous) for row in rows]
        rows, previous = [row[:k] + row[k + 1 :] for row in rows], top[k]
    if any(entry != 0 for row in rows for entry in row):
        yield None


def characteristic(A: Objects) -> list[fmpz_mpoly]:
    """The coefficients of det(xI − A), highest power first (Faddeev and LeVerrier)."""
    n = len(A)
    rows, restore = _working(A, Size.of(A.flat) * n)
    A = objects((entry for row in rows for entry in row), (n, n))
    coefficients, M = [rows[0][0] * 0 + 1], A.copy()
    for k in range(1, n + 1):
        coefficients.append(-M.trace() // k)
        if k < n:
            M[np.diag_indices(n)] += objects([coefficients[-1]], ())
            M = A @ M
    return [restore(coefficient) for coefficient in coefficients]


def hurwitz_minors(coefficients: list[fmpz_mpoly]) -> Iterator[fmpz_mpoly]:
    """Δ₁ … Δₙ₋₁ of a monic polynomial, by Routh's table without fractions. A 0 is the last.

    Δₙ₋₁ is, up to sign, the product of the sums of all pairs of roots (Orlando's formula).
    """
    size = Size.of(coefficients) * len(coefficients)
    (row,), restore = _working(objects(coefficients, (1, len(coefficients))), size)
    upper, lower = row[0::2], row[1::2]
    divisors = [row[0], row[0]]
    for k in range(len(row) - 2):
        yield restore(lower[0])
        if lower[0] == 0 or k == len(row) - 3:
            return
        pairs = zip(upper[1:], [*lower[1:], 0], strict=False)
        following = [(lower[0] * high - upper[0] * low) // divisors[k] for high, low in pairs]
        divisors.append(lower[0])
        upper, lower = lower, following


def _working(A: Objects, size: Size | None = None) -> tuple[Rows, Callable[[Any], fmpz_mpoly]]:
    """The rows in the quickest of FLINT's types, and the way back for results within the size."""
    context, size = A[0, 0].context(), size or Size.of_minors(A)
    if size.total_degree == 0:
        return [[entry.leading_coefficient() for entry in row] for row in A], context.constant
    if not size.dense:
        return A.tolist(), lambda entry: entry
    # Kronecker's substitution keeps sums and products, and tells apart all that is within the size.
    counts = [degree + 1 for degree in size.degrees]
    strides = [math.prod(counts[k + 1 :]) for k in range(len(counts))]
    rows = [[univariate(entry, strides) for entry in row] for row in A]
    return rows, lambda entry: multivariate(entry, context, strides)


def _suits_values(rows: Rows, size: Size) -> bool:
    return len(rows) >= _MANY_ROWS and len(size.degrees) == 1 and size.total_degree > 0


def _at(rows: Rows, x: int) -> fmpz_mat:
    return fmpz_mat([[entry(x) for entry in row] for row in rows])


def _solve_by_values(rows: Rows, degree: int) -> list[fmpz_poly] | None:
    """From the rows of [A B] to the entries of det(A)·A⁻¹B, and then det(A).

    They are minors, so their values at consecutive whole numbers give them. None if A is singular
    at more of those than a determinant other than 0 has roots.
    """
    left, right = [row[: len(rows)] for row in rows], [row[len(rows) :] for row in rows]
    values: list[list[fmpz]] = []
    x = roots = 0
    while len(values) <= degree:
        A = _at(left, x)
        if scale := A.det():
            values.append(
                [*((entry * scale).p for entry in A.solve(_at(right, x)).entries()), scale]
            )
        else:
            values, roots = [], roots + 1
            if roots > degree:
                return None
        x += 1
    return [interpolated(each, x - len(values)) for each in zip(*values, strict=True)]


def _eliminate(rows: Rows, width: int) -> tuple[list[int], int]:
    """To echelon form in the first columns, in place. Gives the pivots, and the swaps' sign."""
    pivots: list[int] = []
    sign, previous = 1, rows[0][0] * 0 + 1
    for column in range(width):
        done = len(pivots)
        found = next((k for k in range(done, len(rows)) if rows[k][column] != 0), None)
        if found is None:
            continue
        if found != done:
            rows[done], rows[found], sign = rows[found], rows[done], -sign
        top = rows[done][column:]
        for row in rows[done + 1 :]:
            row[column:] = _combined(row[column:], top, 0, previous)
        pivots.append(column)
        previous = top[0]
    return pivots, sign


def _combined(row: list[Any], top: list[Any], column: int, previous: Any) -> list[Any]:
    pivot, lead = top[column], row[column]
    return [(pivot * x - lead * y) / previous for x, y in zip(row, top, strict=True)]


def _substitute(rows: Rows, pivots: list[int], column: int) -> list[Any]:
    """The combination of the pivot columns that makes this column, times the last pivot."""
    x: list[Any] = [None] * len(pivots)
    for k in reversed(range(len(pivots))):
        rest = rows[len(pivots) - 1][pivots[-1]] * rows[k][column]
        for j in range(k + 1, len(pivots)):
            rest -= rows[k][pivots[j]] * x[j]
        x[k] = rest / rows[k][pivots[k]]
    return x
