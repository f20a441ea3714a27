"""A limit set with no closed form: its equilibria, and what became of many starts."""

from collections import Counter

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO
from etdtheory.display.document import (
    Cell,
    Document,
    Table,
    answer,
)
from etdtheory.display.views.context import on_span
from etdtheory.formatting import decimal, shortened, vector
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.exploration import Ending
from etdtheory.theory.dynamics.limit import LimitSet


def fate(limit: LimitSet) -> str:
    reached = {ending.equilibrium for ending in limit.endings}
    if None in reached:
        some = "" if all(_restless(e) for e in limit.endings) else "some of "
        return f"{some}the mean paths that were tried keep moving"
    rests = [limit.equilibria[index] for index in reached if index is not None]
    rests = [rest for rest in rests if rest.attracts is not NO] or rests
    if len(rests) > 1:
        if all(rest.on_boundary for rest in rests):
            return "the mean paths that were tried end on the sphere, at more than one place"
        return "where a mean path ends depends on its start"
    if rests[0].multiplier > 0:
        return "the mean paths that were tried end on the sphere, not at a solution"
    return f"the mean paths that were tried lead to {'θ*' if _is_point(rests[0]) else 'solutions'}"


def _restless(ending: Ending) -> bool:
    """Whether this solution is still moving, or was started at rest."""
    return ending.equilibrium is None or bool(np.array_equal(ending.start, ending.end))


def _is_point(rest: Equilibrium) -> bool:
    return not (len(rest.directions) and rest.extent)


def equilibria(limit: LimitSet) -> Document:
    analysis, tried = limit.analysis, len(limit.endings)
    reached = Counter(ending.equilibrium for ending in limit.endings)
    shown, left = shortened(limit.equilibria, 12)
    rows: list[list[Cell]] = [
        [
            _place(rest),
            f"μ = {decimal(rest.multiplier, 4)}" if rest.on_boundary else "inside",
            answer(rest.attracts),
            "estimate" if rest.error_bound is None else "proven",
            str(reached[index]),
        ]
        for index, rest in enumerate(shown)
    ]
    if not rows:
        rows += [["there is one (Brouwer), but floating point cannot place it", "", "", "", ""]]
    if left:
        rows += [[f"and {left:,} more", "", "", "", ""]]
    if moving := [ending for ending in limit.endings if ending.equilibrium is None]:
        lengths = np.concatenate([np.linalg.norm(ending.orbit, axis=1) for ending in moving])
        low, high = decimal(lengths.min(), 3), decimal(lengths.max(), 3)
        time = decimal(min(ending.time for ending in moving), 3)
        size = f"|θ| = {low}" if low == high else f"|θ| from {low} to {high}"
        rows += [[f"still moving at time {time}, with {size}", "", "", "", str(len(moving))]]
    signs = [["C negative definite", answer(analysis.answers.definite)]]
    signs += [[f"C stable{on_span(analysis)}", answer(analysis.answers.stable_on_span)]]
    header = ["equilibrium", "where", "stable", "grounds", f"of {tried} starts"]
    return [Table(signs), Table(rows, header, right=(4,))]  # type: ignore[arg-type]


def _place(rest: Equilibrium) -> str:
    center, size = vector(tidy(rest.center), 4), len(rest.directions)
    if _is_point(rest):
        return center
    shape = {1: "a segment", 2: "a disc"}.get(size, f"a {size}-dimensional disc")
    if rest.multiplier > 0:
        shape = "a circle" if size == 2 else f"a {size - 1}-dimensional sphere"
    center = center if rest.center.any() else "0"
    return f"{shape} of radius {decimal(rest.extent, 4)} around {center}"


def tidy(point: Floats) -> Floats:
    """With 0 for the entries that are only rounding beside the others."""
    return np.where(np.abs(point) < 1e-9 * np.abs(point).max(), 0.0, point)
