"""Statistics of whole segments and of consecutive iterates, gathered as the runs go."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.simulator import Steps, Stepsize, read_stepsize

Distance = Callable[[Floats], Floats]

RUNGS = 4
_POWER = 0.7


@dataclass(frozen=True)
class Window:
    """The steps from `first` to `last` − 1 of runs with this stepsize."""

    stepsize: Stepsize
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Seen:
    """What the runs did in each window, against one neighbourhood: runs × windows."""

    outside: Floats
    """The share of iterates outside it."""
    distance: Floats
    """Their mean distance from its center."""
    together: Floats
    """The share of the stretches of m iterates in a row that lie inside it, taken as open."""
    deviation: Floats
    """The largest distance of the last m averaged iterates."""


class Watcher:
    """Fills in the fields of `Seen` for one window and several neighbourhoods."""

    def __init__(self, runs: int, centers: Sequence[Distance], delta: float, m: int, at: Window):
        self.centers, self.delta, self.m, self.window = centers, delta, m, at
        self.sums = np.zeros((runs, len(centers), 4))
        self.last_out = np.full((len(centers), runs), at.first - 1)

    def add(self, piece: Steps) -> None:
        steps = piece.steps[:, None]
        ending = piece.average[piece.steps >= self.window.last - self.m]
        for k, center in enumerate(self.centers):
            distances, sums = center(piece.theta), self.sums[:, k]
            sums[:, 0] += (~(distances <= self.delta)).sum(axis=0)
            sums[:, 1] += distances.sum(axis=0)
            outs = np.where(distances < self.delta, self.last_out[k], steps)
            np.maximum.accumulate(outs, axis=0, out=outs)
            sums[:, 2] += (steps - outs >= self.m).sum(axis=0)
            self.last_out[k] = outs[-1]
            sums[:, 3] = np.maximum(sums[:, 3], center(ending).max(axis=0, initial=0))

    def rows(self) -> Floats:
        length = self.window.last - self.window.first
        return self.sums / [length, length, length - self.m + 1, 1]


def watch(
    bench: Bench, windows: Sequence[Window], centers: Sequence[Distance], **settings: Any
) -> list[Seen]:
    """One `Seen` for each center. Averages start where the window does."""
    gathered = [
        bench.gather(
            lambda runs, at=window: Watcher(runs, centers, bench.delta, bench.m, at),  # type: ignore[misc]
            stepsize=window.stepsize,
            steps=window.last,
            skip=window.first,
            burn_in=window.first,
            radius=bench.limit.radius,
            **vars(bench.variant) | {"theta0": bench.start} | settings,
        )
        for window in windows
    ]
    return [Seen(*fields) for fields in np.stack(gathered, axis=-1).transpose(1, 2, 0, 3)]


def constant_windows(bench: Bench, share: float = 1.0) -> list[Window]:
    """Stepsizes that fall fourfold, as both αk and the window's time T grow."""
    begins = bench.settling * np.linspace(1, 2, RUNGS)
    lengths = np.linspace(1, 3, RUNGS) / bench.target.rate
    # Watching a step costs about ten times as much as skipping it.
    affordable = bench.runs * (begins[-1] + 10 * lengths[-1]) / (bench.budget * share)
    coarsest = 4.0 ** (RUNGS - 1)
    finest = min(affordable, 4 * bench.largest_stepsize / coarsest)
    finest = float(bench.stepsize.at(0)) if bench.stepsize else float(f"{finest:.2g}")
    # A problem too slow for the budget gets shorter runs, and they do not settle.
    pace = max(finest, affordable / 1.2)
    windows = []
    for multiple, begin, length in zip(
        np.geomspace(coarsest, 1, RUNGS), begins, lengths, strict=True
    ):
        first, steps = (int(time / (pace * multiple)) for time in (begin, length))
        stepsize = read_stepsize(finest * round(multiple))
        windows.append(Window(stepsize, first, first + max(steps, 2 * bench.m)))
    return windows


def diminishing_windows(bench: Bench) -> list[Window]:
    """Segments that start ever later, and last ever longer on the ODE's clock."""
    latest = max(bench.budget // bench.runs // 3, 4**RUNGS)
    stepsize = bench.stepsize or _slowly_diminishing(bench, latest)
    windows = []
    for rung in range(RUNGS):
        first = latest // 4 ** (RUNGS - 1 - rung)
        end = stepsize.elapsed(first) + (1 + rung) / 2 / bench.target.rate
        length = bisect_left(range(first, first + latest // 2), end, key=stepsize.elapsed)
        windows.append(Window(stepsize, first, first + max(length, 2 * bench.m)))
    return windows


def lasting(bench: Bench, windows: Sequence[Window]) -> float:
    """When the last window begins, as a share of the time that the start needs to fade."""
    return float(windows[-1].stepsize.elapsed(windows[-1].first)) / bench.settling


def _slowly_diminishing(bench: Bench, steps: int) -> Stepsize:
    """α₀/(1 + t/τ)^0.7, with the τ for which so many steps last about three settling times."""
    initial, rise = bench.largest_stepsize, 1 - _POWER
    delay = (3 * bench.settling * rise / (initial * steps**rise)) ** (1 / _POWER)
    return read_stepsize(f"{initial:.2g}/(1+t/{min(max(delay, 1), steps / 10):.2g})^{_POWER}")
