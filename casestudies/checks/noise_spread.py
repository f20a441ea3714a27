"""The predicted trace of Σ against long simulations, on random problems with light tails.

python -m casestudies.checks.noise_spread
"""

import sys
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

import etdtheory as etd
from etdtheory.theory.variance.noise import Noise
from tests.random_problems import random_problem

ALGORITHMS = [{}, {"beta": "1/2"}, {}, {"algorithm": "td"}]


def light_tailed() -> Iterator[tuple[int, dict, Noise]]:
    """In order of seed, every random problem that has a Σ and a tail index above 4."""
    for seed in count():
        options = ALGORITHMS[seed % 4]
        problem = random_problem(seed, 6 + seed % 3, 2, 2 + seed % 2, sparse=seed % 5 == 4)
        found = etd.noise(problem, **options)
        if found.advice and min(found.follow_on.tail_index, found.eligibility.tail_index) > 4:
            yield seed, options, found


def small_stepsize(found: Noise) -> float:
    """The largest that counts as small, at which the spread is within about 5% of αΣ."""
    return 0.05 * found.advice.stepsize / found.advice.feedback


def observed_traces(
    found: Noise, options: dict, stepsize: float, runs: int, times: int
) -> np.ndarray:
    """The mean of |θ − θ*|²/α along each run. Runs last `times` slowest times."""
    steps = round(times * found.slowest_time / stepsize)
    theta = found.analysis.theta
    done = etd.simulate(
        found.analysis.problem,
        stepsize=stepsize,
        steps=steps,
        runs=runs,
        theta0=theta,
        record=8 * times + 1,
        **options,
    )
    settled = done.theta[:, done.times >= 3 * found.slowest_time]
    return ((settled - theta) ** 2).sum(axis=2).mean(axis=1) / stepsize


def main() -> int:
    misses = []
    print("seed  algorithm  tail index  predicted   observed    miss")
    for seed, options, found in islice(light_tailed(), 20):
        predicted = np.trace(found.covariance)
        traces = observed_traces(found, options, small_stepsize(found) / 4, 64, 800)
        observed, error = traces.mean(), traces.std(ddof=1) / np.sqrt(len(traces))
        misses.append(predicted / observed - 1)
        print(
            f"{seed:4}  {found.analysis.algorithm.label:9}  {found.eligibility.tail_index:10.3g}"
            f"  {predicted:9.4g}  {observed:9.4g}  {misses[-1]:+6.1%} ± {error / observed:.1%}",
            flush=True,
        )
    print(f"largest miss {np.abs(misses).max():.1%}, mean {np.mean(misses):+.1%}")
    return int(np.abs(misses).max() > 0.05)


if __name__ == "__main__":
    sys.exit(main())
