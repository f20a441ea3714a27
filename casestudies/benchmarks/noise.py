"""`noise` against `check`, and the trace verdicts on a million states."""

from collections.abc import Iterator

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds
from casestudies.benchmarks.scale import random_graph, sparse_arrays
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algorithms import weights_of
from etdtheory.problem import Problem
from etdtheory.theory.model import Model
from etdtheory.theory.traces.tails import trace_verdicts


def _problem(states: int, **changes: object) -> Problem:
    """The target is half-way to the behavior, so the variance is finite and F is unbounded."""
    arrays = sparse_arrays(random_graph, states)
    target = (arrays["target"] + arrays["behavior"]) / 2
    return etd.Problem.from_arrays(**arrays | {"target": target} | changes)


def _against_check(work: str, problem: Problem) -> Row:
    ours, report = seconds(lambda: etd.noise(problem).to_dict(), repeats=5)
    check, analysis = seconds(lambda: etd.analyze(problem).to_dict(), repeats=5)
    assert report["theta"] == analysis["theta"] and report["advice"]
    return Row(work, "check", ours, check, goal=0.1)


def _verdicts(problem: Problem) -> tuple[bool | None, ...]:
    traces = trace_verdicts(Model(weights_of(problem), Floating()))
    F, e = traces.follow_on, traces.eligibility
    return traces.finite_variance, F.bounded, e.bounded, F.cycle is not None


def run() -> Iterator[Row]:
    independent = np.random.default_rng(0).random((1000, 20))
    offsets = np.linspace(0, 19, 1000)[:, None] - np.arange(20)
    for kind, features in (("random", independent), ("radial basis", np.exp(-(offsets**2) / 2))):
        problem = _problem(1000, features=features)
        yield _against_check(f"noise, 1,000 sparse states, 20 {kind} features", problem)
    P = np.random.default_rng(0).dirichlet(np.ones(1000), (4, 1000))
    dense = _problem(1000, P=P, features=independent)
    yield _against_check("noise, 1,000 dense states, 20 random features", dense)

    problem = _problem(10**6)
    ours, verdicts = seconds(lambda: _verdicts(problem), repeats=1)
    assert verdicts == (True, False, False, True)
    theirs, _ = seconds(lambda: etd.analyze(problem), repeats=1)
    yield Row("trace verdicts with a cycle, a million states", "analyze", ours, theirs)
