from dataclasses import replace
from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot, Seed
from etdtheory.cli.output import draw, print_document, show
from etdtheory.cli.variants import Bound, Budget, Perturbation, Psi, Truncate, estimated_rest_point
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
    truncate: Truncate = None,
    K: Bound = None,
    psi: Psi = None,
    perturbation: Perturbation = 0,
    budget: Budget = None,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Find the limit set: where the mean path ends up when θ is kept in a ball.

    With --truncate, also estimate where the truncated variant comes to rest.
    """
    from etdtheory.display.views.limit import describe, describe_truncated

    points = [read_list("--start", start) for start in starts or ()]
    analysis = analyze(problem, algorithm, beta, arithmetic)
    limit = analysis.limit_set(radius).starting_at(*points)
    rest = estimated_rest_point(
        analysis, truncate, K, psi, perturbation, radius, seed, budget=budget
    )
    rest = rest and replace(rest, limit=limit)
    if rest and not as_json:
        print_document(describe_truncated(rest, describe(limit)))
    else:
        show(limit, as_json, rest_point=rest)
    draw(rest or limit, plot)
