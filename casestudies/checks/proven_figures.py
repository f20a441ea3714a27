"""Hold every figure that the manual calls proven or exact against `exact_reference`.

python -m casestudies.checks.proven_figures [problems of each kind]
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, product
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import fmpq

import etdtheory as etd
from casestudies.checks import float_bounds
from casestudies.checks.exact_reference import Reference, exact, is_stable
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.variance.noise import predict_noise

Checks = Iterator[tuple[str, bool]]
"""The name of each figure that was given, and whether it is right."""
ALGORITHMS = [{}, {"algorithm": "td"}, {"beta": Fraction(1, 2)}, {"beta": 0}]
BOUNDARY = "within 1e-3 to 1e-30 of a boundary"
KINDS = [*float_bounds.KINDS, BOUNDARY]
LARGE = 270
"""States enough for floats to iterate, and to factor sparse matrices."""
TIGHT = 1 + fmpq(1, 10**9)


def arrays_of(kind: str, seed: int) -> dict[str, Any]:
    if kind == BOUNDARY:
        return _near_a_boundary(np.random.default_rng(seed))
    arrays = float_bounds.hard_arrays(kind, seed, states=(4, 5, 6)[seed % 3])
    if seed % 2:  # Nearly on-policy, so that V is often finite.
        arrays["target"] = (arrays["target"] + 7 * arrays["behavior"]) / 8
    return arrays


def _near_a_boundary(rng: np.random.Generator) -> dict[str, Any]:
    """θ → 2θ, where F is bounded below γ = 1/2, has a variance below √½, and TD's C is 0 at 5/6."""
    edge = [Fraction(1, 2), Fraction(str(sympy.sqrt(sympy.S.Half).evalf(40))), Fraction(5, 6)]
    gap = Fraction(int(rng.integers(-1, 2)), 10 ** int(rng.choice([3, 12, 15, 17, 30])))
    return {
        "P": np.array([np.eye(2, dtype=int)] * 2),
        "R": rng.integers(-3, 4, (2, 2, 2)),
        "target": np.array([[0, 1]] * 2),
        "behavior": np.full((2, 2), Fraction(1, 2)),
        "features": np.array([[1], [2]]),
        "gamma": edge[rng.integers(3)] + gap,
        "lambda_": 0,
    }


def _within(floats: Any, true: Any, bound: float | None) -> bool:
    """Entry by entry. A bound that overflowed claims nothing."""
    if bound is None or not np.isfinite(bound):
        return True
    return bool(np.all(abs(exact(floats) - true) <= exact(bound)))


def _near(point: Any, true: Any, bound: float) -> bool:
    """In length, with room for the reference's own 25 digits."""
    miss = exact(point) - true
    return not np.isfinite(bound) or miss @ miss <= exact(bound) ** 2 + true @ true / 10**48


def arrays(found: Analysis, true: Reference) -> Checks:
    if found.exact:
        for name in (*float_bounds.ARRAYS, "P_lambda", "r_lambda"):
            yield "arrays", np.array_equal(found.exact.fractions(name), getattr(true, name))
    for name, bound in (found.error_bounds or {}).items():
        if (ours := getattr(found, name)) is not None:
            yield "arrays", (x := getattr(true, name)) is not None and _within(ours, x, bound)


def verdicts(found: Analysis, true: Reference) -> Checks:
    for name, answer in vars(found.answers).items():
        if answer is not etd.Answer.UNDECIDED:
            yield "verdicts", answer.value == getattr(true, name, True)
        elif found.exact and name != "theorem_2_1":
            yield "verdicts", False
    yield "verdicts", found.definiteness in ("undecided", true.definiteness)
    yield "verdicts", np.array_equal(found.emphasized, true.emphasis > 0)
    if found.definiteness == "neither":
        witness = found.solution.definiteness.witness
        x = witness.entries() if found.exact else exact(witness.floats())
        yield "verdicts", x @ true.C @ x > 0


def thresholds(found: Analysis, true: Reference) -> Checks:
    """Each is safe as a float and as the decimal that JSON prints, and under exact it is tight."""

    def safe_and_tight(ours: float, low: fmpq, high: fmpq) -> bool:
        readings = [exact(x) ** 2 for x in (ours, Fraction(repr(ours)))]
        tight = not found.exact or ours < 1e-280 or max(readings) <= high * TIGHT**2
        return min(readings) >= low and tight

    radius, push = found.radius, true.b @ true.b
    if found.c:
        readings = exact([found.c, Fraction(repr(found.c))])
        tight = not found.exact or min(readings) * TIGHT >= true.c[0]
        yield "c and radii", max(readings) <= true.c[1] and tight
    if radius.solution is not None:
        yield "c and radii", safe_and_tight(radius.solution, *[true.theta @ true.theta] * 2)
    if radius.lemma is not None and push:
        yield "c and radii", safe_and_tight(radius.lemma, *(push / c**2 for c in true.c[::-1]))
    if radius.no_reflection is not None and push:
        yield "c and radii", safe_and_tight(radius.no_reflection, *true.no_reflection_squared)


def limit_sets(found: Analysis, true: Reference) -> Checks:
    size = 1.0 if found.theta is None else float(np.hypot.reduce(np.abs(found.theta))) or 1.0
    for share in (1e-6, 0.5, 1 - 1e-13, 1, 3):
        radius = repr(float(np.clip(share * size, 1e-100, 1e100)))
        with suppress(etd.NoAnswer):
            yield from _limit_set(found.limit_set(radius), true, exact(Fraction(radius)))


def _limit_set(limit: Any, true: Reference, radius: fmpq) -> Checks:
    if limit.solution_side in ("inside", "on", "outside"):
        excess = true.theta @ true.theta - radius**2
        side = "on" if excess == 0 else "outside" if excess > 0 else "inside"
        yield "limit sets", limit.solution_side == side
    if limit.proven and limit.analysis.answers.stable_on_span is etd.Answer.YES:
        yield "limit sets", _near(limit.point, true.limit_point(radius), limit.error_bound)
        if limit.kind != "boundary point":
            yield "limit sets", len(limit.directions) == len(true.b) - len(true.B)
        return
    for rest in limit.equilibria:
        if rest.error_bound is not None and rest.multiplier == 0:
            yield "equilibria", _near(rest.center, true.shortest, rest.error_bound)
        elif rest.error_bound is not None:
            yield "equilibria", _is_on_the_sphere(rest, true, radius)


@mpmath.workdps(400)
def _is_on_the_sphere(rest: Any, true: Reference, radius: fmpq) -> bool:
    """By Newton's method, to 400 digits."""
    precise = np.frompyfunc(lambda x: mpmath.mpf(int(x.p)) / int(x.q), 1, 1)
    C, b, r, n = precise(true.C), precise(true.b), precise(radius), len(true.b)
    given = precise(exact(rest.point))
    x, mu = given / r, mpmath.mpf(rest.multiplier)
    for _ in range(6):
        shifted = (C - mu * np.eye(n)) / mu
        J = np.block([[shifted, -x[:, None]], [-x, np.zeros(1)]])
        residual = np.append(shifted @ x + b / (r * mu), (1 - x @ x) / 2)
        step = np.array(list(mpmath.lu_solve(mpmath.matrix(J.tolist()), residual.tolist())))
        x, mu = x - step[:n], mu * (1 - step[n])
    across = np.eye(n) - np.outer(x, x)
    field = across @ shifted @ across - np.outer(x, x)
    stable = is_stable(exact(np.frompyfunc(lambda x: mpmath.nstr(x, 300), 1, 1)(field)))
    near = mpmath.norm(list(x * r - given)) <= rest.error_bound
    return near and mu > 0 and rest.stable in (None, stable)


def noise(found: Analysis, true: Reference, options: dict) -> Checks:
    if found.traces is None:
        return
    F, e = found.traces.follow_on, found.traces.eligibility
    finite = true.contracts(true.beta, true.f > 0)
    both = finite and true.contracts(true.gamma * true.lambda_, true.stationary > 0)
    yield "traces", F.finite_variance in ((finite,) if found.exact else (finite, None))
    yield "traces", F.bounded == true.F_is_bounded
    yield "traces", not (both and e.finite_variance is False)
    mean, second = (moment and moment.enclosure() for moment in F.moments)
    yield "traces", _within(mean.mid, true.f.sum(), mean.rad)
    if len(true.f) > 5:  # The moments' system is too large to solve in fractions.
        return
    if second is not None:
        yield "traces", _within(second.mid, true.Z[:, -2, -2].sum(), second.rad)
    spread = predict_noise(found.problem, **options, arithmetic=found.arithmetic)
    if spread.V is not None:
        yield "V", _within(spread.V, true.V, spread.V_error)


def in_gamma(given: dict[str, Any], options: dict) -> Checks:
    """Closed forms at some values of γ, and a scan at those and on both sides of each end."""
    problem = etd.Problem.from_arrays(**given)
    forms = etd.closed_forms(problem, **options, symbols=["gamma"])
    scan = etd.scan(problem, "gamma", **options)
    claims = {name: getattr(scan, name) for name in ("definite", "stable", "finite_variance")}
    ends = {end for intervals in claims.values() for each in intervals or () for end in each}
    beside = [Fraction(end) + Fraction(k, 10**14) for end in ends for k in (-1, 1)]
    for gamma in (Fraction(1, 3), Fraction(9, 10), *(x for x in beside if 0 < x < 1)):
        true = Reference(given | {"gamma": gamma}, **options)
        true.finite_variance = true.contracts(true.beta, true.f > 0)
        for name, intervals in claims.items():
            if intervals is not None:
                yield "scans", any(gamma in each for each in intervals) == getattr(true, name)
        for name in ("C", "b", "theta"):
            at = {forms.symbols["gamma"]: sympy.Rational(gamma)}
            ours = [fmpq(x.p, x.q) for x in getattr(forms.exact, name).xreplace(at).doit()]
            yield "closed forms", ours == getattr(true, name).ravel().tolist()


def checks(kind: str, seed: int, options: dict) -> Checks:
    given = arrays_of(kind, seed)
    problem, true = etd.Problem.from_arrays(**given), Reference(given, **options)
    for arithmetic in ("exact", "float"):
        found = etd.analyze(problem, **options, arithmetic=arithmetic)
        for part in (arrays, verdicts, thresholds, limit_sets):
            yield from part(found, true)
        yield from noise(found, true, options)
    if seed % 6 == 0:
        yield from in_gamma(given, options)


def large_checks(kind: str) -> Checks:
    given = float_bounds.hard_arrays(kind, 0, LARGE) | {"lambda_": 0}
    found, true = (
        etd.analyze(etd.Problem.from_arrays(**given), arithmetic="float"),
        Reference(given),
    )
    yield from chain(arrays(found, true), verdicts(found, true))


def main(count: int) -> int:
    held, wrong = Counter(), Counter()
    cases = [(checks, *case) for case in product(KINDS, range(count), ALGORITHMS)]
    for make, *case in [*cases, *((large_checks, kind) for kind in KINDS[:4])]:
        for figure, right in make(*case):
            held[figure] += 1
            if not right:
                wrong[figure] += 1
                print("wrong:", figure, *case, flush=True)
    print("| Figures | Held against the reference | Wrong |\n|---|---|---|")
    for figure, total in held.items():
        print(f"| {figure} | {total:,} | {wrong[figure]:,} |")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 24))
