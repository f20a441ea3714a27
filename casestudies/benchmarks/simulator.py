"""The simulator against a plain Numba loop and JAX, and other algorithms against plain ETD."""

import sys
from collections.abc import Iterator
from functools import partial
from math import prod
from time import process_time
from typing import Any

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.measure import Row, least_in_turn, seconds
from casestudies.benchmarks.simulator_baselines import jax_scan, numba_loop, tables

RUNS, ALPHA, RADIUS = 256, 0.002, 100.0
NUMBA, JAX = "Numba loop, `prange` and `fastmath`", "JAX `jit`, `vmap`, `scan`"
VARIANTS: dict[str, dict[str, Any]] = {
    "TD(λ)": {"algorithm": "td"},
    "ETD(λ,β)": {"beta": 0.5},
    "diminishing stepsize": {"stepsize": "0.002/(1+t/1000)^0.7"},
    "scaled trace": {"truncate": "trace", "K": 1},
    "clipped trace": {"truncate": "trace", "K": 1, "psi": "clip"},
    "scaled increment": {"truncate": "increment", "K": 1},
    "clipped increment": {"truncate": "increment", "K": 1, "psi": "clip"},
}
RELATIVES: list[str | etd.Algorithm] = [
    *("etd(ceiling=1)", "etd(window=0)", "etd(window=4)", "etd(window=1000)"),
    *("vtrace", "tree-backup", "abtd(xi=1.5)"),
    etd.Algorithm("a user's own", follow_on=lambda pi, mu: min(pi / mu, 1)),
]


def problem_with(features: Any, states: int = 200) -> etd.Problem:
    """Two actions with three successors each. A number of features means dense, random ones."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    if isinstance(features, int):
        features = rng.normal(size=(states, features)) / np.sqrt(features)
    rows = np.repeat(np.arange(states), 3)
    leaps = rng.integers(1, states // 3, (2, states, 3)).cumsum(axis=2)
    chances, shape = np.tile([0.5, 0.3, 0.2], states), (states, states)
    P = [
        sparse.csr_array((chances, (rows, (rows + leap.ravel()) % states)), shape) for leap in leaps
    ]
    return etd.Problem.from_arrays(
        P,
        rng.normal(size=(states, 2)),
        layout="action-first",
        target=[0.6, 0.4],
        behavior=[0.5, 0.5],
        features=features,
        gamma=0.9,
        lambda_=0.5,
    )


def tiles(states: int, tilings: int, per_tiling: int) -> np.ndarray:
    features = np.zeros((states, tilings, per_tiling))
    for tiling in range(tilings):
        places = (np.arange(states) / states + tiling / tilings / per_tiling) * (per_tiling - 1)
        features[np.arange(states), tiling, places.astype(int)] = tilings**-0.5
    return features.reshape(states, -1)


def ours(problem: etd.Problem, steps: int, runs: int = RUNS, **more: Any) -> np.ndarray:
    settings = {"stepsize": ALPHA, "radius": RADIUS, "record": 0} | more
    return etd.simulate(problem, steps=steps, runs=runs, **settings).average


def compare(first: np.ndarray, second: np.ndarray) -> None:
    """The generators differ, so the runs' means must agree within their sampling error."""
    error = np.sqrt((first.var(axis=0) + second.var(axis=0)).sum() / len(first))
    miss = np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))
    assert miss <= max(4 * error, 0.02 * np.linalg.norm(first.mean(axis=0))), "the answers differ"


def against_numba(problem: etd.Problem, steps: int, runs: int = RUNS) -> tuple[float, float]:
    arrays = tables(problem)
    ours(problem, 1)
    numba_loop(arrays, ALPHA, RADIUS, 1, 1)
    loop = partial(numba_loop, arrays, ALPHA, RADIUS, steps, runs)
    (our_time, their_time), answers = least_in_turn(partial(ours, problem, steps, runs), loop)
    compare(*answers)
    return our_time, their_time


def _mean(rows: list[Row], goal: float) -> Row:
    def geometric(times: list[float]) -> float:
        return prod(times) ** (1 / len(times))

    times = geometric([row.ours for row in rows]), geometric([row.theirs for row in rows])
    return Row("Simulator, geometric mean of those four", rows[0].baseline, *times, goal=goal)


def _by_features() -> Iterator[Row]:
    sizes = {3: 100_000, 8: 100_000, 32: 50_000, 128: 20_000}
    rows, jax_rows = [], []
    for n, steps in sizes.items():
        work = f"Simulator, {RUNS} runs of {steps:,} steps, {n} features"
        rows.append(Row(work, NUMBA, *against_numba(problem_with(n), steps), goal=1.2))
    yield from [*rows, _mean(rows, 2)]
    for row, (n, steps) in zip(rows, sizes.items(), strict=True):
        problem = problem_with(n)
        try:
            program = jax_scan(tables(problem), ALPHA, RADIUS, steps, RUNS)
        except ImportError:
            print("JAX is not installed, so its rows are left out.", file=sys.stderr)
            return
        (our_time, their_time), answers = least_in_turn(partial(ours, problem, steps), program)
        compare(*answers)
        jax_rows.append(Row(row.work, JAX, our_time, their_time))
    yield from [*jax_rows, _mean(jax_rows, 6)]


def _sweep(count: int, n: int, runs: int, steps: int, goal: float | None = None) -> Row:
    problem, alphas = problem_with(n), np.geomspace(1e-4, 1e-2, count)
    arrays, settings = tables(problem), {"radius": RADIUS, "runs": runs, "record": 0}
    sweep = partial(etd.sweep, problem, stepsize=alphas, steps=steps, **settings)
    sweep()  # A shorter one would compile another kernel.
    numba_loop(arrays, ALPHA, RADIUS, 1, 1)
    our_time, found = seconds(sweep)
    # The least time for each stepsize is kinder to the baseline than the least for all together.
    loops = [
        seconds(partial(numba_loop, arrays, alpha, RADIUS, steps, runs), 2) for alpha in alphas
    ]
    for each, (_, expected) in zip(found, loops, strict=True):
        compare(each.average, expected)
    work = f"Sweep of {count} stepsizes, {n} features, {runs} runs of {steps:,} steps"
    return Row(work, f"{NUMBA}, for each", our_time, sum(time for time, _ in loops), goal)


def _variants() -> Iterator[Row]:
    for n, steps in (8, 50_000), (128, 10_000):
        problem = problem_with(n)
        variants = {"plain": {}, **VARIANTS, "perturbed": {"perturbation": 0.1}}
        works = (partial(ours, problem, steps, **variant) for variant in variants.values())
        times = dict(zip(variants, least_in_turn(*works)[0], strict=True))
        slowest = max(VARIANTS, key=times.__getitem__)
        work = f"Slowest variant ({slowest}), {n} features"
        yield Row(work, "our plain ETD", times[slowest], times["plain"], goal=0.5)
        yield Row(
            f"Perturbed ETD, {n} features", "our plain ETD", times["perturbed"], times["plain"]
        )


def _relatives() -> Iterator[Row]:
    """Processor time on one thread, taken in turns, so that other work on the machine cancels."""
    for name, problem, steps in (
        ("8 features", problem_with(8), 200_000),
        ("128 features", problem_with(128), 20_000),
        ("200 tabular features", problem_with("tabular"), 20_000),
        ("episodes", etd.load("random-walk"), 200_000),
    ):
        algorithms = ["etd", *RELATIVES]
        works = (partial(ours, problem, steps, 32, algorithm=x, threads=1) for x in algorithms)
        least, _ = least_in_turn(*works, repeats=8, clock=process_time)
        times = dict(zip(algorithms, least, strict=True))
        slowest = max(RELATIVES, key=times.__getitem__)
        work = f"Slowest relative ({slowest}), {name}, processor time"
        yield Row(work, "our plain ETD", times[slowest], times["etd"], goal=0.5)


def run() -> Iterator[Row]:
    yield from _by_features()
    many = against_numba(problem_with(512), 5_000)
    yield Row(f"Simulator, {RUNS} runs of 5,000 steps, 512 features", NUMBA, *many)
    yield _sweep(64, 6, RUNS, 20_000, goal=25)
    yield _sweep(16, 8, RUNS, 20_000, goal=4)
    yield _sweep(16, 512, 32, 10_000)
    yield Row(
        "One run of 3e7 steps, 8 features", NUMBA, *against_numba(problem_with(8), 3 * 10**7, 1)
    )
    for name, features in ("tabular", "tabular"), ("tile-coded", tiles(2000, 8, 250)):
        problem = problem_with(features, 2000)
        yield Row(f"64 runs, 2,000 {name} features", NUMBA, *against_numba(problem, 10_000, 64))
    large = against_numba(problem_with(8, 10**6), 200_000, 64)
    yield Row("64 runs, a million states, 8 features, tables included", NUMBA, *large)
    yield from _variants()
    yield from _relatives()
