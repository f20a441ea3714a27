from typing import Annotated

from etdtheory.cli.method import MethodOptions, UnusedArithmetic
from etdtheory.cli.options import option
from etdtheory.cli.output import Output, progress_bar
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem

Over = Annotated[
    str, option("--over", "NAME", "A parameter, gamma, lambda, or a number of the algorithm.")
]
From = Annotated[str | None, option("--from", "A", "Start here, not at the range's start.")]
To = Annotated[str | None, option("--to", "B", "Stop here, not at the range's end.")]


def command(
    problem: Problem,
    method: MethodOptions,
    output: Output,
    over: Over,
    from_: From = None,
    to: To = None,
    arithmetic: UnusedArithmetic = "auto",
) -> None:
    """Find exactly where along a parameter C is definite or stable, and the assumptions hold.

    gamma, lambda and beta each take one value in all states. The other parameters keep theirs.
    """
    if arithmetic == "float":
        raise ProblemError("A scan is always exact. Leave out --arithmetic float.")
    from etdtheory import scan

    with progress_bar("Scanning") as progress:
        result = scan(problem, over, from_, to, method.algorithm, method.beta, progress)
    output.show(result)
