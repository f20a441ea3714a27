"""The one update kernel. For each step of a stretch, with ′ marking the next state:

    δ  = R + γ′ φ′ᵀθ − φᵀθ
    θ′ = Π_B(θ + α (Y + noise)),  Y = e ρ δ (2.11),  ψ_K(e) ρ δ (3.3)  or  ψ_K(e ρ δ) (3.4)
    F′ = β′ ρ F + i′,   M′ = λ′ i′ + (1 − λ′) F′,   e′ = λ′ γ′ ρ e + M′ φ′

β is γ for ETD(λ), and 0 for TD(λ). Settings that differ only in α, the radius, K or the size of
the noise share a run's traces. Vectors are rows of blocks (see `simd`), indexed
[run, setting, block]. No run's arithmetic depends on which others are computed beside it.
"""

from collections.abc import Callable
from functools import cache
from math import inf, sqrt
from typing import Any

from etdtheory.simulator.compiling import helper, kernel
from etdtheory.simulator.simd import clip, fma, load, splat, store, total

NARROW, DENSE, SPARSE = "narrow", "dense", "sparse"
"""How features are stored: one block a state, every block, or only the blocks that are not 0."""

NEGLIGIBLE = 2.0**-64
"""With sparse features, a block leaves the trace when its share of the weight falls below this."""

TINY = 2.0**-600
"""Scales down a vector whose squares would overflow."""


def emphasis(lambda_: Any, interest: Any, F: Any) -> Any:
    """M, for numbers or arrays."""
    return lambda_ * interest + (1 - lambda_) * F


_emphasis = helper(emphasis)


@helper
def _squares(vectors: Any, run: int, k: int, blocks: int, scale: float) -> float:
    squares = splat(0.0)
    for j in range(blocks):
        x = splat(scale) * load(vectors, (run, k, j))
        squares = fma(x, x, squares)
    return total(squares)


@helper
def _inverse_norm(squares: float, vectors: Any, run: int, k: int, blocks: int) -> float:
    """1/√squares, also for a finite vector whose sum of squares overflowed."""
    if squares < inf:
        return 1 / sqrt(squares)
    return TINY / sqrt(_squares(vectors, run, k, blocks, TINY))


@cache
def update_kernel(layout: str, varied: bool) -> Callable[..., None]:
    """The kernel for a layout of features; without `varied`, for the plain algorithm only.

    Numba drops the branches that these constants rule out before it compiles anything.
    """
    narrow, sparse = layout == NARROW, layout == SPARSE

    def update(
        features: Any, rule: Any, memory: Any, support: Any, stretch: Any, marks: Any, records: Any
    ) -> None:
        phi, offsets, columns, by_state = features
        alphas, radii, bounds, deviations, noise, first, burn_in, variant = rule
        scales, clips, on_trace, perturbed = variant
        theta, sums, e, F = memory
        active, n_active, shares, weights, summed, squared = support
        states, ratios, rewards = stretch
        theta_records, average_records, e_records, F_records = records
        n_runs, n_settings = theta.shape[:2]
        blocks = 1 if narrow else theta.shape[2]
        last_alpha = alphas.shape[0] - 1
        begin = 0
        for mark in range(len(marks) + 1):
            end = marks[mark] if mark < len(marks) else len(ratios)
            for t in range(begin, end):
                counted = float(max(first + t + 1 - burn_in, 0))
                weight = splat(min(counted, 1.0))
                alpha_row = min(t, last_alpha)
                for run in range(n_runs):
                    here, there, rho = states[t, run], states[t + 1, run], ratios[t, run]
                    gamma, reward = by_state[there, 0], rewards[t, run]
                    live = n_active[run] if sparse else blocks
                    if varied and scales:
                        squares = splat(0.0)
                        for a in range(live):
                            x = load(e, (run, 0, active[run, a] if sparse else a))
                            squares = fma(x, x, squares)
                        inverse_e = _inverse_norm(total(squares), e, run, 0, blocks)

                    for k in range(n_settings):
                        change = splat(0.0)
                        if sparse:
                            for at in range(offsets[there], offsets[there + 1]):
                                x = splat(gamma) * load(phi, (at, 0))
                                change = fma(x, load(theta, (run, k, columns[at])), change)
                            for at in range(offsets[here], offsets[here + 1]):
                                x = load(phi, (at, 0))
                                change = change - x * load(theta, (run, k, columns[at]))
                        else:
                            for j in range(blocks):
                                x = splat(gamma) * load(phi, (there, j)) - load(phi, (here, j))
                                change = fma(x, load(theta, (run, k, j)), change)
                        gain = rho * (reward + total(change))

                        # Y = gain · e, or with clipping gain · clip(inside · e).
                        alpha, inside = alphas[alpha_row, k], 1.0
                        if varied and scales:
                            most = bounds[k] * inverse_e
                            gain = (
                                gain * min(most, 1.0) if on_trace else max(min(gain, most), -most)
                            )
                        if varied and clips and not on_trace:
                            gain, inside = 1.0, gain
                        everywhere = not sparse or (varied and perturbed)
                        squares = splat(0.0)
                        for a in range(blocks if everywhere else live):
                            j = a if everywhere else active[run, a]
                            old, x = load(theta, (run, k, j)), load(e, (run, 0, j))
                            if varied and clips:
                                x = clip(splat(inside) * x, splat(bounds[k]))
                            new = fma(splat(alpha * gain), x, old)
                            if varied and perturbed:
                                x = load(noise, (run, t, j))
                                new = fma(splat(alpha * deviations[k]), x, new)
                            if sparse:  # θ's block has stood still since it was last summed.
                                weight = splat(counted - summed[run, k, j])
                                summed[run, k, j] = counted
                                squares = squares - old * old
                            store(sums, (run, k, j), fma(weight, old, load(sums, (run, k, j))))
                            store(theta, (run, k, j), new)
                            squares = fma(new, new, squares)

                        length2, radius = total(squares), radii[k]
                        if sparse:  # A running total, so look closely a little early.
                            squared[run, k] += length2
                            if squared[run, k] > 0.999999 * radius * radius:
                                length2 = _squares(theta, run, k, blocks, 1.0)
                                squared[run, k] = min(length2, radius * radius)
                            else:
                                length2 = 0.0
                        if length2 > radius * radius:
                            shrink = splat(radius * _inverse_norm(length2, theta, run, k, blocks))
                            for j in range(blocks):
                                old = load(theta, (run, k, j))
                                if sparse:
                                    x = splat(counted - summed[run, k, j]) * old
                                    store(sums, (run, k, j), x + load(sums, (run, k, j)))
                                    summed[run, k, j] = counted
                                store(theta, (run, k, j), shrink * old)

                    lambda_, interest = by_state[there, 2], by_state[there, 3]
                    F[run] = follow_on = by_state[there, 1] * rho * F[run] + interest
                    M, fade = _emphasis(lambda_, interest, follow_on), lambda_ * gamma * rho
                    if sparse:
                        weights[run] = fade * weights[run] + M
                        kept = 0
                        for a in range(live):
                            j = active[run, a]
                            share = fade * shares[run, j]
                            stays = share > NEGLIGIBLE * weights[run]
                            shares[run, j] = share if stays else 0.0
                            x = splat(fade if stays else 0.0) * load(e, (run, 0, j))
                            store(e, (run, 0, j), x)
                            active[run, kept] = j
                            kept += stays
                        for at in range(offsets[there], offsets[there + 1]):
                            j = columns[at]
                            active[run, kept] = j
                            kept += shares[run, j] == 0 and M != 0
                            shares[run, j] += M
                            x = fma(splat(M), load(phi, (at, 0)), load(e, (run, 0, j)))
                            store(e, (run, 0, j), x)
                        n_active[run] = kept
                    else:
                        for j in range(blocks):
                            x = splat(fade) * load(e, (run, 0, j))
                            store(e, (run, 0, j), fma(splat(M), load(phi, (there, j)), x))

            if mark < len(marks):
                counted = float(max(first + end - burn_in, 0))
                for run in range(n_runs):
                    F_records[mark, run] = F[run]
                    for j in range(blocks):
                        store(e_records, (mark, run, j), load(e, (run, 0, j)))
                        for k in range(n_settings):
                            now, x = load(theta, (run, k, j)), load(sums, (run, k, j))
                            if sparse:
                                x = fma(splat(counted - summed[run, k, j]), now, x)
                            store(theta_records, (mark, run, k, j), now)
                            x = x * splat(1 / counted) if counted > 0 else now
                            store(average_records, (mark, run, k, j), x)
            begin = end

    return kernel(update, f"{layout}_{varied}")
