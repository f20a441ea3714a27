"""Whether `verify` decides the built-in problems and Gymnasium's tabular tasks.

    python -m casestudies.checks.standard_problems [NAME…]

Each is verified at the default budget, and again with a claim 10% too long.
"""

import sys
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np

import etdtheory as etd
from etdtheory.comparison.verify import Verification

BUILT_IN = "two-state five-state baird kolter interest boyan random-walk collision"


def task(name: str, epsilon: float | None) -> etd.Problem:
    """With uniform policies, or with a greedy target that the behavior leaves with this chance."""
    latest = max(key for key in gymnasium.registry if key.startswith(f"{name}-v"))
    problem = etd.Problem.from_gymnasium(gymnasium.make(latest), gamma=0.9)
    if epsilon is None:
        return problem
    target = etd.greedy_optimal(problem)
    return problem.replace(target=target, behavior=etd.epsilon_mixed(target, epsilon))


PROBLEMS: dict[str, Callable[[], etd.Problem]] = {
    **{name: partial(etd.load, name) for name in BUILT_IN.split()},
    **{
        f"{name}, {f'ε = {epsilon}' if epsilon else 'uniform'}": partial(task, name, epsilon)
        for name in ("FrozenLake", "CliffWalking", "Taxi")
        for epsilon in (None, 0.1, 0.5)
    },
}


def wrong_claim(truth: Verification) -> np.ndarray:
    """The limit moved by 10% of the scale: outwards, or if it is 0 towards the start."""
    destination = truth.destination
    point = destination.main.point
    away = point if point.any() else destination.offsets(destination.start)
    return point + 0.1 * destination.scale * away / np.linalg.norm(away)


def main(wanted: list[str]) -> int:
    undecided = 0
    for name, make in PROBLEMS.items():
        if wanted and not name.startswith(tuple(wanted)):
            continue
        truth = etd.verify(problem := make())
        wrong = etd.verify(problem, expect=wrong_claim(truth))
        left_out = f"{len(truth.reweighted.left_out) if truth.reweighted else 0} states left out"
        print(name, truth.verdict, wrong.verdict, truth.evidence, left_out, sep=" | ", flush=True)
        undecided += (truth.verdict, wrong.verdict) != ("agrees", "disagrees")
    return int(undecided > 0)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
