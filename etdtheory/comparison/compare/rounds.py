"""A comparison's two rounds: try every setting, and then each algorithm's best on fresh runs."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import comb, inf
from typing import Literal

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm
from etdtheory.answer import NO
from etdtheory.comparison.compare.grid import (
    Candidate,
)
from etdtheory.comparison.compare.measuring import SharedRuns
from etdtheory.comparison.compare.results import GROWTH, Best, Score
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator.runs import mean_and_error
from etdtheory.simulator.stepsize import Constant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.any_algorithm import analyze
from etdtheory.theory.truth import Truth


@dataclass(frozen=True, eq=False)
class Rounds:
    """The first round takes the runs numbered from 0, and the fresh one as many after those."""

    grid: Sequence[Candidate]
    runs: int
    first: SharedRuns
    fresh: SharedRuns

    @cached_property
    def _problems(self) -> list[Problem]:
        """The problem of each run of both rounds, or the one that they all share."""
        return list(self.first.draws.values()) or [self.first.problem]

    @cached_property
    def _start_errors(self) -> list[float]:
        return [float(self.first.truth.error(each, each.theta0.floats)) for each in self._problems]

    @property
    def fresh_start_error(self) -> float:
        return float(np.mean(self._start_errors[self.runs :] or self._start_errors))

    @cached_property
    def _limit(self) -> float:
        """The error above which a run has diverged."""
        problem, values = self.first.problem, self.first.truth.values
        rewards = np.abs(np.r_[problem.reward.floats, problem.reward_sd.floats, values])
        return GROWTH * max(*self._start_errors, rewards.max())

    def run(
        self, threads: int | None, executor: Executor | None, progress: Progress
    ) -> tuple[list[Score], list[Best], list[Candidate]]:
        """Return a score for each setting, and for each algorithm its best with that setting."""
        grid, runs = self.grid, self.runs
        one_of_each = list({each.entry: each for each in grid}.values())
        searching = runs * self.first.work(grid)
        in_all = searching + runs * self.fresh.work(one_of_each)

        def after(before: int) -> Progress:
            return lambda done, _: progress(before + done, in_all)

        sums = self.first.run(grid, range(runs), threads, executor, after(0))
        table = _scores(grid, *self.first.schedule.area_and_final(sums), self._limit)
        chosen = _least_of_each(grid, table)
        winners = [grid[k] for k in chosen]
        sums = self.fresh.run(winners, range(runs, 2 * runs), threads, executor, after(searching))
        best = self._best(winners, [table[k] for k in chosen], sums)
        progress(in_all, in_all)
        return table, best, winners

    def _best(self, winners: list[Candidate], firsts: list[Score], sums: Floats) -> list[Best]:
        """From each winner's score in the first round, and its sums in the fresh one."""
        schedule, draws = self.fresh.schedule, self._problems[self.runs :] or self._problems
        areas, finals = schedule.area_and_final(sums)
        # Luck on the fresh runs does not clear a setting that has diverged before.
        both = zip(firsts, _scores(winners, areas, finals, self._limit), strict=True)
        scores = [first if first.diverged else fresh for first, fresh in both]
        stepsizes = {float(x.stepsize) for x in self.grid if isinstance(x.stepsize, Constant)}
        best = []
        for k, (gap, interval) in enumerate(_gaps(scores, areas)):
            solution_error, unstable, wild = _at_solution(winners[k], draws, self.fresh.truth)
            curve, curve_error = _mean_over_runs(sums[k] / schedule.counts)
            best.append(
                Best(
                    **vars(scores[k]),
                    first_area=firsts[k].area,
                    gap=gap,
                    gap_interval=interval,
                    solution_error=solution_error,
                    unstable=unstable,
                    infinite_variance=wild,
                    edge=_edge(firsts[k].stepsize, stepsizes),
                    areas=areas[k],
                    curve=curve,
                    curve_standard_error=curve_error,
                )
            )
        return best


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
