"""A verification as one page that holds its figures, runs no script and needs no network."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from etdtheory import __version__
from etdtheory.comparison.verify import Verification
from etdtheory.display import describe, hypertext
from etdtheory.display.characters import visible
from etdtheory.display.document import Document, Paragraph
from etdtheory.display.figures import style, verification
from etdtheory.display.figures.graph import graph
from etdtheory.display.figures.noise import tails
from etdtheory.display.figures.states import fits, weights
from etdtheory.display.views.matrices import MOST_SHOWN, OBJECTS, arrays
from etdtheory.display.views.states import states
from etdtheory.errors import NoAnswer
from etdtheory.problem import PathLike, write_whole
from etdtheory.result import Result
from etdtheory.theory.analysis import Analysis

_MOST_TAIL_STATES = 1000
_SIZE = (5.0, 4.8)


def write_report(result: Verification, path: PathLike, command: str | None = None) -> None:
    """Write a verification as one self-contained HTML page, whole or not at all.

    Args:
        result: What `verify` returned.
        path: The file to write.
        command: A command line that reproduces the result, which the page then shows.

    >>> import etdtheory as etd
    >>> write_report(etd.verify(etd.load("two-state", gamma=1)), "endless.html")
    """
    write_whole(path, page(result, command))


def page(result: Verification, command: str | None = None) -> str:
    theory = result.theory
    source = (files(__package__) / "report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    return template.render(
        name=visible(theory.problem.name or "Your problem"),
        description=visible(" ".join(theory.problem.description.split())),
        algorithm=visible(theory.algorithm.label),
        verdict=result.verdict,
        findings=hypertext.render(describe(result)),
        pictures=list(_pictures(result)),
        matrices=hypertext.render(_matrices(theory)),
        command=command and visible(command),
        seed=result.seed,
        version=__version__,
    )


def _pictures(result: Verification) -> Iterator[dict[str, str]]:
    for draw, subject, caption in _subjects(result):
        ax = style.axes(style.blank(_SIZE))
        with suppress(NoAnswer):  # The findings say why the figure does not exist.
            draw(ax, subject)
            yield {"caption": caption, "address": style.embedded(ax)}


def _subjects(result: Verification) -> Iterator[tuple[Callable[[Any, Any], Any], Result, str]]:
    theory, finest = result.theory, result.ladder[-1] if result.ladder else None
    if finest is not None and len(finest.averages):
        yield verification.overview, result, "The mean ODE in its ball, and the runs over it."
        yield verification.close_up, result, "The same, close to where the runs end."
        if finest.runs is not None:
            yield verification.against_time, result, "How the runs approach the limit set."
            yield verification.against_stepsize, result, "What a smaller stepsize gains."
        if result.reweighted is not None:
            yield verification.against_K, result, "How large a trace runs must meet to get there."
    elif result.limit is not None:
        yield lambda ax, limit: limit.plot(ax), result.limit, "The mean ODE in its ball."
    yield graph, theory, "The states and the transitions between them."
    yield weights, theory, "How often each state is visited, and how much it is weighted."
    yield fits, theory, "The true values, and what the features make of them."
    small = theory.problem.n_states <= _MOST_TAIL_STATES and theory.problem.n_features <= 32
    if small and result.limit is not None:
        caption = "How often the traces are large, along one run."
        yield partial(tails, seed=result.seed), theory, caption


def _matrices(theory: Analysis) -> Document:
    if theory.array("C") is None:
        return [*states(theory, MOST_SHOWN), Paragraph("C and b do not exist, or are undecided.")]
    names = OBJECTS if theory.problem.n_states <= MOST_SHOWN else ("C", "b", "theta")
    return [*states(theory, MOST_SHOWN), *arrays(theory, names)]
