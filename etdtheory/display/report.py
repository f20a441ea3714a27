"""A verification as one page that holds its figures, runs no script and needs no network."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from etdtheory import __version__
from etdtheory.comparison.verify import Verification
from etdtheory.display import describe, hypertext
from etdtheory.display.characters import visible
from etdtheory.display.document import Document, Paragraph
from etdtheory.display.figures import style
from etdtheory.display.views.states import states
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem.files import PathLike, write_whole
from etdtheory.result import Result

_MOST_STATES = 16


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
        algorithm=theory.algorithm.label,
        verdict=result.verdict,
        findings=hypertext.render(describe(result)),
        pictures=list(_pictures(result)),
        matrices=hypertext.render([*states(theory, _MOST_STATES), *_matrices(result)]),
        command=command and visible(command),
        seed=result.seed,
        version=__version__,
    )


def embedded(figure: Any, kind: str = "svg") -> str:
    """The figure as an address that holds the image itself."""
    medium = {"svg": "image/svg+xml", "png": "image/png"}[kind]
    return f"data:{medium};base64,{b64encode(style.render(figure, kind, dpi=130)).decode()}"


def _pictures(result: Verification) -> Iterator[Picture]:
    subjects: list[tuple[Result, str]] = [
        (result, "Where the mean ODE and the sampled runs go."),
        (result.theory, "The problem, where the emphasis falls, and how well the values fit."),
    ]
    for subject, caption in subjects:
        try:
            yield Picture(caption, embedded(subject.plot().figure))
        except NoAnswer:  # The findings say why it does not exist.
            continue


def _matrices(result: Verification) -> Document:
    try:
        return describe(result.theory.matrices())[1:]
    except (NoAnswer, ProblemError) as reason:
        return [Paragraph(str(reason), "unsure")]
