"""The tails of the traces along one sampled run, beside the slopes that their indices predict."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from etdtheory.algebra.arithmetic import Floats
from etdtheory.display.figures import style
from etdtheory.formatting import decimal
from etdtheory.simulator import replay, sample
from etdtheory.theory.variance.noise import Noise

_MOST_STEPS = 10**6
_MOST_ENTRIES = 2**23


def draw(result: Noise, ax: Any = None) -> Axes:
    ax = style.axes(ax)
    F, e = _sampled(result)
    # TD has F ≡ 1, and no tail to show.
    if F.min() < F.max():
        _tail(ax, F, "F", result.follow_on.tail_index, 0)
    _tail(ax, e, "|e|", result.eligibility.tail_index, 1)
    ax.set(xscale="log", yscale="log", ylim=(0.5 / len(F), 2))
    if np.divide(*ax.get_xlim()[::-1]) < 100:
        ax.xaxis.set_major_formatter(LogFormatter())
        ax.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    name = style.literal(result.analysis.problem.name, 36)
    title = ": ".join(filter(None, [name, "tails of the traces"]))
    style.label(ax, title, "size x", f"share of {len(F):,} steps with a trace of x or more")
    style.legend(ax)
    return ax


def _sampled(result: Noise) -> tuple[Floats, Floats]:
    problem, algorithm = result.analysis.problem, result.analysis.algorithm
    steps = min(_MOST_STEPS, _MOST_ENTRIES // problem.n_features)
    data = sample(problem, steps - 1, result.seed)
    # θ does not affect the traces, so any stepsize and radius will do.
    path = replay(
        problem,
        data.states,
        data.actions,
        terminated=data.terminated,
        stepsize=1e-9,
        radius=1,
        algorithm=algorithm.name,
        beta=algorithm.beta,
    )
    return path.F, np.hypot.reduce(np.abs(path.e), axis=1)


def _tail(ax: Axes, sizes: Floats, name: str, index: float | None, color: int) -> None:
    ordered = np.sort(sizes[(sizes > 0) & np.isfinite(sizes)])[::-1]
    if not len(ordered):
        return
    ranks = np.unique(np.geomspace(1, len(ordered), 400).round().astype(int))
    x, share = ordered[ranks - 1], ranks / len(sizes)
    power_law = index is not None and math.isfinite(index)
    note = " (no power law predicted)" if index == math.inf else ""
    ax.step(
        x, share, where="post", color=style.color(color), lw=1.4, label=f"{name}, observed{note}"
    )
    if index is not None and power_law:
        # Only the slope is predicted. The line is laid through the tail where it is well sampled.
        tail = (ranks >= min(20, ranks[-1])) & (ranks <= max(20, len(ordered) / 100))
        log_x, log_share = np.log(x[tail]).mean(), np.log(share[tail]).mean()
        ends = np.array([0.3, 0.5 / len(sizes)])
        line = np.exp(log_x + (log_share - np.log(ends)) / index)
        label = f"{name}, predicted slope −{decimal(index, 3)}"
        ax.plot(line, ends, "--", color=style.color(color), lw=1, label=label)
