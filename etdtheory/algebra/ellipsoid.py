"""Proven bounds for the ellipsoid xᵀSx ≤ bᵀx of a positive definite S.

The ellipsoid's reach is computed from T = S⁻¹. So is the least eigenvalue of an ill-conditioned S:
it is the reciprocal of the largest of T, which floats find to full relative accuracy.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import is_positive_definite, norm_above
from etdtheory.algebra.rounding import TINY, UNIT, above, highest, lowest, portion, quietly
from etdtheory.answer import YES

_WELL_CONDITIONED = 32
"""The most that S's diagonal may be times its least eigenvalue, in a proof without the inverse."""
_UNNOTICED = 1e-10
"""That proof loses this ratio times what the inverse loses. Beyond this loss, the ratio is 2."""
_MODERATE = 1e100
"""With c, 1/c and b below this, no radius is near the end of the range of floats."""


class _Inverse(NamedTuple):
    T: Ball
    y: Ball
    """S⁻¹b."""
    spectrum: Any
    """Estimates of T's eigenvalues and eigenvectors."""
    largest: float
    """T's largest eigenvalue, from above."""


class Ellipsoid:
    """Making one raises `Undecided` unless S has a proven `least_eigenvalue`."""

    least_eigenvalue: float
    """Of S, from below."""

    @quietly
    def __init__(self, arithmetic: Arithmetic, S: Array, b: Array) -> None:
        self._arithmetic, self._S, self._b = arithmetic, S, b
        self._below = _below_all(S.enclosure())
        moderate = highest(np.abs(b.floats())) < _MODERATE
        direct = _least_eigenvalue_directly(self._below) if moderate else None
        self.least_eigenvalue = direct or math.nextafter(1 / self._inverse.largest, 0)

    @cached_property
    def _inverse(self) -> _Inverse:
        arithmetic, S, b = self._arithmetic, self._S, self._b
        n = b.shape[0]
        if arithmetic.rounds and is_positive_definite(below := Ball.of(self._below)):
            S = below  # Inverting it loses less than inverting the whole ball.
        both = arithmetic.hstack([arithmetic.constant(np.eye(n, dtype=int)), b[:, None]])
        solved = arithmetic.enclose_solution(S, both)
        if not solved.is_finite():
            if not arithmetic.rounds and S[np.diag_indices(n)].floats().min() < 1e-300:
                raise Undecided("c is above 0 but below 1e-300, too small for floating point")
            raise Undecided("c or a radius lies outside the range of floating point")
        T = solved[:, :n]
        spectrum = np.linalg.eigh(T.mid)
        largest = _largest_eigenvalue_above(T, spectrum.eigenvalues[-1])
        return _Inverse(T, solved[:, n], spectrum, largest)

    @quietly
    def reach(self) -> float:
        """The largest |x| on the ellipsoid, from above."""
        arithmetic, b = self._arithmetic, self._b
        if b.is_zero() is YES:
            return 0.0
        T, y, (eigenvalues, eigenvectors), largest = self._inverse
        # After this scaling the eigenvalues of T are below 1, and |y| is near 1.
        size = norm_above(y)
        T, y = T / largest, y / size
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


def _below_all(S: Ball) -> Floats:
    """One matrix below every symmetric one in S, whose ellipsoid so holds all of theirs.

    For |E| ≤ rad and any s > 0, |xᵀEx| ≤ Σᵢ xᵢ² Σⱼ radᵢⱼ·sᵢ/sⱼ.
    """
    n, diagonal = S.shape[0], S.mid.diagonal()
    sizes = np.sqrt(diagonal)
    spread = portion(sizes, above(np.maximum(S.rad, S.rad.T) @ (1 / sizes) + TINY, n + 2))
    return _lowered(np.minimum(S.mid, S.mid.T), spread)


def _lowered(S: Floats, amounts: Floats | float) -> Floats:
    """S with at least these amounts taken off its diagonal."""
    lowered = S.copy()
    lowered.flat[:: len(S) + 1] = np.nextafter(S.diagonal() - amounts, -np.inf)
    return lowered


def _margin(n: int) -> float:
    """About the share of a matrix's diagonal that the proof of its definiteness gives up."""
    return 4 * n * (n + 3) * UNIT


def _least_eigenvalue_directly(S: Floats) -> float | None:
    """From below, by one Cholesky factorisation, if that is tight."""
    n, top = len(S), highest(S.diagonal())
    ratio = min(max(_UNNOTICED / _margin(n), 2), _WELL_CONDITIONED)
    level = top <= ratio * lowest(S.diagonal())
    if not (level and 1 / _MODERATE < top < _MODERATE and highest(np.abs(S)) <= top):
        return None
    guess = float(np.linalg.eigvalsh(S)[0])
    if not top <= ratio * guess:
        return None
    bound = guess - _margin(n) * top
    return bound if is_positive_definite(Ball.of(_lowered(S, bound))) else None


def _largest_eigenvalue_above(T: Ball, guess: float) -> float:
    n = T.shape[0]
    margin = _margin(n) * guess + 2 * highest(np.maximum(T.rad, T.rad.T).sum(axis=1))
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
