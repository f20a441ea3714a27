"""`compare` on Collision, against a plain parallel Numba loop for each setting.

Both measure the error after every step. Ours is the whole call, with its fresh runs and each θ*.
"""

from collections.abc import Iterator
from itertools import product
from time import process_time
from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

import etdtheory as etd
from casestudies.benchmarks.measure import Row
from casestudies.collision import BETAS, ETAS, LAMBDAS, STEPSIZES, draw_features

STEPS, RUNS = 20_000, 50
VALUES, VISITS = 0.9 ** np.arange(7.0, -1, -1), np.array([2, 4, 6, 8, 8, 4, 2, 1]) / 35


@njit(parallel=True, fastmath=True)
def numba_loop(features: Any, alpha: float, lambda_: float, beta: float, eta: float) -> np.ndarray:
    """Each run's mean error under ETD(λ,β), or under TDC if η is above 0."""
    runs, N, n = features.shape
    areas = np.empty(runs)
    for run in prange(runs):
        np.random.seed(run)
        Phi, theta, h, z = features[run], np.zeros(n), np.zeros(n), np.zeros(n)
        s, gamma, F, rho, area = np.random.randint(4), 0.0, 0.0, 0.0, 0.0
        for _ in range(STEPS):
            F = (beta if gamma else 0.0) * rho * F + 1
            M = lambda_ + (1 - lambda_) * F
            forward = s < 4 or np.random.random() < 0.5
            rho, over = (1.0 if s < 4 else 2.0 * forward), s == 7 or not forward
            following, discount = (np.random.randint(4), 0.0) if over else (s + 1, 0.9)
            delta = 1.0 if s == 7 and forward else 0.0
            for j in range(n):
                z[j] = rho * (gamma * lambda_ * z[j] + M * Phi[s, j])
                delta += (discount * Phi[following, j] - Phi[s, j]) * theta[j]
            if eta:
                z_h = phi_h = 0.0
                for j in range(n):
                    z_h += z[j] * h[j]
                    phi_h += Phi[s, j] * h[j]
                correction = discount * (1 - lambda_) * z_h
                for j in range(n):
                    theta[j] += alpha * (delta * z[j] - correction * Phi[following, j])
                    h[j] += eta * alpha * (delta * z[j] - phi_h * Phi[s, j])
            else:
                for j in range(n):
                    theta[j] += alpha * delta * z[j]
            squares = 0.0
            for state in range(N):
                miss = -VALUES[state]
                for j in range(n):
                    miss += Phi[state, j] * theta[j]
                squares += VISITS[state] * miss * miss
            area += np.sqrt(squares)
            s, gamma = following, discount
        areas[run] = area / STEPS
    return areas


def _row(name: str, option: str, values: list[float], lambdas: list[float]) -> Row:
    rng, problem = np.random.default_rng(0), etd.load("collision")
    features = np.array([draw_features(rng) for _ in range(RUNS)], float)
    algorithm = f"{name}({option}={'|'.join(map(str, values))})"
    grid = {"stepsize": STEPSIZES, "lambda_": lambdas, "threads": get_num_threads()}
    etd.compare(problem, algorithm, steps=1, runs=1, **grid)
    numba_loop(features[:1], 0.1, 0.0, 0.0, 0.0)
    start = process_time()
    study = etd.compare(problem, algorithm, steps=STEPS, features=features, **grid)
    middle = process_time()
    areas = [
        numba_loop(
            features, alpha, float(lambda_), *((0.0, x) if name == "tdc" else (float(x), 0.0))
        )
        for x, lambda_, alpha in product(values, lambdas, STEPSIZES)
    ]
    ours, theirs = middle - start, process_time() - middle
    # The trajectories differ. With small stepsizes and the same features, that matters little.
    for row, expected in zip(study.table, areas, strict=True):
        if row.stepsize <= 2**-12 and not abs(row.area / expected.mean() - 1) < 0.05:
            raise AssertionError(f"The loop gives {expected.mean()} for {row}.")
    work = f"`compare`, {len(study.table):,} settings of {name} on Collision, processor time"
    return Row(work, "Numba loop for each, `prange` and `fastmath`", ours, theirs, goal=5)


def run() -> Iterator[Row]:
    yield _row("etd", "beta", BETAS, LAMBDAS[::2])
    yield _row("tdc", "eta", ETAS, LAMBDAS[::3])
