"""A log of feature vectors, checked and summed piece by piece for `safe_radius`."""

from itertools import pairwise
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.rounding import quietly
from etdtheory.errors import ProblemError
from etdtheory.formatting import count
from etdtheory.problem.arguments import finite_array
from etdtheory.problem.messages import unexpected

PIECES = 80
FEWEST_ROWS = 5 * PIECES
MOST_FEATURES = 5000
_FEWEST_PIECES = 20
"""The interest must be spread over about so many."""
_MOST_STORED = 256
"""With more features, the pieces' own matrices would fill the memory, so the log is read twice."""


class FeatureLog:
    """One pass over the rows, a piece at a time, so that no copy of them all is made."""

    @quietly
    def __init__(self, features: Any, interest: ArrayLike | None) -> None:
        self._table = _checked_table(features)
        self.rows, n = self._table.shape
        self._spans = [slice(*x) for x in pairwise(np.arange(PIECES + 1) * self.rows // PIECES)]
        weights = _checked_interest(interest, self.rows)
        self._roots = None if weights is None else np.sqrt(weights)[:, None]
        self._masses = np.array(
            [x.stop - x.start if weights is None else weights[x].sum() for x in self._spans]
        )
        self.shares = self._masses / self._masses.sum()
        """Of the interest, by piece."""
        if 1 / (self.shares**2).sum() < _FEWEST_PIECES:
            raise ProblemError(
                "interest: the log is too short. Most of the interest falls in a few stretches of "
                "it, which cannot show how far sampling may be off. Log more steps."
            )

        self._grams = np.empty((PIECES, n, n)) if n <= _MOST_STORED else None
        total, longest, ones = np.zeros((n, n)), 0.0, np.ones(n)
        for k, span in enumerate(self._spans):
            piece = self._piece(span)
            squares = (piece * piece) @ ones
            if not (most := squares.max()) < 1e200:
                row = span.start + int(np.argmin(squares < 1e200)) + 1
                raise ProblemError(f"features, row {row:,}: expected finite numbers below 1e100.")
            longest, piece = max(longest, most), self._weighted(piece, span)
            gram = piece.T @ piece
            total += gram
            if self._grams is not None:
                self._grams[k] = gram.toarray() if sparse.issparse(gram) else gram
        self.gram, self.longest = total / self._masses.sum(), sqrt(longest)

    def _piece(self, span: slice) -> Any:
        return self._table[span].astype(np.float64, copy=False)

    def _weighted(self, piece: Any, span: slice) -> Any:
        return piece if self._roots is None else piece * self._roots[span]

    def means_along(self, V: Floats) -> Floats:
        """For each piece and each column v, the mean of (vᵀφ)² weighted by interest."""
        if self._grams is not None:
            sums = (V * (self._grams @ V)).sum(axis=1)
        else:
            sums = [((self._weighted(self._piece(x), x) @ V) ** 2).sum(axis=0) for x in self._spans]
        return np.array(sums) / np.where(self._masses > 0, self._masses, 1)[:, None]


def _checked_table(features: Any) -> Any:
    expected = "a table of numbers, with a row for each step"
    try:
        if sparse.issparse(features):
            table = sparse.csr_array(features)
        else:
            masked = np.ma.is_masked(features)
            table = features.astype(float).filled(np.nan) if masked else np.asarray(features)
            table = table.astype(np.float64) if table.dtype == object else table
    except (TypeError, ValueError):
        raise unexpected("features", features, expected) from None
    table = table.reshape(-1, 1) if table.ndim == 1 else table
    if table.ndim != 2 or table.dtype.kind not in "biuf" or not table.shape[1]:
        raise unexpected("features", features, expected)
    rows, n = table.shape
    if rows < (fewest := max(FEWEST_ROWS, 10 * n)):
        turned = " It may be transposed: each step needs a row." * (n > max(rows, FEWEST_ROWS))
        raise ProblemError(
            f"features: the log is too short. It has {count(rows, 'row')}, and needs at least "
            f"{fewest:,} for {count(n, 'feature')}.{turned}"
        )
    if n > MOST_FEATURES:
        raise ProblemError(f"features: got {n:,} columns, expected {MOST_FEATURES:,} at most.")
    return table


def _checked_interest(interest: ArrayLike | None, rows: int) -> Floats | None:
    """Scaled to at most 1, as only its proportions count. None if it is one number."""
    if interest is None:
        return None
    is_mask = getattr(interest, "dtype", None) == np.bool_
    given = np.multiply(interest, 1.0) if is_mask else interest
    weights = finite_array("interest", given, (rows,), ())
    if weights.min() < 0 or not weights.any():
        raise ProblemError("interest: expected numbers that are 0 or more, and not all 0.")
    return weights / weights.max() if weights.ndim else None
