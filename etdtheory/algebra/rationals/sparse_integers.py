"""The nonzero entries of an integer matrix, for the work that need not visit its zeros."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from flint import fmpz
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.makers import Objects

FEWEST_ROWS = 100
"""Below this, FLINT's dense routines are as quick."""
MOST_FILLED = 0.125


@dataclass(frozen=True)
class SparseIntegers:
    shape: tuple[int, ...]
    rows: Indices
    columns: Indices
    values: Objects

    @classmethod
    def of(cls, matrix: Objects, filled: NDArray[np.bool_]) -> Self | None:
        """From the entries that are marked, or None if they are many."""
        rows, columns = filled.nonzero()
        if len(rows) > MOST_FILLED * matrix.size:
            return None
        return cls(matrix.shape, rows, columns, matrix[rows, columns])

    def row_sums(self, terms: Objects) -> Objects:
        """Sum by row terms that stand in the places of the values."""
        sums = np.full(self.shape[0], fmpz(0), dtype=object)
        np.add.at(sums, self.rows, terms)
        return sums

    def with_values(self, values: NDArray[Any]) -> sparse.csr_array:
        return sparse.csr_array((values, (self.rows, self.columns)), shape=self.shape)

    def __matmul__(self, right: Objects) -> Objects:
        product = np.empty((self.shape[0], right.shape[1]), dtype=object)
        for k, column in enumerate(right.T):
            product[:, k] = self.row_sums(self.values * column[self.columns])
        return product
