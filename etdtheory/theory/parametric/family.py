"""A problem and an algorithm, with some parameters left as symbols."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from flint import fmpq, fmpq_poly

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.symbols.box import Box
from etdtheory.algebra.symbols.polynomials import multivariate, univariate
from etdtheory.algebra.symbols.real_roots import Algebraic, Range
from etdtheory.algebra.symbols.symbolic import Symbolic
from etdtheory.algorithms import Algorithm, Option, Weights, weights_of
from etdtheory.algorithms.branches import Branches
from etdtheory.algorithms.definition import BETA
from etdtheory.errors import ProblemError
from etdtheory.problem import Parameter, Problem, read_exact, rewritten
from etdtheory.problem.messages import nearest, shown
from etdtheory.theory.model import Model

RATES = {"gamma": "γ", "lambda": "λ", "beta": "β"}
"""These can be symbols in any problem. Each is then one number for all states."""
SPELLINGS = {letter: name for name, letter in RATES.items()} | {"lambda_": "lambda"}


@dataclass(frozen=True, eq=False)
class Family:
    problem: Problem
    """At the parameters' values, with none of them free."""
    algorithm: Algorithm
    """An option that is a symbol has its own name as its value."""
    symbols: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    beside: tuple[fmpq, bool] | None = None
    """For one symbol: a value, and whether the formulas are those just below it or just above.
    By default they are those beside the parameters' values."""

    @classmethod
    def of(cls, weights: Weights, names: Iterable[str]) -> "Family":
        """A name is a parameter's, or else gamma, lambda or one of the algorithm's numbers."""
        family = cls(weights.problem, weights.algorithm)
        for name in names:
            family = family._with_symbol(str(name))
        return family

    def _with_symbol(self, given: str) -> "Family":
        problem, name = self.problem, given
        options = {x.name: x for x in self.algorithm.definition.options if x.kind != "flag"}
        if name not in problem.parameters:
            spellings = SPELLINGS | {option.letter: option.name for option in options.values()}
            name = spellings.get(name.lower(), name.lower())
        if name in self.symbols:
            return self
        family = replace(self, symbols=(*self.symbols, name))
        if name in problem.parameters:
            return family
        if name in options or name == BETA.name:
            return family._with_free(self.algorithm.option(name))
        if name not in RATES:
            hint = nearest(given, [*problem.parameters, *(RATES | options)])
            raise ProblemError(f"There is no parameter {shown(given)}. {hint}")
        old = set((problem.gamma if name == "gamma" else problem.lambda_)[: problem.end].exact())
        value = old.pop() if len(old) == 1 else fmpq(1, 2)
        note = f"{RATES[name]} differed between states, and is one symbol in all of them here."
        declared = {name: Parameter(value, fmpq(0), fmpq(1))}
        problem = problem.replace(parameters=declared, **{name: name})
        return replace(family, problem=problem, notes=(*self.notes, *[note] * bool(old)))

    def _with_free(self, option: Option) -> "Family":
        """With a new parameter in the option's place, which starts from the option's value."""
        name, given = option.name, self.algorithm.value(option)
        if option == BETA and given is not None:
            raise ProblemError("beta cannot be both given and left free. Leave out its value.")
        value = read_exact(name, option.start if given is None else given)
        declared = Parameter(value, fmpq(0), None if option.most is None else fmpq(option.most))
        problem = self.problem.replace(parameters={name: declared})
        return replace(self, problem=problem, algorithm=self.algorithm.replace(**{name: name}))

    @property
    def values(self) -> dict[str, fmpq]:
        return {name: parameter.value for name, parameter in self.problem.parameters.items()}

    @property
    def declared_ranges(self) -> dict[str, Range]:
        declared = self.problem.parameters
        return {name: (declared[name].min, declared[name].max) for name in self.symbols}

    @cached_property
    def weights(self) -> Weights:
        """At the parameters' values."""
        return weights_of(self.problem, self.algorithm)

    def exact_model(self) -> Model:
        """At the parameters' values."""
        return Model(self.weights, Exact())

    @cached_property
    def _generic(self) -> tuple[Weights, Branches]:
        values = self.values
        below = [name for name, (_, most) in self.declared_ranges.items() if values[name] == most]
        if self.beside is not None:
            values[self.symbols[0]], downward = self.beside
            below = [*self.symbols] if downward else []
        branches = Branches(values, below)
        problem = self.problem.symbolic(self.symbols)
        return weights_of(problem, self.algorithm, branches=branches), branches

    @cached_property
    def comparisons(self) -> list[RationalFunction]:
        """The weights keep their formulas as long as these are all above 0."""
        return sorted(self._generic[1].conditions, key=str)

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """The declared ones, cut at the nearest rational values where a comparison turns."""
        ranges, branches = self.declared_ranges, self._generic[1]
        box = Box(tuple(ranges.values()))
        parts = (part for x in self.comparisons for part in (x.numerator, x.denominator))
        for index, points in filter(None, map(box.roots, parts)):
            name = self.symbols[index]
            for cut in (point.rational for point in points if point.rational is not None):
                (low, high), here = ranges[name], branches.point[name]
                if cut > here or (cut == here and name in branches.below):
                    ranges[name] = low, cut if high is None else min(high, cut)
                else:
                    ranges[name] = cut if low is None else max(low, cut), high
        return ranges

    @cached_property
    def conditions(self) -> list[RationalFunction]:
        """The comparisons that the `ranges` alone do not settle."""
        sign = self.arithmetic.sign
        return [x for x in self.comparisons if sign(x.numerator, x.denominator) != 1]

    @cached_property
    def arithmetic(self) -> Symbolic:
        return Symbolic(self.ranges)

    @cached_property
    def model(self) -> Model:
        """For generic values of the symbols, within the `ranges` and under the `conditions`."""
        return Model(self._generic[0], self.arithmetic)

    @cached_property
    def varying_weights(self) -> list[RationalFunction]:
        """The distinct values of u, c and w that depend on a symbol, where they are not ρ."""
        weights = filter(None, map(self._generic[0].lettered, "ucw"))
        found = {x for each in weights if each.symbolic for x in each.exact()}
        return sorted((x for x in found if isinstance(x, RationalFunction)), key=str)

    @cached_property
    def inputs(self) -> list[tuple[str, RationalFunction]]:
        """The distinct numbers that depend on a symbol, each with its key or its record's field."""
        found: list[tuple[str, RationalFunction]] = []
        beta = self.algorithm.options.get(BETA.name)
        rewritten(self.problem, beta, self.symbols, lambda *pair: found.append(pair))
        return found + [("weight", function) for function in self.varying_weights]

    def at(self, values: Mapping[str, fmpq]) -> "Family":
        """With other values. Raises `ProblemError` if they do not make a problem."""
        if all(self.values[name] == value for name, value in values.items()):
            return self
        return self._with(self.problem.replace(parameters=values), self.algorithm)

    def through(self, point: Algebraic, near: fmpq) -> "Family":
        """A family that equals this one at a point, and has nothing special there.

        Each input becomes its remainder by the point's minimal polynomial. So one that is 0 or 1
        at the point is so everywhere, and rows still sum to 1. No remainder may change its sign, or
        cross 1, between the point and `near`.
        """
        algorithm, beta = self.algorithm, self.algorithm.options.get(BETA.name)
        keys, beta = rewritten(self.problem, beta, self.symbols, lambda _, x: remainder(x, point))
        problem = self.problem.replace(**keys, parameters={self.symbols[0]: near})
        return self._with(problem, algorithm if beta is None else algorithm.replace(beta=beta))

    def _with(self, problem: Problem, algorithm: Algorithm) -> "Family":
        family = replace(self, problem=problem, algorithm=algorithm)
        vars(family)["weights"] = weights_of(problem, algorithm)  # This checks the new values.
        return family


def remainder(function: RationalFunction, point: Algebraic) -> RationalFunction:
    """The polynomial of least degree that equals the function at the point."""
    minimal = fmpq_poly(point.polynomial)
    shared, inverse, _ = fmpq_poly(univariate(function.denominator)).xgcd(minimal)
    if shared.degree() > 0:
        raise ProblemError(f"{shown(str(function))} divides by 0 there.")
    rest = fmpq_poly(univariate(function.numerator)) * inverse % minimal
    context = function.numerator.context()
    return RationalFunction(multivariate(rest.numer(), context), context.constant(rest.denom()))
