"""Which arithmetic a problem gets. The rule looks at sizes, and never at a clock."""

import math

from etdtheory.algebra.arithmetic import Arithmetic
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.long_division import LONGEST_ENTRY
from etdtheory.algebra.rationals.sparse_integers import FEWEST_ROWS, MOST_FILLED
from etdtheory.algorithms import Weights
from etdtheory.errors import ProblemError

MOST_EXACT_STATES = 2500
_AUTO_WORK = 1.0
_FEW_OUTCOMES = 1000
_FALLBACK_WORK = 60.0
"""What `auto` spends on exact arithmetic once floats have left something open."""
_MOST_FALLBACK_STATES = 1000
_LIFTING_GAIN = 4
"""How many times quicker a sparse system is lifted than solved densely, at a few hundred states."""
MOST_EXACT_WORK = 600.0
_SAMPLE = 500


def choose_arithmetic(weights: Weights, name: str, hurried: bool = False) -> Arithmetic:
    """Under `auto`, a `hurried` caller gets fractions only for a small problem."""
    if name not in ("auto", "exact", "float"):
        raise ProblemError(f"arithmetic: got {name!r}, expected 'auto', 'exact' or 'float'.")
    if name == "exact":
        _refuse_if_hopeless(weights)
    may_be_exact = name == "auto" and not (
        hurried and len(weights.problem.successor) > _FEW_OUTCOMES
    )
    if name == "exact" or (may_be_exact and _is_quick(weights)):
        return Exact()
    from etdtheory.algebra.floats.floating import Floating

    return Floating()


def _is_quick(weights: Weights) -> bool:
    """Whether exact arithmetic should fit `auto`'s budget, and fits twice that if lifting fails."""
    solves, lifted, rest = _work(weights)
    return lifted + rest <= _AUTO_WORK and solves + rest <= 2 * _AUTO_WORK


def can_fall_back(weights: Weights) -> bool:
    # What defeats floats often defeats lifting too, so this counts on dense solves.
    small = weights.problem.n_states <= _MOST_FALLBACK_STATES
    return small and exact_work(weights) <= _FALLBACK_WORK


def exact_work(weights: Weights) -> float:
    """The cost of an exact analysis with these `weights`, in units of about a second.

    The factors were fitted to timings of dense, sparse and tabular problems, with short fractions
    and with 17-digit decimals. Most were within a factor of 3. It counts every solve as dense,
    so a sparse problem usually takes less.

    >>> import etdtheory as etd
    >>> exact_work(etd.analyze(etd.load("five-state")).weights) < 1
    True
    """
    solves, _, rest = _work(weights)
    return solves + rest


def _work(weights: Weights) -> tuple[float, float, float]:
    """The cost of the solves if all are dense, their cost if lifting works, and all the rest."""
    problem, window = weights.problem, weights.window or 0
    N, n = problem.n_states, problem.n_features
    if N > MOST_EXACT_STATES:
        return math.inf, math.inf, math.inf
    # The bits in a row of I − PΓΛ, and then in an entry of C, which one or two solves make long.
    row = problem.probability.bits + max(problem.target.bits, problem.behavior.bits)
    row += _shared_bits(problem.gamma) + _shared_bits(weights.lambda_)
    row += sum(x.bits for x in {weights.follow_on, weights.eligibility, weights.update} if x)
    entry = N * row * (2 if weights.lambda_.support.any() else 1)
    # A product has the denominators of all the rows, which a solve keeps apart.
    if window:
        entry += window * (row + _shared_bits(problem.target) + _shared_bits(problem.probability))
    entry += sum(map(_shared_bits, (problem.features.values, problem.interest, problem.reward)))
    # With a feature for each state but `end`, θ* is as short as v.
    theta = 2e-11 * (n * entry) ** 2 if n < N - 1 else 2e-10 * N * entry**2
    reading, solves = 6e-6 * len(problem.successor), (1.2e-7 + 4e-10 * N) * N**2 * row
    products = window * (1e-4 + N**2 * (1.5e-7 + 2e-11 * entry))
    lifts = N >= FEWEST_ROWS and len(problem.successor) <= MOST_FILLED * N**2
    gain = _LIFTING_GAIN if lifts and row <= LONGEST_ENTRY else 1
    return solves, solves / gain, reading + products + 3e-8 * n**3 + theta


def _shared_bits(numbers: Numbers) -> int:
    """About how long the numbers are over one denominator, from an even sample of them."""
    bits, multiple = numbers.bits, 1
    for denominator in {int(value.q) for value in numbers.sample(_SAMPLE)}:
        multiple = math.lcm(multiple, denominator)
        if multiple.bit_length() > 10**5:
            break
    return max(bits, multiple.bit_length())


def _refuse_if_hopeless(weights: Weights) -> None:
    problem = weights.problem
    advice = "Use float, whose answers carry proven bounds."
    if problem.n_states > MOST_EXACT_STATES:
        raise ProblemError(
            f"arithmetic: exact takes at most {MOST_EXACT_STATES:,} states, and this problem has "
            f"{problem.n_states:,}. {advice}"
        )
    if exact_work(weights) > MOST_EXACT_WORK:
        raise ProblemError(
            f"arithmetic: with {problem.n_states:,} states, {problem.n_features:,} features and "
            f"numbers this long, exact would take ten minutes or far more. {advice}"
        )
