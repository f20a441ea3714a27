"""Measurements from reweighted runs, for means of the traces that ordinary runs cannot meet.

They measure a mean over all trajectories, and say nothing of how long one run takes to show it.
The runs are pooled where the result is about one number, since no claim is made for each of them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from etdtheory.algebra.arithmetic import Array, Floats, Indices
from etdtheory.comparison.doubts import AMPLE, Cause, Doubt, slow_chain, unless_enough
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.theorems.measurements import (
    SMALL,
    Curve,
    Measurement,
    no_growth,
    vanishing,
)
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.simulator import reweighted_ages, reweighted_levels, reweighted_matrices
from etdtheory.theory.truncation.capped import LARGEST_K

_COST = 12
"""A step of a reweighted run, with its branches, costs about so many ordinary ones."""
_TINY = SMALL / 50
"""The levels go as far as should leave this share of a mean above them."""


def length(setup: Setup) -> int:
    """The steps of each run."""
    return max(setup.budget // (_COST * setup.runs), 1024)


def can_end(setup: Setup) -> bool:
    """Whether the budget allows branches as long as the traces' memory."""
    return setup.scales is not None and setup.scales.memory <= length(setup)


def doubts(setup: Setup, on_updates: bool = False) -> list[Doubt]:
    """Reweighting cures neither a slow chain, nor a rare interest, feature or reward."""
    if (scales := setup.scales) is None:
        return []
    steps, rarity = length(setup) // 4, scales.branch_rarity if on_updates else scales.root_rarity
    needed = AMPLE * rarity * scales.burst / setup.runs
    return slow_chain(scales, steps) or unless_enough(Cause.RARE_EVENTS, steps, needed)


def reweighted(measurement: Measurement) -> Measurement:
    return replace(measurement, is_reweighted=True)


def means_of_terms(
    setup: Setup, directions: Floats, groups: Indices
) -> tuple[Indices, Floats, Floats, Floats]:
    """Five times, and by then each run's estimates of C along the directions, b, and m by group."""
    marks = length(setup) // 4 ** np.arange(4, -1, -1)
    found = reweighted_matrices(
        setup.problem,
        setup.experiment.traces(int(marks[-1]), setup.runs),
        marks=marks.tolist(),
        with_emphasis=True,
        along=directions,
        groups=groups.astype(np.intp),
        threads=setup.experiment.threads,
        progress=setup.meter.part(1),
    )
    assert found.emphasis is not None
    return marks, found.C[0].mT.reshape(setup.runs, len(marks), -1), found.b[0], found.emphasis


def uniformly_integrable(setup: Setup) -> Iterator[Measurement]:
    """Each trace is held against its exact mean, so that mass which escapes to infinity shows.

    The mean of |e| has no formula, so H stands in for it.
    """
    model, steps = setup.analysis.model, length(setup) // 2
    settings = setup.experiment.traces(steps, setup.runs, burn_in=steps // 8)
    (unit, e_unit), (F_tail, e_tail) = setup.trace_units, setup.tails
    F_levels, e_levels = _levels(unit, F_tail), _levels(unit, e_tail, e_unit / unit or 1)
    # Where the features are small, H can be as large as F though e is not.
    H_levels = max(F_levels, e_levels, key=lambda each: (each[0][-1], len(each[1])))
    feature = np.zeros(setup.problem.n_states)
    feature[: setup.problem.end] = 1  # Like any feature, it is 0 between episodes.
    H = model.bootstrap.solve_transposed(model.m * model.arithmetic.constant(feature))
    traces: list[tuple[Literal["F", "H"], Array, tuple[Floats, list[Doubt]], str]] = [
        ("F", model.f, F_levels, ""),
        ("H", H, H_levels, ", where H·max|φ| bounds |e|"),
    ]
    for trace, means, (levels, low), meaning in traces:
        exact = means.floats()[: setup.problem.end].sum() / transition_share(setup.analysis)
        found = reweighted_levels(
            setup.problem,
            settings,
            levels,
            trace,
            threads=setup.experiment.threads,
            progress=setup.meter.part(0.5),
        )
        curve = Curve.of_pooled("level", levels, (1 - found.below.T / exact)[..., None])
        quantity = f"share of the exact E[{trace}] that is not found below a level{meaning}"
        yield reweighted(vanishing(quantity, curve, SMALL, doubts(setup) + low))


def _levels(unit: float, tail: Tail | None, scale: float = 1) -> tuple[Floats, list[Doubt]]:
    """Five levels, and the doubt if floats end before they are high enough. It is in logarithms.

    The tail is that of `scale` times the trace.
    """
    first, most = math.log10(unit), math.log10(LARGEST_K)

    def level_for(share: float) -> float | None:
        level = tail.log10_level_for(share) if tail else None
        return level and level - math.log10(scale)

    last = min(max(level_for(1 - _TINY) or most, first + 1) + 1, most)
    low = unless_enough(Cause.LOW_LEVEL, last, level_for(1 - SMALL / 2) or last, voids_a_pass=False)
    return 10 ** np.linspace(first, last, 5), low


def _by_age(setup: Setup) -> tuple[Floats, Floats]:
    """Six ages, and each run's mean of F + H over the terms up to each. H·max|φ| bounds |e|."""
    steps = length(setup)
    ages = np.geomspace(1, steps // 4, 6).round()
    found = reweighted_ages(
        setup.problem,
        setup.experiment.traces(steps, setup.runs),
        ages,
        threads=setup.experiment.threads,
        progress=setup.meter.part(1),
    )
    return ages, found.sum(axis=-1).T


def _too_young(setup: Setup, age: float) -> list[Doubt]:
    needed = 0 if setup.scales is None else 4 * setup.scales.memory
    return unless_enough(Cause.LONG_MEMORY, age, needed) or doubts(setup)


def bounded_in_mean(setup: Setup) -> Iterator[Measurement]:
    times, means = _by_age(setup)
    quantity = "power of t with which the mean of F + H grows, where H·max|φ| bounds |e|"
    yield reweighted(no_growth(quantity, times, means, _too_young(setup, times[-2])))


def short_memory(setup: Setup) -> Iterator[Measurement]:
    """Traces that look back 2K steps keep every term that is at most K steps old."""
    Ks, means = _by_age(setup)
    with np.errstate(all="ignore"):
        curve = Curve.of_means("K", Ks[:-1], 1 - means[:, :-1] / means[:, -1:])
    quantity = "share of the mean of F + H older than K steps, which bounds the error of the cut"
    yield reweighted(vanishing(quantity, curve, SMALL, _too_young(setup, Ks[-2])))
