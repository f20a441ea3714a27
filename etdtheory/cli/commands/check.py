from etdtheory.cli.method import MethodOptions
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.variants import SymbolicOptions, VariantOptions
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.theory.any_algorithm import analyze

_QUICK = 100
"""Up to so many states, a progress bar would only flicker."""


def command(
    problem: Problem,
    method: MethodOptions,
    symbolic: SymbolicOptions,
    variant: VariantOptions,
    output: Output,
) -> int:
    """Decide the assumptions, and find θ* and the radius to use.

    With --truncate, also estimate where the truncated variant comes to rest. The exit status is 1
    unless every assumption is shown to hold.
    """
    if symbolic.asked:
        if output.plot:
            raise ProblemError("--plot: closed forms have no figure. Use `etdtheory scan --plot`.")
        output.show(forms := symbolic.closed_forms(problem))
        return 0 if forms.assumptions.hold else 1
    with progress_bar("Analysing", wanted=problem.n_states > _QUICK):
        analysis = analyze(problem, **vars(method))
    try:
        rest = variant.rest_point(analysis)
    except NoAnswer:
        output.show(analysis)
        raise
    output.show(analysis, rest_point=rest)
    return 0 if analysis.assumptions.hold else 1
