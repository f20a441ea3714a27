"""The public `analyze`, which also takes the gradient methods.

The rest of the package builds on `analysis.analyze`, which refuses them, and so can never mistake
one for TD(λ).
"""

from typing import Any

from etdtheory.algorithms import AlgorithmLike, read_algorithm, weights_of
from etdtheory.problem import Problem
from etdtheory.status import with_status_line
from etdtheory.theory import analysis
from etdtheory.theory.gradient.analysis import GradientAnalysis, analyze_gradient


@with_status_line
def analyze(
    problem: Problem, algorithm: AlgorithmLike = "etd", beta: Any = None, arithmetic: str = "auto"
) -> analysis.Analysis | GradientAnalysis:
    """Decide the assumptions, and compute all that exists. A failed assumption is no error.

    Args:
        problem: The problem. Its parameters count at their values.
        algorithm: Text such as "td", "etd(ceiling=1)" or "tdc(eta=4)", or an `Algorithm`.
        beta: The decay of the follow-on trace in place of γ, as one number or one for each state.
        arithmetic: "exact" for fractions, "float" for floats with proven bounds, or "auto", which
            takes fractions where they are quick or floats leave something undecided.

    Example:
        >>> import etdtheory as etd
        >>> problem = etd.load("two-state")
        >>> [etd.analyze(problem, each).stable for each in ("etd", "td", "etd(ceiling=1)", "tdc")]
        [True, False, True, True]
    """
    if read_algorithm(algorithm).gradient:
        return analyze_gradient(weights_of(problem, algorithm, beta), arithmetic)
    return analysis.analyze(problem, algorithm, beta, arithmetic)
