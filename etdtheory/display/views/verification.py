"""What `verify` shows: the verdict, the theory in short, and the runs."""

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.comparison.verify import Verification
from etdtheory.comparison.verify.run_set import RunSet
from etdtheory.display.document import Cell, Document, Heading, Paragraph, Table
from etdtheory.display.views import analysis, limit, reach, rest_point, verdict
from etdtheory.display.views.context import remarks, title
from etdtheory.formatting import count, decimal, estimate, percent, share, vector

_COMPONENTS_SHOWN = 4
_REWEIGHTED = (
    "Reweighted runs measure the mean update on branches that follow the target policy, where its "
    "variance is finite."
)
_NOISELESS = (
    "Every TD error is 0 at this point, so the runs find it with no noise. What they do test is "
    "whether the mean update draws θ to it."
)
_AUDIT = (
    "Averages can hide a bug, and cannot place one. To check your code step by step, use "
    "`etdtheory audit mine.py:NAME`, or etd.audit."
)


def describe(result: Verification) -> Document:
    theory = result.theory
    users_own = any(each.runs is None for each in result.ladder)
    return [
        *verdict.first_lines(result),
        *([Paragraph(result.advice)] if result.advice else []),
        *([Paragraph(_AUDIT)] if users_own else []),
        title(theory),
        *analysis.assumptions(theory),
        *_theory(result),
        *_reweighted(result),
        *_reach(result),
        *runs(result),
        *remarks(theory),
        *_grounds(result),
    ]


def _theory(result: Verification) -> Document:
    theory = result.theory
    plain = [
        *analysis.solution(theory),
        *analysis.radii(theory),
        *(limit.summary(result.limit) if result.limit else []),
    ]
    if result.rest_point is None:
        return plain
    # These parts speak of θ* and of the traces' tails, neither of which holds for these runs.
    marked = [
        Heading(f"Without truncation. {block.text}") if isinstance(block, Heading) else block
        for block in plain
    ]
    return [*rest_point.summary(result.rest_point), *marked]


def _reweighted(result: Verification) -> Document:
    placement = result.reweighted
    if placement is None or placement.point is None:
        return []
    settings, theory = placement.settings, placement.reference
    heading = (
        f"{count(settings.runs, 'reweighted run')} of {count(settings.steps, 'step')}, with "
        f"{placement.branch_steps:,} more along the target policy in all (beyond the paper)"
    )
    point = _estimated(placement.estimate)
    if placement.is_noiseless:
        point = vector(placement.point, most=2 * _COMPONENTS_SHOWN)
    rows: list[list[Cell]] = [["their rest point", point]]
    rows += _references(result, theory, "the shortest solution")
    said = [_REWEIGHTED, *[_NOISELESS] * placement.is_noiseless]
    return [Heading(heading), Table(rows), Paragraph(" ".join(said))]


def _reach(result: Verification) -> Document:
    if not result.has_heavy_tails or result.reach is None:
        return []
    return [Heading(reach.HEADING), reach.table(result.reach)]


def _references(result: Verification, nearest: Floats, on_a_flat: str) -> list[list[Cell]]:
    """What an estimate is held against. Of many solutions, `on_a_flat` says which is shown."""
    assert result.destination is not None
    rows: list[list[Cell]] = []
    if len(result.destination.attractors) == 1:
        nearest = np.where(np.abs(nearest) < 1e-14 * result.destination.scale, 0, nearest)
        is_flat = result.limit is not None and result.limit.kind == "flat"
        label = on_a_flat if is_flat and result.rest_point is None else "the theory's limit"
        rows += [[label, vector(nearest, most=2 * _COMPONENTS_SHOWN)]]
    if result.expect is not None:
        rows += [["expected", vector(result.expect, most=2 * _COMPONENTS_SHOWN)]]
    return rows


def runs(result: Verification) -> Document:
    if not result.ladder:
        return []
    finest = result.ladder[-1]
    total = count(finest.count, "ordinary run" if result.reweighted else "run")
    document: Document = [Heading(f"Your {total}")]
    if finest.runs is not None:
        heading = f"{total} at each stepsize, averaged over their last two thirds (3.6)"
        header = ["stepsize", "steps", "the average misses by", "single iterates scatter by"]
        header += ["predicted"] if result.forecast else []
        if deviation := result.variant.perturbation:
            heading += f", perturbed by {decimal(deviation)} (3.7)"
        document = [Heading(heading), Table(list(map(_row, result.ladder)), header, range(5))]
    if len(finest.averages) and result.destination is not None:
        rows: list[list[Cell]] = [["average", _estimated(finest.average)]]
        document += [
            Table(rows + _references(result, result.nearest_limit, "the nearest solution"))
        ]
    return document


def _row(run_set: RunSet) -> list[Cell]:
    measured = [f"{run_set.diverged} diverged", ""]
    if not run_set.diverged:
        measured = [
            f"{share(run_set.miss)} ± {share(run_set.offset.margin())}",
            share(run_set.spread or 0),
        ]
    predicted = [] if run_set.predicted_spread is None else [share(run_set.predicted_spread)]
    return [decimal(run_set.stepsize, 3), f"{run_set.steps:,}", *measured, *predicted]


def _estimated(point: Estimate) -> str:
    mean, margins = point.mean, point.margins()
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
    terms = "The limit set is where the average steps lead, and an iterate is θ after one step."
    return [Paragraph(f"{terms} {text} (seed {result.seed}).", "quiet")]
