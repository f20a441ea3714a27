"""Reweighted runs, which measure means of the traces with finite variance whatever their tails.

Each is an ordinary run, with the trajectory that `simulate` has for that seed, from whose steps
short branches follow the target policy (see `kernel.branching`). `steps` counts the ordinary steps,
and the branches add up to about three times as many. Nothing here comes from the theory.

Every function returns one independent estimate for each run, and takes any number of bounds for
the price of one. The variance does not grow with the bound. Rare rewards are not cured, nor are
states that neither a run nor a branch reaches: `Coverage` says what was met. The runs should forget
their start within `burn_in`. Beyond the paper.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algorithms import Algorithm, weights_of
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.kernel import branching
from etdtheory.simulator.kernel.branching import CUT, WHOLE, Measure, Rows, Tables, Totals
from etdtheory.simulator.kernel.draws import BRANCHES, run_keys, ziggurat
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.recursion import rates_of
from etdtheory.simulator.kernel.simd import WIDTH, unblocked, zero_blocks
from etdtheory.simulator.look_ahead import LookAhead
from etdtheory.simulator.sampler import Walk
from etdtheory.simulator.settings import Psi, TraceSettings, Truncated, with_lambdas
from etdtheory.simulator.simulation import MOST_RECORDED
from etdtheory.simulator.tables import (
    compressed_rows,
    in_whole_blocks,
    sampler_of,
    target_sampler_of,
)
from etdtheory.simulator.threads import Tally, in_threads, read_threads, split

_STRETCH = 2**15
_LONGEST_BRANCH = 2**25
FEWEST_BRANCHES = 16
"""However long branches are, a run has about so many."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """What all the runs' branches have met. A mean says nothing of what is missing here."""

    roots: NDArray[np.int64]
    """How many branches began in each state."""
    outcomes: NDArray[np.int64]
    """How many of their steps had each of the problem's outcomes."""
    runs: NDArray[np.int64]
    """How many runs had a step from each state on a branch."""


@dataclass(frozen=True, eq=False)
class Matrices:
    """Each run's estimates. As in the theory, the restart of an episode counts as a step."""

    C: Floats
    """C_K, as bounds × runs × records × n × n."""
    b: Floats
    """b_K, as bounds × runs × records × n."""
    emphasis: Floats | None
    """m, as runs × records × N, if it was asked for."""
    coverage: Coverage


@dataclass(frozen=True, eq=False)
class Levels:
    """Each run's estimates for a trace's size X, as levels × runs, at the environment's steps."""

    chance: Floats
    """P(X > level)."""
    below: Floats
    """E[X; X ≤ level]. With level·chance added, it is E[min(X, level)]."""
    mean: Floats
    """E[X], with one entry for each run."""


def has_reweighted_runs(algorithm: Algorithm) -> bool:
    """Whether it is ETD(λ), ETD(λ,β) or TD(λ). The functions here refuse any other by name."""
    return algorithm.uses_ratios


def reweighted_matrices(
    problem: Problem,
    settings: TraceSettings,
    Ks: ArrayLike = (inf,),
    psi: Psi = "scale",
    *,
    marks: Sequence[int] | None = None,
    with_emphasis: bool = False,
    along: Floats | None = None,
    groups: NDArray[np.intp] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Matrices:
    """Estimate C_K and b_K of the truncated trace (3.3) for each K. K = inf gives C and b.

    Many K, up to 1e300, cost little more than one, and the variance does not grow with K.

    There is one record, at the end, unless `marks` lists steps after the burn-in, up to the last.
    To save room, C_K may be multiplied by the matrix `along`, and the emphasis added up by
    `groups`, which has a number for each of the first states. The rest are left out.

    >>> import etdtheory as etd
    >>> settings = TraceSettings(steps=20_000, burn_in=100)
    >>> found = reweighted_matrices(etd.load("two-state"), settings, [10, 1e12])
    >>> found.C.mean(axis=1).round(1).ravel().tolist()
    [-0.4, -3.4]
    """
    runs = _Runs(problem, settings, threads, progress)
    Phi, (N, n) = runs.Phi, runs.Phi.shape
    marks = [settings.steps] if marks is None else marks
    bounds = _Bounds(Ks, sqrt(n) if psi == "scale" else 1)
    # Summing by state takes one pass over e, where summing by feature takes one for each in φ.
    by_state = Phi.nnz > N and N * n * (len(bounds.sorted) + 1) <= 2**18
    right = Phi if along is None else sparse.csr_array(Phi @ along)
    readout = sparse.eye_array(N, format="csr") if by_state else right
    k, groups = right.shape[1], np.arange(N) if groups is None else groups
    means = _room(len(bounds.places), settings.runs, len(marks), k + 1, n)
    emphasis = _room(settings.runs, len(marks), groups.max() + 1) if with_emphasis else None

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        found = bounds.truncated(totals.sums) / (steps + restarts)
        slopes = right.T.toarray() @ found[:, :-1] if by_state else found[:, :-1]
        means[:, run, record, :k], means[:, run, record, k] = slopes, found[:, -1]
        if emphasis is not None:
            M = totals.emphasis.copy()
            if (end := problem.end) is not None:  # There F, and so M, is the interest.
                M[end] = runs.rates["interest"][end] * restarts
            emphasis[run, record] = np.bincount(groups, M[: len(groups)]) / (steps + restarts)

    measure = _measure(branching.MATRICES, bounds, psi == "clip", True, readout=readout)
    coverage = runs.make(measure, (readout.shape[1] + 1, n), marks, keep)
    return Matrices(means[..., :k, :].swapaxes(-1, -2), means[..., k, :], emphasis, coverage)


def looked_ahead_matrices(
    problem: Problem,
    settings: TraceSettings,
    marks: Sequence[int],
    with_emphasis: bool = True,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[Floats, Floats, Floats | None]:
    """Estimate C, b and m, as runs × records × …, less the noise that `LookAhead` can account for.

    >>> import etdtheory as etd
    >>> C, b, m = looked_ahead_matrices(etd.load("two-state"), TraceSettings(steps=9000), [9000])
    >>> C.mean().round(1).item()
    -3.4
    """
    runs = _Runs(problem, settings, threads, progress)
    ahead, (N, n) = LookAhead(runs.problem, runs.rates), runs.Phi.shape
    C, b = _room(settings.runs, len(marks), n, n), _room(settings.runs, len(marks), n)
    m = _room(settings.runs, len(marks), N) if with_emphasis else None

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        C[run, record], b[run, record], emphasis = ahead.means(totals, restarts)
        if m is not None:
            m[run, record] = emphasis

    runs.make(_measure(branching.FLOWS, _Bounds(inf, 1), False, True), (N, n), marks, keep)
    return C, b, m


def reweighted_update(
    problem: Problem,
    settings: TraceSettings,
    thetas: Floats,
    Ks: ArrayLike = (inf,),
    truncate: Truncated = "trace",
    psi: Psi = "scale",
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Estimate h̄_K(θ) of (3.5) for each K and θ, as Ks × thetas × runs × n. K = inf gives Cθ + b.

    The mean is over the environment's transitions, so with episodes it is divided by 1 − d(end).

    >>> import etdtheory as etd
    >>> settings = TraceSettings(steps=20_000, burn_in=100)
    >>> reweighted_update(etd.load("two-state"), settings, np.ones((1, 1))).mean().round(1).item()
    -3.4
    """
    runs, n = _Runs(problem, settings, threads, progress), problem.n_features
    bounds = _Bounds(Ks, sqrt(n) if psi == "scale" else 1)
    means = _room(len(bounds.places), len(thetas), settings.runs, n)

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        means[:, :, run] = bounds.truncated(totals.sums) / steps

    values = np.ascontiguousarray(runs.Phi @ np.transpose(thetas), float)
    measure = _measure(branching.UPDATES, bounds, psi == "clip", truncate == "trace", values=values)
    runs.make(measure, (len(thetas), n), [settings.steps], keep)
    return means


def reweighted_levels(
    problem: Problem,
    settings: TraceSettings,
    levels: ArrayLike,
    trace: Literal["F", "H", "e"] = "F",
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Levels:
    """Estimate how often F, or the length of e, is above each level, far past what runs meet.

    H is the trace e of a feature that is 1 everywhere.

    >>> import etdtheory as etd
    >>> found = reweighted_levels(etd.load("baird"), TraceSettings(steps=20_000), [1e100])
    >>> np.log10(found.chance.mean()).round().item()
    -101.0
    """
    runs = _Runs(problem, settings, threads, progress)
    if trace == "F":  # F does not depend on λ, and H is F where λ = 0.
        runs.rates["lambda_"] = 0
    bounds = _Bounds(np.append(levels, inf), 1)
    chance, below = np.empty((2, len(bounds.places), settings.runs))

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        whole, cut = (each[:, 0, 0] / steps for each in bounds.parts(totals.sums))
        chance[:, run], below[:, run] = cut / bounds.given, whole

    runs.make(
        _measure(branching.LEVELS, bounds, False, trace == "e"), (1, 1), [settings.steps], keep
    )
    return Levels(chance[:-1], below[:-1], below[-1])


def reweighted_ages(
    problem: Problem,
    settings: TraceSettings,
    ages: ArrayLike,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Estimate the means of F and H over their terms of at most each age, as ages × runs × 2.

    These are also E[F_t] and E[H_t] at t = age, from a stationary state and the usual first traces.
    H is e with φ ≡ 1. Branches stop at the last age, so the traces need not fade.

    >>> import etdtheory as etd
    >>> found = reweighted_ages(etd.load("two-state"), TraceSettings(steps=20_000), [1, 200])
    >>> found[..., 0].mean(axis=1).round(1).tolist()
    [1.9, 10.0]
    """
    runs, bounds = _Runs(problem, settings, threads, progress), _Bounds(ages, 1)
    means = _room(len(bounds.places), settings.runs, 2)

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        means[:, run] = bounds.parts(totals.sums)[0][:, 0] / steps

    measure, longest = _measure(branching.AGES, bounds, False, False), int(bounds.sorted[-1]) + 1
    runs.make(measure, (1, 2), [settings.steps], keep, longest)
    return means


class _Bounds:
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


class _Runs:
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
    ) -> Coverage:
        """At each mark, `keep` gets the run, the record, the totals, the steps and the restarts."""
        problem, settings, N = self.problem, self.settings, self.problem.n_states
        behavior, target = sampler_of(problem), target_sampler_of(problem)
        noisy = measure.kind == branching.UPDATES and not measure.on_trace
        deviations = target.reward_sd if noisy and target.reward_sd is not None else np.empty(0)
        sampler = target.rows, target.table, np.array(deviations), ziggurat()
        tables = Tables(*sampler, self.rates, _in_blocks(self.Phi), longest or _LONGEST_BRANCH)
        plain = measure.kind in (branching.MATRICES, branching.FLOWS) and not measure.bounds.size
        grow = branching.branch_kernel(measure.kind if plain else None)
        blocks = -(-problem.n_features // WIDTH)
        start = None if settings.start is None else problem.index(settings.start)
        burn_in, counts = settings.burn_in, []
        least_chance = min(FEWEST_BRANCHES / (settings.steps - burn_in), 1)
        cuts = np.union1d(np.arange(0, settings.steps, _STRETCH), [burn_in, *marks])[1:].tolist()
        kinds, n = (len(measure.bounds) + 1, 2, shape[0]), shape[1]
        _require_room(*kinds, n)
        records = {int(mark): record for record, mark in enumerate(marks)}

        def work(batch: range) -> Tally:
            roots, met, runs = (np.zeros(size, np.int64) for size in (N, len(target.table), N))
            counts.append((roots, met, runs))
            keys = run_keys(settings.seed, BRANCHES, batch)
            for run, key in zip(batch, keys, strict=True):
                walk = Walk(behavior, settings.seed, range(run, run + 1), start)
                sums = zero_blocks(*kinds, -(-n // WIDTH))
                flows = np.zeros((4, N if measure.kind == branching.FLOWS else 0))
                totals = Totals(sums, flows, np.zeros(N), roots, met)
                before, skipped = met.copy(), 0
                memory = np.zeros(1, branching.PROGRESS), *zero_blocks(2, blocks)
                for end in cuts:
                    first, stretch = walk.step, walk.take(end - walk.step)
                    ended = grow(
                        tables, measure, totals, stretch, first, burn_in, least_chance, key, *memory
                    )
                    if not ended:
                        raise NoAnswer(
                            f"A reweighted run followed the target for {_LONGEST_BRANCH:,} "
                            "steps, and its traces had not faded. Lower γ, or check Assumption 2.1."
                        )
                    if end == burn_in:
                        skipped = int(walk.episodes[0])
                    if end in records:
                        with np.errstate(all="ignore"):  # Overflow shows in the result.
                            restarts = int(walk.episodes[0]) - skipped
                            found = totals._replace(sums=unblocked(sums, n))
                            keep(run, records[end], found, end - burn_in, restarts)
                    yield end - first
                runs += np.bincount(problem.outcome_state[met > before], minlength=N) > 0

        batches = split(range(settings.runs), self.threads)
        in_threads(work, batches, self.threads, self.progress, settings.runs * settings.steps)
        return Coverage(*(np.sum(each, axis=0) for each in zip(*counts, strict=True)))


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


def _measure(
    kind: int,
    bounds: _Bounds,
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


def _room(*shape: int) -> Floats:
    _require_room(*shape)
    return np.zeros(shape)


def _require_room(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MOST_RECORDED:
        raise ProblemError("These reweighted runs would take over 8 GiB. Use fewer runs or bounds.")
