"""The phase portrait of the projected ODE: the ball, the three radii, the limit set and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etdtheory.algebra.arithmetic import Floats
from etdtheory.display.figures import style
from etdtheory.display.figures.plane import (
    Plane,
    choose_plane,
    circle,
    draw_equilibrium,
    draw_path,
    equilibrium_look,
    limit_label,
    spheres,
)
from etdtheory.display.views.context import clock
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.dynamics.ode import MANY_FEATURES, OdePath

_PATHS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Sampled:
    """Runs to draw over a portrait: the paths of a few, and the last point of each.

    >>> Sampled("last iterates", np.zeros((8, 3))).records.shape
    (8, 1, 3)
    """

    label: str
    theta: Floats
    """Runs × records × features, or runs × features for points alone."""
    times: Floats | None = None
    """Of the records, on the ODE's clock. Only a portrait of one feature needs them."""

    @property
    def records(self) -> Floats:
        return self.theta if self.theta.ndim == 3 else self.theta[:, None]


def portrait(ax: Axes, limit: LimitSet, runs: Sequence[Sampled] = (), zoom: bool = False) -> Plane:
    """Draw the phase portrait, and return the plane onto which it is projected.

    With over two features, that plane holds the origin, the limit point and a direction along any
    flat. So the ball keeps its radius, but projected paths may cross. With one feature, θ is drawn
    against time.

    Args:
        ax: The axes to draw on.
        limit: What `limit_set` returned. Its `solutions` are drawn in black.
        runs: Sets of runs to draw over it.
        zoom: Whether to frame the limit and the runs' last points in place of the ball.

    >>> import etdtheory as etd
    >>> portrait(style.blank(), etd.analyze(etd.load("two-state")).limit_set(2)).names
    ('θ',)
    """
    main = limit.solutions or (limit.path(),)
    followed = np.vstack([path.theta for path in main])
    ends = np.vstack([followed[-1:], *(sampled.records[:, -1] for sampled in runs)])
    ends = ends[np.isfinite(style.drawable(ends)).all(axis=1)]
    plane = choose_plane(limit, ends if zoom else np.vstack([followed, ends]))
    reach = _reach(limit, np.vstack([followed, ends]))
    if len(plane.basis) == 1:
        _against_time(ax, limit, runs, main, reach, plane)
    else:
        _in_plane(ax, limit, runs, main, reach, plane, around=not zoom)
    if zoom:
        _frame(ax, plane(ends), reach)
    style.legend(ax, below=True)
    return plane


def _in_plane(
    ax: Axes,
    limit: LimitSet,
    runs: Sequence[Sampled],
    main: Sequence[OdePath],
    reach: float,
    plane: Plane,
    around: bool,
) -> None:
    for radius, look in spheres(ax, limit, reach):
        ax.plot(*(radius * circle()).T, zorder=2.5, **look)
    if around and plane.basis.shape[1] <= MANY_FEATURES:
        turn = np.array([[0.99, 0.14], [-0.14, 0.99]])  # Off the axes, where equilibria lie.
        ring = circle(13)[:-1] @ turn @ plane.basis * min(reach, limit.radius)
        inner = ring[::2] / 8 if limit.kind == "numerical" else ring[:0]
        for first in (*ring, *inner):
            path = plane(limit.path(first).theta)
            draw_path(ax, path, reach, color="#B4B4B4", lw=0.7, label=_others(ax))
    for index, sampled in enumerate(runs):
        points, color = plane(sampled.records), style.color(index)
        for path in points[: _PATHS_SHOWN if around else 0]:
            ax.plot(*path.T, color=color, lw=0.5, alpha=0.45, zorder=3)
        ax.plot(*points[:, -1].T, **_dots(sampled, index))
    look = {"color": style.INK, "lw": 1.2, "zorder": 5}
    for solution in main:
        draw_path(ax, plane(solution.theta), reach, label=_from(ax, limit), **look)
    for orbit in [ending.orbit for ending in limit.endings if len(ending.orbit)][:4]:
        meaning = "A path that is still moving had not come to rest when it was cut off."
        label = style.explained(ax, "still moving", meaning)
        ax.plot(*plane(orbit).T, color=style.VERMILION, lw=1.4, zorder=5.5, label=label)
    for rest in limit.equilibria:
        draw_equilibrium(ax, limit, rest, plane)
    if limit.solution_side == "outside":
        label = style.explained(ax, "θ*, outside the ball", "The cross is θ*, which does not fit.")
        ax.plot(*plane(limit.analysis.theta), "x", color=style.INK, label=label)
    ax.set(xlim=(-1.06 * reach, 1.06 * reach), ylim=(-1.06 * reach, 1.06 * reach), aspect="equal")
    style.label(ax, x=plane.names[0], y=plane.names[1])


def _against_time(
    ax: Axes,
    limit: LimitSet,
    runs: Sequence[Sampled],
    main: Sequence[OdePath],
    reach: float,
    plane: Plane,
) -> None:
    ends = [sampled.times[-1] for sampled in runs if sampled.times is not None]
    times = np.linspace(0, max(ends, default=0) or _transient(main[0]), 400)
    for radius, look in spheres(ax, limit, reach):
        ax.hlines([-radius, radius], 0, times[-1], zorder=2.5, **look)
    for first in np.linspace(-1, 1, 8) * min(reach, limit.radius):
        ax.plot(times, limit.path([first], times).theta, color="#B4B4B4", lw=0.7, label=_others(ax))
    for index, sampled in enumerate(runs):
        values, color = plane(sampled.records)[..., 0], style.color(index)
        if sampled.times is not None:
            ax.plot(sampled.times, values[:_PATHS_SHOWN].T, color=color, lw=0.5, alpha=0.5)
        ax.plot(np.full(len(values), times[-1]), values[:, -1], **_dots(sampled, index))
    for solution in main:
        path = limit.path(solution.theta[0], times).theta
        ax.plot(times, path, color=style.INK, lw=1.2, zorder=5, label=_from(ax, limit))
    if limit.kind == "interval":
        look = {"color": style.VERMILION, "lw": 2.2, "label": limit_label(ax)}
        ax.plot([1.04 * times[-1]] * 2, [-limit.radius, limit.radius], **look)
    for rest in limit.equilibria:
        where = rest.center[0] + np.array([-rest.extent, rest.extent])
        ax.plot([1.04 * times[-1]] * 2, where, **equilibrium_look(ax, limit, rest))
    ax.set(xlim=(0, 1.08 * times[-1]), ylim=(-1.08 * reach, 1.08 * reach))
    style.label(ax, x=f"time on the ODE's clock ({clock(limit.analysis)})", y="θ")


def _dots(sampled: Sampled, index: int) -> dict[str, Any]:
    look = {"marker": style.marker(index), "color": style.color(index), "label": sampled.label}
    size = 3 if len(sampled.theta) > _PATHS_SHOWN else 7
    return look | {"ls": "none", "ms": size, "alpha": 0.75, "mew": 0, "zorder": 4}


def _transient(path: OdePath) -> float:
    """Somewhat more than the time that a solution takes to cover most of its way."""
    left = np.abs(path.theta[:, 0] - path.theta[-1, 0])
    return 1.5 * path.times[np.argmax(left <= left[0] / 100)] or path.times[-1] / 4


def _from(ax: Axes, limit: LimitSet) -> str:
    label = f"mean ODE from {'the start' if limit.starts else 'θ₀'}"
    return style.explained(ax, label, "The black path is the mean ODE from the initial weights.")


def _others(ax: Axes) -> str:
    return style.explained(ax, "mean ODE", "Grey paths are the mean ODE from other starts.")


def _reach(limit: LimitSet, points: Floats) -> float:
    """Half the width of the view. The ball is left out where it would shrink the rest to a dot."""
    theta = limit.analysis.theta
    rests = [rest.point for rest in limit.equilibria]
    content = float(np.linalg.norm(np.vstack([points, *rests]), axis=1).max())
    if 0 < 12 * content < limit.radius:
        return 3 * content
    solution = 0.0 if theta is None else float(np.linalg.norm(theta))
    return max(limit.radius, solution if solution <= 4 * limit.radius else 0.0)


def _frame(ax: Axes, points: Floats, reach: float) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    width = (high - low).max()
    half = min(0.8 * width, max(1.06 * reach, 0.53 * width)) or reach / 100
    limits = [(middle - half, middle + half) for middle in (low + high) / 2]
    ax.set(ylim=limits[-1], **({"xlim": limits[0]} if len(limits) == 2 else {}))
