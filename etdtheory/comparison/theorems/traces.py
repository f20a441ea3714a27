"""Measurements of the traces (e, F), for Section 2.4 and Appendix A."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.estimates import Estimate
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.measurement import Curve, Measurement, Support, vanishing
from etdtheory.errors import NoAnswer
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


def _unit(bench: Bench) -> float:
    """The largest size of (e, F) at the first step."""
    longest = bench.problem.features.floats.power(2).sum(axis=1).max()
    return float(bench.analysis.algorithm.interest.floats.max() * np.sqrt(1 + longest))


def _sizes(piece: Steps, rows: slice) -> Floats:
    return np.sqrt(np.einsum("trj,trj->tr", piece.e[rows], piece.e[rows]) + piece.F[rows] ** 2)


def _far_start(bench: Bench) -> dict[str, Any]:
    n, size = bench.problem.n_features, 100 * _unit(bench)
    return {"F0": size, "e0": np.full(n, size / np.sqrt(n))}


def one_law(bench: Bench) -> Iterator[Measurement]:
    """Weak convergence, tried with bounded continuous functions on groups of (S, A)."""
    problem, unit, marks = bench.problem, _unit(bench), _marks(bench, cost=40)
    group = problem.outcome_choice.astype(np.intp) * _GROUPS // len(problem.choice_state)
    wave = np.random.default_rng(bench.seed).normal(size=problem.n_features) / unit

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
            with np.errstate(all="ignore"):
                misses = np.array([[np.linalg.norm(mean - truth) for mean in run] for run in means])
            size = np.linalg.norm(truth) or np.linalg.norm(analysis.C) or 1
            curve = Curve.of_means(_STEP, marks, misses / size)
            yield vanishing(f"relative distance of the running mean of {name}", curve, SMALL)


def bounded_in_mean(bench: Bench) -> Iterator[Measurement]:
    marks = _marks(bench, cost=20)
    sums = _sums(bench, marks, lambda piece, rows: _sizes(piece, rows).sum(axis=0))
    means = sums / np.diff(marks, prepend=0)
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
    yield Measurement("mean of |(e, F)|", verdict, reason, Curve.of_means(_STEP, marks, means))


def uniformly_integrable(bench: Bench) -> Iterator[Measurement]:
    marks, levels = _marks(bench, cost=30), _unit(bench) * 4.0 ** np.arange(5)

    def summed(piece: Steps, rows: slice) -> Floats:
        sizes = _sizes(piece, rows)
        return np.stack([sizes.sum(axis=0, where=~(sizes <= level)) for level in (-1, *levels)], 1)

    sums = _sums(bench, marks, summed)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(sums[..., 1:] / np.maximum(sums[..., :1], 1e-300), nan=1)
    worst = shares.mean(axis=0).argmax(axis=0)
    curve = Curve.of_means("level", levels, shares[:, worst, np.arange(len(levels))])
    yield vanishing("share of the mean of |(e, F)| above a level, at the worst time", curve, SMALL)


def forgetting(bench: Bench) -> Iterator[Measurement]:
    """The same seed gives the same trajectory, whatever the first traces."""
    times = np.append(0, 8 ** np.arange(5))

    def at_times(piece: Steps, rows: slice) -> Floats:
        chosen = np.isin(piece.steps[rows], times)
        return np.dstack([piece.e[rows][chosen], piece.F[rows][chosen]]).sum(axis=0)

    near, far = (_sums(bench, times + 1, at_times, **start) for start in ({}, _far_start(bench)))
    with np.errstate(all="ignore"):
        gaps = np.linalg.norm(near - far, axis=-1)
    curve = Curve.of_shares(_STEP, times[1:], ~(gaps[:, 1:] <= 1e-3 * gaps[:, :1]))
    yield vanishing("chance that 0.1% of a change in (e₀, F₀) is left at step t", curve, 0.1)


class Recent:
    """The states, ratios and F of a short stretch, and then its last e."""

    def __init__(self) -> None:
        self.kept: list[Floats] = []

    def add(self, piece: Steps) -> None:
        self.kept.append(np.stack([piece.states, piece.ratios, piece.F]).transpose(2, 0, 1))
        self.e = piece.e[-1]

    def rows(self) -> Floats:
        return np.hstack([np.concatenate(self.kept, axis=2).reshape(len(self.e), -1), self.e])


def short_memory(bench: Bench) -> Iterator[Measurement]:
    """The sums that define F and e, each cut to K + 1 terms, against the full traces."""
    problem, algorithm, Ks = bench.problem, bench.analysis.algorithm, 4 ** np.arange(5)
    length, n = 2 * int(Ks[-1]) + 1, problem.n_features
    rows = bench.gather(lambda _: Recent(), stepsize=1e-150, skip=4 * length, steps=5 * length)
    visited, ratios, F = rows[:, :-n].reshape(-1, 3, length).swapaxes(0, 1)
    states, full = visited.astype(np.intp), np.c_[rows[:, -n:], F[:, -1]]
    interest, lambda_ = algorithm.interest.floats[states], problem.lambda_.floats[states]
    before = np.roll(ratios, 1, axis=1)
    follow = algorithm.decay.floats[states] * before
    carry = lambda_ * problem.gamma.floats[states] * before
    misses = []
    with np.errstate(all="ignore"):
        for K in Ks:
            short_F = interest
            for _ in range(K):
                short_F = interest + follow * np.roll(short_F, 1, axis=1)
            M = (lambda_ * interest + (1 - lambda_) * short_F)[:, -K - 1 :]
            kept = np.c_[np.cumprod(carry[:, : -K - 1 : -1], axis=1)[:, ::-1], np.ones(len(M))]
            places = np.repeat(np.arange(len(M)), K + 1), states[:, -K - 1 :].ravel()
            visits = sparse.csr_array(((M * kept).ravel(), places), (len(M), problem.n_states))
            short = np.c_[(visits @ problem.features.floats).toarray(), short_F[:, -1]]
            misses.append(np.linalg.norm(full - short, axis=1))
        if not (size := np.linalg.norm(full, axis=1).mean()):
            raise NoAnswer("The traces were 0 in every run, so there is nothing to approximate.")
        curve = Curve.of_means("K", Ks, np.transpose(misses) / size)
    yield vanishing("relative error of traces that look back 2K steps", curve, SMALL)
