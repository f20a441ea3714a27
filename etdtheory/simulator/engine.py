"""Drives the sampler and the kernel: batches of runs, a stretch at a time, on all cores."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.kernel.memory import Snapshots
from etdtheory.simulator.kernel.simd import WIDTH
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.learner import Group, Learner, group_of
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import TraceSettings
from etdtheory.simulator.tables import features_of, sampler_of
from etdtheory.simulator.threads import Tally, in_threads, one_ahead, split

Marks = NDArray[np.int64]

_STRETCH_STEPS = 2**18
"""Steps in a stretch, over its runs: few enough to stay in cache, enough to hide Python's share."""
_STRETCH_BLOCKS = 2**25
"""Updates of a block in a stretch. They take a fraction of a second, which Ctrl-C waits for."""
_STRETCH_FLOATS = 2**17
"""The most floats that a stretch records of θ, or draws to perturb it."""
_INTERLEAVED = 32
"""Runs that take turns step by step, so that the processor works on one while another waits."""
_BATCH_BLOCKS, _BATCH_TRACE_BLOCKS = 2**13, 64
"""Blocks of θ in a batch, for a megabyte or two. Where no θ moves, matrices are tallied instead."""


class Recorded(NamedTuple):
    """What is kept of some runs."""

    iterates: NDArray[np.float64]
    """θ and the averaged iterate at the marks: [setting, θ or average, run, mark, feature]."""
    episodes: NDArray[np.int64]
    """How many episodes each run finished."""

    @staticmethod
    def empty(settings: int, runs: int, marks: int, features: int) -> "Recorded":
        return Recorded(np.empty((settings, 2, runs, marks, features)), np.empty(runs, np.int64))


class Engine:
    """Settings that share a problem's trajectories, made ready for the kernels."""

    def __init__(
        self,
        problems: Sequence[Problem],
        settings: Sequence[TraceSettings],
        scored: bool = False,
    ) -> None:
        """`problems` has each setting's λ. `Form` explains `scored`."""
        self.problem, self.settings = problems[0], settings
        self.sampler, self.features = sampler_of(self.problem), features_of(self.problem)
        by_group: dict[Hashable, list[int]] = {}
        for position, each in enumerate(settings):
            by_group.setdefault(group_of(each), []).append(position)
        self.positions = list(by_group.values())
        """Where the members of each group stand among the settings."""
        self.groups = [
            Group(problems[own[0]], self.features, [settings[k] for k in own], scored)
            for own in self.positions
        ]

    def walk(self, runs: range) -> Walk:
        shared = self.settings[0]
        start = None if shared.start is None else self.problem.index(shared.start)
        return Walk(self.sampler, shared.seed, runs, start)

    def stretches(
        self, walk: Walk, marks: Marks | range, spare_thread: bool = False
    ) -> Iterator[tuple[int, Stretch, slice, list[Snapshots]]]:
        """Each stretch's first step, the stretch, the marks it reached, and the records."""
        learners = [Learner(group, walk.runs, walk.states) for group in self.groups]
        # A spare thread fills one place while the learners read the other.
        cuts = zip(self._cuts(len(walk.runs), marks), cycle(range(1 + spare_thread)))
        sampled = (
            (walk.step, walk.take(end - walk.step, place), reached)
            for (end, reached), place in cuts
        )
        for first, stretch, reached in one_ahead(sampled) if spare_thread else sampled:
            due = _array(marks[reached]) - first
            yield first, stretch, reached, [learner.learn(stretch, due) for learner in learners]

    def _cuts(self, n_runs: int, marks: Marks | range) -> Iterator[tuple[int, slice]]:
        """Where each stretch ends, and its marks. A mark goes with the step that leaves it."""
        steps = self.settings[0].steps
        blocks = n_runs * len(self.settings) * self.features.blocks
        most_marks = max(_STRETCH_FLOATS // (blocks * WIDTH), 1)
        longest = max(min(_STRETCH_STEPS // n_runs, _STRETCH_BLOCKS // blocks), 1)
        if any(group.motion.perturbed for group in self.groups):
            longest = min(longest, most_marks * len(self.settings))
        end = reached = 0
        while end < steps or reached < len(marks):
            end = min(end + longest, steps)
            count = bisect_left(marks, end + (end == steps), reached) - reached
            if count > most_marks:
                count, end = most_marks, int(marks[reached + most_marks])
            yield end, slice(reached, reached + count)
            reached += count

    def batches(self, runs: range, threads: int) -> list[range]:
        """The runs in equal batches, a multiple of `threads` of them where there are enough."""
        blocks = len(self.settings) * self.features.blocks
        most = _BATCH_BLOCKS if self.groups[0].members else _BATCH_TRACE_BLOCKS
        size = min(max(most // blocks, 2), _INTERLEAVED)
        # Short runs go in larger batches, or setting each batch up would take longer than it.
        size = max(size, min(_STRETCH_STEPS // ((self.settings[0].steps + 1) * blocks), 4096))
        return split(runs, -(-len(runs) // (size * threads)) * threads)

    def run(
        self, runs: range, marks: Marks, threads: int, progress: Progress | None = None
    ) -> Recorded:
        """Make these runs in threads, and record them at the marks."""
        recorded = Recorded.empty(len(self.settings), len(runs), len(marks), self.features.n)
        batches = self.batches(runs, threads)
        spare_thread = threads >= 2 * len(batches)

        def work(batch: range) -> Tally:
            own = slice(batch.start - runs.start, batch.stop - runs.start)
            rows, walk = recorded.iterates[:, :, own], self.walk(batch)
            for _, stretch, reached, snapshots in self.stretches(walk, marks, spare_thread):
                if reached.stop > reached.start:
                    for positions, each in zip(self.positions, snapshots, strict=True):
                        rows[positions, 0, :, reached] = each.theta.transpose(2, 1, 0, 3)
                        rows[positions, 1, :, reached] = each.average.transpose(2, 1, 0, 3)
                yield stretch.ratios.size
            recorded.episodes[own] = walk.episodes

        in_threads(work, batches, threads, progress, len(runs) * self.settings[0].steps)
        return recorded


def _array(marks: Marks | range) -> Marks:
    return np.arange(marks.start, marks.stop, marks.step) if isinstance(marks, range) else marks
