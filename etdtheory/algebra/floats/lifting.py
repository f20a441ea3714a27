"""From input numbers to floats with error bounds, stored densely or sparsely as suits them."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats, Indices, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.nonnegative import Accuracy, Nonnegative
from etdtheory.algebra.floats.sparse_ball import ball_of_parts, plain_ball
from etdtheory.algebra.numbers import NumberMatrix, Numbers, stretched, suits_dense
from etdtheory.algebra.rounding import (
    SHORT_SUM,
    TINY,
    UNIT,
    above,
    clear_of_underflow,
    compound,
    entries,
    highest,
    is_sparse,
    portion,
    quietly,
    roundoff,
)


@quietly
def lift_vector(numbers: Numbers) -> Ball:
    if numbers.is_constant and len(numbers) > 1:
        rad = portion(numbers.worst_error, abs(numbers.floats[0]))
        return Ball(numbers.floats, stretched(rad, len(numbers)))
    return Ball(numbers.floats, portion(numbers.relative_error, np.abs(numbers.floats)))


@quietly
def lift_table(table: NumberMatrix) -> Any:
    values = table.values
    mid = table.holding(values.floats)
    if is_sparse(mid) or np.ndim(values.relative_error):
        return ball_of_parts(mid, table.holding(lift_vector(values).rad))
    return Ball(mid, portion(values.relative_error, np.abs(mid)))


def as_nonnegative(matrix: Any) -> Nonnegative:
    """A matrix whose true entries are ≥ 0."""
    if isinstance(matrix, Nonnegative):
        return matrix
    ball = plain_ball(matrix)
    if isinstance(ball, Ball):
        return Nonnegative(*_nonnegative(ball))
    rows, columns = (abs(ball.mid) + ball.rad).nonzero()
    return scatter(rows, columns, ball[rows, columns], ball.shape[0])


def scatter(rows: Indices, columns: Indices, weights: Ball, size: int) -> Nonnegative:
    """The square matrix with these entries, which are ≥ 0. Repeats add."""
    values, accuracy = _nonnegative(weights)
    return _summed(sparse.coo_array((values, (rows, columns)), (size, size)), accuracy)


@quietly
def mixture(groups: Indices, shares: Ball, table: NumberMatrix) -> Nonnegative:
    """Row k is the sum of the table's rows in group k, each times its share."""
    count, size = table.shape
    factors, share = _nonnegative(shares)
    accuracy = share.times(given := _accuracy(table.values))
    starts = groups.searchsorted(np.arange(size + 1))
    distinct = table.is_full or table.floats.has_canonical_format
    repeats = int(highest(starts[1:] - starts[:-1])) if distinct else None
    if repeats and table.is_full:
        if count == size * repeats:  # The groups are all of one size.
            stacked = table.values.floats.reshape(size, repeats, size)
            mixed = (factors.reshape(size, 1, repeats) @ stacked)[:, 0]
        else:
            mixer = sparse.csr_array((factors, np.arange(count), starts), (size, count))
            mixed = mixer @ table.holding(table.values.floats)
        W = Nonnegative(mixed, accuracy.summed(repeats))
    else:
        values = np.repeat(factors, np.diff(table.offsets))
        values *= table.values.floats
        parts = values, table.columns.copy(), table.offsets[starts].astype(table.columns.dtype)
        W = _summed(sparse.csr_array(parts, (size, size)), accuracy, repeats)
    # Rough entries are kept apart only if they would add more to a bound than a product's rounding.
    if W.accuracy.floor or not repeats or given.error < SHORT_SUM * UNIT:
        return W

    errors = np.broadcast_to(table.values.relative_error, len(table.values))
    rough = np.flatnonzero(errors > 2 * UNIT)
    row = np.searchsorted(table.offsets, rough, side="right") - 1
    excess = shares[row] * table.values.floats[rough] * errors[rough]
    outliers = scatter(groups[row], table.columns[rough], excess, size)
    return replace(W, outliers=(compound(share.error, 2 * UNIT, roundoff(repeats)), outliers))


@quietly
def sum_by(index: Indices, values: Any, size: int) -> Any:
    """Row k is the sum of the rows of `values` whose index is k."""
    if len(values.shape) == 1 and len(index):
        terms = np.bincount(index, minlength=size)
        parts = values.mid, values.rad, np.abs(values.mid)
        mid, rad, sizes = (np.bincount(index, part, size).astype(float) for part in parts)
        return Ball(mid, (rad + portion(roundoff(terms), sizes)) * above(1.0, highest(terms) + 1))
    count = len(index)
    adder = sparse.csc_array((np.ones(count), index, np.arange(count + 1)), (size, count))
    return Nonnegative(adder, Accuracy(error=0, floor=0, least=1, most=1)) @ values


def shared(offsets: Indices, values: Numbers) -> Ball | None:
    """A ball for each stretch between offsets that holds all its values, if they are one float."""
    starts = offsets[:-1]
    if values.is_constant:
        return lift_vector(values.broadcast(len(starts)))
    if np.ndim(values.relative_error):
        return None
    changes = values.floats[1:] != values.floats[:-1]
    changes[starts[1:] - 1] = False
    return None if changes.any() else lift_vector(values[starts])


@quietly
def expectations(offsets: Indices, chances: Numbers, values: Numbers) -> Ball:
    """Σ chance·value over each stretch between offsets. In each, the chances sum to 1."""
    if (each := shared(offsets, values)) is not None:
        return each
    starts, counts = offsets[:-1], np.diff(offsets)
    parts = chances.floats * values.floats
    mid = np.add.reduceat(parts, starts)
    sizes = np.abs(parts, out=parts)
    errors = portion(compound(chances.relative_error, values.relative_error, UNIT), sizes)
    rad = np.add.reduceat(errors, starts) + portion(
        roundoff(counts), np.add.reduceat(sizes, starts)
    )
    if not clear_of_underflow(rad):
        rad += TINY * np.logical_or.reduceat(values.floats != 0, starts)
    return Ball(mid, above(rad, counts + 4))


def _accuracy(numbers: Numbers) -> Accuracy:
    """Of probabilities."""
    if numbers.worst_error > 1e-9:
        return Accuracy.of(lift_vector(numbers))
    return Accuracy(numbers.worst_error, 0, numbers.least_positive, 1)


def _nonnegative(values: Ball) -> tuple[Floats, Accuracy]:
    if not values.is_finite():
        raise Undecided("a weight lies outside the range of floating point")
    mid = np.maximum(values.mid, 0)
    return mid, Accuracy.of(Ball(mid, values.rad))


def _summed(matrix: Any, accuracy: Accuracy, repeats: int | None = None) -> Nonnegative:
    """From a sparse matrix of our own in which an entry is stored at most `repeats` times."""

    def gathered(terms: Any) -> Any:
        if suits_dense(terms.shape, terms.nnz):
            return terms.toarray()
        terms = terms.tocsr()
        terms.sum_duplicates()
        return terms

    if repeats is None:
        counts = matrix.copy()
        counts.data = np.ones(counts.nnz)
        repeats = int(entries(gathered(counts)).max(initial=1))
    matrix = gathered(matrix)
    if sparse.issparse(matrix) and not accuracy.floor:
        matrix.eliminate_zeros()
    return Nonnegative(matrix, accuracy.summed(repeats))
