"""How the kernel skips the zeros of sparse features: it keeps a list of the blocks where e ≠ 0."""

import numpy as np
from numba import uint64

from etdtheory.simulator.kernel.averaging import add_to_sum
from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Active, FeatureRows, Floats, Memory
from etdtheory.simulator.kernel.simd import fma, load, splat, store, sum_of_squares, total

NEGLIGIBLE = 2.0**-60
"""A block leaves the trace when its share of the weight falls below this."""


def first_active(theta: Floats, e: Floats, M: Floats) -> Active:
    runs, settings, blocks, _ = theta.shape
    filled = e[:, 0].any(axis=2)
    active = np.zeros((runs, blocks + 1), np.uint32)
    active[:, :blocks] = np.argsort(~filled, axis=1, kind="stable")
    weights = np.where(M > 0, M, 1.0)
    with np.errstate(over="ignore"):
        squared = np.square(theta).sum(axis=(2, 3))
    summed = np.zeros((runs, settings, blocks))
    return Active(
        active,
        filled.sum(axis=1),
        np.where(filled, weights[:, None], 0.0),
        weights,
        summed,
        squared,
    )


@helper
def sparse_value(rows: FeatureRows, state: int, theta: Floats, run: int, k: int) -> float:
    """φᵀθ."""
    value = splat(0.0)
    for at in range(rows.offsets[state], rows.offsets[state + 1]):
        value = value + load(rows.phi, (at, 0)) * load(theta, (run, k, rows.columns[at]))
    return total(value)


@helper
def near_sphere(
    memory: Memory, active: Active, run: int, k: int, growth: float, radius: float, counted: float
) -> float:
    """0 while θ is well inside the ball. Otherwise |θ|², with the sums made up."""
    theta, blocks = memory.theta, memory.theta.shape[2]
    active.squared[run, k] += growth  # A running total drifts, so look closely a little early.
    if not active.squared[run, k] > 0.999999 * radius * radius:
        return 0.0
    for j in range(blocks):
        add_to_sum(memory, active, run, k, j, counted, True)
    squares = sum_of_squares(theta, run, k, blocks, 1.0)
    active.squared[run, k] = min(squares, radius * radius)
    return squares


@helper
def sparse_trace(
    rows: FeatureRows, there: int, fade: float, M: float, e: Floats, active: Active, run: int
) -> None:
    """e′ = fade · e + M φ′, on the active blocks alone."""
    blocks, length, shares, weights, _, _ = active
    weights[run] = weight = fade * weights[run] + M
    kept = 0
    for a in range(length[run]):
        j = blocks[run, a]
        share = fade * shares[run, j]
        if share > NEGLIGIBLE * weight:
            shares[run, j], blocks[run, uint64(kept)] = share, j
            store(e, (run, 0, j), splat(fade) * load(e, (run, 0, j)))
            kept += 1
        else:
            shares[run, j] = 0.0
            store(e, (run, 0, j), splat(0.0))
    for at in range(rows.offsets[there], rows.offsets[there + 1]):
        j = blocks[run, kept] = rows.columns[at]
        kept += shares[run, j] == 0 and M != 0
        shares[run, j] += M
        store(e, (run, 0, j), fma(splat(M), load(rows.phi, (at, 0)), load(e, (run, 0, j))))
    length[run] = kept
