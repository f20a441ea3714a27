"""`truncation`: the bias of a truncated variant against K, and the least K that keeps it small."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO, YES
from etdtheory.comparison.destination import Caveat, caveat
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.truncation.descent import GAP, Descent, rules_out
from etdtheory.comparison.truncation.point import RestPoint, scale_of
from etdtheory.comparison.truncation.rest_point import Locator
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import rounded_up, significant
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive, read_seed
from etdtheory.problem.rates import require_problem
from etdtheory.result import Progress, Result
from etdtheory.simulator import Variant, has_reweighted_runs
from etdtheory.simulator.threads import read_threads
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.radii import round_above
from etdtheory.theory.truncation.capped import LARGEST_K
from etdtheory.theory.truncation.gap import LemmaBound, allowed_gap, lemma_bound
from etdtheory.theory.truncation.rest import rests_at_solution

_BELOW, _DENSE = 6, 9
"""How many rungs of a search lie below the typical size, and close together above it."""
_MOST_LISTED = 200


@dataclass(frozen=True, eq=False, repr=False)
class Truncation(Result):
    """The bias of a truncated variant at each K: proven where λ = 0, and otherwise estimated.

    Attributes:
        limit: The limit set of the untruncated algorithm. A bias is a distance from it.
        delta: The bias to stay under.
        points: A `RestPoint` for each K, by rising K.
        searched: Whether the K were chosen by the search, and not listed.
        proven_Ks: Every K between these two, tried or not, is proven to have a stable rest point
            within `delta`. The second is infinite (null in JSON) if no K is too large. This is
            None for K that were listed, where runs were used, and where no proof was found.

    >>> import etdtheory as etd
    >>> result = etd.truncation(etd.load("five-state"), K=[2, 50])
    >>> [point.bias < result.delta for point in result.points]
    [False, True]
    """

    view = "truncation"
    json_keys = """least_K least_K_is_proven proven_Ks too_small_K proven lemma delta caveat points
        limit"""

    limit: LimitSet
    delta: float
    points: tuple[RestPoint, ...]
    locator: Locator
    searched: bool = False
    proven_Ks: tuple[float, float] | None = None

    @property
    def least_K(self) -> float | None:
        """The least K tried from which on every one tried has a bias surely under δ."""
        return _least_of(self.points, self.delta)

    @property
    def too_small_K(self) -> float | None:
        """The largest K tried that fails from θ₀: it is unstable, or its bias is above δ."""
        failing = (point for point in self.points if point.is_within(self.delta) is NO)
        return max((cast(float, point.variant.K) for point in failing), default=None)

    @cached_property
    @with_status_line
    def least_K_is_proven(self) -> bool:
        """Whether `least_K` is proven to be the least, to within 1%.

        Then every K from it on has a stable rest point within δ, and `too_small_K` has none.
        """
        least, below = self.least_K, self.too_small_K
        if least is None or below is None or self.proven_Ks is None:
            return False
        (witness,) = (point for point in self.points if below == point.variant.K)
        low, high = self.proven_Ks
        is_close = below >= (1 - GAP) * least
        return low <= least and high == math.inf and is_close and rules_out(witness, self.delta)

    @property
    def always_rests_at_solution(self) -> bool:
        """Whether θ* itself is proven to be a stable rest point at every K."""
        experiment, inside = self.locator.experiment, self.limit.solution_side == "inside"
        on_increment = experiment.variant.truncate == "increment"
        return on_increment and inside and rests_at_solution(experiment.analysis)

    @property
    def proven(self) -> bool:
        """Whether every point is, and so is the limit set that their biases are measured from."""
        return self.limit.proven and all(point.proven for point in self.points)

    @cached_property
    @with_status_line
    def lemma(self) -> LemmaBound | None:
        """The K of Lemma 4.2 for `delta`, which serves every start. None if none was found.

        There is none unless C is negative definite on W with θ* in the ball, and none where
        clipping can drift along a flat of solutions that misses 0.
        """
        analysis, variant = self.locator.experiment.analysis, self.locator.experiment.variant
        radius, delta = self.limit.radius, self.delta
        with suppress(NoAnswer):
            return lemma_bound(analysis, variant.truncate, variant.psi, radius, delta)
        if (allowed := allowed_gap(analysis, variant.psi, radius, delta)) is None:
            return None
        gaps = self.locator.sampled_gaps(_ladder(self.locator))
        K = min((K for K, gap in gaps.items() if gap is not None and gap <= allowed), default=None)
        return None if K is None else LemmaBound(K, math.log10(K), False)

    @property
    def caveat(self) -> Caveat | None:
        """What keeps the untruncated algorithm from θ*, if anything does."""
        return caveat(self.limit, None)

    def __repr__(self) -> str:
        return f"<Truncation of {self.limit.analysis.problem.name!r}: least K = {self.least_K}>"


def _least_of(points: Sequence[RestPoint], delta: float) -> float | None:
    passing = list(takewhile(lambda point: point.is_within(delta) is YES, reversed(points)))
    return passing[-1].variant.K if passing else None


@with_status_line
def truncation(
    problem: Problem,
    truncate: str | None = "trace",
    K: ArrayLike | None = None,
    psi: str | None = "scale",
    delta: float | None = None,
    radius: float | str | None = None,
    *,
    algorithm: AlgorithmLike = "etd",
    beta: object = None,
    arithmetic: str = "auto",
    budget: float | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Truncation:
    """Find the bias of truncation at each K, and the least K that keeps it under `delta`.

    Args:
        problem: The problem.
        truncate: What is truncated: the "trace" (3.3) or the "increment" (3.4).
        K: One bound or a list of them, up to 1e300. By default there is a search for the least.
        psi: "scale" shortens to the length √n·K, and "clip" cuts each component to ±K.
        delta: The bias to stay under. By default it is about 5% of the limit's length.
        radius: The radius of the ball. By default it is the recommended one.
        algorithm, beta, arithmetic: These are as for `analyze`.
        budget: The steps of the runs, where any are needed. By default it is at most 1.25e7. An
            increment takes them for each K, and by default gets half as many.
        seed, threads, progress: These are as for `simulate`.

    >>> import etdtheory as etd
    >>> etd.truncation(etd.load("five-state"), K=[2, 5, 10], delta=0.1).least_K
    10.0
    """
    require_problem(problem)
    listed = [] if K is None else np.array(K, dtype=object).ravel().tolist()
    if K is not None and not 0 < len(listed) <= _MOST_LISTED:
        raise ProblemError(f"K: got {len(listed):,} values, expected 1 to {_MOST_LISTED}.")
    Ks = sorted({positive("K", each, most=LARGEST_K) for each in listed})
    variant = Variant.read(truncate or "", 1, psi)
    delta = None if delta is None else positive("delta", delta)
    share = 1 / 32 if variant.truncate == "trace" else 1 / max(64, 8 * len(Ks))
    steps = read_budget(budget, problem, variant, share)
    seed, threads = read_seed(seed), read_threads(threads)
    limit = analyze(problem, algorithm, beta, arithmetic, hurried=True).limit_set(radius)
    analysis = cast(Analysis, limit.analysis)  # It is the exact one, if floats could not decide.
    experiment = Experiment(analysis, variant, steps, seed, threads).in_ball(limit.radius)
    return rest_points(experiment, limit, delta or default_delta(limit), Meter(progress), Ks)


def default_delta(limit: LimitSet) -> float:
    return significant(TOLERANCE * scale_of(limit), 2)


def rest_points(
    experiment: Experiment, limit: LimitSet, delta: float, meter: Meter, Ks: Sequence[float] = ()
) -> Truncation:
    """Try each of `Ks`, or with none search for the least K whose bias is under `delta`."""
    locator = Locator(experiment, limit)
    if Ks:
        locator.prepare(Ks, meter)
        points = [locator.at(K, meter.part(1 / len(Ks))) for K in Ks]
        return Truncation(limit, delta, tuple(points), locator)
    points, proven_Ks = _proven(locator, _search(locator, delta, meter), delta)
    return Truncation(limit, delta, tuple(points), locator, True, proven_Ks)


def _search(locator: Locator, delta: float, meter: Meter) -> list[RestPoint]:
    """Climb a ladder of round K until it passes for good, and bisect the last rung that failed."""
    cheap, ladder = locator.is_cheap, _ladder(locator)
    between = [K for rungs in pairwise(ladder[: _BELOW + _DENSE]) for K in _between(*rungs, 2)]
    locator.prepare(ladder, meter.part(1 / 2 if cheap else 0), in_case=between)
    points: dict[float, RestPoint] = {}

    def passes(K: float) -> bool:
        points[K] = _place(locator, K, meter)
        return points[K].is_within(delta) is YES

    # Ordinary runs meet no trace of the size of the sparse rungs.
    reaches_far = cheap or has_reweighted_runs(locator.experiment.analysis.algorithm)
    passed: list[bool] = []
    for K in ladder[_BELOW : None if reaches_far else _BELOW + _DENSE]:
        passed.append(passes(K))
        if passed[-2:] == [True, True] and not (cheap and _fails_later(locator, ladder, K, delta)):
            break
        # Once nothing is cut anywhere in the ball, a larger K would only make the same runs again.
        if not (cheap or passed[-1]) and points[K].sampled_gap == 0:
            break
    for K in reversed(ladder[:_BELOW]):
        if passed.count(False) < 2:
            passed.append(passes(K))
    return _narrowed(locator, [points[K] for K in sorted(points)], delta, meter)


def _narrowed(
    locator: Locator, rungs: list[RestPoint], delta: float, meter: Meter
) -> list[RestPoint]:
    """The rungs, with the two K that end a bisection above the last one that did not pass."""
    points = {cast(float, point.variant.K): point for point in rungs}
    kept, high = {*points}, _least_of(rungs, delta) or 0
    low = max((K for K in points if high > K), default=0)

    def passes(K: float) -> bool:
        points[K] = _place(locator, K, meter)
        return points[K].is_within(delta) is YES

    if not low:
        return rungs
    # Where a path was only given up on, a third digit would say nothing, and cost the most.
    sharp = locator.computes and (points[low].proven or points[low].cause is not Cause.NO_LIMIT)
    digits = 3 if sharp else 2
    for _ in range(5 if locator.computes else 1 + (high > 100 * low)):
        Ks = [low, *_between(low, high, digits), high]
        locator.prepare(Ks, meter.part(1 / 4 if locator.is_cheap else 0))
        k = bisect_left(Ks, True, 1, len(Ks) - 1, key=passes)
        low, high = Ks[k - 1], Ks[k]
    return [points[K] for K in sorted(points) if K in kept or K in (low, high)]


def _between(low: float, high: float, digits: int) -> list[float]:
    """The round K among which one bisection chooses."""
    Ks = {significant(K, digits) for K in np.geomspace(low, high, 17)}
    return sorted(K for K in Ks if low < K < high)


def _place(locator: Locator, K: float, meter: Meter) -> RestPoint:
    # How many K will be tried is not known, so each takes a share of what is left.
    return locator.at(
        K, meter.part(0 if locator.is_cheap else (meter.whole - meter.handed_out) / 8)
    )


def _proven(
    locator: Locator, points: list[RestPoint], delta: float
) -> tuple[list[RestPoint], tuple[float, float] | None]:
    """Prove the K between and above these. One that is found not to pass joins the points."""
    limit = locator.limit
    if not (locator.computes and limit.is_one_equilibrium and _least_of(points, delta)):
        return points, None
    descent = Descent(locator.experiment, limit, delta)
    descent.begin(points[-1])
    while (least := _least_of(points, delta)) and (failing := descent.down_to(least)):
        above = descent.place(float(rounded_up(descent.reached, 3)))
        points = _narrowed(locator, _with(points, failing, above), delta, Meter())
    witness = descent.witness_below(least, points) if least else None
    return _with(points, witness), descent.proven


def _with(points: list[RestPoint], *more: RestPoint | None) -> list[RestPoint]:
    by_K = {point.variant.K or 0: point for point in (*points, *more) if point}
    return [by_K[K] for K in sorted(by_K)]


def _fails_later(locator: Locator, ladder: list[float], K: float, delta: float) -> bool:
    """Under a heavy tail, the rest point can pass θ* and come back only many decades later."""
    analysis = locator.experiment.analysis
    later = [each for each in ladder if each > K]
    allowed = (
        allowed_gap(analysis, locator.experiment.variant.psi, locator.limit.radius, delta) or 0
    )
    for each in later[:: 1 + analysis.problem.n_features // 20]:
        point = locator.at(each, Meter())
        if point.is_within(delta) is NO:
            return True
        if point.gap is not None and point.gap <= allowed:
            break
    return False


def _typical(experiment: Experiment, scale: float) -> float:
    """About the size of a component of the trace, or of the increment."""
    analysis = experiment.analysis
    gain, n = experiment.gain, analysis.problem.n_features
    if experiment.variant.truncate == "trace":
        return math.sqrt(gain * analysis.emphasis.sum() / n)
    return gain * scale / math.sqrt(n) / 2


def _ladder(locator: Locator) -> list[float]:
    """1, 2, 5, 10, … around the typical size, and then ever longer strides up to 1e300."""
    ladder = [round_above(_typical(locator.experiment, scale_of(locator.limit)) / 200)]
    while len(ladder) < _BELOW + _DENSE:
        ladder.append(round_above(ladder[-1]))
    power, stride = math.floor(math.log10(ladder[-1])), 1.0
    while power < 300:
        power, stride = min(power + round(stride), 300), 1.4 * stride
        ladder.append(float(f"1e{power}"))
    return ladder
