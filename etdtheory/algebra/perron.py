"""Estimates of the spectral radius of a matrix W ≥ 0.

For x > 0 it lies between the least and the greatest (Wx)ᵢ/xᵢ (Collatz and Wielandt), and it is the
greatest of the radii of the strongly connected classes.
"""

import math
from collections.abc import Callable
from copy import copy

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Indices, Mask, Undecided

_FLOOR = 1e-100
_POWER_STEPS = 128
_SOLVES = 8
_MOST_FACTORED = 2000


def row_offsets(rows: Indices, size: int) -> Indices:
    """Where each row starts, among entries sorted by row."""
    # Keys of another type would have all the rows converted.
    return np.searchsorted(rows, np.arange(size + 1, dtype=rows.dtype))


def row_matrix(rows: Indices, columns: Indices, values: Floats, size: int) -> sparse.csr_array:
    """The matrix with these entries, which are sorted by row. Repeats stay apart, and add."""
    offsets = row_offsets(rows, size).astype(columns.dtype)
    return sparse.csr_array((values, columns, offsets), shape=(size, size))


def classes(rows: Indices, columns: Indices, size: int) -> Indices:
    """The strongly connected class of each node."""
    # A product merges repeats, which the search cannot take, without sorting any row.
    graph = row_matrix(rows, columns, np.ones(len(rows), dtype=bool), size)
    graph = sparse.eye_array(size, dtype=bool, format="csr") @ graph
    return csgraph.connected_components(graph, connection="strong")[1]


def on_cycles(rows: Indices, columns: Indices, size: int) -> Mask:
    """Which edges lie on some cycle."""
    labels = classes(rows, columns, size)
    if not labels.any():
        return np.ones(len(rows), dtype=bool)
    return labels[rows] == labels[columns]


class Perron:
    """Estimates log radii of matrices with one pattern, in which every edge lies on a cycle.

    Entries come as logarithms, and the matrix is rescaled by its Perron vector as that is found,
    so nothing overflows. Each estimate starts from the vector of the last.
    """

    def __init__(self, rows: Indices, columns: Indices) -> None:
        counts = np.bincount(rows)
        used = counts > 0
        number = (np.cumsum(used) - 1).astype(columns.dtype)
        self._rows, self._columns = (
            (rows, columns) if used.all() else (number[rows], number[columns])
        )
        self._size, self._counts = int(used.sum()), counts[used]
        self._log_x = np.zeros(self._size)
        if self._size:
            self._labels = classes(self._rows, self._columns, self._size)
            self._order = np.argsort(self._labels, kind="stable")
            self._firsts = np.flatnonzero(np.diff(self._labels[self._order], prepend=-1))

    def restarted(self) -> "Perron":
        """For the same pattern, with no memory of earlier estimates."""
        fresh = copy(self)
        fresh._log_x = np.zeros(self._size)
        return fresh

    def log_radius(self, log_entries: Floats) -> float:
        """By power steps where the chain mixes fast, and by Arnoldi or factoring where not."""
        from etdtheory.algebra.floats.guesses import Guesses

        if not self._size:
            return -math.inf
        if self._log_x.min() < -20:  # So peaked a vector is a bad start for another matrix.
            self._log_x[:] = 0
        for attempt in range(200):
            logs = self._log_x[self._columns]
            logs += log_entries
            logs -= np.repeat(self._log_x, self._counts)
            shift = logs.max()
            logs -= shift
            entries = np.exp(np.maximum(logs, -600, out=logs), out=logs)
            W = row_matrix(self._rows, self._columns, entries, self._size)
            tolerance = 1e-12 * max(1, np.abs(self._log_x).max())
            x, low, high = self._power_steps(W, 1 if attempt else _POWER_STEPS, tolerance)
            if high - low <= tolerance * high:
                self._log_x += np.log(x)
                return float(shift + math.log((low + high) / 2))
            W = W.copy()  # Solvers may sort its entries, and so the columns that it shares.
            if attempt:
                # Noda's iteration, which needs no gap between the eigenvalues.
                solver = Guesses(W / (high * (1 + 1e-13)))
                for _ in range(_SOLVES):
                    if (y := solver.factored(x[:, None], False)) is None:
                        raise Undecided("the matrix could not be factored")
                    x = self._normalized(np.abs(y[:, 0]))
            elif self._size > _MOST_FACTORED:
                radius = _arnoldi(W, x)
                if radius is not None and low * (1 - 1e-8) <= radius <= high * (1 + 1e-8):
                    return float(shift + math.log(radius))
                if not Guesses(W).factors_cheaply:
                    break
            self._log_x += np.log(x)
        raise Undecided("the spectral radius did not settle in floating point")

    def _power_steps(
        self, W: sparse.csr_array, steps: int, tolerance: float
    ) -> tuple[Floats, float, float]:
        x, gap, damping = np.ones(self._size), math.inf, 0.0
        for _ in range(steps):
            y = W @ x
            ratios = y / x
            low = np.minimum.reduceat(ratios[self._order], self._firsts).max()
            high = ratios.max()
            if high - low <= tolerance * high:
                break
            # Damping stops the swings of a periodic chain, but slows one that mixes fast.
            gap, before = high - low, gap
            damping = damping if gap < 0.7 * before else 1 / 4
            x = self._normalized(y + x * (math.sqrt(low) * math.sqrt(high) * damping))
        return x, low, high

    def _normalized(self, x: Floats) -> Floats:
        largest = np.maximum.reduceat(x[self._order], self._firsts)
        return np.maximum(x / largest[self._labels], _FLOOR)


def quick_radius(W: Floats, x: Floats) -> tuple[float, Floats]:
    """The radius and Perron vector of a dense W with entries up to about 1, by power steps from x.

    Raises `Undecided` if those do not settle, or if entries lost to underflow could matter.
    """
    for _ in range(_POWER_STEPS):
        y = W @ x
        if not y.min() > _FLOOR:
            break
        ratios, x = y / x, y / y.max()
        if (high := ratios.max()) - (low := ratios.min()) <= 1e-12 * high:
            return float((low + high) / 2), x
    raise Undecided("power steps did not settle")


def _arnoldi(W: sparse.csr_array, start: Floats) -> float | None:
    """None unless the eigenvalue is well conditioned: under strong drift it can be far off."""
    from scipy.sparse.linalg import ArpackError, eigs

    try:
        value, right = eigs(W, 1, which="LR", v0=start, tol=1e-10, maxiter=50)
        left = eigs(W.T, 1, which="LR", v0=np.abs(right[:, 0]), tol=1e-6, maxiter=50)[1]
    except ArpackError:
        return None
    return float(value[0].real) if np.abs(left.T @ right).item() > 1e-4 else None


def convex_root(function: Callable[[float], float], first: float, second: float) -> float:
    """A root of a convex function, from two points on its positive side, the nearer one second.

    Secants then never cross the root, beyond which radii are hardest to estimate.
    """
    before = function(first)
    for _ in range(200):
        value = function(second)
        if not 0 < value < before:
            return second
        step = value * (second - first) / (before - value)
        first, second, before = second, second + step, value
        if abs(step) <= 1e-10 * abs(second):
            return second
    raise Undecided("the root did not settle in floating point")
