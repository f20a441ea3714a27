"""The plane through the origin in which a phase portrait is drawn, and what is drawn on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display.figures import style
from etdtheory.formatting import decimal, rounded_up, vector
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.limit import LimitSet

_STABILITY = {
    YES: ("stable", style.INK),
    NO: ("unstable", "white"),
    UNDECIDED: ("undecided", style.GREY),
}


@dataclass(frozen=True, eq=False)
class Plane:
    """Points are projected onto it at right angles, so the ball is a disc of the same radius."""

    basis: Floats
    """Two orthonormal rows. With one feature there is one, and the other axis is time."""
    names: tuple[str, ...]

    def __call__(self, thetas: ArrayLike) -> Floats:
        """The coordinates of each θ on the last axis. A diverged one has none."""
        return style.drawable(thetas) @ self.basis.T

    def ellipse(
        self, ax: Axes, center: ArrayLike, covariance: ArrayLike, label: str, share: float = 0.95
    ) -> None:
        """Outline the region that holds this share of a Gaussian's projection."""
        from scipy.special import chdtri

        variances, turn = np.linalg.eigh(self.basis @ np.asarray(covariance) @ self.basis.T)
        reach = np.sqrt(np.maximum(variances, 0) * chdtri(len(self.basis), 1 - share))
        look: dict[str, Any] = {"color": style.VERMILION, "lw": 1.4, "label": label, "zorder": 6}
        if len(self.basis) == 1:
            for sign in (-1, 1):
                ax.axhline(self(center)[0] + sign * reach[0], **look)
        else:
            ax.plot(*(self(center) + circle() * reach @ turn.T).T, **look)


def circle(count: int = 361) -> Floats:
    """Points around the unit circle, the last on the first."""
    angles = np.linspace(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def choose_plane(limit: LimitSet, points: Floats) -> Plane:
    """The features' own axes if there are one or two. Otherwise a plane that holds the origin and
    the limit set, as far as a plane can, and then shows most of the given points."""
    n = points.shape[1]
    if n <= 2:
        return Plane(np.eye(n), ("θ₁", "θ₂") if n == 2 else ("θ",))
    basis, names = np.empty((0, n)), []
    for name, rows in _candidates(limit, points):
        rest = rows - rows @ basis.T @ basis
        if rest.any() and np.abs(rest).max() > 1e-7 * np.abs(rows).max():
            direction = np.linalg.svd(rest, full_matrices=False)[2][0]
            direction *= np.sign((rest @ direction).sum()) or 1
            basis = np.vstack([basis, direction])
            shown = f"\n{vector(direction.round(2) + 0.0, 2)}" if n <= 8 else ""
            names.append((name if len(basis) == 1 else f"at right angles, {name}") + shown)
        if len(basis) == 2:
            break
    return Plane(basis, tuple(names))


def _candidates(limit: LimitSet, points: Floats) -> Iterator[tuple[str, Floats]]:
    """Names, each with rows whose main direction it describes. The first two that differ win."""
    theta = limit.analysis.theta
    if limit.point is not None:
        is_solution = theta is not None and np.allclose(limit.point, theta, rtol=1e-9, atol=0)
        yield "toward θ*" if is_solution else "toward the limit point", limit.point[None]
    if limit.kind == "flat":
        along = points @ limit.directions.T @ limit.directions
        yield "along the flat", along if _spread(along, points) else limit.directions[:1]
    elif limit.kind == "numerical":
        for ending in limit.endings:
            yield from [("along a path that keeps moving", ending.orbit)] * 2
        for rest in sorted(limit.equilibria, key=lambda rest: rest.attracts is not YES):
            yield (
                f"toward {'a stable' if rest.attracts is YES else 'an'} equilibrium",
                rest.point[None],
            )
    if theta is not None:
        yield "toward θ*", theta[None]
    yield from [("where the points spread most", points)] * 2
    for k in range(3):
        yield f"along feature {k + 1}", np.eye(1, points.shape[1], k)


def _spread(part: Floats, whole: Floats) -> bool:
    return bool(np.abs(part).max() > 1e-7 * np.abs(whole).max())


def spheres(ax: Axes, limit: LimitSet, reach: float) -> Iterator[tuple[float, dict[str, Any]]]:
    radii = limit.analysis.radius
    for name, radius, write, color, dashes in (
        ("ball", limit.radius, decimal, style.GREY, "-"),
        ("|θ*|", radii.solution, rounded_up, style.GREEN, ":"),
        ("stable C", None if radii.solution else radii.stable, rounded_up, style.GREEN, ":"),
        ("no reflection", radii.no_reflection, rounded_up, style.ORANGE, "--"),
        ("Lemma 2.1", radii.lemma, rounded_up, style.PURPLE, "-."),
    ):
        if radius:
            corner = 1.08 if limit.analysis.problem.n_features == 1 else 1.45
            beyond = " (out of view)" if radius > corner * reach else ""
            meaning = {
                "ball": "The ball is the set in which θ is kept, and each number is a radius.",
                "|θ*|": "θ* solves Cθ + b = 0, and |θ*| is its length.",
            }.get(name, "The other radii are the thresholds in the findings.")
            label = style.explained(ax, f"{name}: {write(radius, 4)}{beyond}", meaning)
            width = 2.2 if name == "ball" else 1.1
            drawn = min(radius, 2 * reach)  # A huge circle would be dashed along all its length.
            yield drawn, {"color": color, "linestyle": dashes, "lw": width, "label": label}


def equilibrium_look(ax: Axes, limit: LimitSet, rest: Equilibrium) -> dict[str, Any]:
    word, fill = _STABILITY[rest.attracts]
    meaning = "The mean ODE rests at an equilibrium, and a stable one is an attractor."
    label = style.explained(ax, f"{word} equilibrium", meaning)
    look = {"ls": "none", "marker": "o", "ms": 6, "mfc": fill, "label": label}
    if limit.is_one_equilibrium:
        look |= {"marker": "*", "ms": 11, "mfc": style.VERMILION, "label": limit_label(ax)}
    if len(rest.directions) and rest.extent > 0:
        color = style.VERMILION if limit.proven else style.GREY if fill == "white" else fill
        several = style.explained(ax, f"{word} equilibria", meaning)
        name = limit_label(ax) if limit.proven else several
        dashes = "--" if rest.attracts is NO else "-"
        return {"color": color, "lw": 2.2, "ls": dashes, "zorder": 4.5, "label": name}
    return look | {"mec": style.INK, "mew": 0.7, "zorder": 7}


def limit_label(ax: Axes) -> str:
    meaning = "The limit set is where the mean ODE ends up, from anywhere in the ball."
    return style.explained(ax, "limit set", meaning)


def draw_equilibrium(ax: Axes, limit: LimitSet, rest: Equilibrium, plane: Plane) -> None:
    look, center = equilibrium_look(ax, limit, rest), plane(rest.center)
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
