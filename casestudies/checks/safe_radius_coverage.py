"""How often `safe_radius` is above the bound that the true model gives, and by how much.

    python -m casestudies.checks.safe_radius_coverage [--problems 200] [--seed S] [--longest N]

Each problem gives one trajectory, and its beginnings of several lengths are the logs.
"""

import argparse
from collections.abc import Sequence

import numpy as np

import etdtheory as etd

FAMILIES = ("plain", "slowly mixing", "rare features", "uneven interest")
LENGTHS = (10**3, 5000, 10**4, 10**5, 10**6, 4 * 10**6)


def random_task(seed: int, family: str) -> etd.Problem:
    """A behavior chain on 8 to 29 states, with 1 to 6 features and a reward of size 1."""
    rng = np.random.default_rng(seed)
    N, n = rng.integers(8, 30), rng.integers(1, 7)
    P = rng.dirichlet(np.full(N, 0.2), N) + 0.05 * np.roll(np.eye(N), 1, axis=1)
    Phi = rng.normal(size=(N, n)) + rng.normal(size=n) * rng.integers(2)
    interest = np.ones(N)
    if family == "slowly mixing":
        # Rooms differ in the size of their features, and are left once in 100 to 1,000 steps.
        room = np.arange(N) % rng.integers(2, 5)
        Phi *= np.exp(0.7 * rng.normal(size=(4, n)))[room]
        same = room[:, None] == room
        inside, across = (_stochastic((P + 0.01) * mask) for mask in (same, ~same))
        P = inside + 10 ** rng.uniform(-3, -2) * across
    elif family == "rare features":
        # One feature lives on one state, entered once in 100 to 1,000 steps for up to 3 on average.
        Phi[:, 0] = np.eye(N)[0] * 10 ** rng.uniform(0, 1)
        P[:, 0] = 0
        P = _stochastic(P + 0.01 * (np.arange(N) > 0))
        P[:, 0], P[0, 0] = 10 ** rng.uniform(-3, -2), rng.uniform(0, 2)
    elif family == "uneven interest":
        interest = np.exp(rng.normal(size=N)) * ((np.arange(N) < 8) | (rng.random(N) < 0.3))
    keys = {"target": [1], "behavior": [1], "features": Phi, "interest": interest, "gamma": 0.9}
    return etd.Problem.from_arrays(_stochastic(P)[:, None], rng.choice([-1, 1], N), **keys)


def _stochastic(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def ratios(seed: int, family: str, lengths: Sequence[int]) -> list[tuple[float, float]]:
    """For each length, the radius and the bare estimate over the true bound. NaN if refused."""
    problem = random_task(seed, family)
    true = etd.analyze(problem, arithmetic="float").radius.any_target
    states = etd.sample(problem, max(lengths), seed=seed).states
    features, interest = problem.array("features")[states], problem.array("interest")[states]
    found = []
    for length in lengths:
        try:
            logged = etd.safe_radius(features[:length], 0.9, 1, interest[:length])
            found.append((logged.radius / true, logged.estimate / true))
        except etd.ProblemError:
            found.append((np.nan, np.nan))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--seed", type=int, default=10_000, help="of the first problem")
    parser.add_argument("--longest", type=int, default=max(LENGTHS), help="log to try")
    given = parser.parse_args()
    lengths = [length for length in LENGTHS if length <= given.longest]
    seeds = range(given.seed, given.seed + given.problems)
    families = np.array([FAMILIES[seed % len(FAMILIES)] for seed in seeds])
    found = np.array([ratios(*case, lengths) for case in zip(seeds, families, strict=True)])
    print("steps, family: refused, answered, below, estimate below, over 1.25, median, most")
    for k, length in enumerate(lengths):
        for family in (*FAMILIES, "all"):
            radius, estimate = found[(families == family) | (family == "all"), k].T
            kept = radius[~np.isnan(radius)]
            counts = map(sum, (np.isnan(radius), radius > 0, kept < 1, estimate < 1, kept > 1.25))
            sizes = np.quantile(kept, [0.5, 1]).round(3) if len(kept) else ()
            print(f"{length:>9,}, {family}:", *counts, *sizes)


if __name__ == "__main__":
    main()
