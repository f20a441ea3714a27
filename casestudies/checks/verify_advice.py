"""Whether doing what an inconclusive `verify` advises settles the matter.

    python -m casestudies.checks.verify_advice [--problems 100] [--first 0] [--most 1e9]

Each problem is verified with too small a budget, against the truth and against a claim 10% off, and
with a correct learner's runs. Advice that would take more than `--most` steps is not followed.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

import etdtheory as etd
from casestudies.checks.false_alarms import draw, print_tally, stated


def followed(seed: int, most: float) -> Iterator[tuple[str, str]]:
    """What was advised, and the verdict after doing it."""
    problem, options, _ = draw(seed)
    rng = np.random.default_rng([seed, 3])
    small = round(10 ** rng.uniform(4, 6))
    first = etd.verify(problem, budget=small, seed=seed, **options)
    if first.destination is None:
        return
    wrong = {"expect": 1.1 * first.destination.main.point}
    for name, claim in {
        "a budget, for the truth": {},
        "a budget, for a false claim": wrong,
    }.items():
        remedy = etd.verify(problem, budget=small, seed=seed, **options, **claim).remedy
        if remedy and remedy["budget"] <= most:
            yield name, etd.verify(problem, seed=seed, **options, **claim, **remedy).verdict

    options["radius"] = first.limit.radius
    common = {"budget": most / 10, "seed": seed, **options}
    remedy = dict(etd.verify(problem, **stated(problem, options, rng), **common).remedy)
    if count := remedy.pop("runs", None):
        runs = etd.simulate(problem, **options, **remedy, runs=count, seed=10**6 + seed).average
        yield "settings for your runs", etd.verify(problem, runs=runs, **remedy, **common).verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--most", type=float, default=1e9)
    arguments = parser.parse_args()
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(arguments.first, arguments.first + arguments.problems):
        for advice, verdict in followed(seed, arguments.most):
            print(seed, advice, verdict, sep=" | ", flush=True)
            tally[advice][verdict] += 1
    print_tally(tally)


if __name__ == "__main__":
    main()
