"""`truncation`: the bias of a truncated variant against K, and the least K that keeps it small."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.destination import Caveat, caveat
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.experiment import Experiment, Meter, read_budget
from etdtheory.comparison.truncation.rest_point import RestPoint, locate, scale_of
from etdtheory.errors import ProblemError
from etdtheory.formatting import significant
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive
from etdtheory.problem.rates import require_problem
from etdtheory.result import Progress, Result
from etdtheory.simulator import Variant
from etdtheory.simulator.settings import read_seed
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.radii import round_above

_UP, _DOWN, _BISECTIONS = 12, 6, 3
_MOST_LISTED = 200


@dataclass(frozen=True, eq=False, repr=False)
class Truncation(Result):
    """The bias of a truncated variant at each K, all estimated from the same traces.

    Attributes:
        limit: The limit set of the untruncated algorithm. A bias is a distance from it.
        delta: The bias to stay under.
        points: A `RestPoint` for each K, by rising K.

    >>> import etdtheory as etd
    >>> result = etd.truncation(etd.load("five-state"), K=[2, 50], budget=1e6)
    >>> [point.bias < result.delta for point in result.points]
    [False, True]
    """

    view = "truncation"
    json_keys = "least_K delta caveat points limit"

    limit: LimitSet
    delta: float
    points: tuple[RestPoint, ...]

    @property
    def least_K(self) -> float | None:
        """The least K tried from which on every one tried has a bias surely under δ."""
        least = None
        for point in reversed(self.points):
            if is_within(point, self.delta) is not YES:
                break
            least = point.variant.K
        return least

    @property
    def caveat(self) -> Caveat | None:
        """What keeps the untruncated algorithm from θ*, if anything does."""
        return caveat(self.limit, None)

    def __repr__(self) -> str:
        return f"<Truncation of {self.limit.analysis.problem.name!r}: least K = {self.least_K}>"


def is_within(point: RestPoint, delta: float) -> Answer:
    """Whether the point is stable, and its whole confidence region within δ of the limit set."""
    rest, bias, margin = point.equilibrium, point.bias, point.margin
    if rest is None or bias is None or margin is None:
        return UNDECIDED
    return rest.attracts & (
        YES if bias + margin <= delta else NO if bias - margin > delta else UNDECIDED
    )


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
    """Estimate the bias of truncation at each K, and the least K that keeps it under `delta`.

    Args:
        problem: The problem to sample.
        truncate: What is truncated: the "trace" (3.3) or the "increment" (3.4).
        K: One bound or a list of them. By default there is a search for the least.
        psi: "scale" shortens to the length √n·K, and "clip" cuts each component to ±K.
        delta: The bias to stay under. By default it is about 5% of the limit's length.
        radius: The radius of the ball. By default it is the recommended one.
        algorithm, beta, arithmetic: These are as for `analyze`.
        budget: The steps of traces for each K.
        seed, threads, progress: These are as for `simulate`.

    >>> import etdtheory as etd
    >>> etd.truncation(etd.load("five-state"), K=[2, 5, 10], delta=0.1, budget=2e6).least_K
    10.0
    """
    require_problem(problem)
    listed = [] if K is None else np.array(K, dtype=object).ravel().tolist()
    if K is not None and not 0 < len(listed) <= _MOST_LISTED:
        raise ProblemError(f"K: got {len(listed):,} values, expected 1 to {_MOST_LISTED}.")
    Ks = sorted({positive("K", each) for each in listed})
    variant = Variant.read(truncate or "", 1, psi)
    delta = None if delta is None else positive("delta", delta)
    steps, seed = read_budget(budget, problem, variant, 1 / max(16, 2 * len(Ks))), read_seed(seed)
    limit = analyze(problem, algorithm, beta, arithmetic).limit_set(radius)
    analysis = cast(Analysis, limit.analysis)  # It is the exact one, if floats could not decide.
    experiment = Experiment(analysis, variant, steps, seed, threads).in_ball(limit.radius)
    delta = delta or significant(TOLERANCE * scale_of(limit), 2)
    return rest_points(experiment, limit, delta, Meter(progress), Ks)


def rest_points(
    experiment: Experiment, limit: LimitSet, delta: float, meter: Meter, Ks: Sequence[float] = ()
) -> Truncation:
    """Try each of `Ks`, or with none search for the least K whose bias is under `delta`."""
    points: dict[float, RestPoint] = {}

    def at(K: float) -> RestPoint:
        cut = replace(experiment, variant=replace(experiment.variant, K=K))
        points[K] = locate(cut, limit, meter.part(1 / (len(Ks) or _UP + _DOWN + _BISECTIONS)))
        return points[K]

    def so_far() -> Truncation:
        return Truncation(limit, delta, tuple(points[K] for K in sorted(points)))

    if Ks:
        for each in Ks:
            at(each)
        return so_far()
    _bracket(at, _typical(experiment, scale_of(limit)), delta)
    for _ in range(_BISECTIONS):
        least = so_far().least_K or 0
        below = max((each for each in points if each < least), default=0)
        if below and (middle := significant(math.sqrt(below * least), 2)) not in points:
            at(middle)
    return so_far()


def _typical(experiment: Experiment, scale: float) -> float:
    """About the size of a component of the trace, or of the increment."""
    analysis = experiment.analysis
    gain, n = experiment.gain, analysis.problem.n_features
    if experiment.variant.truncate == "trace":
        return math.sqrt(gain * analysis.emphasis.sum() / n)
    return gain * scale / math.sqrt(n) / 2


def _bracket(at: Callable[[float], RestPoint], first: float, delta: float) -> None:
    """Try round values: up until two in a row pass, and down until two have failed."""
    K = lowest = round_above(first / 2)
    passed: list[bool] = []
    while len(passed) < _UP and passed[-2:] != [True, True]:
        passed.append(is_within(at(K), delta) is YES)
        K = round_above(K)
    for _ in range(_DOWN):
        if passed.count(False) >= 2:
            break
        lowest = round_above(lowest / 3)
        passed.append(is_within(at(lowest), delta) is YES)
