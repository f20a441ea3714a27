"""A user's own weights: functions, whose answers are checked, or a table that needs no code."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from flint import fmpq

from etdtheory.algorithms.definition import COMMON, Definition, Rule
from etdtheory.algorithms.named import DEFINITIONS
from etdtheory.errors import ProblemError
from etdtheory.problem import read_exact
from etdtheory.problem.messages import shown, unexpected

_LONGEST_NAME = 100


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def _as_typed(method: Callable[..., Any]) -> Callable[..., Any]:
    def compare(self: "Chance", other: object) -> Any:
        if isinstance(other, float) and abs(other) < 1e100:
            other = fraction(read_exact("weight", other))
        return method(self, other)

    return compare


def _kept(method: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: object) -> Any:
        found = method(*operands)
        return Chance(found) if isinstance(found, Fraction) else found

    return apply


class Chance(Fraction):
    """What a weight's function gets: a `Fraction` that compares with floats as they were typed.

    A problem's 0.9 is 9/10, which is below the float 0.9, so a plain one would fail `pi >= 0.9`.
    """

    __lt__, __le__ = _as_typed(Fraction.__lt__), _as_typed(Fraction.__le__)
    __gt__, __ge__ = _as_typed(Fraction.__gt__), _as_typed(Fraction.__ge__)
    __eq__, __hash__ = _as_typed(Fraction.__eq__), Fraction.__hash__
    __add__, __radd__ = _kept(Fraction.__add__), _kept(Fraction.__radd__)
    __sub__, __rsub__ = _kept(Fraction.__sub__), _kept(Fraction.__rsub__)
    __mul__, __rmul__ = _kept(Fraction.__mul__), _kept(Fraction.__rmul__)
    __truediv__, __rtruediv__ = _kept(Fraction.__truediv__), _kept(Fraction.__rtruediv__)
    __pow__, __neg__ = _kept(Fraction.__pow__), _kept(Fraction.__neg__)
    __abs__ = _kept(Fraction.__abs__)


def as_chance(value: fmpq) -> Chance:
    return Chance(int(value.p), int(value.q))


@dataclass(frozen=True)
class Lookup:
    """A weight that knows its values at some pairs of chances, and no others."""

    values: Mapping[tuple[Fraction, Fraction], Fraction]

    def __call__(self, pi: Fraction, mu: Fraction) -> Fraction:
        if (pi, mu) not in self.values:
            raise ProblemError(
                "it was saved as a table of its weights for other policies. Give the algorithm's "
                "own definition"
            )
        return self.values[pi, mu]


@dataclass(frozen=True)
class OwnRule:
    """Stands in a `Definition` for the function that gives the rule."""

    rule: Rule

    def __call__(self) -> Rule:
        return self.rule

    def to_data(self) -> dict[str, list[list[str]]]:
        """For each weight that is not ρ, rows of π, μ and the weight, as fractions in text."""
        data = {}
        for role, weight in self.rule._asdict().items():
            if isinstance(weight, Lookup):
                rows = sorted(weight.values.items())  # Equal tables then give equal data.
                data[role] = [list(map(str, (*pair, x))) for pair, x in rows]
            elif weight is not None:
                raise TypeError("Functions are no data. Use the algorithm in `Weights.portable`.")
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        # The standard library pickles a function by its name, and a lambda has none.
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self.rule),)


def _unpickled(rule: bytes) -> OwnRule:
    return OwnRule(pickle.loads(rule))


def own_definition(name: object, rule: Rule) -> Definition:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise unexpected("name", name, "a name for the algorithm, such as 'capped at 2'")
    if len(name := name.strip()) > _LONGEST_NAME:
        raise unexpected("name", name, f"at most {_LONGEST_NAME} characters")
    if name.partition("(")[0].strip().lower() in DEFINITIONS:
        raise ProblemError(
            f"name: {shown(name)} would be taken for a built-in algorithm. Choose another name, or "
            "give that text itself as `algorithm`."
        )
    for role, weight in rule._asdict().items():
        if weight is not None and not callable(weight):
            raise unexpected(role, weight, "a function such as lambda pi, mu: min(pi / mu, 2)")
    return Definition(name, name, "", OwnRule(rule), COMMON, emphatic=True)


def rule_from_data(data: object) -> Rule:
    """The inverse of `OwnRule.to_data`, for data that may come from any file."""
    if not isinstance(data, Mapping) or not set(data) <= set(Rule._fields):
        raise unexpected("algorithm, weights", data, f"tables under {', '.join(Rule._fields)}")
    lookups = {}
    for role, rows in data.items():
        where = f"algorithm, {role}"
        if not isinstance(rows, list) or any(not isinstance(r, list) or len(r) != 3 for r in rows):
            raise unexpected(where, rows, "rows of pi, mu and the weight")
        numbers = ([fraction(read_exact(where, cell)) for cell in row] for row in rows)
        lookups[role] = Lookup({(pi, mu): weight for pi, mu, weight in numbers})
    return Rule(**lookups)


def checked(value: Any) -> Any:
    """What a user's function gave, if it is a number. Truth values count as 0 and 1."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool | np.bool_):
        return int(value)
    if not isinstance(value, Real | Decimal | fmpq):
        raise ProblemError(f"it gave {shown(value)}, which is not a number")
    return Fraction(value) if isinstance(value, Chance) else value
