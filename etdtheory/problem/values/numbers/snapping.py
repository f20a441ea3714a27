"""What a float stands for: a simple fraction if its whole row is, else its shortest decimal."""

from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices, gather
from etdtheory.algebra.numbers import Numbers

# By the bytes of the type: the largest denominator, the relative distance that counts as
# rounding, and the most digits of a decimal that was typed rather than computed.
_RULES = {8: (10_000, 2.0**-50, 12), 4: (100, 2.0**-22, 5), 2: (10, 2.0**-10, 2)}
_BLOCK = 2**14
_FEW = 500
_REDUCED = np.resize(10_000 // np.gcd(np.arange(10_000, dtype=np.int16), 10_000), 160_001)
"""The denominator of k/10,000 in lowest terms, up to 16."""


def snap(data: NDArray[Any], offsets: Indices) -> tuple[Numbers, Indices]:
    """Finite floats in rows as exact numbers, and their denominators (0 for a decimal)."""
    if data.itemsize == 8 and len(data) <= _FEW and (plain := _plain(np.abs(data))).all():
        return Numbers.from_floats(data.view(), plain), plain
    largest, tolerance, digits = _RULES[data.itemsize]
    denominators = _by_rows(data, offsets, largest, tolerance)
    # Doubles that need no change are shared with the caller.
    floats = data if data.itemsize == 8 else np.empty(len(data))
    computed = False
    for start in range(0, len(data), _BLOCK):
        block = slice(start, start + _BLOCK)
        x, q = data[block], denominators[block]
        simple = q > 0
        read = x.astype(np.float64)
        if not simple.all():
            read = _widened(x).copy()
            computed = computed or bool((_rounded(read, digits) != read)[~simple].any())
        if simple.any():
            np.divide(np.rint(x.astype(np.float64) * q), q, out=read, where=simple)
        if floats is data and (read != x).any():
            floats = data.copy()
        if floats is not data:
            floats[block] = read
    rounding = float(np.finfo(data.dtype).eps) / 2 if computed else 0.0
    return Numbers.from_floats(floats.view(), denominators, rounding), denominators


def short_decimal(x: float) -> fmpq | None:
    """What `snap` makes of a lone double, if that is a short decimal. This needs no array."""
    if abs(x) <= 16 and (scaled := round(x * 10_000)) / 10_000 == x:
        return fmpq(scaled, 10_000)
    return None


def _by_rows(
    data: NDArray[np.floating], offsets: Indices, largest: int, tolerance: float
) -> Indices:
    """The denominators in rows that are simple throughout, and 0 elsewhere."""
    (rows,) = (offsets[1:] > offsets[:-1]).nonzero()
    if len(data) > _FEW:  # The first entry alone rejects nearly every row of computed floats.
        rows = rows[_denominators(data[offsets[rows]], largest, tolerance) > 0]
    if not len(rows):
        return np.broadcast_to(np.int16(0), len(data))
    packed, entries = (
        (offsets, slice(None)) if len(rows) == len(offsets) - 1 else gather(offsets, rows)
    )
    found = _denominators(data[entries], largest, tolerance)
    if not found.all():
        found *= np.repeat(np.minimum.reduceat(found, packed[:-1]) > 0, np.diff(packed))
    denominators = np.zeros(len(data), dtype=np.int16)
    denominators[entries] = found
    return denominators


def _denominators(data: NDArray[np.floating], largest: int, tolerance: float) -> Indices:
    """The denominator of the simple fraction at each float, or 0, by continued fractions."""
    found = np.zeros(len(data), dtype=np.int16)
    for start in range(0, len(data), _BLOCK):
        x = np.abs(data[start : start + _BLOCK], dtype=np.float64)
        found[start : start + _BLOCK] = plain = _plain(x) if largest == 10_000 else _is_whole(x)
        if plain.all():
            continue
        # A large float is near some fraction by chance, so it gets smaller denominators.
        bound = largest * np.minimum(1, 4 / np.sqrt(np.maximum(x, 1)))
        active = np.flatnonzero((plain == 0) & (x > 0.5 / largest) & (bound >= 1))
        x, bound = x[active], bound[active]
        rest, before, q = x - np.rint(x), np.zeros(len(x)), np.ones(len(x))
        while len(active):
            size = np.abs(q)
            scaled = x * size
            small = size <= bound
            hit = small & (np.abs(scaled - np.rint(scaled)) <= tolerance * scaled)
            found[start + active[hit]] = size[hit]
            going = small & ~hit & (rest != 0)
            if np.count_nonzero(going) > 0.75 * len(going):  # To carry a few along costs less.
                bound[~going], rest[~going] = 0, 0.5
            else:
                kept = np.flatnonzero(going)
                active, x, bound, rest = active[kept], x[kept], bound[kept], rest[kept]
                before, q = before[kept], q[kept]
            inverse = 1 / rest
            quotient = np.rint(inverse)
            rest = inverse - quotient
            before, q = q, quotient * q + before
    return found


def _plain(x: Floats) -> Indices:
    """For doubles ≥ 0: the denominators of whole numbers and of short decimals, and 0 elsewhere.

    These are the commonest, and each is already the float nearest to its fraction.
    """
    scaled = np.rint(np.minimum(x, 16) * 10_000)
    return np.where(scaled / 10_000 == x, _REDUCED[scaled.astype(np.intp)], _is_whole(x))


def _is_whole(x: Floats) -> NDArray[np.bool_]:
    return np.rint(np.minimum(x, 2.0**53)) == x


def _widened(x: NDArray[Any]) -> Floats:
    """The doubles that have the same shortest decimals as these floats."""
    if x.itemsize == 8:
        return x
    wide = x.astype(np.float64)
    # Powers of ten are exact doubles only in this range; printing is sure but slow.
    ordinary = (np.abs(wide) > 1e-13) & (np.abs(wide) < 1e20) & (x.itemsize == 4)
    wide[~ordinary] = x[~ordinary].astype(str).astype(np.float64)
    left = np.flatnonzero(ordinary)
    for digits in range(6, 10):
        candidate = _rounded(wide[left], digits)
        fits = candidate.astype(x.dtype) == x[left]
        wide[left[fits]] = candidate[fits]
        left = left[~fits]
    return wide


_POWERS = np.array([float(10**k) for k in range(23)])


def _rounded(x: Floats, digits: int) -> Floats:
    """To so many significant digits, and to at most 22 places."""
    places = digits - 1 - np.floor(np.log10(np.maximum(np.abs(x), 1e-30))).astype(int)
    up, down = _POWERS[np.clip(places, 0, 22)], _POWERS[np.clip(-places, 0, 22)]
    return np.rint(x * up / down) * down / up
