"""Named parameters, each with a value and a range."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import nearest, shown, unexpected, with_known_keys
from etdtheory.problem.values.numbers.cells import Scope, is_sympy
from etdtheory.problem.values.numbers.expressions import NAME

_FIELDS = ("value", "min", "max")


@dataclass(frozen=True)
class Parameter:
    """A value within [min, max]. An end that is None is unbounded."""

    value: fmpq
    min: fmpq | None = None
    max: fmpq | None = None


def read_parameters(table: object) -> dict[str, Parameter]:
    if not isinstance(table, Mapping) or len(table) > limits.PARAMETERS:
        most, example = limits.PARAMETERS, "p = { value = 0.5, min = 0, max = 1 }"
        raise unexpected("parameters", table, f"a table of up to {most} such as {example}")
    parameters = {}
    for key, entry in table.items():
        name = str(key) if is_sympy(key) else key
        if not isinstance(name, str) or not re.fullmatch(NAME, name) or not name.isascii():
            raise unexpected("parameters", name, "a name of ASCII letters, digits and _")
        where = f"parameter {name}"
        fields = {k: Scope().number(f"{where}, {k}", x) for k, x in _fields(where, entry).items()}
        if "value" not in fields:
            raise ProblemError(f"{where}: `value` is missing.")
        value, low, high = (fields.get(field) for field in _FIELDS)
        if (low is not None and value < low) or (high is not None and value > high):
            ends = ("−∞" if low is None else shown(low), "∞" if high is None else shown(high))
            raise unexpected(where, value, "a value from {} to {}".format(*ends))
        parameters[name] = Parameter(**fields)
    return parameters


def scope_of(parameters: Mapping[str, Parameter], free: tuple[str, ...] = ()) -> Scope:
    return Scope({name: parameter.value for name, parameter in parameters.items()}, free)


def updated(declared: Mapping[str, Parameter], changes: object) -> dict[str, Any]:
    """A bare number sets a declared parameter's value. A table may also declare a new one."""
    if not isinstance(changes, Mapping):
        raise unexpected("parameters", changes, "a table of names and values")
    table = {name: _fields(name, parameter) for name, parameter in declared.items()}
    for key, change in changes.items():
        name = str(key)
        if name not in table and not isinstance(change, Mapping | Parameter):
            raise undeclared(name, table)
        table[name] = table.get(name, {}) | _fields(f"parameter {name}", change)
    return table


def undeclared(name: str, declared: Mapping[str, Any]) -> ProblemError:
    hint = nearest(name, declared) if declared else "The problem declares none."
    return ProblemError(f"There is no parameter {shown(name)}. {hint}")


def _fields(where: str, entry: object) -> dict[str, Any]:
    if isinstance(entry, Parameter):
        entry = vars(entry)
    if not isinstance(entry, Mapping):
        return {"value": entry}
    return {k: x for k, x in with_known_keys(where, entry, _FIELDS).items() if x is not None}
