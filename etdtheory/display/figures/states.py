"""Figures with a number for each state: d beside m, and v beside its fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.illustrations.analyses import fits_of
from etdtheory.display.figures import style
from etdtheory.errors import NoAnswer
from etdtheory.formatting import decimal
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.approximation import has_uneven_interest

_NAMED = 24
"""Up to this many states are drawn one by one, with their names."""
_BINS = 300
_FIT = "An algorithm's fit is Φθ*, the features times its solution."
_UNSTABLE_FIT = "An unstable algorithm's fit is a solution at which its mean ODE does not settle."
_BEST_FIT = (
    "The best fit is the closest that the features allow, and an error is the weighted root mean "
    "square distance from v."
)


def weights(ax: Axes, analysis: Analysis) -> None:
    """Draw how often the behavior visits each state, beside how much the algorithm weighs it.

    Args:
        ax: The axes to draw on.
        analysis: What `analyze` returned.

    >>> import etdtheory as etd
    >>> weights(style.blank(), etd.analyze(etd.load("two-state")))
    """
    d, m, problem = analysis.stationary, analysis.emphasis, analysis.problem
    if d is None:
        raise NoAnswer("The behavior policy's stationary distribution is not known.")
    word = analysis.algorithm.weight_word
    name = style.literal(analysis.algorithm.label, 50)
    title = f"Visits, and {word} under" + ("\n" if len(name) > 24 else " ") + name
    meaning = "d is the share of its steps that the behavior policy spends in a state."
    series = [(style.explained(ax, "visits d", meaning), d, style.GREY)]
    if m is not None and m.sum() > 0:
        meaning = "m is the state's weight in the mean update, scaled here to sum to 1."
        label = style.explained(ax, f"{word} m, which sums to {decimal(m.sum(), 3)}", meaning)
        series += [(label, m / m.sum(), style.BLUE)]
    width = 0.8 / len(series)
    for k, (label, shares, color) in enumerate(series):
        if problem.n_states <= _NAMED:
            places = np.arange(len(d)) - 0.4 + (k + 0.5) * width
            ax.bar(places, shares, width, color=color, label=label)
        else:
            _sorted_curve(ax, shares, series[-1][1], color=color, label=label, lw=2.4 - 1.2 * k)
    if len(d) > _NAMED and any(s.max() > 100 * np.median(s) for _, s, _ in series):
        ax.set_yscale("log", nonpositive="mask")
    _finish(ax, problem, len(d), order="m" if len(series) > 1 else "d")
    style.label(ax, title, y="share")


def fits(ax: Axes, analysis: Analysis) -> None:
    """Draw v beside Φθ* for ETD, TD and the algorithm analysed, and beside the best fit.

    Args:
        ax: The axes to draw on.
        analysis: What `analyze` returned.

    >>> import etdtheory as etd
    >>> fits(style.blank(), etd.analyze(etd.load("two-state")))
    """
    v, problem = analysis.values, analysis.problem
    if v is None:
        raise NoAnswer("The true values are not known.")
    size = problem.n_without_end
    label = style.explained(ax, "true values v", "v is the target policy's expected return.")
    truth: dict[str, Any] = {"color": style.INK, "label": label}
    if size <= _NAMED:
        ax.hlines(v[:size], np.arange(size) - 0.38, np.arange(size) + 0.38, lw=1.6, **truth)
    else:
        _sorted_curve(ax, v[:size], v[:size], lw=2.4, **truth)
    found = fits_of(analysis)
    for k, fit in enumerate(found):
        name, index, meaning = "best fit", 2, _BEST_FIT
        if fit.algorithm:
            name = style.literal(fit.algorithm.label, 40) + ", unstable" * fit.unstable
            index = {"etd": 0, "td": 1}.get(str(fit.algorithm), 3)
            meaning = _UNSTABLE_FIT if fit.unstable else _FIT
        label = style.explained(ax, f"{name}: error {decimal(fit.error, 3)}", meaning)
        look: dict[str, Any] = {"color": style.color(index), "label": label}
        if size <= _NAMED:
            places = np.arange(size) + 0.2 * (k - (len(found) - 1) / 2)
            look["ms"] = 5.5 if size < 12 else 3.5
            ax.plot(places, fit.values[:size], style.marker(index), **look)
        else:
            _sorted_curve(ax, fit.values[:size], v[:size], ls=("-", "--", ":", "-.")[index], **look)
    _finish(ax, problem, size, "v")
    by = "visits × interest" if has_uneven_interest(problem) else "visits"
    title = f"Values and fits, with errors weighted by {by}" if found else "Values"
    style.label(ax, title, y="value")


def _sorted_curve(ax: Axes, values: Floats, by: Floats, **look: Any) -> None:
    """With many states, the mean of each of some groups, in a band from its least to its most."""
    values = values[np.argsort(-by, kind="stable")]
    firsts = np.unique(np.linspace(0, len(values), _BINS, endpoint=False).astype(int))
    sizes = np.diff(firsts, append=len(values))
    places = firsts + (sizes + 1) / 2
    look.setdefault("lw", 1.2)
    ax.plot(places, np.add.reduceat(values, firsts) / sizes, **look)
    if len(values) > _BINS:
        low, high = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
        ax.fill_between(places, low, high, color=look["color"], alpha=0.15, lw=0)


def _finish(ax: Axes, problem: Problem, size: int, order: str) -> None:
    if size <= _NAMED:
        names = [style.state_label(name) for name in problem.states[:size]]
        crowded = size * (max(map(len, names)) + 1) > 60
        turned: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(size), names, **(turned if crowded else {}))
        style.label(ax, x="state")
    else:
        groups = f" (mean and range of {_BINS} groups)" if size > _BINS else ""
        style.label(ax, x=f"states, by falling {order}{groups}")
        ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="y", color=style.FAINT, lw=0.6)
    style.legend(ax, below=True)
