"""The figure of a limit set."""

from matplotlib.axes import Axes

from etdtheory.display.figures import style
from etdtheory.display.figures.portrait import portrait
from etdtheory.theory.dynamics.limit import LimitSet


def draw(limit: LimitSet, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax, (5.2, 5.8))
    portrait(ax, limit)
    subject = f"the mean ODE of {style.literal(limit.analysis.algorithm.label)}"
    style.label(ax, style.titled(limit.analysis.problem.name, subject))
    return ax
