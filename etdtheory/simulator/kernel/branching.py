"""Branches that follow the target policy from the steps of an ordinary run.

H is the trace e with φ ≡ 1, so that e/H is an average of features. H is a sum over past steps, the
*roots*, of an interest times decays and ratios, and each ratio turns a step of the behavior into a
step of the target. So for any g of a step and its traces,

    E[ρ g] = E[Σ_k H̃_k g_k / H_k]

over a branch that leaves a root and follows the target. Its traces move as ever, and H̃ is the
root's own part of H without the ratios. Roulette ends the branch as that part fades.
"""

from collections.abc import Callable
from functools import cache
from math import ceil, copysign, sqrt
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from etdtheory.simulator.kernel.compiling import helper, kernel
from etdtheory.simulator.kernel.draws import gaussian, split_mix, uniform
from etdtheory.simulator.kernel.memory import Floats, Integers, Records
from etdtheory.simulator.kernel.recursion import compiled_emphasis, decays
from etdtheory.simulator.kernel.simd import WIDTH, fma, load, splat, store, total
from etdtheory.simulator.kernel.walk import Stretch, draw_outcome

MATRICES, UPDATES, LEVELS, AGES, FLOWS = range(5)
"""What g is: e[(γ′φ′ − φ)ᵀ R], the update at some θs, or whether a trace is above a level. `AGES`
has no g, and adds up the root's own parts of F and H by their age. Nor has `FLOWS`, which adds up
its own parts of F and e by state, for `simulator.look_ahead`."""
WHOLE, CUT = range(2)
"""The two kinds of sum. See `_add`."""
LEAVING, ARRIVING, ROOTED, VISITS = range(4)
"""What `FLOWS` adds up: the traces as they leave a state, and as they arrive in one before they
decay; the interest that branches began with; and the ordinary run's steps."""

BRANCH_STEPS = 3
"""About so many steps are taken on branches for each ordinary one, if branches are long enough."""
_FADED = 0.25
"""For `FLOWS`, roulette waits for a branch to fade to this, as its noise outlasts a look ahead."""
_LARGE = 2.0**200
_UNITS = np.ldexp(1.0, -200 * np.arange(7))

PROGRESS = np.dtype(
    [(name, "f8") for name in ("F", "H")]
    + [
        (name, "i8")
        for name in ("excess", "low", "high", "branches", "steps", "block", "left", "root")
    ],
    align=True,
)
"""A run's `Trace`, how many branches and steps on them it has made, and its place in `_in_turn`."""

Trace = tuple[float, float, int, int, int]
"""F, H, excess, low and high. F, H and e are in units of 2^(200·excess), as branches overflow
floats. Outside the blocks low:high, e counts as 0 whatever its array holds."""
Rows = tuple[Integers, Integers, Floats]
"""A matrix in compressed rows with sorted columns: offsets, columns, and values or blocks."""


class Tables(NamedTuple):
    """The problem. `rows`, `outcomes` and `reward_sd` are the target policy's sampler."""

    rows: Integers
    outcomes: Records
    reward_sd: Floats
    """Empty unless g depends on more of a reward than its mean."""
    layers: Floats
    rates: Records
    features: Rows
    longest: int
    """The number of steps at which a branch is given up."""


class Measure(NamedTuple):
    """What the branches add up."""

    kind: int
    bounds: Floats
    """In increasing order: the most that ψ_K leaves, the levels, or the ages."""
    clips: bool
    on_trace: bool
    """Whether the bounds apply to e. Otherwise they apply to the increment, or for levels to H."""
    readout: Rows
    """What stands for Φ on the right of e, for `MATRICES`."""
    values: Floats
    """Φθ as [state, θ], for `UPDATES`."""


class Totals(NamedTuple):
    sums: Floats
    """[how many bounds were exceeded, WHOLE or CUT, column, block]. For `FLOWS` it holds e, as
    [0, LEAVING or ARRIVING, state, block]."""
    flows: Floats
    """The rest of `FLOWS`, as [what, state]. The trace here is F."""
    emphasis: Floats
    roots: Integers
    """How many branches began in each state."""
    met: Integers
    """How many steps of branches had each outcome."""


@cache
def branch_kernel(only: int | None) -> Callable[..., bool]:
    """If it is for `only` one kind of measure, with no bounds, the compiler drops the rest."""

    def grow(
        tables: Tables, measure: Measure, totals: Totals, stretch: Stretch, first: int,
        burn_in: int, least_chance: float, key: np.uint64, progress: Records, e: Floats,
        room: Floats,
    ) -> bool:  # fmt: skip
        """Branch from some steps of one run's stretch. False if a branch never ends.

        The chance of branching depends on the past alone, so dividing by it leaves no bias.
        """
        if only is not None:
            measure = Measure(
                only, measure.bounds[:0], False, True, measure.readout, measure.values
            )
        run, rates = progress[0], tables.rates
        trace = run.F, run.H, run.excess, run.low, run.high
        if first == 0:
            trace = _enter(tables, stretch.states[0, 0], 0.0, 1.0, trace, e)
        chance = max(min(BRANCH_STEPS * run.branches / max(run.steps, 1), 1.0), least_chance)
        for t in range(len(stretch.ratios)):
            state = stretch.states[t, 0]
            if measure.kind == FLOWS and first + t >= burn_in:
                totals.flows[VISITS, state] += 1
            if first + t >= burn_in and rates[state].interest > 0:
                own, chance = split_mix(key, first + t), chance if run.branches else 1.0
                if measure.kind == FLOWS:
                    is_root, used = _in_turn(run, chance, uniform(own, 0))
                else:
                    is_root, used = uniform(own, 0) <= chance, chance
                if is_root:
                    for j in range(trace[3], trace[4]):
                        store(room, (j,), load(e, (j,)))
                    share = rates[state].interest / used
                    steps = _branch(tables, measure, totals, own, state, share, trace, room)
                    if steps == tables.longest and measure.kind != AGES:
                        return False
                    totals.roots[state] += 1
                    run.branches += 1
                    run.steps += steps
                    chance = max(min(BRANCH_STEPS * run.branches / run.steps, 1.0), least_chance)
            if measure.kind != FLOWS:
                there, ratio = stretch.states[t + 1, 0], stretch.carried[t, 0]
                trace = _enter(tables, there, ratio, 1.0, trace, e)
        run.F, run.H, run.excess, run.low, run.high = trace
        return True

    return kernel(grow, str(only))


@helper
def _in_turn(run: Any, chance: float, draw: float) -> tuple[bool, float]:
    """Whether this step is the one root of its block of steps, and the chance that it had.

    The number of roots then has no noise, which a look ahead could not take out.
    """
    if run.left == 0:
        run.block = run.left = round(1 / chance)
        run.root = ceil(draw * run.block)
    run.left -= 1
    return run.left + 1 == run.root, 1 / run.block


@helper
def _branch(
    tables: Tables, measure: Measure, totals: Totals, key: np.uint64, here: int, share: float,
    trace: Trace, e: Floats,
) -> int:  # fmt: skip
    """Return the number of steps. Roulette keeps the root's parts of F and H from both fading."""
    own_F = own_M = own_H = 1.0
    if measure.kind == FLOWS:
        totals.flows[ROOTED, here] += share
        trace = _enter(tables, here, 0.0, share / tables.rates[here].interest, trace, e)
    for step in range(tables.longest):
        outcome = draw_outcome(tables.rows, tables.outcomes, here, split_mix(key, 3 * step + 1))
        drawn = tables.outcomes[outcome]
        there, reward = drawn.successor, drawn.reward
        if len(tables.reward_sd):
            noise = gaussian(tables.layers, split_mix(key, 3 * step + 2))
            reward += tables.reward_sd[outcome] * noise
        rate = tables.rates[there]
        totals.emphasis[here] += share * own_M
        if measure.kind == AGES:
            age = _exceeded(measure.bounds, 1.0, float(step))
            totals.sums[age, WHOLE, 0, 0, 0] += share * own_F
            totals.sums[age, WHOLE, 0, 0, 1] += share * own_H
        elif measure.kind == FLOWS:
            _flow(totals, LEAVING, here, 1.0, trace, e)
        elif own_H > 0 and trace[1] > 0:
            totals.met[outcome] += 1
            weight = share * own_H / trace[1]
            move = here, there, rate.gamma, drawn.ratio, reward
            _count(measure, totals.sums, move, weight, trace, e)
        decay, fade = decays(rate, 1.0, 1.0)
        own_F *= decay
        own_M = compiled_emphasis(rate.lambda_, 0.0, own_F)
        own_H = fade * own_H + own_M
        survival = max(own_F, own_H)
        if measure.kind == FLOWS:
            survival = min(survival / _FADED, 1.0)
        if uniform(key, 3 * step + 3) > survival:
            return step + 1
        gain = 1 / survival
        own_F, own_M, own_H = gain * own_F, gain * own_M, gain * own_H
        if measure.kind == FLOWS:  # The root's own part has no ratios, and gets no more interest.
            _flow(totals, ARRIVING, there, gain, trace, e)
            here, trace = there, _enter(tables, there, gain, 0.0, trace, e)
        else:
            here, trace = there, _enter(tables, there, drawn.ratio, 1.0, trace, e)
    return tables.longest


@helper
def _enter(tables: Tables, state: int, ratio: float, fed: float, trace: Trace, e: Floats) -> Trace:
    """The traces' recursion, for a step into this state, whose interest counts `fed` times."""
    F, H, excess, low, high = trace
    rate = tables.rates[state]
    decay, fade = decays(rate, ratio, ratio)
    F, H = decay * F, fade * H
    while _LARGE < max(F, H) < np.inf:
        F, H, fade, excess = F / _LARGE, H / _LARGE, fade / _LARGE, excess + 1
    if max(F, H) == 0:
        excess = 0
    while excess and max(F, H) < 1:
        F, H, fade, excess = F * _LARGE, H * _LARGE, fade * _LARGE, excess - 1
    interest = fed * rate.interest * _unit(excess)
    M = compiled_emphasis(rate.lambda_, interest, F + interest)

    offsets, columns, values = tables.features
    begin, end = offsets[state], offsets[state + uint64(1)]
    if H == 0:
        low = high = 0
    for j in range(low, high):
        store(e, (j,), splat(fade) * load(e, (j,)))
    if begin < end:
        least, most = int(columns[begin]), int(columns[end - uint64(1)]) + 1
        if low == high:
            low = high = least
        while low > least:
            low -= 1
            store(e, (low,), splat(0.0))
        while high < most:
            store(e, (high,), splat(0.0))
            high += 1
        for at in range(begin, end):
            block = (columns[at],)
            store(e, block, fma(splat(M), load(values, (at,)), load(e, block)))
    return F + interest, H + M, excess, low, high


@helper
def _unit(excess: int) -> float:
    """What 1 is in a trace's units. Where it underflows, the trace is above every float."""
    return _UNITS[min(excess, len(_UNITS) - 1)]


@helper
def _flow(totals: Totals, way: int, state: int, weight: float, trace: Trace, e: Floats) -> None:
    F, _, excess, low, high = trace
    weight /= _unit(excess)
    totals.flows[way, state] += weight * F
    for j in range(low, high):
        at = 0, way, state, j
        store(totals.sums, at, fma(splat(weight), load(e, (j,)), load(totals.sums, at)))


@helper
def _count(
    measure: Measure, sums: Floats, move: tuple[int, int, float, float, float], weight: float,
    trace: Trace, e: Floats,
) -> None:  # fmt: skip
    """Add `weight` times the step's g to the sums."""
    here, there, gamma, ratio, reward = move
    _, H, excess, low, high = trace
    bounds, unit, length = measure.bounds, _unit(excess), 0.0
    if len(bounds):
        for j in range(low, high):
            length += total(load(e, (j,)) * load(e, (j,)))
        length = sqrt(length)
    if measure.kind == LEVELS:
        size = length if measure.on_trace else H
        level = _exceeded(bounds, unit, size)
        sums[level, WHOLE, 0, 0, 0] += weight * size
        if level:
            sums[level, CUT, 0, 0, 0] += weight * (unit * bounds[level - 1])
    elif measure.kind == UPDATES:
        for k in range(measure.values.shape[1]):
            delta = reward + gamma * measure.values[there, k] - measure.values[here, k]
            gain = 1.0 if measure.on_trace else ratio * abs(delta)
            level = _exceeded(bounds, unit, gain * length)
            _add(measure, sums, k, weight * delta, gain, level, length, trace, e)
    else:
        offsets, columns, values = measure.readout
        level = _exceeded(bounds, unit, length)
        for at in range(offsets[there], offsets[there + uint64(1)]):
            factor = weight * gamma * values[at]
            _add(measure, sums, columns[at], factor, 1.0, level, length, trace, e)
        for at in range(offsets[here], offsets[here + uint64(1)]):
            _add(measure, sums, columns[at], -weight * values[at], 1.0, level, length, trace, e)
        _add(measure, sums, sums.shape[2] - 1, weight * reward, 1.0, level, length, trace, e)


@helper
def _exceeded(bounds: Floats, unit: float, size: float) -> int:
    """How many of the bounds are below the size, which is in the trace's units."""
    low, high = 0, len(bounds)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if bounds[middle] * unit < size else (low, middle)
    return low


@helper
def _add(
    measure: Measure, sums: Floats, column: int, factor: float, gain: float, level: int,
    length: float, trace: Trace, e: Floats,
) -> None:  # fmt: skip
    """Add factor·ψ(gain·e)/gain for every bound at once.

    The bounds that are not exceeded all leave it WHOLE. The others leave an amount in proportion to
    the bound, so it is enough to record what the largest of them has CUT it to.
    """
    _, _, excess, low, high = trace
    bounds, unit = measure.bounds, _unit(excess)
    if measure.clips and level:
        for j in range(low, high):
            for i in range(WIDTH):
                own = _exceeded(bounds, unit, gain * abs(e[j, i]))
                sums[own, WHOLE, column, j, i] += factor * e[j, i]
                if own:
                    cut = copysign(unit * bounds[own - 1] / gain, e[j, i])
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
