"""The one update kernel. For each step of a stretch, with ′ marking the next state:

    δ  = R + γ′ φ′ᵀθ − φᵀθ
    θ′ = Π_B(θ + α (Y + noise)),  Y = e ρ δ (2.11),  ψ_K(e) ρ δ (3.3)  or  ψ_K(e ρ δ) (3.4)
    F′ = β′ ρ F + i′,   M′ = λ′ i′ + (1 − λ′) F′,   e′ = λ′ γ′ ρ e + M′ φ′

Where an episode ends, δ has γ′ = 0, and the traces begin afresh in the next episode's first state.
Settings that differ only in α, the radius, K or the size of the noise share a run's traces.
No run's arithmetic depends on which others are computed beside it.
"""

from collections.abc import Callable
from functools import cache
from math import inf, sqrt
from typing import Any

from etdtheory.simulator.kernel.compiling import helper, kernel
from etdtheory.simulator.kernel.memory import Floats, Memory, Records, Rows, Rule, Support
from etdtheory.simulator.kernel.simd import clip, fma, inverse_norm, load, splat, store, total
from etdtheory.simulator.kernel.skipping import near_sphere, sparse_trace, sparse_value

NARROW, DENSE, SPARSE = "narrow", "dense", "sparse"
"""How features are stored: one block a state, every block, or only the blocks that are not 0."""


@cache
def update_kernel(layout: str, varied: bool, several: bool) -> Callable[..., None]:
    """The kernel for a layout of features, with or without the variants, and for one setting or
    several. The compiler drops what these rule out. All give the same bits, and take any size.
    """
    narrow, sparse = layout == NARROW, layout == SPARSE

    def update(
        rows: Rows, rates: Any, rule: Rule, memory: Memory, support: Support, stretch: Any,
        first: int, alphas: Floats, noise: Floats, marks: Any, records: Records,
    ) -> None:  # fmt: skip
        states, successors, ratios, carried, rewards = stretch
        theta, sums, e, F, gains, _ = memory
        n_runs, n_settings = len(gains), gains.shape[1] if several else 1
        blocks = 1 if narrow else theta.shape[2]
        # This also tells the compiler that the arrays share their strides, which frees registers.
        if not (
            0 < blocks == theta.shape[2] == sums.shape[2] == e.shape[2]
            and n_settings == theta.shape[1] == sums.shape[1] == gains.shape[1]
            and e.shape[1] == 1
            and rows.phi.shape[1] == (1 if sparse else blocks)
        ):
            raise ValueError("The kernel's arrays do not fit together.")
        begin = 0
        for mark in range(len(marks) + 1):
            end = marks[mark] if mark < len(marks) else len(ratios)
            # Each stage is a short loop over runs, whose turns the processor can overlap.
            for t in range(begin, end):
                counted = float(max(first + t + 1 - rule.burn_in, 0))
                for run in range(n_runs):
                    here, there = states[t, run], successors[t, run]
                    gamma, rho, reward = rates[there].gamma, ratios[t, run], rewards[t, run]
                    for k in range(n_settings):
                        if sparse:
                            change = gamma * sparse_value(rows, there, theta, run, k)
                            change -= sparse_value(rows, here, theta, run, k)
                        else:
                            change = _change(rows.phi, here, gamma, there, theta, run, k, blocks)
                        gains[run, k] = rho * (reward + change)
                if varied and rule.scales:
                    _scale(rule, memory, support, blocks, sparse)
                for run in range(n_runs):
                    for k in range(n_settings):
                        alpha = alphas[min(t, len(alphas) - 1), k]
                        squares = _move(
                            rule, memory, support, noise, t, run, k, alpha, counted,
                            blocks, sparse, varied,
                        )  # fmt: skip
                        radius = rule.radii[k]
                        if sparse:
                            squares = near_sphere(memory, support, run, k, squares, radius, counted)
                        if squares > radius * radius:
                            shrink = splat(radius * inverse_norm(squares, theta, run, k, blocks))
                            for j in range(blocks):
                                store(theta, (run, k, j), shrink * load(theta, (run, k, j)))
                for run in range(n_runs):
                    there, rho = states[t + 1, run], carried[t, run]
                    rate = rates[there]
                    F[run] = follow_on = rate.beta * rho * F[run] + rate.interest
                    M = _emphasis(rate.lambda_, rate.interest, follow_on)
                    fade = rate.lambda_ * rate.gamma * rho
                    if sparse:
                        sparse_trace(rows, there, fade, M, e, support, run)
                    else:
                        for j in range(blocks):
                            faded = splat(fade) * load(e, (run, 0, j))
                            store(e, (run, 0, j), fma(splat(M), load(rows.phi, (there, j)), faded))
            if mark < len(marks):
                counted = float(max(first + end - rule.burn_in, 0))
                _record(records, mark, memory, support, counted, blocks, sparse)
            begin = end

    return kernel(update, f"{layout}_{varied}_{several}")


def emphasis(lambda_: Any, interest: Any, F: Any) -> Any:
    """M, for numbers or arrays."""
    return lambda_ * interest + (1 - lambda_) * F


_emphasis = helper(emphasis)


@helper
def _change(
    phi: Floats, here: int, gamma: float, there: int, theta: Floats, run: int, k: int, blocks: int
) -> float:
    """(γ′φ′ − φ)ᵀθ."""
    change = splat(-0.0)  # Adding to −0 changes nothing, so the compiler skips the first sum.
    for j in range(blocks):
        x = splat(gamma) * load(phi, (there, j)) - load(phi, (here, j))
        change = change + x * load(theta, (run, k, j))
    return total(change)


@helper
def _scale(rule: Rule, memory: Memory, support: Support, blocks: int, sparse: bool) -> None:
    """The ψ_K that keeps directions changes nothing but the number that multiplies e."""
    e, gains, inverses = memory.e, memory.gains, memory.inverses
    for run in range(len(inverses)):
        squares = splat(0.0)
        for a in range(support.n_active[run] if sparse else blocks):
            x = load(e, (run, 0, support.active[run, a] if sparse else a))
            squares = squares + x * x
        inverses[run] = total(squares)
    for run in range(len(inverses)):  # On its own, this slow step is vectorised.
        inverses[run] = 1 / sqrt(inverses[run])
    for k in range(len(rule.bounds)):
        for run in range(len(inverses)):
            inverse = inverses[run] or inverse_norm(inf, e, run, 0, blocks)
            gain, most = gains[run, k], rule.bounds[k] * inverse
            gains[run, k] = gain * min(most, 1.0) if rule.on_trace else max(min(gain, most), -most)


@helper
def _move(
    rule: Rule, memory: Memory, support: Support, noise: Floats, t: int, run: int, k: int,
    alpha: float, counted: float, blocks: int, sparse: bool, varied: bool,
) -> float:  # fmt: skip
    """Add θ to its sum, and α (Y + noise) to θ. Gives |θ|², or if sparse how much that grew."""
    theta, sums, e, _, gains, _ = memory
    clips, perturbed = varied and rule.clips, varied and rule.perturbed
    # With clipping, Y = outside · clip(inside · e).
    outside, inside = (1.0, gains[run, k]) if clips and not rule.on_trace else (gains[run, k], 1.0)
    everywhere = perturbed or not sparse
    weight, squares = min(counted, 1.0), splat(-0.0)
    for a in range(blocks if everywhere else support.n_active[run]):
        j = a if everywhere else support.active[run, a]
        old, x = load(theta, (run, k, j)), load(e, (run, 0, j))
        if clips:
            x = clip(splat(inside) * x, splat(rule.bounds[k]))
        new = fma(splat(alpha * outside), x, old)
        if perturbed:
            new = fma(splat(alpha * rule.deviations[k]), load(noise, (t, run, j)), new)
        if sparse:
            weight, support.summed[run, k, j] = counted - support.summed[run, k, j], counted
        store(sums, (run, k, j), fma(splat(weight), old, load(sums, (run, k, j))))
        store(theta, (run, k, j), new)
        squares = squares + ((new - old) * (new + old) if sparse else new * new)
    return total(squares)


@helper
def _record(
    records: Records, mark: int, memory: Memory, support: Support, counted: float,
    blocks: int, sparse: bool,
) -> None:  # fmt: skip
    theta, sums, e, F, gains, _ = memory
    for run in range(len(F)):
        records.F[mark, run] = F[run]
        for j in range(blocks):
            store(records.e, (mark, run, j), load(e, (run, 0, j)))
            for k in range(gains.shape[1]):
                now, summed = load(theta, (run, k, j)), load(sums, (run, k, j))
                if sparse:
                    summed = fma(splat(counted - support.summed[run, k, j]), now, summed)
                store(records.theta, (mark, run, k, j), now)
                average = summed * splat(1 / counted) if counted > 0 else now
                store(records.average, (mark, run, k, j), average)
