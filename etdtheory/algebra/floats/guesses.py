"""Unproven solutions of (I − W)X = B, by iteration or by factorisation.

Iteration suits chains that mix fast, where factors fill in. Factors suit grids and long paths,
where iteration crawls. The choice follows counts of operations, and never a clock.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.algebra.ball import dense
from etdtheory.algebra.blas import threads_for
from etdtheory.algebra.floats.columns import Stalled, bicgstab, by_columns

Solver = Callable[[Floats, bool], Floats]

ALWAYS_FACTORED = 256
"""Up to this size, a dense factorisation costs less than the overhead of iterating."""
_WIDEST = 6000
"""The largest dense block that a factorisation may need."""
_MOST_ITERATIONS = 5000
_WORTH_THREADS = 1536
"""With fewer rows and columns, SciPy's threads save less than they then cost NumPy's products."""


class Guesses:
    def __init__(self, W: Any) -> None:
        self.W, self.size = W, W.shape[0]
        self._solver: Solver | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A factorisation cannot be pickled, and is made again when it is needed."""
        return vars(self) | {"_solver": None}

    def prefers_factors(self, columns: int) -> bool:
        many = self.size <= min(16 * columns, _WIDEST)
        return self._solver is not None or self.size <= ALWAYS_FACTORED or many

    @property
    def can_factor(self) -> bool:
        return self._width <= _WIDEST

    @property
    def factors_cheaply(self) -> bool:
        return self._width <= 2000 and self._width * self.size <= 10**8

    def iterated(self, B: Floats, transposed: bool, tolerance: float) -> Floats | None:
        """With a residual of this share of each column's size, or None if that comes too slowly."""
        W, is_worth = self.W.T if transposed else self.W, partial(self._is_worth, B.shape[1])
        try:
            return by_columns(W, lambda part: bicgstab(W, part, tolerance, is_worth), B)
        except Stalled:
            return None

    def factored(self, B: Floats, transposed: bool, tolerance: float = 0) -> Floats | None:
        """None if the matrix is singular to working precision."""
        with threads_for(sum(B.shape), gains_from=_WORTH_THREADS):
            if self._solver is None:
                try:
                    self._solver = self._factor(B.shape[1])
                except (RuntimeError, MemoryError, linalg.LinAlgError):
                    return None
            return self._solver(B, transposed)

    def best(self, B: Floats, transposed: bool, tolerance: float) -> Floats | None:
        if not self.prefers_factors(B.shape[1]):
            X = self.iterated(B, transposed, tolerance)
            if X is not None or not self.can_factor:
                return X
        return self.factored(B, transposed)

    def _is_worth(self, columns: int, iterations: float) -> bool:
        if not self.can_factor:
            return iterations <= _MOST_ITERATIONS
        if not sparse.issparse(self.W):
            return False
        # A separator of this width is eliminated as a dense block.
        affordable = self._width**3 / ((self.W.nnz + self.size) * columns)
        return iterations <= min(max(affordable, self._width / 8), _MOST_ITERATIONS)

    def _factor(self, columns: int) -> Solver:
        # (I − W)ᵀ is factored: its columns are dominant, so no row is exchanged, and the small
        # entries of a solution keep their relative accuracy.
        nearly_full = self.size <= max(ALWAYS_FACTORED, 16 * columns) or self.size < 3 * self._width
        if not sparse.issparse(self.W) or (nearly_full and self.size <= _WIDEST):
            A = dense(-self.W)
            A.flat[:: self.size + 1] += 1
            lu, pivots, singular = linalg.lapack.dgetrf(A.T, overwrite_a=True)
            if singular:
                raise linalg.LinAlgError
            return lambda B, transposed: linalg.lapack.dgetrs(lu, pivots, B, 1 - transposed)[0]

        A = sparse.eye_array(self.size, format="csr") - self.W
        order = self._triangular_order
        # Minimum degree gives half the fill of COLAMD, but takes quadratic time over a hub.
        ordering = "COLAMD" if self._hubs.any() else "MMD_AT_PLUS_A"
        if order is not None:
            A, ordering = A[order][:, order], "NATURAL"
        factors = splu(A.T.tocsc(), ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
        there, back = (slice(None),) * 2 if order is None else (order, np.argsort(order))
        return lambda B, transposed: factors.solve(B[there], "N" if transposed else "T")[back]

    @cached_property
    def _graph(self) -> sparse.csr_array:
        return sparse.csr_array(self.W != 0)

    @cached_property
    def _hubs(self) -> Any:
        degrees = self._graph.sum(axis=0) + self._graph.sum(axis=1)
        return degrees > max(10 * degrees.mean(), np.sqrt(self.size))

    @cached_property
    def _triangular_order(self) -> Indices | None:
        """If there are only short cycles, as in a finite horizon: an order with almost no fill."""
        labels = csgraph.connected_components(self._graph, connection="strong")[1]
        rows, columns = self._graph.nonzero()
        if np.bincount(labels).max() > 8 or (labels[rows] < labels[columns]).any():
            return None
        return np.argsort(labels)

    @cached_property
    def _width(self) -> int:
        """The bandwidth after reordering, which stands for the size of a separator."""
        if not sparse.issparse(self.W):
            return min(self.size, _WIDEST)
        if self._triangular_order is not None:
            return 1
        graph, hubs = self._graph, self._hubs
        if hubs.any():
            graph = graph[~hubs][:, ~hubs]
        place = np.argsort(csgraph.reverse_cuthill_mckee(graph))
        rows, columns = graph.nonzero()
        return int(np.abs(place[rows] - place[columns]).max(initial=1) + hubs.sum())
