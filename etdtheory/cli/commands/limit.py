from dataclasses import replace
from typing import Annotated

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Budget, Radius, option
from etdtheory.cli.output import Output
from etdtheory.cli.variants import VariantOptions
from etdtheory.problem import Problem, read_list
from etdtheory.theory.analysis import analyze

Starts = Annotated[
    list[str] | None,
    option("--start", "[…]", "Solve the ODE from here, not from θ₀. May be repeated."),
]


def command(
    problem: Problem,
    method: MethodOptions,
    variant: VariantOptions,
    output: Output,
    radius: Radius = None,
    starts: Starts = None,
    budget: Budget = None,
) -> None:
    """Find the limit set: where the mean path ends up when θ is kept in a ball.

    The radius is by default the recommended one. With --truncate, also estimate where the
    truncated variant comes to rest.
    """
    points = [read_list("--start", start) for start in starts or ()]
    analysis = analyze(problem, **vars(method))
    limit = analysis.limit_set(radius).starting_at(*points)
    if rest := variant.rest_point(analysis, radius, budget):
        rest = replace(rest, limit=limit)
    output.show(limit, rest_point=rest, drawn=rest)
