from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot, Seed
from etdtheory.cli.output import show
from etdtheory.problem import Problem

Accuracy = Annotated[
    float | None,
    typer.Option(
        "--accuracy", "--delta", metavar="D", help="How close to θ* to get. Default: 5% of |θ*|."
    ),
]
Confidence = Annotated[
    float, typer.Option("--confidence", metavar="P", help="The chance of getting that close.")
]


def command(
    problem: Problem,
    accuracy: Accuracy = None,
    confidence: Confidence = 0.95,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Predict how noisy runs are, and advise a stepsize.

    Infinite variance is a finding, with exit status 0. --plot samples the follow-on trace.
    """
    from etdtheory.comparison.advice import noise

    show(noise(problem, algorithm, beta, arithmetic, accuracy, confidence, seed), as_json, plot)
    return 0
