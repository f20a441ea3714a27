import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from etdtheory.algorithms import read_algorithm
from etdtheory.cli.method import MethodOptions, UnusedArithmetic
from etdtheory.cli.options import Radius, option, output_file
from etdtheory.cli.output import Output, print_document, print_json
from etdtheory.cli.own_code import typed_learner
from etdtheory.errors import ProblemError

Learner = Annotated[
    str | None,
    typer.Argument(
        metavar="[FILE.py:NAME]",
        help="Your function NAME(steps, theta, stepsize), which yields θ after each step.",
    ),
]
Write = Annotated[
    Path | None,
    option(
        "--write",
        "FILE.csv",
        "Write the steps, for a program in any language.",
        callback=output_file("--write", ".csv"),
    ),
]
Read = Annotated[
    Path | None, option("--read", "FILE.csv", "Judge that program's θ after each of those steps.")
]


def command(
    method: MethodOptions,
    output: Output,
    learner: Learner = None,
    radius: Radius = None,
    write: Write = None,
    read: Read = None,
    arithmetic: UnusedArithmetic = "auto",
) -> int:
    """Check your own learner step by step, and name its mistake.

    Give --radius if it projects θ onto a ball. The exit status is 1 if it differs.
    """
    from etdtheory.comparison.audit import audit

    if [learner, write, read].count(None) != 2:
        raise ProblemError("Give one of mine.py:NAME, --write steps.csv and --read thetas.csv.")
    if write is not None:
        return _write(write, method, radius, output)
    with redirect_stdout(sys.stderr):  # What the learner prints would spoil --json.
        subject = read or typed_learner(str(learner))
        found = audit(subject, method.algorithm, radius, beta=method.beta)
    output.show(found)
    return 0 if found else 1


def _write(path: Path, method: MethodOptions, radius: str | None, output: Output) -> int:
    from etdtheory.comparison.audit.diagnostics import diagnostics
    from etdtheory.comparison.audit.files import write_steps
    from etdtheory.display.views.audit import written
    from etdtheory.simulator.settings import read_radius

    if output.plot:
        raise ProblemError("There is nothing to draw yet. Give --plot together with --read.")
    algorithm, ball = read_algorithm(method.algorithm, method.beta), read_radius(radius)
    problems = diagnostics(algorithm, ball)
    write_steps(path, problems)
    steps = sum(len(each.expected) for each in problems)
    if output.as_json:
        print_json({"file": str(path), "steps": steps, **algorithm.to_dict(), "radius": ball})
    else:
        print_document(written(str(path), steps, algorithm, ball))
    return 0
