"""How often `verify` says "agrees" to a false claim or to faulty runs.

    python -m casestudies.checks.false_agreements [--problems 360] [--first 0] [--budget 2e7]
        [--relatives]

A claim is false if it is more than 5% from the limit set, as exact arithmetic gives that. The true
limit and a correct learner are offered too: a rule that never agreed would make no error here.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

import etdtheory as etd
from casestudies.checks.false_alarms import Options, print_tally, relative
from casestudies.checks.hard_problems import FAMILIES, draw

TRUE = ("the true limit", "a correct learner")
NO_BOUND = {"truncate": "trace", "K": 1e100}
"""Truncation that changes no mean, but takes `verify` to its estimate of the rest point."""


def offers(seed: int, budget: float, relatives: bool = False) -> Iterator[tuple[str, str, str]]:
    """For one problem: its family, what was offered, and the verdict."""
    problem, options, family = draw(seed)
    rng, algorithm = np.random.default_rng([seed, 2]), options.copy()
    radius = algorithm.pop("radius", None)
    algorithm = {"algorithm": relative(seed)} if relatives else algorithm
    exact = etd.analyze(problem, arithmetic="exact", **algorithm)
    if exact.theta is None:  # A relative's follow-on trace can have no mean.
        return
    radius = radius or 3 * float(np.linalg.norm(exact.theta))
    limit = exact.limit_set(radius)
    arithmetic = "float" if rng.random() < 0.5 else "auto"

    def verify(**offer: object):
        chosen = {"arithmetic": arithmetic, "budget": budget, "seed": seed, **algorithm}
        return etd.verify(problem, radius, **chosen, **offer)

    plain = verify()
    yield family, TRUE[0], plain.verdict
    ours = plain.ladder[0] if plain.ladder else None
    made = {"stepsize": 0.001, "steps": 30_000, "burn_in": 10_000}
    made = {key: getattr(ours, key) for key in made} if ours else made

    def learner(on: etd.Problem = problem, **changes: object) -> np.ndarray:
        settings = {"radius": radius, "seed": 10**6 + seed, **made, **algorithm}
        return etd.simulate(on, **settings | changes).average

    correct = learner()
    yield family, TRUE[1], verify(runs=correct, **made).verdict

    settled = plain.ladder[-1].average.mean if plain.ladder else correct.mean(axis=0)
    point = min((rest.point for rest in limit.equilibria), key=lambda x: np.abs(x - settled).sum())
    scale = float(np.linalg.norm(point)) or radius

    def is_false(claim: np.ndarray) -> bool:
        return bool(min(rest.distance(claim) for rest in limit.equilibria) > 0.05 * scale)

    def direction() -> np.ndarray:
        vector = rng.normal(size=len(exact.span)) @ exact.span
        return scale * vector / np.linalg.norm(vector)

    slowest = np.linalg.svd(exact.span @ exact.C @ exact.span.T)[2][-1] @ exact.span
    claims: dict[str, Options] = {
        "a claim 10% off": {"expect": point + 0.1 * direction()},
        "a claim 6% off, the slowest way": {"expect": point - 0.06 * scale * slowest},
        "where our runs settle": {"expect": settled},
        "the same, with a vast K": {"expect": settled, **NO_BOUND},
    }
    for name, offer in claims.items():
        if is_false(offer["expect"]):
            yield family, name, verify(**offer).verdict
    if is_false(settled):
        still = settled + 0.001 * scale * rng.normal(size=correct.shape)
        yield family, "runs where ours settle", verify(runs=still).verdict

    steps = rng.uniform(0.2, 0.5) * np.array([direction() for _ in range(250)])
    other = {"algorithm": "etd" if algorithm.get("algorithm") else "td", "beta": None}
    faults = {
        "opposite pairs": np.r_[point + steps, point - steps],
        "the wrong sign": -correct,
        "the wrong algorithm": learner(**other),
        "the wrong γ": learner(problem.replace(gamma=0.3)),
        "the wrong stepsize": learner(stepsize=10 * made["stepsize"]),
    }
    for name, runs in faults.items():
        # A fault that hardly moves the runs is none that averages could show.
        if len(runs) != len(correct) or np.linalg.norm((runs - correct).mean(0)) > 0.05 * scale:
            yield family, f"{name}, stated", verify(runs=runs, **made).verdict
            if name in ("opposite pairs", "the wrong sign") or is_false(runs.mean(axis=0)):
                yield family, f"{name}, unstated", verify(runs=runs).verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=360)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--budget", type=float, default=2e7)
    parser.add_argument("--relatives", action="store_true")
    arguments = parser.parse_args()

    # The families come first, and then the offers as they turn up.
    true, false = (
        defaultdict(Counter, {key: Counter() for key in ("all", *FAMILIES)}) for _ in range(2)
    )
    for seed in range(arguments.first, arguments.first + arguments.problems):
        for family, offer, verdict in offers(seed, arguments.budget, arguments.relatives):
            print(seed, family, offer, verdict, sep=" | ", flush=True)
            for group in "all", family, offer:
                (true if offer in TRUE else false)[group][verdict] += 1
    for heading, tally in {"True": true, "False or faulty": false}.items():
        print(f"\n{heading}:", end="")
        print_tally(tally)
    return int(false["all"]["agrees"] + true["all"]["disagrees"] > 0)


if __name__ == "__main__":
    raise SystemExit(main())
