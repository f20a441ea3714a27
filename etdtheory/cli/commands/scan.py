from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, Beta, Json, Plot
from etdtheory.cli.output import progress_bar, show
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected

Over = Annotated[
    str, typer.Option("--over", metavar="NAME", help="A parameter, or gamma, lambda or beta.")
]
From = Annotated[
    str | None, typer.Option("--from", metavar="A", help="Start here, not at the range's start.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="B", help="Stop here, not at the range's end.")
]
# So that a script may pass the same options to every command.
OnlyExact = Annotated[str, typer.Option("--arithmetic", hidden=True)]


def command(
    problem: Problem,
    over: Over,
    from_: From = None,
    to: To = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: OnlyExact = "auto",
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Find exactly where along a parameter C is definite or stable, and the assumptions hold."""
    if arithmetic not in ("auto", "exact", "symbolic"):
        raise unexpected("--arithmetic", arithmetic, "none, since a scan is exact")
    from etdtheory.theory.scan import scan

    with progress_bar("Scanning") as progress:
        result = scan(problem, over, from_, to, algorithm, beta, progress)
    show(result, as_json, plot)
