"""Drives the sampler and the kernel: batches of runs, a stretch at a time, on all cores."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.features import Features
from etdtheory.simulator.learner import Family, Learner, Records, family_of
from etdtheory.simulator.sampler import Sampler, Stretch, Walk
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.simd import WIDTH
from etdtheory.simulator.threads import Tally, in_threads, split

Marks = NDArray[np.int64]

_STRETCH_STEPS = 2**17
"""Steps in a stretch, over its runs: few enough to stay in cache, enough to hide Python's share."""
_STRETCH_BLOCKS = 2**25
"""Updates of a block in a stretch. They take a fraction of a second, which Ctrl-C waits for."""
_STRETCH_FLOATS = 2**19
"""The most floats that a stretch records of θ, or draws to perturb it."""
_INTERLEAVED = 8
"""Runs that take turns step by step, so that the processor works on one while another waits."""
_CACHED_BLOCKS = 128
"""Blocks of θ that fit a core's first cache, beside their sums, traces and features."""


class Plan:
    """A problem and settings that share its trajectories, made ready for the kernels."""

    def __init__(self, problems: Sequence[Problem], settings: Sequence[Settings]) -> None:
        """`problems` has the problem with each setting's λ."""
        self.problem, self.settings = problems[0], settings
        self.sampler, self.features = Sampler(self.problem), Features(self.problem)
        groups: dict[str, list[int]] = {}
        for position, each in enumerate(settings):
            groups.setdefault(family_of(each), []).append(position)
        self.positions = list(groups.values())
        self.families = [
            Family(problems[group[0]], self.features, [settings[k] for k in group])
            for group in self.positions
        ]

    def stretches(
        self, runs: range, marks: Marks | range
    ) -> Iterator[tuple[int, Stretch, slice, list[Records]]]:
        """Each stretch's first step, the stretch, the marks it reached, and the records."""
        shared = self.settings[0]
        blocks = len(runs) * len(self.settings) * self.features.blocks
        most_marks = max(_STRETCH_FLOATS // (blocks * WIDTH), 1)
        longest = min(_STRETCH_STEPS // len(runs), _STRETCH_BLOCKS // blocks, shared.steps)
        if any(family.perturbed for family in self.families):
            longest = min(longest, most_marks * len(self.settings))
        longest = max(longest, 1)
        start = None if shared.start is None else self.problem.index(shared.start)
        walk = Walk(self.sampler, shared.seed, runs, longest, start)
        learners = [Learner(family, runs, walk.states) for family in self.families]
        reached = 0
        while walk.step < shared.steps or reached < len(marks):
            first, end = walk.step, min(walk.step + longest, shared.steps)
            due = _array(marks[reached : reached + most_marks])
            # A mark goes with the step that leaves it, so the last stretch has one mark more.
            due = due[: np.searchsorted(due, end + (end == shared.steps))]
            if len(due) == most_marks:
                end = min(int(due[-1]) + 1, end)
            stretch = walk.take(end - first)
            records = [learner.learn(stretch, due - first) for learner in learners]
            yield first, stretch, slice(reached, reached + len(due)), records
            reached += len(due)

    def batches(self, runs: range, threads: int) -> list[range]:
        """The runs in equal batches, a multiple of `threads` of them where there are enough."""
        blocks = len(self.settings) * self.features.blocks
        size = min(max(_CACHED_BLOCKS // blocks, 2), 2 * _INTERLEAVED)
        # Short runs go in larger batches, or setting each batch up would take longer than it.
        size = max(size, min(_STRETCH_STEPS // ((self.settings[0].steps + 1) * blocks), 4096))
        return split(runs, -(-len(runs) // (size * threads)) * threads)


def run(
    plan: Plan, runs: range, marks: Marks, threads: int, progress: Progress | None = None
) -> NDArray[np.float64]:
    """θ and the averaged iterate at the marks: [setting, θ or average, run, mark, feature]."""
    recorded = np.empty((len(plan.settings), 2, len(runs), len(marks), plan.features.n))

    def work(batch: range) -> Tally:
        rows = recorded[:, :, batch.start - runs.start : batch.stop - runs.start]
        for _, stretch, reached, records in plan.stretches(batch, marks):
            if reached.stop > reached.start:
                for positions, each in zip(plan.positions, records, strict=True):
                    rows[positions, 0, :, reached] = each.theta.transpose(2, 1, 0, 3)
                    rows[positions, 1, :, reached] = each.average.transpose(2, 1, 0, 3)
            yield stretch.ratios.size

    in_all = len(runs) * plan.settings[0].steps
    in_threads(work, plan.batches(runs, threads), threads, progress, in_all)
    return recorded


def _array(marks: Marks | range) -> Marks:
    return np.arange(marks.start, marks.stop, marks.step) if isinstance(marks, range) else marks
