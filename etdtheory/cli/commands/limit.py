from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot
from etdtheory.cli.output import show
from etdtheory.problem import Problem, read_list
from etdtheory.theory.analysis import analyze

ExactRadius = Annotated[
    str | None,
    typer.Option(
        "--radius",
        metavar="R",
        help="The radius of the ball, a decimal or a fraction. By default the recommended one.",
    ),
]
Starts = Annotated[
    list[str] | None,
    typer.Option(
        "--start", metavar="[…]", help="Solve the ODE from here, not from θ₀. May be repeated."
    ),
]


def command(
    problem: Problem,
    radius: ExactRadius = None,
    starts: Starts = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Find the limit set: where the mean path ends up when θ is kept in a ball."""
    from etdtheory.theory.limit import limit_set

    points = [read_list("--start", start) for start in starts or ()]
    limit = limit_set(analyze(problem, algorithm, beta, arithmetic), radius)
    show(limit.starting_at(*points), as_json, plot)
    return 0
