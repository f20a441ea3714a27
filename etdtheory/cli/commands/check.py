from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot
from etdtheory.cli.output import show
from etdtheory.problem import Problem
from etdtheory.theory.analysis import analyze


def command(
    problem: Problem,
    algorithm: AlgorithmName = "etd",
    beta: Beta = None,
    arithmetic: ArithmeticName = "auto",
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Decide the assumptions, and find θ* and the radius to use.

    The exit status is 1 unless every assumption is shown to hold.
    """
    analysis = analyze(problem, algorithm, beta, arithmetic)
    show(analysis, as_json, plot)
    return 0 if analysis.assumptions.hold else 1
