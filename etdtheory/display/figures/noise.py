"""The tails of the traces along one sampled run, beside the slopes that their indices predict."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.advice import NoiseReport
from etdtheory.comparison.illustrations.runs import trace_sizes
from etdtheory.display.figures import style
from etdtheory.errors import NoAnswer
from etdtheory.formatting import decimal
from etdtheory.result import Place
from etdtheory.theory.analysis import Analysis

_TRACES = {
    "F": "F is the follow-on trace, which sets the emphasis.",
    "|e|": "|e| is the length of the eligibility trace e, which multiplies each update.",
}
_SLOPE = (
    "A dashed line has the slope that the theory predicts far out in the tail. Unless it is "
    "steeper than −2, that trace has infinite variance."
)


def draw(result: NoiseReport, ax: Place = None) -> Axes:
    if result.reach is None or result.tail is None:
        (first,) = style.panels(ax, 1)
    else:
        from etdtheory.display.figures import heavy_tails

        first, chances, shares, trade = style.panels(ax, 2, 2)
        heavy_tails.far_tail(chances, shares, result.tail, result.reach.steps)
        heavy_tails.remedies(trade, result.trade)
    tails(first, result.analysis, result.seed)
    return first


def tails(ax: Axes, analysis: Analysis, seed: int) -> None:
    if (traces := analysis.traces) is None:
        raise NoAnswer("The traces have no stationary distribution.")
    F, e = trace_sizes(analysis, seed)
    if F.min() < F.max():  # Without emphasis F is 1, and has no tail to show.
        _tail(ax, F, "F", traces.follow_on.tail_index, 0)
    _tail(ax, e, "|e|", traces.eligibility.tail_index, 1)
    ax.set(xscale="log", yscale="log", ylim=(0.5 / len(F), 2))
    if np.divide(*ax.get_xlim()[::-1]) < 100:
        ax.xaxis.set_major_formatter(LogFormatter())
        ax.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    subject = f"traces of {style.literal(analysis.algorithm.label, 40)}"
    share = f"share of {len(F):,} steps with a trace of x or more"
    style.label(ax, style.titled(analysis.problem.name, subject), "size x", share)
    style.legend(ax)


def _tail(ax: Axes, sizes: Floats, name: str, index: float | None, color: int) -> None:
    ordered = np.sort(sizes[(sizes > 0) & np.isfinite(sizes)])[::-1]
    if not len(ordered):
        return
    ranks = np.unique(np.geomspace(1, len(ordered), 400).round().astype(int))
    x, share = ordered[ranks - 1], ranks / len(sizes)
    note = " (no power law)" if index == math.inf else ""
    label = style.explained(ax, f"{name}, observed{note}", _TRACES[name])
    ax.step(x, share, where="post", color=style.color(color), lw=1.4, label=label)
    if index is not None and math.isfinite(index):
        # Only the slope is predicted. The line is laid through the tail where it is well sampled.
        tail = (ranks >= min(20, ranks[-1])) & (ranks <= max(20, len(ordered) / 100))
        log_x, log_share = np.log(x[tail]).mean(), np.log(share[tail]).mean()
        ends = np.array([0.3, 0.5 / len(sizes)])
        line = np.exp(log_x + (log_share - np.log(ends)) / index)
        label = style.explained(ax, f"{name}, predicted slope −{decimal(index, 3)}", _SLOPE)
        ax.plot(line, ends, "--", color=style.color(color), lw=1, label=label)
