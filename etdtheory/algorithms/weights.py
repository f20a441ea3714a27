"""An algorithm's numbers on one problem."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.numbers import Numbers
from etdtheory.algorithms.algorithm import Algorithm, AlgorithmLike
from etdtheory.algorithms.branches import Branches, Traced
from etdtheory.algorithms.definition import BETA, ETA, WINDOW, Option, Rule, Weight
from etdtheory.algorithms.own import Lookup, as_chance, checked, fraction, own_definition
from etdtheory.algorithms.reading import read_algorithm
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.rates import read_decay, read_numbers, require_problem

_TRACED = (
    "Where the policies depend on a symbol, a weight may use fractions, +, -, *, /, whole powers, "
    "abs, min, max and comparisons."
)
_FRACTIONS = " It gets pi and mu as Fractions, and NumPy's functions need float(pi) and float(mu)."


class FloatWeights(NamedTuple):
    """u, c and w for each choice. Each that is ρ is the very array `problem.ratios`."""

    follow_on: NDArray[np.float64]
    eligibility: NDArray[np.float64]
    update: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Weights:
    """All that the theory and the simulator need to know of an algorithm."""

    problem: Problem
    algorithm: Algorithm
    """With any function of the state that was given for β turned into its values."""

    follow_on: Numbers | None
    """u for each of the problem's choices, or None for ρ. It is 0 where the behavior is 0."""
    eligibility: Numbers | None
    """c, likewise."""
    update: Numbers | None
    """w, likewise."""

    decay: Numbers
    """What F is multiplied by on entering each state: γ, β or 0."""
    lambda_: Numbers
    """For each state. It is the problem's own unless the algorithm sets it."""
    interest: Numbers
    """For each state. It is the problem's own unless the algorithm ignores that."""
    eta: Numbers | None = None
    """The one number η of a gradient method, whose other numbers here are those of TD(λ)."""

    @property
    def window(self) -> int | None:
        """If it is n, F keeps only its n + 1 newest terms."""
        return self.algorithm.window

    def lettered(self, letter: str) -> Numbers | None:
        """The weight u, c or w, with None for one that is ρ, and for "ρ" itself."""
        return {"u": self.follow_on, "c": self.eligibility, "w": self.update, "ρ": None}[letter]

    def canonical(self, letters: str) -> str:
        """One spelling for a product of weights: under ETD(λ), both "uc" and "ww" are "ρρ"."""
        firsts = {id(self.lettered(letter)): letter for letter in "wcuρ"}
        return "".join(sorted(firsts[id(self.lettered(letter))] for letter in letters))

    def carrier(self, letter: str) -> Numbers:
        """Numbers that are above 0 at just the choices that pass a trace on under this weight."""
        weight = self.lettered(letter)
        return self.problem.target if weight is None else weight

    @cached_property
    def floats(self) -> FloatWeights:
        weights = self.follow_on, self.eligibility, self.update
        return FloatWeights(*(self.problem.ratios if x is None else x.floats for x in weights))

    @cached_property
    def portable(self) -> Algorithm:
        """The same algorithm on this problem's policies, with tables for a user's functions."""
        if not self.algorithm.is_own:
            return self.algorithm
        examples, _ = _distinct_choices(self.problem)
        pi, mu = (map(fraction, chance[examples].exact()) for chance in self.problem.chances)
        pairs = list(zip(pi, mu, strict=True))
        lookups = (
            None
            if x is None
            else Lookup(dict(zip(pairs, map(fraction, x[examples].exact()), strict=True)))
            for x in (self.follow_on, self.eligibility, self.update)
        )
        definition = own_definition(self.algorithm.definition.name, Rule(*lookups))
        return Algorithm.of(definition, **self.algorithm.options)

    @property
    def notes(self) -> list[str]:
        """Which of the problem's numbers the algorithm ignores, or departs from."""
        problem, label, notes = self.problem, self.algorithm.label, []
        if (problem.interest.floats != self.interest.floats)[: problem.end].any():
            notes.append(
                f"{label} ignores the interest, and learns as if it were 1 in every state."
            )
        own = problem.lambda_.floats[: problem.end]
        if self.algorithm.definition.full_traces and own.any() and (own != 1).any():
            notes.append(f"{label} ignores λ, since its own weight on the trace takes that place.")
        if self.update is not None:
            notes.append(
                f"{label} has its own weight w in the update, so it learns the values of the "
                "policy that is proportional to μ·w. v and the errors are still the target's."
            )
        return notes


def weights_of(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: Any = None,
    branches: Branches | None = None,
) -> Weights:
    """Read a public function's `algorithm` and `beta`, and check them against the problem.

    The problem's symbols count at their values, unless `branches` is given to decide between them.
    """
    require_problem(problem)
    if problem.free and branches is None:
        problem = problem.symbolic(())
    algorithm = read_algorithm(algorithm, beta)
    if WINDOW.is_free(algorithm.window):
        if WINDOW.name in problem.free:
            raise ProblemError("A window is a whole number, and no symbol. Scan along it instead.")
        window = read_numbers(problem, [WINDOW.name], lambda _: WINDOW.name)
        algorithm = algorithm.replace(window=window.exact()[0])
    definition, N = algorithm.definition, problem.n_states
    decay = problem.gamma if definition.emphatic else Numbers.constant(0, N)
    if BETA.name in algorithm.options:
        beta, decay = read_decay(problem, algorithm.options[BETA.name])
        algorithm = algorithm.replace(beta=beta)
    interest = problem.interest if algorithm.uses_interest else Numbers.constant(1, N)
    if definition.emphatic and not algorithm.uses_interest and problem.end is not None:
        # No trace outlives its episode.
        interest = Numbers.concatenate([interest[: problem.end], Numbers.constant(0, 1)])
    lambda_ = Numbers.constant(1, N) if definition.full_traces else problem.lambda_
    u, c, w = _evaluated(problem, algorithm, branches)
    eta = _eta(problem, algorithm) if algorithm.gradient else None
    return Weights(problem, algorithm, u, c, w, decay, lambda_, interest, eta)


def _eta(problem: Problem, algorithm: Algorithm) -> Numbers:
    eta = read_numbers(problem, [algorithm.value(ETA)], lambda _: ETA.name)
    if eta.floats[0] <= 0:
        raise unexpected(ETA.name, eta.floats[0], "a number above 0, or else h never moves")
    return eta


def _evaluated(
    problem: Problem, algorithm: Algorithm, branches: Branches | None
) -> list[Numbers | None]:
    """u, c and w. Those that come from one function are one object."""
    options = {each.name: _number(problem, algorithm, each) for each in algorithm.own_options}
    numbers = *problem.chances, *filter(None, options.values())
    branches = branches if any(each.symbolic for each in numbers) else None
    given = {k: x and branches.lift(x.exact()[0]) for k, x in options.items()} if branches else None
    rule = algorithm.definition.rule(**(given or options))
    found: dict[int, Numbers] = {}
    for role, weight in rule._asdict().items():
        if weight is None or id(weight) in found:
            continue
        if algorithm.is_own or branches:
            who = f"{shown(algorithm.label)}, {role}"
            found[id(weight)] = _one_by_one(problem, weight, who, branches)
        else:
            found[id(weight)] = _all_at_once(problem, weight)
    return [found.get(id(weight)) for weight in rule]


def _number(problem: Problem, algorithm: Algorithm, option: Option) -> Numbers | None:
    if (value := algorithm.value(option)) is None:
        return None
    number = read_numbers(problem, [value], lambda _: option.name)
    if number.floats[0] < 0 and not number.symbolic:
        raise unexpected(option.name, number.floats[0], option.expected)
    return number


def _all_at_once(problem: Problem, weight: Weight) -> Numbers:
    pi, mu = problem.chances
    taken, positions = _taken(problem)
    if len(taken) == len(mu):
        return weight(pi, mu)
    return _spread(weight(pi[taken], mu[taken]), positions)


def _one_by_one(problem: Problem, weight: Weight, who: str, branches: Branches | None) -> Numbers:
    """The function is called once for each pair of chances, however many choices share it."""
    examples, positions = _distinct_choices(problem)
    lift = branches.lift if branches else as_chance
    pi, mu = ([*map(lift, chance[examples].exact())] for chance in problem.chances)

    def where(k: int) -> str:
        state = shown(problem.states[problem.choice_state[examples[k]]])
        return f"algorithm {who} at pi = {pi[k]}, mu = {mu[k]} (in state {state})"

    answers = []
    for k in range(len(examples)):
        try:
            answer = weight(pi[k], mu[k])
            answers.append(answer if isinstance(answer, Traced) else checked(answer))
        except ProblemError as error:
            raise ProblemError(f"{where(k)}: {error}.") from None
        except Exception as error:
            raised = f"the function raised {type(error).__name__}: {shown(str(error))}."
            if isinstance(pi[k], Traced) or isinstance(mu[k], Traced):
                raise NoAnswer(f"There is no formula for {where(k)}: {raised} {_TRACED}") from error
            hint = _FRACTIONS if isinstance(error, TypeError | AttributeError) else ""
            raise ProblemError(f"{where(k)}: {raised}{hint}") from error
    numbers = read_numbers(problem, [0 if isinstance(x, Traced) else x for x in answers], where)
    if branches:  # Each value is checked where the symbols take it.
        pairs = zip(answers, numbers.exact(), strict=True)
        formulas = [x.function if isinstance(x, Traced) else number for x, number in pairs]
        return _spread(Numbers.of(formulas), positions)
    for k in np.flatnonzero(numbers.floats < 0)[:1]:
        raise unexpected(where(k), numbers[k].exact()[0], "a weight from 0 up")
    return _spread(numbers, positions)


def _taken(problem: Problem) -> tuple[Indices, Indices]:
    """The choices that a weight is asked about, and each choice's position among those.

    That is −1 where the behavior is 0, and −2 for the step out of `end`, which is no user's action.
    """
    possible = problem.chances[1].support
    taken = np.flatnonzero(possible & (problem.choice_state != problem.end))
    positions = np.where(possible, -2, -1)
    positions[taken] = np.arange(len(taken))
    return taken, positions


def _distinct_choices(problem: Problem) -> tuple[Indices, Indices]:
    """The same, with one choice for each distinct pair of chances."""
    (pi, mu), (taken, positions) = problem.chances, _taken(problem)
    codes = pi[taken].classes() * len(taken) + mu[taken].classes()
    _, first, positions[taken] = np.unique(codes, return_index=True, return_inverse=True)
    return taken[first], positions


def _spread(numbers: Numbers, positions: Indices) -> Numbers:
    """The numbers at these positions, with 0 for −1 and 1 for −2."""
    return Numbers.concatenate([numbers, Numbers.of([1, 0])])[positions]
