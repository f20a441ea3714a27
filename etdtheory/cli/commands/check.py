import typer

from etdtheory.cli.options import AlgorithmName, ArithmeticName, Beta, Json, Plot, Seed
from etdtheory.cli.output import draw, print_document, progress_bar, show
from etdtheory.cli.symbolic import Symbolic, Symbols, closed_forms_if_asked
from etdtheory.cli.variants import Bound, Perturbation, Psi, Truncate, estimated_rest_point
from etdtheory.display import describe
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.theory.analysis import analyze

_QUICK = 100
"""Up to so many states, a progress bar would only flicker."""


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
    plot: Plot = None,
    as_json: Json = False,
) -> int:
    """Decide the assumptions, and find θ* and the radius to use.

    With --truncate, also estimate where the truncated variant comes to rest. The exit status is 1
    unless every assumption is shown to hold.
    """
    if forms := closed_forms_if_asked(problem, context):
        show(forms, as_json)
        return 0 if forms.assumptions.hold else 1
    with progress_bar("Analysing", wanted=problem.n_states > _QUICK):
        analysis = analyze(problem, algorithm, beta, arithmetic)
    try:
        rest = estimated_rest_point(analysis, truncate, K, psi, perturbation, seed=seed)
    except NoAnswer:
        show(analysis, as_json, plot)
        raise
    if rest and not as_json:
        from etdtheory.display.views import limit, rest_point

        report = limit.describe_truncated(rest, describe(analysis))
        print_document([*report, *rest_point.matrices(rest)])
    else:
        show(analysis, as_json, rest_point=rest)
    draw(analysis, plot)
    return 0 if analysis.assumptions.hold else 1
