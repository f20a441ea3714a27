"""Entries in consecutive groups, such as the rows of a sparse matrix, told apart by offsets."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer]


def index_type(size: int) -> type[np.signedinteger]:
    return np.int32 if size < 2**31 else np.int64


def offsets_of(counts: Indices) -> Indices:
    """Where consecutive groups of these sizes begin, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, dtype=index_type(int(counts.sum())))
    counts.cumsum(out=offsets[1:])
    return offsets


def owners(offsets: Indices) -> Indices:
    """The group of each entry."""
    groups = np.arange(len(offsets) - 1, dtype=index_type(len(offsets)))
    return groups.repeat(offsets[1:] - offsets[:-1])


def gather(offsets: Indices, groups: Indices) -> tuple[Indices, Indices]:
    """The offsets of some groups laid end to end, and the old positions of their entries."""
    starts = offsets[:-1][groups]
    counts = offsets[1:][groups] - starts
    packed = offsets_of(counts)
    return packed, (starts - packed[:-1]).repeat(counts) + np.arange(packed[-1], dtype=packed.dtype)
