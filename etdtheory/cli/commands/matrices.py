from typing import Annotated

import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Seed
from etdtheory.cli.output import document_of, show
from etdtheory.cli.symbolic import Symbolic, Symbols, closed_forms_if_asked
from etdtheory.cli.variants import Bound, Perturbation, Psi, Truncate, estimated_rest_point
from etdtheory.display import latex
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Result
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
    truncate: Truncate = None,
    K: Bound = None,
    psi: Psi = None,
    perturbation: Perturbation = 0,
    seed: Seed = 0,
    as_latex: Latex = False,
    as_json: Json = False,
) -> None:
    """Print P^λ, r^λ, d, m, v, C, b and θ*.

    With --truncate trace, also estimate C_K and b_K.
    """
    if as_latex and as_json:
        raise ProblemError("got both --latex and --json, expected one of them.")
    Matrices.check_size(problem)
    result: Result
    if forms := closed_forms_if_asked(problem, context):
        result, rest = forms.matrices(), None
    else:
        analysis = analyze(problem, algorithm, beta, arithmetic)
        result = analysis.matrices()
        rest = estimated_rest_point(analysis, truncate, K, psi, perturbation, seed=seed)
    if as_latex:
        print(latex.render(document_of(result, rest)))
    else:
        show(result, as_json, rest_point=rest)
