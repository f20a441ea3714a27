"""Solves with I − W in floating point, for W ≥ 0, by the cheapest method that proves enough."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.columns import column_sizes
from etdtheory.algebra.floats.contraction import contracts
from etdtheory.algebra.floats.elimination import Elimination, eliminate
from etdtheory.algebra.floats.guesses import Guesses
from etdtheory.algebra.floats.mixing import stationary_by_mixing
from etdtheory.algebra.floats.nonnegative import Nonnegative
from etdtheory.algebra.floats.residuals import NEGLIGIBLE, enclose
from etdtheory.algebra.rounding import SMALL, UNIT, highest, lowest, quietly
from etdtheory.answer import YES, Answer

Guess = Callable[[Floats, bool, float], Floats | None]


class FloatMMatrix:
    def __init__(self, W: Nonnegative, leak: Ball | Callable[[], Ball] | None = None) -> None:
        self.W, self._leak = W, leak

    @cached_property
    def leak(self) -> Ball | None:
        return self._leak() if callable(self._leak) else self._leak

    def contracts(self) -> Answer:
        if self.leak is not None and (self.leak.mid > self.leak.rad).all():
            return YES
        return contracts(self.W)

    def solve(self, B: Any) -> Any:
        return self._solve(B, transposed=False)

    def solve_transposed(self, B: Any) -> Any:
        return self._solve(B, transposed=True)

    @cached_property
    def _jumps(self) -> tuple[Nonnegative, Ball | None]:
        """J and D with I − W = D(I − J), where 1 − W[s, s] would lose digits. None is for D = I."""
        if highest(self.W.mid.diagonal()) <= 0.5 or self.leak is None:
            return self.W, None
        others = self.W.off_diagonal()
        D = (self.leak + others.sum(axis=1))[:, None]
        return others / D, D

    @cached_property
    def _guesses(self) -> Guesses:
        return Guesses(self._jumps[0].mid)

    @cached_property
    def _elimination(self) -> Elimination | None:
        return None if self.leak is None else eliminate(self.W, self.leak)

    @cached_property
    def _is_identity(self) -> bool:
        return self.W.is_zero() is YES

    @quietly
    def _solve(self, B: Any, transposed: bool) -> Any:
        if self._is_identity:
            return B
        B = B.enclosure()
        if len(B.shape) == 1:
            return self._solve(B[:, None], transposed)[:, 0]
        live = B.mid.any(axis=0) | B.rad.any(axis=0)
        if 0 < np.count_nonzero(live) == live.size:
            return self._enclose(B, transposed)
        X = Ball.of(np.zeros(B.shape))
        if live.any():
            part = self._enclose(B[:, live], transposed)
            X.mid[:, live], X.rad[:, live] = part.mid, part.rad
        return X

    def _enclose(self, B: Ball, transposed: bool) -> Ball:
        """Try the methods from the cheapest on, until one gives a tight bound."""
        if not B.is_finite():
            raise Undecided("it lies outside the range of floating point")
        size, columns = B.shape
        # The small entries of a distribution matter, since features may single them out.
        entrywise = transposed and columns == 1 and lowest(B.mid) >= 0

        def is_loose(X: Ball) -> bool:
            width = _width(X, entrywise) - 50 * (size + 4) ** 2 * UNIT
            return width > 0 and width > 100 * _width(B, entrywise)

        guesses, X = self._guesses, None
        factored = guesses.prefers_factors(columns)
        if not factored:
            X = self._prove(guesses.iterated, B, transposed, by_entry=False)
            factored = guesses.can_factor if X is None else is_loose(X) and guesses.factors_cheaply
        if factored:
            X = _tighter(X, self._prove(guesses.factored, B, transposed, by_entry=True))
        if (X is None or is_loose(X)) and self._elimination:
            X = _tighter(X, self._elimination.solve(B, transposed))
        if X is None:
            raise Undecided(
                "its equations are too close to singular for floating point"
                if factored
                else "iteration does not settle its equations, and they are too large to factor"
            )
        return X

    def _prove(self, guess: Guess, B: Ball, transposed: bool, by_entry: bool) -> Ball | None:
        J, D = self._jumps
        if D is not None and not transposed:
            B = B / D
        X = enclose(J.T if transposed else J, B, lambda B, aim: guess(B, transposed, aim), by_entry)
        return X / D if X is not None and D is not None and transposed else X


def _width(X: Ball, entrywise: bool) -> float:
    """The largest relative error, of an entry or of a column."""
    if entrywise:
        return highest(np.where(X.mid > 1e20 * NEGLIGIBLE, X.rad / X.mid, 0))
    return highest(column_sizes(X.rad) / (column_sizes(X.mid) + SMALL))


def _tighter(X: Ball | None, Y: Ball | None) -> Ball | None:
    if Y is None or not Y.is_finite():
        return X
    if X is None:
        return Y
    first = X.rad < Y.rad
    return Ball(np.where(first, X.mid, Y.mid), np.where(first, X.rad, Y.rad))


@quietly
def stationary(P: Nonnegative) -> Ball:
    """For a stochastic matrix with one closed class, from the visits between returns to a state.

    The error bound grows with the time that the chain takes to return, so that state must be heavy.
    """
    if (mixed := stationary_by_mixing(P)) is not None:
        return mixed
    mass = np.ones(P.shape[0])
    for _ in range(6):
        mass += P.T.mid @ mass
    pin = int(mass.argmax())
    try:
        d = _from_visits(P, pin)
    except Undecided:
        heavier = _heaviest(P)
        if heavier == pin:
            raise
        return _from_visits(P, heavier)
    return d if d.mid[pin] > 1e-3 * highest(d.mid) else _from_visits(P, int(d.mid.argmax()))


def _from_visits(P: Nonnegative, pin: int) -> Ball:
    pinned = Ball.of(np.arange(P.shape[0]) == pin)
    excursions = FloatMMatrix(P * (1 - pinned.mid), leak=lambda: P @ pinned)
    visits = excursions.solve_transposed(pinned)
    return visits / visits.sum()


def _heaviest(P: Nonnegative) -> int:
    """The state of the closed class that is visited most in the first 10¹² steps."""
    graph = sparse.csr_array(P.mid != 0)
    labels = csgraph.connected_components(graph, connection="strong")[1]
    rows, columns = (labels[ends] for ends in graph.nonzero())
    closed = ~np.isin(labels, rows[rows != columns])
    visits = Guesses(P.mid * (1 - 1e-12)).best(closed[:, None].astype(float), True, 1e-3)
    return int(np.argmax(closed if visits is None else closed * np.abs(visits[:, 0])))
