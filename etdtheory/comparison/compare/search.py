"""`compare`: read what is to be compared, have its two rounds run, and gather the result."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from etdtheory.algorithms import Algorithm, AlgorithmLike, weights_of
from etdtheory.comparison.compare.draws import Draws, count_runs, drawn_problems
from etdtheory.comparison.compare.grid import (
    Candidate,
    candidates,
    default_stepsizes,
    listed_algorithms,
)
from etdtheory.comparison.compare.measuring import SharedRuns
from etdtheory.comparison.compare.results import Comparison
from etdtheory.comparison.compare.rounds import Rounds
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import read_seed, whole
from etdtheory.problem.rates import require_problem
from etdtheory.result import Progress
from etdtheory.simulator.own_learner import OwnLearner
from etdtheory.simulator.scoring import Schedule, affordable_spacing
from etdtheory.simulator.settings import read_radius
from etdtheory.simulator.simulation import values_of
from etdtheory.simulator.stepsize import StepsizeLike
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line
from etdtheory.theory.truth import truth_of

_CURVE_POINTS = 200
_MOST_SUMS = 2**27
"""Sums of errors, which take a GiB."""

Entry = AlgorithmLike | OwnLearner


@with_status_line
def compare(
    problem: Problem,
    algorithm: Entry | Sequence[Entry] | None = None,
    *,
    stepsize: StepsizeLike | Collection[StepsizeLike] | None = None,
    lambda_: Any = None,
    steps: int = 20_000,
    runs: int | None = None,
    seed: int = 0,
    features: Draws | None = None,
    beta: Any = None,
    radius: float | str | None = None,
    every: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Find the algorithm, λ and stepsize with the least error over a given number of steps.

    Every setting sees the same trajectories. The best of each algorithm is then run again on
    fresh ones, since the least of many noisy figures is too low.

    Args:
        problem: The problem to learn.
        algorithm: A list of texts, `Algorithm`s and learners of your own, or "all". In a text such
            as "tdc(eta=1|4|16)", the option is tuned too. By default: td, etd, vtrace and tdrc.
            With a `radius`, the default and "all" leave out the gradient methods, such as tdrc.
        stepsize: A list. By default it has 16 or more powers of two that suit the features.
        lambda_: A list, in which None is the problem's own λ. By default: that, 0, 0.5 and 0.9.
        steps, runs, seed: The length and number of the runs, and their seed. By default there are
            50 runs, or one for each matrix in `features`.
        features: A matrix for each run, as runs × states × n, or a function that is given a NumPy
            `Generator` and draws one.
        beta, radius: As for `simulate`. A learner of your own is given neither.
        every: Measure the error once in so many steps. By default it is 1, unless there are so many
            features that measuring would take far longer than learning.
        threads, executor, progress: As for `simulate`. None of them changes a result.

    >>> import etdtheory as etd
    >>> study = etd.compare(etd.load("collision"), ["td", "etd"], lambda_=0, steps=5000, runs=10)
    >>> len(study.table), study.leader.algorithm
    (32, 'etd')
    """
    require_problem(problem)
    problem = problem.symbolic(()) if problem.free else problem
    steps, runs, seed = whole("steps", steps, 1), count_runs(runs, features), read_seed(seed)
    radius, threads = read_radius(radius), None if threads is None else read_threads(threads)
    draws = [] if features is None else drawn_problems(problem, features, runs, seed)
    problem, truth = draws[0] if draws else problem, truth_of(problem)
    if stepsize is None:
        stepsize = default_stepsizes(draws[:runs] or [problem], truth, steps)
    entries = listed_algorithms(algorithm, has_ball=radius is not None)
    names, grid = candidates(problem, entries, beta, lambda_, values_of("stepsize", stepsize))
    if runs * max(2 * len(grid), _CURVE_POINTS * len(names)) > _MOST_SUMS:
        raise ProblemError(f"{runs:,} runs of {len(grid):,} settings are too many. Ask for fewer.")
    every = affordable_spacing(problem, steps) if every is None else whole("every", every, 1, steps)
    schedule = Schedule.of(steps, every, parts=1)
    first = SharedRuns(problem, truth, schedule, seed, radius, dict(enumerate(draws)))
    fresh = replace(first, schedule=Schedule.of(steps, every, _CURVE_POINTS))
    rounds = Rounds(grid, runs, first, fresh)
    table, best, winners = rounds.run(threads, executor, progress or (lambda done, in_all: None))
    return Comparison(
        problem=problem,
        algorithms=names,
        steps=steps,
        runs=runs,
        seed=seed,
        radius=radius,
        every=every,
        features="fixed" if features is None else "drawn" if callable(features) else "given",
        confidence=CONFIDENCE,
        start_error=rounds.fresh_start_error,
        curve_steps=fresh.schedule.ends,
        table=table,
        best=best,
        notes=_notes(problem, winners),
    )


def _notes(problem: Problem, winners: Sequence[Candidate]) -> tuple[str, ...]:
    """The problem's own notes, and what each algorithm ignores of it."""
    ours = [weights_of(problem, x.method) for x in winners if isinstance(x.method, Algorithm)]
    return tuple(dict.fromkeys([*problem.notes, *(note for each in ours for note in each.notes)]))
