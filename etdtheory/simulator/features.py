"""A problem's features in blocks of eight, as the update kernel reads them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.simulator.kernel import DENSE, NARROW, SPARSE
from etdtheory.simulator.simd import WIDTH, zero_blocks


class Features:
    """The layout follows from Φ alone, so it is the same for every setting and machine."""

    def __init__(self, problem: Problem) -> None:
        self.matrix = matrix = problem.features.floats
        N, self.n = matrix.shape
        self.blocks = -(-self.n // WIDTH)
        self.layout = NARROW if self.blocks == 1 else DENSE
        self.offsets = self.columns = np.zeros(0, np.uint32)
        padded = type(matrix)(
            (matrix.data, matrix.indices, matrix.indptr), shape=(N, self.blocks * WIDTH)
        )
        if self.blocks > 8:
            rows = padded.tobsr(blocksize=(1, WIDTH))
            if 4 * len(rows.indices) <= N * self.blocks:
                self.layout = SPARSE
                self.offsets = rows.indptr.astype(np.uint32)
                self.columns = rows.indices.astype(np.uint32)
                self.phi = zero_blocks(len(rows.indices), 1)
                self.phi[:] = rows.data
                return
        self.phi = zero_blocks(N, self.blocks)
        padded.toarray(out=self.phi.reshape(N, -1))

    def of(self, states: NDArray[Any]) -> NDArray[np.float64]:
        """φ for each of these states, a row each."""
        if self.layout == SPARSE:
            return self.matrix[states].toarray()
        return self.phi[states].reshape(len(states), -1)[:, : self.n]
