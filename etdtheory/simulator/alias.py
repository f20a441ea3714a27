"""Alias tables, from which one random number draws an outcome in constant time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.simulator.compiling import kernel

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


def _pair_slots(rows: Any, kept: Any, alias: Any, stacks: Any) -> None:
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
