"""A problem and an algorithm, with some parameters left as symbols."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_poly

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.symbols.polynomials import multivariate, univariate
from etdtheory.algebra.symbols.real_roots import Algebraic, Range
from etdtheory.algebra.symbols.symbolic import Symbolic
from etdtheory.algorithms import Weights, weights_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Parameter, Problem, rewritten
from etdtheory.problem.messages import nearest, shown
from etdtheory.theory.model import Model

RATES = {"gamma": "γ", "lambda": "λ", "beta": "β"}
"""These can be symbols in any problem. Each is then one number for all states."""
_SPELLINGS = {letter: name for name, letter in RATES.items()} | {"lambda_": "lambda"}


@dataclass(frozen=True, eq=False)
class Family:
    problem: Problem
    """At the parameters' values, with none of them free."""
    symbols: tuple[str, ...]
    algorithm: str = "etd"
    beta: Any = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, problem: Problem, names: Iterable[str], algorithm: str, beta: Any) -> "Family":
        """A name is a parameter's, or else gamma, lambda or beta."""
        problem = problem.symbolic(()) if problem.free else problem
        chosen = weights_of(problem, algorithm, beta).algorithm
        if chosen.is_own or not chosen.uses_ratios:
            raise chosen.unsupported("closed forms")
        beta = chosen.beta if beta is None else beta
        family = cls(problem, (), chosen.name, chosen.beta if callable(beta) else beta)
        for name in names:
            family = family._with_symbol(name)
        return family

    def _with_symbol(self, given: str) -> "Family":
        problem, name = self.problem, str(given)
        if name not in problem.parameters:
            name = _SPELLINGS.get(name.lower(), name.lower())
        if name in self.symbols:
            return self
        family = replace(self, symbols=(*self.symbols, name))
        if name in problem.parameters:
            return family
        if name not in RATES:
            hint = nearest(given, [*problem.parameters, *RATES])
            raise ProblemError(f"There is no parameter {shown(given)}. {hint}")
        if name == "beta":
            if self.beta is not None:
                raise ProblemError("beta cannot be both given and left free. Leave out its value.")
            problem = problem.replace(parameters={name: Parameter(fmpq(1, 2), fmpq(0), fmpq(1))})
            weights_of(problem, self.algorithm, name)
            return replace(family, problem=problem, beta=name)
        old = set((problem.gamma if name == "gamma" else problem.lambda_)[: problem.end].exact())
        value = old.pop() if len(old) == 1 else fmpq(1, 2)
        note = f"{RATES[name]} differed between states, and is one symbol in all of them here."
        declared = {name: Parameter(value, fmpq(0), fmpq(1))}
        problem = problem.replace(parameters=declared, **{name: name})
        return replace(family, problem=problem, notes=(*self.notes, *[note] * bool(old)))

    @property
    def values(self) -> dict[str, fmpq]:
        return {name: parameter.value for name, parameter in self.problem.parameters.items()}

    @property
    def ranges(self) -> dict[str, Range]:
        declared = self.problem.parameters
        return {name: (declared[name].min, declared[name].max) for name in self.symbols}

    @cached_property
    def arithmetic(self) -> Symbolic:
        return Symbolic(self.ranges)

    @cached_property
    def model(self) -> Model:
        """For generic values of the symbols."""
        problem = self.problem.symbolic(self.symbols)
        return Model(self._weights(problem), self.arithmetic)

    def exact_model(self) -> Model:
        """At the parameters' values."""
        return Model(self._weights(self.problem), Exact())

    @cached_property
    def inputs(self) -> list[tuple[str, RationalFunction]]:
        """The distinct numbers that depend on a symbol, each with its key or its record's field."""
        found: list[tuple[str, RationalFunction]] = []
        rewritten(self.problem, self.beta, self.symbols, lambda *pair: found.append(pair))
        return found

    def at(self, values: Mapping[str, fmpq]) -> "Family":
        """With other values. Raises `ProblemError` if they do not make a problem."""
        if all(self.values[name] == value for name, value in values.items()):
            return self
        family = replace(self, problem=self.problem.replace(parameters=values))
        family._weights(family.problem)
        return family

    def through(self, point: Algebraic, near: fmpq) -> "Family":
        """A family that equals this one at a point, and has nothing special there.

        Each input becomes its remainder by the point's minimal polynomial. So one that is 0 or 1
        at the point is so everywhere, and rows still sum to 1. No remainder may change its sign, or
        cross 1, between the point and `near`.
        """
        keys, beta = rewritten(
            self.problem, self.beta, self.symbols, lambda _, function: remainder(function, point)
        )
        problem = self.problem.replace(**keys, parameters={self.symbols[0]: near})
        family = replace(self, problem=problem, beta=beta)
        family._weights(problem)
        return family

    def _weights(self, problem: Problem) -> Weights:
        return weights_of(problem, self.algorithm, self.beta)


def remainder(function: RationalFunction, point: Algebraic) -> RationalFunction:
    """The polynomial of least degree that equals the function at the point."""
    minimal = fmpq_poly(point.polynomial)
    shared, inverse, _ = fmpq_poly(univariate(function.denominator)).xgcd(minimal)
    if shared.degree() > 0:
        raise ProblemError(f"{shown(str(function))} divides by 0 there.")
    rest = fmpq_poly(univariate(function.numerator)) * inverse % minimal
    context = function.numerator.context()
    return RationalFunction(multivariate(rest.numer(), context), context.constant(rest.denom()))
