"""A panel for each measurement of a theorem's experiment."""

import textwrap
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.theorems import Measurement, Trial
from etdtheory.comparison.theorems.measurements import Curve, TheoremVerdict
from etdtheory.display.figures import style
from etdtheory.errors import NoAnswer
from etdtheory.result import Place


def draw(trial: Trial, ax: Place = None) -> Axes:
    drawn = [(each, each.curve) for each in trial.measurements if each.curve is not None]
    if not drawn:
        raise NoAnswer("Nothing was measured, so there is nothing to draw.")
    rows = 1 if len(drawn) <= 3 else 2
    columns = -(-len(drawn) // rows)
    panels = style.panels(ax, columns, rows, size=(4.2, 3.4))
    for panel, (measurement, curve) in zip(panels, drawn, strict=False):
        _panel(panel, trial, measurement, curve)
    for unused in panels[len(drawn) :]:
        unused.set_axis_off()
    return panels[0]


def _panel(ax: Axes, trial: Trial, measurement: Measurement, curve: Curve) -> None:
    if curve.x.max() > 1e30:  # The margins of a log axis would overflow.
        curve = replace(curve, over=f"log₁₀ of {curve.over}", x=np.log10(curve.x))
    elif len(set(np.diff(curve.x))) > 1:
        ax.set_xscale("log")
    value, low, high = map(style.drawable, (curve.value, curve.low, curve.high))
    ax.plot(curve.x, value, color=style.BLUE, marker="o", ms=4.5, lw=1.3, label="measured")
    if curve.sampled:
        band = "proven enclosure" if curve.proven else "99% interval"
        ax.fill_between(curve.x, low, high, color=style.BLUE, alpha=0.2, lw=0, label=band)
    if measurement.bound is not None:
        counted = np.ndim(measurement.bound) == 0 and measurement.bound > 0
        label = "counts as near 0" if counted else "the bound"
        bound = np.broadcast_to(measurement.bound, curve.x.shape)
        ax.plot(curve.x, bound, color=style.VERMILION, ls="--", lw=1.1, label=label)
    if ax.get_xscale() == "log":
        if curve.x.max() < 10 * curve.x.min():  # Within a decade, the minor labels collide.
            ax.set_xticks(curve.x, [f"{x:.3g}" for x in curve.x])
            ax.set_xticks([], minor=True)
    else:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if curve.x[0] > curve.x[-1]:
        ax.invert_xaxis()
    shown = value[np.isfinite(value)]
    if len(shown) and 0 < 30 * shown.min() < shown.max() < 1e8 * shown.min():
        ax.set_yscale("log", nonpositive="clip")
    else:
        ax.axhline(0, color=style.GREY, lw=0.6)
    ax.grid(color=style.FAINT, lw=0.6)
    verdict: str = measurement.verdict
    if trial.verdict is TheoremVerdict.DOES_NOT_APPLY and verdict is TheoremVerdict.NOT_SUPPORTED:
        verdict += ", as a hypothesis fails"
    title = textwrap.fill(f"{trial.name}: {measurement.quantity} ({verdict})", 48)
    style.label(ax, title, curve.over)
    style.legend(ax)
