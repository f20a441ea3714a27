"""The MDP as a graph, with states sized by emphasis and the witnesses marked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.algebra.numbers import Numbers
from etdtheory.answer import NO
from etdtheory.display.figures import style
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis

_RING, _NAMED, _SHOWN = 16, 50, 150
"""Up to so many states stand in a ring, have names and arrows, and are drawn at all."""
_EDGES_EACH = 4
_FAINT = "#C8C8C8"


def graph(ax: Axes, analysis: Analysis) -> None:
    """Draw the states and transitions: of a large problem, those around a witness or the largest m.

    Args:
        ax: The axes to draw on.
        analysis: What `analyze` returned.

    >>> import etdtheory as etd
    >>> graph(style.blank(), etd.analyze(etd.load("two-state")))
    """
    problem, witnesses = analysis.problem, list(_witnesses(analysis))
    shown = _shown_states(analysis, [state for _, states in witnesses for state in states])
    target, behavior = (
        _chances_among(problem, p, shown) for p in (problem.target, problem.behavior)
    )
    places = _layout(target + behavior > 0)
    largest = min(900, (7000 if len(shown) <= _NAMED else 4000) / len(shown))
    areas = _states(ax, analysis, shown, places, largest)
    thinned = _transitions(ax, places, np.sqrt(areas) / 2, target, behavior)
    if cycle := _cycle(analysis):
        for edge in zip(cycle, np.roll(cycle, -1), strict=True):
            _arrow(ax, places, np.sqrt(areas) / 2, edge, color=style.ORANGE, lw=4.5, glow=True)
        meaning = "Around the orange cycle, the follow-on trace F, which sets the emphasis, grows."
        label = style.explained(ax, "a cycle on which F grows", meaning)
        ax.plot([], [], color=style.ORANGE, lw=4, alpha=0.6, label=label)
    for k, (label, states) in enumerate(witnesses):
        marked = np.isin(shown, states)
        ring: dict[str, Any] = {"facecolors": "none", "lw": 1.6, "marker": "osD"[k % 3]}
        ring["edgecolors"] = (style.VERMILION, style.PURPLE, style.GREEN)[k % 3]
        x, y = places[marked].T
        ax.scatter(x, y, (np.sqrt(areas[marked]) + 6) ** 2, zorder=4, **ring)
        meaning = "Outlined states are where the assumption of that number fails."
        ax.scatter([], [], 50, label=style.explained(ax, label, meaning), **ring)
    margin = 1.55 if len(shown) <= _RING else 1.12
    ax.set(xlim=(-margin, margin), ylim=(-margin, margin), aspect="equal")
    ax.set_axis_off()
    notes = [f"{len(shown)} of {problem.n_states:,} states"] * (len(shown) < problem.n_states)
    notes = ["without end"] if len(shown) == problem.end else notes
    notes += ["likeliest moves only"] * thinned
    style.label(ax, "States and transitions" + (f" ({', '.join(notes)})" if notes else ""))
    style.legend(ax, below=True)


def _witnesses(analysis: Analysis) -> Iterator[tuple[str, list[int]]]:
    found, problem = analysis.assumptions, analysis.problem

    def states(names: list[str]) -> list[int]:
        return [problem.index(name) for name in names[:_SHOWN] if name not in problem.dropped]

    if (witness := found.termination.witness) and "growing_class" in witness:
        yield "2.1(i) fails: a trace never fades", states(witness["growing_class"])
    elif witness:
        yield "2.1(i) fails: never discounted", states(witness["closed_class"])
    if witness := found.irreducibility.witness:
        stuck = [name for names in witness["closed_classes"] for name in names]
        yield "2.1(ii) fails: behavior gets stuck", states(stuck)
    if witness := found.coverage.witness:
        yield "2.1(ii) fails: an action is never tried", states([s for s, _ in witness["pairs"]])
    if found.features.answer is NO and problem.n_states <= _SHOWN:
        yield "2.2 fails: dependent features", np.flatnonzero(analysis.emphasized).tolist()


def _cycle(analysis: Analysis) -> list[int]:
    if analysis.problem.n_states > _NAMED or analysis.traces is None:
        return []
    cycle = analysis.traces.follow_on.cycle
    return [analysis.problem.index(name) for name in cycle.states] if cycle else []


def _states(ax: Axes, analysis: Analysis, shown: Indices, places: Floats, largest: float) -> Floats:
    """Draw and name them, and give their areas in points."""
    m, weighed = analysis.emphasis, analysis.emphasized[shown]
    word = analysis.algorithm.weight_word
    if m is None:
        areas, weighed = np.full(len(shown), largest / 4), weighed | True
        label = style.explained(ax, "state", "Each circle is a state.")
    else:
        areas = np.maximum(largest * m[shown] / (m[shown].max() or 1), min(14, largest / 10))
        meaning = "A state's area grows with m, its weight in the mean update."
        label = style.explained(ax, f"state, with area by {word}", meaning)
    unweighed = style.explained(ax, f"no {word}", "A white state has m = 0.")
    for mask, fill, name in ((weighed, style.SKY, label), (~weighed, "white", unweighed)):
        if mask.any():
            look: dict[str, Any] = {"facecolors": fill, "edgecolors": style.BLUE, "lw": 0.8}
            ax.scatter(places[mask, 0], places[mask, 1], areas[mask], zorder=3, **look)
            ax.scatter([], [], 40, label=name, **look)
    for state, place, area in zip(shown.tolist(), places, areas, strict=True):
        if len(shown) <= _NAMED:
            side = _outward(place) if len(shown) <= _RING else np.array([0, 1])
            ax.annotate(
                style.state_label(analysis.problem.states[state]),
                place,
                side * (np.sqrt(area) / 2 + (17 if len(shown) <= _RING else 2)),
                textcoords="offset points",
                ha=("right", "center", "left")[round(side[0] * 1.4) + 1],
                va=("top", "center", "bottom")[round(side[1] * 1.4) + 1],
                fontsize=8 if len(shown) <= _RING else 6,
                path_effects=[withStroke(linewidth=2, foreground="white")],
                zorder=5,
            )
    return areas


def _transitions(ax: Axes, places: Floats, radii: Floats, target: Floats, other: Floats) -> bool:
    """Draw them, and say whether unlikely ones had to be left out."""
    thinned = False
    grey = "Grey lines are moves that only the behavior policy makes."
    black = "Black lines are the target policy's moves, thicker where they are likelier."
    for chances, color, label in (
        (other * (target == 0), _FAINT, style.explained(ax, "behavior only", grey)),
        (target, style.INK, style.explained(ax, "target policy", black)),
    ):
        if np.count_nonzero(chances) > (_EDGES_EACH + 1) * max(len(chances), 10):
            rank = np.argsort(np.argsort(-chances, kind="stable"))
            chances, thinned = chances * (rank < _EDGES_EACH // 2), True
        edges = np.argwhere(chances > 0)
        widths = 0.4 + 1.3 * chances[chances > 0]
        if len(places) > _NAMED:
            ax.add_collection(LineCollection(list(places[edges]), color=color, lw=widths / 2))
        else:
            for edge, width in zip(edges.tolist(), widths, strict=True):
                _arrow(ax, places, radii, edge, color=color, lw=width)
        if len(edges):
            ax.plot([], [], color=color, lw=1.2, label=label)
    return thinned


def _arrow(
    ax: Axes, places: Floats, radii: Floats, edge: Any, color: str, lw: float, glow: bool = False
) -> None:
    start, end = edge
    look: dict[str, Any] = {"color": color, "lw": lw, "alpha": 0.6 if glow else 1}
    look["zorder"] = 1 if glow else 1.5 if color == _FAINT else 2
    if start == end:
        # A ring that the state half hides, with a size in points as the state's is.
        size = 6 if len(places) <= _RING else 3
        x, y = _outward(places[start]) * (radii[start] + size * 0.7) / 72
        beside = ax.transData + ScaledTranslation(x, y, ax.figure.dpi_scale_trans)
        look |= {"mew": look.pop("lw"), "mfc": "none", "ms": 2 * size}
        ax.plot(*places[start], "o", transform=beside, **look)
        return
    look |= {"shrinkA": radii[start] + 1, "shrinkB": radii[end] + 1.5}
    look |= {
        "arrowstyle": "-" if glow else "-|>",
        "mutation_scale": 9 if len(places) <= _RING else 5,
    }
    ends = tuple(places[start]), tuple(places[end])
    ax.add_patch(FancyArrowPatch(*ends, connectionstyle="arc3,rad=0.16", **look))


def _outward(place: Floats) -> Floats:
    return place / (np.linalg.norm(place) or 1)


def _shown_states(analysis: Analysis, marked: list[int]) -> Indices:
    problem, m = analysis.problem, analysis.emphasis
    if problem.n_states <= _RING:
        return np.arange(problem.n_states)
    # `end` touches states that are far apart, and would make neighbours of them all.
    moves = problem.graph(problem.behavior)[: problem.end, : problem.end]
    if moves.shape[0] <= _SHOWN:
        return np.arange(moves.shape[0])
    first = marked[0] if marked else 0 if m is None else int(m.argmax())
    first = min(first, moves.shape[0] - 1)
    near = csgraph.breadth_first_order(moves, first, directed=False, return_predecessors=False)
    return np.sort(near[:_SHOWN])


def _chances_among(problem: Problem, policy: Numbers, shown: Indices) -> Floats:
    """The policy's transition matrix among the states shown."""
    kept = np.isin(problem.outcome_state, shown) & np.isin(problem.successor, shown)
    chances = policy.floats[problem.outcome_choice[kept]] * problem.probability.floats[kept]
    ends = [
        np.searchsorted(shown, side[kept]) for side in (problem.outcome_state, problem.successor)
    ]
    return sparse.coo_array((chances, ends), shape=(len(shown),) * 2).toarray()


def _layout(linked: np.ndarray) -> Floats:
    """A place for each state, within the square from −1 to 1."""
    if len(linked) <= _RING:
        angles = np.pi - 2 * np.pi * np.arange(len(linked)) / len(linked)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    import networkx

    hops = csgraph.shortest_path(linked, directed=False, unweighted=True)
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    # Classical scaling unfolds a grid, where springs alone can leave it twisted.
    centering = np.eye(len(hops)) - 1 / len(hops)
    sizes, axes = np.linalg.eigh(-centering @ hops**2 @ centering / 2)
    first = axes[:, :-3:-1] * np.sqrt(np.abs(sizes[:-3:-1]))
    first += np.random.default_rng(0).normal(0, 0.1, first.shape)
    distances = {state: dict(enumerate(row)) for state, row in enumerate(hops)}
    nodes = networkx.empty_graph(len(hops))
    places = networkx.kamada_kawai_layout(nodes, distances, dict(enumerate(first)))
    return np.array([places[state] for state in nodes])
