import shlex
from pathlib import Path
from typing import Annotated

import typer

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Budget, Radius, Report, option
from etdtheory.cli.output import Output, one_note_on_fonts, progress_bar
from etdtheory.cli.variants import VariantOptions
from etdtheory.problem import Problem, read_list

Expect = Annotated[
    str | None,
    option("--expect", "[…]", "A claimed limit point, to test in place of the theory's."),
]
RunsFrom = Annotated[
    Path | None,
    option(
        "--runs-from",
        "FILE",
        "Your own code's averaged iterates, a row for each run, to test in place of our runs: "
        ".npy, .npz, .json or .csv.",
    ),
]
Stepsize = Annotated[
    str | None, option("--stepsize", "A", "With --runs-from: the stepsize that you used.")
]
Steps = Annotated[str | None, option("--steps", "N", "With --runs-from: the steps in each run.")]
BurnIn = Annotated[
    str, option("--burn-in", "N", "With --runs-from: the steps left out of each average.")
]


def command(
    context: typer.Context,
    problem: Problem,
    method: MethodOptions,
    variant: VariantOptions,
    output: Output,
    radius: Radius = None,
    expect: Expect = None,
    runs_from: RunsFrom = None,
    stepsize: Stepsize = None,
    steps: Steps = None,
    burn_in: BurnIn = "0",
    budget: Budget = None,
    page: Report = None,
) -> int:
    """Compute the theory, simulate runs, and say whether they agree.

    The exit status is 1 unless the verdict is "agrees". To find a bug in your own code, use audit.
    """
    from etdtheory import verify
    from etdtheory.comparison.verify.given import read_averages

    point = None if expect is None else read_list("--expect", expect.strip().strip("()"))
    with progress_bar("Simulating") as progress:
        result = verify(
            problem,
            radius,
            point,
            None if runs_from is None else read_averages(runs_from),
            **vars(method) | vars(variant),
            stepsize=stepsize,
            steps=steps,
            burn_in=burn_in,
            budget=budget,
            progress=progress,
        )

    def write_page() -> None:
        if page is not None:
            from etdtheory.display.report import write_report

            with one_note_on_fonts():
                typed = shlex.join(["etdtheory", *context.obj])
                write_report(result, page, typed, context.params["changes"] or ())

    output.show(result, write_page)
    return 0 if result.verdict == "agrees" else 1
