from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json
from etdtheory.cli.output import show
from etdtheory.cli.symbolic import Symbolic, Symbols, closed_forms_if_asked
from etdtheory.display import describe, latex
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.theory.analysis import analyze
from etdtheory.theory.matrices import Matrices

Latex = Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")]


def command(
    context: typer.Context,
    problem: Problem,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    symbolic: Symbolic = False,
    symbols: Symbols = None,
    as_latex: Latex = False,
    as_json: Json = False,
) -> None:
    """Print P^λ, r^λ, d, m, v, C, b and θ*."""
    if as_latex and as_json:
        raise ProblemError("got both --latex and --json, expected one of them.")
    Matrices.check_size(problem)
    forms = closed_forms_if_asked(problem, context)
    result = (forms or analyze(problem, algorithm, beta, arithmetic)).matrices()
    if as_latex:
        print(latex.render(describe(result)))
    else:
        show(result, as_json)
