"""A proven bound on ∫₀^∞ |e^{At}b| dt for a stable A, from a Lyapunov matrix.

For a > 0, let Q ≻ 0 have (A + aI)ᵀQ + Q(A + aI) + I ⪯ 0. Then the integral is at most
√(bᵀQb / 2a), as docs/methods/radii.md proves. Every such a gives a true bound, so a is only
guessed.
"""

import math
from bisect import bisect_left

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import LARGEST_LYAPUNOV, is_positive_definite
from etdtheory.algebra.rounding import above, quietly
from etdtheory.answer import YES

_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
"""The values of a that are tried, as shares of the slowest decay rate."""
_LARGEST_SEARCH = 60
"""Above this size only a half is tried, which is best where the slowest direction dominates."""
_LARGEST_EXACT = 12
"""The exact route solves for all n² entries of Q at once."""


@quietly
def integral_above(arithmetic: Arithmetic, A: Array, b: Array) -> float:
    """Raises `Undecided` if no bound is proven. A must be stable."""
    n = b.shape[0]
    if b.is_zero() is YES:
        return 0.0
    if n > LARGEST_LYAPUNOV:
        raise Undecided(f"it is computed for {LARGEST_LYAPUNOV:,} features at most")
    bound = _in_floats(A.enclosure(), b.enclosure())
    if not (math.isfinite(bound) or arithmetic.rounds or n > _LARGEST_EXACT):
        bound = _in_fractions(arithmetic, A, b)
    if not math.isfinite(bound):
        raise Undecided("C is too near instability, or too unevenly scaled, for floating point")
    return bound


def _in_floats(A: Ball, b: Ball) -> float:
    if not (A.is_finite() and b.is_finite()):
        return math.inf
    identity = np.eye(len(b.mid))
    T, U = linalg.schur(A.mid)
    rate = -np.diag(T).max()  # LAPACK puts the real part of a complex pair on the diagonal.
    if not rate > 0:
        return math.inf

    def lyapunov(a: float) -> Floats:
        shifted = T + a * identity
        X, scale, _ = linalg.lapack.dtrsyl(shifted, shifted, -identity, trana="T")
        return X / scale

    shares = _SHARES if len(T) <= _LARGEST_SEARCH else (0.5,)
    guesses = {share * rate: lyapunov(share * rate) for share in shares}
    turned = U.T @ (b.mid / (np.abs(b.mid).max() or 1))
    for a in sorted(guesses, key=lambda a: turned @ guesses[a] @ turned / a):
        guess = U @ guesses[a] @ U.T
        Q = Ball.of((guess + guess.T) / 2)
        QA = Q @ (A + a * identity)
        # Rounding leaves the equation only nearly solved. Q / kept then meets the inequality.
        for kept in (1 - 1e-6, 0.99, 0.5) if is_positive_definite(Q) else ():
            if is_positive_definite(-(QA + QA.T) - kept * identity):
                return _bound(Q / kept, b, a)
    return math.inf


def _in_fractions(arithmetic: Arithmetic, A: Array, b: Array) -> float:
    n, identity = b.shape[0], np.eye(b.shape[0])

    def shifted(a: float) -> Array:
        return A + arithmetic.constant(a * identity)

    powers = 2.0 ** np.arange(-900, 900)
    stable = bisect_left(powers, True, key=lambda a: arithmetic.stable(shifted(a)) is not YES)
    if not stable:
        return math.inf
    a = 0.75 * powers[stable - 1]
    M, (i, j) = shifted(a).T, np.divmod(np.arange(n * n), n)
    same_i, same_j = (arithmetic.constant(k[:, None] == k) for k in (i, j))
    equations = M[i[:, None], i] * same_j + same_i * M[j[:, None], j]
    q = arithmetic.enclose_solution(equations, arithmetic.constant(-identity.reshape(-1, 1)))
    return _bound(Ball(q.mid.reshape(n, n), q.rad.reshape(n, n)), b.enclosure(), a)


def _bound(Q: Ball, b: Ball, a: float) -> float:
    size = b.magnitude().max()  # Taken out, so that its square cannot overflow or underflow.
    unit = b / size
    root = above(np.sqrt((unit @ (Q @ unit)).magnitude()) / np.sqrt(2 * a), 3)
    return float((Ball.of(root) * size).magnitude())
