"""A comparison: each algorithm's error against the stepsize, and the best learning curves."""

import re
from math import ceil, inf, sqrt
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.compare import Best, Comparison, Score
from etdtheory.display.figures import style
from etdtheory.display.figures.sensitivity import (
    Line,
    dashes_of,
    error_against_stepsize,
    error_axis,
    error_limits,
)
from etdtheory.display.views.comparison import named_lambda, setting
from etdtheory.result import Place

_PANEL = (3.9, 3.4)
_ALTERNATIVES = re.compile(r"=[^=,()]*\|[^=,()]*")


def draw(study: Comparison, ax: Place = None) -> Axes:
    """A panel for each algorithm, and a last one with the learning curves."""
    count = len(study.best) + 1
    columns = count if count <= 3 else ceil(sqrt(count))
    rows = ceil(count / columns)
    if ax is None or isinstance(ax, Axes):
        panels = style.panels(ax, columns, rows, _PANEL)
        # The learning curves take the room that is left in the last row.
        place = panels[count - 1].get_subplotspec()
        assert place is not None
        panels[count - 1].set_subplotspec(place.get_gridspec()[-1, (count - 1) % columns :])
        for spare in panels[count:]:
            spare.remove()
        panels = panels[:count]
    else:
        panels = style.panels(ax, count)
    worst = max([study.start_error, *(each.area for each in study.best if each.area < inf)])
    limits = error_limits([row.area for row in study.table], worst)
    explained: list[str] = []
    for panel, best in zip(panels, study.best, strict=False):
        own = [row for row in study.table if row.entry == best.entry]
        error_against_stepsize(panel, _lines(own), limits, ordered=True)
        title = _ALTERNATIVES.sub(" tuned", study.algorithms[best.entry])
        style.label(panel, style.literal(title, 40), y="area: the mean error")
        if (labels := panel.get_legend_handles_labels()[1]) != explained:
            _legend(panel, "upper left", columns=1 + min(len(labels) // 4, 2))
            explained = labels
    _learning_curves(panels[-1], study, worst)
    return panels[0]


def _lines(rows: list[Score]) -> list[tuple[str, Line]]:
    """A line for each λ, with the options that do best there. Without λ, one for each option."""
    choices: dict[tuple[str, str], dict[str, list[tuple[float, float]]]] = {}
    for row in rows:
        if not isinstance(row.stepsize, str):  # A schedule has no place on the axis.
            label = row.algorithm if row.lambda_ is None else named_lambda(row.lambda_)
            by_options = choices.setdefault((label, repr(row.lambda_)), {})
            by_options.setdefault(row.algorithm, []).append((row.stepsize, row.area))
    return [
        (label, min(lines.values(), key=lambda line: min(area for _, area in line)))
        for (label, _), lines in choices.items()
    ]


def _learning_curves(ax: Axes, study: Comparison, worst: float) -> None:
    ends = study.curve_steps
    middles = np.r_[0, (ends + np.r_[0, ends[:-1]] + study.every) / 2]
    low, high = error_limits([x for each in study.best for x in each.curve], worst)
    floors = []
    for index, best in enumerate(study.best):
        color, dashes = style.color(index), dashes_of(index)
        curve = style.drawable(np.r_[study.start_error, best.curve])
        ax.plot(middles, curve, color=color, ls=dashes, lw=1.2, label=_label(best))
        if best.curve_standard_error is not None and not best.diverged:
            band = np.r_[0, best.curve_standard_error]
            ax.fill_between(middles, curve - band, curve + band, color=color, alpha=0.2, lw=0)
        # θ* is shown where it is near the curves. An exact fit would flatten them.
        if best.solution_error is not None and best.solution_error > low / 4:
            ax.plot(ends[-1], best.solution_error, "<", color=color, ms=5)
            floors.append(best.solution_error)
    if floors:
        ax.plot([], [], "<", color=style.GREY, ms=5, label="at θ*")
    error_axis(ax, (min([low, *(floor / 1.2 for floor in floors)]), high))
    ax.locator_params(axis="x", nbins=5)
    title = style.titled(study.problem.name, "best settings, fresh runs")
    style.label(ax, title, "step", "error (mean ± standard error)")
    _legend(ax, "upper right")


def _label(best: Best) -> str:
    lost = f" ({best.diverged:,} diverged)" * bool(best.diverged)
    return f"{style.literal(best.algorithm, 30)}, {style.literal(setting(best))}{lost}"


def _legend(ax: Axes, place: Literal["upper left", "upper right"], columns: int = 1) -> None:
    if handles := ax.get_legend_handles_labels()[0][: style.MOST_LABELS]:
        many = len(handles) > 7
        look = {"framealpha": 0.8, "edgecolor": "none", "labelspacing": 0.2, "columnspacing": 0.8}
        ax.legend(handles=handles, loc=place, ncols=columns, fontsize=6 if many else 7.5, **look)
