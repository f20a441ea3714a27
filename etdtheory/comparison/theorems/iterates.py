"""Measurements of the iterates θ, for the theorems of Section 3."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.doubts import AMPLE, Cause, Doubt, rare_updates, unless_enough
from etdtheory.comparison.theorems.measurements import Curve, Measurement, Window, rare, vanishing
from etdtheory.comparison.theorems.setup import Center, Setup
from etdtheory.comparison.theorems.windows import (
    POINTS,
    Statistics,
    constant_windows,
    deviations,
    diminishing_windows,
    watch,
)

_STEPSIZE = "stepsize α"


def late_segments(setup: Setup) -> Iterator[Measurement]:
    windows = diminishing_windows(setup)
    over, starts = f"step k, for α = {windows[0].stepsize}", [window.first for window in windows]
    for center, found in zip(setup.centers, watch(setup, windows, 1, setup.start), strict=True):
        doubts = _doubts(setup, windows[-1], center)
        quantity = f"chance that a whole segment does not stay within δ of {center.name}"
        noise = _noise(found.distance, found.scatter, setup.delta + center.margin)
        yield _about(
            center, windows, rare(quantity, over, starts, found.outside > 0, doubts + noise)
        )
        if setup.variant.truncate is None:
            curve, mark = Curve.of_means(over, starts, found.distance), setup.delta / 2
            noise = _noise(found.distance, found.scatter, mark)
            yield vanishing(f"mean distance from {center.name}", curve, mark, doubts + noise)


def small_stepsizes(setup: Setup) -> Iterator[Measurement]:
    windows = constant_windows(setup)
    alphas = _stepsizes(windows)
    for center, found in zip(setup.centers, watch(setup, windows, 1, setup.start), strict=True):
        doubts = _doubts(setup, windows[-1], center)
        doubts += _noise(found.distance, found.scatter, setup.delta + center.margin)
        quantity = f"(i) share of a window's iterates beyond δ of {center.name}"
        yield _about(center, windows, rare(quantity, _STEPSIZE, alphas, found.outside, doubts))
        quantity = f"(ii) chance that a window does not stay within δ of {center.name}"
        yield _about(center, windows, rare(quantity, _STEPSIZE, alphas, found.outside > 0, doubts))


def consecutive_iterates(setup: Setup) -> Iterator[Measurement]:
    """κ is the least over invariant laws, for which the lesser of two far starts stands in.

    The averaged iterates come from other runs than κ. On the same runs the bound could not fail.
    """
    windows, watched, averaged = constant_windows(setup, share=0.55), [], []
    for k, start in enumerate(setup.far_starts):
        watched.append(watch(setup, windows, 0.35, start, reseed=k))
        averaged.append(deviations(setup, windows, 0.15, start, reseed=2 + k))
    for k, center in enumerate(setup.centers):
        found, doubts = _lesser(watched[0][k], watched[1][k]), _doubts(setup, windows[-1], center)
        quantity = (
            f"1 − κ: chance that {setup.m} iterates in a row are not all within δ of {center.name}"
        )
        noise = _noise(found.distance, found.scatter, setup.delta + center.margin)
        apart = rare(quantity, _STEPSIZE, _stepsizes(windows), 1 - found.together, doubts + noise)
        assert apart.curve is not None
        yield _about(center, windows, apart)
        largest = np.vstack([each[k] for each in averaged])
        yield _about(center, windows, _against_bound(setup, center, largest, apart.curve, doubts))


def _lesser(first: Statistics, second: Statistics) -> Statistics:
    """For each window, those of the start with the smaller κ."""
    chosen = first.together.mean(axis=0) <= second.together.mean(axis=0)
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return Statistics(*(np.where(chosen, one, other) for one, other in pairs))


def _against_bound(
    setup: Setup, center: Center, largest: Floats, apart: Curve, doubts: Sequence[Doubt]
) -> Measurement:
    """`apart` is 1 − κ. A bound above the radius would hold for runs that stayed at 0."""
    radius = setup.limit.radius
    bound, loosest = (setup.delta * (1 - x) + 2 * radius * x for x in (apart.value, apart.high))
    if setup.variant.perturbation:
        which, curve = "in the worst run", Curve.computed(_STEPSIZE, apart.x, largest.max(axis=0))
    else:
        which, curve = "on average", Curve.of_means(_STEPSIZE, apart.x, largest)
    passes = UNDECIDED
    if curve.low[-1] > loosest[-1]:
        passes = NO
    elif curve.high[-1] <= bound[-1] < radius:
        passes = YES
    quantity = (
        f"largest distance of {setup.m} averaged iterates from {center.name} {which}, "
        "against δκ + 2r(1 − κ)"
    )
    return Measurement(quantity, "bound", passes, curve, bound, doubts)


def one_invariant_law(setup: Setup) -> Iterator[Measurement]:
    """Independent runs from opposite ends of the ball, paired up and compared in all directions.

    Where W is not everything, the starts differ off it too, which only noise can undo.
    """
    window = constant_windows(setup, share=0.25)[-1]
    marks = [max(2 * window.last // 4**k, 1) for k in reversed(range(POINTS))]
    end = setup.far_starts[0]
    if len(off_span := setup.analysis.null_directions):
        end = (end + off_span[0] * setup.limit.radius) / math.sqrt(2)
    means, scatter = [], np.zeros(setup.runs)
    for k, start in enumerate([end, -end]):
        experiment, record = (
            setup.constrained.reseeded(k),
            sorted({*marks, *(t // 2 for t in marks)}),
        )
        learner = experiment.learner(window.stepsize, marks[-1], setup.runs, theta0=start)
        (runs,) = experiment.run(learner, record=record, progress=setup.meter.part(0.5))
        sums = dict(
            zip(runs.steps, runs.averages.swapaxes(0, 1) * runs.steps[:, None, None], strict=True)
        )
        means.append([(sums[t] - sums[t // 2]) / (t - t // 2) for t in marks])
        scatter += np.linalg.norm(runs.final - means[-1][-1], axis=-1)
    gaps = np.linalg.norm(np.subtract(means[0], means[1]), axis=-1).T
    curve = Curve.of_means(f"step t, for α = {window.alpha:g}", marks, gaps)
    last = Window(window.stepsize, marks[-1] // 2, marks[-1])
    doubts = _doubts(setup, last) + _noise(gaps, scatter[:, None], setup.delta)
    yield vanishing("gap between far starts' means over steps t/2 to t", curve, setup.delta, doubts)


def bias(setup: Setup) -> Iterator[Measurement]:
    K, Ks, destination = setup.variant.K, setup.bias_Ks, setup.untruncated
    value, margin, proven = np.full(POINTS, np.inf), np.zeros(POINTS), True
    for k, each in enumerate(Ks):
        meter = setup.meter.part(1 / POINTS)
        rest = setup.rest if each == K else setup.locator.at(each, meter)
        meter(1, 1)
        if rest.point is not None:
            value[k], margin[k] = setup.distance(rest.point), rest.margin
            proven &= rest.proven
    low = np.where(np.isfinite(value), np.maximum(value - margin, 0), 0)
    # What truncation cuts off weighs more along a slow direction.
    needed = setup.ample_K / 2 * destination.speed / destination.rate
    doubts = setup.doubts_on_rest + unless_enough(Cause.SMALL_K, Ks[-1], needed, voids_a_pass=False)
    curve = Curve("K", Ks, value, low, value + margin, proven=proven)
    quantity = "bias: distance of the variant's rest point from θ*"
    yield vanishing(quantity, curve, setup.delta / 2, doubts)


def _stepsizes(windows: Sequence[Window]) -> list[float]:
    return [window.alpha for window in windows]


def _about(center: Center, windows: Sequence[Window], measurement: Measurement) -> Measurement:
    return replace(measurement, needs_large_K=center.needs_large_K, window=windows[-1])


def _doubts(setup: Setup, window: Window, center: Center | None = None) -> list[Doubt]:
    """What the theory has against the runs of this window, before they are made."""
    scales, destination, longest = (
        setup.scales,
        setup.destination,
        setup.longest_trace(setup.variant.K),
    )
    assert scales is not None
    doubts = _unmet_traces(setup, window, longest)
    time = float(window.stepsize.elapsed(window.first))
    doubts += unless_enough(Cause.SLOW_DIRECTION, time, setup.settling)
    if setup.variant.truncate:
        doubts += setup.doubts_on_rest
        if setup.rest.destination is None or (center and center.margin > setup.delta / 2):
            doubts.append(Doubt(Cause.UNCERTAIN_LIMIT))
        elif not destination.is_only_one:
            doubts.append(Doubt(Cause.OTHER_REST_POINTS, voids_a_pass=False))
    # The mean ODE is a guide only if θ hardly moves while the chain shows all that it has.
    wait = scales.update_rarity(longest) * scales.burst
    sound = min(setup.largest_stepsize, 1 / (AMPLE * destination.speed * wait))
    if window.alpha > sound:
        doubts.append(Doubt(Cause.STEPSIZE_BIAS, window.alpha, sound, voids_a_pass=False))
    return doubts


def _unmet_traces(setup: Setup, window: Window, longest: float) -> list[Doubt]:
    """Under heavy tails a pass needs the traces up to the least K that comes within δ, and no more.

    That is necessary and not sufficient, so whatever the runs have not met still excuses a miss.
    """
    doubts, reach = rare_updates(setup.scales, window.first, setup.runs, longest), setup.reach
    if reach is None:
        return doubts
    excuse = [Doubt(Cause.HEAVY_TAILS, voids_a_pass=False)] if doubts else []
    if reach.K is None or reach.log10_steps is None:
        # A trace that is cut only above 1/α still throws θ.
        throws = math.log10(longest) + (reach.log10_stepsize or -math.inf) > 0
        return doubts + excuse if throws and setup.variant.truncate else doubts
    if (enough := setup.longest_trace(reach.K, on_trace=True)) >= longest:
        return doubts
    needed = AMPLE * 10 ** min(reach.log10_steps, 300)
    return [
        *unless_enough(Cause.HEAVY_TAILS, window.first, needed),
        *rare_updates(setup.scales, window.first, setup.runs, enough),
        *excuse,
    ]


def _noise(distances: Floats, scatter: Floats, mark: float) -> list[Doubt]:
    """A miss counts only if the runs have come to rest beyond the mark, and do not just scatter."""
    curve = Curve.of_means("", np.arange(POINTS), distances)
    spread = float(np.sqrt(np.mean(scatter[:, -1] ** 2)))
    if curve.flat and curve.low[-1] - 2 * spread > mark:
        return []
    return [Doubt(Cause.SCATTER, spread, voids_a_pass=False)]
