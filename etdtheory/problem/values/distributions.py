"""Rows of probabilities: checked, and made to sum to exactly 1 where rounding alone is amiss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from flint import fmpq

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices, gather, owners
from etdtheory.algebra.makers import Objects
from etdtheory.algebra.numbers import Numbers, compact
from etdtheory.algebra.rounding import UNIT
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.numbers.cells import Cells, Scope, Where

_FEW_ENTRIES = 5000
_QUICKER_AS_FRACTIONS = 150
_PLACES = 10**15
_BLOCK = 2**13
# A matrix exponential or a solve leaves doubles this far off, however short the row.
_COMPUTED = 5e-13
# No larger miss is rounding, however long the row and narrow its type.
_LARGEST_MISS = 0.01


def without_rounding_below_zero(key: str, cells: Cells, scope: Scope) -> Cells:
    """With 0 in place of floats such as 1 - 0.8 - 0.2, which are negative by rounding alone."""
    data = cells.data
    if data.min(initial=0) >= 0:
        return cells
    rounded = (data < 0) & (data >= -max(_COMPUTED, float(np.finfo(data.dtype).eps)))
    scope.notes.append(f"Entries of {key} below 0 by floating-point rounding were read as 0.")
    return replace(cells, data=np.where(rounded, data.dtype.type(0), data))


def distributions(
    key: str,
    cells: Cells,
    offsets: Indices,
    where: Where,
    scope: Scope,
    advice: Callable[[], str | None],
) -> Numbers:
    """Each row that is not empty as a distribution. `advice` may explain a wrong sum."""
    numbers, denominators = cells.numbers(offsets)
    (rows,) = (offsets[1:] > offsets[:-1]).nonzero()
    if not len(rows):
        return numbers
    if len(rows) < len(offsets) - 1:
        offsets = np.append(offsets[rows], offsets[-1])
    starts, counts = offsets[:-1], offsets[1:] - offsets[:-1]
    if numbers.floats.min() < 0:
        first = int(np.argmax(numbers.floats < 0))
        row = rows[np.searchsorted(offsets, first, side="right") - 1]
        raise unexpected(where(row), numbers[first].exact()[0], "a probability, from 0 to 1")

    doubtful = None
    if len(numbers) <= _QUICKER_AS_FRACTIONS:
        doubtful = np.add.reduceat(numbers.exact(), starts) != 1
        if not doubtful.any():
            return numbers

    def total(row: int) -> fmpq:
        return numbers.maker(np.arange(offsets[row], offsets[row + 1])).sum()

    def refuse(row: int) -> ProblemError:
        return _wrong_sum(where(rows[row]), total(row), advice())

    miss = np.abs(np.add.reduceat(numbers.floats, starts) - 1)
    slack = 8 * np.sqrt(counts)
    eps = float(np.finfo(cells.data.dtype).eps)
    wrong = miss > np.minimum(np.maximum(slack * eps, _COMPUTED), _LARGEST_MISS)
    if wrong.any():
        # Singles that were converted to doubles still carry a single's rounding.
        clipped = np.minimum(numbers.floats, 2)
        singles = np.logical_and.reduceat(clipped.astype(np.float32) == clipped, starts)
        wrong &= ~singles | (miss > slack * 2.0**-23)
        if wrong.any():
            raise refuse(int(np.argmax(wrong)))

    typed = None if cells.codes is None else cells.codes > 0
    if doubtful is None:
        doubtful = ~_sums_to_one(numbers, denominators, offsets, typed)
    few = counts[doubtful].sum() <= _FEW_ENTRIES
    if few or typed is not None:
        has_typed = False if typed is None else np.logical_or.reduceat(typed, starts)
        for row in np.flatnonzero(doubtful & (few | has_typed)).tolist():
            summed = total(row)
            doubtful[row] = summed != 1
            entries = slice(offsets[row], offsets[row + 1])
            computed = (cells.data[entries] % 1 != 0).any() or typed is None
            if summed != 1 and not (computed and isinstance(summed, fmpq)):
                raise refuse(row)
    if not doubtful.any():
        return numbers
    note = f"Rows of {key} that missed 1 by floating-point rounding were made to sum to 1"
    # In a long row of a narrow type, even the largest entry is too small to take up the miss.
    largest = np.maximum.reduceat(numbers.floats, starts)
    spread = doubtful & (miss > max(1e-3, 8 * eps) * largest)
    if (doubtful & ~spread).any():
        scope.notes.append(f"{note} at their largest entry.")
        numbers = _repaired(numbers, offsets, largest, doubtful & ~spread, few)
    if spread.any():
        scope.notes.append(f"{note} by dividing by their sum.")
        factors = Numbers.of([1, *(1 / total(row) for row in spread.nonzero()[0])], scope.values)
        numbers = numbers * factors[(np.cumsum(spread) * spread)[owners(offsets)]]
    return numbers


def _wrong_sum(where: str, total: fmpq, advice: str | None) -> ProblemError:
    if hasattr(total, "simplified") and not isinstance(total := total.simplified(), fmpq):
        advice = 'The sum must be 1 for all values of the parameters, as in ["p", "1 - p"].'
    elif abs(total - 1) < fmpq(1, 50 if advice is None else 10**4):
        advice = 'Write fractions in quotes, as in "1/3", or divide the row by its sum.'
    advice = advice or "Correct the row: probabilities are never rescaled."
    return ProblemError(f"{where}: the probabilities sum to {shown(total)}, expected 1. {advice}")


def _sums_to_one(
    numbers: Numbers, denominators: Indices, offsets: Indices, typed: Mask | None
) -> Mask:
    """Rows shown to sum to 1 in multiples of a common denominator, which floats add exactly."""
    verdicts = np.zeros(len(offsets) - 1, dtype=bool)
    # In blocks that fit the cache. A first entry alone rules out most rows of computed floats.
    for first in range(0, len(verdicts), _BLOCK):
        starts = offsets[:-1][first : first + _BLOCK]
        leading = numbers.floats[starts]
        short = (denominators[starts] > 0) | (np.rint(leading * _PLACES) / _PLACES == leading)
        rows = first + np.flatnonzero(short)
        if len(rows):
            packed, entries = gather(offsets, rows)
            verdicts[rows] = _whole_sums(numbers.floats[entries], denominators[entries], packed)
            if typed is not None:
                long = typed[entries] & (denominators[entries] == 0)
                verdicts[rows] &= ~np.logical_or.reduceat(long, packed[:-1])
    return verdicts


def _whole_sums(floats: Floats, denominators: Indices, offsets: Indices) -> Mask:
    starts, counts = offsets[:-1], np.diff(offsets)
    fractions = np.minimum.reduceat(denominators, starts) > 0
    common = np.full(len(starts), _PLACES)
    if fractions.any():
        multiple = np.lcm.reduceat(denominators, starts, dtype=np.int64)
        fractions &= (multiple > 0) & (multiple <= _PLACES)
        common[fractions] = multiple[fractions]
    scale = np.repeat(common, counts)
    multiples = np.rint(floats * scale)
    whole = multiples / scale == floats
    if denominators.any():
        # This also catches a least common multiple that overflowed.
        whole &= scale % np.maximum(denominators, 1) == 0
    return np.logical_and.reduceat(whole, starts) & (np.add.reduceat(multiples, starts) == common)


def _repaired(
    numbers: Numbers, offsets: Indices, largest: Floats, rows: Mask, few: bool
) -> Numbers:
    """With the first largest entry of each marked row replaced by 1 minus the others."""
    starts, counts = offsets[:-1], np.diff(offsets)
    floats = numbers.floats.copy()
    peaks = np.flatnonzero(floats == np.repeat(largest, counts))
    if len(peaks) > len(starts):
        peaks = peaks[np.searchsorted(peaks, starts)]
    peaks = peaks[rows].astype(offsets.dtype)
    exact_at = partial(_with_remainders, numbers.maker, offsets, peaks)
    if few:
        floats[peaks] = Numbers.of(list(exact_at(peaks))).floats
        peak_error = np.full(len(peaks), UNIT)
    else:
        floats[peaks] = 0
        blocks = [offsets[k : k + _BLOCK + 1] for k in range(0, len(starts), _BLOCK)]
        sums = [
            np.add.reduceat(floats[b[0] : b[-1]], b[:-1] - b[0], dtype=np.longdouble)
            for b in blocks
        ]
        others = np.concatenate(sums)[rows]
        floats[peaks] = 1 - others
        # The others' own rounding, then that of their sum, then that of the result.
        summing = counts[rows] * float(np.finfo(np.longdouble).eps)
        inherited = UNIT * (1 - floats[peaks]) + summing
        peak_error = (inherited / floats[peaks] + UNIT) * 1.001
    error = compact(peak_error)
    if np.ndim(error) or np.ndim(numbers.relative_error):
        error = np.array(np.broadcast_to(numbers.relative_error, len(floats)))
        error[peaks] = peak_error
    return replace(numbers, floats=floats, relative_error=error, exact_at=exact_at)


def _with_remainders(
    exact_at: Callable[[Indices], Objects], offsets: Indices, peaks: Indices, index: Indices
) -> Objects:
    values = exact_at(index)
    slot = np.searchsorted(peaks, index.astype(peaks.dtype)).clip(max=len(peaks) - 1)
    repaired = np.flatnonzero(peaks[slot] == index)
    if len(repaired):
        rows = np.searchsorted(offsets, peaks[slot[repaired]], side="right") - 1
        packed, entries = gather(offsets, rows)
        values[repaired] += 1 - np.add.reduceat(exact_at(entries), packed[:-1])
    return values
