"""What the theory knows about a comparison before any run is made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import UNDECIDED, YES
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE, quantile
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.verify.finding import Cause
from etdtheory.comparison.verify.forecast import Forecast, forecast
from etdtheory.comparison.verify.run_set import RunSet

GAP = 0.02
"""The least miss, beyond all allowances, that counts as a fault."""
_CHEAP = 2_000_000
"""With more work, about states × features, noise is predicted only if the verdict depends on it."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Every distance here is a share of the destination's scale."""

    experiment: Experiment
    destination: Destination
    expect: Floats | None

    @cached_property
    def claim(self) -> Destination:
        """What the runs are measured from."""
        return self.destination.claimed(self.expect)

    @property
    def uncertainty(self) -> float:
        """Of the theory's own limit."""
        return self.destination.uncertainty / self.destination.scale

    @cached_property
    def claim_error(self) -> float:
        """How far the expected point is from the theory's limit."""
        if self.expect is None:
            return 0.0
        return float(np.linalg.norm(self.destination.offsets(self.expect) / self.destination.scale))

    @property
    def refutes_claim(self) -> bool:
        return self.claim_error - self.uncertainty > GAP

    @property
    def allows_claim(self) -> bool:
        """Without this no runs can agree: they may have settled at the wrong place too."""
        return not self.refutes_claim and self.claim_error + self.uncertainty <= TOLERANCE

    @property
    def obstacle(self) -> Cause | None:
        """Why runs of no length could place the limit, for a claim or against it."""
        traces = self.experiment.analysis.traces
        assert traces is not None
        finite = traces.eligibility.has_finite_variance
        if finite is not YES and not self.experiment.variant.truncate:
            return Cause.HEAVY_TAILS
        return Cause.UNDECIDED_STABILITY if self.destination.main.attracts is UNDECIDED else None

    @cached_property
    def forecast(self) -> Forecast | None:
        return forecast(self.experiment, self.destination)

    @property
    def cheap_forecast(self) -> Forecast | None:
        problem = self.experiment.analysis.problem
        n = problem.n_features
        return self.forecast if n * max(problem.n_states, n**2 / 20) <= _CHEAP else None

    def noise(
        self, runs: RunSet, confidence: float = CERTAINTY, where_they_are: bool = False
    ) -> float:
        """The margin of the runs' mean: as observed or as predicted, whichever is wider.

        The prediction also counts the rare events that no run has met. They can matter at the
        limit, or at the place where the runs are stuck for want of them. A truncated variant has
        no prediction, and there `uncertainty` allows for such events. The theory's limit counts
        them too, so runs that are seen to land on it need no prediction either.
        """
        observed, count = runs.offset.margin(confidence), len(runs.averages)
        if runs.steps is None or self.experiment.variant.truncate:
            return observed
        forecasts = [self.forecast]
        if where_they_are:
            forecasts += [forecast(self.experiment, self.destination, runs.average.mean)]
        if not all(forecasts):
            miss = np.linalg.norm(self.destination.offsets(runs.averages).mean(axis=0)) / runs.scale
            return observed if miss + self.uncertainty <= GAP else np.inf
        iterates = count * (runs.steps - runs.burn_in)
        error = max(each.standard_error(iterates) for each in forecasts if each)
        return max(observed, quantile(count, confidence) * error / runs.scale)
