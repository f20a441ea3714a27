"""θ*, c, the radii and the error along a parameter, above bars that show the exact intervals."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.illustrations.analyses import along_scan
from etdtheory.display import formulas
from etdtheory.display.figures import style
from etdtheory.display.views.scan import end_text, shown
from etdtheory.errors import ProblemError
from etdtheory.result import Place
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.parametric.scan import Intervals, Scan

_MOST_COMPONENTS = 6
_BARS = {
    "assumptions": ("assumptions", style.GREY),
    "definite": ("C definite", style.GREEN),
    "definite_on_span": ("definite on W", style.GREEN),
    "stable": ("C stable", style.SKY),
    "stable_on_span": ("stable on W", style.SKY),
    "finite_variance": ("Var(F) finite", style.PURPLE),
}


def draw(result: Scan, ax: Place = None) -> Axes:
    bars, theta, c, radii, error, key = style.panels(ax, 2, 3, (4.6, 2.5))
    low, high = _window(result)
    x, found = along_scan(result, low, high)
    name = style.literal(formulas.symbol(result.over).text)

    def curve(panel: Axes, read: Callable, label: str, index: int, line: str = "-") -> None:
        y = np.array([each and read(each) for each in found], dtype=float)
        if np.isfinite(y).any():
            panel.plot(x, y, line, color=style.color(index), lw=1.4, label=label)

    n = result.family.problem.n_features
    for k in range(min(n, _MOST_COMPONENTS)):
        curve(theta, lambda a, k=k: _component(a, k, n), f"θ*[{k}]" if n > 1 else "θ*", k)
    curve(c, lambda a: a.c, "c", 0)
    curve(radii, lambda a: a.radius.lemma, "|b|/c", 1)
    curve(radii, lambda a: a.radius.no_reflection, "no reflection", 3, "--")
    curve(radii, lambda a: a.radius.solution, "|θ*|", 0, ":")
    curve(error, lambda a: a.errors and a.errors.d_norm, "of θ*", 0)
    curve(error, lambda a: a.errors and a.errors.best_d_norm, "best possible", 3, "--")

    first = f", first {_MOST_COMPONENTS} of {n}" * (n > _MOST_COMPONENTS)
    titles = f"θ*{first}", "c", "Radii", "Error against v, weighted by d"
    for panel, title in zip((theta, c, radii, error), titles, strict=True):
        _fit(panel, signed=panel is theta)
        _shade(panel, result, low, high)
        style.label(panel, title, name)
        if len(panel.lines) > 1:
            style.legend(panel)
    _bars(bars, result, low, high)
    problem, algorithm = result.family.problem, result.family.algorithm
    title = ", ".join(
        filter(None, [style.literal(problem.name, 36), style.literal(algorithm.label)])
    )
    style.label(bars, title, name)
    _key(key, result)
    return bars


def _window(result: Scan) -> tuple[float, float]:
    """The range, with an unbounded side cut off some way past the last end."""
    marks = [float(end) for end in result.ends] + [float(result.family.values[result.over])]
    marks += [float(end) for end in result.range if end is not None]
    margin = (max(marks) - min(marks)) / 2 or max(1, abs(marks[0]))
    low, high = result.range
    window = (
        min(marks) - margin if low is None else float(low),
        max(marks) + margin if high is None else float(high),
    )
    if not window[0] < window[1]:
        raise ProblemError("The range is too narrow to draw. Widen it with --from and --to.")
    return window


def _component(analysis: Analysis, k: int, n: int) -> float | None:
    # Where states are dropped, tabular features are numbered differently.
    return None if analysis.theta is None or len(analysis.theta) != n else analysis.theta[k]


def _fit(panel: Axes, signed: bool) -> None:
    """Keep a pole from flattening the rest, and do not join its two sides."""
    if not panel.lines:
        panel.text(0.5, 0.5, "none in this range", ha="center", transform=panel.transAxes, size=9)
        panel.set_yticks([])
        return
    x = np.asarray(panel.lines[0].get_xdata())
    y = np.array([line.get_ydata() for line in panel.lines])
    # The extra points around the ends would make extreme values look common.
    weights = np.broadcast_to(np.gradient(x), y.shape)[np.isfinite(y)]
    low, high = np.quantile(y[np.isfinite(y)], [0.05, 0.95], weights=weights, method="inverted_cdf")
    spread = high - low
    if spread > 1e-9 * abs(high) and (np.nanmax(y) - np.nanmin(y)) > 4 * spread:
        low, high = max(np.nanmin(y), low - spread), min(np.nanmax(y), high + spread)
        panel.set_ylim(low - spread / 10 if signed else 0, high + spread / 10)
        for line, row in zip(panel.lines, y, strict=True):
            side = (row >= high).astype(int) - (row <= low)
            jumps = np.flatnonzero(side[1:] * side[:-1] < 0) + 1
            line.set_data(np.insert(x, jumps, np.nan), np.insert(row, jumps, np.nan))
    elif not signed:
        top = 1.1 * np.nanmax(y) or 1
        panel.set_ylim(-top / 30, top)  # A curve at 0 would hide behind the axis.


def _shading(result: Scan) -> Iterator[tuple[Intervals, str, str]]:
    for name, color in ("stable", "#DDEFFA"), ("definite", "#D3EEE4"):
        key = name if getattr(result, name) else f"{name}_on_span"
        if intervals := getattr(result, key):
            yield intervals, _BARS[key][0], color


def _shade(panel: Axes, result: Scan, low: float, high: float) -> None:
    for intervals, _, color in _shading(result):
        for interval in intervals:
            panel.axvspan(*np.clip(list(interval), low, high), color=color, lw=0.8, zorder=0)
    panel.set_xlim(low, high)


def _bars(panel: Axes, result: Scan, low: float, high: float) -> None:
    keys = [key for key in shown(result) if key in _BARS and getattr(result, key) is not None]
    for row, key in enumerate(keys):
        color = _BARS[key][1]
        for interval in getattr(result, key):
            panel.plot(np.clip(list(interval), low, high), [row, row], color=color, lw=3)
            ends = (interval.low, interval.low_closed), (interval.high, interval.high_closed)
            for end, closed in ends:
                if end is not None:
                    face = color if closed else "white"
                    panel.plot(float(end), row, "o", mec=color, mfc=face, clip_on=False, zorder=3)
    panel.set_yticks(range(len(keys)), [_BARS[key][0] for key in keys])
    panel.set(xlim=(low, high), ylim=(len(keys) - 0.5, -0.9))
    last = low
    for end in result.ends:
        if low < float(end) < high:
            panel.axvline(float(end), color=style.FAINT, lw=1, zorder=0)
            text = end_text(end, 4)
            text = text if len(text) < 12 else f"≈{formulas.roughly(end, 4)}"
            if last == low or float(end) - last > (high - low) / 8:
                panel.text(float(end), -0.55, text, ha="center", size=8)
                last = float(end)


def _key(panel: Axes, result: Scan) -> None:
    panel.set_axis_off()
    for _, label, color in _shading(result):
        panel.fill_between([], [], color=color, label=f"shaded: {label}")
    for face, label in ((style.INK, "an end that belongs"), ("white", "an end that is left out")):
        panel.plot([], [], "o", mec=style.INK, mfc=face, label=label)
    panel.plot([], [], color=style.INK, lw=1.4, label="curves are sampled; intervals are exact")
    panel.legend(loc="center", fontsize=9, frameon=False)
