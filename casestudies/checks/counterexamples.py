"""On how many seeds `counterexample` refutes two false conjectures, and how long it takes.

Run it with `python -m casestudies.checks.counterexamples [SEEDS]`.
"""

import sys
import time
from collections import Counter
from statistics import median

import etdtheory as etd


def half_of_gamma_is_stable(problem):
    return etd.analyze(problem.replace(lambda_=0), beta=problem.array("gamma") / 2).stable


def td_is_stable(problem):
    return etd.analyze(problem, "td").stable


def theorem_2_1(problem):
    return etd.analyze(problem).theorem_2_1


def report(claim, seeds, **options):
    sizes, seconds = Counter(), []
    for seed in range(seeds):
        start = time.process_time()
        found = etd.counterexample(claim, seed=seed, **options)
        seconds.append(time.process_time() - start)
        sizes["none" if found is None else f"{found.n_states} states"] += 1
    times = f"median {median(seconds):.1f} s, longest {max(seconds):.1f} s"
    print(claim.__name__, dict(sizes), times, flush=True)


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 20
    report(half_of_gamma_is_stable, seeds)
    report(td_is_stable, seeds)
    report(theorem_2_1, max(seeds // 10, 1), features=2, full_rank=False)
