"""`any_target` and `stable`, held against routes that do not use their formulas.

    python -m casestudies.checks.further_radii [--problems 100]

Problems lean to the edges: γ near 1, deterministic targets, rare actions and sparse interest.
"""

import argparse
from itertools import product

import numpy as np
from scipy import linalg

import etdtheory as etd

STATES = 4


def edge_problem(rng: np.random.Generator) -> etd.Problem:
    P = (
        rng.dirichlet(np.full(STATES, 0.3), (STATES, 2))
        + 0.01 * np.roll(np.eye(STATES), 1, 1)[:, None]
    )
    n = rng.integers(2, 4)
    return etd.Problem.from_arrays(
        P / P.sum(axis=2, keepdims=True),
        rng.choice([-1, 1, 1], (STATES, 2)),
        target=np.eye(2)[rng.integers(2, size=STATES)],
        behavior=np.array([[0.5, 0.5], [0.95, 0.05], [0.05, 0.95]])[rng.integers(3, size=STATES)],
        features=(rng.normal(size=(STATES, n)) + 1) * 10 ** rng.uniform(-0.5, 0.5, n),
        gamma=rng.choice([0.5, 0.9, 0.99]) * rng.choice([1, 1, 1, 0.9], STATES),
        interest=np.append(rng.choice([1, 1, 0.01], STATES - 1), rng.choice([0, 1])),
    )


def any_target_margin(problem: etd.Problem, rng: np.random.Generator) -> float:
    """The bound over the largest no-reflection radius of 16 targets, each with three λ."""
    worst = 0.0
    for actions, lambda_ in product(product(range(2), repeat=STATES), (0, 1, rng.random(STATES))):
        other = problem.replace(target=np.eye(2)[list(actions)], lambda_=lambda_)
        worst = max(worst, etd.analyze(other, arithmetic="float").radius.no_reflection)
    return etd.analyze(problem, arithmetic="float").radius.any_target / worst


def integral(C: np.ndarray, b: np.ndarray) -> float:
    """∫|e^{Ct}b|dt, from the eigenvectors, by the trapezoid rule."""
    rates, V = linalg.eig(C)
    times = np.append(0, np.geomspace(1e-4 / abs(rates).max(), -40 / rates.real.max(), 20_000))
    path = V @ (np.exp(np.outer(rates, times)) * linalg.solve(V, b)[:, None])
    return float(np.trapezoid(linalg.norm(path, axis=0), times))


def stable_margin(rng: np.random.Generator) -> tuple[float, float]:
    """For the next TD problem that has one: the bound over the integral, and a path's last miss."""
    found = None
    while found is None or found.radius.stable is None:
        found = etd.analyze(edge_problem(rng), "td", arithmetic="float")
    limit = found.limit_set(1.001 * found.radius.stable)
    start = 1e3 * limit.radius * rng.normal(size=len(found.b))
    miss = limit.distance(limit.path(start, [0, 3 * limit.horizon]).theta[-1]) / limit.radius
    return found.radius.stable / integral(found.C, found.b), float(miss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=100, help="for each of the two radii")
    count, rng = parser.parse_args().problems, np.random.default_rng(0)
    margins = [any_target_margin(edge_problem(rng), rng) for _ in range(count)]
    print("any_target: least, median, most", np.quantile(margins, [0, 0.5, 1]).round(3))
    margins, misses = zip(*(stable_margin(rng) for _ in range(count)), strict=True)
    print("stable: least, median, most", np.quantile(margins, [0, 0.5, 1]).round(3))
    print(f"largest miss of θ*, as a share of the radius: {max(misses):.1e}")


if __name__ == "__main__":
    main()
