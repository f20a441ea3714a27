"""Measurements of the traces (e, F), for Section 2.4 and Appendix A."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.answer import UNDECIDED
from etdtheory.comparison.doubts import AMPLE, Cause, rare_traces, slow_chain, unless_enough
from etdtheory.comparison.theorems.gathering import affordable_marks, sums
from etdtheory.comparison.theorems.measurements import SMALL, Curve, Measurement, rare, vanishing
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.simulator import Traces, TraceSettings
from etdtheory.theory import graphs

STEP = "step t"
_GROUPS = 8
_NO_GROWTH = 0.1
"""A power of t under this counts as 0."""


def scaled(e: Floats, F: Floats, units: tuple[float, float]) -> Floats:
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

    classes = graphs.closed_classes(problem.graph(problem.behavior))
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
    marks, units = affordable_marks(setup, cost=20), setup.trace_units
    begin = setup.usual_traces
    totals = sums(setup, marks, lambda piece, rows: _sizes(piece, rows, units).sum(axis=0), begin)
    means = totals / np.diff(marks, prepend=0)
    with np.errstate(all="ignore"):
        powers = np.log(means[:, 1:] / means[:, :-1]) / np.log(4)
    curve = Curve.of_means(STEP, marks[1:], powers, least=-np.inf)
    quantity = "power of t with which the mean of |(e, F)| grows"
    measurement = vanishing(
        quantity, curve, _NO_GROWTH, rare_traces(setup.scales, marks[-3], setup.runs)
    )
    # A run whose traces are still 0, or have overflowed, gives no power.
    yield (
        measurement if np.isfinite(powers[:, -1]).all() else replace(measurement, passes=UNDECIDED)
    )


def uniformly_integrable(setup: Setup) -> Iterator[Measurement]:
    """Longer runs try higher levels, but a trace that grows by 1 a step still passes them all."""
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
    doubts = rare_traces(scales, marks[-2], setup.runs)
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
        return scaled(piece.e[rows][chosen], piece.F[rows][chosen], units).sum(axis=0)

    starts = setup.usual_traces, setup.far_traces
    near, far = (sums(setup, times + 1, at_times, begin, 0.5) for begin in starts)
    with np.errstate(all="ignore"):
        gaps = np.linalg.norm(near - far, axis=-1)
    # Single paths can forget long before the mean does, so a pass counts at any length.
    needed = 0 if setup.scales is None else 4 * AMPLE * setup.scales.memory
    doubts = unless_enough(Cause.LONG_MEMORY, last, needed, voids_a_pass=False)
    quantity = "chance that 0.1% of a change in (e₀, F₀) is left at step t"
    yield rare(quantity, STEP, times[1:], ~(gaps[:, 1:] <= 1e-3 * gaps[:, :1]), doubts)
