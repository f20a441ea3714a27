"""A panel for each threshold, along the number that takes the most values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from etdtheory.display.figures import style
from etdtheory.display.views.radius_table import THRESHOLDS, setting, thresholds_in
from etdtheory.result import Place
from etdtheory.theory.parametric.family import RATES
from etdtheory.theory.thresholds.table import RadiusTable, Row


def draw(table: RadiusTable, ax: Place = None) -> Axes:
    def variety(name: str) -> int:
        return len({row.settings[name] for row in table.rows} - {None})

    along = max(table.over, key=variety, default=None)
    curves: dict[str, list[Row]] = {}
    for row in table.rows:
        curves.setdefault(_curve_name(row, along), []).append(row)
    names = thresholds_in(table.rows) or ["solution"]
    panels = style.panels(ax, len(names), size=(3.0, 3.4 + 0.1 * min(len(curves), 40)))
    for panel in panels[1:]:
        panel.sharex(panels[0])
        panel.sharey(panels[0])
    for panel, name in zip(panels, names, strict=True):
        for index, (label, rows) in enumerate(curves.items()):
            _curve(panel, rows, name, along, index, label + ": none" * (not thresholds_in(rows)))
        x_name = style.literal(RATES.get(along, along)) if along else "algorithm"
        style.label(panel, THRESHOLDS[name][0].text, x_name)
    if not along:
        panels[0].set(xticks=[], xlim=(-0.5, len(curves) - 0.5))
    bounds = np.concatenate([_heights(table.rows, name) for name in names])
    bounds = bounds[~np.isnan(bounds)]
    if len(bounds) and 0 < 10 * bounds.min() < bounds.max():
        panels[0].set_yscale("log")
        panels[0].yaxis.set_major_formatter(LogFormatter())
        panels[0].yaxis.set_minor_formatter(LogFormatter())
    style.label(panels[0], y=style.titled(table.problem.name, "radius"))
    style.legend(panels[len(panels) // 2], below=True, columns=1)
    return panels[0]


def _curve(ax: Axes, rows: list[Row], name: str, along: str | None, index: int, label: str) -> None:
    heights = _heights(rows, name)
    places = [row.settings[along] if along else index for row in rows]
    look: dict[str, Any] = {"color": style.color(index), "lw": 1.2, "label": label}
    if places[0] is None:  # This algorithm has no such number.
        ax.axhline(heights[0], ls="--", **look)
        return
    x = np.array(places, dtype=float)
    ax.plot(np.sort(x), heights[np.argsort(x)], marker=style.marker(index), ms=4, **look)


def _heights(rows: Sequence[Row], name: str) -> np.ndarray:
    return np.array([getattr(row.radius, name) for row in rows], dtype=float)


def _curve_name(row: Row, along: str | None) -> str:
    others = (
        f"{RATES.get(name, name)} = {setting(value)}"
        for name, value in row.settings.items()
        if name != along and value is not None
    )
    return style.literal(", ".join([row.algorithm.full_label, *others]), 200)
