"""The bias of a truncated variant against K."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, MaxNLocator

from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.truncation.point import RestPoint
from etdtheory.comparison.truncation.search import Truncation
from etdtheory.display.figures import style
from etdtheory.display.views.rest_point import name
from etdtheory.formatting import decimal, percent, power_of_ten

REST_POINT = "The rest point is where the mean ODE stops if the trace is bounded by K."


def label_powers(axis: Axis) -> None:
    """Mark an axis that holds logarithms with the numbers themselves."""
    low, high = axis.get_view_interval()
    if high - low < 3:
        powers = np.arange(np.floor(low), high)[:, None] + np.log10([1, 2, 5])
        axis.set_major_locator(FixedLocator(powers.ravel().tolist()))
    else:
        axis.set_major_locator(MaxNLocator(7, integer=True))
    axis.set_major_formatter(lambda power, _: power_of_ten(power))


def biases(
    ax: Axes, points: Sequence[RestPoint], delta: float, least: float | None, subject: str
) -> None:
    """Draw each point's distance from the limit set, against its K."""
    rows = [(point.variant.K, point.bias, point.margin) for point in points]
    K, bias, margin = np.array(rows, dtype=float).T
    K = np.log10(K)  # Matplotlib's own logarithmic axis overflows near 1e300.
    kind = "computed" if all(point.computed for point in points) else percent(CONFIDENCE)
    kind = "proven" if all(point.proven for point in points) else kind
    label = style.explained(ax, f"{subject}, with its {kind} margin", REST_POINT)
    ax.plot(K, bias, color=style.BLUE, marker="o", ms=4.5, lw=1.3, label=label)
    low = np.maximum(bias - margin, 0)
    ax.vlines(K, low, bias + margin, color=style.BLUE, lw=1)
    ax.fill_between(K, low, bias + margin, color=style.BLUE, alpha=0.2, lw=0)
    if (missing := np.isnan(bias)).any():
        label = style.explained(ax, "no rest point found", "A cross marks a K with none found.")
        # They go along the top, since at 0 they would read as rest points with no bias.
        top, frame = np.ones(missing.sum()), ax.get_xaxis_transform()
        ax.plot(K[missing], top, "x", color=style.GREY, label=label, transform=frame, clip_on=False)
    meaning = "δ is the distance that counts as near."
    label = style.explained(ax, f"δ = {decimal(delta, 3)}", meaning)
    ax.axhline(delta, color=style.GREY, ls="--", lw=1, label=label)
    if least is not None:
        meaning = "The least K is the smallest bound that brings the rest point within δ."
        label = style.explained(ax, f"least K = {decimal(least)}", meaning)
        ax.axvline(np.log10(least), color=style.VERMILION, ls=":", label=label)
    label_powers(ax.xaxis)
    ax.grid(color=style.FAINT, lw=0.6)


def draw(result: Truncation, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax, (5.6, 4.0))
    biases(ax, result.points, result.delta, result.least_K, "bias")
    if result.proven_Ks:
        (low, high), (left, right) = np.log10(result.proven_Ks), ax.get_xlim()
        if low < right:
            label = "every K is proven to be within δ"
            ax.axvspan(
                low, min(high, right), color=style.FAINT, alpha=0.5, lw=0, label=label, zorder=0
            )
            ax.set_xlim(left, right)
    analysis = result.limit.analysis
    title = style.titled(analysis.problem.name, style.literal(analysis.algorithm.label))
    title += f"\n{name(result.points[0].variant, result.limit.analysis.problem)}"
    style.label(ax, title, "K", "distance of the rest point from the limit set")
    style.legend(ax)
    return ax
