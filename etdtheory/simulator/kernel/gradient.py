"""The step of a gradient method, from the `Terms` that its definition lists.

Every term but h itself is a number times e, φ or φ′. `multiples` gives those numbers, and is the
whole formula. A setting's number is a float, or the lanes of several settings (see `vectors`).
"""

from typing import Any

from numba import int64

from etdtheory.simulator.kernel.averaging import add_to_sum
from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Active, FeatureRows, Floats, Memory, Records, Second
from etdtheory.simulator.kernel.simd import any_above, fma, get, load, put, splat, store, total
from etdtheory.simulator.kernel.skipping import sparse_value

Counts = tuple[int, ...]
"""`Terms` as a plain tuple."""

_SMALLEST_SCALE = 2.0**-60


@helper
def multiples(
    terms: Counts, rho: float, interest: float, gamma: float, lambda_: float,
    delta: Any, phi_h: Any, e_h: Any, plain_h: Any,
) -> tuple[Any, Any, Any]:  # fmt: skip
    """The multiples of e, φ and φ′ in a step, given δ, φᵀh, eᵀh and z°ᵀh.

    γ and λ are those of the next state, and the interest is that of the present one.
    """
    td, correction, fit, off_policy, on_policy, _ = terms
    nothing = -0.0  # Adding to −0 changes nothing, so the compiler skips the first sum.
    of_difference = _plus(_plus(nothing, off_policy, rho, e_h), on_policy, 1.0, plain_h)
    of_next = _plus(nothing, correction, rho * gamma * (1 - lambda_), e_h)
    return (
        _plus(nothing, td, rho, delta),
        _plus(of_difference, fit, interest, phi_h),
        _plus(of_next, -1 if off_policy or on_policy else 0, gamma, of_difference),
    )


@helper
def holds(terms: Counts) -> tuple[bool, bool, bool]:
    """Which of the `multiples` can be other than 0."""
    td, correction, fit, off_policy, on_policy, _ = terms
    difference = off_policy != 0 or on_policy != 0
    return td != 0, fit != 0 or difference, correction != 0 or difference


@helper
def _plus(so_far: Any, count: int, factor: float, number: Any) -> Any:
    return so_far + count * factor * number if count else so_far


@helper
def gradient_step(
    steps: tuple[Counts, Counts, bool], rows: FeatureRows, rates: Records, memory: Memory,
    active: Active, second: Second, here: int, there: int, rho: float, reward: float, run: int,
    k: int, alpha: float, counted: float, blocks: int, sparse: bool, averaged: bool,
) -> None:  # fmt: skip
    """Add θ to its sum, and move θ and h of one run and setting."""
    (of_theta, of_h, proximal), theta, e, h = steps, memory.theta, memory.e, second.h
    interest, gamma, lambda_ = rates[here].interest, rates[there].gamma, rates[there].lambda_
    rate, scale = alpha * get(second.etas, (k,)), get(second.scales, (run, k)) if sparse else 1.0
    if averaged and not sparse:
        for j in range(blocks):
            add_to_sum(memory, active, run, k, j, counted, False)
    before = 0.0, 0.0, 0.0, 0.0
    # A proximal step is a plain one, and then the change in it from being evaluated where it led.
    for _ in range(2 if proximal else 1):
        next_value = _value(rows, there, theta, run, k, blocks, sparse)
        now = (
            reward + gamma * next_value - _value(rows, here, theta, run, k, blocks, sparse),
            scale * _value(rows, here, h, run, k, blocks, sparse),
            scale * _along(e, active, h, run, k, blocks, sparse),
            scale * _along(second.plain, second.active, h, run, k, blocks, sparse)
            if of_theta[4] or of_h[4]
            else 0.0,
        )
        delta, phi_h = now[0] - before[0], now[1] - before[1]
        e_h, plain_h, before = now[2] - before[2], now[3] - before[3], now
        if of_h[5]:
            scale = _shrink(second, run, k, scale * (1.0 + float(of_h[5]) * rate), blocks, sparse)
        _move(
            theta, alpha, holds(of_theta),
            multiples(of_theta, rho, interest, gamma, lambda_, delta, phi_h, e_h, plain_h),
            rows, here, there, memory, active, run, k, counted, blocks, sparse, averaged,
        )  # fmt: skip
        _move(
            h, rate / scale, holds(of_h),
            multiples(of_h, rho, interest, gamma, lambda_, delta, phi_h, e_h, plain_h),
            rows, here, there, memory, active, run, k, counted, blocks, sparse, False,
        )  # fmt: skip


@helper
def _value(
    rows: FeatureRows, state: int, x: Floats, run: int, k: int, blocks: int, sparse: bool
) -> float:
    """φᵀx."""
    if sparse:
        return sparse_value(rows, state, x, run, k)
    value = splat(-0.0)
    for j in range(blocks):
        value = value + load(rows.phi, (state, j)) * load(x, (run, k, j))
    return total(value)


@helper
def _along(
    trace: Floats, active: Active, h: Floats, run: int, k: int, blocks: int, sparse: bool
) -> float:
    """The product of a trace and h."""
    value = splat(-0.0)
    for a in range(active.length[run] if sparse else blocks):
        j = active.blocks[run, a] if sparse else a
        value = value + load(trace, (run, 0, j)) * load(h, (run, k, j))
    return total(value)


@helper
def _shrink(second: Second, run: int, k: int, scale: float, blocks: int, sparse: bool) -> float:
    """Make h `scale` times what is stored. Gives the scale that is left to apply to that."""
    square = scale * scale
    if not (sparse and any_above(square, _SMALLEST_SCALE**2) and not any_above(square, 1.0)):
        for j in range(blocks):
            store(second.h, (run, k, j), splat(scale) * load(second.h, (run, k, j)))
        scale = 1.0
    put(second.scales, (run, k), scale)
    return scale


@helper
def _move(
    x: Floats, size: float, held: tuple[bool, bool, bool], numbers: tuple[Any, Any, Any],
    rows: FeatureRows, here: int, there: int, memory: Memory, active: Active, run: int, k: int,
    counted: float, blocks: int, sparse: bool, averaged: bool,
) -> None:  # fmt: skip
    """Add multiples of e, φ and φ′ to x. If `averaged`, a sparse block's sum is first made up."""
    for part in range(3):
        if not held[part]:
            continue
        factor, state = splat(size * numbers[part]), here if part == 1 else there
        first, count = 0, blocks
        if sparse:
            first = 0 if part == 0 else int64(rows.offsets[state])
            count = active.length[run] if part == 0 else int64(rows.offsets[state + 1]) - first
        for a in range(count):
            if part == 0:
                j = int64(active.blocks[run, a]) if sparse else a
                vector = load(memory.e, (run, 0, j))
            else:
                j = int64(rows.columns[first + a]) if sparse else a
                vector = load(rows.phi, (first + a, 0)) if sparse else load(rows.phi, (state, a))
            if sparse and averaged:
                add_to_sum(memory, active, run, k, j, counted, True)
            store(x, (run, k, j), fma(factor, vector, load(x, (run, k, j))))
