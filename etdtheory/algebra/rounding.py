"""What rounding and underflow can do to a bound, and to a product of matrices.

Everything assumes IEEE 754 doubles, rounded to nearest with gradual underflow, and products of
matrices that add their terms in any order, fused or not. A sum never underflows inexactly.
"""

import math
from typing import Any

import numpy as np

UNIT = 2.0**-53
"""The unit roundoff."""
TINY = 2.0**-1000
"""More than underflow can lose in any one sum of products."""
SMALL = 2.0**-900
"""In a bound of this size, the slack that `above` leaves is more than TINY."""
quietly = np.errstate(all="ignore")
SHORT_SUM = 256
"""A sum of up to so many terms is taken in one piece."""
_SMALL_RESULT = 2**12
_FEW_ENTRIES = 2**12


def above(bound: Any, operations: Any) -> Any:
    """A bound that is ≥ 0 and took this many roundings, raised to cover them."""
    return bound * (1 + 2 * (operations + 2) * UNIT)


def roundoff(operations: Any) -> Any:
    """The relative error after this many roundings."""
    return above(operations * UNIT, operations)


def compound(*errors: Any) -> Any:
    """The relative error of a product whose factors have these."""
    total = sum(errors)
    worst = total if isinstance(total, float) else highest(np.asarray(total))
    return total * above(math.exp(worst) if worst < 700 else math.inf, len(errors) + 8)


def lowest(x: Any) -> float:
    """The least entry of a dense array, or NaN if it has one. NumPy's `min` is slow to start."""
    if 0 < x.size <= _FEW_ENTRIES:
        return x.item(x.argmin())
    return float(x.min()) if x.size else math.inf


def highest(x: Any) -> float:
    if 0 < x.size <= _FEW_ENTRIES:
        return x.item(x.argmax())
    return float(x.max()) if x.size else -math.inf


def is_sparse(matrix: Any) -> bool:
    """SciPy's own test takes as long as an operation on a small array."""
    return hasattr(matrix, "toarray")


def entries(matrix: Any) -> Any:
    """The stored entries of a dense or a sparse array."""
    return matrix.data if is_sparse(matrix) else matrix


def portion(share: Any, sizes: Any) -> Any:
    """At least share·sizes, even where that underflows. Zeros stay zeros."""
    if is_sparse(sizes):
        part = sizes.copy()
        part.data = portion(share, part.data)
        return part
    part = above(share, 1) * sizes
    if not clear_of_underflow(part):
        part = part + TINY * ((sizes != 0) & (share != 0))
    return part


def clear_of_underflow(bounds: Any) -> bool:
    if isinstance(bounds, float):
        return bounds >= SMALL
    return not is_sparse(bounds) and lowest(bounds) >= SMALL


def least(*sizes: Any) -> float:
    """The least of the entries that are above 0."""
    found = np.inf
    for part in map(entries, sizes):
        smallest = lowest(part)
        found = min(found, smallest if smallest > 0 else lowest(np.where(part > 0, part, np.inf)))
    return found


def product(A: Any, B: Any) -> tuple[Any, int]:
    """A·B, and the most roundings that any term went through.

    A long sum with a small result is taken in about √n pieces, so that it rounds 2√n times.
    """
    terms = A.shape[-1]
    if is_sparse(A) or is_sparse(B):
        return A @ B, min(_most_terms(A, 1), _most_terms(B, 0))
    if terms <= SHORT_SUM or math.prod(A.shape[:-1] + B.shape[1:]) > _SMALL_RESULT:
        return A @ B, terms
    piece = math.isqrt(terms)
    starts = range(0, terms, piece)
    return sum(A[..., k : k + piece] @ B[k : k + piece] for k in starts), piece + len(starts)


def stored_terms(matrix: Any, axis: int) -> Any:
    """How many entries of a compressed sparse matrix each sum over this axis meets."""
    if matrix.format == ("csr" if axis else "csc"):
        return np.diff(matrix.indptr)
    return np.bincount(matrix.indices, minlength=matrix.shape[1 - axis])


def _most_terms(matrix: Any, axis: int) -> int:
    if is_sparse(matrix):
        return int(stored_terms(matrix, axis).max(initial=0))
    return matrix.shape[-1 if axis else 0]
