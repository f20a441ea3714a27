"""Every step of some runs, in pieces of bounded size, for statistics that need them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.simulator.engine import Plan
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.settings import choose_settings
from etdtheory.simulator.simulation import with_lambdas


@dataclass(frozen=True, eq=False)
class Steps:
    """Consecutive steps t of each run, indexed [step, run] or [step, run, feature]."""

    steps: NDArray[np.int64]
    states: NDArray[np.uint32]
    """S_t."""
    outcomes: NDArray[np.uint32]
    """Which of the problem's outcomes step t had. That gives A_t."""
    successors: NDArray[np.uint32]
    """Where step t led: to S_{t+1}, or to `problem.end`, and then S_{t+1} starts an episode."""
    ratios: Floats
    carried: Floats
    """The ratio that carries the traces on to step t + 1: ρ_t, or 0 if the episode ended."""
    rewards: Floats
    F: Floats
    M: Floats
    e: Floats
    theta: Floats
    """θ_t, before step t updates it."""
    average: Floats
    """The mean of θ from step `burn_in` to t − 1, or θ_t while that is empty."""


Pace = tuple[int, Steps | None]
"""How many steps have been made since the last, and those of them that were not skipped."""


def stream(
    problem: Problem, *, skip: int = 0, only: range | None = None, **settings: Any
) -> Iterator[Steps]:
    """Steps `skip` to `steps` − 1 of the runs that `simulate` makes with these settings.

    The skipped steps go at the kernel's full speed. `only` picks a range of the runs, so that
    threads can share them out. Overflow shows as entries that are not finite.
    """
    made = paced_stream(problem, skip=skip, only=only, **settings)
    return (piece for _, piece in made if piece is not None)


def paced_stream(
    problem: Problem, *, skip: int = 0, only: range | None = None, **settings: Any
) -> Iterator[Pace]:
    """`stream` for work that must report progress and hear Ctrl-C while steps are skipped."""
    chosen = choose_settings(problem, **settings)
    plan = Plan(with_lambdas(problem, [chosen]), [chosen])
    runs = range(chosen.runs) if only is None else range(chosen.runs)[only.start : only.stop]
    whole("the number of runs in `only`", len(runs), 1)
    return paces(plan, runs, whole("skip", skip, 0, chosen.steps))


def paces(plan: Plan, runs: range, skip: int) -> Iterator[Pace]:
    marks = range(skip, plan.settings[0].steps)
    for first, stretch, reached, (records,) in plan.stretches(plan.walk(runs), marks):
        piece = None
        if due := marks[reached]:
            rows = slice(due.start - first, due.stop - first)
            taken = Stretch._make(each[rows].copy() for each in stretch)
            piece = Steps(
                np.arange(due.start, due.stop),
                taken.states,
                taken.outcomes,
                taken.successors,
                taken.ratios,
                taken.carried,
                taken.rewards,
                records.F,
                plan.families[0].emphasis(taken.states, records.F),
                records.e,
                records.theta[:, :, 0],
                records.average[:, :, 0],
            )
        yield stretch.ratios.size, piece
