"""What a command writes: the report or its JSON, the figure, and progress."""

import io
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson
from rich.console import Console

from etdtheory import display
from etdtheory.cli.options import Json, OptionGroup, Plot
from etdtheory.display import terminal
from etdtheory.display.document import Document
from etdtheory.result import RELEASE, Progress, Result
from etdtheory.status import no_status_line

if TYPE_CHECKING:
    from etdtheory.comparison.truncation.rest_point import RestPoint

_NO_GLYPH = r"Glyph \d+ .* missing from"


@dataclass(frozen=True)
class Output(OptionGroup):
    plot: Plot = None
    as_json: Json = False

    def show(
        self,
        result: Result,
        *writers: Callable[[], None],
        rest_point: "RestPoint | None" = None,
        drawn: Result | None = None,
        latex: str | None = None,
    ) -> None:
        """Print the result, call the `writers` of its files, and draw it, or `drawn`, if asked to.

        A `latex` document is printed in place of the report.
        An output that fails costs none of the others: its error is raised after they are tried.
        """

        def print_result() -> None:
            if latex is not None:
                print_text(latex)
            elif self.as_json:
                more = {"rest_point": rest_point.to_dict()} if rest_point else {}
                print_json(result.to_dict() | more)
            else:
                print_document(display.describe(result, rest_point))

        def draw() -> None:
            if self.plot is not None:
                from etdtheory.display.figures.style import save

                with one_note_on_fonts():
                    save(display.plot(drawn or result).figure, self.plot)

        failures = []
        for write in (print_result, *writers, draw):
            try:
                write()
            except Exception as failure:
                failures.append(failure)
        if failures:
            for later in failures[1:]:
                failures[0].add_note(str(later))
            raise failures[0]


@contextmanager
def one_note_on_fonts() -> Iterator[None]:
    """Matplotlib warns, with a line of our source, of each character that its font lacks."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        yield
    others = [each for each in caught if not re.match(_NO_GLYPH, str(each.message))]
    for each in others:
        warnings.showwarning(each.message, each.category, each.filename, each.lineno)
    if len(others) < len(caught):
        note(
            "the figure's font lacks some characters of your names. "
            "Set font.family in a matplotlibrc file to one that has them."
        )


def note(text: str) -> None:
    with no_status_line():
        print(f"Note: {text}", file=sys.stderr, flush=True)


def print_text(text: str) -> None:
    with no_status_line():
        print(text, flush=True)


def print_document(document: Document) -> None:
    print_text(terminal.render(document, Console()))


def print_file(text: str) -> None:
    """Text that is meant to be saved, and so is UTF-8 wherever it does not go to a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    with no_status_line():
        print(text, end="", flush=True)


def print_json(data: dict[str, Any]) -> None:
    print_text(json_text(data | RELEASE))


def json_text(value: object, indent: str = "") -> str:
    """Strict JSON in ASCII, with a key to a line and each array on one."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(str(k))}: {json_text(item, inner)}" for k, item in value.items()]
        return f"{{\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [json_text(item, inner) for item in value]
        return f"[\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}]"
    first = value
    while isinstance(first, list) and first:
        first = first[0]
    if isinstance(first, float):
        # orjson writes floats ten times as fast, but neither ASCII alone nor a 128-bit seed.
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """A `progress` argument that draws a bar on standard error, or None off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    import rich.progress

    bar = rich.progress.Progress(console=Console(stderr=True), transient=True)
    with no_status_line(), bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
