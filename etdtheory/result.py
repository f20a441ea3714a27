"""What all results share: they are written as JSON from their attributes, and they show themselves.

The methods that show a result reach up into `display`, and only when they are called.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import wraps
from importlib import import_module
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

import numpy as np

from etdtheory import __version__
from etdtheory.status import with_status_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Place: TypeAlias = "Axes | Sequence[Axes] | None"
"""Where a figure is drawn: on these axes, on a list with axes for each panel, or on new ones."""
Progress = Callable[[int, int], None]
"""A function that is called now and then with the work done and the work in all."""
RELEASE = {"release": __version__}
"""The entry with which all JSON names the release that made it."""


class Record:
    """A value whose JSON is made from the attributes that it lists in `json_keys`.

    | Entry             | Gives                                                            |
    |-------------------|------------------------------------------------------------------|
    | `theta`           | the attribute, under its own name                                |
    | `problem.name`    | an attribute of an attribute, under `name`; null if one is None  |
    | `stable=attracts` | either of those, under another key                               |
    | `*`               | every field of the dataclass                                     |
    | `*average`        | the keys of that attribute's own JSON                            |

    A key that has to be computed names a property, which may be private.

    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class Root(Record):
    ...     json_keys = "order value.real imaginary=value.imag"
    ...     order: int
    ...     value: complex
    >>> Root(2, 3 + 4j).to_dict()
    {'order': 2, 'real': 3.0, 'imaginary': 4.0}
    """

    json_keys: ClassVar[str] = "*"
    """The entries, with white space between them."""

    def to_dict(self) -> dict[str, Any]:
        """Return this value as strict JSON data, which is what `--json` prints."""
        data: dict[str, Any] = {}
        for entry in self.json_keys.split():
            if entry == "*":
                data |= _plain_fields(self)
            elif entry.startswith("*"):
                data |= plain(_follow(self, entry[1:])) or {}
            else:
                key, _, path = entry.rpartition("=")
                data[key or path.rpartition(".")[2]] = plain(_follow(self, path))
        return data


class Result(Record):
    """A frozen answer that can be printed, drawn, shown in a notebook and written as JSON."""

    view: ClassVar[str]
    """The name of the modules in `display.views` and `display.figures` that show this result."""

    def __init_subclass__(cls) -> None:
        """Have the JSON name the release that made it, however the subclass writes the rest."""
        unsigned = cls.to_dict

        @with_status_line
        @wraps(unsigned)
        def to_dict(self: Result) -> dict[str, Any]:
            return unsigned(self) | RELEASE

        cls.to_dict = to_dict  # type: ignore[method-assign, assignment]

    @with_status_line
    def plot(self, ax: Place = None) -> Any:
        """Draw the result with Matplotlib, and return the axes.

        Args:
            ax: The axes to draw on, or a list with axes for each panel. By default they are new.

        Raises:
            NoAnswer: If this kind of result has no figure.
        """
        return import_module("etdtheory.display").plot(self, ax)

    @with_status_line
    def __str__(self) -> str:
        return import_module("etdtheory.display").text(self)

    @with_status_line
    def _repr_html_(self) -> str:
        return import_module("etdtheory.display").html(self)


class MayBeOpen:
    """A result that reads like a yes or a no, and so must not pass every `if` and `assert`."""

    _test: ClassVar[str]
    """The attribute that has the answer."""

    def __bool__(self) -> NoReturn:
        kind = type(self).__name__
        raise TypeError(f"The answer of this {kind} may be open. Test its `{self._test}`.")


_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})


def plain(value: object) -> Any:
    """Return `value` as strict JSON data, in which a number that is not finite is None.

    A `Record` gives its `to_dict()`, any other dataclass its fields, and an `Enum` its value.
    """
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        # The names of a million states are copied without a call for each.
        return list(value if _ALREADY_PLAIN.issuperset(map(type, value)) else map(plain, value))
    return _plain_fields(value) if is_dataclass(value) else value


def _plain_fields(value: Any) -> dict[str, Any]:
    return {field.name: plain(getattr(value, field.name)) for field in fields(value)}


def _follow(value: object, path: str) -> object:
    for name in path.split("."):
        value = None if value is None else getattr(value, name)
    return value
