"""`truncation`: the bias of a truncated variant against K, and the least K that keeps it small."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.caveat import Caveat, caveat
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.experiment import Experiment, Variant, default_budget, read_budget
from etdtheory.comparison.truncation.rest_point import RestPoint, estimate, scale_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import positive
from etdtheory.result import Progress, Result, plain
from etdtheory.theory.analysis import analyze
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.radii import round_above

_UP, _DOWN, _BISECTIONS = 12, 6, 3
_MOST_LISTED = 200


@dataclass(frozen=True, eq=False, repr=False)
class Truncation(Result):
    """Estimates, all from the same traces."""

    view: ClassVar[str] = "truncation"

    limit: LimitSet
    """Of the untruncated algorithm. Biases are distances from it."""
    delta: float
    points: tuple[RestPoint, ...]
    """By rising K."""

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
        """Of the untruncated algorithm, whose limit is then not θ*."""
        return caveat(self.limit, None)

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "least_K": self.least_K,
                "delta": self.delta,
                "caveat": self.caveat and self.caveat.value,
                "points": self.points,
                "limit": self.limit,
            }
        )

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
    K: Any = None,
    psi: str | None = "scale",
    delta: float | None = None,
    radius: float | str | None = None,
    *,
    algorithm: str = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    budget: Any = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Truncation:
    """The rest point for each K, one number or a list. With none given, search for the least K.

    `delta` is a distance, by default about 5% of the limit's length. `budget` is the steps of
    traces for each K.
    """
    listed = [] if K is None else np.array(K, dtype=object).ravel().tolist()
    if K is not None and not 0 < len(listed) <= _MOST_LISTED:
        raise ProblemError(f"K: got {len(listed):,} values, expected 1 to {_MOST_LISTED}.")
    Ks = sorted({positive("K", each) for each in listed})
    variant = Variant.read(problem, truncate or "", 1, psi)
    wanted = None if delta is None else positive("delta", delta)
    steps = read_budget(budget) or default_budget(problem, variant) / max(16, 2 * len(Ks))
    limit = analyze(problem, algorithm, beta, arithmetic).limit_set(radius)
    experiment = Experiment(limit.analysis, limit.radius, variant, seed, threads)
    wanted = wanted or float(f"{TOLERANCE * scale_of(limit):.2g}")
    return rest_points(experiment, limit, wanted, steps, Ks, progress)


def rest_points(
    experiment: Experiment,
    limit: LimitSet,
    wanted: float,
    steps: float,
    Ks: Sequence[float] = (),
    progress: Progress | None = None,
) -> Truncation:
    """At each of `Ks`, or with none along a search for the least K whose bias is under `wanted`."""
    variant = experiment.variant
    points: dict[float, RestPoint] = {}

    def at(K: float) -> RestPoint:
        points[K] = estimate(replace(experiment, variant=replace(variant, K=K)), limit, steps)
        if progress:
            progress(len(points), len(Ks) or _UP + _DOWN + _BISECTIONS)
        return points[K]

    def so_far() -> Truncation:
        return Truncation(limit, wanted, tuple(points[K] for K in sorted(points)))

    if Ks:
        for each in Ks:
            at(each)
        return so_far()
    _bracket(at, _typical(experiment, scale_of(limit)), wanted)
    for _ in range(_BISECTIONS):
        least = so_far().least_K or 0
        below = max((each for each in points if each < least), default=0)
        if below and (middle := float(f"{math.sqrt(below * least):.2g}")) not in points:
            at(middle)
    return so_far()


def _typical(experiment: Experiment, scale: float) -> float:
    """Roughly a component of the trace, or of the increment."""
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
