"""θ* to 1% from reweighted runs, against 4×10⁸ ordinary steps, where variance is infinite.

Ours does not know θ*: it lengthens its runs until their own 95% margin is under 1%, and all the
tries count. One row asks the same of the 99% margin, which `verify` shows. The ordinary runs
get the stepsize with which they just settle. Further problems are held against their median time.
Times are processor times, on one thread.
"""

from collections.abc import Iterator
from time import process_time

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row
from casestudies.checks.verify_heavy_tails import draw
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import quantile

_PROBLEMS, _RUNS, _ORDINARY_STEPS = range(2000, 2012), 16, 400_000_000
_FURTHER = range(5000, 5200)


def _reweighted(problem: etd.Problem, confidence: float = 0.95) -> np.ndarray:
    steps = 2000
    while True:
        settings = {"steps": steps, "burn_in": 100, "runs": _RUNS, "threads": 1}
        fit = etd.least_squares(problem, reweighted=True, **settings)
        error = np.linalg.norm(fit.theta_error) / np.linalg.norm(fit.theta)
        margin = quantile(_RUNS, confidence) * error
        if margin <= 0.01:
            return fit.theta
        steps = int(1.3 * steps * (margin / 0.01) ** 2)


def _ordinary(problem: etd.Problem, destination: Destination, in_all: int) -> np.ndarray:
    steps = in_all // 32
    settings = {"steps": steps, "burn_in": steps // 3, "runs": 32, "record": 0, "threads": 1}
    stepsize = destination.settling_time / steps
    runs = etd.simulate(problem, stepsize=stepsize, radius=destination.radius, **settings)
    return runs.average.mean(axis=0)


def run() -> Iterator[Row]:
    times, surer, misses = [], [], []
    for seed in _PROBLEMS:
        problem = draw(seed)
        destination = Destination.of(etd.analyze(problem).limit_set())
        if seed == _PROBLEMS[0]:  # Both kernels are compiled first.
            _reweighted(problem), _ordinary(problem, destination, 10**4)
        start, ours = process_time(), _reweighted(problem)
        middle, theirs = process_time(), _ordinary(problem, destination, _ORDINARY_STEPS)
        times.append((middle - start, process_time() - middle))
        start, _ = process_time(), _reweighted(problem, 0.99)
        surer.append((process_time() - start, times[-1][1]))
        misses.append(destination.distance(np.array([ours, theirs])) / destination.scale)
    ours, theirs = np.transpose(misses)
    met = sum(slow >= 20 * quick for quick, slow in times)
    baseline = f"4×10⁸ ordinary steps, which miss by {theirs.min():.1%} to {theirs.max():.0%}"
    work = f"θ* to 1% under heavy tails, {len(times)} random problems"
    work += f" (largest miss {ours.max():.1%}; {met} meet the goal)"
    yield Row(f"{work}: the median", baseline, *np.median(times, axis=0), goal=20)
    yield Row("The same, with a 99% margin", "the same", *np.median(surer, axis=0), goal=20)
    yield Row("The same: all", "the same", *np.sum(times, axis=0), goal=20)
    yield Row("The same: the worst", "the same", *max(times, key=lambda x: x[0] / x[1]), goal=20)

    further, usual = [], np.median(times, axis=0)[1]
    for seed in _FURTHER:
        problem = draw(seed)
        start, _ = process_time(), _reweighted(problem)
        further.append(process_time() - start)
    met = sum(usual >= 20 * quick for quick in further)
    work = f"The worst of {len(further)} further problems ({met} meet the goal)"
    yield Row(work, "the same, at the median", max(further), usual, goal=20)
