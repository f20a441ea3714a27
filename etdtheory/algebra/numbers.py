"""Input numbers, stored as floats, that give their exact values on demand."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import methodcaller
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.algebra import makers
from etdtheory.algebra.groups import Indices, gather, index_type, owners
from etdtheory.algebra.makers import Maker, Objects, objects
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.rounding import UNIT, highest, least

_NORMAL = sys.float_info.min
_FEW = 2000
"""So many fractions take no time to make."""
_HANDFUL = 32
"""So many take no time even beside an analysis in floats."""
_ALWAYS_DENSE = 64 * 64
"""With so few entries, sparse storage costs more than it saves."""


@dataclass(frozen=True, eq=False)
class Numbers:
    """A vector of exact numbers, before any arithmetic has been chosen for them."""

    floats: NDArray[np.float64]
    """Read-only, perhaps a broadcast constant. A float is 0 only where the exact number is.
    An expression is taken at its parameters' values."""
    relative_error: float | NDArray[np.float64]
    """Proven: |exact − float| ≤ relative_error·|float|, entry by entry."""
    rounding: float
    """The unit roundoff of the type in which the user computed them; 0 if all are short."""
    exact_at: Maker = field(repr=False)
    """Makes the exact values at some positions. A `partial`, so that it can be pickled."""
    symbolic: bool = False
    """Whether an entry may be a `RationalFunction`."""

    def __post_init__(self) -> None:
        self.floats.flags.writeable = False

    @classmethod
    def of(cls, values: Sequence[Any], point: Mapping[str, fmpq] | None = None) -> "Numbers":
        """From ints, `fmpq`s and functions, whose floats are taken at `point`, or are 0."""
        exact = objects([x if isinstance(x, RationalFunction) else fmpq(x) for x in values])
        rationals = [x if isinstance(x, fmpq) else x.at(point) if point else fmpq(0) for x in exact]
        floats = np.array([_nonzero_float(x) for x in rationals], dtype=np.float64)
        symbolic = any(isinstance(x, RationalFunction) for x in exact)
        error = 0.0 if all(map(_is_float, rationals)) else nearest_error(floats)
        return cls(floats, error, 0.0, partial(np.take, exact), symbolic)

    @classmethod
    def constant(cls, value: int | fmpq, size: int, rounding: float = 0.0) -> "Numbers":
        near = _nonzero_float(exact := fmpq(value))
        error = 0.0 if _is_float(exact) else UNIT if abs(near) >= _NORMAL else 5e-324 / abs(near)
        exact_at = partial(makers.repeated, objects([exact]))
        return cls(stretched(np.float64(near), size), error, rounding, exact_at)

    @classmethod
    def from_floats(
        cls, floats: NDArray[np.float64], denominators: Indices | None = None, rounding: float = 0.0
    ) -> "Numbers":
        """Each float's shortest decimal or, given a denominator, the fraction nearest to it."""
        if denominators is None:
            denominators = stretched(np.int16(0), len(floats))
        error: float | NDArray[np.float64]
        if denominators.all():  # Then none is subnormal.
            error = UNIT if (denominators & (denominators - 1)).any() else 0.0
        else:
            error = nearest_error(floats)
        return cls(floats, error, rounding, partial(makers.fractions, floats, denominators))

    @classmethod
    def concatenate(cls, parts: Sequence["Numbers"]) -> "Numbers":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        error: Any = [part.relative_error for part in parts]
        if any(np.ndim(each) for each in error):
            error = np.concatenate([np.broadcast_to(x.relative_error, len(x)) for x in parts])
        else:
            error = max(error)
        starts = np.cumsum([0, *map(len, parts)])
        return cls(
            np.concatenate([part.floats for part in parts]),
            error,
            max(part.rounding for part in parts),
            partial(makers.joined, [part.maker for part in parts], starts),
            any(part.symbolic for part in parts),
        )

    def __len__(self) -> int:
        return len(self.floats)

    def __iter__(self) -> Iterator[float]:
        return iter(self.floats.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.floats, dtype=dtype, copy=copy)

    @property
    def is_constant(self) -> bool:
        """Whether one number is stored for all positions."""
        size = len(self.floats)
        return size == 1 or (size > 1 and self.floats.strides == (0,))

    @property
    def support(self) -> NDArray[np.bool_]:
        """Where the number is not 0. For an expression: not identically 0."""
        support = self.floats != 0
        if self.symbolic:
            zeros = np.flatnonzero(~support)
            support[zeros] = self.exact_at(zeros).astype(bool)
        return support

    @cached_property
    def worst_error(self) -> float:
        """The largest `relative_error`."""
        return max(highest(np.asarray(self.relative_error, float)), 0.0)

    @cached_property
    def least_positive(self) -> float:
        return least(self.floats)

    @cached_property
    def bits(self) -> int:
        """About how long the numerators and denominators are, from an even sample of them."""
        return int(max(map(methodcaller("height_bits"), self.sample(_FEW).tolist()), default=0))

    def sample(self, size: int) -> Objects:
        """At most so many exact values, evenly spaced. A constant gives just one."""
        if self.is_constant:
            return self._first
        if len(self) <= size:
            return self.exact()
        return self.exact_at(np.linspace(0, len(self) - 1, size).astype(np.intp))

    def exact(self) -> Objects:
        """An array of `fmpq`, with a `RationalFunction` wherever a parameter is left free."""
        return self._few.copy() if len(self) <= _FEW else self.exact_at(np.arange(len(self)))

    @cached_property
    def over_one_denominator(self) -> tuple[Objects, fmpz] | None:
        """Read-only numerators and their denominator, if the numbers are few enough to keep."""
        if len(self) > _FEW:
            return None
        if self.is_constant:
            numerators, denominator = np.empty(len(self), object), self._first[0].q
            numerators.fill(self._first[0].p)
        else:
            numerators, denominator = cleared(self._few)
        numerators.flags.writeable = False
        return numerators, denominator

    @property
    def maker(self) -> Maker:
        """As `exact_at`, but it does not make again what has been made."""
        return self._few.take if "_few" in vars(self) else self.exact_at

    @cached_property
    def _few(self) -> Objects:
        return self.exact_at(np.arange(len(self)))

    @cached_property
    def _first(self) -> Objects:
        return self.exact_at(np.zeros(1, dtype=np.intp))

    def broadcast(self, size: int) -> "Numbers":
        """The first number, `size` times over."""
        error = self.relative_error
        return Numbers(
            stretched(self.floats[0], size),
            float(error[0] if isinstance(error, np.ndarray) else error),
            self.rounding,
            partial(makers.repeated, self._first),
            self.symbolic,
        )

    def complement(self) -> "Numbers":
        """1 − x, with an exact support, and accurate even for x = 1 − 10⁻²⁰."""
        return self._complement

    @cached_property
    def _complement(self) -> "Numbers":
        if self.is_constant and not self.symbolic:
            return Numbers.constant(1 - self._first[0], len(self), self.rounding)
        floats = 1 - self.floats
        inherited = self.relative_error * np.abs(self.floats)
        error = np.divide(inherited, np.abs(floats), out=np.zeros(len(self)), where=floats != 0)
        error = (error + UNIT) * (1 + 8 * UNIT)
        cancelled = (inherited > 0) & (np.abs(floats) < 1 / 64)
        everywhere = len(self) <= (_FEW if self.symbolic else _HANDFUL)
        redo = np.arange(len(self)) if everywhere else np.flatnonzero(cancelled)
        if len(redo):
            exact = self.exact_at(redo)
            if self.symbolic:
                rational = np.array([isinstance(x, fmpq) for x in exact], dtype=bool)
                redo, exact = redo[rational], exact[rational]
            first, inverse = _distinct_objects(exact)
            accurate = Numbers.of(list(1 - exact[first]))[inverse]
            floats[redo], error[redo] = accurate.floats, accurate.relative_error
        exact_at = partial(makers.complement, self.exact_at)
        return Numbers(floats, compact(error), self.rounding, exact_at, self.symbolic)

    def __mul__(self, other: "Numbers") -> "Numbers":
        """Entry by entry, as are the next three. The other vector may have one entry for all."""
        left, right = self.relative_error, other.relative_error
        return self._rounded(np.multiply, other, left + right + left * right)

    def __truediv__(self, other: "Numbers") -> "Numbers":
        """No divisor may be 0. A quotient beyond the range of floats has an infinite one."""
        left, right = self.relative_error, other.relative_error
        with np.errstate(over="ignore", divide="ignore"):
            return self._rounded(
                np.divide, other, np.divide(left + right, np.maximum(1 - right, 0))
            )

    def minimum(self, other: "Numbers") -> "Numbers":
        """For numbers ≥ 0 without symbols, as is `maximum`."""
        return self._chosen(np.minimum, other)

    def maximum(self, other: "Numbers") -> "Numbers":
        return self._chosen(np.maximum, other)

    def _rounded(self, operation: np.ufunc, other: "Numbers", inherited: Any) -> "Numbers":
        floats = operation(self.floats, other.floats)
        underflowed = (floats == 0) & (self.floats != 0) & (other.floats != 0)
        floats[underflowed] = np.copysign(5e-324, floats[underflowed])
        error = (inherited + (1 + inherited) * nearest_error(floats)) * (1 + 8 * UNIT)
        return self._combined(operation, other, floats, error)

    def _chosen(self, operation: np.ufunc, other: "Numbers") -> "Numbers":
        floats = operation(self.floats, other.floats)
        error = np.maximum(self.relative_error, other.relative_error)
        return self._combined(operation, other, floats, error)

    def _combined(
        self, operation: np.ufunc, other: "Numbers", floats: NDArray[np.float64], error: Any
    ) -> "Numbers":
        right = other if len(other) == len(self) else other.broadcast(len(self))
        return Numbers(
            floats,
            np.broadcast_to(error, len(floats)) if np.ndim(error) else float(error),
            max(self.rounding, other.rounding),
            partial(makers.combined, operation, self.exact_at, right.exact_at),
            self.symbolic or other.symbolic,
        )

    def classes(self) -> Indices:
        """For each entry a code from 0 up, which is the same just where the exact numbers are."""
        exact = self.exact()
        first, inverse = _distinct_objects(exact)
        codes: dict[str, int] = {}
        return np.array([codes.setdefault(str(x), len(codes)) for x in exact[first]], int)[inverse]

    def equals(self, other: "Numbers") -> bool:
        """Whether the exact numbers are the same."""
        if len(self) != len(other) or not np.allclose(self.floats, other.floats, rtol=1e-9):
            return False
        size = 1 if self.is_constant and other.is_constant else len(self)
        blocks = (np.arange(k, min(k + 2**16, size)) for k in range(0, size, 2**16))
        return all((self.exact_at(block) == other.exact_at(block)).all() for block in blocks)

    def __getitem__(self, index: Any) -> "Numbers":
        """The entries at a slice, a mask or an array of positions. An int gives a vector of one."""
        if isinstance(index, slice):
            index = np.arange(*index.indices(len(self)))
        index = np.atleast_1d(index)
        if index.dtype == bool or not len(index):
            index = np.flatnonzero(index)
        if self.is_constant:
            if len(index) == 1 and not -len(self) <= index[0] < len(self):
                raise IndexError(f"there is no position {index[0]} among {len(self)} numbers")
            return self.broadcast(len(index))
        floats = self.floats[index]
        index = index.astype(index_type(len(self)))
        index[index < 0] += len(self)
        error = self.relative_error
        if isinstance(error, np.ndarray):
            error = error[index]
        exact_at = partial(makers.taken, self.maker, index)
        return Numbers(floats, error, self.rounding, exact_at, self.symbolic)

    def after_zero(self, positions: Indices) -> "Numbers":
        """The entries at these positions, if a 0 is put before the first."""
        error = self.relative_error
        if isinstance(error, np.ndarray):
            error = np.concatenate([[0.0], error])[positions]
        floats = np.concatenate([[0.0], self.floats])[positions]
        exact_at = partial(_after_zero, self.maker, positions)
        return Numbers(floats, error, self.rounding, exact_at, self.symbolic)


@dataclass(frozen=True, eq=False)
class NumberMatrix:
    """A matrix of such numbers, in compressed sparse rows with sorted columns."""

    shape: tuple[int, int]
    offsets: Indices
    columns: Indices
    values: Numbers

    def __post_init__(self) -> None:
        self.offsets.flags.writeable = self.columns.flags.writeable = False

    @property
    def floats(self) -> sparse.csr_array:
        data = np.ascontiguousarray(self.values.floats)
        return sparse.csr_array((data, self.columns, self.offsets), shape=self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.floats.toarray(), dtype=dtype)

    @cached_property
    def is_full(self) -> bool:
        """Whether the values are those of a dense matrix, row by row."""
        rows, width = self.shape
        return bool(
            len(self.values) == rows * width
            and (self.offsets[1:] - self.offsets[:-1] == width).all()
            and (self.columns.reshape(self.shape) == np.arange(width, dtype=np.int32)).all()
        )

    @property
    def entry_rows(self) -> Indices:
        """The row of each stored entry."""
        return owners(self.offsets)

    def rows(self, index: Indices | NDArray[np.bool_]) -> "NumberMatrix":
        """The rows at these positions, or under this mask."""
        rows: NDArray[Any] = np.asarray(index)
        if rows.dtype == bool or not len(rows):
            rows = np.flatnonzero(rows)
        offsets, entries = gather(self.offsets, rows)
        shape = (len(rows), self.shape[1])
        return NumberMatrix(shape, offsets, self.columns[entries], self.values[entries])

    def at(self, rows: Indices, columns: Indices) -> Numbers:
        """The entries at these places, with 0 where none is stored."""
        stored = len(self.values)
        if not stored or not len(rows):
            return Numbers.constant(0, len(rows))
        if stored == self.shape[0] * self.shape[1]:
            places = rows.astype(index_type(stored)) * self.shape[1] + columns
            in_order = len(places) == stored and (places[1:] > places[:-1]).all()
            return self.values if in_order else self.values[places]
        numbering = np.arange(1, stored + 1, dtype=index_type(stored + 1))
        return self.values.after_zero(self.holding(numbering)[rows, columns])

    def holding(self, values: NDArray[Any]) -> Any:
        """The matrix with these in the places of its own values, dense or sparse as suits it.

        If a column is repeated within a row, they must be Booleans that are all true.
        """
        if self.is_full:
            return values.reshape(self.shape)
        if not suits_dense(self.shape, len(values)):
            return sparse.csr_array((values, self.columns, self.offsets), self.shape, copy=True)
        matrix = np.zeros(self.shape, values.dtype)
        matrix[self.entry_rows, self.columns] = values
        return matrix


def cleared(values: Objects) -> tuple[Objects, fmpz]:
    """The numerators of these `fmpq`s over their least common denominator, and that."""
    row, denominator = fmpq_mat(1, values.size, values.ravel().tolist()).numer_denom()
    return objects(row.entries(), values.shape), denominator


def suits_dense(shape: tuple[int, ...], stored: int) -> bool:
    return shape[0] * shape[1] <= max(4 * stored, _ALWAYS_DENSE)


def stretched(value: np.generic, size: int) -> NDArray[Any]:
    """A read-only vector that stores its one value once. `np.broadcast_to` takes far longer."""
    return np.ndarray(size, value.dtype, value.tobytes(), strides=(0,))


def _after_zero(exact_at: Maker, positions: Indices, index: Indices) -> Objects:
    wanted, values = positions[index], np.empty(len(index), object)
    values.fill(fmpq(0))
    values[wanted > 0] = exact_at(wanted[wanted > 0] - 1)
    return values


def _distinct_objects(exact: Objects) -> tuple[Indices, Indices]:
    """Where each object first occurs, and which one each entry is.

    Equal values are mostly one object, so this saves working on each entry.
    """
    identities = np.fromiter(map(id, exact), dtype=np.uint64, count=len(exact))
    return np.unique(identities, return_index=True, return_inverse=True)[1:]


def _is_float(x: fmpq) -> bool:
    """True proves that a float holds the number exactly."""
    return bool(x.q & (x.q - 1) == 0 and x.height_bits() <= 53)


def _nonzero_float(x: fmpq) -> float:
    """The nearest float that is 0 only if the number is."""
    near = int(x.p) / int(x.q)
    return near if near or not x else 5e-324 if x > 0 else -5e-324


def nearest_error(floats: NDArray[np.float64]) -> float | NDArray[np.float64]:
    """The relative error of floats that are the nearest to what they stand for."""
    subnormal = (floats < _NORMAL) & (floats > -_NORMAL) & (floats != 0)
    if not subnormal.any():
        return UNIT
    error = np.full(len(floats), UNIT)
    error[subnormal] = 5e-324 / np.abs(floats[subnormal])
    return error


def compact(error: NDArray[np.float64]) -> float | NDArray[np.float64]:
    """One bound for all entries, where that costs little accuracy."""
    largest = float(error.max(initial=0))
    return largest if largest <= 8 * UNIT else error
