from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, Beta, Json, Plot, UnusedArithmetic
from etdtheory.cli.output import progress_bar, show
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem

Over = Annotated[
    str, typer.Option("--over", metavar="NAME", help="A parameter, or gamma, lambda or beta.")
]
From = Annotated[
    str | None, typer.Option("--from", metavar="A", help="Start here, not at the range's start.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="B", help="Stop here, not at the range's end.")
]


def command(
    problem: Problem,
    over: Over,
    from_: From = None,
    to: To = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: UnusedArithmetic = "auto",
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Find exactly where along a parameter C is definite or stable, and the assumptions hold."""
    if arithmetic == "float":
        raise ProblemError("A scan is always exact. Leave out --arithmetic float.")
    from etdtheory.theory.parametric.scan import scan

    with progress_bar("Scanning") as progress:
        result = scan(problem, over, from_, to, algorithm, beta, progress)
    show(result, as_json, plot)
