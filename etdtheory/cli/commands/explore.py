from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Radius, Seed
from etdtheory.problem import Problem, read_number
from etdtheory.problem.messages import unexpected
from etdtheory.theory.analysis import analyze

Port = Annotated[int | None, typer.Option(metavar="N", help="By default, a free one.")]
Browser = Annotated[bool, typer.Option(help="Open the page, or only print its address.")]


def command(
    problem: Problem,
    radius: Radius = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    seed: Seed = 0,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Move sliders in a browser, and watch the verdicts and runs.

    The page is served to this computer only, until Ctrl-C.
    """
    from etdtheory.display.explorer.serving import Opening, serve

    radius = None if radius is None else read_number("--radius", radius)
    if radius is not None and not 1e-90 < radius < 1e90:
        raise unexpected("--radius", radius, "a positive number")
    if port is not None and not 0 < port < 2**16:
        raise unexpected("--port", port, "a whole number from 1 to 65535")
    analysis = analyze(problem, algorithm, beta, arithmetic)
    serve(Opening.of(analysis, radius, arithmetic, seed), port, browser)
