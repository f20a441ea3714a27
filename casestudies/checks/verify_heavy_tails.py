"""How often `verify` decides rightly where the traces have infinite variance.

    python -m casestudies.checks.verify_heavy_tails [--problems 200] [--first 0] [--budget N]

Each problem has a deterministic target, a uniform behavior, and γ of 0.9 or 0.99. It is verified
once as it is, and once with a claim 10% off in a random direction.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np

import etdtheory as etd
from casestudies.checks.false_alarms import print_tally

OFFERS = {"the truth": "agrees", "a claim 10% off": "disagrees"}


def draw(seed: int) -> etd.Problem:
    """It has 4 to 20 states, 2 to 4 actions and up to 5 features. Half have λ = 0."""
    rng = np.random.default_rng([seed, 3])
    N, A = int(rng.integers(4, 21)), int(rng.integers(2, 5))
    return etd.garnet(
        N,
        A,
        branching=int(rng.integers(2, 5)),
        features=int(rng.integers(1, min(N, 6))),
        seed=seed,
        target=np.eye(A)[rng.integers(A, size=N)],
        gamma=[0.9, 0.99][seed % 2],
        lambda_=[0, 0.5, 0, 0.9][seed // 2 % 4],
    )


def verdicts(seed: int, budget: float | None = None) -> list[str]:
    """One for each of `OFFERS`."""
    problem = draw(seed)
    theta = etd.analyze(problem, arithmetic="exact").theta
    away = np.random.default_rng([seed, 4]).normal(size=len(theta))
    claim = theta + 0.1 * np.linalg.norm(theta) * away / np.linalg.norm(away)
    return [etd.verify(problem, expect=x, seed=seed, budget=budget).verdict for x in (None, claim)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--budget", type=float)
    arguments = parser.parse_args()

    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(arguments.first, arguments.first + arguments.problems):
        found = verdicts(seed, arguments.budget)
        print(seed, *found, sep=" | ", flush=True)
        for offer, verdict in zip(OFFERS, found, strict=True):
            tally[offer][verdict] += 1
    print_tally(tally)
    right = [tally[offer][verdict] for offer, verdict in OFFERS.items()]
    undecided = sum(counts["inconclusive"] for counts in tally.values())
    wrong = 2 * arguments.problems - sum(right) - undecided
    return int(wrong > 0 or min(right) < 0.95 * arguments.problems)


if __name__ == "__main__":
    raise SystemExit(main())
