from typing import Annotated

import typer

from etdtheory.answer import YES
from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Budget, Radius, option
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.variants import VariantOptions
from etdtheory.problem import Problem

Number = Annotated[
    str, typer.Argument(metavar="NUMBER", help="Such as 3.2, A.1, lemma-2.1 or proposition-5.1.")
]
Delta = Annotated[
    float | None, option("--delta", "D", "How near counts as near. By default a tenth of |θ*|.")
]
Stepsize = Annotated[
    str | None,
    option("--stepsize", "A", "The smallest constant stepsize, or a diminishing sequence."),
]
Perturbation = Annotated[
    float | None,
    option("--perturbation", "SD", "The noise of (3.7). Theorems 3.7 and 3.8 choose one."),
]


def command(
    number: Number,
    problem: Problem,
    method: MethodOptions,
    variant: VariantOptions,
    output: Output,
    radius: Radius = None,
    delta: Delta = None,
    stepsize: Stepsize = None,
    perturbation: Perturbation = None,
    m: Annotated[str, option("--m", "M", "How many iterates in a row.")] = "10",
    runs: Annotated[str, option("--runs", "N", "Independent runs for each point.")] = "100",
    budget: Budget = None,
) -> int:
    """Run one of the paper's results as an experiment.

    The exit status is 1 if Assumption 2.1 fails.
    """
    from etdtheory import theorem

    with progress_bar("Measuring") as progress:
        trial = theorem(
            number,
            problem,
            **vars(method) | vars(variant),
            radius=radius,
            delta=delta,
            stepsize=stepsize,
            m=m,
            runs=runs,
            budget=budget,
            progress=progress,
        )
    output.show(trial)
    return 0 if trial.hypotheses[0].answer is YES else 1
