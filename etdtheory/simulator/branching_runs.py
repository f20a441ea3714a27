"""Drives the kernel of reweighted runs: its tables, the bounds that it sums by, and the threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, prod

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algorithms import Algorithm, weights_of
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.kernel import branching
from etdtheory.simulator.kernel.branch_sums import (
    CUT,
    FLOWS,
    MATRICES,
    UPDATES,
    WHOLE,
    Measure,
    Rows,
    Totals,
)
from etdtheory.simulator.kernel.branching import Tables
from etdtheory.simulator.kernel.draws import BRANCHES, run_keys, ziggurat
from etdtheory.simulator.kernel.memory import Floats, Records
from etdtheory.simulator.kernel.recursion import rates_of
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, zero_blocks
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import TraceSettings, with_lambdas
from etdtheory.simulator.simulation import MOST_RECORDED
from etdtheory.simulator.tables import (
    compressed_rows,
    in_whole_blocks,
    sampler_of,
    target_sampler_of,
)
from etdtheory.simulator.threads import Tally, in_threads, read_threads, split

_STRETCH = 2**14
_MOST_TOGETHER, _SUMS_TOGETHER = 8, 2**21
"""Runs share a walk, so that their waits for memory overlap, while their sums are this small."""
_CACHED_OUTCOMES, _SCOUTS = 2**13, 256
"""With more outcomes, the kernel scouts ahead, for so many steps at a time."""
_LONGEST_BRANCH = 2**25
FEWEST_BRANCHES = 16
"""However long branches are, a run has about so many."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """What all the runs' branches have met. A mean says nothing of what is missing here."""

    roots: NDArray[np.int64]
    """How many branches began in each state."""
    visits: NDArray[np.int64]
    """How many of their steps left each state."""
    runs: NDArray[np.int64]
    """How many runs had a step from each state on a branch."""


def has_reweighted_runs(algorithm: Algorithm) -> bool:
    """Whether it is ETD(λ), ETD(λ,β) or TD(λ). The functions here refuse any other by name."""
    return algorithm.uses_ratios


class Bounds:
    """The bounds in the caller's order, and in the kernel's."""

    def __init__(self, Ks: ArrayLike, factor: float) -> None:
        self.given = factor * np.ravel(np.asarray(Ks, float))
        if not (self.given > 0).all():
            raise ProblemError("Bounds and levels for reweighted runs must be above 0.")
        self.sorted = np.unique(self.given[self.given < inf])
        self.places = np.searchsorted(self.sorted, self.given)

    def parts(self, sums: Floats) -> tuple[Floats, Floats]:
        """For each bound, the sum over the steps that it leaves whole, and over those it cuts."""
        cut = np.zeros_like(sums[:, CUT])
        cut[:-1] = sums[1:, CUT]
        for k in reversed(range(len(self.sorted) - 1)):
            cut[k] += cut[k + 1] / self.sorted[k + 1] * self.sorted[k]
        return sums[:, WHOLE].cumsum(axis=0)[self.places], cut[self.places]

    def truncated(self, sums: Floats) -> Floats:
        return np.add(*self.parts(sums))


class BranchingRuns:
    """The kernel's tables for some runs, and the loop that makes them."""

    def __init__(
        self,
        problem: Problem,
        settings: TraceSettings,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        (self.problem,) = with_lambdas(problem, [settings])
        self.settings, self.threads, self.progress = settings, read_threads(threads), progress
        weights = weights_of(self.problem, settings.algorithm)
        _require_covered(problem, settings)
        self.rates = rates_of(weights)
        self.Phi = problem.features.floats

    def make(
        self,
        measure: Measure,
        shape: tuple[int, int],
        marks: Sequence[int],
        keep: Callable[[int, int, Totals, int, int], None],
        longest: int | None = None,
        with_emphasis: bool = False,
    ) -> Coverage:
        """At each mark, `keep` gets the run, the record, the totals, the steps and the restarts."""
        problem, settings, N = self.problem, self.settings, self.problem.n_states
        behavior, target = sampler_of(problem), target_sampler_of(problem)
        noisy = measure.kind == UPDATES and not measure.on_trace
        deviations = target.reward_sd if noisy and target.reward_sd is not None else np.empty(0)
        sampler = target.rows, target.table, np.array(deviations), ziggurat()
        tables = Tables(*sampler, self.rates, _in_blocks(self.Phi), longest or _LONGEST_BRANCH)
        plain = measure.kind in (MATRICES, FLOWS) and not measure.bounds.size
        grow = branching.branch_kernel(measure.kind if plain else None)
        blocks = -(-problem.n_features // WIDTH)
        start = None if settings.start is None else problem.index(settings.start)
        burn_in, counts = settings.burn_in, []
        least_chance = min(FEWEST_BRANCHES / (settings.steps - burn_in), 1)
        cuts = np.union1d(np.arange(0, settings.steps, _STRETCH), [burn_in, *marks])[1:].tolist()
        kinds, n = (len(measure.bounds) + 1, 2, shape[0]), shape[1]
        _require_room(*kinds, n)
        records = {int(mark): record for record, mark in enumerate(marks)}

        together = int(np.clip(_SUMS_TOGETHER // (prod(kinds) * n), 1, _MOST_TOGETHER))
        is_large = len(target.table) > _CACHED_OUTCOMES and measure.kind != FLOWS

        def fresh(roots: NDArray[np.int64]) -> tuple[Totals, tuple[Records, Floats, Floats]]:
            """What one run adds up, and what it carries from one stretch to the next."""
            sums, e = zero_blocks(*kinds, -(-n // WIDTH)), zero_blocks(2, blocks)
            flows = np.zeros((4, N if measure.kind == FLOWS else 0))
            met, clipped = np.zeros(N, np.int64), np.zeros((blocks, WIDTH), np.uint64)
            totals = Totals(sums, flows, np.zeros(N * with_emphasis), roots, met, clipped)
            return totals, (np.zeros(1, branching.PROGRESS), e[0], e[1])

        def in_turns(runs: range, coverage: NDArray[np.int64]) -> Tally:
            walk, skipped = Walk(behavior, settings.seed, runs, start), np.zeros(len(runs), int)
            keys, own = run_keys(settings.seed, BRANCHES, runs), [fresh(coverage[0]) for _ in runs]
            scouts = np.zeros(_SCOUTS if is_large else 0, branching.SCOUT)
            for end in cuts:
                first, stretch = walk.step, walk.take(end - walk.step)
                if end == burn_in:
                    skipped = walk.episodes.copy()
                for k, (totals, memory) in enumerate(own):
                    path = stretch.states[:, k].copy(), stretch.carried[:, k].copy()
                    rooting = first, burn_in, least_chance, keys[k]
                    if not grow(tables, measure, totals, *path, *rooting, scouts, *memory):
                        raise NoAnswer(
                            f"A reweighted run followed the target for {_LONGEST_BRANCH:,} "
                            "steps, and its traces had not faded. Lower γ, or check Assumption 2.1."
                        )
                    if end in records:
                        with np.errstate(all="ignore"):  # Overflow shows in the result.
                            restarts = int(walk.episodes[k] - skipped[k])
                            found = totals._replace(sums=unblocked(totals.sums, n))
                            keep(runs[k], records[end], found, end - burn_in, restarts)
                    yield end - first
            for totals, _ in own:
                coverage[1] += totals.met
                coverage[2] += totals.met > 0

        def work(batch: range) -> Tally:
            counts.append(coverage := np.zeros((3, N), np.int64))
            for runs in split(batch, -(-len(batch) // together)):
                yield from in_turns(runs, coverage)

        batches = split(range(settings.runs), self.threads)
        in_threads(work, batches, self.threads, self.progress, settings.runs * settings.steps)
        return Coverage(*np.sum(counts, axis=0))


def _require_covered(problem: Problem, settings: TraceSettings) -> None:
    if not has_reweighted_runs(settings.algorithm):
        raise NoAnswer(
            f"Reweighted runs cover ETD(λ), ETD(λ,β) and TD(λ), and not "
            f"{settings.algorithm.full_label}."
        )
    if (problem.target.support & ~problem.behavior.support).any():
        raise NoAnswer("Reweighted runs need a behavior that takes every action of the target's.")
    for name in ("e0", "F0"):
        if getattr(settings, name) is not None:
            raise ProblemError(f"{name} is no setting of reweighted runs. Leave it out.")


def measure_of(
    kind: int,
    bounds: Bounds,
    clips: bool,
    on_trace: bool,
    readout: sparse.csr_array | None = None,
    values: Floats | None = None,
) -> Measure:
    rows = compressed_rows(sparse.csr_array((1, 1)) if readout is None else readout)
    return Measure(
        kind, bounds.sorted, clips, on_trace, rows, np.empty((0, 0)) if values is None else values
    )


def _in_blocks(matrix: sparse.csr_array) -> Rows:
    filled = in_whole_blocks(matrix).tobsr((1, WIDTH)).sorted_indices()
    blocks = zero_blocks(len(filled.indices))
    blocks[:] = filled.data[:, 0]
    return *compressed_rows(filled)[:2], blocks


def room(*shape: int) -> Floats:
    _require_room(*shape)
    return np.zeros(shape)


def _require_room(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MOST_RECORDED:
        raise ProblemError("These reweighted runs would take over 8 GiB. Use fewer runs or bounds.")
