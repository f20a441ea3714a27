"""Hold every floating-point bound and verdict against the exact answer, on hard problems.

python -m casestudies.checks.float_bounds [problems of each kind]
"""

import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

import etdtheory as etd
from etdtheory.algebra.numbers import Numbers
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.solution import symmetric_part

ARRAYS = ("stationary", "emphasis", "values", "C", "b", "theta")
Arrays = dict[str, Any]


def _whole(rng: np.random.Generator, low: int, high: int, *shape: int) -> Any:
    return rng.integers(low, high, shape).astype(object) * Fraction(1)


def _plain(rng: np.random.Generator, N: int) -> Arrays:
    P = _whole(rng, 1, 9, N, 2, N) * (rng.random((N, 2, N)) < 2 / N)
    for shift in (1, -1):
        P[np.arange(N), :, (np.arange(N) + shift) % N] += 1
    return {
        "P": P,
        "R": _whole(rng, -9, 10, N, 2, N) / 7,
        "target": _whole(rng, 1, 9, N, 2),
        "behavior": _whole(rng, 1, 9, N, 2),
        "features": _whole(rng, -9, 10, N, 3) / 3,
        "gamma": _whole(rng, 5, 10, N) / 10,
        "lambda_": _whole(rng, 0, 4, N) / 3,
    }


def _far_sighted(rng: np.random.Generator, N: int) -> Arrays:
    return _plain(rng, N) | {"gamma": 1 - Fraction(1, 10 ** int(rng.choice([4, 4, 8, 20])))}


def _nearly_reducible(rng: np.random.Generator, N: int) -> Arrays:
    arrays, block = _plain(rng, N), 3 * np.arange(N) // N
    coupling = Fraction(1, 10 ** int(rng.choice([6, 12, 17, 40])))
    arrays["P"] *= np.where(block[:, None] == block, 1, coupling)[:, None, :]
    arrays["P"][np.arange(N), :, np.arange(N)] += 1
    return arrays


def _drifting(rng: np.random.Generator, N: int, orders: int = 30) -> Arrays:
    """d is about level on the first half of a path, and falls by so many orders on the rest."""
    P = _whole(rng, 0, 1, N, 2, N)
    states = np.arange(N)
    back = round(10 ** min(orders / (N - 1 - N // 2), 99))
    P[states, :, np.maximum(states - 1, 0)] = 1
    P[states[N // 2 + 1 :], :, states[N // 2 : -1]] = back
    P[states, :, np.minimum(states + 1, N - 1)] += _whole(rng, 8, 13, N, 2) / 10
    tabular = {"features": "tabular"} if N <= 12 and rng.random() < 0.5 else {}
    return _plain(rng, N) | {"P": P} | tabular


def _nearly_dependent(rng: np.random.Generator, N: int) -> Arrays:
    arrays = _plain(rng, N)
    Phi, gap = arrays["features"], Fraction(1, 10 ** int(rng.choice([2, 4, 5, 6, 7, 8, 20])))
    Phi[:, 2] = Phi[:, 0] - Phi[:, 1] / 3 + Phi[:, 2] * gap
    return arrays


def _dependent(rng: np.random.Generator, N: int) -> Arrays:
    groups = np.eye(3, dtype=int)[rng.integers(0, 3, N)]
    interest = (rng.random(N) < 0.5) | (np.arange(N) == 0)
    features = np.column_stack([groups, np.full(N, Fraction(1, 10))])
    return _plain(rng, N) | {"features": features, "interest": interest * 1}


def _badly_scaled(rng: np.random.Generator, N: int) -> Arrays:
    arrays = _plain(rng, N)
    scales = [Fraction(10) ** int(power) for power in rng.integers(-60, 60, 3)]
    arrays["features"] *= np.array(scales)
    arrays["R"] *= Fraction(10) ** int(rng.choice([-310, -290, -150, 90]))
    return arrays


def _dense_with_offset(rng: np.random.Generator, N: int) -> Arrays:
    """Mixing proves its d, and a level is taken off its rewards in the bound on V."""
    arrays = _plain(rng, N)
    offset = int(rng.choice([-1, 1]) * 10 ** rng.choice([2, 5, 9]))
    return arrays | {"P": _whole(rng, 3, 9, N, 2, N), "R": arrays["R"] + offset}


KINDS: dict[str, Callable[[np.random.Generator, int], Arrays]] = {
    "well conditioned": _plain,
    "γ from 0.9999 to 1 − 1e-20": _far_sighted,
    "nearly reducible": _nearly_reducible,
    "d spans 30 orders": _drifting,
    "d underflows": lambda rng, N: _drifting(rng, N, orders=400),
    "nearly dependent features": _nearly_dependent,
    "dependent features": _dependent,
    "badly scaled": _badly_scaled,
    "dense, with an offset in the rewards": _dense_with_offset,
}


def hard_arrays(kind: str, seed: int, states: int) -> Arrays:
    arrays = KINDS[kind](np.random.default_rng(seed), states)
    for key in ("P", "target", "behavior"):
        arrays[key] = arrays[key] / arrays[key].sum(axis=-1, keepdims=True)
    return arrays


def hard_problem(kind: str, seed: int, states: int) -> etd.Problem:
    return etd.Problem.from_arrays(**hard_arrays(kind, seed, states))


def encloses(ball: Any, exact: Any) -> bool:
    """Whether each of these rationals lies in its ball. A bound that overflowed claims nothing."""
    triples = zip(np.ravel(ball.mid), np.ravel(ball.rad), np.ravel(exact), strict=True)
    return all(
        abs(value - _rational(mid)) <= _rational(rad)
        for mid, rad, value in triples
        if np.isfinite(rad)
    )


def violations(floating: Analysis, exact: Analysis) -> list[str]:
    """What the floating-point analysis claims and the exact one refutes."""
    wrong = []
    for name in ARRAYS:
        ours, true = floating.array(name), exact.array(name)
        if ours is not None and (true is None or not encloses(ours.enclosure(), true.entries())):
            wrong.append(name)
    for name in ("definiteness", "stable", "definite_on_span"):
        if getattr(floating, name) not in (None, "undecided", getattr(exact, name)):
            wrong.append(name)
    if floating.assumptions.features.verdict not in (
        "undecided",
        exact.assumptions.features.verdict,
    ):
        wrong.append("features")
    return wrong + _wrong_thresholds(floating, exact)


def _wrong_thresholds(floating: Analysis, exact: Analysis) -> list[str]:
    """Tested in exact arithmetic, and not against the exact analysis's rounded figures."""
    radius, arithmetic, sound = floating.radius, exact.model.arithmetic, {}

    def is_at_most_c(bound: Any) -> bool:
        S = symmetric_part(exact.solution.C_on_span)
        shifted = S - exact.model.identity(S.shape[0]) * arithmetic.vector(Numbers.of([bound]))[0]
        return arithmetic.definiteness(shifted).sign != "neither"

    def square(x: Any) -> fmpq:
        return (x @ x).entries()[()]

    if floating.c is not None:
        sound["c"] = is_at_most_c(_rational(floating.c))
    if radius.solution is not None:
        sound["solution"] = square(exact.array("theta")) <= _rational(radius.solution) ** 2
    if radius.lemma is not None and (squared := square(exact.array("b"))):
        length = fmpq((squared.p * squared.q * 4**100).isqrt() + 1, squared.q * 2**100)
        sound["lemma"] = radius.lemma > 0 and is_at_most_c(length / _rational(radius.lemma))
    if radius.no_reflection and exact.radius.no_reflection:
        # This one is not rational, and the exact analysis rounds it up by at most 1e-9.
        sound["no_reflection"] = radius.no_reflection >= exact.radius.no_reflection * (1 - 1e-9)
    return [name for name, holds in sound.items() if not holds]


def _rational(value: float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def main(count: int) -> int:
    print("| Problems | Violations | θ* proven | Lemma 2.1 proven | Its median excess |")
    print("|---|---|---|---|---|")
    total = 0
    for kind in KINDS:
        wrong, solved, excess = 0, 0, []
        for seed in range(count):
            problem = hard_problem(kind, seed, states=(4, 7, 12, 30)[seed % 4])
            for algorithm in ("td", "etd"):
                ours, true = (etd.analyze(problem, algorithm, None, a) for a in ("float", "exact"))
                wrong += len(violations(ours, true))
            solved += ours.theta is not None
            if ours.radius.lemma and true.radius.lemma:
                excess.append(ours.radius.lemma / true.radius.lemma - 1)
        median = f"{np.median(excess):.0e}" if excess else ""
        print(f"| {kind} | {wrong} | {solved} of {count} | {len(excess)} of {count} | {median} |")
        total += wrong
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 100))
