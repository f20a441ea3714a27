"""How options are declared, and those that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from etdtheory.errors import ProblemError
from etdtheory.problem import plan_output


class OptionGroup:
    """The base of dataclasses whose fields are options. A command takes one as one parameter."""


def option(flags: str, metavar: str, words: str, **more: Any) -> Any:
    """Declare an option that takes a value. `flags` has a space between its spellings."""
    return typer.Option(*flags.split(), metavar=metavar, help=words, **more)


def output_file(flag: str, *suffixes: str) -> Callable[[Path | None], Path | None]:
    """A check that refuses, before any work, a file that is an input or could not be written."""

    def planned(path: Path | None) -> Path | None:
        if path is None:
            return None
        if path.suffix.lower() not in suffixes:
            raise ProblemError(
                f"{flag}: got {str(path)!r}, expected a name that ends in {' or '.join(suffixes)}."
            )
        if not os.path.isdir(os.path.expanduser(path.parent)):
            raise ProblemError(f"{flag}: there is no folder {str(path.parent)!r}.")
        plan_output(path, flag)
        return path

    return planned


def _run_files(paths: list[Path] | None) -> list[Path | None]:
    return list(map(output_file("--save", ".npz", ".csv"), paths or ()))


Json = Annotated[bool, typer.Option("--json", help="Print strict JSON in place of the report.")]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same runs.")]
# As text, a radius such as 1/3 stays exact for the theory.
Radius = Annotated[str | None, option("--radius", "R", "The radius of the ball that θ is kept in.")]
Budget = Annotated[
    str | None, option("--budget", "N", "Steps to simulate over all runs, such as 1e10.")
]
Plot = Annotated[
    Path | None,
    option(
        "--plot",
        "FILE",
        "Draw to a .png, .pdf or .svg file.",
        callback=output_file("--plot", ".png", ".pdf", ".svg"),
    ),
]
Save = Annotated[
    list[Path] | None,
    option("--save", "FILE", "Write the runs to .npz or tidy .csv.", callback=_run_files),
]
Report = Annotated[
    Path | None,
    option(
        "--report",
        "FILE.html",
        "Write one self-contained page, with the figures and the matrices.",
        callback=output_file("--report", ".html", ".htm"),
    ),
]
