"""The base class of results. Its methods reach up into `display`, and only when called."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib import import_module
from math import isfinite
from typing import Any, ClassVar

import numpy as np

from etdtheory.answer import Answer

Progress = Callable[[int, int], None]
"""Called now and then with the work done and the work in all."""


class Result(ABC):
    """A frozen answer that can be printed, drawn, shown in a notebook and written as JSON."""

    view: ClassVar[str]
    """Names the modules in `display.views` and `display.figures` that show this result."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def plot(self, ax: Any = None) -> Any:
        """Draw the result on Matplotlib axes, new ones by default, and return the axes."""
        return import_module("etdtheory.display").plot(self, ax)

    def __str__(self) -> str:
        return import_module("etdtheory.display").text(self)

    def _repr_html_(self) -> str:
        return import_module("etdtheory.display").html(self)


def plain(value: Any) -> Any:
    """`value` as strict JSON data, in which a number that is not finite is None."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Answer):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        return None
    return value
