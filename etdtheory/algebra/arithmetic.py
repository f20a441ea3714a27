"""The seam between the theory and its arithmetics: exact, floating-point and symbolic.

A question gets an `Answer`, which may be undecided but is never a guess. An operation
whose result cannot be enclosed raises `Undecided`, with the reason.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.ball import Ball, Floats
from etdtheory.algebra.ball import Undecided as Undecided
from etdtheory.algebra.groups import Indices
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.answer import UNDECIDED, Answer

Mask = NDArray[np.bool_]
Sign = Literal["definite", "semidefinite", "neither", "undecided"]


class Array(Protocol):
    """A scalar, vector or matrix that follows NumPy's rules for indexing and broadcasting.

    The other operand may be a Python int. A matrix may be sparse inside.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> Self: ...
    def __getitem__(self, index: Any) -> Self: ...
    def __neg__(self) -> Self: ...
    def __add__(self, other: Any) -> Self: ...
    def __sub__(self, other: Any) -> Self: ...
    def __mul__(self, other: Any) -> Self: ...
    def __truediv__(self, other: Any) -> Self: ...
    def __matmul__(self, other: Any) -> Self: ...
    def sum(self, axis: int | None = None) -> Self: ...

    def is_zero(self) -> Answer:
        """Whether every entry is 0."""

    def floats(self) -> Floats:
        """The nearest floats, dense."""

    def enclosure(self) -> Ball:
        """Dense floats with proven error bounds."""


class MMatrix(Protocol):
    """I − W, for a square W ≥ 0."""

    def contracts(self) -> Answer:
        """Whether the spectral radius of W is below 1. The solves need that."""

    def solve(self, B: Array) -> Array:
        """(I − W)⁻¹B, for a vector or a matrix."""

    def solve_transposed(self, B: Array) -> Array:
        """(I − Wᵀ)⁻¹B."""


@dataclass(frozen=True)
class Definiteness:
    """The sign of a symmetric matrix S, where `definite` means positive definite."""

    sign: Sign
    witness: Array | None = None
    """An x ≠ 0 with xᵀSx = 0 if semidefinite, and xᵀSx < 0 if neither."""

    @property
    def definite(self) -> Answer:
        return UNDECIDED if self.sign == "undecided" else Answer(self.sign == "definite")


class Arithmetic(Protocol):
    name: Literal["exact", "float", "symbolic"]
    """For reports, and to choose the quicker of two ways to one answer."""
    rounds: bool
    """Whether results carry rounding errors, so that fractions could decide more."""
    remedy: str
    """A sentence on how to decide what this arithmetic leaves undecided."""

    def fractions(self, array: Array) -> NDArray[np.object_] | None:
        """The entries as `fmpq`s, or None if this arithmetic does not know them as such."""

    def vector(self, numbers: Numbers) -> Array: ...
    def matrix(self, table: NumberMatrix) -> Array: ...

    def constant(self, values: NDArray[Any]) -> Array:
        """Integers, booleans or floats, each taken at its exact binary value."""

    def hstack(self, matrices: Sequence[Array]) -> Array: ...

    def sum_by(self, index: Indices, values: Array, size: int) -> Array:
        """Row k is the sum of the rows of `values` (a vector or a matrix) whose index is k."""

    def square(self, rows: Indices, columns: Indices, weights: Array, size: int) -> Array:
        """The matrix with these entries, which are ≥ 0. Repeats add."""

    def mixture(self, groups: Indices, shares: Array, table: NumberMatrix) -> Array:
        """The square matrix whose row k sums the table's rows in group k, each times its share.

        All are ≥ 0, `groups` is sorted, and repeated columns add.
        """

    def expectations(self, offsets: Indices, chances: Numbers, values: Numbers) -> Array:
        """Σ chance·value over each stretch between offsets. In each, the chances sum to 1."""

    def shared(self, offsets: Indices, values: Numbers) -> Array | None:
        """The one value in each stretch between offsets, if one is quickly seen."""

    def m_matrix(self, W: Array, leak: Array | Callable[[], Array] | None = None) -> MMatrix:
        """I − W. `leak` is 1 − W·1, if that is ≥ 0 and known without a subtraction.

        It matters only where rounding is hard to bound, so a function may stand in for it.
        """

    def stationary(self, P: Array) -> Array:
        """The stationary distribution of an irreducible stochastic matrix."""

    def null_space(self, table: NumberMatrix) -> Array:
        """Columns, perhaps none, that are a basis of the x with table·x = 0."""

    def kernel_of(self, A: Array) -> Array:
        """The same for an array. One that `rounds` needs an A that `solve` has proven singular."""

    def solve(self, A: Array, B: Array) -> Array | None:
        """A⁻¹B for a small square A, or None if A is proven singular."""

    def least_norm_solution(self, A: Array, b: Array) -> Array | None:
        """The shortest x with Ax = b for a singular A, or None if there is none."""

    def enclose_solution(self, A: Array, B: Array) -> Ball:
        """A⁻¹B for an invertible A, in floats that are as tight as this arithmetic allows."""

    def definiteness(self, S: Array) -> Definiteness: ...

    def stable(self, A: Array) -> Answer:
        """Whether every eigenvalue of A has a negative real part."""
