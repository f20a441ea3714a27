"""How large a problem with symbols may be. The rule looks at sizes, and never at a clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from etdtheory.algebra.growth import Size
from etdtheory.algebra.symbolic import TooLarge, afford
from etdtheory.errors import ProblemError
from etdtheory.theory.family import Family

MOST_STATES = 200
MOST_FEATURES = 200


@contextmanager
def limited(family: Family) -> Iterator[None]:
    """Refuses a problem that is too large at once, and explains a later `TooLarge`."""
    problem, symbols = family.problem, family.symbols
    advice = "Use fewer states or features, or shorter fractions, or compute at single values."
    if len(symbols) > 1:
        advice = f"Fix a parameter, as with --set {symbols[-1]}={family.values[symbols[-1]]}."
    if problem.n_states > MOST_STATES or problem.n_features > MOST_FEATURES:
        raise ProblemError(
            f"Symbols are kept for at most {MOST_STATES} states and {MOST_FEATURES} features, and "
            f"this problem has {problem.n_states:,} and {problem.n_features:,}. Fix the parameters "
            "with --set, and use `check` at each value."
        )
    try:
        yield
    except TooLarge as error:
        size = error.size
        raise ProblemError(
            f"With {problem.n_states} states, {problem.n_features} features and "
            f"{', '.join(symbols) or 'nothing'} left free, the formulas would reach degree "
            f"{size.total_degree:,}, with up to {size.terms:,} terms of {size.bits * 3 // 10:,} "
            f"digits, which is past the limit. {advice}"
        ) from None


def foresee(family: Family, determinant: bool) -> None:
    """Raise `TooLarge` now if C, or else its determinant, would be refused later."""
    model, arithmetic = family.model, family.arithmetic
    problem, N, n = model.problem, model.problem.n_states, model.problem.n_features

    def minors(W: Any) -> Size:
        return Size.of_minors(arithmetic.identity_minus(W.reduced()).rows())

    def entries(array: Any) -> Size:
        return Size.of([array.denominator, *array.numerators.flat])

    P: Any = model.P
    d = minors(model.chain(arithmetic.vector(problem.behavior)))
    m = d + minors(P * arithmetic.vector(model.algorithm.decay)) + entries(model.interest)
    bootstrap = minors(P * model.gamma * model.lambda_)
    afford(m, N, 1)
    afford(minors(P * model.gamma), N, 1)
    afford(bootstrap, N, n + 1)
    if determinant:
        afford((m + bootstrap + entries(model.Phi) * 2 + entries(P * model.gamma)) * n, n, 1)
