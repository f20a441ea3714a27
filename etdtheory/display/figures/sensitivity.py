"""The error against the stepsize, with a line for each value of the other settings."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from etdtheory.display.figures import style
from etdtheory.formatting import decimal

Line = Sequence[tuple[float, float]]
"""Stepsizes with their errors, which are infinite where a setting diverged."""


def error_against_stepsize(
    ax: Axes, lines: Sequence[tuple[str, Line]], limits: tuple[float, float], ordered: bool = False
) -> None:
    """Draw labelled lines, dark to light if `ordered`, with a cross above each diverged setting."""
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(lines)))
    for index, (label, line) in enumerate(lines):
        alphas, errors = np.array(sorted(line)).T
        color, dashes = (shades[index], "-") if ordered else (style.color(index), dashes_of(index))
        lost = ~np.isfinite(errors)
        # A line runs out of the top towards a setting that diverged.
        shown = np.where(lost, 1e3 * limits[1], np.clip(errors, limits[0], 1e3 * limits[1]))
        ax.plot(
            alphas, shown, "o", color=color, ls=dashes, lw=1.2, ms=2.5, label=style.literal(label)
        )
        height = np.full(lost.sum(), 0.98 - 0.12 * index / max(len(lines), 4))
        ax.plot(alphas[lost], height, "x", color=color, ms=4, transform=ax.get_xaxis_transform())
    if any(not np.isfinite(error) for _, line in lines for _, error in line):
        ax.plot([], [], "x", color=style.GREY, ms=4, label="diverged")
    ax.set_xscale("log", base=2)
    error_axis(ax, limits)
    style.label(ax, x="stepsize α")


def dashes_of(index: int) -> str:
    """The style of a line, which changes each time that the colours come round again."""
    return ("-", "--", "-.")[index // len(style.COLORS) % 3]


def error_limits(errors: Sequence[float], top: float) -> tuple[float, float]:
    """Room for the least of the errors, and for those up to `top`. Larger ones leave the panel."""
    top = top if 0 < top < np.inf else 1.0
    least = min((error for error in errors if 0 < error < top), default=top / 2)
    return max(least, 1e-16 * top) / 1.2, top * 2.5


def error_axis(ax: Axes, limits: tuple[float, float]) -> None:
    ax.set_ylim(limits)
    ax.set_yscale("log")
    if limits[1] < 300 * limits[0]:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter(lambda value, _: decimal(value, 2))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.grid(color=style.FAINT, lw=0.6)
