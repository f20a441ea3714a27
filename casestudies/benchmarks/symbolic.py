"""Closed forms against the paper's formulas typed into SymPy, and a scan against closed forms."""

import multiprocessing
from collections.abc import Iterator
from functools import partial
from typing import Any

import sympy as sp
from sympy.core.cache import clear_cache

import etdtheory as etd
from casestudies.benchmarks.measure import Row, seconds
from tests.literal import literal
from tests.random_problems import random_arrays

PATIENCE = 60
NAMES = ("P_lambda", "r_lambda", "emphasis", "values", "C", "b", "theta")
KEYS = {"gamma": "gamma", "lambda": "lambda_"}


def _ours(arrays: dict[str, Any], symbols: list[str], algorithm: str = "etd") -> dict[str, Any]:
    """Every closed form, factored, as SymPy matrices."""
    clear_cache()
    forms = etd.closed_forms(etd.Problem.from_arrays(**arrays), algorithm, symbols=symbols)
    return {name: getattr(forms.exact, name) for name in NAMES}


def _literal(arrays: dict[str, Any], symbols: list[str]) -> tuple[float, dict[str, Any]]:
    def work() -> dict[str, Any]:
        found = literal(arrays | {KEYS[x]: [sp.Symbol(x)] * len(arrays["P"]) for x in symbols})
        found.C, found.b = found.C.applyfunc(sp.cancel), found.b.applyfunc(sp.cancel)
        found.theta = found.C.LUsolve(-found.b)
        return {name: getattr(found, name).applyfunc(sp.factor) for name in NAMES}

    return seconds(work, repeats=1)


def _closed_forms(states: int, symbols: list[str]) -> Row:
    arrays = random_arrays(0, states, features=3)
    ours, answer = seconds(partial(_ours, arrays, symbols))
    point = {x: sp.Rational(k + 3, 7) for k, x in enumerate(symbols)}
    fixed = etd.Problem.from_arrays(**arrays | {KEYS[x]: value for x, value in point.items()})
    exact, point = (
        etd.analyze(fixed, arithmetic="exact").exact,
        {sp.Symbol(x): point[x] for x in point},
    )
    answers = [answer]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(_literal, (random_arrays(0, 1, features=1), []))  # Imports are left out.
        try:
            theirs, other = pool.apply_async(_literal, (arrays, symbols)).get(PATIENCE)
            answers.append(other)
        except multiprocessing.TimeoutError:
            theirs = PATIENCE
    for each in answers:
        assert all(each[name].xreplace(point) == getattr(exact, name) for name in NAMES)
    work = f"Factored closed forms in {' and '.join(symbols)}, {states} states, 3 features"
    baseline = "(2.7)–(2.10) as printed, in SymPy"
    return Row(work, baseline, ours, theirs, goal=20, lower_bound=len(answers) == 1)


def _scan(algorithm: str) -> Row:
    arrays = random_arrays(0, 20, features=3)

    def scan() -> Any:
        return etd.scan(etd.Problem.from_arrays(**arrays), "gamma", algorithm=algorithm)

    ours, result = seconds(scan)
    theirs, forms = seconds(partial(_ours, arrays, ["gamma"], algorithm))
    C = forms["C"].xreplace({sp.Symbol("gamma"): sp.Rational(9, 10)})
    assert (C + C.T).is_negative_definite == any("9/10" in each for each in result.definite)
    work = f"Scan over gamma under {algorithm.upper()}, 20 states, 3 features"
    return Row(work, "our own closed forms", ours, theirs, goal=1)


def run() -> Iterator[Row]:
    yield _closed_forms(20, ["lambda"])
    yield _closed_forms(10, ["gamma", "lambda"])
    yield _scan("etd")
    yield _scan("td")
