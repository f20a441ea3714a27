"""How often runs that follow the advice reach the accuracy, on the problems of `noise_spread`.

python -m casestudies.checks.noise_advice
"""

import sys
from itertools import islice

import numpy as np

import etdtheory as etd
from casestudies.checks.noise_spread import light_tailed
from etdtheory.theory.variance.noise import Noise

RUNS = 400


def share_within(found: Noise, options: dict, runs: int, seed: int = 0) -> float:
    advice, analysis = found.advice, found.analysis
    done = etd.simulate(
        analysis.problem,
        stepsize=advice.stepsize,
        steps=advice.steps,
        radius=advice.radius,
        runs=runs,
        record=1,
        seed=seed,
        **options,
    )
    distances = np.linalg.norm((done.final - analysis.theta) @ analysis.span.T, axis=1)
    return float((distances <= advice.accuracy).mean())


def main() -> int:
    """At a tight accuracy, and at one so loose that α is about as large as is ever advised."""
    least = {}
    print("seed  confidence  accuracy  stepsize       steps  reached")
    for seed, options, found in islice(light_tailed(), 20):
        problem = found.analysis.problem
        largest = etd.noise(problem, accuracy=1e9, **options).advice.stepsize
        for confidence in (0.8, 0.95):
            fine = etd.noise(problem, accuracy=1e-4, confidence=confidence, **options).advice
            loosest = 1e-4 * np.sqrt(largest / fine.stepsize)
            for accuracy in (loosest, loosest / 4):
                advised = etd.noise(problem, accuracy=accuracy, confidence=confidence, **options)
                share = share_within(advised, options, RUNS, seed)
                least[confidence] = min(share, least.get(confidence, 1))
                print(
                    f"{seed:4}  {confidence:10}  {accuracy:8.3g}  {advised.advice.stepsize:8.2g}"
                    f"  {advised.advice.steps:10,}  {share:7.1%}",
                    flush=True,
                )
    print(
        ", ".join(f"at least {share:.1%} where {p:.0%} was promised" for p, share in least.items())
    )
    return int(any(share < p - 3 * np.sqrt(p * (1 - p) / RUNS) for p, share in least.items()))


if __name__ == "__main__":
    sys.exit(main())
