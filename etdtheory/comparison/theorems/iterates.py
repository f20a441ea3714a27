"""Measurements of the iterates θ, for the theorems of Section 3."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.measurement import Curve, Measurement, bounded_by, vanishing
from etdtheory.comparison.theorems.windows import (
    RUNGS,
    Distance,
    Window,
    constant_windows,
    diminishing_windows,
    watch,
)

RARE = 0.1
"""A chance or a share under this counts as near 0."""

_STEPSIZE = "stepsize α"


def _centers(bench: Bench) -> dict[str, Distance]:
    """A truncated variant has a limit set of its own, beside θ*."""
    if bench.variant.truncate is None:
        return {"θ*": bench.distance}
    return {"θ*": bench.distance, "the variant's rest point": bench.rest.distance}


def _stepsizes(windows: Sequence[Window]) -> list[float]:
    return [float(window.stepsize.at(0)) for window in windows]


def _rare(quantity: str, chance: Curve, distances: Floats) -> Measurement:
    """A chance stays at 1 until the iterates are near, so their distance shows the trend."""
    found = vanishing(quantity, chance, RARE)
    if found.verdict == "not supported" and Curve.of_means("", chance.x, distances).falling:
        reason = f"ends at {chance.value[-1]:.2g}: above {RARE}, but the iterates are closing in"
        return replace(found, verdict="inconclusive", reason=reason)
    return found


def late_segments(bench: Bench) -> Iterator[Measurement]:
    windows, centers = diminishing_windows(bench), _centers(bench)
    over, starts = f"step k, for α = {windows[0].stepsize}", [window.first for window in windows]
    for name, seen in zip(centers, watch(bench, windows, [*centers.values()]), strict=True):
        left = Curve.of_shares(over, starts, seen.outside > 0)
        quantity = f"chance that a whole segment does not stay within δ of {name}"
        yield _rare(quantity, left, seen.distance)
        if bench.variant.truncate is None:
            distance = Curve.of_means(over, starts, seen.distance)
            yield vanishing(f"mean distance from {name}", distance, bench.delta / 2)


def small_stepsizes(bench: Bench) -> Iterator[Measurement]:
    windows, centers = constant_windows(bench), _centers(bench)
    alphas = _stepsizes(windows)
    for name, seen in zip(centers, watch(bench, windows, [*centers.values()]), strict=True):
        outside = Curve.of_shares(_STEPSIZE, alphas, seen.outside)
        yield _rare(f"(i) share of a window's iterates beyond δ of {name}", outside, seen.distance)
        left = Curve.of_shares(_STEPSIZE, alphas, seen.outside > 0)
        quantity = f"(ii) chance that a window does not stay within δ of {name}"
        yield _rare(quantity, left, seen.distance)


def consecutive_iterates(bench: Bench) -> Iterator[Measurement]:
    """κ is the least over invariant laws, for which the lesser of two far starts stands in."""
    windows, radius, m = constant_windows(bench, share=0.7), bench.limit.radius, bench.m
    alphas = _stepsizes(windows)
    first, second = (
        watch(bench, windows, [bench.distance], theta0=start, seed=bench.seed + k)[0]
        for k, start in enumerate(bench.far_starts)
    )
    lesser = first.together.mean(axis=0) <= second.together.mean(axis=0)
    apart = Curve.of_shares(
        _STEPSIZE, alphas, 1 - np.where(lesser, first.together, second.together)
    )
    quantity = f"1 − κ: chance that {m} iterates in a row are not all within δ"
    yield _rare(quantity, apart, np.where(lesser, first.distance, second.distance))

    bound = bench.delta * (1 - apart.value) + 2 * radius * apart.value
    deviations = np.vstack([first.deviation, second.deviation])
    if bench.variant.perturbation:
        which, curve = "in the worst run", Curve.computed(_STEPSIZE, alphas, deviations.max(axis=0))
    else:
        which, curve = "on average", Curve.of_means(_STEPSIZE, alphas, deviations)
    quantity = f"largest deviation of {m} averaged iterates {which}, against δκ + 2r(1 − κ)"
    yield bounded_by(quantity, curve, bound, trivial=radius)


def one_invariant_law(bench: Bench) -> Iterator[Measurement]:
    """Independent runs from opposite ends of the ball, paired up and compared on W."""
    finest = constant_windows(bench, share=0.25)[-1]
    marks = [max(2 * finest.last // 4**k, 1) for k in reversed(range(RUNGS))]
    averages = []
    for k, start in enumerate(bench.far_starts):
        experiment = replace(bench.experiment, seed=bench.seed + k)
        runs = experiment.run(
            stepsize=finest.stepsize,
            steps=marks[-1],
            runs=bench.runs,
            theta0=start,
            record=sorted({*marks, *(mark // 2 for mark in marks)}),
            progress=bench.progress,
        )
        sums = dict(
            zip(runs.steps, runs.averages.swapaxes(0, 1) * runs.steps[:, None, None], strict=True)
        )
        averages.append([(sums[t] - sums[t // 2]) / (t - t // 2) for t in marks])
    gaps = np.linalg.norm(np.subtract(averages[0], averages[1]) @ bench.analysis.span.T, axis=-1).T
    curve = Curve.of_means(f"step t, for α = {float(finest.stepsize.at(0)):g}", marks, gaps)
    yield vanishing("gap between far starts' means over steps t/2 to t", curve, bench.delta)


def bias(bench: Bench) -> Iterator[Measurement]:
    assert bench.variant.K is not None
    Ks = bench.variant.K * np.array([1 / 4, 1, 4, 16])
    rests = [bench.rest if K == bench.variant.K else bench.rest_at(K) for K in Ks]
    value = np.array([np.inf if rest.bias is None else rest.bias for rest in rests])
    margin = np.array([rest.margin or 0 for rest in rests])
    low = np.where(np.isfinite(value), np.maximum(value - margin, 0), 0)
    curve = Curve("K", Ks, value, low, value + margin)
    yield vanishing("bias: distance of the variant's rest point from θ*", curve, bench.delta / 2)
