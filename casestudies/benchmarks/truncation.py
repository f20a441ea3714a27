"""The proven bias curve of a 50-state problem, against reweighted runs that sample it to 1%."""

from collections.abc import Iterator
from time import process_time

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row
from etdtheory.comparison.estimates import Estimate
from etdtheory.comparison.truncation import Truncation
from etdtheory.simulator import TraceSettings
from etdtheory.simulator.reweighted import reweighted_matrices

_KS = [10.0**power for power in (1, 2, 3, 4, 6, 9, 12, 20, 30, 50, 100, 200, 300)]


def _problem(seed: int, gamma: float) -> etd.Problem:
    rng = np.random.default_rng(seed)
    P, R = rng.dirichlet(np.full(50, 0.2), (50, 3)), rng.normal(1, 1, (50, 3))
    policies = {"target": np.eye(3)[rng.integers(0, 3, 50)], "behavior": "uniform"}
    features = np.c_[np.ones(50), rng.normal(size=(50, 4))]
    return etd.Problem.from_arrays(P, R, **policies, features=features, gamma=gamma)


def _proven(gamma: float) -> tuple[float, Truncation]:
    """The processor time and the curve, on a new problem so that nothing is remembered."""
    problem, start = _problem(1, gamma), process_time()
    curve = etd.truncation(problem, K=_KS)
    return process_time() - start, curve


def _sampled(problem: etd.Problem, steps: int) -> tuple[float, np.ndarray, float]:
    """The processor time, the rest points, and the widest 99% margin as a share of its point."""
    start = process_time()
    found = reweighted_matrices(problem, TraceSettings(steps=steps, burn_in=steps // 10), _KS)
    C, b = found.C[:, :, 0], found.b[:, :, 0, :, None]
    points = -np.linalg.solve(C.mean(axis=1), b.mean(axis=1))[:, None]
    shifts = np.linalg.solve(C.mean(axis=1)[:, None], C @ points + b)[..., 0]
    margins = [Estimate(each).margin() for each in shifts]
    points = points[:, 0, :, 0]
    return process_time() - start, points, max(margins / np.linalg.norm(points, axis=1))


def run() -> Iterator[Row]:
    etd.truncation(_problem(0, 0.5), K=_KS)
    _sampled(_problem(0, 0.5), 100)
    for gamma in (0.9, 0.99):
        problem, steps = _problem(1, gamma), 10_000
        ours, curve = min((_proven(gamma) for _ in range(3)), key=lambda found: found[0])
        proven = np.array([point.point for point in curve.points])
        sizes = np.linalg.norm(proven, axis=1)
        assert curve.proven and ([point.margin for point in curve.points] < 0.01 * sizes).all()
        while (found := _sampled(problem, steps))[2] > 0.01:
            steps = round(steps * min(1.05 * (found[2] / 0.01) ** 2, 10))
        assert (np.linalg.norm(found[1] - proven, axis=1) < 0.02 * sizes).all()
        theirs = min(found[0], *(_sampled(problem, steps)[0] for _ in range(2)))
        work = f"proven bias curve, 50 states, 13 K, γ = {gamma}"
        yield Row(work, "reweighted runs to 1%", ours, theirs, goal=1)
