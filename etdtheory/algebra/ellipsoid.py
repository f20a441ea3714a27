"""Proven bounds for the ellipsoid xᵀSx ≤ bᵀx of a positive definite S.

Everything is computed from T = S⁻¹. The smallest eigenvalue of S is the reciprocal of the
largest of T, which floats find to full relative accuracy however small it is.
"""

import math

import numpy as np

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import is_positive_definite, norm_above
from etdtheory.algebra.rounding import TINY, UNIT, above, highest, portion, quietly
from etdtheory.answer import YES


class Ellipsoid:
    """Making one raises `Undecided` unless S has a proven `least_eigenvalue`."""

    least_eigenvalue: float
    """Of S, from below."""

    @quietly
    def __init__(self, arithmetic: Arithmetic, S: Array, b: Array) -> None:
        n = b.shape[0]
        if arithmetic.rounds:
            S = _below_all(S.enclosure())
        both = arithmetic.hstack([arithmetic.constant(np.eye(n, dtype=int)), b[:, None]])
        solved = arithmetic.enclose_solution(S, both)
        if not solved.is_finite():
            if not arithmetic.rounds and S[np.diag_indices(n)].floats().min() < 1e-300:
                raise Undecided("c is above 0 but below 1e-300, too small for floating point")
            raise Undecided("c or a radius lies outside the range of floating point")
        self._arithmetic, self._S, self._b = arithmetic, S, b
        self._T, self._y = solved[:, :n], solved[:, n]
        self._spectrum = np.linalg.eigh(self._T.mid)
        self._largest = _largest_eigenvalue_above(self._T, self._spectrum.eigenvalues[-1])
        self.least_eigenvalue = math.nextafter(1 / self._largest, 0)

    @quietly
    def reach(self) -> float:
        """The largest |x| on the ellipsoid, from above."""
        arithmetic, b, largest = self._arithmetic, self._b, self._largest
        if b.is_zero() is YES:
            return 0.0
        # After this scaling the eigenvalues of T are below 1, and |y| is near 1.
        size, (eigenvalues, eigenvectors) = norm_above(self._y), self._spectrum
        T, y = self._T / largest, self._y / size
        q = (b.enclosure() / size * largest) @ y
        if not arithmetic.rounds and not q.rad <= 1e-11 * q.mid:
            # bᵀS⁻¹b has cancelled, as it does when S is ill-conditioned.
            unit = b / arithmetic.constant(np.array(size))
            q = (unit @ arithmetic.solve(self._S, unit)).enclosure() * largest
        s = _best_multiplier(eigenvalues / largest, (eigenvectors.T @ y.mid) ** 2, float(q.mid))
        H = -(T * s) + np.eye(b.shape[0])
        x = Ball.of(eigenvectors @ (eigenvectors.T @ y.mid / (1 - s * eigenvalues / largest)))
        residual = y - H @ x
        # yᵀH⁻¹y = xᵀ(y + residual) + residualᵀH⁻¹residual, and H's eigenvalues exceed 1 − s.
        square = q / s + x @ (y + residual) + residual @ residual / (Ball.of(1) - s)
        return float(above(np.sqrt(square.magnitude()) * size / 2, 2))


def _below_all(S: Ball) -> Ball:
    """One matrix below every symmetric one in S, whose ellipsoid so holds all of theirs.

    Inverting it loses less than inverting the whole ball. For |E| ≤ rad and any s > 0,
    |xᵀEx| ≤ Σᵢ xᵢ² Σⱼ radᵢⱼ·sᵢ/sⱼ.
    """
    n, diagonal = S.shape[0], S.mid.diagonal()
    sizes = np.sqrt(diagonal)
    spread = portion(sizes, above(np.maximum(S.rad, S.rad.T) @ (1 / sizes) + TINY, n + 2))
    below = Ball.of(np.minimum(S.mid, S.mid.T))
    below.mid.flat[:: n + 1] = np.nextafter(diagonal - spread, -np.inf)
    return below if is_positive_definite(below) else S


def _largest_eigenvalue_above(T: Ball, guess: float) -> float:
    n = T.shape[0]
    margin = 4 * n * (n + 3) * UNIT * guess + 2 * highest(np.maximum(T.rad, T.rad.T).sum(axis=1))
    for _ in range(12):
        if is_positive_definite(-T + (guess + margin) * np.eye(n)):
            return float(guess + margin)
        margin *= 4
    raise Undecided("no lower bound on c could be proven in floating point")


def _best_multiplier(eigenvalues: Floats, weights: Floats, q: float) -> float:
    """Where q/s + Σ weight/(1 − s·eigenvalue) is least. Any s in (0, 1) gives a true bound.

    Stopping short of the minimum by a factor 1 − ε raises the value by no more than about ε.
    """
    low, high = 0.5, 1 - 1e-10
    slopes, steps = weights * eigenvalues, np.arange(129) / 128
    for _ in range(6):
        s = low + (high - low) * steps
        falling = ~((slopes / (1 - s[:, None] * eigenvalues) ** 2).sum(axis=1) > q / s**2)
        last = np.count_nonzero(falling[1:-1])
        low, high = s[last : last + 2].tolist()
    return low
