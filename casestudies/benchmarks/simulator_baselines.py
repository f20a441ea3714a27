"""Constrained ETD(λ) with averaged iterates, as a capable user would write it without this package.

Both baselines draw an action and its result together from the state's cumulative chances, work in
float64 on all cores, and return each run's averaged iterate.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import gcd
from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

from etdtheory import Problem


def tables(problem: Problem) -> tuple[np.ndarray, ...]:
    """For a problem with equally many outcomes in every state."""
    by_outcome = (
        problem.behavior.floats[problem.outcome_choice] * problem.probability.floats,
        problem.successor,
        problem.ratios[problem.outcome_choice],
        problem.reward.floats,
    )
    chances, *rest = (np.array(array).reshape(problem.n_states, -1) for array in by_outcome)
    levels = chances.cumsum(axis=1)
    levels[:, -1] = 1
    by_state = (
        np.array(each.floats) for each in (problem.gamma, problem.lambda_, problem.interest)
    )
    return levels, *rest, *by_state, problem.features.floats.toarray()


@njit(parallel=True, fastmath=True)
def numba_loop(arrays: Any, alpha: float, radius: float, steps: int, runs: int) -> np.ndarray:
    levels, successor, ratio, reward, gamma, lambda_, interest, Phi = arrays
    N, n = Phi.shape
    averages = np.empty((runs, n))
    for run in prange(runs):
        np.random.seed(run)
        theta, e, total = np.zeros(n), np.zeros(n), np.zeros(n)
        s, F, rho = np.random.randint(N), 0.0, 0.0
        for _ in range(steps):
            F = gamma[s] * rho * F + interest[s]
            M = lambda_[s] * interest[s] + (1 - lambda_[s]) * F
            fade = lambda_[s] * gamma[s] * rho
            u, k = np.random.random(), 0
            while levels[s, k] <= u:
                k += 1
            following, rho = successor[s, k], ratio[s, k]
            delta, discount = reward[s, k], gamma[following]
            for j in range(n):
                e[j] = fade * e[j] + M * Phi[s, j]
                delta += (discount * Phi[following, j] - Phi[s, j]) * theta[j]
            squares = 0.0
            for j in range(n):
                total[j] += theta[j]
                theta[j] += alpha * rho * delta * e[j]
                squares += theta[j] * theta[j]
            if squares > radius * radius:
                shrink = radius / np.sqrt(squares)
                for j in range(n):
                    theta[j] *= shrink
            s = following
        for j in range(n):
            averages[run, j] = total[j] / steps
    return averages


def jax_scan(arrays: Any, alpha: float, radius: float, steps: int, runs: int) -> Callable[[], Any]:
    """The compiled program. Raises ImportError without JAX."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # Run in the calling thread.
    levels, successor, ratio, reward, gamma, lambda_, interest, Phi = map(jnp.asarray, arrays)

    def step(carry: Any, u: Any) -> Any:
        s, F, rho, e, theta, total = carry
        F = gamma[s] * rho * F + interest[s]
        M = lambda_[s] * interest[s] + (1 - lambda_[s]) * F
        e = lambda_[s] * gamma[s] * rho * e + M * Phi[s]
        k = (levels[s] <= u).sum()
        following, rho = successor[s, k].astype(s.dtype), ratio[s, k]
        delta = reward[s, k] + (gamma[following] * Phi[following] - Phi[s]) @ theta
        moved = theta + alpha * rho * delta * e
        moved *= jnp.minimum(1, radius / jnp.linalg.norm(moved))
        return (following, F, rho, e, moved, total + theta), None

    def one_run(key: Any) -> Any:
        first, rest = jax.random.split(key)
        zeros = jnp.zeros(Phi.shape[1])
        start = jax.random.randint(first, (), 0, len(Phi)), 0.0, 0.0, zeros, zeros, zeros
        return jax.lax.scan(step, start, jax.random.uniform(rest, (steps,)))[0][-1] / steps

    # One call of a scan keeps little more than one core busy, so each thread gets a share.
    threads = gcd(get_num_threads(), runs)
    shares = list(jax.random.split(jax.random.key(0), (threads, runs // threads)))
    program = jax.jit(jax.vmap(one_run)).lower(shares[0]).compile()

    def all_runs() -> np.ndarray:
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(lambda keys: np.asarray(program(keys)), shares)))

    return all_runs
