"""Measurements of the traces (e, F), for Section 2.4 and Appendix A."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.doubts import (
    AMPLE,
    Cause,
    heavy_tails,
    rare_traces,
    slow_chain,
    unless_enough,
)
from etdtheory.comparison.theorems import branches
from etdtheory.comparison.theorems.gathering import affordable_marks, gather, sums
from etdtheory.comparison.theorems.measurements import (
    SMALL,
    STEP,
    Curve,
    Measurement,
    no_growth,
    rare,
    vanishing,
)
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Traces, TraceSettings
from etdtheory.theory import graphs

_GROUPS = 8
_MOST_KEPT = 2**21
"""This bounds K times the runs, since their last steps are stored."""


def _scaled(e: Floats, F: Floats, units: tuple[float, float]) -> Floats:
    return np.concatenate([e / units[1], F[..., None] / units[0]], axis=-1)


def _sizes(piece: Traces, rows: slice, units: tuple[float, float]) -> Floats:
    e = piece.e[rows] / units[1]
    return np.sqrt(np.einsum("trj,trj->tr", e, e) + (piece.F[rows] / units[0]) ** 2)


def one_law(setup: Setup) -> Iterator[Measurement]:
    """Weak convergence, tried with bounded continuous functions on groups of (S, A).

    Traces that escape to infinity look alike from any start. So one start's law is taken earlier
    than the other's, and two of the functions keep turning as the traces grow.
    """
    problem, (unit, length) = setup.problem, setup.trace_units
    marks = affordable_marks(setup, cost=50)
    group = problem.outcome_choice.astype(np.intp) * _GROUPS // len(problem.choice_state)
    wave = np.random.default_rng(setup.experiment.seed).normal(size=problem.n_features) / length

    def summed(piece: Traces, rows: slice) -> Floats:
        runs, along, F = piece.F.shape[1], piece.e[rows] @ wave, piece.F[rows] / unit
        cells = (group[piece.outcomes[rows]] + _GROUPS * np.arange(runs)).ravel()
        turn = np.log1p(F + np.abs(along)).astype(np.float32)
        tests = np.ones_like(F), 1 / (1 + F), along / (1 + abs(along)), np.sin(turn), np.cos(turn)
        totals = [np.bincount(cells, test.ravel(), runs * _GROUPS) for test in tests]
        return np.stack(totals, axis=-1, dtype=float).reshape(runs, _GROUPS, len(tests))

    def laws(times: Indices, share: float, begin: TraceSettings) -> Floats:
        return sums(setup, times, summed, begin, share).cumsum(axis=1) / times[:, None, None]

    classes = graphs.closed_under(problem, problem.behavior)
    states = np.setdiff1d(np.concatenate(classes), [problem.end or -1], assume_unique=True)
    first, last, seed = problem.states[states[0]], problem.states[states[-1]], setup.experiment.seed
    near = laws(marks // 4, 0.2, replace(setup.usual_traces, start=first))
    far = laws(marks, 0.8, replace(setup.far_traces, start=last, seed=seed + 1))
    curve = Curve.of_means(STEP, marks, np.abs(near - far).sum(axis=2).max(axis=-1) / 2)
    quantity = (
        "gap between the laws of (S, A, e, F) up to t/4 from one start, and to t from another"
    )
    yield vanishing(quantity, curve, SMALL, slow_chain(setup.scales, marks[-2]))


def bounded_in_mean(setup: Setup) -> Iterator[Measurement]:
    if setup.reweights:
        yield from branches.bounded_in_mean(setup)
        return
    marks, units = affordable_marks(setup, cost=20), setup.trace_units
    begin = setup.usual_traces
    totals = sums(setup, marks, lambda piece, rows: _sizes(piece, rows, units).sum(axis=0), begin)
    means = totals / np.diff(marks, prepend=0)
    quantity = "power of t with which the mean of |(e, F)| grows"
    yield no_growth(quantity, marks, means, rare_traces(setup.scales, marks[-3], setup.runs))


def uniformly_integrable(setup: Setup) -> Iterator[Measurement]:
    """Longer runs try higher levels, but a trace that grows by 1 a step still passes them all."""
    if setup.reweights and branches.can_end(setup):
        yield from branches.uniformly_integrable(setup)
        return
    marks, units, scales = affordable_marks(setup, cost=30), setup.trace_units, setup.scales
    levels = np.geomspace(1, marks[-1] / 64, 5).round()

    def summed(piece: Traces, rows: slice) -> Floats:
        sizes = _sizes(piece, rows, units)
        return np.stack([sizes.sum(axis=0, where=~(sizes <= x)) for x in (-1, *levels)], axis=1)

    totals = sums(setup, marks, summed, setup.usual_traces)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(totals[..., 1:] / np.maximum(totals[..., :1], 1e-300), nan=1)
    worst = shares.mean(axis=0).argmax(axis=0)
    curve = Curve.of_means("level", levels, shares[:, worst, np.arange(len(levels))])
    doubts = (
        branches.doubts(setup) if setup.reweights else rare_traces(scales, marks[-2], setup.runs)
    )
    if scales is not None:  # By Markov's inequality, so high a level leaves under SMALL above it.
        needed = 2 * max(scales.level, scales.memory) / SMALL
        doubts += unless_enough(Cause.LOW_LEVEL, levels[-1], needed, voids_a_pass=False)
    quantity = "share of the mean of |(e, F)| above a level, at the worst time"
    yield vanishing(quantity, curve, SMALL, doubts)


def forgetting(setup: Setup) -> Iterator[Measurement]:
    """The same seed gives the same trajectory, whatever the first traces."""
    last, units = affordable_marks(setup, cost=80, least=16)[-1], setup.trace_units
    times = np.append(0, np.geomspace(1, last, 5).round().astype(int))

    def at_times(piece: Traces, rows: slice) -> Floats:
        chosen = np.isin(piece.steps[rows], times)
        return _scaled(piece.e[rows][chosen], piece.F[rows][chosen], units).sum(axis=0)

    starts = setup.usual_traces, setup.far_traces
    near, far = (sums(setup, times + 1, at_times, begin, 0.5) for begin in starts)
    with np.errstate(all="ignore"):
        gaps = np.linalg.norm(near - far, axis=-1)
    # Single paths can forget long before the mean does, so a pass counts at any length.
    needed = 0 if setup.scales is None else 4 * AMPLE * setup.scales.memory
    doubts = unless_enough(Cause.LONG_MEMORY, last, needed, voids_a_pass=False)
    quantity = "chance that 0.1% of a change in (e₀, F₀) is left at step t"
    yield rare(quantity, STEP, times[1:], ~(gaps[:, 1:] <= 1e-3 * gaps[:, :1]), doubts)


class _Recent:
    """The states, ratios and F of `length` steps, up to each run's own end, and then its e."""

    def __init__(self, ends: Indices, length: int, n: int) -> None:
        self.first, self.ends = ends - length + 1, ends
        self.kept, self.e = np.zeros((len(ends), 3, length)), np.zeros((len(ends), n))

    def add(self, piece: Traces) -> None:
        steps = piece.steps[:, None]
        t, run = np.nonzero((self.first <= steps) & (steps <= self.ends))
        values = [each[t, run] for each in (piece.states, piece.carried, piece.F)]
        self.kept[run, :, piece.steps[t] - self.first[run]] = np.transpose(values)
        t, run = np.nonzero(steps == self.ends)
        self.e[run] = piece.e[t, run]

    def rows(self) -> Floats:
        return np.hstack([self.kept.reshape(len(self.e), -1), self.e])


def _doublings(steps: int) -> int:
    return int(np.log2(max(steps, 256)))


def short_memory(setup: Setup) -> Iterator[Measurement]:
    """Proposition A.3: the sums that define F and e, cut to K + 1 terms, against the full ones."""
    if setup.reweights:
        yield from branches.short_memory(setup)
        return
    problem, weights, units = setup.problem, setup.analysis.weights, setup.trace_units
    if not weights.algorithm.uses_ratios:
        raise weights.algorithm.unsupported("traces that look back 2K steps")
    most = _doublings(min(setup.budget // 1000, _MOST_KEPT) // setup.runs)
    doublings = np.linspace(1, most, 5).round().astype(int)
    Ks = 2**doublings - 1
    length, n = 2 * int(Ks[-1]) + 1, problem.n_features
    # At one time for all, a periodic chain would show only one of its phases.
    rng = np.random.default_rng(setup.experiment.seed)
    rows = gather(
        setup,
        lambda runs: _Recent(rng.integers(4 * length, 5 * length, runs), length, n),
        setup.experiment.traces(5 * length, setup.runs),
        skip=3 * length,
    )
    visited, ratios, F = rows[:, :-n].reshape(-1, 3, length).swapaxes(0, 1)
    states = visited.astype(np.intp)
    interest, lambda_ = weights.interest.floats[states], problem.lambda_.floats[states]
    before = np.roll(ratios, 1, axis=1)
    carry = lambda_ * problem.gamma.floats[states] * before
    misses = []
    with np.errstate(all="ignore"):
        full = _scaled(rows[:, -n:], F[:, -1], units)
        for K, count in zip(Ks, doublings, strict=True):
            short_F, follow = interest, weights.decay.floats[states] * before
            for terms in 2 ** np.arange(count):
                short_F = short_F + follow * np.roll(short_F, terms, axis=1)
                follow = follow * np.roll(follow, terms, axis=1)
            M = (lambda_ * interest + (1 - lambda_) * short_F)[:, -K - 1 :]
            kept = np.c_[np.cumprod(carry[:, : -K - 1 : -1], axis=1)[:, ::-1], np.ones(len(M))]
            places = np.repeat(np.arange(len(M)), K + 1), states[:, -K - 1 :].ravel()
            visits = sparse.csr_array(((M * kept).ravel(), places), (len(M), problem.n_states))
            short = _scaled((visits @ problem.features.floats).toarray(), short_F[:, -1], units)
            misses.append(np.linalg.norm(full - short, axis=1))
        if not (size := np.linalg.norm(full, axis=1).mean()):
            raise NoAnswer("The traces were 0 in every run, so there is nothing to approximate.")
        curve = Curve.of_means("K", Ks, np.transpose(misses) / size)
    doubts = heavy_tails(setup.scales)
    if setup.scales is not None:  # What is older than K steps may come from paths no run takes.
        needed, storable = 4 * setup.scales.memory, 2 ** _doublings(_MOST_KEPT // setup.runs) - 1
        doubts += unless_enough(Cause.LONG_MEMORY, Ks[-1], needed)
        doubts += unless_enough(Cause.TOO_MUCH_TO_STORE, storable, needed)
    yield vanishing("relative error of traces that look back 2K steps", curve, SMALL, doubts)
