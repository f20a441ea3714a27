"""Floating-point arithmetic in which every value carries a proven error bound.

Vectors and full matrices are `Ball`s, matrices that are mostly 0 are `SparseBall`s, and the large
matrices of transition weights are `Nonnegative`. They mix freely in formulas.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Definiteness, Indices, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats import lifting, rank
from etdtheory.algebra.floats.m_matrix import FloatMMatrix, stationary
from etdtheory.algebra.floats.sparse_ball import SparseBall, plain_ball
from etdtheory.algebra.numbers import NumberMatrix
from etdtheory.answer import NO, YES, Answer


class Floating:
    name: Literal["exact", "float", "symbolic"] = "float"
    rounds = True
    remedy = "Exact arithmetic always decides it."

    vector = staticmethod(lifting.lift_vector)
    matrix = staticmethod(lifting.lift_table)
    constant = staticmethod(Ball.of)
    expectations = staticmethod(lifting.expectations)
    sum_by = staticmethod(lifting.sum_by)
    shared = staticmethod(lifting.shared)
    null_space = staticmethod(rank.null_space)

    def fractions(self, array: Any) -> None:
        return None

    def hstack(self, matrices: Sequence[Any]) -> Any:
        if len(matrices) == 1:
            return plain_ball(matrices[0])
        balls = [plain_ball(matrix) for matrix in matrices]
        parts = [ball.mid for ball in balls], [ball.rad for ball in balls]
        if all(isinstance(ball, Ball) for ball in balls):
            return Ball(np.concatenate(parts[0], axis=1), np.concatenate(parts[1], axis=1))
        return SparseBall(*(sparse.hstack(list(map(sparse.csr_array, part))) for part in parts))

    def square(self, rows: Indices, columns: Indices, weights: Any, size: int) -> Any:
        return lifting.scatter(rows, columns, weights, size)

    def mixture(self, groups: Indices, shares: Any, table: NumberMatrix) -> Any:
        return lifting.mixture(groups, shares, table)

    def m_matrix(self, W: Any, leak: Any = None) -> FloatMMatrix:
        return FloatMMatrix(lifting.as_nonnegative(W), leak)

    def stationary(self, P: Any) -> Any:
        return stationary(lifting.as_nonnegative(P))

    def kernel_of(self, A: Any) -> Ball:
        return Ball.of(np.eye(A.shape[1]))  # Floats prove a matrix singular only if it is 0.

    def solve(self, A: Any, B: Any) -> Any:
        return None if A.shape[0] and A.is_zero() is YES else self.enclose_solution(A, B)

    def least_norm_solution(self, A: Any, b: Any) -> Any:
        vanishes = b.is_zero()
        if vanishes is YES:
            return Ball.of(np.zeros(A.shape[1]))
        if vanishes is NO and A.is_zero() is YES:
            return None
        raise Undecided("floating point cannot tell whether a singular system has a solution")

    def enclose_solution(self, A: Any, B: Any) -> Ball:
        X = certificates.solve(A.enclosure(), B.enclosure())
        if not X.is_finite():
            raise Undecided("it lies outside the range of floating point")
        return X

    def definiteness(self, S: Any) -> Definiteness:
        return certificates.definiteness(S.enclosure())

    def stable(self, A: Any) -> Answer:
        return certificates.stable(A.enclosure())
