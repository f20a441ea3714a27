"""How large a problem with symbols may be. The rule looks at sizes, and never at a clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import add
from typing import Any

from flint import fmpz_mpoly

from etdtheory.algebra.arithmetic import Array
from etdtheory.algebra.symbols.growth import Size
from etdtheory.algebra.symbols.symbolic import MOST_WORK, TooLarge, afford, polynomials
from etdtheory.algorithms import AlgorithmLike, Weights, weights_of
from etdtheory.errors import ProblemError
from etdtheory.formatting import listed
from etdtheory.problem import Problem
from etdtheory.problem.rates import require_problem
from etdtheory.theory.arithmetics import exact_work
from etdtheory.theory.parametric.family import Family

MOST_STATES = 200
MOST_FEATURES = 200
_MOST_INPUT_TERMS = 10**6


def checked_weights(problem: Problem, algorithm: AlgorithmLike, beta: Any) -> Weights:
    """The algorithm's numbers at the parameters' values, if the problem is small enough."""
    require_problem(problem)
    if problem.n_states > MOST_STATES or problem.n_features > MOST_FEATURES:
        raise ProblemError(
            f"Symbols are kept for at most {MOST_STATES} states and {MOST_FEATURES} features, and "
            f"this problem has {problem.n_states:,} and {problem.n_features:,}. Fix the parameters "
            "with --set, and use `check` at each value."
        )
    if exact_work(weights := weights_of(problem, algorithm, beta)) > MOST_WORK:
        raise ProblemError(
            "Closed forms and scans are exact, and with so many states and features, and numbers "
            "this long, exact arithmetic is too slow. Use `check` at single values."
        )
    return weights


@contextmanager
def limited(family: Family) -> Iterator[None]:
    """Turns `TooLarge` into a refusal that says what to do."""
    symbols = family.symbols
    advice = "Use fewer states or features, or shorter fractions, or compute at single values."
    if len(symbols) > 1:
        advice = f"Fix a parameter, as with --set {symbols[-1]}={family.values[symbols[-1]]}."
    try:
        _check_inputs(family)
        yield
    except TooLarge as error:
        size = error.size
        raise ProblemError(
            f"For this problem, with {listed(symbols) or 'nothing'} left free, the formulas would "
            f"reach degree {size.total_degree:,}, with about {size.terms:,} terms of "
            f"{size.bits * 3 // 10:,} digits, which is past the limit. {advice}"
        ) from None


def foresee(family: Family, determinant: bool) -> None:
    """Raise `TooLarge` now if C, or else its determinant, would be refused later."""
    model, arithmetic = family.model, family.arithmetic
    N, n, window = model.problem.n_states, model.problem.n_features, model.weights.window

    def minors(W: Array) -> Size:
        return Size.of_minors(arithmetic.identity_minus(polynomials(W)).rows())

    def entries(array: Array) -> Size:
        lowest = polynomials(array)
        return Size.of([lowest.denominator, *lowest.numerators.flat])

    P, carried = model.P, model.weighted("u") * model.beta
    m = minors(model.chain(model.shares(""))) + entries(model.interest)
    m += minors(carried) if window is None else entries(carried) * window
    bootstrap = minors(model.weighted("c") * model.gamma * model.lambda_)
    afford(m, N, 1)
    afford(minors(P * model.gamma), N, 1)
    afford(bootstrap, N, n + 1)
    if determinant:
        C = m + bootstrap + entries(model.Phi) * 2 + entries(model.weighted("w") * model.gamma)
        # This can be well above the true size, which is checked again once C is known.
        afford(C * n, n, 1, slack=3)


def _check_inputs(family: Family) -> None:
    """Inputs are multiplied together over one denominator, which alone can be too much."""
    if not family.inputs:
        return
    by_key: dict[str, list[fmpz_mpoly]] = {}
    for key, function in family.inputs:
        by_key.setdefault(key, []).append(function.numerator)
    bottoms = {str(x.denominator.primitive()[1]): x.denominator for _, x in family.inputs}
    size = reduce(add, map(Size.of, [*by_key.values(), *([each] for each in bottoms.values())]))
    if size.terms > _MOST_INPUT_TERMS:
        raise TooLarge(size)
