"""Statistics of whole segments and of consecutive iterates, gathered as the runs go."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.theorems.gathering import gather
from etdtheory.comparison.theorems.measurements import Window
from etdtheory.comparison.theorems.setup import Center, Setup
from etdtheory.formatting import significant
from etdtheory.simulator import Settings, Steps, Stepsize, read_stepsize

POINTS = 4
"""Each curve has so many."""
_POWER = 0.7


@dataclass(frozen=True, eq=False)
class Statistics:
    """What the runs did in each window, against one neighbourhood: runs × windows."""

    outside: Floats
    """The share of iterates outside it."""
    distance: Floats
    """Their mean distance from its center."""
    together: Floats
    """The share of the stretches of m iterates in a row that lie inside it, taken as open."""
    scatter: Floats
    """The distance of the last iterate from the window's average."""


@dataclass
class Watcher:
    """Gathers the fields of `Statistics` for one window and several centers."""

    centers: Sequence[Center]
    delta: float
    m: int
    window: Window
    runs: int

    def __post_init__(self) -> None:
        self.sums = np.zeros((self.runs, len(self.centers), 4))
        self.last_out = np.full((len(self.centers), self.runs), self.window.first - 1)

    def add(self, piece: Steps) -> None:
        steps = piece.steps[:, None]
        for k, center in enumerate(self.centers):
            distances, sums = center.distance(piece.theta), self.sums[:, k]
            sums[:, 0] += (~(distances <= self.delta)).sum(axis=0)
            sums[:, 1] += distances.sum(axis=0)
            outs = np.where(distances < self.delta, self.last_out[k], steps)
            np.maximum.accumulate(outs, axis=0, out=outs)
            sums[:, 2] += (steps - outs >= self.m).sum(axis=0)
            self.last_out[k] = outs[-1]
            sums[:, 3] = np.linalg.norm(piece.theta[-1] - piece.average[-1], axis=-1)

    def rows(self) -> Floats:
        length = self.window.last - self.window.first
        return self.sums / [length, length, length - self.m + 1, 1]


class _Deviations:
    """The largest distance of the averaged iterates from each center."""

    def __init__(self, centers: Sequence[Center], runs: int) -> None:
        self.centers, self.largest = centers, np.zeros((runs, len(centers)))

    def add(self, piece: Steps) -> None:
        for k, center in enumerate(self.centers):
            here = center.distance(piece.average).max(axis=0, initial=0)
            self.largest[:, k] = np.maximum(self.largest[:, k], here)

    def rows(self) -> Floats:
        return self.largest


def watch(
    setup: Setup, windows: Sequence[Window], share: float, start: Floats, reseed: int = 0
) -> list[Statistics]:
    """Give the statistics of runs from this θ₀, for each of the centers."""
    gathered = []
    for window, learner, portion in _learners(setup, windows, share, start, reseed):
        watcher = partial(Watcher, setup.centers, setup.delta, setup.m, window)
        gathered.append(gather(setup, watcher, learner, portion, skip=window.first))
    return [Statistics(*fields) for fields in np.stack(gathered, axis=-1).transpose(1, 2, 0, 3)]


def deviations(
    setup: Setup, windows: Sequence[Window], share: float, start: Floats, reseed: int
) -> Floats:
    """The largest distance of a window's last m averaged iterates: centers × runs × windows."""
    gathered = [
        gather(setup, partial(_Deviations, setup.centers), learner, portion, window.last - setup.m)
        for window, learner, portion in _learners(setup, windows, share, start, reseed)
    ]
    return np.stack(gathered, axis=-1).swapaxes(0, 1)


def _learners(
    setup: Setup, windows: Sequence[Window], share: float, start: Floats, reseed: int
) -> Iterator[tuple[Window, Settings, float]]:
    """Each window with its settings and its share of the work. Averages start where it does."""
    experiment, steps = setup.constrained.reseeded(reseed), sum(each.last for each in windows)
    for window in windows:
        learner = experiment.learner(window.stepsize, window.last, setup.runs, window.first, start)
        yield window, learner, share * window.last / steps


def constant_windows(setup: Setup, share: float = 1.0) -> list[Window]:
    """Stepsizes that fall fourfold, as both αk and the window's time T grow."""
    begins = setup.settling * np.linspace(1, 2, POINTS)
    lengths = np.linspace(1, 3, POINTS) / setup.destination.rate
    # Watching a step costs about ten times as much as skipping it.
    affordable = setup.runs * (begins[-1] + 10 * lengths[-1]) / (setup.budget * share)
    coarsest = 4.0 ** (POINTS - 1)
    finest = min(affordable, 4 * setup.largest_stepsize / coarsest)
    finest = float(setup.stepsize.at(0)) if setup.stepsize else significant(finest, 2)
    # A problem too slow for the budget gets shorter runs, and they do not settle.
    pace = max(finest, affordable / 1.2)
    windows = []
    for multiple, begin, length in zip(
        np.geomspace(coarsest, 1, POINTS), begins, lengths, strict=True
    ):
        first, steps = (int(time / (pace * multiple)) for time in (begin, length))
        stepsize = read_stepsize(finest * round(multiple))
        windows.append(Window(stepsize, first, first + max(steps, 2 * setup.m)))
    return windows


def diminishing_windows(setup: Setup) -> list[Window]:
    """Segments that start ever later, and last ever longer on the ODE's clock."""
    latest = max(setup.budget // setup.runs // 3, 4**POINTS)
    stepsize = setup.stepsize or _slowly_diminishing(setup, latest)
    windows = []
    for k in range(POINTS):
        first = latest // 4 ** (POINTS - 1 - k)
        end = stepsize.elapsed(first) + (1 + k) / 2 / setup.destination.rate
        length = bisect_left(range(first, first + latest // 2), end, key=stepsize.elapsed)
        windows.append(Window(stepsize, first, first + max(length, 2 * setup.m)))
    return windows


def _slowly_diminishing(setup: Setup, steps: int) -> Stepsize:
    """α₀/(1 + t/τ)^0.7, with the τ for which so many steps last about three settling times."""
    initial, rise = setup.largest_stepsize, 1 - _POWER
    delay = (3 * setup.settling * rise / (initial * steps**rise)) ** (1 / _POWER)
    return read_stepsize(f"{initial:.2g}/(1+t/{min(max(delay, 1), steps / 10):.2g})^{_POWER}")
