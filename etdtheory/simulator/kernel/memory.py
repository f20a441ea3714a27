"""The arrays that the update kernel works on. Vectors are rows of blocks (see `simd`)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Records = NDArray[np.void]
"""An array of a structured type. Numba reads its fields as attributes."""

UNUSED: Any = None
"""Stands for an array that a kernel's form does not read. The kernel compiles sooner without it."""

RATES = np.dtype([(name, "f8") for name in ("gamma", "beta", "lambda_", "interest")], align=True)
"""What a state contributes. β is γ for ETD(λ), and 0 for TD(λ)."""
WEIGHTS = np.dtype([(name, "f8") for name in "ucw"], align=True)
"""What an outcome contributes in place of ρ. u and c are 0 if it ends the episode.

A gradient method has no F. Its u is otherwise 1, and carries the trace z°.
"""


class FeatureRows(NamedTuple):
    """Φ as [state, block]. If sparse, it is [entry, 0], in compressed rows of blocks."""

    phi: Floats
    offsets: NDArray[np.uint32]
    columns: NDArray[np.uint32]


class Motion(NamedTuple):
    """How θ moves. The arrays have an entry for each setting."""

    radii: Floats
    bounds: Floats
    """K for clipping, and √n·K for scaling."""
    deviations: Floats
    scales: bool
    clips: bool
    on_trace: bool
    perturbed: bool
    burn_in: int


class Memory(NamedTuple):
    """What the runs carry from one step to the next."""

    theta: Floats
    """[run, setting, block], as is `sums`, the sum of the iterates since the burn-in."""
    sums: Floats
    e: Floats
    """[run, 0, block]."""
    F: Floats
    gains: Floats
    """wδ of the present step: [run, setting]. Between steps, it may hold that of the next."""
    inverses: Floats
    """Room for 1/|e| of each run."""


class Active(NamedTuple):
    """What lets the kernel skip the zeros of sparse features. Each is indexed by run first."""

    blocks: NDArray[np.uint32]
    """Its first `length` entries are the blocks in which e is not 0."""
    length: NDArray[np.int64]
    shares: Floats
    """For each block, the emphasis that it has received, faded as e is. 0 unless it is active."""
    weights: Floats
    """The same, for all blocks together."""
    summed: Floats
    """How many iterates each block of `sums` holds. Since then, θ's block has stood still."""
    squared: Floats
    """A running total of |θ|²."""


class Second(NamedTuple):
    """What a gradient method carries beside `Memory`."""

    h: Floats
    """[run, setting, block]."""
    scales: Floats
    """[run, setting]. With sparse features h is stored over this, to shrink it at no cost."""
    etas: Floats
    """η for each setting."""
    plain: Floats
    """The trace z° that has no ratios: [run, 0, block]."""
    active: Active
    """The blocks in which z° is not 0."""


class Snapshots(NamedTuple):
    """The memory at some steps. Overflow shows as entries that are not finite."""

    theta: Floats
    """[record, run, setting, …], as is `average`."""
    average: Floats
    e: Floats
    """[record, run, …]."""
    F: Floats
