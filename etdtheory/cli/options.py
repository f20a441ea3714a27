"""The options that several commands share. Each command gives the default."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from etdtheory.cli.loading import typed_value
from etdtheory.errors import ProblemError
from etdtheory.problem import plan_output
from etdtheory.problem.messages import unexpected


def _output(path: Path, option: str, suffixes: tuple[str, ...]) -> Path:
    """Refuse, before any work, a file that could not be written after it or that is an input."""
    if path.suffix.lower() not in suffixes:
        raise ProblemError(
            f"{option}: got {str(path)!r}, expected a name that ends in {' or '.join(suffixes)}."
        )
    if not os.path.isdir(os.path.expanduser(path.parent)):
        raise ProblemError(f"{option}: there is no folder {str(path.parent)!r}.")
    plan_output(path, option)
    return path


def _figure_file(path: Path | None) -> Path | None:
    return path and _output(path, "--plot", (".png", ".pdf", ".svg"))


def _page_file(path: Path | None) -> Path | None:
    return path and _output(path, "--report", (".html", ".htm"))


def _run_files(paths: list[Path] | None) -> list[Path]:
    return [_output(path, "--save", (".npz", ".csv")) for path in paths or ()]


def _decay(text: str | None) -> Any:
    if text is None:
        return None
    # Without brackets, a list would look like one of `simulate`'s sweeps.
    if not text.strip() or ("," in text and not text.lstrip().startswith(("[", "{"))):
        raise unexpected("--beta", text, "one number, as in 0.9, or one for each state in brackets")
    return typed_value("beta", text.strip())


def _known_arithmetic(name: str) -> str:
    if name not in ("auto", "exact", "float"):
        raise unexpected("arithmetic", name, "'auto', 'exact' or 'float'")
    return name


Json = Annotated[bool, typer.Option("--json", help="Print strict JSON in place of the report.")]
AlgorithmName = Annotated[
    str,
    typer.Option("--algorithm", metavar="etd|td", help="Emphatic TD(λ), or off-policy TD(λ)."),
]
Beta = Annotated[
    str | None,
    typer.Option(
        "--beta",
        metavar="B",
        callback=_decay,
        help="ETD(λ,β): the follow-on trace decays by B, not γ. A number, or [one for each state].",
    ),
]
ArithmeticName = Annotated[
    str,
    typer.Option(
        "--arithmetic",
        metavar="auto|exact|float",
        help="Fractions, or floats with proven bounds. auto goes by the problem's size.",
    ),
]
# So that a script may pass the same options to every command.
UnusedArithmetic = Annotated[
    str, typer.Option("--arithmetic", hidden=True, callback=_known_arithmetic)
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", help="The same seed gives the same runs.")
]
# As text, a radius such as 1/3 stays exact for the theory.
Radius = Annotated[
    Any,
    typer.Option(
        "--radius", metavar="R", parser=str, help="The radius of the ball that θ is kept in."
    ),
]
Plot = Annotated[
    Path | None,
    typer.Option(
        "--plot", metavar="FILE", callback=_figure_file, help="Draw to a .png, .pdf or .svg file."
    ),
]
Save = Annotated[
    list[Path] | None,
    typer.Option(
        "--save", metavar="FILE", callback=_run_files, help="Write the runs to .npz or tidy .csv."
    ),
]
Report = Annotated[
    Path | None,
    typer.Option(
        "--report",
        metavar="FILE.html",
        callback=_page_file,
        help="Write one self-contained page, with the figures and the matrices.",
    ),
]
