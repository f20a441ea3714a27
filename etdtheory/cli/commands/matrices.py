from typing import Annotated

import typer

from etdtheory.cli.method import MethodOptions
from etdtheory.cli.options import Json
from etdtheory.cli.output import Output, print_text
from etdtheory.cli.variants import SymbolicOptions, VariantOptions
from etdtheory.display import describe, latex
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Result
from etdtheory.theory.any_algorithm import analyze
from etdtheory.theory.arrays import check_dense

Latex = Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")]


def command(
    problem: Problem,
    method: MethodOptions,
    symbolic: SymbolicOptions,
    variant: VariantOptions,
    as_latex: Latex = False,
    as_json: Json = False,
) -> None:
    """Print P^λ, r^λ, d, m, v, C, b and θ*.

    With --truncate trace, also estimate C_K and b_K.
    """
    if as_latex and as_json:
        raise ProblemError("got both --latex and --json, expected one of them.")
    check_dense(problem, method.arithmetic)
    result: Result
    if symbolic.asked:
        result, rest = symbolic.closed_forms(problem).matrices(), None
    else:
        analysis = analyze(problem, **vars(method))
        result, rest = analysis.matrices(), variant.rest_point(analysis)
    if as_latex:
        print_text(latex.render(describe(result, rest)))
    else:
        Output(as_json=as_json).show(result, rest_point=rest)
