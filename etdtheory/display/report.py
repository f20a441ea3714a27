"""A verification as one page that holds its figures, runs no script and needs no network."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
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
from etdtheory.display.figures.states import fits, weights
from etdtheory.display.views.matrices import MOST_SHOWN, OBJECTS, arrays
from etdtheory.display.views.states import states
from etdtheory.errors import NoAnswer
from etdtheory.problem import PathLike, write_whole
from etdtheory.result import Result
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.variance.noise import predict_noise

_MOST_TAIL_STATES = 1000
_SIZE = (5.0, 4.8)


@dataclass(frozen=True)
class Picture:
    caption: str
    address: str


def write_report(result: Verification, path: PathLike, command: str | None = None) -> None:
    """Write the page, whole or not at all. `command` is the line that reproduces it."""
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


def embedded(figure: Any, kind: str = "svg") -> str:
    """The figure as an address that holds the image itself."""
    medium = {"svg": "image/svg+xml", "png": "image/png"}[kind]
    return f"data:{medium};base64,{b64encode(style.render(figure, kind, dpi=130)).decode()}"


def _pictures(result: Verification) -> Iterator[Picture]:
    for draw, subject, caption in _subjects(result):
        ax = style.axes(style.blank(_SIZE))
        try:
            draw(ax, subject)
        except NoAnswer:  # The findings say why it does not exist.
            continue
        yield Picture(caption, embedded(ax.figure))


def _subjects(result: Verification) -> Iterator[tuple[Callable[[Any, Any], Any], Result, str]]:
    theory, finest = result.theory, result.ladder[-1] if result.ladder else None
    if finest is not None and len(finest.averages):
        yield verification.overview, result, "The mean ODE in its ball, and the runs over it."
        yield verification.close_up, result, "The same, close to where the runs end."
        if finest.runs is not None:
            yield verification.against_time, result, "How the runs approach the limit set."
            yield verification.against_stepsize, result, "What a smaller stepsize gains."
    elif result.limit is not None:
        yield _plot, result.limit, "The mean ODE in its ball."
    yield graph, theory, "The states and the transitions between them."
    yield (
        weights,
        theory,
        "Where the behavior policy goes, and where the algorithm puts its weight.",
    )
    yield fits, theory, "The true values, and what the features make of them."
    small = theory.problem.n_states <= _MOST_TAIL_STATES and theory.problem.n_features <= 32
    if small and result.limit is not None:
        algorithm = theory.algorithm
        tails = predict_noise(
            theory.problem, algorithm=algorithm.name, beta=algorithm.beta, seed=result.seed
        )
        yield _plot, tails, "How often the traces are large, along one run."


def _plot(ax: Any, result: Result) -> None:
    result.plot(ax)


def _matrices(theory: Analysis) -> Document:
    if theory.array("C") is None:
        return [*states(theory, MOST_SHOWN), Paragraph("C and b do not exist, or are undecided.")]
    names = OBJECTS if theory.problem.n_states <= MOST_SHOWN else ("C", "b", "theta")
    return [*states(theory, MOST_SHOWN), *arrays(theory, names)]
