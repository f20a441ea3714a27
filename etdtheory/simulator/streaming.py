"""Every step of some runs, in pieces of bounded size, for statistics that need them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.messages import unexpected
from etdtheory.simulator.engine import Engine
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.walk import Stretch
from etdtheory.simulator.settings import Settings, TraceSettings, choose_settings, with_lambdas


@dataclass(frozen=True, eq=False)
class Traces:
    """Consecutive steps t of each run and its traces, by [step, run] or [step, run, feature].

    Attributes:
        states: The state S_t.
        successors: Where step t led. If that is `problem.end`, then S_{t+1} starts an episode.
        carried: The ratio that carries the traces on to step t + 1: ρ_t, or 0 if the episode ended.
        outcomes: Which of the problem's outcomes step t had. That gives A_t.
        w: The algorithm's weight on the update of step t. In ETD(λ) and TD(λ) it is ρ_t.
    """

    steps: NDArray[np.int64]
    states: NDArray[np.uint32]
    successors: NDArray[np.uint32]
    ratios: Floats
    carried: Floats
    rewards: Floats
    outcomes: NDArray[np.uint32]
    w: Floats
    F: Floats
    M: Floats
    e: Floats


@dataclass(frozen=True, eq=False)
class Steps(Traces):
    """`Traces`, with the iterates of a learner."""

    theta: Floats
    """θ_t, before step t updates it."""
    average: Floats
    """The mean of θ from step `burn_in` to t − 1, or θ_t while that is empty."""


def stream(
    problem: Problem, *, skip: int = 0, only: range | None = None, **settings: object
) -> Iterator[Steps]:
    """Yield every step of the runs that `simulate` makes, in pieces of bounded size.

    Each piece is a `Steps`. Overflow shows as entries that are not finite.

    Args:
        problem: The problem to simulate.
        skip: The number of steps to leave out first. They go at the simulator's full speed.
        only: A range of the runs, so that threads can share them out. By default it is all.
        settings: The settings of `simulate`, of which `stepsize` is required.

    >>> import etdtheory as etd
    >>> pieces = stream(etd.load("five-state"), stepsize=0.001, steps=500, runs=4, skip=100)
    >>> sum(piece.F.size for piece in pieces)
    1600
    """
    chosen = choose_settings(problem, **settings)
    if not (only is None or (isinstance(only, range) and only.step == 1 and only.start >= 0)):
        raise unexpected("only", only, "a range of consecutive runs, such as range(2, 4)")
    runs = range(chosen.runs) if only is None else range(only.start, min(only.stop, chosen.runs))
    whole("the number of runs in `only`", len(runs), 1)
    made = stream_steps(problem, chosen, runs, whole("skip", skip, 0, chosen.steps))
    return (piece for _, piece in made if piece is not None)


def stream_traces(
    problem: Problem, settings: TraceSettings, runs: range, skip: int = 0
) -> Iterator[tuple[int, Traces | None]]:
    """Make runs of the traces alone, with no θ. They are the traces of `simulate` with that seed.

    Each item is the number of steps just made, and those of them that were not skipped. So the
    caller can report progress, and stop, while steps are skipped. The settings are not checked.

    >>> import etdtheory as etd
    >>> ((made, piece),) = stream_traces(etd.load("five-state"), TraceSettings(steps=9), range(2))
    >>> made, piece.e.shape
    (18, (9, 2, 3))
    """
    return pieces(Engine(with_lambdas(problem, [settings]), [settings]), runs, skip)


def stream_steps(
    problem: Problem, settings: Settings, runs: range, skip: int = 0
) -> Iterator[tuple[int, Steps | None]]:
    """As `stream_traces`, with the iterates."""
    made = stream_traces(problem, settings, runs, skip)
    return cast(Iterator[tuple[int, Steps | None]], made)


def pieces(engine: Engine, runs: range, skip: int) -> Iterator[tuple[int, Traces | None]]:
    """The pieces are `Steps` if the engine's one setting has a learner."""
    marks, (group,) = range(skip, engine.settings[0].steps), engine.groups
    for first, stretch, reached, (seen,) in engine.stretches(engine.walk(runs), marks):
        piece = None
        if due := marks[reached]:
            rows = slice(due.start - first, due.stop - first)
            taken = Stretch._make(each[rows].copy() for each in stretch)
            w = group.by_outcome["w"][taken.outcomes] if group.form.weighted else taken.ratios
            M = group.emphasis(taken.states, seen.F)
            piece = Traces(np.arange(due.start, due.stop), *taken, w, seen.F, M, seen.e)
            if group.members:
                piece = Steps(
                    **vars(piece), theta=seen.theta[:, :, 0], average=seen.average[:, :, 0]
                )
        yield stretch.ratios.size, piece
