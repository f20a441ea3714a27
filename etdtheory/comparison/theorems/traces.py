"""Measurements of the traces (e, F), for Section 2.4 and Appendix A."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.estimates import Estimate
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.measurement import Curve, Measurement, Support, vanishing
from etdtheory.simulator import Steps, least_squares
from etdtheory.theory import graphs

SMALL = 0.05
"""A relative error or a share under this counts as near 0."""

_STEP = "step t"
_GROUPS = 8


class Sums:
    """Sums of a function of the step, over the steps between one mark and the next."""

    def __init__(self, marks: Indices, summed: Callable[[Steps, slice], Floats]):
        self.marks, self.summed = marks, summed
        self.sums: list[Any] = [0.0] * len(marks)

    def add(self, piece: Steps) -> None:
        ends = np.searchsorted(piece.steps, self.marks)
        for k, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if end > begin:
                self.sums[k] = self.sums[k] + self.summed(piece, slice(begin, end))

    def rows(self) -> Floats:
        return np.stack(self.sums, axis=1)


def _sums(
    bench: Bench, marks: Indices, summed: Callable[[Steps, slice], Floats], **settings: Any
) -> Floats:
    """Runs × marks × whatever is summed. The traces do not depend on θ, so it is held still."""
    settings |= {"stepsize": 1e-150, "steps": int(marks[-1])}
    return bench.gather(lambda _: Sums(marks, summed), **settings)


def _marks(bench: Bench, cost: int, least: int = 64) -> Indices:
    """Five times, each four times the last, for a statistic that costs so many steps a step."""
    return max(bench.budget // (cost * bench.runs * 4**4), least) * 4 ** np.arange(5)


def trace_units(bench: Bench) -> tuple[float, float]:
    """The largest first F, and the length of the longest first e. Traces are measured in these.

    In a common unit, the scale of the features would decide which of the two is seen at all.
    """
    interest = float(bench.analysis.algorithm.interest.floats.max())
    longest = bench.problem.features.floats.power(2).sum(axis=1).max()
    return interest, interest * float(np.sqrt(longest) or 1)


def scaled(e: Floats, F: Floats, units: tuple[float, float]) -> Floats:
    return np.concatenate([e / units[1], F[..., None] / units[0]], axis=-1)


def _sizes(piece: Steps, rows: slice, units: tuple[float, float]) -> Floats:
    e = piece.e[rows] / units[1]
    return np.sqrt(np.einsum("trj,trj->tr", e, e) + (piece.F[rows] / units[0]) ** 2)


def _far_start(bench: Bench) -> dict[str, Any]:
    n, (F, e) = bench.problem.n_features, trace_units(bench)
    return {"F0": 100 * F, "e0": np.full(n, 100 * e / np.sqrt(n))}


def _unless_unseen(found: Measurement, bench: Bench, mean_F: float, least: float) -> Measurement:
    """Runs that have met too little of the known mean of F say nothing of the rest of it."""
    if found.verdict != "supported" or bench.analysis.emphasis is None:
        return found
    met = mean_F / bench.analysis.model.f.floats().sum()
    if met >= least:
        return found
    reason = f"{found.reason}, but the runs have met only {met:.0%} of the known mean of F"
    return replace(found, verdict="inconclusive", reason=reason)


def one_law(bench: Bench) -> Iterator[Measurement]:
    """Weak convergence, tried with bounded continuous functions on groups of (S, A)."""
    problem, (unit, length), marks = bench.problem, trace_units(bench), _marks(bench, cost=40)
    group = problem.outcome_choice.astype(np.intp) * _GROUPS // len(problem.choice_state)
    wave = np.random.default_rng(bench.seed).normal(size=problem.n_features) / length

    def summed(piece: Steps, rows: slice) -> Floats:
        runs, along = piece.F.shape[1], piece.e[rows] @ wave
        cells = (group[piece.outcomes[rows]] + _GROUPS * np.arange(runs)).ravel()
        tests = np.ones_like(along), unit / (unit + piece.F[rows]), along / (1 + np.abs(along))
        totals = [np.bincount(cells, test.ravel(), runs * _GROUPS) for test in tests]
        return np.stack(totals, axis=-1, dtype=float).reshape(runs, _GROUPS, len(tests))

    classes = graphs.closed_classes(problem.graph(problem.behavior))
    here, there = int(classes[0][0]), int(classes[-1][-1])
    near = _sums(bench, marks, summed, start=here)
    far = _sums(bench, marks, summed, start=there, seed=bench.seed + 1, **_far_start(bench))
    gaps = np.abs(np.cumsum(near - far, axis=1)).sum(axis=2).max(axis=-1) / (2 * marks)
    quantity = "gap between the empirical laws of (S, A, e, F) from two starts"
    yield vanishing(quantity, Curve.of_means(_STEP, marks, gaps), SMALL)


def running_means(bench: Bench) -> Iterator[Measurement]:
    analysis, Phi = bench.analysis, bench.problem.features.floats
    # A step adds the trace to a column of C for each feature that is not 0.
    marks = _marks(bench, cost=15 + Phi.nnz // Phi.shape[0] // 2, least=4)
    if analysis.C is None:
        analysis.require_dynamics()
    found = least_squares(
        bench.problem,
        steps=int(marks[-1]),
        record=marks.tolist(),
        threads=bench.threads,
        progress=bench.progress,
        **bench.trace_settings | _far_start(bench),
    )
    for name, means, truth in [
        ("eρ(γ′φ′ − φ)ᵀ from C", found.running_C, analysis.C),
        ("eρR from b", found.running_b, analysis.b),
        ("M·1{S = s} from m(s)", found.running_emphasis, analysis.emphasis),
    ]:
        if means is not None:
            size = linalg.norm(truth.ravel()) or linalg.norm(analysis.C.ravel()) or 1
            with np.errstate(all="ignore"):
                misses = [[np.linalg.norm((mean - truth) / size) for mean in run] for run in means]
            curve = Curve.of_means(_STEP, marks, np.array(misses))
            yield vanishing(f"relative distance of the running mean of {name}", curve, SMALL)


def bounded_in_mean(bench: Bench) -> Iterator[Measurement]:
    marks, units = _marks(bench, cost=20), trace_units(bench)

    def summed(piece: Steps, rows: slice) -> Floats:
        return np.c_[_sizes(piece, rows, units).sum(axis=0), piece.F[rows].sum(axis=0)]

    means, F = np.moveaxis(_sums(bench, marks, summed), -1, 0) / np.diff(marks, prepend=0)
    with np.errstate(all="ignore"):
        growth = Estimate(np.log(means[:, -1] / means[:, -2]) / np.log(4))
        power, margin = float(growth.mean), growth.margin()
    verdict: Support = "not supported"
    if power + margin <= 0.1:
        verdict = "supported"
    elif power - margin <= 0.1:
        verdict = "inconclusive"
    found = f"{power:z.3f} ± {margin:.3f}"
    reason = f"at the end it grows like t to the power {found}; under 0.1 counts as 0"
    reason = reason if np.isfinite(power) else "it overflows, or is still 0"
    curve = Curve.of_means(_STEP, marks, means)
    measured = Measurement("mean of |(e, F)|", verdict, reason, curve)
    yield _unless_unseen(measured, bench, F[:, -1].mean(), least=0.5)


def uniformly_integrable(bench: Bench) -> Iterator[Measurement]:
    """Longer runs try higher levels, but a trace that grows by 1 a step still passes them all."""
    marks, units = _marks(bench, cost=30), trace_units(bench)
    levels = np.geomspace(1, marks[-1] / 64, 5).round()

    def summed(piece: Steps, rows: slice) -> Floats:
        sizes = _sizes(piece, rows, units)
        above = [sizes.sum(axis=0, where=~(sizes <= level)) for level in (-1, *levels)]
        return np.stack([*above, piece.F[rows].sum(axis=0)], 1)

    sums = _sums(bench, marks, summed)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(sums[..., 1:-1] / np.maximum(sums[..., :1], 1e-300), nan=1)
        mean_F = sums[:, -1, -1].mean() / (marks[-1] - marks[-2])
    worst = shares.mean(axis=0).argmax(axis=0)
    curve = Curve.of_means("level", levels, shares[:, worst, np.arange(len(levels))])
    quantity = "share of the mean of |(e, F)| above a level, at the worst time"
    yield _unless_unseen(vanishing(quantity, curve, SMALL), bench, mean_F, least=1 - SMALL)


def forgetting(bench: Bench) -> Iterator[Measurement]:
    """The same seed gives the same trajectory, whatever the first traces."""
    last, units = _marks(bench, cost=80, least=16)[-1], trace_units(bench)
    times = np.append(0, np.geomspace(1, last, 5).round().astype(int))

    def at_times(piece: Steps, rows: slice) -> Floats:
        chosen = np.isin(piece.steps[rows], times)
        return scaled(piece.e[rows][chosen], piece.F[rows][chosen], units).sum(axis=0)

    near, far = (_sums(bench, times + 1, at_times, **start) for start in ({}, _far_start(bench)))
    with np.errstate(all="ignore"):
        gaps = np.linalg.norm(near - far, axis=-1)
    curve = Curve.of_shares(_STEP, times[1:], ~(gaps[:, 1:] <= 1e-3 * gaps[:, :1]))
    yield vanishing("chance that 0.1% of a change in (e₀, F₀) is left at step t", curve, 0.1)
