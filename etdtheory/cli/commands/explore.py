import os
from dataclasses import dataclass
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from etdtheory.algorithms import weights_of
from etdtheory.cli import loading
from etdtheory.cli.loading import assignments, load_problem, names_a_file, typed_value
from etdtheory.cli.method import Arithmetic, Beta
from etdtheory.cli.options import OptionGroup, Seed, option, output_file
from etdtheory.cli.output import print_text, progress_bar
from etdtheory.cli.own_code import typed_algorithm
from etdtheory.cli.variants import Truncate
from etdtheory.errors import ProblemError
from etdtheory.problem import examples, read_number
from etdtheory.problem.messages import unexpected
from etdtheory.status import no_status_line

if TYPE_CHECKING:
    from etdtheory.display.explorer.page import Explorer
    from etdtheory.display.explorer.position import Controls
    from etdtheory.display.explorer.recipe import Origin, Typed

Text = str | None
Port = Annotated[int | None, option("--port", "N", "By default, a free one.")]
Browser = Annotated[bool, typer.Option(help="Open the page, or only print its address.")]
Lesson = Annotated[Text, option("--lesson", "NAME", "A built-in lesson, or your own .toml file.")]
Export = Annotated[
    Path | None,
    option(
        "--export",
        "FILE.html",
        "Write one page that needs no Python and no network, and serve nothing.",
        callback=output_file("--export", ".html", ".htm"),
    ),
]
Over = Annotated[
    list[str] | None,
    option("--over", "NAME[=A,B,…]", "With --export, a slider that works. May be given twice."),
]


@dataclass(frozen=True)
class Start(OptionGroup):
    """Where the controls start. They are kept as typed, for the commands that the page offers."""

    source: Annotated[
        Text, typer.Argument(metavar="[PROBLEM]", help="As for `check`. Without it, the lessons.")
    ] = None
    changes: loading.Changes = None
    target: loading.Target = None
    behavior: loading.Behavior = None
    features: loading.Features = None
    env_args: loading.EnvArguments = None
    algorithm: Annotated[str, option("--algorithm", "NAME", "One of those listed below.")] = "etd"
    beta: Beta = None
    arithmetic: Arithmetic = "auto"
    radius: Annotated[Text, option("--radius", "R", "Where the radius's slider starts.")] = None
    stepsize: Annotated[Text, option("--stepsize", "A", "Where the stepsize's slider starts.")] = (
        None
    )
    truncate: Truncate = None
    K: Annotated[Text, option("--K", "K", "Where the truncation's bound starts.")] = None
    seed: Seed = 0

    def read(self) -> "tuple[Origin, Controls]":
        from etdtheory.display.explorer.position import Controls
        from etdtheory.display.explorer.recipe import Origin
        from etdtheory.problem.arguments import read_seed

        assert self.source is not None
        starts = {name: vars(self)[name] for name in ("radius", "stepsize", "truncate", "K")}
        starts = {name: text for name, text in starts.items() if text is not None}
        for name in starts.keys() - {"truncate"}:
            if not 1e-90 < read_number(f"--{name}", starts[name]) < 1e90:
                raise unexpected(f"--{name}", starts[name], "a positive number")
        if self.K and not self.truncate:
            raise ProblemError("--K is the bound of a truncation. Give --truncate too.")
        tables = {"target": self.target, "behavior": self.behavior, "features": self.features}
        problem = load_problem(self.source, self.changes, env_args=self.env_args, **tables)
        defined = typed_algorithm(self.algorithm)
        origin = Origin(
            self.source,
            _typed(assignments("--set", self.changes)),
            _typed({name: text for name, text in tables.items() if text is not None}),
            assignments("--env-arg", self.env_args),
            os.path.expanduser(self.algorithm.strip()),
            weights_of(problem, defined).algorithm,
        )
        # This turns a β that came as a file or a function into plain numbers.
        algorithm = weights_of(problem, defined, self.beta).algorithm
        return origin, Controls(problem, algorithm, starts, self.arithmetic, read_seed(self.seed))


def command(
    start: Start,
    lesson: Lesson = None,
    export: Export = None,
    over: Over = None,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Move sliders in a browser, and watch the verdicts and runs.

    The page is served to this computer only, until Ctrl-C. With no PROBLEM it lists the lessons.
    """
    if port is not None and not 0 < port < 2**16:
        raise unexpected("--port", port, "a whole number from 1 to 65535")
    sliders = _sliders(over or [])
    if sliders and (export is None or lesson):
        raise ProblemError("--over is for --export FILE.html with a PROBLEM, and with no --lesson.")
    if export is not None and not (lesson or (sliders and start.source)):
        raise ProblemError("--export needs a PROBLEM and --over NAME, or else a --lesson.")
    if export is None and not (find_spec("starlette") and find_spec("uvicorn")):
        raise ProblemError("The explorer needs a server: pip install starlette uvicorn")
    explorer = _explorer(start, lesson)
    if export is not None:
        from etdtheory.display.explorer.export import write_export

        with progress_bar("Computing the pictures") as progress:
            write_export(explorer, sliders, export, progress)
        print_text(f"Wrote {export}, which opens with no Python and no network.")
        return
    from etdtheory.display.explorer.serving import serve

    fragment = "#" + urlencode({"lesson": explorer.lessons[0].name}) if lesson else ""
    with no_status_line():
        serve(explorer, fragment, port, browser)


def _explorer(start: Start, lesson_name: str | None) -> "Explorer":
    from etdtheory.display.explorer.lesson import BUILT_IN, read_lesson
    from etdtheory.display.explorer.page import Explorer

    lesson = read_lesson(lesson_name) if lesson_name else None
    if lesson and not lesson.needs_problem:
        named = {step.settings["problem"] for step in lesson.steps}
        if start not in [Start(name) for name in (None, *named)]:
            raise ProblemError(
                f"The lesson {lesson.name} sets its own problem and controls, and what it says is "
                "about those. Give --lesson alone."
            )
        return Explorer().with_lesson(lesson)
    if start.source is None:
        if lesson or start != Start():
            what = (
                f"The lesson {lesson.name} names no problem" if lesson else "These options need one"
            )
            raise ProblemError(f"PROBLEM is missing. {what}.")
        return reduce(Explorer.with_lesson, map(read_lesson, BUILT_IN), Explorer(listed=examples()))
    explorer = Explorer(start.read())
    _ = explorer.frame({}).position.scene  # A start that makes no problem is refused here.
    return explorer.with_lesson(lesson) if lesson else explorer


def _typed(texts: dict[str, str]) -> "dict[str, Typed]":
    from etdtheory.display.explorer.recipe import Typed

    return {
        name: Typed(text, None if names_a_file(name, text) else typed_value(name, text))
        for name, text in texts.items()
    }


def _sliders(over: list[str]) -> dict[str, list[str]]:
    sliders = {}
    for name, equals, values in (text.partition("=") for text in over):
        sliders[name.strip()] = values.strip("[] ").split(",") if equals else []
    if len(over) > 2 or len(sliders) < len(over):
        raise unexpected("--over", over, "one slider, or two different ones")
    return sliders
