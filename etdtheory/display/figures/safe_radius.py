"""How σ varies along a log, which is what the allowance for sampling rests on."""

import numpy as np
from matplotlib.axes import Axes

from etdtheory.display.figures import style
from etdtheory.formatting import rounded_up
from etdtheory.theory.thresholds.logged import SafeRadius


def draw(found: SafeRadius, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax, (5.6, 4.2))
    edges = np.linspace(0, found.rows, len(found.pieces) + 1)
    ax.stairs(found.pieces, edges, baseline=None, color=style.GREY, label="each piece of the log")
    for level, radius, name, color, dashes in (
        (found.sigma, found.estimate, "the whole log", style.BLUE, "--"),
        (found.sigma_below, found.radius, "with the allowance", style.VERMILION, "-"),
    ):
        ax.axhline(level, label=f"{name}: radius {rounded_up(radius, 4)}", color=color, ls=dashes)
    ax.set_ylim(0, 1.1 * found.pieces.max())
    style.label(ax, "The features' weakest direction", "step", "σ, the mean square along it")
    style.legend(ax, below=True)
    return ax
