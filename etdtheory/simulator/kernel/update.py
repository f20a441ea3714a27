"""The one update kernel. For each step of a stretch, with ′ marking the next state:

    δ  = R + γ′ φ′ᵀθ − φᵀθ
    θ′ = Π_B(θ + α (Y + noise)),  Y = e w δ (2.11),  ψ_K(e) w δ (3.3)  or  ψ_K(e w δ) (3.4)
    F′ = β′ u F + i′,   M′ = λ′ i′ + (1 − λ′) F′,   e′ = λ′ γ′ c e + M′ φ′

The weights u, c and w are the algorithm's, and in the paper all three are the ratio ρ.
Where an episode ends, δ has γ′ = 0, and the traces begin afresh in the next episode's first state.
Settings that differ only in α, the radius, K or the size of the noise share a run's traces.
No run's arithmetic depends on which others are computed beside it.
A gradient method has these traces, and takes the step in `gradient` in place of θ′.
"""

from collections.abc import Callable
from functools import cache
from math import inf, sqrt
from typing import Any, NamedTuple

from numba import int64, uint64

from etdtheory.algorithms.gradient import Gradient, Terms
from etdtheory.simulator.kernel.averaging import add_to_sum, count_after, record
from etdtheory.simulator.kernel.compiling import helper, kernel
from etdtheory.simulator.kernel.errors import Yardstick, add_errors
from etdtheory.simulator.kernel.gradient import gradient_step
from etdtheory.simulator.kernel.memory import (
    Active,
    FeatureRows,
    Floats,
    Integers,
    Memory,
    Motion,
    Records,
    Second,
    Snapshots,
)
from etdtheory.simulator.kernel.recursion import compiled_emphasis, decays
from etdtheory.simulator.kernel.simd import (
    align_stack,
    any_above,
    clip,
    fma,
    forget,
    get,
    inverse_norm,
    keep_rolled,
    load,
    put,
    splat,
    store,
    total,
    where_above,
)
from etdtheory.simulator.kernel.skipping import near_sphere, sparse_trace, sparse_value
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.kernel.window import Window, end_lap, slide

NARROW, DENSE, SPARSE = "narrow", "dense", "sparse"
"""How features are stored: one block a state, every block, or only the blocks that are not 0."""

Step = tuple[int, float, int, float, float]
"""A state, γ′, the next state, w and the reward."""


class Form(NamedTuple):
    """What a kernel is compiled for. The compiler drops the code that this rules out.

    All forms give the same bits, and take any size.
    """

    layout: str
    varied: bool = False
    """Whether updates may be truncated or perturbed."""
    several: bool = False
    """Whether the number of settings may be other than 1. With none, only the traces move."""
    weighted: bool = False
    """Whether `weights` takes the place of the stretch's ratios, and F may have a window."""
    gradient: Gradient | None = None
    """The steps of a gradient method. Its form is `weighted`, and not `varied`."""
    scored: bool = False
    """Whether the errors between the marks are added up, in place of averages and snapshots."""
    height: int = 0
    """If above 0, settings go side by side, in tiles of so many features (see `vectors`).

    The source is the same, and the types of the arrays decide. It is neither `varied` nor sparse.
    """


@cache
def update_kernel(form: Form) -> Callable[..., None]:
    layout, varied, several, weighted, gradient, scored, height = form
    # Plain tuples of numbers are constants to the compiler, which drops the terms that are absent.
    of_theta, of_h, proximal = gradient or Gradient(Terms(), Terms())
    steps = tuple(of_theta), tuple(of_h), proximal
    paired, plain = gradient is not None, gradient is not None and gradient.needs_plain_trace
    narrow, sparse, averaged = layout == NARROW, layout == SPARSE, not scored
    long = layout == DENSE and not height
    # The pass that moves a dense θ also makes the next step's δ. With one setting, it moves e too.
    ahead = not (sparse or paired)
    with_trace = ahead and not several

    def update(
        rows: FeatureRows, rates: Records, weights: Records, motion: Motion, memory: Memory,
        active: Active, window: Window, second: Second, stretch: Stretch, first: int,
        alphas: Floats, noise: Floats, marks: Integers, snapshots: Snapshots,
        yardstick: Yardstick, errors: Floats, together: int,
    ) -> None:  # fmt: skip
        """`together` runs take turns through the whole stretch, and then the next ones do."""
        align_stack()
        states, successors, ratios, carried, rewards, outcomes = stretch
        theta, sums, e, F, gains = memory.theta, memory.sums, memory.e, memory.F, memory.gains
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
        lap = len(window.decays) if weighted else 0
        for low in range(0, n_runs, together):
            # Numba would test a signed index for being negative.
            runs = range(uint64(low), uint64(low + together if low + together < n_runs else n_runs))
            # For a literal 0, Numba would compile each helper that takes it a second time.
            mark, place = int64(0), first % lap if lap else 0
            due = (yardstick.last - first - 1) % yardstick.every if scored else 0
            # Each stage is a short loop over runs, whose turns the processor can overlap.
            for t in range(len(ratios) + 1):
                while mark < len(marks) and marks[mark] == t:
                    if averaged:
                        counted = count_after(first + t, motion.burn_in)
                        for run in runs:
                            record(snapshots, mark, memory, active, run, counted, blocks, sparse)
                    mark += 1
                if t == len(ratios):
                    break
                counted = count_after(first + t + 1, motion.burn_in)
                now = t if t < len(alphas) else len(alphas) - 1
                for run in runs:
                    if ahead and t > 0:
                        break
                    here, there = states[t, run], successors[t, run]
                    gamma, reward = rates[there].gamma, rewards[t, run]
                    w = weights[outcomes[t, run]].w if weighted else ratios[t, run]
                    step = here, gamma, there, w, reward
                    for k in range(n_settings):
                        if paired:
                            gradient_step(
                                steps, rows, rates, memory, active, second, here, there, w, reward,
                                run, k, get(alphas, (now, k)), counted, blocks, sparse, averaged,
                            )  # fmt: skip
                        else:
                            put(gains, (run, k), _gain(rows, step, theta, run, k, blocks, sparse))
                if varied and motion.scales:
                    _scale(motion, memory, active, runs, blocks, sparse)
                if lap and (place := place + 1) == lap:
                    end_lap(window, runs)
                    place = 0
                for run in runs:
                    here = states[t + 1, run]
                    rate = rates[here]
                    if weighted:
                        u, c = weights[outcomes[t, run]].u, weights[outcomes[t, run]].c
                    else:
                        u = c = carried[t, run]
                    decay, fade = decays(rate, u, c)
                    if lap:
                        follow_on = slide(window, place, run, decay, rate.interest)
                    else:
                        follow_on = decay * F[run] + rate.interest
                    M = compiled_emphasis(rate.lambda_, rate.interest, follow_on)
                    # What is made ahead of the stretch's end goes unused.
                    then = t + 1 if t + 1 < len(ratios) else t
                    there = successors[then, run]
                    w = weights[outcomes[then, run]].w if weighted else ratios[then, run]
                    coming = here, rates[there].gamma, there, w, rewards[then, run]
                    F[run] = follow_on
                    for k in range(n_settings):
                        if paired:
                            break
                        squares = _move(
                            rows.phi, motion, memory, active, noise, coming, fade, M, t, run, k,
                            get(alphas, (now, k)), counted, blocks, sparse, varied, averaged, ahead,
                            with_trace,
                        )  # fmt: skip
                        radius = get(motion.radii, (k,))
                        if sparse:
                            squares = near_sphere(memory, active, run, k, squares, radius, counted)
                        if any_above(squares, radius * radius):
                            _project(theta, run, k, squares, radius, blocks)
                            if ahead:
                                gain = _gain(rows, coming, theta, run, k, blocks, sparse)
                                put(gains, (run, k), gain)
                    if not with_trace:
                        _trace(rows, here, fade, M, e, active, run, blocks, sparse)
                    if plain:
                        fade, z = rate.lambda_ * rate.gamma * u, second.plain
                        _trace(rows, here, fade, M, z, second.active, run, blocks, sparse)
                if scored and due == t:
                    add_errors(yardstick, theta, errors, mark, runs, blocks, sparse, long)
                    due += yardstick.every

    # The name becomes a file's, which the gradient's own text would make too long to be saved.
    terms = "".join(map(str, (*of_theta, *of_h, proximal))).replace("-", "m")
    return kernel(update, "_".join(map(str, (form._asdict() | {"gradient": terms}).values())))


@helper
def _trace(
    rows: FeatureRows, there: int, fade: float, M: float, e: Floats, active: Active, run: int,
    blocks: int, sparse: bool,
) -> None:  # fmt: skip
    if sparse:
        sparse_trace(rows, there, fade, M, e, active, run)
    else:
        for j in range(blocks):
            traced = _traced(fade, load(e, (run, 0, j)), M, load(rows.phi, (there, j)))
            store(e, (run, 0, j), traced)


@helper
def _traced(fade: float, e: Any, M: float, phi: Any) -> Any:
    """A block of e′ = fade · e + M φ′."""
    return fma(splat(M), phi, splat(fade) * e)


@helper
def _difference(phi: Floats, step: Step, j: int) -> Any:
    """Block j of γ′φ′ − φ."""
    here, gamma, there, _, _ = step
    return splat(gamma) * load(phi, (there, j)) - load(phi, (here, j))


@helper
def _gain(
    rows: FeatureRows, step: Step, theta: Floats, run: int, k: int, blocks: int, sparse: bool
) -> float:
    """wδ."""
    here, gamma, there, w, reward = step
    if sparse:
        change = gamma * sparse_value(rows, there, theta, run, k)
        return w * (reward + (change - sparse_value(rows, here, theta, run, k)))
    terms = splat(-0.0)  # Adding to −0 changes nothing, so the compiler skips the first sum.
    for j in range(blocks):
        terms = terms + _difference(rows.phi, step, j) * load(theta, (run, k, j))
    return w * (reward + total(terms))


@helper
def _scale(
    motion: Motion, memory: Memory, active: Active, runs: range, blocks: int, sparse: bool
) -> None:
    """The ψ_K that keeps directions changes nothing but the number that multiplies e."""
    e, gains, inverses = memory.e, memory.gains, memory.inverses
    for run in runs:
        squares = splat(0.0)
        for a in range(active.length[run] if sparse else blocks):
            x = load(e, (run, 0, active.blocks[run, a] if sparse else a))
            squares = squares + x * x
        inverses[run] = total(squares)
    for run in runs:  # On its own, this slow step is vectorised.
        inverses[run] = 1 / sqrt(inverses[run])
    for k in range(len(motion.bounds)):
        for run in runs:
            inverse = inverses[run] or inverse_norm(inf, e, run, 0, blocks)
            gain, most = gains[run, k], motion.bounds[k] * inverse
            gains[run, k] = (
                gain * min(most, 1.0) if motion.on_trace else max(min(gain, most), -most)
            )


@helper
def _move(
    phi: Floats, motion: Motion, memory: Memory, active: Active, noise: Floats, coming: Step,
    fade: float, M: float, t: int, run: int, k: int, alpha: float, counted: float, blocks: int,
    sparse: bool, varied: bool, averaged: bool, ahead: bool, with_trace: bool,
) -> float:  # fmt: skip
    """Add θ to its sum, and α (Y + noise) to θ. Gives |θ|², or if sparse how much that grew.

    If `ahead`, the gain is replaced by that of the coming step.
    """
    theta, e, gains, (here, _, _, w, reward) = memory.theta, memory.e, memory.gains, coming
    clips, perturbed = varied and motion.clips, varied and motion.perturbed
    # With clipping, Y = outside · clip(inside · e).
    gain, within = get(gains, (run, k)), clips and not motion.on_trace
    outside, inside = 1.0 if within else gain, gain if within else 1.0
    squares = terms = splat(-0.0)
    for a in range(active.length[run] if sparse and not perturbed else blocks):
        if with_trace:  # Entering an unrolled loop costs more than it saves on a few blocks.
            keep_rolled()
        j = active.blocks[run, a] if sparse and not perturbed else a
        old = load(theta, (run, k, j))  # After a store, the compiler would have to read it again.
        if averaged:
            add_to_sum(memory, active, run, k, j, counted, sparse)
        x = load(e, (run, 0, j))
        if with_trace:
            store(e, (run, 0, j), _traced(fade, x, M, load(phi, (here, j))))
        if varied and clips:
            x = clip(splat(inside) * x, motion.bounds[k])
        new = fma(splat(alpha * outside), x, old)
        if varied and perturbed:
            new = fma(splat(alpha * motion.deviations[k]), load(noise, (t, run, j)), new)
        store(theta, (run, k, j), new)
        squares = squares + ((new - old) * (new + old) if sparse else new * new)
        if ahead:
            terms = terms + _difference(phi, coming, j) * new
    if ahead:
        put(gains, (run, k), w * (reward + total(terms)))
    return total(squares)


@helper
def _project(theta: Floats, run: int, k: int, squares: float, radius: float, blocks: int) -> None:
    """Bring θ back onto the ball."""
    forget()
    share = radius * inverse_norm(squares, theta, run, k, blocks)
    shrink = splat(where_above(squares, radius * radius, share, 1.0))
    for j in range(blocks):
        store(theta, (run, k, j), shrink * load(theta, (run, k, j)))
