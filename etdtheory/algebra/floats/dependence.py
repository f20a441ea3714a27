"""Combinations of a table's columns that vanish, or nearly. These are guesses, not proofs."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from etdtheory.algebra.arithmetic import Array, Floats, Indices
from etdtheory.algebra.ball import dense
from etdtheory.algebra.numbers import NumberMatrix
from etdtheory.algebra.rounding import SMALL, UNIT, highest, lowest, quietly

_ROUNDINGS = 16
"""How many times the user's program may have rounded an entry."""


@quietly
def rounded_dependence(table: NumberMatrix, null_space: Array | None) -> Floats | None:
    """An x for which table·x is 0 only up to the rounding in the user's own floats, if any.

    The rank of such a table is an accident of rounding. `null_space` is the exact one, if known.
    """
    rounding = table.values.rounding
    if not rounding:
        return None
    A, lengths = _unit_columns(table)
    X = _combinations(A, _ROUNDINGS * rounding)[1]
    if not X.size:
        return None
    allowed = _ROUNDINGS * rounding * abs(A).sum(axis=1)
    X = X[:, [bool((np.abs(A @ x) <= allowed * np.abs(x).sum()).all()) for x in X.T]]
    exact = np.zeros((len(X), 0)) if null_space is None else null_space.floats()
    if X.shape[1] <= exact.shape[1]:
        return None
    Q = np.linalg.qr(exact * lengths[:, None])[0]
    x = X[:, linalg.norm(X - Q @ (Q.T @ X), axis=0).argmax()]
    x = _without_noise(x, 1e3 * rounding) / lengths
    return x / x[np.flatnonzero(x)[-1]]


@quietly
def combinations(table: NumberMatrix) -> tuple[Indices, Floats]:
    """Columns that seem a basis, and for each other column an x with table·x ≈ 0.

    That x is 1 at its own column, and otherwise 0 outside the basis.
    """
    A, lengths = _unit_columns(table)
    basis, X = _combinations(A, 1e-14)
    others = np.setdiff1d(np.arange(len(X)), basis)
    return basis, _without_noise(X, 1e-10) * lengths[others] / lengths[:, None]


def _combinations(A: Any, tolerance: float) -> tuple[Indices, Floats]:
    rows, n = A.shape
    noise = (rows + n + _ROUNDINGS) * UNIT
    tolerance = max(tolerance * np.sqrt(n), noise)
    # AᵀA is quick, but squares the distance of a column from the span of others.
    R, order, rank, _ = linalg.lapack.dpstrf(dense(A.T @ A), tol=max(tolerance**2, 16 * noise))
    order = order - 1
    if rank == n:
        return order, np.zeros((n, 0))
    if rank and not sparse.issparse(A) and rows * n * n <= 10**10:
        R, order = linalg.qr(A, mode="raw", pivoting=True, check_finite=False)[1:]
        rank = np.count_nonzero(np.abs(np.diag(R)) > tolerance)
    basis, others = order[:rank], order[rank:]
    X = np.zeros((n, n - rank))
    X[others, np.arange(n - rank)] = 1
    if rank:
        factor = np.triu(R[:rank, :rank])
        X[basis] = -linalg.solve_triangular(factor, R[:rank, rank:n], check_finite=False)
        # One step of refinement, a few columns at a time, wins back what AᵀA loses.
        for block in np.array_split(np.arange(n - rank), 1 + rows * (n - rank) // 2**24):
            slopes = (A.T @ (A @ X[:, block]))[basis]
            X[np.ix_(basis, block)] -= linalg.cho_solve((factor, False), slopes, check_finite=False)
    return basis, X[:, np.argsort(others)]


def _unit_columns(table: NumberMatrix) -> tuple[Any, Floats]:
    """The table with its columns scaled to length 1, and the lengths that they had."""
    n, values = table.shape[1], table.values.floats
    if table.is_full:
        A = table.holding(values)
        squares = np.einsum("ij,ij->j", A, A)
        if lowest(squares) > SMALL and highest(squares) < np.inf:  # Then they need no scaling.
            lengths = np.sqrt(squares)
            return A / lengths, lengths
    largest = np.zeros(n)
    np.maximum.at(largest, table.columns, np.abs(values))
    squares = np.bincount(table.columns, (values / largest[table.columns]) ** 2, n)
    lengths = np.where(largest > 0, largest * np.sqrt(squares), 1)
    return table.holding(values / lengths[table.columns]), lengths


def _without_noise(X: Floats, share: float) -> Floats:
    return np.where(np.abs(X) > share * np.abs(X).max(axis=0, initial=0), X, 0)
