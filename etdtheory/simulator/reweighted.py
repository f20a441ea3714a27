"""Reweighted runs, which measure means of the traces with finite variance whatever their tails.

Each is an ordinary run, with the trajectory that `simulate` has for that seed, from whose steps
short branches follow the target policy (see `kernel.branching`). `steps` counts the ordinary steps,
and the branches add up to about three times as many. Nothing here comes from the theory.

Every function returns one independent estimate for each run, and takes any number of bounds for
the price of one. The variance does not grow with the bound. Rare rewards are not cured, nor are
states that neither a run nor a branch reaches: `Coverage` says what was met. The runs should forget
their start within `burn_in`. Beyond the paper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.branching_runs import Bounds, BranchingRuns, Coverage, measure_of, room
from etdtheory.simulator.kernel.branch_sums import AGES, FLOWS, LEVELS, MATRICES, UPDATES, Totals
from etdtheory.simulator.kernel.branching import BRANCH_STEPS
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.look_ahead import LookAhead
from etdtheory.simulator.settings import Psi, TraceSettings, Truncated

_CACHED_SUMS, _MOST_SUMS = 2**14, 2**24
"""In states × features × levels, for one run."""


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
    runs = BranchingRuns(problem, settings, threads, progress)
    Phi, (N, n) = runs.Phi, runs.Phi.shape
    marks = [settings.steps] if marks is None else marks
    bounds = Bounds(Ks, sqrt(n) if psi == "scale" else 1)
    by_state = _sums_by_state(Phi, len(bounds.sorted) + 1, settings, len(marks))
    right = Phi if along is None else sparse.csr_array(Phi @ along)
    readout = sparse.eye_array(N, format="csr") if by_state else right
    across = right.T.toarray() if by_state else np.empty(0)
    k, groups = right.shape[1], np.arange(N) if groups is None else groups
    means = room(len(bounds.places), settings.runs, len(marks), k + 1, n)
    emphasis = room(settings.runs, len(marks), groups.max() + 1) if with_emphasis else None

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        sums = _by_feature(totals.sums, across) if by_state else totals.sums
        means[:, run, record] = bounds.truncated(sums) / (steps + restarts)
        if emphasis is not None:
            M = totals.emphasis.copy()
            if (end := problem.end) is not None:  # There F, and so M, is the interest.
                M[end] = runs.rates["interest"][end] * restarts
            emphasis[run, record] = np.bincount(groups, M[: len(groups)]) / (steps + restarts)

    is_dense = 2 * readout.nnz > N * readout.shape[1]
    rows, values = (None, readout.toarray()) if is_dense else (readout, None)
    measure = measure_of(MATRICES, bounds, psi == "clip", True, rows, values)
    coverage = runs.make(
        measure, (readout.shape[1] + 1, n), marks, keep, with_emphasis=with_emphasis
    )
    return Matrices(means[..., :k, :].swapaxes(-1, -2), means[..., k, :], emphasis, coverage)


def _sums_by_state(
    Phi: sparse.csr_array, levels: int, settings: TraceSettings, records: int
) -> bool:
    """Whether to sum e by state, and multiply by Φ once for each record.

    A step then takes one pass over e, and not one for each entry of φ. Sums that outgrow the cache
    pay only if rows are long, and if there are more steps to add than sums to multiply.
    """
    (N, n), steps = Phi.shape, BRANCH_STEPS * (settings.steps - settings.burn_in)
    is_quicker = Phi.nnz > (N if N * n * levels <= _CACHED_SUMS else 8 * N)
    return is_quicker and N * n * levels <= _MOST_SUMS and N * levels * records <= 4 * steps


def _by_feature(sums: Floats, across: Floats) -> Floats:
    """Turn the columns for states into columns for features. The last one, for b, stays."""
    found = np.zeros((*sums.shape[:2], len(across) + 1, sums.shape[3]))
    for kind in np.ndindex(sums.shape[:2]):
        if sums[kind].any():  # Light tails leave most levels empty.
            found[kind] = np.vstack([across @ sums[kind][:-1], sums[kind][-1]])
    return found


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
    runs = BranchingRuns(problem, settings, threads, progress)
    ahead, (N, n) = LookAhead(runs.problem, runs.rates), runs.Phi.shape
    C, b = room(settings.runs, len(marks), n, n), room(settings.runs, len(marks), n)
    m = room(settings.runs, len(marks), N) if with_emphasis else None

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        C[run, record], b[run, record], emphasis = ahead.means(totals, restarts)
        if m is not None:
            m[run, record] = emphasis

    measure = measure_of(FLOWS, Bounds(inf, 1), False, True)
    runs.make(measure, (N, n), marks, keep, with_emphasis=True)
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
    runs, n = BranchingRuns(problem, settings, threads, progress), problem.n_features
    bounds = Bounds(Ks, sqrt(n) if psi == "scale" else 1)
    means = room(len(bounds.places), len(thetas), settings.runs, n)

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        means[:, :, run] = bounds.truncated(totals.sums) / steps

    values = np.ascontiguousarray(runs.Phi @ np.transpose(thetas), float)
    measure = measure_of(UPDATES, bounds, psi == "clip", truncate == "trace", values=values)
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
    runs = BranchingRuns(problem, settings, threads, progress)
    if trace == "F":  # F does not depend on λ, and H is F where λ = 0.
        runs.rates["lambda_"] = 0
    bounds = Bounds(np.append(levels, inf), 1)
    chance, below = np.empty((2, len(bounds.places), settings.runs))

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        whole, cut = (each[:, 0, 0] / steps for each in bounds.parts(totals.sums))
        chance[:, run], below[:, run] = cut / bounds.given, whole

    runs.make(measure_of(LEVELS, bounds, False, trace == "e"), (1, 1), [settings.steps], keep)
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
    runs, bounds = BranchingRuns(problem, settings, threads, progress), Bounds(ages, 1)
    means = room(len(bounds.places), settings.runs, 2)

    def keep(run: int, record: int, totals: Totals, steps: int, restarts: int) -> None:
        means[:, run] = bounds.parts(totals.sums)[0][:, 0] / steps

    measure, longest = measure_of(AGES, bounds, False, False), int(bounds.sorted[-1]) + 1
    runs.make(measure, (1, 2), [settings.steps], keep, longest)
    return means
