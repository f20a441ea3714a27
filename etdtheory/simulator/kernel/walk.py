"""Trajectories, from alias tables: one random number draws a step's outcome in constant time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numpy.typing import NDArray

from etdtheory.simulator.kernel.compiling import helper, intrinsic, kernel
from etdtheory.simulator.kernel.draws import split_mix
from etdtheory.simulator.kernel.memory import Floats, Integers, Records

OUTCOME = np.dtype(
    [("cut", "u8"), ("alias", "u4"), ("successor", "u4"), ("ratio", "f8"), ("reward", "f8")],
    align=True,
)
NO_END = -1
"""What the kernels get for `problem.end` where there are no episodes."""


class Stretch(NamedTuple):
    """Consecutive steps of several runs, indexed [step, run]. `states` has one row more."""

    states: NDArray[np.uint32]
    successors: NDArray[np.uint32]
    """Where each step led. That is the next row of `states`, unless the episode was over."""
    ratios: NDArray[np.float64]
    carried: NDArray[np.float64]
    """The ratio that carries the traces on to the next step. It is 0 if the episode was over."""
    rewards: NDArray[np.float64]
    outcomes: NDArray[np.uint32]


_WORTH_COMPILING = 20_000
"""With fewer outcomes, the interpreter builds the alias tables sooner than Numba could start."""


def alias_tables(
    rows: NDArray[np.uint32], chances: NDArray[np.float64]
) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """For each row, slots that give their own outcome with chance cut / 2⁶⁴, or else the alias."""
    counts = np.diff(rows)
    kept = chances * np.repeat(counts / np.add.reduceat(chances, rows[:-1]), counts)
    alias = np.arange(len(chances), dtype=np.uint32)
    pair = _pair_slots if len(chances) < _WORTH_COMPILING else _pair_slots_compiled
    pair(rows.astype(np.int64), kept, alias, np.empty(counts.max(), np.int64))
    kept.clip(0, 1 - 2.0**-53, out=kept)
    kept *= 2.0**64
    return kept.astype(np.uint64), alias


def _pair_slots(rows: Integers, kept: Floats, alias: Integers, stacks: Integers) -> None:
    """Vose's method. `stacks` holds the underfull slots at its foot, the others at its top."""
    top = len(stacks)
    for row in range(len(rows) - 1):
        under, over = 0, top
        for slot in range(rows[row], rows[row + 1]):
            if kept[slot] < 1:
                stacks[under] = slot
                under += 1
            else:
                over -= 1
                stacks[over] = slot
        while under > 0 and over < top:
            slot, donor = stacks[under - 1], stacks[over]
            alias[slot] = donor
            kept[donor] = (kept[donor] - 1) + kept[slot]
            if kept[donor] < 1:
                stacks[under - 1] = donor
                over += 1
            else:
                under -= 1


_pair_slots_compiled = kernel(_pair_slots)


@intrinsic
def _wide_product(typing: Any, x: Any, y: Any) -> Any:
    """The high and the low word of x·y."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in args))
        words = (builder.lshr(product, wide(64)), product)
        halves = [builder.trunc(word, ir.IntType(64)) for word in words]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(uint64, 2)(uint64, uint64), emit


@helper
def draw_outcome(rows: Integers, table: Records, state: int, draw: np.uint64) -> np.uint64:
    row = uint64(rows[state])
    column, fraction = _wide_product(draw, rows[state + 1] - row)
    slot = row + column
    # Arithmetic in place of a branch that no processor could predict.
    return slot + uint64(fraction >= table[slot].cut) * (table[slot].alias - slot)


@cache
def walk_kernel(episodic: bool) -> Callable[..., None]:
    """The compiler drops what concerns episodes from the kernel for problems that have none."""

    def walk(
        rows: Integers, table: Records, end: int, keys: Integers, start_keys: Integers,
        room: tuple[Integers, Integers], first: int, stretch: Stretch, episodes: Integers,
    ) -> None:  # fmt: skip
        states, successors, ratios, carried, rewards, outcomes = stretch
        draws, starts = room
        # Runs are innermost, so that one run's look-ups overlap with the next one's.
        for t in range(len(outcomes)):
            for run in range(len(keys)):  # On its own, this loop is vectorised.
                draws[run] = split_mix(keys[run], first + t)
            for run in range(len(keys)):
                outcome = draw_outcome(rows, table, states[t, run], draws[run])
                drawn = table[outcome]
                states[t + 1, run] = drawn.successor
                outcomes[t, run] = outcome
                ratios[t, run] = drawn.ratio
                rewards[t, run] = drawn.reward
            if not episodic:
                continue
            # To draw a start for every run costs less than to branch on those that need one.
            if t == 0 or rows[end + 1] - rows[end] > 1:
                for run in range(len(keys)):
                    draws[run] = split_mix(start_keys[run], first + t)
                for run in range(len(keys)):
                    starts[run] = table[draw_outcome(rows, table, end, draws[run])].successor
            for run in range(len(keys)):
                there, ratio, start = states[t + 1, run], ratios[t, run], starts[run]
                over = there == end
                successors[t, run] = there
                carried[t, run] = 0.0 if over else ratio
                states[t + 1, run] = start if over else there
                episodes[run] += over

    return kernel(walk, str(episodic))
