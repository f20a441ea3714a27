"""`compare`: try every setting, and then measure each algorithm's best again on fresh runs."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import groupby
from math import comb, inf
from typing import Any, Literal

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm, AlgorithmLike, weights_of
from etdtheory.answer import NO
from etdtheory.comparison.compare.draws import Draws, count_runs, drawn_problems
from etdtheory.comparison.compare.grid import (
    Candidate,
    candidates,
    default_stepsizes,
    listed_algorithms,
)
from etdtheory.comparison.compare.measuring import SharedRuns
from etdtheory.comparison.compare.results import GROWTH, Best, Comparison, Score
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.rates import require_problem
from etdtheory.result import Progress
from etdtheory.simulator.own_learner import OwnLearner
from etdtheory.simulator.runs import mean_and_error
from etdtheory.simulator.scoring import Schedule, affordable_spacing
from etdtheory.simulator.settings import read_radius, read_seed
from etdtheory.simulator.simulation import values_of
from etdtheory.simulator.stepsize import Constant, StepsizeLike
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.any_algorithm import analyze
from etdtheory.theory.truth import Truth, truth_of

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
    search = SharedRuns(problem, truth, schedule, seed, radius, dict(enumerate(draws)))
    again = replace(search, schedule=Schedule.of(steps, every, _CURVE_POINTS))

    searching = runs * search.work(grid)
    in_all = searching + runs * again.work(list({each.entry: each for each in grid}.values()))
    report = progress or (lambda done, in_all: None)
    starts = [float(truth.error(each, each.theta0.floats)) for each in draws or [problem]]
    rewards = np.abs(np.r_[problem.reward.floats, problem.reward_sd.floats, truth.values])
    limit = GROWTH * max(*starts, rewards.max())

    sums = search.run(grid, range(runs), threads, executor, lambda done, _: report(done, in_all))
    table = _scores(grid, *schedule.area_and_final(sums), limit)
    chosen = _least_of_each(grid, table)
    winners = [grid[k] for k in chosen]
    sums = again.run(
        winners,
        range(runs, 2 * runs),
        threads,
        executor,
        lambda x, _: report(searching + x, in_all),
    )
    areas, finals = again.schedule.area_and_final(sums)
    # Luck on the fresh runs does not clear a setting that has diverged before.
    fresh = zip(chosen, _scores(winners, areas, finals, limit), strict=True)
    scores = [table[k] if table[k].diverged else score for k, score in fresh]
    stepsizes = {float(each.stepsize) for each in grid if isinstance(each.stepsize, Constant)}
    best = []
    for place, (k, (gap, interval)) in enumerate(zip(chosen, _gaps(scores, areas), strict=True)):
        solution_error, unstable, wild = _at_solution(grid[k], draws[runs:] or [problem], truth)
        curve, curve_error = _mean_over_runs(sums[place] / again.schedule.counts)
        best.append(
            Best(
                **vars(scores[place]),
                first_area=table[k].area,
                gap=gap,
                gap_interval=interval,
                solution_error=solution_error,
                unstable=unstable,
                infinite_variance=wild,
                edge=_edge(table[k].stepsize, stepsizes),
                areas=areas[place],
                curve=curve,
                curve_standard_error=curve_error,
            )
        )
    report(in_all, in_all)
    ours = [each.method for each in winners if isinstance(each.method, Algorithm)]
    notes = [note for each in ours for note in weights_of(problem, each).notes]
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
        start_error=float(np.mean(starts[runs:] or starts)),
        curve_steps=again.schedule.ends,
        table=table,
        best=best,
        notes=tuple(dict.fromkeys([*problem.notes, *notes])),
    )


def _scores(grid: Sequence[Candidate], areas: Floats, finals: Floats, limit: float) -> list[Score]:
    """The figures are [setting, run]. A mean of the survivors would flatter a setting."""
    lost = (~(np.maximum(areas, finals) <= limit)).sum(axis=1).tolist()
    means, errors = _mean_over_runs(np.stack([areas.T, finals.T], axis=-1))
    scores = []
    for k, each in enumerate(grid):
        area, final = (inf, inf) if lost[k] else means[k].tolist()
        area_error, final_error = (None, None) if lost[k] or errors is None else errors[k].tolist()
        alpha = float(each.stepsize) if isinstance(each.stepsize, Constant) else str(each.stepsize)
        setting = each.entry, each.name, each.plain_lambda, alpha
        scores.append(Score(*setting, area, area_error, final, final_error, lost[k]))
    return scores


def _least_of_each(grid: Sequence[Candidate], table: Sequence[Score]) -> list[int]:
    """The position of each algorithm's least area. If all diverged, of the fewest lost runs."""
    return [
        min(own, key=lambda k: (table[k].area, table[k].diverged, grid[k].stepsize.at(0)))
        for _, own in groupby(range(len(grid)), lambda k: grid[k].entry)
    ]


def _gaps(
    scores: Sequence[Score], areas: Floats
) -> list[tuple[float | None, tuple[float, float] | None]]:
    """Each area less the leader's, paired run by run.

    The same runs name the leader, so the intervals are widened to hold for all pairs together.
    """
    leader = min(range(len(scores)), key=lambda k: scores[k].area)
    confidence = 1 - (1 - CONFIDENCE) / max(comb(len(scores), 2), 1)
    gaps: list[tuple[float | None, tuple[float, float] | None]] = []
    for score, own in zip(scores, areas, strict=True):
        if score.diverged:
            gaps.append((None, None))
            continue
        difference = Estimate(own - areas[leader])
        gap, margin = float(difference.mean), float(difference.margins(confidence))
        gaps.append((gap, (gap - margin, gap + margin) if len(own) > 1 else None))
    return gaps


def _at_solution(
    winner: Candidate, draws: Sequence[Problem], truth: Truth
) -> tuple[float | None, float, bool]:
    """The mean error at θ*, the share of the draws in which θ* is unstable, and whether e is
    proven to have infinite variance on the first draw."""
    if not isinstance(winner.method, Algorithm):
        return None, 0.0, False
    errors, unstable, wild = [], 0, False
    for drawn in draws:
        problem = drawn if winner.lambda_ is None else drawn.replace(lambda_=winner.lambda_)
        try:
            # Fractions could take seconds for each draw, so they are kept for what floats miss.
            analysis = analyze(problem, winner.method, arithmetic="float")
            if analysis.undecided or analysis.theta is None:
                analysis = analyze(problem, winner.method)
            if drawn is draws[0] and isinstance(analysis, Analysis) and analysis.traces:
                wild = analysis.traces.eligibility.has_finite_variance is NO
        except (NoAnswer, ProblemError):  # The runs stand, where the theory is out of reach.
            return None, 0.0, wild
        unstable += analysis.answers.stable_on_span is NO
        if analysis.theta is not None:
            errors.append(truth.error(problem, analysis.theta))
    error = float(np.mean(errors)) if len(errors) == len(draws) else None
    return error, unstable / len(draws), wild


def _edge(stepsize: float | str, grid: set[float]) -> Literal["smallest", "largest"] | None:
    if len(grid) < 2:
        return None
    return "smallest" if stepsize == min(grid) else "largest" if stepsize == max(grid) else None


def _mean_over_runs(by_run: Floats) -> tuple[Floats, Floats | None]:
    mean, error = mean_and_error(by_run)
    assert mean is not None
    return mean, error
