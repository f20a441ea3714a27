"""Results as text, HTML, LaTeX and figures.

A result whose `view` is "x" is put into words by `views/x.py`, as a `Document`, and drawn by
`figures/x.py`. Each is imported only when it is needed.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from etdtheory.display.document import Document, Heading, Headline, Paragraph
from etdtheory.errors import NoAnswer
from etdtheory.result import Place, Result

if TYPE_CHECKING:
    from etdtheory.comparison.truncation.rest_point import RestPoint


def describe(result: Result, rest_point: "RestPoint | None" = None) -> Document:
    """Put a result into words, together with a truncated variant's rest point if there is one."""
    document = import_module(f"{__name__}.views.{result.view}").describe(result)
    if rest_point is None:
        return document
    from etdtheory.display.views.rest_point import headline, matrices, summary

    first, subject, *details = document
    more = [] if result.view == "limit" else matrices(rest_point)
    if not isinstance(first, Headline):
        return [*document, *summary(rest_point), *more]
    # The variant is what was asked about, so its verdict comes first.
    contrast = Heading("Without truncation"), Paragraph(first.text)
    return [headline(rest_point), subject, *summary(rest_point), *contrast, *details, *more]


def text(result: Result) -> str:
    from etdtheory.display.terminal import render

    return render(describe(result))


def html(result: Result) -> str:
    from etdtheory.display.hypertext import render

    return render(describe(result))


def plot(result: Result, ax: Place = None) -> Any:
    module = f"{__name__}.figures.{result.view}"
    if find_spec(module) is None:
        raise NoAnswer(f"There is no figure of a {type(result).__name__}.")
    return import_module(module).draw(result, ax)
