"""Learning curves of simulated runs, each with its mean ODE."""

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.illustrations.runs import learning_curves
from etdtheory.display.figures import style
from etdtheory.display.figures.curves import distance_against_time
from etdtheory.display.views.runs import descriptions, members
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Runs, Sweep

_HEADROOM = 1e4


def draw(result: Runs | Sweep, ax: Axes | None = None) -> Axes:
    """The error of the values Φθ, which all algorithms share. Without values, |θ|."""
    results = members(result)
    if not results or len(results[0].steps) < 2:
        raise NoAnswer("A learning curve needs at least two recorded steps. Set record.")
    common, labels = descriptions(results)
    curves = learning_curves(results)
    ax = style.axes(ax, (6.4, 4.6 + 0.1 * min(len(results), style.MOST_LABELS)))
    y = "error of the values Φθ (root mean square under d)" if curves[0].of_values else "|θ|"
    peaks = []
    for index, (runs, label, curve) in enumerate(zip(results, labels, curves, strict=True)):
        if lost := int(runs.diverged.sum()):
            label += f" ({lost} of {len(runs.diverged)} diverged)"
        label, drawn = style.literal(label, 80), len(ax.lines)
        distance_against_time(
            ax, runs.steps, curve.runs, label, index, curve.ode, y=y, legend=False
        )
        if index >= len(style.COLORS):  # The colours have come round again.
            marker = style.marker(index // len(style.COLORS))
            ax.lines[drawn].set(marker=marker, markersize=4, markevery=0.1)
        peaks.append(np.quantile(curve.runs, 0.5, axis=0, method="nearest").max())
    # A setting that diverges leaves by the top, and does not flatten those that do not.
    ceiling = _HEADROOM * min(peaks)
    if 0 < ceiling < max(peaks):
        ax.set_ylim(min(ax.dataLim.minposy, min(peaks)) / 2, ceiling)
    name = style.literal(results[0].problem.name, 30)
    title = ", ".join(filter(None, [name, *map(style.literal, common)]))
    if any(runs.settings.truncate for runs in results):
        title += "\nThe mean ODE is that of the algorithm without truncation"
    style.label(ax, title)
    style.legend(ax, below=len(results) > 4)
    return ax
