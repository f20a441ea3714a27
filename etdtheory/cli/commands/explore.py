from typing import Annotated

import typer

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Seed, option
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected
from etdtheory.theory.analysis import analyze

Port = Annotated[int | None, option("--port", "N", "By default, a free one.")]
Browser = Annotated[bool, typer.Option(help="Open the page, or only print its address.")]
Radius = Annotated[float | None, option("--radius", "R", "Where the radius's slider starts.")]


def command(
    problem: Problem,
    method: MethodOptions,
    radius: Radius = None,
    seed: Seed = 0,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Move sliders in a browser, and watch the verdicts and runs.

    The page is served to this computer only, until Ctrl-C.
    """
    from etdtheory.display.explorer.controls import Controls
    from etdtheory.display.explorer.serving import serve

    if radius is not None and not 1e-90 < radius < 1e90:
        raise unexpected("--radius", radius, "a positive number")
    if port is not None and not 0 < port < 2**16:
        raise unexpected("--port", port, "a whole number from 1 to 65535")
    serve(
        Controls(analyze(problem, **vars(method)), radius, method.arithmetic, seed), port, browser
    )
