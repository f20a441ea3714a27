"""What a phase portrait is made of: spheres, equilibria and paths."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display.figures import style
from etdtheory.display.figures.plane import Plane, circle
from etdtheory.formatting import decimal, rounded_up
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.limit import LimitSet

_STABILITY = {
    YES: ("stable", style.INK),
    NO: ("unstable", "white"),
    UNDECIDED: ("undecided", style.GREY),
}


def spheres(limit: LimitSet, reach: float) -> Iterator[tuple[float, dict[str, Any]]]:
    radii = limit.analysis.radius
    for name, radius, write, color, dashes in (
        ("ball", limit.radius, decimal, style.GREY, "-"),
        ("|θ*|", radii.solution, rounded_up, style.GREEN, ":"),
        ("no reflection", radii.no_reflection, rounded_up, style.ORANGE, "--"),
        ("Lemma 2.1", radii.lemma, rounded_up, style.PURPLE, "-."),
    ):
        if radius:
            corner = 1.08 if limit.analysis.problem.n_features == 1 else 1.45
            beyond = " (out of view)" if radius > corner * reach else ""
            label = f"{name}: {write(radius, 4)}{beyond}"
            width = 2.2 if name == "ball" else 1.1
            drawn = min(radius, 2 * reach)  # A huge circle would be dashed along all its length.
            yield drawn, {"color": color, "linestyle": dashes, "lw": width, "label": label}


def equilibrium_look(limit: LimitSet, rest: Equilibrium) -> dict[str, Any]:
    word, fill = _STABILITY[rest.attracts]
    look = {"ls": "none", "marker": "o", "ms": 6, "mfc": fill, "label": f"{word} equilibrium"}
    if limit.proven:
        look |= {"marker": "*", "ms": 11, "mfc": style.VERMILION, "label": "limit set"}
    if len(rest.directions) and rest.extent > 0:
        color = style.VERMILION if limit.proven else style.GREY if fill == "white" else fill
        name = "limit set" if limit.proven else f"{word} equilibria"
        dashes = "--" if rest.attracts is NO else "-"
        return {"color": color, "lw": 2.2, "ls": dashes, "zorder": 4.5, "label": name}
    return look | {"mec": style.INK, "mew": 0.7, "zorder": 7}


def draw_equilibrium(ax: Axes, limit: LimitSet, rest: Equilibrium, plane: Plane) -> None:
    look, center = equilibrium_look(limit, rest), plane(rest.center)
    if "marker" in look:
        ax.plot(*center, **look)
        return
    turn, stretch, _ = np.linalg.svd(plane.basis @ rest.directions.T, full_matrices=False)
    spokes = rest.extent * (turn * stretch).T[stretch > 1e-9]
    if len(spokes) == 0:
        ax.plot(*center, marker="o", ms=4, **look)
    elif len(spokes) == 1:
        ax.plot(*(center + np.array([[-1], [1]]) * spokes).T, **look)
    else:
        outline = center + circle() @ spokes
        ax.plot(*outline.T, **look)
        if rest.multiplier == 0:
            ax.add_patch(Polygon(outline, color=look["color"], alpha=0.12, lw=0))


def draw_path(ax: Axes, path: Floats, reach: float, **look: Any) -> None:
    """A path, with an arrowhead a third of the way along."""
    ax.plot(*path.T, **look)
    travelled = np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))
    if travelled[-1] > reach / 10:
        k = np.searchsorted(travelled, min(travelled[-1] / 3, reach))
        head = {"arrowstyle": "-|>", "color": look["color"], "lw": 0, "mutation_scale": 11}
        tail = path[k + 1] - (path[k + 1] - path[k]) / 100
        arrow = head | {"shrinkA": 0, "shrinkB": 0}
        ax.annotate("", path[k + 1], tail, arrowprops=arrow, zorder=look.get("zorder", 2))
