from typing import Annotated

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Seed, option
from etdtheory.cli.output import Output
from etdtheory.problem import Problem

Accuracy = Annotated[
    float | None, option("--accuracy --delta", "D", "How close to θ* to get. Default: 5% of |θ*|.")
]
Confidence = Annotated[float, option("--confidence", "P", "The chance of getting that close.")]


def command(
    problem: Problem,
    method: MethodOptions,
    output: Output,
    accuracy: Accuracy = None,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
) -> None:
    """Predict how noisy runs are, and advise a stepsize.

    Infinite variance is a finding, with exit status 0. --plot samples the follow-on trace.
    """
    from etdtheory import noise

    output.show(noise(problem, **vars(method), accuracy=accuracy, confidence=confidence, seed=seed))
