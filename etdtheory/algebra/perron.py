"""The spectral radius of a sparse matrix W ≥ 0, from the ratios (Wx)ᵢ/xᵢ of a positive vector.

The radius lies between the least and the greatest ratio (Collatz and Wielandt), and is the
greatest of the radii of the strongly connected classes.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Indices, Mask, Undecided
from etdtheory.algebra.ball import UNIT

_FLOOR = 1e-100
_POWER_STEPS = 128
_MOST_FACTORED = 3000


def row_matrix(rows: Indices, columns: Indices, values: Floats, size: int) -> sparse.csr_array:
    """The matrix with these entries, which are sorted by row. Repeats stay apart, and add."""
    offsets = np.searchsorted(rows, np.arange(size + 1)).astype(columns.dtype)
    return sparse.csr_array((values, columns, offsets), shape=(size, size))


def classes(rows: Indices, columns: Indices, size: int) -> Indices:
    """The strongly connected class of each node."""
    graph = row_matrix(rows, columns.copy(), np.ones(len(rows)), size)
    graph.sum_duplicates()
    return csgraph.connected_components(graph, connection="strong")[1]


def on_cycles(rows: Indices, columns: Indices, size: int) -> Mask:
    """Which edges lie on some cycle."""
    labels = classes(rows, columns, size)
    return labels[rows] == labels[columns]


def radius_below_one(W: sparse.csr_array, relative_error: float) -> bool | None:
    """Proven for every matrix within this relative error of W. None if power steps do not tell."""
    margin = 1 + 2 * (relative_error + (np.diff(W.indptr).max() + 4) * UNIT)
    x = np.ones(W.shape[0])
    for step in range(_POWER_STEPS):
        y = W @ x
        if not np.isfinite(y).all():
            break
        if (y * margin < x).all():
            return True
        if step & (step + 1) == 0 and _grows_somewhere(W, x, y >= x * margin, margin):
            return False
        # Keeping a part of x stops a periodic matrix from oscillating.
        x = y + x / 4
        x = np.maximum(x / x.max(), _FLOOR)
    return None


def _grows_somewhere(W: sparse.csr_array, x: Floats, growing: Mask, margin: float) -> bool:
    """Whether Wx ≥ x for x cut down to some of these entries. Then the radius is 1 or more."""
    for _ in range(8):
        if not growing.any():
            break
        still = growing & (W @ (x * growing) >= x * margin)
        if (still == growing).all():
            return True
        growing = still
    return False


class Perron:
    """Estimates log radii of matrices with one pattern, in which every edge lies on a cycle.

    Entries come as logarithms, and the matrix is rescaled by its Perron vector as that is found,
    so nothing overflows. Each estimate starts from the vector of the last.
    """

    def __init__(self, rows: Indices, columns: Indices) -> None:
        used = np.bincount(rows) > 0
        number = (np.cumsum(used) - 1).astype(columns.dtype)
        self._rows, self._columns, self._size = number[rows], number[columns], int(used.sum())
        self._log_x = np.zeros(self._size)
        if self._size:
            self._labels = classes(self._rows, self._columns, self._size)
            self._order = np.argsort(self._labels, kind="stable")
            self._firsts = np.flatnonzero(np.diff(self._labels[self._order], prepend=-1))

    def log_radius(self, log_entries: Floats) -> float:
        if not self._size:
            return -math.inf
        small = self._size <= _MOST_FACTORED
        for attempt in range(400 if small else 8):
            logs = log_entries + self._log_x[self._columns] - self._log_x[self._rows]
            shift = logs.max()
            entries = np.exp(np.maximum(logs - shift, -600))
            W = row_matrix(self._rows, self._columns, entries, self._size)
            x, low, high = self._power_steps(W, 1 if attempt % 8 else _POWER_STEPS)
            if high - low <= 1e-12 * high * max(1, np.abs(self._log_x).max()):
                self._log_x += np.log(x)
                return float(shift + math.log((low + high) / 2))
            if not small:
                self._log_x += np.log(x)
                if (radius := _arnoldi(W, x)) is not None and low <= radius <= high:
                    return float(shift + math.log(radius))
            else:
                self._log_x += np.log(self._normalized(_inverse_step(W, x, high)))
        raise Undecided("the spectral radius did not settle in floating point")

    def _power_steps(self, W: sparse.csr_array, steps: int) -> tuple[Floats, float, float]:
        x = np.ones(self._size)
        for _ in range(steps):
            y = W @ x
            ratios = y / x
            low = np.minimum.reduceat(ratios[self._order], self._firsts).max()
            high = ratios.max()
            if high - low <= 1e-12 * high:
                break
            x = self._normalized(y + x * (math.sqrt(low) * math.sqrt(high) / 4))
        return x, low, high

    def _normalized(self, x: Floats) -> Floats:
        largest = np.maximum.reduceat(x[self._order], self._firsts)
        return np.maximum(x / largest[self._labels], _FLOOR)


def _inverse_step(W: sparse.csr_array, x: Floats, high: float) -> Floats:
    """A step of Noda's iteration, which needs no gap between the eigenvalues."""
    from scipy.sparse.linalg import splu

    scaled = sparse.diags_array(1 / (x * high)) @ W @ sparse.diags_array(x)
    A = (1 + 1e-13) * sparse.eye_array(len(x)) - scaled
    # Without pivoting, the factors of an M-matrix keep their signs, and the solution is positive.
    factors = splu(A.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return x * np.abs(factors.solve(np.ones(len(x))))


def _arnoldi(W: sparse.csr_array, x: Floats) -> float | None:
    from scipy.sparse.linalg import ArpackError, eigs

    try:
        values = eigs(W, 1, which="LR", v0=x, tol=1e-7, maxiter=30, return_eigenvectors=False)
    except ArpackError:
        return None
    return float(values[0].real)
