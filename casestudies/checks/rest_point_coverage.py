"""How often the 99% region of an estimated rest point holds the true one.

    python -m casestudies.checks.rest_point_coverage [--problems 100]

With γ = 0 the trace is i(s)φ(s), so h̄_K is a finite sum. Its root is found here with no sampling.
"""

import argparse
from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
from scipy.optimize import root

import etdtheory as etd
from etdtheory.comparison.truncation.rest_point import Locator

_ROOT_ERROR = 1e-11
VARIANTS = list(product(("trace", "increment"), ("scale", "clip")))


def outcome(seed: int, truncate: str, psi: str, sampled: bool = True) -> str:
    rng = np.random.default_rng(seed)
    N, n = rng.integers(6, 13), rng.integers(1, 4)
    d = rng.dirichlet(np.full(N, 3))
    Phi, R = rng.normal(size=(N, n)).round(2), rng.normal(1, 2, N).round(2)
    interest, K = rng.uniform(0.2, 4, N).round(2), round(rng.uniform(1, 4), 1)

    def cut(vectors: np.ndarray) -> np.ndarray:
        if psi == "clip":
            return np.clip(vectors, -K, K)
        length = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.maximum(length / (np.sqrt(n) * K), 1)

    def field(x: np.ndarray) -> np.ndarray:
        e, delta = interest[:, None] * Phi, (R - Phi @ x)[:, None]
        return d @ (cut(e) * delta if truncate == "trace" else cut(e * delta))

    problem = etd.Problem.from_arrays(
        [[d]] * N, R, target=[1], behavior=[1], features=Phi, gamma=0, interest=interest
    )
    # These problems would be computed, so the sampled route has to be forced.
    with patch.object(Locator, "computes", not sampled):
        options = {"radius": 100, "budget": 2e6, "seed": seed}
        (found,) = etd.truncation(problem, truncate, K, psi, **options).points
    if found.point is None:
        return "no point"
    true = root(field, found.point, tol=1e-12).x
    covered = (
        np.abs(field(true)).max() < 1e-9
        and np.linalg.norm(true - found.point) <= found.margin + _ROOT_ERROR
    )
    return "covered" if covered else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=100, help="for each variant")
    seeds = range(parser.parse_args().problems)
    for sampled, (truncate, psi) in product((False, True), VARIANTS):
        counts = Counter(outcome(seed, truncate, psi, sampled) for seed in seeds)
        print("sampled" if sampled else "computed", truncate, psi, dict(counts), flush=True)


if __name__ == "__main__":
    main()
