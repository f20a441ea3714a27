"""Exact solutions of sparse integer systems, lifted from one floating-point inverse.

The method is long division with a matrix as the divisor (Wan's numeric lifting). Floats guess the
next digit of A⁻¹B, and the remainder is kept exactly. Continued fractions then turn the digits into
fractions. None of that is trusted: an answer is given only if A is proven invertible and AX = B
holds in whole numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from flint import fmpz
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.rationals.fractions import Fractions, Objects, objects
from etdtheory.algebra.rationals.sparse_integers import SparseIntegers
from etdtheory.algebra.rounding import UNIT

Digits = NDArray[np.int64]
"""Whole numbers in a base 2^width, with the leading digit first along the first axis."""

LONGEST_ENTRY = 512
"""In bits. Lifting's time grows as the square of this length, so longer rows go to FLINT."""
_HEAD = 56
"""The leading bits of a row, which leave its remainder room in an int64."""
_WIDEST = 40
"""The bits in a digit, in whole bytes. The worse A's condition, the fewer of them floats find."""
_WIDEST_WITH_TAIL = 24
"""Rows longer than the head need sums of products of two digits to fit in an int64."""
_SLACK = 8
"""The trailing bits of a quotient that may be wrong."""
_DIGITS_AT_ONCE = 2**25
_JOINED_AT_ONCE = 250


def lifted_solution(A: SparseIntegers, B: Objects) -> Fractions | None:
    """A⁻¹B, or None if A is singular, too near that for floats, or has very long entries."""
    lengths = np.array([total.bit_length() for total in A.row_sums(abs(A.values))])
    if not 0 < lengths.min() <= lengths.max() <= LONGEST_ENTRY:
        return None
    # Each row is scaled by a power of two, so that its absolute values sum to just under 2^_HEAD.
    head = A.with_values(((A.values << _HEAD) >> lengths[A.rows].astype(object)).astype(np.int64))
    inverse = _proven_inverse(head * 2.0**-_HEAD)
    if inverse is None:
        return None
    divisor = _Divisor(A, lengths, head, inverse * 2.0**-_HEAD)
    # A quotient has about twice the bits of all the rows, and its digits about 32 each.
    each = max(1, _DIGITS_AT_ONCE // (len(B) * (int(lengths.sum()) // 16 + 1)))
    # The first column finds most of the denominator. Times that, the others take half the digits.
    blocks, known = [], fmpz(1)
    for part in np.split(B, range(1, B.shape[1], each), axis=1):
        if (X := divisor.divide(part * objects([known], ()))) is None:
            return None
        known *= X.denominator
        blocks.append(Fractions(X.numerators, known))
    return Fractions.hstack(blocks)


def _proven_inverse(A: sparse.csr_array) -> Floats | None:
    """An approximate inverse R, if ‖I − A′R‖∞ < 1 proves every A′ near A invertible.

    A′ may have ‖A′‖∞ ≤ 1, and differ from A by 2⁻⁵² in each entry.
    """
    size = A.shape[0]
    try:
        R = np.linalg.inv(A.toarray())
    except np.linalg.LinAlgError:
        return None
    with np.errstate(all="ignore"):
        gap = A @ R
        gap[np.diag_indices(size)] -= 1
        # A′ − A and the product's rounding add under 4·size·UNIT·‖R‖∞. Asking for 1/2 in place of 1
        # covers underflow and the rounding of the norms.
        bound = np.linalg.norm(gap, np.inf) + 4 * size * UNIT * np.linalg.norm(R, np.inf)
    return R if bound < 0.5 else None


@dataclass(frozen=True)
class _Divisor:
    A: SparseIntegers
    lengths: NDArray[np.int64]
    """The bits in each row's sum of absolute values."""
    head: sparse.csr_array
    inverse: Floats
    """Of the head, approximately."""

    def divide(self, B: Objects) -> Fractions | None:
        """The first guess at A⁻¹B that passes the exact check."""
        widest = _WIDEST_WITH_TAIL if self.lengths.max() > _HEAD else _WIDEST
        for width in range(widest, 0, -8):
            for digits, point in self.quotients(B, width):
                X = _nearest_fractions(_joined(digits, width), point, B.shape)
                if X is None:
                    continue
                if (self.A @ X.numerators == B * objects([X.denominator], ())).all():
                    return X
        return None

    def quotients(self, B: Objects, width: int) -> Iterator[tuple[Digits, int]]:
        """Ever more digits of A⁻¹B, each time with the number of bits after the point.

        The last are enough to tell the fractions. It stops early if floats lose track.
        """
        A = self.A
        depth = max(0, -((_HEAD - int(self.lengths.max())) // width))
        shifts = (_HEAD + depth * width - self.lengths).astype(object)
        dividend = _split(B << shifts[:, None], width)
        tail = None
        if depth:  # The digits of A that follow its head meet the quotient's latest digits.
            below = _split(A.values << shifts[A.rows], width)[::-1][:depth]
            tail = sparse.hstack(list(map(A.with_values, below)), format="csr")

        # Hadamard's bound on the determinant bounds the denominator, and a fraction takes twice its
        # bits. Symmetry often makes it far shorter, so fewer digits are tried first.
        squares = A.row_sums(A.values * A.values)
        enough = (sum(int(total).bit_length() for total in squares) + 8 * _SLACK) // width + 1
        whole = len(dividend) - depth
        stops = {whole + max(depth, -(-enough // share)) for share in (64, 16, 4, 2, 1)}

        digits = np.zeros((depth + max(stops), *B.shape), dtype=np.int64)
        remainder = np.zeros(B.shape, dtype=np.int64)
        for step in range(max(stops)):
            brought = dividend[step] if step < len(dividend) else 0
            if tail is not None:
                brought = brought - tail @ digits[step : step + depth].reshape(-1, B.shape[1])
            guess = np.rint(self.inverse @ (remainder * 2.0**width + brought))
            if not np.abs(guess).max() < 2.0 ** (width + _SLACK // 2):
                return
            digits[depth + step] = guess
            # The terms wrap around 2⁶⁴, but the new remainder is small, so it comes out right.
            remainder = (remainder << width) + brought - self.head @ digits[depth + step]
            if step + 1 in stops:
                yield digits[: depth + step + 1], (step + 1 - whole) * width


def _split(numbers: Objects, width: int) -> Digits:
    """The digits of the numbers. Only the leading one can be negative."""
    count = max(x.bit_length() for x in numbers.flat) // width + 1
    size = width // 8
    data = b"".join(int(x).to_bytes(count * size, "big", signed=True) for x in numbers.flat)
    words = np.zeros((numbers.size, count, 8), dtype=np.uint8)
    words[..., -size:] = np.frombuffer(data, dtype=np.uint8).reshape(-1, count, size)
    digits = words.view(">i8")[..., 0].T.astype(np.int64, order="C")
    digits[0] -= (digits[0] >> (width - 1)) << width
    return digits.reshape(count, *numbers.shape)


def _joined(digits: Digits, width: int) -> Iterator[fmpz]:
    """The numbers with these digits, which may be negative or exceed the base."""
    size, columns = width // 8, digits.reshape(len(digits), -1)
    # A few at a time, since the first usually shows that more digits are needed.
    for first in range(0, columns.shape[1], _JOINED_AT_ONCE):
        block = columns[::-1, first : first + _JOINED_AT_ONCE]
        words = np.pad(block, ((0, 1), (0, 0))).astype("<i8", copy=False)
        for lower, higher in pairwise(words):
            higher += lower >> width
        # Each word's high bytes have been carried, so only its low ones count.
        for number in words.view(f"V{size},V{8 - size}")["f0"].T:
            yield fmpz(int.from_bytes(number.tobytes(), "little", signed=True))


def _nearest_fractions(
    scaled: Iterator[fmpz], point: int, shape: tuple[int, ...]
) -> Fractions | None:
    """Fractions near `scaled`/2^point, if they have a common denominator short enough to tell."""
    one, half, denominator = fmpz(1) << point, fmpz(1) << (point - 1), fmpz(1)
    numerators: list[fmpz] = []
    for number in scaled:
        product = number * denominator
        nearest = (product + half) >> point
        if (gap := abs(product - (nearest << point))) > denominator << _SLACK:
            factor = _least_multiplier(gap, one, denominator << _SLACK)
            denominator *= factor
            if 2 * (denominator.bit_length() + 2 * _SLACK) > point:
                return None
            numerators = [top * factor for top in numerators]
            nearest = (product * factor + half) >> point
        numerators.append(nearest)
    return Fractions(objects(numerators, shape), denominator)


def _least_multiplier(top: fmpz, bottom: fmpz, error: fmpz) -> fmpz:
    """The denominator of the first convergent that is within about error/bottom of top/bottom."""
    before, multiplier, allowed = fmpz(0), fmpz(1), error.bit_length()
    while top.bit_length() > multiplier.bit_length() + allowed:
        quotient, rest = divmod(bottom, top)
        bottom, top = top, rest
        before, multiplier = multiplier, before + quotient * multiplier
    return multiplier
