"""The options that several commands share. Each command gives the default."""

from pathlib import Path
from typing import Annotated

import typer

from etdtheory.errors import ProblemError


def writable(path: Path | None, option: str, suffixes: tuple[str, ...]) -> Path | None:
    """Refuse, before any long work, a file that could not be written after it."""
    if path is None:
        return None
    path = path.expanduser()
    if path.suffix.lower() not in suffixes:
        raise ProblemError(
            f"{option}: got {str(path)!r}, expected a name that ends in {' or '.join(suffixes)}."
        )
    if not path.parent.is_dir():
        raise ProblemError(f"{option}: there is no folder {str(path.parent)!r}.")
    if path.is_dir():
        raise ProblemError(f"{option}: {str(path)!r} is a folder, expected a file.")
    return path


def _figure_file(path: Path | None) -> Path | None:
    return writable(path, "--plot", (".png", ".pdf", ".svg"))


def _page_file(path: Path | None) -> Path | None:
    return writable(path, "--report", (".html", ".htm"))


Json = Annotated[bool, typer.Option("--json", help="Print strict JSON in place of the report.")]
AlgorithmName = Annotated[
    str,
    typer.Option("--algorithm", metavar="etd|td", help="Emphatic TD(λ), or off-policy TD(λ)."),
]
Beta = Annotated[
    str | None,
    typer.Option("--beta", metavar="B", help="ETD(λ,β): the follow-on trace decays by B, not γ."),
]
ArithmeticName = Annotated[
    str,
    typer.Option(
        "--arithmetic",
        metavar="auto|exact|float",
        help="Fractions, or floats with proven bounds. auto goes by the problem's size.",
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", help="The same seed gives the same runs.")
]
Radius = Annotated[
    float | None,
    typer.Option("--radius", metavar="R", help="The radius of the ball that θ is kept in."),
]
Plot = Annotated[
    Path | None,
    typer.Option(
        "--plot", metavar="FILE", callback=_figure_file, help="Draw to a .png, .pdf or .svg file."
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
