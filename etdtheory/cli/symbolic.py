"""The options with which `check` and `matrices` give closed forms in place of numbers."""

from typing import TYPE_CHECKING, Annotated

import typer

from etdtheory.cli.loading import assignments
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected

if TYPE_CHECKING:
    from etdtheory.theory.parametric.closed_forms import ClosedForms

Symbolic = Annotated[
    bool, typer.Option("--symbolic", help="Keep as symbols the parameters that --set leaves alone.")
]
Symbols = Annotated[
    list[str] | None,
    typer.Option(
        "--symbol",
        metavar="NAME",
        help="Keep just this as a symbol: a parameter, gamma, lambda or beta. May be repeated.",
    ),
]


def closed_forms_if_asked(problem: Problem, context: typer.Context) -> "ClosedForms | None":
    options = context.params
    arithmetic, symbols = options["arithmetic"], list(options["symbols"] or ())
    if not (options["symbolic"] or symbols or arithmetic == "symbolic"):
        return None
    if arithmetic not in ("auto", "exact", "symbolic"):
        raise unexpected("--arithmetic", arithmetic, "auto or exact, as closed forms are exact")
    if options.get("plot"):
        raise ProblemError("--plot: closed forms have no figure. Use `etdtheory scan --plot`.")
    if options["truncate"] or options["K"] or options["psi"]:
        raise ProblemError("A truncated variant has no closed form. Leave out --symbolic.")
    from etdtheory.theory.parametric.closed_forms import closed_forms

    fixed = assignments("--set", options["changes"]).keys() & problem.parameters.keys()
    return closed_forms(
        problem, options["algorithm"], options["beta"], symbols=symbols or None, fixed=fixed
    )
