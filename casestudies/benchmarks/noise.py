"""`noise` against `check` and against simulation, and the trace verdicts on a million states.

The simulation is given what a user would not have: θ* to start from, the slowest time, and the
largest stepsize that biases trace Σ by 2%. It stops when its 95% interval is within ±2%.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from time import perf_counter

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds
from casestudies.benchmarks.scale import random_graph, sparse_arrays
from casestudies.checks.noise_spread import observed_traces, small_stepsize
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algorithms import weights_of
from etdtheory.problem import Problem
from etdtheory.theory.model import Model
from etdtheory.theory.traces.tails import trace_verdicts
from etdtheory.theory.variance.noise import Noise

_PATIENCE = 20


def _problem(states: int, **changes: object) -> Problem:
    """The target is half-way to the behavior, so the variance is finite and F is unbounded."""
    arrays = sparse_arrays(random_graph, states)
    target = (arrays["target"] + arrays["behavior"]) / 2
    return etd.Problem.from_arrays(**arrays | {"target": target} | changes)


def _simulated(found: Noise) -> tuple[float, bool]:
    """The seconds taken, and whether that was enough."""
    stepsize = 0.4 * small_stepsize(found)
    etd.simulate(found.analysis.problem, stepsize=stepsize, steps=10, runs=32)
    start, traces = perf_counter(), np.empty(0)

    def watch(done: int, total: int) -> None:
        if perf_counter() - start > _PATIENCE:
            raise TimeoutError

    with suppress(TimeoutError):
        for seed in count():
            more = observed_traces(found, {}, stepsize, 32, 12, seed=seed, progress=watch)
            traces = np.append(traces, more)
            if 2 * traces.std(ddof=1) / np.sqrt(len(traces)) <= 0.02 * traces.mean():
                assert abs(traces.mean() / np.trace(found.covariance) - 1) < 0.05
                return perf_counter() - start, True
    return perf_counter() - start, False


def _against_check(work: str, problem: Problem, repeats: int = 5) -> Row:
    ours, report = seconds(lambda: etd.noise(problem).to_dict(), repeats)
    check, analysis = seconds(lambda: etd.analyze(problem).to_dict(), repeats)
    assert report["theta"] == analysis["theta"] and report["advice"]
    return Row(work, "check", ours, check, goal=0.1)


def _against_check_and_simulation(kind: str, features: np.ndarray) -> Iterator[Row]:
    problem = _problem(1000, features=features)
    row = _against_check(f"noise, 1,000 sparse states, 20 {kind} features", problem)
    yield row
    theirs, reached = _simulated(etd.noise(problem))
    yield Row(row.work, "simulating trace Σ to 2%", row.ours, theirs, 100, lower_bound=not reached)


def _verdicts(problem: Problem) -> tuple[bool | None, ...]:
    traces = trace_verdicts(Model(weights_of(problem), Floating()))
    F, e = traces.follow_on, traces.eligibility
    return traces.finite_variance, F.bounded, e.bounded, F.cycle is not None


def run() -> Iterator[Row]:
    # Simulation is quick if the features are nearly orthogonal, and slow if they overlap.
    independent = np.random.default_rng(0).random((1000, 20))
    yield from _against_check_and_simulation("random", independent)
    offsets = np.linspace(0, 19, 1000)[:, None] - np.arange(20)
    yield from _against_check_and_simulation("radial basis", np.exp(-(offsets**2) / 2))
    P = np.random.default_rng(0).dirichlet(np.ones(1000), (4, 1000))
    dense = _problem(1000, P=P, features=independent)
    yield _against_check("noise, 1,000 dense states, 20 random features", dense, repeats=2)

    problem = _problem(10**6)
    ours, verdicts = seconds(lambda: _verdicts(problem), repeats=1)
    assert verdicts == (True, False, False, True)
    theirs, _ = seconds(lambda: etd.analyze(problem), repeats=1)
    yield Row("trace verdicts with a cycle, a million states", "analyze", ours, theirs)
