"""How `Numbers` make exact values on demand. Each function takes the wanted positions last."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices

Objects = NDArray[Any]
Maker = Callable[[Indices], Objects]


def objects(items: Iterable[Any], shape: tuple[int, ...] = (-1,)) -> Objects:
    """An array of these items, which NumPy must not look into."""
    return np.fromiter(items, dtype=object, count=math.prod(shape)).reshape(shape)


def nearest_float(top: int, bottom: int) -> float:
    """The float nearest to a quotient, which is infinite beyond the range of floats."""
    try:
        return top / bottom + 0.0
    except OverflowError:
        return math.inf if (top > 0) == (bottom > 0) else -math.inf


def shortest_decimal(x: float) -> fmpq:
    return fmpq(*Decimal(repr(x)).as_integer_ratio())


def fractions(floats: NDArray[np.float64], denominators: Indices, index: Indices) -> Objects:
    """Equal values are made once, and are one object."""
    return objects(map(cache(_fraction), floats[index].tolist(), denominators[index].tolist()))


def _fraction(x: float, denominator: int) -> fmpq:
    return fmpq(round(x * denominator), denominator) if denominator else shortest_decimal(x)


def joined(parts: list[Maker], starts: Indices, index: Indices) -> Objects:
    values = np.empty(len(index), dtype=object)
    for part, start, stop in zip(parts, starts, starts[1:], strict=False):
        inside = (index >= start) & (index < stop)
        values[inside] = part(index[inside] - start)
    return values


def repeated(value: Objects, index: Indices) -> Objects:
    return value.repeat(len(index))


def taken(exact_at: Maker, positions: Indices, index: Indices) -> Objects:
    return exact_at(positions[index])


def combined(operation: np.ufunc, left: Maker, right: Maker, index: Indices) -> Objects:
    return operation(left(index), right(index))


def complement(exact_at: Maker, index: Indices) -> Objects:
    return 1 - exact_at(index)
