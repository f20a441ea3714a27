"""The noise of updates with a truncated trace, measured on ordinary runs, for `advise`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import Answer
from etdtheory.comparison.doubts import AMPLE
from etdtheory.comparison.fit import least_squares
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.comparison.truncation.point import RestPoint
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.outcomes import Outcomes, feature_lengths
from etdtheory.theory.traces.moments import warm_up

_RUNS, _BURN_IN = 400, 500
LONGEST_WAIT = 2000
"""The runs measure a K only if a trace that large comes at least once in so many steps."""
_STEPS = 4 * LONGEST_WAIT


def mixes_in_time(analysis: Analysis) -> bool:
    """Whether the runs outlast the chain's memory. If not, they show only part of the noise."""
    return AMPLE * TimeScales(analysis).mixing <= _STEPS


@dataclass(frozen=True, eq=False)
class TruncatedNoise:
    """The traces are bounded, so the spread between runs' means gives the long-run covariance."""

    analysis: Analysis
    rest: RestPoint
    """It must have a point inside the ball."""
    seed: int

    @property
    def C(self) -> Floats:
        assert self.rest.C_K is not None
        return self.rest.C_K.mean

    @property
    def theta(self) -> Floats:
        assert self.rest.point is not None
        return self.rest.point

    @property
    def is_definite(self) -> Answer:
        return self.rest.is_definite

    @cached_property
    def _deviations(self) -> tuple[Floats, Floats]:
        """Of each run's C_K and b_K, scaled so that sums of their squares are per step."""
        fit = least_squares(
            self.analysis.problem, algorithm=self.analysis.algorithm, truncate="trace",
            K=self.rest.variant.K, steps=_STEPS + _BURN_IN, burn_in=_BURN_IN, runs=_RUNS,
            seed=self.seed,
        )  # fmt: skip
        unit = np.sqrt(_STEPS / (self.analysis.episode_factor or 1) / (_RUNS - 1))
        return (fit.running_C[:, -1] - fit.C) * unit, (fit.running_b[:, -1] - fit.b) * unit

    @property
    def V(self) -> Floats:
        updates = self._deviations[0] @ self.theta + self._deviations[1]
        return updates.T @ updates

    def from_offset(self, offset: Floats) -> Floats:
        updates = self._deviations[0] @ offset
        return updates.T @ updates

    def gain_squares(self, metric: Floats) -> Floats:
        A = self._deviations[0]
        return (A.mT @ metric @ A).sum(axis=0) + self.C.T @ metric @ self.C

    def ripple(self) -> float:
        """It is left out, as it matters only at stepsizes large enough to be tried on runs."""
        return 0.0

    @np.errstate(all="ignore")
    def jump_chance(self, size: float) -> float:
        """Runs' means do not show single steps, so e counts as a state's mean emphasis times φ."""
        analysis, problem = self.analysis, self.analysis.problem
        lengths, longest = feature_lengths(problem)
        traces = analysis.emphasis / analysis.stationary * lengths * longest
        traces = np.minimum(traces, self.rest.variant.bound(problem.n_features))
        return Outcomes(analysis).share_longer(traces, self.theta, size)

    def stray_visits(self) -> float:
        """From about the worst start."""
        return TimeScales(self.analysis).mixing / 2

    def warm_up(self) -> float:
        """That of the whole traces, which take longer to fill."""
        return 0.0 if self.analysis.weights.window is not None else warm_up(self.analysis.model)
