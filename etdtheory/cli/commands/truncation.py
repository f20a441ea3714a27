from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot, Radius, Seed
from etdtheory.cli.output import progress_bar, show
from etdtheory.cli.variants import Psi, Truncate
from etdtheory.problem import Problem, read_list

Bounds = Annotated[
    str | None, typer.Option("--K", metavar="K,…", help="The bounds to try, in place of a search.")
]
Delta = Annotated[
    float | None,
    typer.Option(metavar="D", help="The bias to stay under. By default 5% of the limit's length."),
]
Budget = Annotated[str | None, typer.Option(metavar="N", help="Steps of traces for each K.")]


def command(
    problem: Problem,
    truncate: Truncate = "trace",
    K: Bounds = None,
    psi: Psi = "scale",
    delta: Delta = None,
    radius: Radius = None,
    budget: Budget = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Estimate the bias of truncation against K, and the least K that keeps it small."""
    from etdtheory.comparison.truncation import truncation

    with progress_bar("Sampling traces") as progress:
        result = truncation(
            problem,
            truncate,
            None if K is None else read_list("--K", K),
            psi,
            delta,
            radius,
            algorithm=algorithm,
            beta=beta,
            arithmetic=arithmetic,
            budget=budget,
            seed=seed,
            progress=progress,
        )
    show(result, as_json, plot)
    return 0
