"""Proofs about small matrices of balls, at the speed of LAPACK.

Each guesses in plain floats and then proves the guess, so a bad guess costs only an answer.
"""

import math
import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from etdtheory.algebra.arithmetic import Definiteness, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rounding import (
    TINY,
    UNIT,
    above,
    highest,
    lowest,
    product,
    quietly,
    roundoff,
)
from etdtheory.answer import NO, UNDECIDED, YES, Answer

LARGEST_LYAPUNOV = 1500
"""LAPACK solves that equation one entry at a time, which takes minutes beyond this size."""
_LOST_IN_SCALING = 2.0**-500
"""Scaling by powers of two is exact, but an underflow may then be multiplied by up to 2⁵³⁷."""


def norm_above(x: Ball) -> float:
    """An upper bound on the length of a vector, and the length itself if floats hold it."""
    sizes = x.magnitude().tolist()
    if not math.isfinite(length := math.hypot(*sizes)):
        return math.inf
    square = sum(map(_whole_square, sizes))
    while math.isfinite(length) and _whole_square(length) < square:
        length = math.nextafter(length, math.inf)
    return length


def _whole_square(x: float) -> int:
    """(2¹⁰⁷⁵x)², which is a whole number for every float."""
    top, bottom = x.as_integer_ratio()
    return top * top << 2 * (1076 - bottom.bit_length())


@quietly
def is_positive_definite(S: Ball) -> bool:
    """True proves that every symmetric matrix in S is positive definite. False proves nothing.

    A Cholesky factorisation that runs to its end is that of a matrix within (n+1)u·trace of
    the one given (Rump, Verification of positive definiteness, 2006).
    """
    if not S.is_finite() or not lowest(S.mid.diagonal()) > 0:
        return False
    n, scale = S.shape[0], _reciprocal_power_of_two(np.sqrt(S.mid.diagonal()))
    mid, rad = S.mid * scale[:, None] * scale, S.rad * scale[:, None] * scale
    spread = highest(np.maximum(rad, rad.T).sum(axis=1))
    shift = above(spread + 2 * (n + 3) * UNIT * mid.trace(), 2 * n + 4) + n * _LOST_IN_SCALING
    mid.flat[:: n + 1] -= shift
    factor, failed = linalg.lapack.dpotrf(mid, lower=True)
    return not failed and bool(np.isfinite(factor).all())


@quietly
def least_eigenvalue_below(S: Ball, loosest: float) -> float:
    """A bound above 0 for every symmetric matrix in S, with at most this relative slack.

    If there is none, `Undecided` is raised.
    """
    if S.is_finite():
        guess = np.linalg.eigvalsh(S.mid)[0]
        # The test below takes more than this off the diagonal, so no smaller slack can pass.
        hopeless = len(S.mid) ** 2 * UNIT / 2 * S.mid.diagonal().min() / guess
        slacks = (x for x in (1e-12, 1e-10, 1e-8, 1e-6, 1e-4) if hopeless < x <= loosest)
        for slack in slacks if guess > 0 else ():
            bound = float(guess * (1 - slack))
            if is_positive_definite(S - bound * np.eye(S.shape[0])):
                return bound
    raise Undecided("the least eigenvalue is lost in the rounding of the largest")


@quietly
def definiteness(S: Ball) -> Definiteness:
    """Floats can prove `definite` and `neither`, but not the boundary between them."""
    if is_positive_definite(S):
        return Definiteness("definite")
    if S.is_zero() is YES:
        return Definiteness("semidefinite", Ball.of(np.eye(S.shape[0])[0]))
    scale = _reciprocal_power_of_two(np.sqrt(np.abs(np.diag(S.mid))))
    scaled = S.mid * scale[:, None] * scale
    if np.isfinite(scaled).all():
        direction = scale * linalg.eigh(scaled, subset_by_index=(0, 0))[1][:, 0]
        x = Ball.of(direction / np.abs(direction).max())
        value = x @ (S @ x)
        if value.mid < -value.rad:
            return Definiteness("neither", x)
    return Definiteness("undecided")


@quietly
def solve(A: Ball, B: Ball) -> Ball:
    """A⁻¹B. With R ≈ A⁻¹ and G = I − RA small, the error of X is (I − G)⁻¹R(B − AX)."""
    if len(B.shape) == 1:
        return solve(A, B[:, None])[:, 0]
    n, live = A.shape[0], B.mid.any(axis=0) | B.rad.any(axis=0)
    rows = -np.frexp(np.abs(A.mid).max(axis=1, keepdims=True))[1]
    columns = -np.frexp(np.abs(np.ldexp(A.mid, rows)).max(axis=0))[1]
    # Scaling by powers of two is exact, but for underflow, which the terms in TINY cover.
    A, B = _scaled(A, rows + columns), _scaled(B, rows)
    too_close = "the matrix cannot be told from a singular one in floating point"
    try:
        R = np.linalg.inv(A.mid)
    except np.linalg.LinAlgError:
        raise Undecided(too_close) from None
    A_size, R_size = np.abs(A.mid), np.abs(R)
    underflow = TINY * (R_size.sum(axis=1, keepdims=True) + 1)

    # Only the sums of the rows of |G| are needed, so its radius is never formed.
    G = R @ A.mid
    G.flat[:: n + 1] -= 1
    spread = (A.rad + roundoff(n) * A_size).sum(axis=1, keepdims=True)
    G = above(np.abs(G).sum(axis=1, keepdims=True) + R_size @ spread + underflow, 2 * n + 6)
    if not (contraction := highest(G)) < 0.9:
        raise Undecided(too_close)

    X = R @ B.mid
    image, terms = product(A.mid, X)
    X_size, residual = np.abs(X), B.mid - image
    doubt = (A.rad + roundoff(terms) * A_size) @ X_size + B.rad + roundoff(n + 1) * np.abs(residual)
    correction, rad = R @ residual, R_size @ doubt + underflow * (X_size.max(axis=0) + 1)
    rad += G / (1 - contraction) * (np.abs(correction) + rad).max(axis=0)
    X += correction
    solution = _scaled(Ball(X, above(rad + UNIT * np.abs(X), 2 * n + 14)), columns[:, None])
    return Ball(solution.mid, (solution.rad + TINY) * live)


def _scaled(x: Ball, exponents: NDArray[np.intc]) -> Ball:
    return Ball(np.ldexp(x.mid, exponents), np.ldexp(x.rad, exponents))


@quietly
def stable(A: Ball) -> Answer:
    """If −(AᵀX + XA) is positive definite, then A is stable exactly when X is (Lyapunov)."""
    if not A.is_finite():
        return UNDECIDED
    if _has_dominant_negative_diagonal(A):
        return YES
    trace = A[np.diag_indices(A.shape[0])].sum()
    if trace.mid >= trace.rad:
        return NO
    if A.shape[0] > LARGEST_LYAPUNOV:
        return UNDECIDED
    return stable_by(lyapunov_guess(A.mid), A)


def lyapunov_guess(A: Floats) -> Floats:
    """About the X with AᵀX + XA = −I. It may be far off, so its users check it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy warns if two eigenvalues add up to about 0.
        guess = linalg.solve_continuous_lyapunov(A.T, -np.eye(len(A)))
    return (guess + guess.T) / 2


@quietly
def stable_by(X: Floats, *corners: Ball) -> Answer:
    """Lyapunov's test with a symmetric X. It holds for every weighted mean of the corners."""
    for A in corners:
        XA = Ball.of(X) @ A
        if not is_positive_definite(-(XA + XA.T)):
            return UNDECIDED
    return definiteness(Ball.of(X)).definite


@quietly
def growth_rate(A: Ball) -> float | None:
    """An estimate of the largest real part of an eigenvalue, if one is proven to be above 0."""
    if not A.is_finite() or A.shape[0] > LARGEST_LYAPUNOV:
        return None
    rate = float(np.linalg.eigvals(A.mid).real.max())
    # Lyapunov's equation is singular if two eigenvalues add up to 0, and an odd shift parts them.
    return rate if rate > 0 and stable(A - 0.618 * rate * np.eye(A.shape[0])) is NO else None


def _has_dominant_negative_diagonal(A: Ball) -> bool:
    """Whether some scaling by u > 0 puts every Gershgorin disc in the left half-plane."""
    worst = A.magnitude()
    np.fill_diagonal(worst, np.nextafter(np.diag(A.mid) + np.diag(A.rad), np.inf))
    u = linalg.lapack.dgesv(worst / np.diag(worst)[:, None], np.ones(len(worst)))[2]
    image = Ball.of(worst) @ u
    return bool((u > 0).all() and (image.mid < -image.rad).all())


def _reciprocal_power_of_two(sizes: Floats) -> Floats:
    return np.ldexp(1.0, np.minimum(np.maximum(-np.frexp(sizes)[1], -1000), 1000))
