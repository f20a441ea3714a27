"""`least_squares`: the simulator's means, and whether their standard errors can be believed.

A standard error shows only the noise of what the runs have met. It leaves out their start, states
that none of them reached, and traces too large to be met. The estimates owe nothing to the theory,
which is asked afterwards whether its own values lie within those errors.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from etdtheory import simulator
from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.estimates import CONFIDENCE, Estimate, quantile
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.result import Progress, plain
from etdtheory.status import with_status_line

if TYPE_CHECKING:
    from etdtheory.theory.analysis import Analysis

_ROUNDING = 1e-10
"""Long sums are off by about this share of their size, even where they have no noise."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(simulator.LeastSquares):
    """A `LeastSquares` that says whether it has settled. That is worked out when first asked for.

    >>> import etdtheory as etd
    >>> fit = etd.least_squares(etd.load("baird"), steps=1000)
    >>> fit.is_settled.name, fit.has_heavy_tails
    ('NO', True)
    """

    @cached_property
    def _theory(self) -> "Analysis | None":
        """None where it has no C and b for these runs."""
        from etdtheory.theory.analysis import analyze

        if self.variant.truncate:
            return None
        try:
            analysis = analyze(self.problem, self.settings.algorithm, hurried=True)
        except NoAnswer:
            return None
        return None if analysis.C is None else analysis

    @property
    def has_heavy_tails(self) -> bool:
        """Whether these runs have infinite variance, so that standard errors mean nothing."""
        traces = not self.reweighted and self._theory and self._theory.traces
        return bool(traces and traces.eligibility.has_finite_variance is NO)

    @property
    def can_be_reweighted(self) -> bool:
        """Whether this algorithm has reweighted runs, whose variance is always finite."""
        return simulator.has_reweighted_runs(self.settings.algorithm)

    @cached_property
    def misses(self) -> dict[str, float] | None:
        """Of "theta", "C" and "b", those that miss the theory's by more than their errors allow.

        Each has the length of its miss. It is None where there is no check: under truncation, for
        a single run, or if the theory or the runs have no values.
        """
        if (theory := self._theory) is None or self.theta is None or self.theta_error is None:
            return None
        # Together, all the comparisons raise a false alarm in at most about one fit in a hundred.
        reach = quantile(self.settings.runs, 1 - (1 - CONFIDENCE) / (len(self.b) + 2))
        misses = {}
        if theory.theta is not None:
            offset, free = self.theta - theory.theta, theory.null_directions
            offset = offset - offset @ free.T @ free
            if (np.abs(offset) > reach * self.theta_error + _rounding(theory, "theta")).any():
                misses["theta"] = _length(offset)
        for name, runs in ("C", self.running_C), ("b", self.running_b):
            found = Estimate(runs[:, -1])
            miss = _length(found.mean - getattr(theory, name))
            if miss > reach * _length(found.standard_error) + _rounding(theory, name):
                misses[name] = miss
        return misses

    @property
    def is_settled(self) -> Answer:
        """NO if there are heavy tails or `misses`. The standard errors must then not be quoted."""
        if self.has_heavy_tails or self.misses:
            return NO
        return UNDECIDED if self.misses is None else YES

    def to_dict(self) -> dict[str, Any]:
        checks = {"settled": self.is_settled, "heavy_tails": self.has_heavy_tails}
        return super().to_dict() | plain(checks | {"misses": self.misses})


def _length(array: Floats) -> float:
    return float(np.hypot.reduce(array.ravel()))


def _rounding(theory: "Analysis", name: str) -> float:
    """In the runs' sums, and in the theory's own value."""
    bound = (theory.error_bounds or {}).get(name) or 0
    return _ROUNDING * _length(getattr(theory, name)) + bound


@with_status_line
def least_squares(
    problem: Problem,
    *,
    record: int | Collection[int] = 1,
    reweighted: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Fit:
    """Estimate C, b and m from the trajectories and traces that `simulate` has with this seed.

    Quote the standard errors only if the result `is_settled`.

    Args:
        problem, threads, progress: As for `simulate`.
        record: How many evenly spaced means to keep, or a list of steps. The last is always kept.
        reweighted: Whether to branch off those trajectories along the target policy. The estimates
            then have finite variance whatever the traces' tails. It is for ETD(λ), ETD(λ,β) and
            TD(λ). Without truncation, and up to 2¹⁸ outcomes × features, control variates then
            take out most of the noise.
        settings: Those of `simulate` that bear on the traces. With truncate="trace" the estimates
            are of C_K and b_K.

    >>> import etdtheory as etd
    >>> etd.least_squares(etd.load("five-state"), steps=1000, runs=4).C.shape
    (3, 3)
    >>> etd.least_squares(etd.load("two-state"), reweighted=True).C.round(1).tolist()
    [[-3.4]]
    """
    return Fit.of(problem, settings, record, reweighted, threads, progress)
