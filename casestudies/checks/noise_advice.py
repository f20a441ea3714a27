"""Follow the advice of `noise`, and hold its steps against the fewest that a search finds.

python -m casestudies.checks.noise_advice
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

import etdtheory as etd
from casestudies.checks.noise_spread import ALGORITHMS
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.variance.advice import Advice
from etdtheory.theory.variance.noise import Noise
from tests.random_problems import random_problem

RUNS = 1000
"""A fifth as many where the advice is a million steps or more. A search takes a fifth of those."""
MOST_RATIO = 3
SEED = 1
"""The advice is tried on the runs of seed 0, and must be judged on others."""
FRESH_SEED = 2
"""Of the runs that confirm what a search has found."""
Case = tuple[str, dict, Noise]


@dataclass(frozen=True)
class Promise:
    """Runs on `problem` that follow `advice`, with these `options`, end `within` this of θ*."""

    analysis: Analysis
    problem: etd.Problem
    options: dict
    advice: Advice
    within: float
    slowest_time: float

    @classmethod
    def of(cls, found: Noise, options: dict) -> "Promise":
        analysis, advice = found.analysis, found.advice
        return cls(analysis, analysis.problem, options, advice, advice.accuracy, found.slowest_time)

    def shares(self, stepsize: float, steps: list[int], runs: int, seed: int = SEED) -> np.ndarray:
        """Of runs that keep it, after each number of steps."""
        analysis = self.analysis
        run = {"stepsize": stepsize, "steps": steps[-1], "radius": self.advice.radius}
        done = etd.simulate(self.problem, record=steps, runs=runs, seed=seed, **self.options | run)
        distances = np.linalg.norm((done.theta - analysis.theta) @ analysis.span.T, axis=-1)
        return (distances <= self.within).mean(axis=0)

    def share(self, runs: int) -> float:
        return float(self.shares(self.advice.stepsize, [self.advice.steps], runs)[0])

    def least_share(self, runs: int) -> float:
        """Three standard errors below the confidence. A smaller share breaks the promise."""
        promised = self.advice.confidence
        return float(promised - 3 * np.sqrt(promised * (1 - promised) / runs))

    def first_steps(
        self, stepsize: float, between: tuple[float, int], share: float, runs: int, seed: int
    ) -> int | None:
        """The first of four steps in a row at which this share of the runs keeps it.

        One step alone can be a lucky phase of a periodic chain.
        """
        rows = np.geomspace(*between, 60).round().astype(int)[:, None] + np.arange(4)
        steps, places = np.unique(rows, return_inverse=True)
        enough = self.shares(stepsize, steps.tolist(), runs, seed)[places] >= share
        return min(rows[enough.all(axis=1), 0].tolist(), default=None)

    def fewest_steps(self, runs: int) -> int:
        """The fewest that keep it, at stepsizes from half the advised one to 16 times it.

        The best of many tries on a few runs is partly luck. So each new best is lengthened until
        `runs` fresh runs keep the promise, by the rule that the advice itself is held to.
        """
        fewest, searched = self.advice.steps, max(runs // 5, 40)
        for power in (0, 1, 2, 3, 4, 5, 6, 7, 8, -1, -2):
            stepsize = self.advice.stepsize * 2 ** (power / 2)
            # By 12 slowest times the start is forgotten, and runs get no closer.
            most = min(fewest, 20 + round(12 * self.slowest_time / stepsize))
            between = (max(most / 30, 1), most)
            if found := self.first_steps(stepsize, between, self.advice.confidence, searched, SEED):
                least = self.least_share(runs)
                confirmed = self.first_steps(stepsize, (found, fewest), least, runs, FRESH_SEED)
                fewest = min(fewest, confirmed or fewest)
        return fewest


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
            advice, promise = found.advice, Promise.of(found, options)
            runs = RUNS if advice.steps < 10**6 else RUNS // 5
            share, promised = promise.share(runs), advice.confidence
            fewest = promise.fewest_steps(runs) if not wanted else advice.steps
            shares.append(share)
            ratios.append(advice.steps / fewest)
            failed |= share < promise.least_share(runs)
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
