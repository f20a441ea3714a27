from pathlib import Path
from typing import Annotated

import typer

from etdtheory.cli.options import (
    AlgorithmName,
    ArithmeticName,
    Beta,
    Json,
    Plot,
    Radius,
    Report,
    Seed,
)
from etdtheory.cli.output import progress_bar, report, show
from etdtheory.cli.variants import Bound, Budget, Perturbation, Psi, Truncate
from etdtheory.problem import Problem, read_list

Expect = Annotated[
    str | None,
    typer.Option(metavar="[…]", help="A claimed limit point, to test in place of the theory's."),
]
RunsFrom = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Your own code's averaged iterates, a row for each run, to test in place of our "
        "runs: .npy, .npz, .json or .csv.",
    ),
]
Stepsize = Annotated[
    str | None, typer.Option(metavar="A", help="With --runs-from: the stepsize that you used.")
]
Steps = Annotated[
    str | None, typer.Option(metavar="N", help="With --runs-from: the steps in each run.")
]
BurnIn = Annotated[
    str, typer.Option(metavar="N", help="With --runs-from: the steps left out of each average.")
]


def command(
    context: typer.Context,
    problem: Problem,
    radius: Radius = None,
    expect: Expect = None,
    runs_from: RunsFrom = None,
    stepsize: Stepsize = None,
    steps: Steps = None,
    burn_in: BurnIn = "0",
    budget: Budget = None,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    truncate: Truncate = None,
    K: Bound = None,
    psi: Psi = None,
    perturbation: Perturbation = 0,
    arithmetic: ArithmeticName = "auto",
    seed: Seed = 0,
    plot: Plot = None,
    page: Report = None,
    as_json: Json = False,
) -> int:
    """Compute the theory, simulate runs, and say whether they agree.

    The exit status is 1 unless the verdict is "agrees".
    """
    from etdtheory.comparison.verify import verify
    from etdtheory.comparison.verify.given import read_averages

    point = None if expect is None else read_list("--expect", expect.strip().strip("()"))
    with progress_bar("Simulating") as progress:
        result = verify(
            problem,
            radius,
            point,
            None if runs_from is None else read_averages(runs_from),
            algorithm=algorithm,
            beta=beta,
            arithmetic=arithmetic,
            truncate=truncate,
            K=K,
            psi=psi,
            perturbation=perturbation,
            stepsize=stepsize,
            steps=steps,
            burn_in=burn_in,
            budget=budget,
            seed=seed,
            progress=progress,
        )
    show(result, as_json, plot, lambda: report(result, page, context))
    return 0 if result.verdict == "agrees" else 1
