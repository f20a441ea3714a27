"""The error of many settings along shared runs: ours in the kernel, and a user's in Python."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import Algorithm
from etdtheory.comparison.compare.grid import Candidate
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress
from etdtheory.simulator import Settings, sample
from etdtheory.simulator.cluster import parts_for, share_out
from etdtheory.simulator.own_learner import Feed, OwnLearner, drive
from etdtheory.simulator.scoring import Schedule, summed_errors
from etdtheory.simulator.threads import read_threads
from etdtheory.theory.truth import Truth

_SLOWNESS = 1000
"""About how many of the kernel's updates take as long as one of a learner in Python."""
_PIECE = 2048
"""A learner's iterates are measured so many at a time."""


@dataclass(frozen=True, eq=False)
class SharedRuns:
    """What all the settings share. It can be sent to a worker."""

    problem: Problem
    truth: Truth
    schedule: Schedule
    seed: int
    radius: float | None
    draws: Mapping[int, Problem]
    """The problem with each run's own features, if the runs have their own."""

    def work(self, candidates: Sequence[Candidate]) -> int:
        """The cost of one run of each, in updates of the kernel."""
        weights = (1 if isinstance(each.method, Algorithm) else _SLOWNESS for each in candidates)
        return self.schedule.steps * sum(weights)

    def run(
        self,
        candidates: Sequence[Candidate],
        runs: range,
        threads: int | None,
        executor: Executor | None,
        progress: Progress,
    ) -> Floats:
        """Return the sum of the errors in each part of the schedule, as [setting, run, part]."""
        if executor is None:
            return self._sums(candidates, read_threads(threads), runs, progress)

        def task(part: range) -> partial[Floats]:
            draws = {run: self.draws[run] for run in part if self.draws}
            return partial(replace(self, draws=draws)._sums, candidates, threads or 1, part)

        work = self.work(candidates)
        sums = np.empty((len(candidates), len(runs), len(self.schedule.ends)))
        parts = parts_for(self.problem, runs, work)
        for part, found in share_out(executor, task, parts, progress, work):
            sums[:, part.start - runs.start : part.stop - runs.start] = found
        return sums

    def _sums(
        self, candidates: Sequence[Candidate], threads: int, runs: range, progress: Progress
    ) -> Floats:
        sums = np.zeros((len(candidates), len(runs), len(self.schedule.ends)))
        done, in_all = 0, self.work(candidates) * len(runs)
        ours = {k: x for k, each in enumerate(candidates) if (x := self._settings(each))}
        theirs = [k for k in range(len(candidates)) if k not in ours]
        # A user's learner goes first, so that a fault in it shows at once.
        for place, run in enumerate(runs if theirs else ()):
            data = sample(self.problem, self.schedule.steps, self.seed, run=run)
            drawn = self.draws.get(run, self.problem)
            for k in theirs:
                feed = Feed(replace(data, problem=candidates[k].problem), drawn.features.floats)
                for parts, errors in self._own_errors(candidates[k], feed, drawn):
                    np.add.at(sums[k, place], parts, errors)
                    progress(done, in_all)
                done += self.work([candidates[k]])
        if ours:
            sums[list(ours)] = summed_errors(
                [candidates[k].problem for k in ours],
                list(ours.values()),
                {run: each.features.floats for run, each in self.draws.items()},
                self.truth.values,
                self.truth.weights,
                self.schedule,
                runs,
                threads,
                lambda updates, _: progress(done + updates, in_all),
            )
        return sums

    def _settings(self, each: Candidate) -> Settings | None:
        if not isinstance(each.method, Algorithm):
            return None
        return Settings(
            algorithm=each.method,
            lambda_=each.lambda_,
            stepsize=each.stepsize,
            radius=self.radius,
            steps=self.schedule.steps,
            seed=self.seed,
        )

    def _own_errors(
        self, each: Candidate, feed: Feed, drawn: Problem
    ) -> Iterator[tuple[np.ndarray, Floats]]:
        """The measured errors, a piece at a time, with the part that each belongs to."""
        learner: OwnLearner = each.method  # type: ignore[assignment]
        times = self.schedule.times
        thetas = drive(learner, feed, drawn.theta0.floats, float(each.stepsize.at(0)))
        measured = islice(thetas, times.start - 1, None, times.step)
        for first in range(0, len(times) + 1, _PIECE):  # The learner is run until it stops.
            try:
                with np.errstate(all="ignore"):
                    piece = np.array(list(islice(measured, _PIECE)))
            except ProblemError as error:
                if not isinstance(error.__cause__, OverflowError):  # Python's floats raise this.
                    raise
                piece = np.full((1, drawn.n_features), np.nan)
            if len(piece):
                errors = self.truth.error(drawn, piece)
                yield np.searchsorted(self.schedule.ends, times[first : first + len(piece)]), errors
                if not np.isfinite(errors[-1]):
                    return
