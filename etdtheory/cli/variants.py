"""The options of the truncated and perturbed variants, for the commands that take them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from etdtheory.cli.output import progress_bar
from etdtheory.theory.analysis import Analysis

if TYPE_CHECKING:
    from etdtheory.comparison.truncation.rest_point import RestPoint

Truncate = Annotated[
    str | None,
    typer.Option(
        "--truncate", metavar="trace|increment", help="Truncate it by ψ_K, as in (3.3) or (3.4)."
    ),
]
Bound = Annotated[str | None, typer.Option("--K", metavar="K", help="The truncation's bound.")]
Psi = Annotated[
    str | None,
    typer.Option(
        "--psi", metavar="scale|clip", help="Scale to length √n·K (the default), or clip to ±K."
    ),
]
Perturbation = Annotated[
    float,
    typer.Option("--perturbation", metavar="SD", help="Add Gaussian noise to each update (3.7)."),
]
Budget = Annotated[
    str | None,
    typer.Option("--budget", metavar="N", help="Steps to simulate over all runs, such as 1e10."),
]


def estimated_rest_point(
    analysis: Analysis,
    truncate: str | None,
    K: str | None,
    psi: str | None,
    perturbation: float = 0,
    radius: Any = None,
    seed: int = 0,
    budget: str | None = None,
) -> "RestPoint | None":
    """None without a truncation: a perturbation has mean 0, and leaves the mean ODE as it is.

    With none of the options given, the simulator is not even imported.
    """
    if truncate is None and K is None and psi is None and not perturbation:
        return None
    from etdtheory.comparison.experiment import Variant
    from etdtheory.comparison.truncation.rest_point import rest_point

    variant = Variant.read(analysis.problem, truncate, K, psi, perturbation)
    if variant.truncate is None:
        return None
    with progress_bar("Sampling traces") as progress:
        return rest_point(
            analysis, variant.truncate, K, psi, radius, budget=budget, seed=seed, progress=progress
        )
