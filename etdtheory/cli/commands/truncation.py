from typing import Annotated

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Radius, Seed, option
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.variants import Psi, Truncate
from etdtheory.problem import Problem, read_value

Bounds = Annotated[str | None, option("--K", "K,…", "The bounds to try, in place of a search.")]
Delta = Annotated[
    float | None,
    option("--delta", "D", "The bias to stay under. By default 5% of the limit's length."),
]


def command(
    problem: Problem,
    method: MethodOptions,
    output: Output,
    truncate: Truncate = "trace",
    K: Bounds = None,
    psi: Psi = "scale",
    delta: Delta = None,
    radius: Radius = None,
    budget: Annotated[str | None, option("--budget", "N", "Steps of the runs, if λ > 0.")] = None,
    seed: Seed = 0,
) -> None:
    """Find the bias of truncation against K, and the least K that keeps it small."""
    from etdtheory import truncation

    bounds = None if K is None else read_value("--K", K)
    with progress_bar("Placing rest points") as progress:
        result = truncation(
            problem, truncate, bounds, psi, delta, radius,
            **vars(method), budget=budget, seed=seed, progress=progress,
        )  # fmt: skip
    output.show(result)
