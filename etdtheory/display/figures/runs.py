"""Learning curves of simulated runs, each with its mean ODE."""

from collections.abc import Sequence
from sys import float_info

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.illustrations.runs import learning_curves
from etdtheory.comparison.illustrations.sweeps import best_settings, end_errors, families
from etdtheory.display.figures import style
from etdtheory.display.figures.curves import distance_against_time
from etdtheory.display.figures.sensitivity import error_against_stepsize, error_limits
from etdtheory.display.views.runs import descriptions, is_large, members
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Runs, Sweep
from etdtheory.simulator.stepsize import Constant

_HEADROOM = 1e4
_MOST_CURVES = 12


def draw(result: Runs | Sweep, ax: Axes | None = None) -> Axes:
    """Learning curves. A large sweep gets its errors against the stepsize, or its best curves."""
    results = members(result)
    if not (is_large(results) and (errors := end_errors(results))):
        return _learning_curves(results, ax)
    best = best_settings(results, errors)
    constant = all(isinstance(runs.settings.stepsize, Constant) for runs in results)
    if constant and len(families(results)) < len(results):
        return _against_stepsize(results, [average.mean for average, _ in errors], best, ax)
    ax = _learning_curves([results[k] for k in best[:_MOST_CURVES]], ax)
    subject = f"The {min(len(best), _MOST_CURVES)} best of {len(results):,} settings"
    style.label(ax, f"{ax.get_title('left')}\n{subject}")
    return ax


def _against_stepsize(
    results: Sequence[Runs], errors: list[float], best: list[int], ax: Axes | None
) -> Axes:
    """A line for each choice of the other settings. Of many, those that do best."""
    everyone, leading = families(results), set(best[:_MOST_CURVES])
    kept = [own for own in everyone if leading.intersection(own)]
    common, labels = descriptions([results[own[0]] for own in kept], with_stepsize=False)
    lines = [
        (label, [_point(results[k], errors[k]) for k in own])
        for label, own in zip(labels, kept, strict=True)
    ]
    ax = style.axes(ax, (6.4, 4.6 + 0.1 * len(lines)))
    slowest = [error for _, line in lines if (error := min(line)[1]) < float_info.max]
    typical = float(np.median([error for error in errors if error < np.inf] or [1]))
    # Where most settings blow up, they leave by the top and do not flatten the others.
    typical = min(typical, _HEADROOM * (max(slowest, default=0) or np.inf))
    error_against_stepsize(ax, lines, error_limits(errors, max([typical, *slowest])))
    title = _title(results, common)
    if len(kept) < len(everyone):
        title += f"\nThe {len(kept)} best of {len(everyone):,} lines"
    style.label(ax, title, y="value error of the averaged iterate")
    style.legend(ax, below=len(lines) > 4)
    return ax


def _point(runs: Runs, error: float) -> tuple[float, float]:
    """An error can overflow before θ does. It then leaves the panel, but gets no cross."""
    height = np.inf if runs.diverged.any() else min(error, float_info.max)
    return float(runs.settings.stepsize.at(0)), height


def _title(results: Sequence[Runs], common: list[str]) -> str:
    name = style.literal(results[0].problem.name, 30)
    return ", ".join(filter(None, [name, *map(style.literal, common)]))


def _learning_curves(results: Sequence[Runs], ax: Axes | None) -> Axes:
    """The error of the values Φθ, which all algorithms share. Without values, |θ|."""
    if not results or len(results[0].steps) < 2:
        raise NoAnswer("A learning curve needs at least two recorded steps. Set record.")
    common, labels = descriptions(results)
    curves = learning_curves(results)
    ax = style.axes(ax, (6.4, 4.6 + 0.1 * min(len(results), style.MOST_LABELS)))
    y = "error of the values Φθ (root mean square under d)" if curves[0].of_values else "|θ|"
    peaks = []
    for index, (runs, label, curve) in enumerate(zip(results, labels, curves, strict=True)):
        if lost := int(runs.diverged.sum()):
            label += f" ({lost} of {len(runs.diverged)} diverged)"
        label, drawn = style.literal(label, 80), len(ax.lines)
        distance_against_time(
            ax, runs.steps, curve.runs, label, index, curve.ode, y=y, legend=False
        )
        if index >= len(style.COLORS):  # The colours have come round again.
            marker = style.marker(index // len(style.COLORS))
            ax.lines[drawn].set(marker=marker, markersize=4, markevery=0.1)
        peaks.append(np.quantile(curve.runs, 0.5, axis=0, method="nearest").max())
    # A setting that diverges leaves by the top, and does not flatten those that do not.
    ceiling = _HEADROOM * min(peaks)
    if 0 < ceiling < max(peaks):
        ax.set_ylim(min(ax.dataLim.minposy, min(peaks)) / 2, ceiling)
    title = _title(results, common)
    if any(runs.settings.truncate for runs in results):
        title += "\nThe mean ODE is that of the algorithm without truncation"
    style.label(ax, title)
    style.legend(ax, below=len(results) > 4)
    return ax
