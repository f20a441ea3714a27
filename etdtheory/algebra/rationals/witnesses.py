"""Vectors that let someone else confirm a sign or a spectral radius by multiplying alone."""

from bisect import bisect_left
from decimal import Context, Decimal, DecimalException, localcontext

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Fractions, objects
from etdtheory.answer import NO

_DIGITS = (2, 6, 16, 50, 200, 1000)


def fading_vector(W: Fractions) -> Fractions | None:
    """An x > 0 with Wx < x, or None if W ≥ 0 has a spectral radius of 1 or more."""
    exact = Exact()
    ones = exact.constant(np.ones(W.shape[0], dtype=int))
    x = ones if _is_positive(ones - W @ ones) else exact.m_matrix(W).solve(ones)
    return x if x is not None and _is_positive(x) else None


def lasting_vector(W: Fractions) -> Fractions:
    """An x ≥ 0 other than 0 with Wx ≥ x, for W ≥ 0 with a spectral radius of 1 or more."""
    exact, size = Exact(), W.shape[0]

    def lasts(last: int) -> bool:
        return exact.m_matrix(W[: last + 1, : last + 1]).contracts() is NO

    # Row k is the first to make a leading block last. With x[k] = 1, the rows before it can be met
    # with equality, and row k then gives at least 1.
    k = bisect_left(range(size), True, key=lasts)
    x = objects([fmpq(int(j == k)) for j in range(size)], (size,))
    if k:
        x[:k] = exact.m_matrix(W[:k, :k]).solve(W[:k, k]).entries()
    return Fractions.of(x)


def dominant_basis(A: Fractions, B: Fractions) -> Fractions:
    """Columns T that span what B's do, and make TᵀAT strictly diagonally dominant.

    The symmetric A must be positive definite on that span. Column k of T combines B's first k + 1
    columns, with short decimals, where an exact LDLᵀ would be up to n times as long as A.
    """
    inner = B.T @ A @ B
    for digits in _DIGITS:
        try:
            L = _inverse_cholesky(inner, digits)
        except DecimalException:
            continue
        rows = (L @ inner @ L.T).numerators
        if all(2 * row[k] > sum(map(abs, row)) for k, row in enumerate(rows)):
            return B @ L.T
    raise Undecided(f"a matrix is too near singular for {_DIGITS[-1]} digits")


def _inverse_cholesky(A: Fractions, digits: int) -> Fractions:
    """A lower triangular L, to so many digits, with LALᵀ near I."""
    n = A.shape[0]
    with localcontext(Context(prec=2 * digits + 20)):
        bottom = Decimal(int(A.denominator))
        left = objects((Decimal(int(top)) / bottom for top in A.numerators.flat), A.shape)
        L = np.eye(n, dtype=int).astype(object)
        for k in range(n):
            factors = left[k + 1 :, k] / left[k, k]
            left[k + 1 :, k + 1 :] -= np.outer(factors, left[k, k + 1 :])
            L[k + 1 :, : k + 1] -= np.outer(factors, L[k, : k + 1])
            L[k] /= left[k, k].sqrt()
    rounded = (Context(prec=digits).plus(entry).as_integer_ratio() for entry in L.flat)
    return Fractions.of(objects((fmpq(*ratio) for ratio in rounded), A.shape))


def _is_positive(x: Fractions) -> bool:
    return all(top * x.denominator > 0 for top in x.numerators)
