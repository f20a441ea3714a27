"""How often `verify` says "disagrees" when the theory and the runs are right.

    python -m casestudies.checks.false_alarms [--problems 300] [--first 0] [--budget N]
        [--relatives] [MODE]

With --relatives, the algorithms are those that the paper does not cover. The modes:
    theory     the default settings
    own-runs   `runs` come from a correct learner with a random stepsize and length, left unstated
    stated     the same runs, with their settings
    scattered  many runs of a correct learner, averaged briefly, with at most the stepsize stated
    truncated  a random truncated variant
"""

import argparse
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy.stats import beta

import etdtheory as etd

Options = dict[str, Any]

ALGORITHMS = {"ETD(λ)": {}, "TD(λ)": {"algorithm": "td"}, "ETD(λ,β)": {"beta": 0.5}}
OWN = etd.Algorithm(
    "halfway",
    follow_on=lambda pi, mu: (1 + pi / mu) / 2,
    eligibility=lambda pi, mu: pi,
    update=lambda pi, mu: min(pi / mu, 1),
)
RELATIVES = ("etd(ceiling=1)", "etd(window=2)", "vtrace", "tree-backup", "abtd(xi=1.5)", OWN)
FAMILIES = ("mild", "far off-policy", "sparse interest", "small ball", "rare rewards", "indefinite")


def draw(seed: int, relatives: bool = False) -> tuple[etd.Problem, Options, list[str]]:
    """A problem, the options to verify it with, and the groups that it is counted in."""
    rng = np.random.default_rng(seed)
    family, label = FAMILIES[seed % 6], list(ALGORITHMS)[seed // 6 % 3]
    if family == "indefinite":  # ETD(λ) never is.
        label = list(ALGORITHMS)[1 + seed // 6 % 2]
    options: Options = dict(ALGORITHMS[label])
    while True:
        problem = _indefinite(rng) if family == "indefinite" else _random(family, rng)
        analysis = etd.analyze(problem, **options)
        if family != "indefinite" or analysis.definiteness == "neither":
            break
    if relatives:
        options = {"algorithm": relative(seed)}
        label, analysis = str(options["algorithm"]), etd.analyze(problem, **options)
    if family == "small ball" and analysis.theta is not None:
        options["radius"] = float(f"{rng.uniform(0.1, 1.05) * np.linalg.norm(analysis.theta):.3g}")
    tails = "light tails" if analysis.traces.eligibility.finite_variance else "heavy tails"
    return problem, options, ["all", family, label, tails]


def relative(seed: int) -> str | etd.Algorithm:
    """Any 6 seeds from a multiple of 6 get every relative, and 36 pair each with every family."""
    return RELATIVES[(seed + seed // 6) % 6]


def _random(family: str, rng: np.random.Generator) -> etd.Problem:
    N, A = rng.integers(2, 13), rng.integers(2, 4)
    n = rng.integers(1, min(N, 5) + 1)

    def rows(concentration: float, *shape: int) -> np.ndarray:
        return rng.dirichlet(np.full(shape[-1], concentration), shape[:-1])

    far = family == "far off-policy" or rng.random() < 0.2
    behavior = 0.9 * rows(2, N, A) + 0.1 / A
    share = 1 if far else rng.uniform(0.1, 0.7)
    target = (1 - share) * behavior + share * (0.98 * rows(0.3, N, A) + 0.02 / A)
    P = 0.99 * rows(rng.choice([0.2, 1]), N, A, N) + 0.01 / N
    R = rng.normal(rng.normal(), 1, (N, A, N))
    if family == "rare rewards":
        rare = P < 0.02 / N
        R = np.where(rare, 1 / P, R)
    interest = rng.uniform(0.2, 2, N)
    lambda_ = rng.choice([0, 0.3, 0.6, 0.9, 1], N if rng.random() < 0.5 else 1) * np.ones(N)
    gamma = rng.uniform(0.8, 0.99, N) if far else rng.uniform(0.2, 0.95, N)
    if family == "sparse interest":
        interest *= np.arange(N) < rng.integers(1, 3)
        gamma *= rng.random(N) < 0.6
    return etd.Problem.from_arrays(
        P,
        R,
        target=target,
        behavior=behavior,
        features=rng.normal(size=(N, n)).round(2),
        gamma=gamma.round(2),
        lambda_=lambda_,
        interest=interest.round(2),
    )


def _indefinite(rng: np.random.Generator) -> etd.Problem:
    """Actions choose the next state, and the target prefers those with large features."""
    N, n = rng.integers(3, 7), rng.integers(1, 4)
    features = (rng.normal(0.5, 1, (N, n)) * rng.uniform(0.3, 3, (N, 1))).round(2)
    weights = rng.dirichlet(np.ones(N), N) * (features**2).sum(axis=1) + 1e-3
    return etd.Problem.from_arrays(
        [np.eye(N)] * N,
        rng.normal(size=(N, N)),
        target=weights / weights.sum(axis=1, keepdims=True),
        behavior=0.7 * rng.dirichlet(np.ones(N), N) + 0.3 / N,
        features=features,
        gamma=round(rng.uniform(0.85, 0.99), 2),
    )


def _limit(problem: etd.Problem, options: Options) -> Any:
    chosen = {key: value for key, value in options.items() if key != "radius"}
    return etd.analyze(problem, **chosen).limit_set(options.get("radius"))


def stated(problem: etd.Problem, options: Options, rng: np.random.Generator) -> Options:
    steps = int(10 ** rng.uniform(3, 5))
    made = {"stepsize": 10 ** rng.uniform(-4, -1), "steps": steps}
    made["burn_in"] = rng.choice([0, steps // 2])
    ball = {"radius": _limit(problem, options).radius}
    count, seed = rng.choice([8, 32]), rng.integers(10**9)
    runs = etd.simulate(problem, **ball | options, **made, runs=count, seed=seed)
    return {"runs": runs.average, **made}


def own_runs(problem: etd.Problem, options: Options, rng: np.random.Generator) -> Options:
    return {"runs": stated(problem, options, rng)["runs"]}


def scattered(problem: etd.Problem, options: Options, rng: np.random.Generator) -> Options:
    """Many runs, often averaged only briefly, of which at most the stepsize is stated."""
    stepsize, steps = 10 ** rng.uniform(-3, -0.5), int(10 ** rng.uniform(2, 4.3))
    made = {"stepsize": stepsize, "steps": steps, "burn_in": steps - int(steps ** rng.random())}
    made |= {"runs": rng.choice([64, 1000]), "seed": rng.integers(10**9)}
    runs = etd.simulate(problem, **{"radius": _limit(problem, options).radius} | options, **made)
    return {"runs": runs.average, "stepsize": stepsize if rng.random() < 0.5 else None}


def truncated(problem: etd.Problem, options: Options, rng: np.random.Generator) -> Options:
    truncate, psi = rng.choice(["trace", "increment"]), rng.choice(["scale", "clip"])
    return {"truncate": str(truncate), "psi": str(psi), "K": round(10 ** rng.uniform(0, 1.5), 1)}


MODES = {
    "theory": lambda *_: {},
    "own-runs": own_runs,
    "stated": stated,
    "scattered": scattered,
    "truncated": truncated,
}


def print_tally(tally: dict[str, Counter[str]]) -> None:
    verdicts = ("agrees", "inconclusive", "disagrees")
    print(f"\n{'':32}", *(f"{verdict:>12}" for verdict in verdicts))
    for group, counts in tally.items():
        print(f"{group:32}", *(f"{counts[verdict]:12}" for verdict in verdicts))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--budget", type=float)
    parser.add_argument("--relatives", action="store_true")
    parser.add_argument("mode", nargs="?", default="theory", choices=MODES)
    arguments = parser.parse_args()

    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(arguments.first, arguments.first + arguments.problems):
        problem, options, groups = draw(seed, arguments.relatives)
        more = MODES[arguments.mode](problem, options, np.random.default_rng([seed, 1]))
        result = etd.verify(problem, seed=seed, budget=arguments.budget, **options, **more)
        groups.append(result.limit.kind if result.limit else "no limit set")
        print(seed, ", ".join(groups[1:]), result.verdict, result.reason, sep=" | ", flush=True)
        for group in groups:
            tally[group][result.verdict] += 1

    print_tally(tally)
    errors, total = tally["all"]["disagrees"], tally["all"].total()
    bound = beta.ppf(0.95, errors + 1, total - errors) if errors < total else 1
    print(f"\nFalse alarms: {errors} of {total}; below {bound:.1%} with 95% confidence.")
    return int(errors >= 0.01 * total)


if __name__ == "__main__":
    raise SystemExit(main())
