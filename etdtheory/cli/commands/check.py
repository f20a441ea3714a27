import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot
from etdtheory.cli.output import show
from etdtheory.cli.symbolic import Symbolic, Symbols, closed_forms_if_asked
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.theory.analysis import analyze


def command(
    context: typer.Context,
    problem: Problem,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    symbolic: Symbolic = False,
    symbols: Symbols = None,
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Decide the assumptions, and find θ* and the radius to use.

    The exit status is 1 unless every assumption is shown to hold.
    """
    if plot and (symbolic or symbols or arithmetic == "symbolic"):
        raise ProblemError("--plot: closed forms have no figure. Use `etdtheory scan --plot`.")
    result = closed_forms_if_asked(problem, context) or analyze(
        problem, algorithm, beta, arithmetic
    )
    show(result, as_json, plot)
    return 0 if result.assumptions.hold else 1
