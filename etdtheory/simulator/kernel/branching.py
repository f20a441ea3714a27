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
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from etdtheory.simulator.kernel.branch_sums import (
    AGES,
    ARRIVING,
    FLOWS,
    LARGE,
    LEAVING,
    MATRICES,
    ROOTED,
    VISITS,
    WHOLE,
    Measure,
    Rows,
    Totals,
    Trace,
    add_flow,
    add_step,
    exceeded,
    unit_of,
)
from etdtheory.simulator.kernel.compiling import helper, kernel
from etdtheory.simulator.kernel.draws import gaussian, split_mix, uniform
from etdtheory.simulator.kernel.memory import Floats, Integers, Records
from etdtheory.simulator.kernel.prefetching import prefetch
from etdtheory.simulator.kernel.recursion import compiled_emphasis, decays
from etdtheory.simulator.kernel.simd import fma, load, splat, store
from etdtheory.simulator.kernel.walk import draw_outcome

BRANCH_STEPS = 3
"""About so many steps are taken on branches for each ordinary one, if branches are long enough."""
_FADED = 0.25
"""For `FLOWS`, roulette waits for a branch to fade to this, as its noise outlasts a look ahead."""

PROGRESS = np.dtype(
    [(name, "f8") for name in ("F", "H")]
    + [
        (name, "i8")
        for name in ("excess", "low", "high", "branches", "steps", "block", "left", "root")
    ],
    align=True,
)
"""A run's `Trace`, how many branches and steps on them it has made, and its place in `_in_turn`."""
SCOUT = np.dtype([("key", "u8"), ("state", "u8"), ("F", "f8"), ("H", "f8")], align=True)
"""Where a branch has got to in `_scout`, with the root's own parts of the traces."""
_FARTHEST_SCOUTED = 1000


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


@cache
def branch_kernel(only: int | None) -> Callable[..., bool]:
    """If it is for `only` one kind of measure, with no bounds, the compiler drops the rest."""

    def grow(
        tables: Tables, measure: Measure, totals: Totals, states: Integers, carried: Floats,
        first: int, burn_in: int, least_chance: float, key: np.uint64, scouts: Records,
        progress: Records, e: Floats, room: Floats,
    ) -> bool:  # fmt: skip
        """Branch from some steps of one run's stretch. False if a branch never ends.

        The chance of branching depends on the past alone, so dividing by it leaves no bias.
        `scouts` is room for `_scout`, and is empty if the problem fits the cache.
        """
        if only is not None:
            measure = Measure(
                only, measure.bounds[:0], False, True, measure.readout, measure.values
            )
        run, rates = progress[0], tables.rates
        trace = run.F, run.H, run.excess, run.low, run.high
        if first == 0:
            trace = _enter(tables, states[0], 0.0, 1.0, trace, e)
        chance = max(min(BRANCH_STEPS * run.branches / max(run.steps, 1), 1.0), least_chance)
        scouted = 0 if len(scouts) else len(carried)
        for t in range(len(carried)):
            if t == scouted:
                scouted += len(scouts)
                likely = chance if first + t >= burn_in else 0.0
                _scout(tables, measure, totals, states[t:scouted], first + t, likely, key, scouts)
            state = states[t]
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
                trace = _enter(tables, states[t + 1], carried[t], 1.0, trace, e)
        run.F, run.H, run.excess, run.low, run.high = trace
        return True

    return kernel(grow, str(only))


@helper
def _scout(
    tables: Tables, measure: Measure, totals: Totals, states: Integers, first: int, chance: float,
    key: np.uint64, scouts: Records,
) -> None:  # fmt: skip
    """Bring into the cache what the branches from these steps are likely to need.

    One branch waits for memory at every step. Here they all go the same ways side by side, so
    their waits overlap. Nothing is added up, and so a wrong guess costs only time.
    """
    count = 0
    for t in range(len(states)):
        _fetch(tables, measure, totals, states[t])
        scout, own = scouts[count], split_mix(key, first + t)
        scout.key, scout.state, scout.F, scout.H = own, states[t], 1.0, 1.0
        count += (uniform(own, 0) <= chance) & (tables.rates[states[t]].interest > 0)
    for step in range(min(tables.longest, _FARTHEST_SCOUTED)):
        if count < 2:
            break
        for k in range(count):
            outcome = _outcome(tables, scouts[k].key, scouts[k].state, step)
            scouts[k].state = tables.outcomes[outcome].successor
        left = 0
        for k in range(count):
            own, state = scouts[k].key, scouts[k].state
            _fetch(tables, measure, totals, state)
            F, _, H = _faded(tables.rates[state], scouts[k].F, scouts[k].H)
            scout, survival = scouts[left], max(F, H)
            scout.key, scout.state, scout.F, scout.H = own, state, F / survival, H / survival
            left += _survives(own, step, survival)
        count = left


@helper
def _fetch(tables: Tables, measure: Measure, totals: Totals, state: int) -> None:
    if len(totals.emphasis):
        prefetch(totals.emphasis, state)
    prefetch(totals.met, state)
    _fetch_row(tables.features, state)
    if len(measure.values):
        prefetch(measure.values, state)
    elif measure.kind == MATRICES:
        _fetch_row(measure.readout, state)


@helper
def _fetch_row(matrix: Rows, row: int) -> None:
    offsets, columns, values = matrix
    for at in offsets[row], offsets[row + uint64(1)] - uint64(1):
        prefetch(columns, at)
        prefetch(values, at)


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
        outcome = _outcome(tables, key, here, step)
        drawn = tables.outcomes[outcome]
        there, reward = drawn.successor, drawn.reward
        if len(tables.reward_sd):
            noise = gaussian(tables.layers, split_mix(key, 3 * step + 2))
            reward += tables.reward_sd[outcome] * noise
        rate = tables.rates[there]
        if len(totals.emphasis):
            totals.emphasis[here] += share * own_M
        if measure.kind == AGES:
            age = exceeded(measure.bounds, 1.0, float(step))
            totals.sums[age, WHOLE, 0, 0, 0] += share * own_F
            totals.sums[age, WHOLE, 0, 0, 1] += share * own_H
        elif measure.kind == FLOWS:
            add_flow(totals, LEAVING, here, 1.0, trace, e)
        elif own_H > 0 and trace[1] > 0:
            totals.met[here] += 1
            weight = share * own_H / trace[1]
            move = uint64(here), uint64(there), rate.gamma, drawn.ratio, reward
            add_step(measure, totals, move, weight, trace, e)
        own_F, own_M, own_H = _faded(rate, own_F, own_H)
        survival = max(own_F, own_H)
        if measure.kind == FLOWS:
            survival = min(survival / _FADED, 1.0)
        if not _survives(key, step, survival):
            return step + 1
        gain = 1 / survival
        own_F, own_M, own_H = gain * own_F, gain * own_M, gain * own_H
        if measure.kind == FLOWS:  # The root's own part has no ratios, and gets no more interest.
            add_flow(totals, ARRIVING, there, gain, trace, e)
            here, trace = there, _enter(tables, there, gain, 0.0, trace, e)
        else:
            here, trace = there, _enter(tables, there, drawn.ratio, 1.0, trace, e)
    return tables.longest


@helper
def _outcome(tables: Tables, key: np.uint64, state: int, step: int) -> np.uint64:
    return draw_outcome(tables.rows, tables.outcomes, state, split_mix(key, 3 * step + 1))


@helper
def _survives(key: np.uint64, step: int, chance: float) -> bool:
    return uniform(key, 3 * step + 3) <= chance


@helper
def _faded(rate: Any, own_F: float, own_H: float) -> tuple[float, float, float]:
    """The root's own parts of F, M and H, after a step into a state with these `RATES`."""
    decay, fade = decays(rate, 1.0, 1.0)
    own_M = compiled_emphasis(rate.lambda_, 0.0, decay * own_F)
    return decay * own_F, own_M, fade * own_H + own_M


@helper
def _enter(tables: Tables, state: int, ratio: float, fed: float, trace: Trace, e: Floats) -> Trace:
    """The traces' recursion, for a step into this state, whose interest counts `fed` times."""
    F, H, excess, low, high = trace
    rate = tables.rates[state]
    decay, fade = decays(rate, ratio, ratio)
    F, H = decay * F, fade * H
    while LARGE < max(F, H) < np.inf:
        F, H, fade, excess = F / LARGE, H / LARGE, fade / LARGE, excess + 1
    if max(F, H) == 0:
        excess = 0
    while excess and max(F, H) < 1:
        F, H, fade, excess = F * LARGE, H * LARGE, fade * LARGE, excess - 1
    interest = fed * rate.interest * unit_of(excess)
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
