"""Follow the advice of `noise`, and hold its steps against the fewest that a search finds.

python -m casestudies.checks.noise_advice
"""

import sys
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

import etdtheory as etd
from casestudies.checks.noise_spread import ALGORITHMS
from etdtheory.theory.variance.noise import Noise
from tests.random_problems import random_problem

RUNS = 1000
"""A fifth as many where the advice is a million steps or more. A search takes a fifth of those."""
MOST_RATIO = 3
SEED = 1
"""The advice is tried on the runs of seed 0, and must be judged on others."""
Case = tuple[str, dict, Noise]


def shares_within(
    found: Noise, options: dict, stepsize: float, steps: list[int], runs: int
) -> np.ndarray:
    """Of runs within the accuracy, after each number of steps."""
    advice, analysis = found.advice, found.analysis
    settings = {"stepsize": stepsize, "radius": advice.radius, "runs": runs, "seed": SEED}
    done = etd.simulate(analysis.problem, steps=steps[-1], record=steps, **settings, **options)
    distances = np.linalg.norm((done.theta - analysis.theta) @ analysis.span.T, axis=-1)
    return (distances <= advice.accuracy).mean(axis=0)


def share_within(found: Noise, options: dict, runs: int) -> float:
    advice = found.advice
    return float(shares_within(found, options, advice.stepsize, [advice.steps], runs)[0])


def fewest_steps(found: Noise, options: dict, runs: int) -> int:
    """The first of four steps in a row at which enough runs are within the accuracy.

    One step alone can be a lucky phase of a periodic chain. Stepsizes go from half the advised one
    to 16 times it, by factors of √2.
    """
    fewest = found.advice.steps
    for power in (0, 1, 2, 3, 4, 5, 6, 7, 8, -1, -2):
        stepsize = found.advice.stepsize * 2 ** (power / 2)
        # By 12 slowest times the start is forgotten, and runs get no closer.
        most = min(fewest, 20 + round(12 * found.slowest_time / stepsize))
        rows = np.geomspace(max(most / 30, 1), most, 60).astype(int)[:, None] + np.arange(4)
        steps, places = np.unique(rows, return_inverse=True)
        shares = shares_within(found, options, stepsize, steps.tolist(), runs)[places]
        fewest = rows[(shares >= found.advice.confidence).all(axis=1), 0].min(initial=fewest)
    return int(fewest)


def built_in(**wanted: Any) -> Iterator[Case]:
    """Each under ETD(λ), TD(λ) and β = 1/2, wherever the variance is finite and C is stable."""
    for name in etd.examples():
        for options in ALGORITHMS[1:]:
            if (found := etd.noise(etd.load(name), **options, **wanted)).advice:
                yield name, options, found


def random_cases(**wanted: Any) -> Iterator[Case]:
    """In order of seed, with any tail index above 2. The seeds are not those of the tests."""
    for seed in count(1000):
        problem = random_problem(seed, 4 + seed % 5, 2, 2 + seed % 3, sparse=seed % 5 == 4)
        options = ALGORITHMS[seed % 4]
        if (found := etd.noise(problem, **options, **wanted)).advice:
            yield f"seed {seed}", options, found


def main() -> int:
    print("problem      algorithm  tail index  promised  reached       steps      fewest  ratio")
    failed = False
    for wanted in ({}, {"confidence": 0.8}, {"confidence": 0.99}):
        shares, ratios = [], []
        for name, options, found in (*built_in(**wanted), *islice(random_cases(**wanted), 20)):
            advice = found.advice
            runs = RUNS if advice.steps < 10**6 else RUNS // 5
            share, promised = share_within(found, options, runs), advice.confidence
            fewest = fewest_steps(found, options, runs // 5) if not wanted else advice.steps
            shares.append(share)
            ratios.append(advice.steps / fewest)
            failed |= share < promised - 3 * np.sqrt(promised * (1 - promised) / runs)
            label, index = found.analysis.algorithm.label, found.eligibility.tail_index
            print(
                f"{name:12} {label:9}  {index:10.3g}"
                f"  {promised:8.0%}  {share:7.1%}  {advice.steps:10,}"
                + (f"  {fewest:10,}  {ratios[-1]:5.2f}" if not wanted else ""),
                flush=True,
            )
        print(f"{len(shares)} cases: at least {min(shares):.1%} where {promised:.0%} was promised")
        if not wanted:
            print(f"steps over the fewest: median {np.median(ratios):.2f}, most {max(ratios):.2f}")
            failed |= max(ratios) > MOST_RATIO
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
