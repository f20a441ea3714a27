"""What the branches of `kernel.branching` add up, for every bound at once."""

from math import copysign, sqrt
from typing import NamedTuple

import numpy as np
from numba import uint64

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Floats, Integers
from etdtheory.simulator.kernel.simd import WIDTH, fma, load, splat, store, total

MATRICES, UPDATES, LEVELS, AGES, FLOWS = range(5)
"""What g is: e[(γ′φ′ − φ)ᵀ R], the update at some θs, or whether a trace is above a level. `AGES`
has no g, and adds up the root's own parts of F and H by their age. Nor has `FLOWS`, which adds up
its own parts of F and e by state, for `simulator.look_ahead`."""
WHOLE, CUT = range(2)
"""The two kinds of sum. See `_add`."""
LEAVING, ARRIVING, ROOTED, VISITS = range(4)
"""What `FLOWS` adds up: the traces as they leave a state, and as they arrive in one before they
decay; the interest that branches began with; and the ordinary run's steps."""

LARGE = 2.0**200
_UNITS = np.ldexp(1.0, -200 * np.arange(7))

Trace = tuple[float, float, int, int, int]
"""F, H, excess, low and high. F, H and e are in units of 2^(200·excess), as branches overflow
floats. Outside the blocks low:high, e counts as 0 whatever its array holds."""
Rows = tuple[Integers, Integers, Floats]
"""A matrix in compressed rows with sorted columns: offsets, columns, and values or blocks."""


class Measure(NamedTuple):
    """What the branches add up."""

    kind: int
    bounds: Floats
    """In increasing order: the most that ψ_K leaves, the levels, or the ages."""
    clips: bool
    on_trace: bool
    """Whether the bounds apply to e. Otherwise they apply to the increment, or for levels to H."""
    readout: Rows
    """What stands for Φ on the right of e, for `MATRICES`, unless that is in `values`."""
    values: Floats
    """Φθ as [state, θ], for `UPDATES`. For `MATRICES` it is a dense readout, or else empty."""


class Totals(NamedTuple):
    sums: Floats
    """[how many bounds were exceeded, WHOLE or CUT, column, block]. For `FLOWS` it holds e, as
    [0, LEAVING or ARRIVING, state, block]."""
    flows: Floats
    """The rest of `FLOWS`, as [what, state]. The trace here is F."""
    emphasis: Floats
    """By state, or empty if it is not wanted."""
    roots: Integers
    """How many branches began in each state."""
    met: Integers
    """How many steps of branches left each state."""
    clipped: Integers
    """Room for how many bounds each entry of e exceeds, as [block, entry]."""


@helper
def unit_of(excess: int) -> float:
    """What 1 is in a trace's units. Where it underflows, the trace is above every float."""
    return _UNITS[min(excess, len(_UNITS) - 1)]


@helper
def add_flow(totals: Totals, way: int, state: int, weight: float, trace: Trace, e: Floats) -> None:
    F, _, excess, low, high = trace
    weight /= unit_of(excess)
    totals.flows[way, state] += weight * F
    for j in range(low, high):
        at = 0, way, state, j
        store(totals.sums, at, fma(splat(weight), load(e, (j,)), load(totals.sums, at)))


@helper
def add_step(
    measure: Measure, totals: Totals, move: tuple[int, int, float, float, float], weight: float,
    trace: Trace, e: Floats,
) -> None:  # fmt: skip
    """Add `weight` times the step's g to the sums."""
    here, there, gamma, ratio, reward = move
    _, H, excess, low, high = trace
    sums, bounds, unit, length = totals.sums, measure.bounds, unit_of(excess), 0.0
    if len(bounds):
        for j in range(low, high):
            length += total(load(e, (j,)) * load(e, (j,)))
        length = sqrt(length)
    if measure.kind == LEVELS:
        size = length if measure.on_trace else H
        level = exceeded(bounds, unit, size)
        sums[level, WHOLE, 0, 0, 0] += weight * size
        if level:
            sums[level, CUT, 0, 0, 0] += weight * (unit * bounds[level - 1])
    elif measure.kind == UPDATES:
        for k in range(measure.values.shape[1]):
            delta = reward + gamma * measure.values[there, k] - measure.values[here, k]
            gain = 1.0 if measure.on_trace else ratio * abs(delta)
            level = exceeded(bounds, unit, gain * length)
            if measure.clips and level and (k == 0 or not measure.on_trace):
                _find_clipped(measure, totals, gain, trace, e)
            _add(measure, totals, k, weight * delta, gain, level, length, trace, e)
    else:
        offsets, columns, values = measure.readout
        level = exceeded(bounds, unit, length)
        if measure.clips and level:
            _find_clipped(measure, totals, 1.0, trace, e)
        if len(measure.values):
            for k in range(measure.values.shape[1]):
                change = gamma * measure.values[there, k] - measure.values[here, k]
                _add(measure, totals, k, weight * change, 1.0, level, length, trace, e)
        else:
            for state, factor in (there, weight * gamma), (here, -weight):
                for at in range(offsets[state], offsets[state + uint64(1)]):
                    entry = factor * values[at]
                    _add(measure, totals, columns[at], entry, 1.0, level, length, trace, e)
        _add(measure, totals, sums.shape[2] - 1, weight * reward, 1.0, level, length, trace, e)


@helper
def exceeded(bounds: Floats, unit: float, size: float) -> int:
    """How many of the bounds are below the size, which is in the trace's units."""
    low, high = 0, len(bounds)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if bounds[middle] * unit < size else (low, middle)
    return low


@helper
def _find_clipped(measure: Measure, totals: Totals, gain: float, trace: Trace, e: Floats) -> None:
    _, _, excess, low, high = trace
    for j in range(low, high):
        for i in range(WIDTH):
            size = gain * abs(e[j, i])
            totals.clipped[j, i] = exceeded(measure.bounds, unit_of(excess), size) if size else 0


@helper
def _add(
    measure: Measure, totals: Totals, column: int, factor: float, gain: float, level: int,
    length: float, trace: Trace, e: Floats,
) -> None:  # fmt: skip
    """Add factor·ψ(gain·e)/gain for every bound at once.

    The bounds that are not exceeded all leave it WHOLE. The others leave an amount in proportion to
    the bound, so it is enough to record what the largest of them has CUT it to. Clipping
    reads what `_find_clipped` left.
    """
    _, _, excess, low, high = trace
    sums, bounds, unit = totals.sums, measure.bounds, unit_of(excess)
    if measure.clips and level:
        for j in range(low, high):
            for i in range(WIDTH):
                own = totals.clipped[j, i]
                sums[own, WHOLE, column, j, i] += factor * e[j, i]
                if own:
                    cut = copysign(unit * bounds[own - uint64(1)] / gain, e[j, i])
                    sums[own, CUT, column, j, i] += factor * cut
        return
    for j in range(low, high):
        at = level, WHOLE, column, j
        store(sums, at, fma(splat(factor), load(e, (j,)), load(sums, at)))
    if level:
        factor *= unit * bounds[level - 1] / (gain * length)
        for j in range(low, high):
            at = level, CUT, column, j
            store(sums, at, fma(splat(factor), load(e, (j,)), load(sums, at)))
