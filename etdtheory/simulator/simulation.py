"""`simulate` and `sweep`: from what the user asks for to finished runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import Algorithm, read_algorithm, weights_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import whole
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.rates import plain_lambda
from etdtheory.result import Progress
from etdtheory.simulator.cluster import run_on
from etdtheory.simulator.engine import Engine, Marks
from etdtheory.simulator.runs import Runs, Sweep
from etdtheory.simulator.settings import (
    LEARNING_KEYS,
    Settings,
    choose_learning,
    choose_settings,
    choose_traces,
    with_lambdas,
)
from etdtheory.simulator.stepsize import StepsizeLike
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line

AXES = ("algorithm", "lambda_", "truncate", "psi", "K", "perturbation", "radius", "stepsize")
"""What a sweep can vary. The last varies fastest."""

MOST_SETTINGS = 10_000
MOST_RECORDED = 2**30
"""Entries of θ in all the records. With their averages they take 16 GiB."""


@with_status_line
def simulate(
    problem: Problem,
    *,
    stepsize: StepsizeLike,
    radius: float | None = None,
    record: int | Collection[int] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Runs:
    """Make independent runs of ETD(λ) or one of its relatives.

    A step is one of the environment's transitions, and a run goes on from episode to episode.

    Args:
        problem: The problem to simulate.
        stepsize: A number, "0.1/(1+t/1000)^0.7" or "0.1/k^0.7 for 100*k steps".
        radius: The radius of the ball B. None leaves the runs unconstrained.
        record: How many evenly spaced iterates to keep, or a list of steps. By default it is 101,
            or fewer for very many runs or features.
        threads: How many threads to use, by default one for each core. It changes no result.
        executor: A `concurrent.futures` executor, such as Dask's, on which to make the runs.
        progress: A function that is called with the steps done and the steps in all.
        steps, runs, seed: The length and number of the runs, and their seed. By default they are
            100,000, 32 and 0.
        burn_in: How many iterates to leave out of the average, by default none.
        algorithm: Text such as "etd", "td" or "etd(ceiling=1)", or an `Algorithm`.
        beta: The decay of the follow-on trace, which gives ETD(λ,β).
        lambda_: A λ in place of the problem's.
        truncate, K, psi: ψ_K bounds the "trace" (3.3) or the "increment" (3.4). By default it
            is "scale", which shortens it to the length √n·K. "clip" cuts each entry to ±K.
        perturbation: The standard deviation of the Gaussian noise in (3.7), by default 0.
        start: The first state, by name or position, in place of one drawn from the problem's.
        theta0, e0, F0: The first iterate and traces, for all runs or with a row for each. By
            default they are the problem's θ₀, M₀φ(S₀) and i(S₀). θ₀ is projected onto the ball.

    >>> import etdtheory as etd
    >>> etd.simulate(etd.load("five-state"), stepsize=0.001, radius=10, steps=1000, runs=4)
    <Runs of ETD(λ): 4 × 1,000 steps>
    """
    settings |= {"stepsize": stepsize, "radius": radius}
    for name in AXES:
        if name != "lambda_" and _is_list(settings.get(name)):
            raise unexpected(name, settings[name], "one value. For a list of them, use sweep")
    job = Job.of(problem, [choose_settings(problem, **settings)], record, threads)
    return job.run(executor, progress)[0]


@with_status_line
def sweep(
    problem: Problem,
    *,
    stepsize: StepsizeLike | Collection[StepsizeLike],
    record: int | Collection[int] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Sweep:
    """Run `simulate` for every combination of the settings that are given as lists.

    All see the same trajectories, and each result has the bits that `simulate` gives. `beta`
    applies only to the algorithms that take it, and `K` only to the truncated settings.

    Args:
        problem, record, threads, executor, progress: As for `simulate`.
        stepsize, settings: As for `simulate`. Lists may be given for algorithm, lambda_, truncate,
            psi, K, perturbation, radius and stepsize, of which the last varies fastest.

    >>> import etdtheory as etd
    >>> results = etd.sweep(etd.load("five-state"), algorithm=["td", "etd"], stepsize=0.01, steps=9)
    >>> [runs.settings.label for runs in results]
    ['TD(λ)', 'ETD(λ)']
    """
    chosen = sweep_settings(problem, settings | {"stepsize": stepsize})
    return Job.of(problem, chosen, record, threads).run(executor, progress)


def sweep_settings(problem: Problem, given: Mapping[str, Any]) -> list[Settings]:
    """Read the keywords of `sweep`, and return each combination."""
    axes = {name: values_of(name, given[name]) for name in AXES if name in given}
    if (size := prod(map(len, axes.values()))) > MOST_SETTINGS:
        raise ProblemError(f"The sweep has {size:,} settings, and may have {MOST_SETTINGS:,}.")
    algorithms = [read_algorithm(each) for each in axes.pop("algorithm", ["etd"])]
    lambdas, chosen = [plain_lambda(problem, each) for each in axes.pop("lambda_", [None])], []
    # In a mixed sweep, a setting applies to the members that it makes sense for.
    mixed = any(each.takes("beta") for each in algorithms)
    for algorithm in algorithms:
        own = {**given, "algorithm": algorithm, "lambda_": None}
        if mixed and not algorithm.takes("beta"):
            own["beta"] = None
        shared = choose_traces(problem, own, LEARNING_KEYS)
        for lambda_, rest in product(lambdas, _combinations(axes)):
            traces = replace(shared, lambda_=lambda_)
            chosen.append(choose_learning(problem, traces, own | rest))
    _require_distinct_names([each.algorithm for each in chosen])
    return chosen


def _require_distinct_names(algorithms: Sequence[Algorithm]) -> None:
    """Tables, legends and CSV files tell algorithms apart by their names alone."""
    first: dict[str, Algorithm] = {}
    for each in algorithms:
        known = first.setdefault(str(each), each)
        if known is not each and known.to_data() != each.to_data():
            raise ProblemError(
                f"algorithm: two with different weights are called {shown(each.name)}. "
                "Give each its own name."
            )


def _combinations(axes: Mapping[str, list[object]]) -> Iterator[dict[str, object]]:
    """Beside truncated members, an untruncated one comes once, and not for each K and ψ."""
    mixed = any(each is not None for each in axes.get("truncate", ()))
    for places in product(*(range(len(values)) for values in axes.values())):
        place = dict(zip(axes, places, strict=True))
        settings = {name: axes[name][k] for name, k in place.items()}
        if not mixed or settings["truncate"] is not None:
            yield settings
        elif not (place.get("K") or place.get("psi")):
            yield settings | {"K": None, "psi": None}


def values_of(name: str, given: Any) -> list[Any]:
    """Read a setting that may be one value or a list of them."""
    values = list(given) if _is_list(given) else [given]
    if not values:
        raise unexpected(name, values, "at least one value")
    return values


def _is_list(value: object) -> bool:
    is_sequence = isinstance(value, Sequence) and not isinstance(value, str)
    return is_sequence or (isinstance(value, np.ndarray) and value.ndim > 0)


def recorded_steps(record: Any, steps: int, per_setting: int, n_settings: int) -> Marks:
    if record is None:
        record = min(max(2**22 // per_setting, 2), 101)
    listed = _is_list(record)
    count = len(record) if listed else min(whole("record", record, 0), steps + 1)
    if (size := (count + 1) * per_setting * n_settings) > MOST_RECORDED:
        raise ProblemError(
            f"record: the results would take {size * 16 / 2**30:,.0f} GiB, and may take 16. "
            "Record fewer steps, or make fewer runs."
        )
    if listed:
        return np.array(sorted({whole("record", step, 0, steps) for step in record}), np.int64)
    spaced = np.linspace(0, steps, count).round().astype(np.int64)
    return np.array([steps]) if count == 1 else spaced


@dataclass(frozen=True, eq=False)
class Job:
    """A sweep that has been checked, and whose size is known, before any step is taken."""

    problems: list[Problem]
    """With each setting's λ."""
    settings: Sequence[Settings]
    steps: Marks
    """Those to record."""
    threads: int | None

    @staticmethod
    def of(
        problem: Problem, settings: Sequence[Settings], record: object = 0, threads: object = None
    ) -> "Job":
        """The settings must agree in `steps`, `runs`, `seed` and `start`, as in a sweep."""
        own = {id(each.algorithm): each.algorithm for each in settings if each.algorithm.is_own}
        tables = {key: weights_of(problem, each).portable for key, each in own.items()}
        settings = [
            replace(s, algorithm=tables.get(id(s.algorithm), s.algorithm)) for s in settings
        ]
        per_setting = settings[0].runs * problem.n_features
        steps = recorded_steps(record, settings[0].steps, per_setting, len(settings))
        threads = None if threads is None else read_threads(threads)
        return Job(with_lambdas(problem, settings), settings, steps, threads)

    def run(self, executor: Executor | None = None, progress: Progress | None = None) -> Sweep:
        problems, settings = self.problems, self.settings
        marks = np.union1d(self.steps, [settings[0].steps])
        if executor is None:
            runs, threads = range(settings[0].runs), read_threads(self.threads)
            recorded = Engine(problems, settings).run(runs, marks, threads, progress)
        else:
            recorded = run_on(executor, problems, settings, marks, self.threads or 1, progress)
        parts = zip(problems, settings, recorded.iterates, strict=True)
        return Sweep(tuple(_finished(*part, self.steps, recorded.episodes) for part in parts))


def _finished(
    problem: Problem,
    settings: Settings,
    recorded: NDArray[np.float64],
    steps: Marks,
    episodes: NDArray[np.int64],
) -> Runs:
    # What has overflowed never becomes finite again, so the last mark tells.
    diverged = np.asarray(~np.isfinite(recorded[:, :, -1]).all(axis=(0, 2)))
    for run_number in np.flatnonzero(diverged):
        rows = recorded[:, run_number]
        rows[:, ~np.isfinite(rows).all(axis=(0, 2))] = np.nan
    final, average = recorded[:, :, -1].copy()
    theta, averages = recorded[:, :, : len(steps)]
    return Runs(problem, settings, final, average, steps, theta, averages, diverged, episodes)
