from typing import Annotated

import typer

from etdtheory.answer import YES
from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot, Radius, Seed
from etdtheory.cli.output import progress_bar, show
from etdtheory.cli.variants import Bound, Budget, Psi, Truncate
from etdtheory.problem import Problem

Number = Annotated[
    str, typer.Argument(metavar="NUMBER", help="Such as 3.2, A.1, lemma-2.1 or proposition-5.1.")
]
Delta = Annotated[
    float | None,
    typer.Option(metavar="D", help="How near counts as near. By default a tenth of |θ*|."),
]
Stepsize = Annotated[
    str | None,
    typer.Option(metavar="A", help="The smallest constant stepsize, or a diminishing sequence."),
]
Perturbation = Annotated[
    float | None,
    typer.Option(metavar="SD", help="The noise of (3.7). Theorems 3.7 and 3.8 choose one."),
]
InARow = Annotated[str, typer.Option("--m", metavar="M", help="How many iterates in a row.")]
Runs = Annotated[str, typer.Option(metavar="N", help="Independent runs for each point.")]


def command(
    number: Number,
    problem: Problem,
    radius: Radius = None,
    delta: Delta = None,
    stepsize: Stepsize = None,
    truncate: Truncate = None,
    K: Bound = None,
    psi: Psi = None,
    perturbation: Perturbation = None,
    m: InARow = "10",
    runs: Runs = "100",
    budget: Budget = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Run one of the paper's results as an experiment.

    The exit status is 1 if Assumption 2.1 fails.
    """
    from etdtheory.comparison.theorems import theorem

    with progress_bar("Measuring") as progress:
        trial = theorem(
            number,
            problem,
            algorithm=algorithm,
            beta=beta,
            arithmetic=arithmetic,
            radius=radius,
            delta=delta,
            stepsize=stepsize,
            truncate=truncate,
            K=K,
            psi=psi,
            perturbation=perturbation,
            m=m,
            runs=runs,
            budget=budget,
            seed=seed,
            progress=progress,
        )
    show(trial, as_json, plot)
    return 0 if trial.hypotheses[0].answer is YES else 1
