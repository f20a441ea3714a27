"""Runs that keep no iterates, but add up the error of their values as they go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.sparse import csr_array, diags_array

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.engine import Engine, Marks
from etdtheory.simulator.kernel.errors import Yardstick
from etdtheory.simulator.kernel.memory import FeatureRows, Floats
from etdtheory.simulator.kernel.simd import unblocked, zero_blocks
from etdtheory.simulator.kernel.update import SPARSE
from etdtheory.simulator.learner import Learner
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.tables import Features, features_of
from etdtheory.simulator.threads import Tally, in_threads, split

_ROWS_A_STEP = 32
"""To measure so many rows at every step costs a few times as much as the learning itself."""
_ROWS_A_RUN = 2**19
"""A short run may measure so many in all, which take milliseconds."""
_FEWEST_MEASUREMENTS = 200
_STRETCH_STEPS, _STRETCH_BLOCKS = 2**17, 2**23
"""Limits on one call of the kernel, for the cache and for a prompt Ctrl-C."""


@dataclass(frozen=True, eq=False)
class Schedule:
    """When the error is measured, and the parts of a run over which it is added up."""

    times: range
    """The error is that of θ after each of these numbers of steps."""
    ends: Marks
    """The last of the `times` in each part."""
    tail: int
    """The first part that lies in the last 1% of the run."""

    @staticmethod
    def of(steps: int, every: int, parts: int) -> "Schedule":
        """About so many equal parts, with one more cut where the last 1% begins."""
        times = range((steps - 1) % every + 1, steps + 1, every)
        before_tail = len(times) - max(len(times) // 100, 1)
        counts = sorted({len(times) * (k + 1) // parts for k in range(parts)} | {before_tail})
        counts = [count for count in counts if count]
        tail = sum(count <= before_tail for count in counts)
        return Schedule(times, np.array([times[count - 1] for count in counts]), tail)

    @property
    def steps(self) -> int:
        return self.times[-1]

    @property
    def counts(self) -> Marks:
        """The measurements in each part."""
        return np.diff(self.ends, prepend=self.times.start - self.times.step) // self.times.step

    def area_and_final(self, sums: Floats) -> tuple[Floats, Floats]:
        """The mean error over all steps and over the last 1%, from the sums of the parts."""
        with np.errstate(over="ignore"):
            final = sums[..., self.tail :].sum(axis=-1) / self.counts[self.tail :].sum()
            return sums.sum(axis=-1) / len(self.times), final


def affordable_spacing(problem: Problem, steps: int) -> int:
    """How many steps to leave between measurements, so that they do not outweigh the learning."""
    rows = problem.n_states
    if features_of(problem).layout != SPARSE:
        rows = min(rows, problem.n_features)
    spacing = ceil(rows * steps / max(_ROWS_A_STEP * steps, _ROWS_A_RUN))
    return max(min(spacing, steps // _FEWEST_MEASUREMENTS), 1)


def summed_errors(
    problems: Sequence[Problem],
    settings: Sequence[Settings],
    draws: Mapping[int, csr_array],
    values: Floats,
    weights: Floats,
    schedule: Schedule,
    runs: range,
    threads: int,
    progress: Progress | None = None,
) -> Floats:
    """Return the sum of the errors in each part of the schedule, as [setting, run, part].

    Args:
        problems, settings: As for an `Engine`.
        draws: Φ for each run by its number, or nothing if all runs have the problem's own.
        values, weights: The error is the norm of Φθ − values, with these weights on the states.
        schedule, runs, threads: When to measure, which runs to make, and on how many threads.
        progress: It is told of the updates that are done.
    """
    engine = Engine(problems, settings, scored=True)
    sums = np.zeros((len(settings), len(runs), len(schedule.ends)))
    shared = None if draws else _yardstick(engine.features, values, weights, schedule)
    largest = max(len(group.members) for group in engine.groups)

    def work(batch: range) -> Tally:
        features = Features(draws[batch.start]) if draws else engine.features
        yardstick = shared or _yardstick(features, values, weights, schedule)
        walk, own = engine.walk(batch), slice(batch.start - runs.start, batch.stop - runs.start)
        learners = [Learner(each, batch, walk.states, features) for each in engine.groups]
        blocks = features.blocks + yardstick.rows.phi[..., 0].size // (8 * yardstick.every)
        length = min(_STRETCH_STEPS, _STRETCH_BLOCKS // (largest * blocks)) // len(batch) + 1
        while (first := walk.step) < schedule.steps:
            stretch = walk.take(min(length, schedule.steps - first))
            low, high = np.searchsorted(schedule.ends, [first + 1, walk.step])
            marks = schedule.ends[low:high] - first
            for positions, learner in zip(engine.positions, learners, strict=True):
                found = learner.score(stretch, marks, yardstick, sums[positions, own, low].T)
                sums[positions, own, low : high + 1] = found.T
                yield stretch.ratios.size * len(positions)

    batches = split(runs, len(runs)) if draws else engine.batches(runs, threads)
    in_threads(work, batches, threads, progress, len(runs) * schedule.steps * len(settings))
    return sums


def _yardstick(
    features: Features, values: Floats, weights: Floats, schedule: Schedule
) -> Yardstick:
    roots, n, timing = np.sqrt(weights), features.n, (schedule.times.step, schedule.steps)
    if features.layout == SPARSE:
        phi, offsets, columns = features.rows
        weighted = phi * np.repeat(roots, np.diff(offsets))[:, None, None]
        return Yardstick(FeatureRows(weighted, offsets, columns), roots * values, 0.0, *timing)
    # A rotation keeps lengths, and leaves at most n rows and a constant. It needs no full rank.
    weighted = np.c_[(diags_array(roots) @ features.matrix).toarray(), roots * values]
    R = np.asarray(np.linalg.qr(weighted, mode="r"))
    rows = features.rows._replace(phi=zero_blocks(len(R[:n]), features.blocks))
    unblocked(rows.phi, n)[:] = R[:n, :n]
    return Yardstick(rows, R[:n, n].copy(), float(np.square(R[n:]).sum()), *timing)
