"""Distance against time and against stepsize. Each call adds one curve, in the index's colour."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from numpy.typing import ArrayLike

from etdtheory.comparison.illustrations import DIVERGED
from etdtheory.display.figures import style
from etdtheory.formatting import decimal

DISTANCE = "distance from the limit set"


def band(ax: Axes, times: ArrayLike, rows: np.ndarray, label: str, index: int = 0) -> np.ndarray:
    """Draw and return the 10th percentile, the median and the 90th percentile of the rows."""
    levels = style.drawable(np.quantile(rows, [0.1, 0.5, 0.9], axis=0, method="nearest"))
    ax.plot(times, levels[1], color=style.color(index), lw=1.5, label=label)
    ax.fill_between(times, levels[0], levels[2], color=style.color(index), alpha=0.2, lw=0)
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)  # Counts of steps are long, and would collide.
    return levels


def distance_against_time(
    ax: Axes,
    times: ArrayLike,
    distances: ArrayLike,
    label: str = "runs",
    index: int = 0,
    ode: ArrayLike | None = None,
    x: str = "step",
    y: str = DISTANCE,
    legend: bool = True,
) -> None:
    """Draw the median of some runs, in a band from the 10th to the 90th percentile.

    Args:
        ax: The axes to draw on.
        times: Where each record stands on the horizontal axis.
        distances: Runs × records. A run that has diverged counts as the farthest.
        label, index: The curve's name, and the number of its colour.
        ode: The mean ODE's distance at the same times.
        x, y: The labels of the axes.
        legend: Whether to make the legend anew. With many curves, make it once after them.

    >>> distance_against_time(style.blank(), [0, 10], [[1, 0.2], [1, 0.4]])
    """
    times, color = np.asarray(times, dtype=float), style.color(index)
    rows = np.atleast_2d(np.asarray(distances, dtype=float))
    low, median, _ = band(ax, times, np.where(rows < DIVERGED, rows, 2 * DIVERGED), label, index)
    if len(rows) > 1:
        y += "\n(median of runs, and 10th to 90th percentile)"
    if (median > 0).any():
        ax.set_yscale("log", nonpositive="mask")
    if ode is not None:
        # The ODE falls for ever, and would flatten the runs if the axis followed it.
        floor = np.nan_to_num(np.min(low, where=low > 0, initial=np.inf), posinf=0) / 5
        mean = style.drawable(ode)
        above = mean >= floor
        shown = np.where(above | np.r_[False, above[:-1]], np.maximum(mean, floor), np.nan)
        ax.plot(times, shown, color=color, lw=1.1, ls="--")
        meaning = "The dashed line is the distance of the mean ODE, as far as it is in view."
        name = style.explained(ax, "mean ODE", meaning)
        ax.plot([], [], color=style.GREY, lw=1.1, ls="--", label=name)
    _finish(ax, x, y, legend)


def distance_against_stepsize(
    ax: Axes,
    stepsizes: ArrayLike,
    distances: ArrayLike,
    errors: ArrayLike | None = None,
    label: str | None = None,
    index: int = 0,
    slope: float | None = None,
    x: str = "stepsize α",
    y: str = DISTANCE,
) -> None:
    """Draw a point for each stepsize, on logarithmic axes.

    Args:
        ax: The axes to draw on.
        stepsizes, distances, errors: The points, and the half-widths of their error bars.
        label, index: The curve's name, and the number of its colour.
        slope: Adds a guide that is proportional to this power of α, through the finest point.
        x, y: The labels of the axes.

    >>> distance_against_stepsize(style.blank(), [0.01, 0.04], [0.1, 0.2], slope=0.5)
    """
    order = np.argsort(np.asarray(stepsizes, dtype=float))
    alphas, values = (np.asarray(a, dtype=float)[order] for a in (stepsizes, distances))
    values, color = style.drawable(values), style.color(index)
    ax.plot(alphas, values, color=color, marker=style.marker(index), ms=4.5, lw=1.3, label=label)
    ax.set_xscale("log")
    if (values > 0).any():
        ax.set_yscale("log")
    if errors is not None:
        spread = style.drawable(errors)[order]
        ax.errorbar(alphas, values, spread, fmt="none", ecolor=color, elinewidth=1, capsize=2.5)
    if slope is not None and values[0] > 0:
        guide = values[0] * (alphas / alphas[0]) ** slope
        name = {1.0: "α", 0.5: "√α"}.get(slope, f"α^{slope:g}")
        ax.plot(alphas, guide, color=color, lw=1, ls=":", label=f"proportional to {name}")
    if len(alphas) <= 6:
        ax.set_xticks(alphas, [decimal(alpha, 2) for alpha in alphas])
        ax.xaxis.set_minor_formatter(NullFormatter())
    _finish(ax, x, y)


def _finish(ax: Axes, x: str, y: str, legend: bool = True) -> None:
    ax.grid(color=style.FAINT, lw=0.6)
    style.label(ax, x=x, y=y)
    if legend:
        style.legend(ax)
