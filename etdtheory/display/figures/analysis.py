"""The figure of an analysis: the graph, d beside m, and v beside its fits, as far as they exist."""

from matplotlib.axes import Axes

from etdtheory.display.figures import style
from etdtheory.display.figures.graph import graph
from etdtheory.display.figures.states import fits, weights
from etdtheory.result import Place
from etdtheory.theory.analysis import Analysis


def draw(analysis: Analysis, ax: Place = None) -> Axes:
    parts = [graph]
    parts += [] if analysis.stationary is None else [weights]
    parts += [] if analysis.values is None else [fits]
    panels = style.panels(ax, len(parts), size=(4.5, 4.6))
    for part, panel in zip(parts, panels, strict=True):
        part(panel, analysis)
    return panels[0]
