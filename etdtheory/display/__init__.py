"""Results as text, HTML, LaTeX and figures.

A result whose `view` is "x" is put into words by `views/x.py`, as a `Document`, and drawn by
`figures/x.py`. Each is imported only when it is needed.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from etdtheory.display.document import Document
from etdtheory.errors import NoAnswer
from etdtheory.result import Result


def describe(result: Result) -> Document:
    return import_module(f"{__name__}.views.{result.view}").describe(result)


def text(result: Result) -> str:
    from etdtheory.display.terminal import render

    return render(describe(result))


def html(result: Result) -> str:
    from etdtheory.display.hypertext import render

    return render(describe(result))


def plot(result: Result, ax: Any = None) -> Any:
    module = f"{__name__}.figures.{result.view}"
    if find_spec(module) is None:
        raise NoAnswer(f"There is no figure of a {type(result).__name__}.")
    return import_module(module).draw(result, ax)
