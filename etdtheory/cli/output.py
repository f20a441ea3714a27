"""What a command writes: the report or its JSON, the figure, and progress."""

import io
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console

from etdtheory import display
from etdtheory.cli.json_text import json_text
from etdtheory.display import terminal
from etdtheory.display.document import Document
from etdtheory.result import Progress, Result

if TYPE_CHECKING:
    from etdtheory.comparison.verify import Verification

_NO_GLYPH = r"Glyph \d+ .* missing from"


def show(
    result: Result,
    as_json: bool = False,
    plot: Path | None = None,
    *writers: Callable[[], None],
    **appended: Result | None,
) -> None:
    """Print the result, call the `writers` of its files, and draw it if a file is named.

    Further results on the same problem follow it, or go into its JSON under their keywords. An
    output that fails costs none of the others: its error is raised after they have been tried.
    """

    def print_result() -> None:
        if as_json:
            print_json(result.to_dict() | {key: x.to_dict() for key, x in appended.items() if x})
        else:
            print_document(document_of(result, *appended.values()))

    outputs: list[Callable[[], None]] = [print_result, *writers, partial(draw, result, plot)]
    failures = []
    for write in outputs:
        try:
            write()
        except Exception as failure:
            failures.append(failure)
    if failures:
        for later in failures[1:]:
            failures[0].add_note(str(later))
        raise failures[0]


def draw(result: Result, path: Path | None) -> None:
    """Save the result's figure if a file is named."""
    if path is not None:
        from etdtheory.display.figures.style import save

        with _one_note_on_fonts():
            save(display.plot(result).figure, path)


def document_of(result: Result, *appended: Result | None) -> Document:
    """The appended results lose their first block, which names the problem again."""
    more = [block for each in appended if each for block in display.describe(each)[1:]]
    return display.describe(result) + more


def report(result: "Verification", path: Path | None, context: typer.Context) -> None:
    """Write the page if a file is named, with the command as it was typed."""
    if path is not None:
        from etdtheory.display.report import write_report

        with _one_note_on_fonts():
            write_report(result, path, shlex.join(["etdtheory", *context.obj]))


@contextmanager
def _one_note_on_fonts() -> Iterator[None]:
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
    print(f"Note: {text}", file=sys.stderr, flush=True)


def print_document(document: Document) -> None:
    print(terminal.render(document, Console()), flush=True)


def print_file(text: str) -> None:
    """Text that is meant to be saved, and so is UTF-8 wherever it does not go to a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)


def print_json(data: dict[str, Any]) -> None:
    print(json_text(data), flush=True)


@contextmanager
def progress_bar(label: str, wanted: bool = True) -> Iterator[Progress | None]:
    """A `progress` argument that draws a bar on standard error, or None off a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    import rich.progress

    with rich.progress.Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
