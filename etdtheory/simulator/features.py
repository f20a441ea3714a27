"""A problem's features in blocks of eight, as the update kernel reads them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.simulator.kernel.memory import FeatureRows
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, zero_blocks
from etdtheory.simulator.kernel.update import DENSE, NARROW, SPARSE


class Features:
    """The layout follows from Φ alone, so it is the same for every setting and machine."""

    def __init__(self, problem: Problem) -> None:
        self.matrix = matrix = problem.features.floats
        N, self.n = matrix.shape
        self.blocks = -(-self.n // WIDTH)
        padded = type(matrix)(
            (matrix.data, matrix.indices, matrix.indptr), shape=(N, self.blocks * WIDTH)
        )
        most = N * self.blocks // 4
        may_be_sparse = self.blocks > 8 and matrix.nnz <= most * WIDTH
        if may_be_sparse and len((filled := padded.tobsr((1, WIDTH))).indices) <= most:
            self.layout = SPARSE
            indices = filled.indptr.astype(np.uint32), filled.indices.astype(np.uint32)
            self.rows = FeatureRows(zero_blocks(len(filled.indices), 1), *indices)
            self.rows.phi[:] = filled.data
        else:
            self.layout = NARROW if self.blocks == 1 else DENSE
            self.rows = FeatureRows(zero_blocks(N, self.blocks), *np.zeros((2, 0), np.uint32))
            padded.toarray(out=self.rows.phi.reshape(N, -1))

    def of(self, states: NDArray[Any]) -> NDArray[np.float64]:
        """φ for each of these states, a row each."""
        if self.layout == SPARSE:
            return self.matrix[states].toarray()
        return unblocked(self.rows.phi.take(states, axis=0), self.n)
