"""Definiteness, stability and tight enclosures for rational matrices. Never undecided.

A floating-point certificate is tried first, then balls of growing precision, and last exact
elimination, which only the boundary cases need.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Definiteness, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rationals.fractions import Fractions, Objects, objects, to_flint
from etdtheory.algebra.rounding import TINY, UNIT, above
from etdtheory.answer import NO, UNDECIDED, YES, Answer

_TIGHT = 1e-12
_FEW_ROWS = 5
"""Up to here FLINT's balls and determinants are quicker than a proof in floats."""
_setting = threading.Lock()


@contextmanager
def _precision(bits: int) -> Iterator[None]:
    """FLINT has one precision for the whole process, so threads take turns to set it."""
    with _setting, ctx.workprec(bits):
        yield


def enclose_solution(A: Fractions, B: Fractions) -> Ball:
    """A⁻¹B, each column to 10⁻¹² of its size. A must be invertible."""
    if A.shape[0] > _FEW_ROWS:
        with suppress(Undecided):
            X = certificates.solve(A.enclosure(), B.enclosure())
            if X.is_finite() and _is_tight(X):
                return X
    for doublings in count():
        with _precision(128 << doublings), suppress(ZeroDivisionError):
            solved = _ball_matrix(A).solve(_ball_matrix(B))
            entries = objects(solved.entries(), B.shape)
            if all(_is_accurate(column) for column in entries.T):
                break
    mid = np.array([float(entry.mid()) for entry in entries.flat]).reshape(B.shape)
    rad = np.array([float(entry.rad()) for entry in entries.flat]).reshape(B.shape)
    zero = np.reshape([entry.is_zero() for entry in entries.flat], B.shape)
    return Ball(mid, above(rad + 2 * UNIT * np.abs(mid), 4) + TINY * ~zero)


def definiteness(S: Fractions) -> Definiteness:
    if S.shape[0] <= _FEW_ROWS and _has_positive_minors(S):
        return Definiteness("definite")
    quick = certificates.definiteness(S.enclosure())
    if quick.sign == "definite":
        return quick
    if quick.witness is not None and quick.sign == "neither":
        return Definiteness("neither", _short_witness(S, quick.witness.floats()))
    for bits in (256, 1024):
        with _precision(bits):
            if len(list(_eliminate(_balls(S)))) == S.shape[0]:
                return Definiteness("definite")
    return _exact_definiteness(S)


def _has_positive_minors(S: Fractions) -> bool:
    """Whether the leading minors are all above 0, as they are just if S is definite (Sylvester)."""
    whole = S.numerators if S.denominator > 0 else -S.numerators
    return all(to_flint(whole[:k, :k]).det() > 0 for k in range(1, len(whole) + 1))


def stable(A: Fractions) -> Answer:
    quick = certificates.stable(A.enclosure())
    if quick is not UNDECIDED:
        return quick
    whole = to_flint(A.numerators) * (1 if A.denominator > 0 else -1)
    coefficients = whole.charpoly().coeffs()[::-1]
    if min(coefficients) <= 0:
        return NO
    # In fractions, Routh's table grows to n times the length of the coefficients.
    for bits in (256, 2048, 16384):
        with _precision(bits):
            if (answer := _is_hurwitz([+arb(x) for x in coefficients])) is not UNDECIDED:
                return answer
    return _is_hurwitz(list(map(fmpq, coefficients)))


def _is_hurwitz(coefficients: list[Any]) -> Answer:
    """Routh's test of a monic polynomial, highest power first. Balls may leave it undecided."""
    upper, lower = coefficients[0::2], coefficients[1::2]
    while lower:
        if not lower[0] > 0:
            return NO if lower[0] <= 0 else UNDECIDED
        ratio = upper[0] / lower[0]
        pairs = zip(upper[1:], [*lower[1:], 0], strict=False)
        upper, lower = lower, [high - ratio * low for high, low in pairs]
    return YES


def _eliminate(S: Objects) -> Iterator[int]:
    """Take out positive pivots in place, while there are any, and yield the index of each."""
    remaining = list(range(len(S)))
    while (pivot := next((k for k in remaining if S[k, k] > 0), None)) is not None:
        remaining.remove(pivot)
        column = S[remaining, pivot]
        S[np.ix_(remaining, remaining)] -= np.outer(column / S[pivot, [pivot]], column)
        yield pivot


def _exact_definiteness(S: Fractions) -> Definiteness:
    n = S.shape[0]
    reduced = S.entries()
    pivots = list(_eliminate(reduced))
    rest = [k for k in range(n) if k not in pivots]
    if not rest:
        return Definiteness("definite")
    # What is left has no positive diagonal entry, so it is semidefinite only if it is 0.
    negative = [k for k in rest if reduced[k, k] < 0]
    coupled = [(j, k) for j in rest for k in rest if reduced[j, k] != 0]
    x = objects([fmpq(0)] * n, (n,))
    if negative or not coupled:
        x[(negative or rest)[0]] = fmpq(1)
    else:
        j, k = coupled[0]
        x[j], x[k] = fmpq(1), fmpq(-1 if reduced[j, k] > 0 else 1)
    for pivot in reversed(pivots):
        x[pivot] = -(reduced[:, pivot] * x).sum() / reduced[pivot, pivot]
    x = x / objects([max(abs(x))], ())
    return Definiteness("neither" if coupled else "semidefinite", Fractions.of(x))


def _short_witness(S: Fractions, x: np.ndarray) -> Fractions:
    """x rounded to as few decimals as keep xᵀSx negative."""
    for digits in range(17):
        rounded = (fmpq(round(value * 10**digits), 10**digits) for value in x.tolist())
        short = Fractions.of(objects(rounded, x.shape))
        if (short @ (S @ short)).entries()[()] < 0:
            return short
    return Fractions.of(objects((fmpq(*value.as_integer_ratio()) for value in x), x.shape))


def _balls(A: Fractions) -> Objects:
    return objects(_ball_matrix(A).entries(), A.shape)


def _ball_matrix(A: Fractions) -> arb_mat:
    return arb_mat(to_flint(A.numerators)) / A.denominator


def _is_tight(X: Ball) -> bool:
    return bool((X.rad.sum(axis=0) <= _TIGHT * np.abs(X.mid).max(axis=0)).all())


def _is_accurate(column: Objects) -> bool:
    size = max(abs(entry.mid()) for entry in column)
    return all(entry.rad() <= size * UNIT for entry in column)
