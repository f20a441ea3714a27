"""Learning curves of simulated runs, each with its mean ODE."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes

from etdtheory.algebra.arithmetic import Floats
from etdtheory.display.figures import style
from etdtheory.display.figures.curves import distance_against_time
from etdtheory.display.views.runs import descriptions, members
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Runs, Sweep
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.ode import solve_ode

_LARGEST = 1e100
"""Beyond this a run has plainly diverged, and its squares would overflow."""
_HEADROOM = 1e4


def draw(result: Runs | Sweep, ax: Axes | None = None) -> Axes:
    """The error of the values Φθ, which all algorithms share. Without values, |θ|."""
    results = members(result)
    if not results or len(results[0].steps) < 2:
        raise NoAnswer("A learning curve needs at least two recorded steps. Set record.")
    common, labels = descriptions(results)
    analyses = _analyses(results)
    paths = [_mean_ode(runs, analysis) for runs, analysis in zip(results, analyses, strict=True)]
    problem, judge = results[0].problem, analyses[0]
    has_values = judge.values is not None and judge.stationary is not None

    def error(theta: Floats) -> Floats:
        tame = np.abs(theta).max(axis=-1) < _LARGEST
        theta = np.where(tame[..., None], theta, 0)
        size = judge.value_error(theta) if has_values else np.linalg.norm(theta, axis=-1)
        return np.where(tame, size, np.inf)

    ax = style.axes(ax, (6.4, 4.6 + 0.1 * min(len(results), style.MOST_LABELS)))
    y = "error of the values Φθ (root mean square under d)" if has_values else "|θ|"
    peaks = []
    for index, (runs, label, path) in enumerate(zip(results, labels, paths, strict=True)):
        if lost := int(runs.diverged.sum()):
            label += f" ({lost} of {len(runs.diverged)} diverged)"
        ode = None if path is None else error(path)
        if ode is not None:  # Further down, the integrator's own error would show.
            ode[ode < 1e-10 * ode[0]] = np.nan
        label = style.literal(label, 80)
        errors, drawn = error(runs.theta), len(ax.lines)
        distance_against_time(ax, runs.steps, errors, label, index, ode, y=y, legend=False)
        if index >= len(style.COLORS):  # The colours have come round again.
            marker = style.marker(index // len(style.COLORS))
            ax.lines[drawn].set(marker=marker, markersize=4, markevery=0.1)
        peaks.append(np.quantile(errors, 0.5, axis=0, method="nearest").max())
    # A setting that diverges leaves by the top, and does not flatten those that do not.
    ceiling = _HEADROOM * min(peaks)
    if 0 < ceiling < max(peaks):
        ax.set_ylim(min(ax.dataLim.minposy, min(peaks)) / 2, ceiling)
    title = ", ".join(filter(None, [style.literal(problem.name, 30), *map(style.literal, common)]))
    if any(runs.settings.truncate for runs in results):
        title += "\nThe mean ODE is that of the algorithm without truncation"
    style.label(ax, title)
    style.legend(ax, below=len(results) > 4)
    return ax


def _analyses(results: Sequence[Runs]) -> list[Analysis]:
    made: dict[str, Analysis] = {}
    keys = [repr((r.settings.algorithm, r.settings.beta, r.settings.lambda_)) for r in results]
    for key, runs in zip(keys, results, strict=True):
        if key not in made:
            made[key] = analyze(runs.problem, runs.settings.algorithm, runs.settings.beta)
    return [made[key] for key in keys]


def _mean_ode(runs: Runs, analysis: Analysis) -> Floats | None:
    """At the recorded steps. None where there is no mean ODE, or the runs start apart."""
    start = runs.problem.theta0.floats if runs.settings.theta0 is None else runs.settings.theta0
    with suppress(NoAnswer):
        analysis.require_dynamics()
        if start.ndim == 1:
            return solve_ode(analysis.C, analysis.b, runs.settings.radius, start, runs.times).theta
    return None
