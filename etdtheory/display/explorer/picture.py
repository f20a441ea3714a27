"""The explorer's figure: the mean ODE in its ball, and distance against time, with any runs."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, LogLocator

from etdtheory.comparison.illustrations.scene import RECORDS, GradientScene, Scene
from etdtheory.comparison.illustrations.scene_runs import SceneRuns
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.display.views.context import clock

_SIZE, _POINTS = (8.4, 3.6), 10
"""In inches and points. On a page 1280 pixels wide, the text is then about 15 pixels high."""
_RUNS_SHOWN = 4
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_BAND = "median run, with 10% to 90% shaded"


def draw(scene: Scene, made: SceneRuns | None, caption: str = "") -> Figure:
    """Everything has a fixed place, so that nothing jumps while a slider is dragged."""
    figure = Figure(figsize=_SIZE)
    figure.add_artist(Rectangle((0, 0), 1, 1, color="white", zorder=-1))
    left, right = (style.axes(figure.add_axes((x, 0.13, 0.31, 0.79))) for x in (0.08, 0.675))
    steps = np.linspace(0, scene.steps, RECORDS) if made is None else made.runs.steps
    (_components if isinstance(scene, GradientScene) else _portrait)(left, scene, made, steps)
    _distances(right, scene, made, steps)
    _legend_between(figure)
    for ax in (left, right):
        ax.tick_params(which="both", labelsize=_POINTS)
        for text in (ax.xaxis.label, ax.yaxis.label):
            text.set_fontsize(_POINTS)
    if caption:
        lines = textwrap.wrap(caption, 110, max_lines=3)
        figure.text(0.01, 1.02, "\n".join(style.literal(x, 120) for x in lines), size=_POINTS)
    return figure


def _portrait(ax: Axes, scene: Scene, made: SceneRuns | None, steps: np.ndarray) -> None:
    n, times = scene.problem.n_features, steps * scene.tick
    # With no runs yet, an empty set of them keeps the time axis and the legend as they will be.
    theta = np.empty((0, len(steps), n)) if made is None else made.runs.theta
    plane = portrait(ax, scene.limit, [Sampled("runs", theta, times)])
    if made is not None and made.rest is not None and made.mean_path is not None:
        path = plane(made.mean_path)
        across = np.c_[times, path] if n == 1 else path
        ax.plot(*across.T, "--", color=style.INK, lw=1.4, zorder=6, label="truncated mean path")
    names = [name.partition("\n")[0].removeprefix("at right angles, ") for name in plane.names]
    x, y = (f"time ({clock(scene.analysis)})", "θ") if n == 1 else names
    style.label(ax, x=x, y=y)
    _title(ax, "The paths of θ" + ", on a plane" * (n > 2))
    ax.locator_params(nbins=5)
    ax.legend_ = None


def _components(ax: Axes, scene: Scene, made: SceneRuns | None, steps: np.ndarray) -> None:
    """With h beside it, θ has no portrait of its own, and so is drawn against time."""
    n = scene.problem.n_features
    mean = style.drawable(scene.mean_path(steps))
    moving = np.sort(np.argsort(-np.ptp(np.nan_to_num(mean), axis=0))[: len(style.COLORS)])
    for color, k in zip(style.COLORS, moving, strict=False):
        if made is not None:
            runs = style.drawable(made.runs.theta[:_RUNS_SHOWN, :, k]).T
            ax.plot(steps, runs, color=color, lw=0.5, alpha=0.5)
        name = "θ" if n == 1 else f"θ{k + 1}".translate(_SUBSCRIPTS)
        ax.plot(steps, mean[:, k], color=color, lw=2, label=f"mean path of {name}")
    ax.plot([], [], color=style.GREY, lw=0.5, label="runs")
    _steps_across(ax)
    title = "The components of θ" if n == len(moving) else "Where θ moves most"
    _title(ax, title)


def _title(ax: Axes, text: str) -> None:
    # Given its height, Matplotlib does not lay out every tick to find room for it.
    ax.set_title(text, loc="left", size=_POINTS + 1, y=1)


def _steps_across(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=4)
    style.label(ax, x="step")


def _legend_between(figure: Figure) -> None:
    """One for both panels, where it covers neither."""
    entries = {
        textwrap.fill(label.replace("mean ODE", "mean path"), 19): handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    look: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (0.39, 0.52), "frameon": False}
    look |= {"handlelength": 1.4, "handletextpad": 0.5, "labelspacing": 0.35}
    figure.legend(entries.values(), entries, fontsize=_POINTS, **look)


def _distances(ax: Axes, scene: Scene, made: SceneRuns | None, steps: np.ndarray) -> None:
    mean = scene.mean_path(steps) if made is None else made.mean_path
    drawn = []
    if made is None:
        ax.plot([], [], color=style.BLUE, label=_BAND)
    else:
        far = np.nan_to_num(scene.distance(made.runs.theta), nan=np.inf, posinf=np.inf)
        drawn.append(curves.band(ax, steps, far, _BAND).ravel())
    if mean is not None:
        own = bool(scene.truncate and made)
        name = "truncated mean path" if own else "mean path from θ₀"
        far = style.drawable(scene.distance(mean))
        ax.plot(steps, far, "--" if own else "-", color=style.INK, lw=1.2, label=name)
        drawn.append(far)
    _scale(ax, drawn[0], np.concatenate(drawn))
    _steps_across(ax)
    ax.grid(color=style.FAINT, lw=0.6)
    _title(ax, f"Distance from {scene.goal}")


def _power_of_ten(value: float) -> str:
    """In few enough characters to stay clear of the legend."""
    return f"{value:g}" if 0.01 <= value <= 1000 else f"1e{np.log10(value):.0f}"


def _scale(ax: Axes, followed: np.ndarray, every: np.ndarray) -> None:
    """The mean path falls for ever, and would flatten the runs if the axis followed it."""
    top = np.max(every, where=every > 0, initial=0)
    low = max(np.min(followed, where=followed > 0, initial=top), top / 1e12)
    if top > 30 * low:
        ax.set_yscale("log", nonpositive="clip")
        ax.set_ylim(low / 3, top * 3)
        # Minor ticks and typeset powers would take most of the time that a slider waits.
        ax.minorticks_off()
        ax.yaxis.set_major_locator(LogLocator(numticks=6))
        ax.yaxis.set_major_formatter(lambda value, _: _power_of_ten(value))
    else:
        ax.set_ylim(0, 1.1 * top or 1)
