"""Least-squares estimates of C, b and θ*."""

from etdtheory.display.document import Document, Headline, Matrix, Paragraph
from etdtheory.display.views.runs import named
from etdtheory.formatting import count, decimal, vector
from etdtheory.simulator import LeastSquares

_MOST_SHOWN = 8


def describe(fit: LeastSquares) -> Document:
    settings, problem = fit.settings, fit.problem
    if fit.theta is None:
        return [Headline(named(problem, "a trace overflowed, so there is no estimate."), "bad")]
    source = f"{count(settings.runs, 'run')} of {count(settings.steps, 'step')} of {settings.label}"
    if fit.variant.truncate:
        source += f", with the trace truncated at K = {decimal(fit.variant.K)}"
    error = (
        "" if fit.theta_error is None else f" Its standard errors: {vector(fit.theta_error, 2)}."
    )
    document: Document = [
        Headline(named(problem, f"least squares estimates θ as {vector(fit.theta, 4)}.")),
        Paragraph(f"From {source}, seed {settings.seed}.{error}"),
    ]
    if len(fit.b) <= _MOST_SHOWN:
        document += [
            Matrix("C", [[decimal(x, 4) for x in row] for row in fit.C], "estimated"),
            Matrix("b", [[decimal(x, 4)] for x in fit.b], "estimated"),
        ]
    return document + [Paragraph(note, "quiet") for note in problem.notes]
