"""The figure of `verify`: the runs over the mean ODE, a close-up, and the distances."""

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.verify import Verification
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.plane import Plane
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.display.figures.truncation import REST_POINT, biases
from etdtheory.errors import NoAnswer
from etdtheory.formatting import decimal
from etdtheory.result import Place

_PANEL = (5.0, 4.8)
_SMALLEST = 1e-6
"""No smaller share of the scale is drawn."""
_REWEIGHTED = "Reweighted runs estimate the limit without waiting for rare, large traces."
_TRUNCATED = "Truncation changes the mean ODE, and the rest point is where the changed one stops."
_CAVEATS = {
    None: "",
    Caveat.UNSTABLE: " (unstable)",
    Caveat.SMALL_BALL: " (θ* does not fit)",
    Caveat.CAUGHT_ON_BALL: " (stuck on the ball)",
    Caveat.TRUNCATED_ONTO_BALL: " (stuck on the ball)",
    Caveat.TRUNCATION_BIAS: " (truncated)",
}


def draw(result: Verification, ax: Place = None) -> Axes:
    if result.limit is None:
        raise NoAnswer(f"There is nothing to draw. {result.reason}")
    if not result.ladder or not len(result.ladder[-1].averages):
        return result.limit.plot(ax)
    ours = result.ladder[-1].runs is not None
    whole, close, *rest = style.panels(ax, 2, 2 if ours else 1, _PANEL)
    overview(whole, result)
    close_up(close, result)
    if ours:
        against_time(rest[0], result)
        (against_K if has_path_in_K(result) else against_stepsize)(rest[1], result)
    return whole


def has_path_in_K(result: Verification) -> bool:
    """Only under heavy tails does a bound on the trace explain where ordinary runs end."""
    return result.reweighted is not None and result.has_heavy_tails and result.reach is not None


def overview(ax: Axes, result: Verification) -> None:
    assert result.limit is not None
    _marks(ax, result, portrait(ax, result.limit, [_sampled(ax, result)]))
    label = style.literal(result.theory.algorithm.label)
    verdict = f"{label}, {result.verdict}{_CAVEATS[result.caveat]}"
    verdict += "\nby reweighted runs (ordinary ones are drawn)" * bool(result.reweighted)
    style.label(ax, style.titled(result.theory.problem.name, verdict))


def close_up(ax: Axes, result: Verification) -> None:
    assert result.limit is not None
    finest = result.ladder[-1]
    samples = [_sampled(ax, result)]
    if finest.runs is not None:
        meaning = "A square is a run's θ averaged over its last two thirds."
        samples.append(Sampled(style.explained(ax, "their averages", meaning), finest.averages))
    plane = portrait(ax, result.limit, samples, zoom=True)
    if result.forecast and result.destination and (finest.predicted_spread or 0) > _SMALLEST:
        assert isinstance(finest.stepsize, float)
        center = result.destination.main.nearest(finest.average.mean)
        covariance = finest.stepsize * result.forecast.covariance
        meaning = "The predicted region comes from the theory's covariance of θ."
        label = style.explained(ax, "predicted to hold 95% of runs", meaning)
        plane.ellipse(ax, center, covariance, label)
    _marks(ax, result, plane)
    style.label(ax, "Close-up of where the runs end")


def against_time(ax: Axes, result: Verification) -> None:
    destination = result.destination
    assert destination is not None
    y = f"distance from {goal(result)}"
    for index, each in enumerate(reversed(result.ladder)):
        assert each.runs is not None
        times = each.runs.settings.stepsize.elapsed(each.runs.steps)
        distances = np.linalg.norm(
            destination.offsets(each.runs.theta[~each.runs.diverged]), axis=-1
        )
        # A run on the sphere can be at the limit itself, which a logarithmic axis cannot show.
        distances = np.maximum(distances, _SMALLEST * destination.scale)
        ode = (
            None if index else np.linalg.norm(destination.offsets(destination.path(times)), axis=-1)
        )
        if len(distances):
            meaning = "A line is the median over runs, and its band holds the middle 80%."
            label = style.explained(ax, f"α = {decimal(each.stepsize, 3)}", meaning)
            clock = "time (α × steps)"
            curves.distance_against_time(ax, times, distances, label, index, ode, clock, y)
    ax.set_ylim(bottom=max(ax.get_ylim()[0], _SMALLEST * destination.scale))
    style.label(ax, "Distance against time")


def against_stepsize(ax: Axes, result: Verification) -> None:
    sets = [each for each in result.ladder if len(each.averages) > 1]
    stepsizes, scale = np.array([each.stepsize for each in sets]), result.ladder[-1].scale
    y = f"distance from {claim(result)}"
    distances = scale * np.array([each.iterates_miss for each in sets])
    meaning = "A single iterate is θ at one step, in the last two thirds of a run."
    label = style.explained(ax, "single iterates (root mean square)", meaning)
    curves.distance_against_stepsize(ax, stepsizes, distances, None, label, 0, y=y)
    if result.forecast is not None:
        spreads = scale * np.array([each.predicted_spread for each in sets])
        meaning = "Their predicted scatter comes from the theory's covariance."
        label = style.explained(ax, "their predicted scatter", meaning)
        ax.plot(stepsizes, spreads, color=style.INK, ls=":", label=label)
    misses, margins = scale * np.array([(each.miss, each.offset.margin()) for each in sets]).T
    meaning = "An average is a run's mean θ over that time."
    label = style.explained(ax, "mean of the averages, with its 99% margin", meaning)
    curves.distance_against_stepsize(ax, stepsizes, misses, margins, label, 1, y=y)
    # A margin often reaches 0, which a logarithmic axis cannot show.
    ax.set_yscale("linear")
    ax.set_ylim(0, 1.35 * ax.dataLim.y1 if ax.dataLim.y1 > 0 else scale)
    style.label(ax, "Distance against stepsize")


def against_K(ax: Axes, result: Verification) -> None:
    """How the truncated trace's rest point nears the limit, beside where both kinds of run end."""
    reach, placement, destination = result.reach, result.reweighted, result.destination
    if reach is None or placement is None or destination is None:
        raise NoAnswer("The path against K is drawn for untruncated, reweighted runs.")
    if reach.path:
        biases(ax, reach.path, reach.delta, reach.K, "rest point")
    ordinary = result.ordinary_miss * destination.scale
    label = style.explained(ax, "mean of the ordinary runs", "Ordinary runs cut nothing.")
    ax.axhline(ordinary, color=style.INK, lw=1.2, label=label)
    if placement.is_placed:
        placed = placement.theory_miss * destination.scale
        label = style.explained(ax, "limit by reweighted runs", _REWEIGHTED)
        ax.axhline(placed, color=style.ORANGE, lw=1.6, label=label)
    style.label(ax, "The truncated trace's rest point as K grows", "K", curves.DISTANCE)
    style.legend(ax, below=True)


def goal(result: Verification) -> str:
    """Where the theory sends the runs. A limit set may also hold points that repel them."""
    assert result.limit is not None
    if result.rest_point is not None:
        return "the rest point"
    return "the limit set" if result.limit.is_one_equilibrium else "the nearest attractor"


def claim(result: Verification) -> str:
    """What the runs are tested against."""
    return goal(result) if result.expect is None else "the expected point"


def _sampled(ax: Axes, result: Verification) -> Sampled:
    finest = result.ladder[-1]
    if finest.runs is None:
        meaning = "Each dot is the averaged θ of one of your runs."
        return Sampled(style.explained(ax, "your averaged iterates", meaning), finest.averages)
    meaning = "Each dot is the last θ of a run with stepsize α."
    label = style.explained(ax, f"runs at α = {decimal(finest.stepsize, 3)}", meaning)
    return Sampled(label, finest.runs.theta, finest.runs.times)


def _marks(ax: Axes, result: Verification, plane: Plane) -> None:
    if result.expect is not None:
        label = style.explained(ax, "expected point", "The expected point is the claimed limit.")
        _mark(ax, plane(result.expect), label, style.PURPLE)
    if result.reweighted is not None:
        _reweighted_marks(ax, result, plane)
    if result.rest_point is not None and result.rest_point.equilibrium is not None:
        point = result.rest_point.equilibrium.nearest(result.ladder[-1].average.mean)
        label = style.explained(ax, "rest point with truncation", _TRUNCATED)
        _mark(ax, plane(point), label, style.GREEN)
        assert result.destination is not None
        one = len(plane.basis) == 1
        times = np.linspace(0, ax.get_xlim()[1] if one else result.destination.settling_time, 400)
        # The portrait's time is that of C and b.
        path = plane(result.destination.path(times * transition_share(result.theory))).T
        line = (times, *path) if one else path
        label = style.explained(ax, "mean ODE with truncation", _TRUNCATED)
        ax.plot(*line, color=style.GREEN, lw=1.2, zorder=5, label=label)
    style.legend(ax, below=True)


def _reweighted_marks(ax: Axes, result: Verification, plane: Plane) -> None:
    assert result.reweighted is not None
    path = result.reach.path if has_path_in_K(result) and result.reach else ()
    points = [each.point for each in path if each.point is not None]
    moves = points and np.ptp(plane(points), axis=0).max() > np.ptp(ax.get_ylim()) / 1000
    if moves and len(plane.basis) == 2:  # With one feature, the other axis is time.
        label = style.explained(ax, "rest point as K grows", REST_POINT)
        ax.plot(*plane(points).T, "o-", color=style.GREEN, lw=1.2, ms=3, zorder=7, label=label)
    if result.reweighted.point is not None:
        label = style.explained(ax, "limit by reweighted runs", _REWEIGHTED)
        _mark(ax, plane(result.reweighted.point), label, style.ORANGE)


def _mark(ax: Axes, point: np.ndarray, label: str, color: str) -> None:
    if len(point) == 1:
        ax.axhline(point[0], color=color, lw=1.4, ls=(0, (6, 2)), label=label, zorder=6)
    else:
        ax.plot(*point, "D", color=color, mec=style.INK, mew=0.7, ms=6, label=label, zorder=8)
