"""The figure of `check --radius`: the mean ODE in that ball, among the thresholds."""

from matplotlib.axes import Axes

from etdtheory.display.figures import limit
from etdtheory.theory.thresholds.guarantees import Guarantees


def draw(ball: Guarantees, ax: Axes | None = None) -> Axes:
    return limit.draw(ball.analysis.limit_set(str(ball.exact_radius)), ax)
