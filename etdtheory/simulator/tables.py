"""A problem's features as the update kernel reads them, and the tables that are kept between runs.

The latest problem's tables are kept, since an experiment simulates one problem many times.
"""

from collections.abc import Callable
from threading import Lock
from typing import TypeVar
from weakref import ref

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from etdtheory.problem import Problem
from etdtheory.simulator.kernel.branch_sums import Rows
from etdtheory.simulator.kernel.memory import UNUSED, FeatureRows
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, zero_blocks
from etdtheory.simulator.kernel.update import DENSE, NARROW, SPARSE
from etdtheory.simulator.sampler import Sampler

Kept = TypeVar("Kept")


def in_whole_blocks(matrix: csr_array) -> csr_array:
    """The matrix, with columns of zeros to fill up its last block."""
    shape = matrix.shape[0], -(-matrix.shape[1] // WIDTH) * WIDTH
    return csr_array((matrix.data, matrix.indices, matrix.indptr), shape=shape)


def compressed_rows(matrix: csr_array) -> Rows:
    """Copies of the matrix's arrays, always of the same types, so that a kernel compiles once."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.copy()


class Features:
    """Φ in blocks of eight. The layout follows from Φ alone, and not from a setting or machine."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = matrix
        N, self.n = matrix.shape
        self.blocks = -(-self.n // WIDTH)
        padded, most = in_whole_blocks(matrix), N * self.blocks // 4
        may_be_sparse = self.blocks > 8 and matrix.nnz <= most * WIDTH
        if may_be_sparse and len((filled := padded.tobsr((1, WIDTH))).indices) <= most:
            self.layout = SPARSE
            indices = filled.indptr.astype(np.uint32), filled.indices.astype(np.uint32)
            self.rows = FeatureRows(zero_blocks(len(filled.indices), 1), *indices)
            self.rows.phi[:] = filled.data
        else:
            self.layout = NARROW if self.blocks == 1 else DENSE
            self.rows = FeatureRows(zero_blocks(N, self.blocks), UNUSED, UNUSED)
            padded.toarray(out=self.rows.phi.reshape(N, -1))
        self.rows.phi.flags.writeable = False  # That tells the compiler so, too.

    def of(self, states: NDArray[np.integer]) -> NDArray[np.float64]:
        """φ for each of these states, a row each."""
        if self.layout == SPARSE:
            return self.matrix[states].toarray()
        return unblocked(self.rows.phi.take(states, axis=0), self.n)


def _kept(make: Callable[[Problem], Kept]) -> Callable[[Problem], Kept]:
    """`make`, remembered for the latest problem while that lives.

    Problems are told apart by identity, since comparing two takes as long as making the table.
    """
    latest: dict[int, tuple[ref[Problem], Kept]] = {}
    lock = Lock()

    def table_of(problem: Problem) -> Kept:
        key = id(problem)
        with lock:
            if key not in latest:
                latest.clear()
                latest[key] = ref(problem, lambda _: latest.pop(key, None)), make(problem)
            return latest[key][1]

    return table_of


sampler_of, features_of = _kept(Sampler), _kept(lambda problem: Features(problem.features.floats))
target_sampler_of = _kept(lambda problem: Sampler(problem, follows_target=True))
