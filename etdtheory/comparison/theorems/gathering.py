"""Statistics of runs, gathered in threads as their steps go by. No trajectory is stored."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeVar, cast

import numpy as np

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.simulator import Traces, TraceSettings, stream_traces
from etdtheory.simulator.threads import Tally, in_threads, read_threads, split

_BATCHES = 4
"""This is fixed, so that sums are taken in the same order whatever the number of threads."""

Piece = TypeVar("Piece", bound=Traces, contravariant=True)
Summed = Callable[[Traces, slice], Floats]
"""It sums a function of the step over some rows of a piece, for each run."""


class Gatherer(Protocol[Piece]):
    """Keeps a few numbers for each run of a batch, as their steps go by."""

    def add(self, piece: Piece) -> None: ...

    def rows(self) -> Floats:
        """What was gathered, with the runs on the first axis."""


def gather(
    setup: Setup,
    gatherer: Callable[[int], Gatherer[Piece]],
    settings: TraceSettings,
    share: float = 1,
    skip: int = 0,
) -> Floats:
    """Stream the runs past a gatherer for each batch. It gets iterates if `settings` has a learner.

    `share` is the part of its measurement's work that this is.
    """
    batches = split(range(settings.runs), _BATCHES)
    gatherers = {batch: gatherer(len(batch)) for batch in batches}

    def work(batch: range) -> Tally:
        for made, piece in stream_traces(setup.problem, settings, batch, skip):
            if piece is not None:
                with np.errstate(all="ignore"):  # Overflow shows in what is gathered.
                    gatherers[batch].add(cast(Piece, piece))
            yield made

    threads = read_threads(setup.experiment.threads)
    in_threads(work, batches, threads, setup.meter.part(share), settings.runs * settings.steps)
    return np.concatenate([each.rows() for each in gatherers.values()])


class _Sums:
    def __init__(self, marks: Indices, summed: Summed):
        self.marks, self.summed = marks, summed
        self.sums: list[Floats] = [np.zeros(())] * len(marks)

    def add(self, piece: Traces) -> None:
        ends = np.searchsorted(piece.steps, self.marks)
        for k, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if end > begin:
                self.sums[k] = self.sums[k] + self.summed(piece, slice(begin, end))

    def rows(self) -> Floats:
        return np.stack(self.sums, axis=1)


def sums(
    setup: Setup, marks: Indices, summed: Summed, begin: TraceSettings, share: float = 1
) -> Floats:
    """Sum over the steps between one mark and the next: runs × marks × whatever is summed.

    The runs are of the traces alone. They begin as `begin` says, and end at the last mark.
    """
    return gather(
        setup, lambda _: _Sums(marks, summed), replace(begin, steps=int(marks[-1])), share
    )


def affordable_marks(setup: Setup, cost: int, least: int = 64) -> Indices:
    """Five times, each four times the last, for a statistic that costs so many steps a step."""
    return max(setup.budget // (cost * setup.runs * 4**4), least) * 4 ** np.arange(5)
