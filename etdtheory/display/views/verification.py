"""What `verify` shows: the verdict, the theory in short, and the runs."""

import numpy as np

from etdtheory.comparison.estimates import CONFIDENCE, share
from etdtheory.comparison.verify import Verification
from etdtheory.comparison.verify.stepsizes import Rung
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, tone_of
from etdtheory.display.numbers import count, decimal, estimate, percent, vector
from etdtheory.display.views import analysis, limit, rest_point
from etdtheory.display.views.context import remarks, title

_COMPONENTS_SHOWN = 4


def describe(result: Verification) -> Document:
    theory = result.theory
    return [
        *verdict(result),
        title(theory),
        *analysis.assumptions(theory),
        *analysis.solution(theory),
        *analysis.radii(theory),
        *(limit.summary(result.limit) if result.limit else []),
        *(rest_point.summary(result.rest_point) if result.rest_point else []),
        *runs(result),
        *remarks(theory),
        *_grounds(result),
    ]


def verdict(result: Verification) -> Document:
    headline = Headline(f"{result.verdict.capitalize()}. {result.reason}", tone_of(result.verdict))
    return [headline, *([Paragraph(result.advice)] if result.advice else [])]


def runs(result: Verification) -> Document:
    if not result.ladder:
        return []
    finest = result.ladder[-1]
    total = count(len(finest.averages) + finest.diverged, "run")
    document: Document = [Heading(f"Your {total}")]
    if finest.runs is not None:
        heading = f"{total} at each stepsize, averaged over their last two thirds (3.6)"
        header = ["stepsize", "steps", "the average misses by", "single iterates scatter by"]
        header += ["predicted"] if result.forecast else []
        if deviation := result.variant.perturbation:
            heading += f", perturbed by {decimal(deviation)} (3.7)"
        document = [Heading(heading), Table(list(map(_row, result.ladder)), header, range(5))]
    if len(finest.averages) and result.destination is not None:
        rows: list[list[Cell]] = [["average", _average(finest)]]
        nearest = finest.average.mean - result.destination.offsets(finest.averages).mean(axis=0)
        nearest[np.abs(nearest) < 1e-14 * result.destination.scale] = 0
        if len(result.destination.attractors) == 1:
            rows += [["theory", vector(nearest, most=2 * _COMPONENTS_SHOWN)]]
        if result.expect is not None:
            rows += [["expected", vector(result.expect, most=2 * _COMPONENTS_SHOWN)]]
        document += [Table(rows)]
    return document


def _row(rung: Rung) -> list[Cell]:
    measured = [f"{rung.diverged} diverged", ""]
    if not rung.diverged:
        measured = [f"{share(rung.miss)} ± {share(rung.offset.margin())}", share(rung.spread or 0)]
    predicted = [] if rung.predicted_spread is None else [share(rung.predicted_spread)]
    return [decimal(rung.stepsize, 3), f"{rung.steps:,}", *measured, *predicted]


def _average(rung: Rung) -> str:
    mean, margins = rung.average.mean, rung.average.margins()
    shown = list(map(estimate, mean[:_COMPONENTS_SHOWN], margins))
    shown += [f"… {len(mean) - len(shown):,} more"] if len(mean) > len(shown) else []
    return shown[0] if len(mean) == 1 else f"({', '.join(shown)})"


def _grounds(result: Verification) -> Document:
    destination = result.destination
    if destination is None:
        return []
    whole = "the limit's length"
    if not np.isclose(destination.scale, np.linalg.norm(destination.main.point), atol=0):
        whole = "the radius" if destination.scale == destination.radius else "the start's distance"
        whole += ", as the limit is 0"
    text = (
        f"Percentages are of {decimal(destination.scale, 4)}, {whole}. Runs give estimates, "
        f"not proofs: ± is a {percent(CONFIDENCE)} confidence interval over independent runs"
    )
    return [Paragraph(f"{text} (seed {result.seed}).", "quiet")]
