"""Lengths of vectors, right even where their squares overflow."""

from math import inf, sqrt
from typing import Any

import numpy as np

from etdtheory.simulator.compiling import helper
from etdtheory.simulator.memory import Floats
from etdtheory.simulator.simd import load, splat, total

_TINY = 2.0**-600
"""Scales down a vector whose squares would overflow."""


@helper
def sum_of_squares(vectors: Floats, run: int, k: int, blocks: int, scale: float) -> float:
    squares = splat(0.0)
    for j in range(blocks):
        x = splat(scale) * load(vectors, (run, k, j))
        squares = squares + x * x
    return total(squares)


@helper
def inverse_norm(squares: float, vectors: Floats, run: int, k: int, blocks: int) -> float:
    """1/√squares, also for a finite vector whose sum of squares overflowed."""
    if squares < inf:
        return 1 / sqrt(squares)
    return _TINY / sqrt(sum_of_squares(vectors, run, k, blocks, _TINY))


def within(vectors: Floats, radius: Any) -> Floats:
    """Each vector on the last axis, scaled down to the radius if it is longer."""
    with np.errstate(all="ignore"):
        inverse = 1 / np.sqrt(np.einsum("...j,...j", vectors, vectors))
        if not inverse.all():  # Some squares overflowed.
            scaled = _TINY / np.linalg.norm(_TINY * vectors, axis=-1)
            inverse = np.where(inverse == 0, scaled, inverse)
        return vectors * np.minimum(radius * inverse, 1)[..., None]
