"""A truncated variant's rest point, over the portrait of the untruncated mean ODE."""

from matplotlib.axes import Axes

from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.truncation.rest_point import RestPoint
from etdtheory.display.figures import style
from etdtheory.display.figures.plane import circle
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.formatting import decimal, percent


def draw(rest: RestPoint, ax: Axes | None = None) -> Axes:
    ax, analysis = style.axes(ax, (5.2, 5.8)), rest.limit.analysis
    label = f"rest point at K = {decimal(rest.variant.K)}"
    points = [] if rest.point is None else [Sampled(label, rest.point[None])]
    plane = portrait(ax, rest.limit, points)
    if rest.point is not None and rest.margin and len(plane.basis) == 2:
        outline = plane(rest.point) + rest.margin * circle()
        kind = "proven" if rest.proven else "computed" if rest.computed else percent(CONFIDENCE)
        ax.plot(*outline.T, color=style.BLUE, lw=1, label=f"its {kind} region")
        style.legend(ax, below=True)
    subject = f"untruncated {style.literal(analysis.algorithm.label)}, and the rest point"
    style.label(ax, style.titled(analysis.problem.name, subject))
    return ax
