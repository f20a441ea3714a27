"""What the theory knows about a comparison before any run is made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import UNDECIDED, YES
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.doubts import Cause, finite_update_variance
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE, quantile
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.truncation.region import unmet_events
from etdtheory.comparison.verify.conclusion import LEAST_FAULT
from etdtheory.comparison.verify.run_set import RunSet
from etdtheory.errors import NoAnswer
from etdtheory.theory.variance.spread import covariances, long_run_covariance

_CHEAP = 2_000_000
"""With more work, about states × features, noise is predicted only if the verdict depends on it."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """The noise that the theory predicts for runs near their limit, under a small stepsize."""

    covariance: Floats
    """Σ: single iterates have the covariance αΣ."""
    averaged: Floats
    """The mean of t iterates has this covariance, divided by t."""

    def spread(self, stepsize: float) -> float:
        """The root mean square distance of single iterates from their mean."""
        return float(np.sqrt(max(stepsize * np.trace(self.covariance), 0)))

    def standard_error(self, iterates: float) -> float:
        """The standard error of the mean of so many iterates, over all runs."""
        return float(np.sqrt(max(np.trace(self.averaged), 0) / iterates))


@dataclass(frozen=True, eq=False)
class Prediction:
    """Every distance here is a share of the destination's scale."""

    experiment: Experiment
    destination: Destination
    expect: Floats | None = None

    @cached_property
    def claim(self) -> Destination:
        """What the runs are measured from."""
        return self.destination.claimed(self.expect)

    @property
    def uncertainty(self) -> float:
        """How far off the theory's own limit may be."""
        return self.destination.uncertainty / self.destination.scale

    @cached_property
    def claim_error(self) -> float:
        """How far the expected point is from the theory's limit."""
        if self.expect is None:
            return 0.0
        return float(np.linalg.norm(self.destination.offsets(self.expect) / self.destination.scale))

    @property
    def refutes_claim(self) -> bool:
        return self.claim_error - self.uncertainty > LEAST_FAULT

    @property
    def allows_claim(self) -> bool:
        """Without this no runs can agree: they may have settled at the wrong place too."""
        return not self.refutes_claim and self.claim_error + self.uncertainty <= TOLERANCE

    @property
    def obstacle(self) -> Cause | None:
        """Why runs of no length could place the limit, for a claim or against it."""
        experiment = self.experiment
        if (
            finite_update_variance(experiment.analysis) is not YES
            and not experiment.variant.truncate
        ):
            return Cause.HEAVY_TAILS
        return Cause.UNDECIDED_STABILITY if self.destination.main.attracts is UNDECIDED else None

    @property
    def comes_to_rest(self) -> bool:
        """Whether the mean path from the start ends at an attractor, as far as floats can tell."""
        destination, experiment = self.destination, self.experiment
        # With a definite C every path does, however slow its way to a rest point on the sphere.
        definite = experiment.analysis.answers.definite_on_span is YES
        if destination.barely_pulls or (definite and not experiment.variant.truncate):
            return True
        time = destination.settling_time
        return destination.lag(time / 3, time) <= LEAST_FAULT * destination.scale

    def forecast_at(self, theta: Floats) -> Forecast | None:
        """Predict from the noise of the updates at this θ.

        There is no formula for infinite variance, truncation, a window, or a direction that does
        not decay. On the sphere only the motion along it counts, as the rest is of a smaller order.
        """
        destination, rest, variant = (
            self.destination,
            self.destination.main,
            self.experiment.variant,
        )
        if variant.truncate or rest.attracts is not YES or destination.barely_pulls:
            return None
        analysis, identity = self.experiment.analysis, np.eye(len(theta))
        try:
            V = long_run_covariance(analysis, theta) / transition_share(analysis)
        except NoAnswer:
            return None
        drift, span = destination.C - rest.multiplier * identity, destination.linearized(rest)[0]
        return Forecast(*covariances(drift, V + variant.perturbation**2 * identity, span))

    @cached_property
    def forecast(self) -> Forecast | None:
        return self.forecast_at(self.destination.main.point)

    @property
    def cheap_forecast(self) -> Forecast | None:
        problem = self.experiment.problem
        n = problem.n_features
        return self.forecast if n * max(problem.n_states, n**2 / 20) <= _CHEAP else None

    def noise(
        self, runs: RunSet, confidence: float = CERTAINTY, where_they_are: bool = False
    ) -> float:
        """The margin of the runs' mean: as observed or as predicted, whichever is wider.

        The prediction also counts the rare events that no run has met. They can matter at the
        limit, or at the place where the runs are stuck for want of them. A truncated variant has
        no prediction, but a bound on such events. The theory's limit counts them too, so runs that
        are seen to land on it need no prediction either.
        """
        observed, count = runs.offset.margin(confidence), len(runs.averages)
        if runs.steps is None:
            return observed
        if self.experiment.variant.truncate:
            return observed + self._unmet(runs, runs.steps) * quantile(
                count, confidence
            ) / quantile(count)
        forecasts = [self.forecast]
        if where_they_are:
            forecasts += [self.forecast_at(runs.average.mean)]
        if not all(forecasts):
            miss = np.linalg.norm(self.destination.offsets(runs.averages).mean(axis=0)) / runs.scale
            return observed if miss + self.uncertainty <= LEAST_FAULT else np.inf
        iterates = count * (runs.steps - runs.burn_in)
        error = max(each.standard_error(iterates) for each in forecasts if each)
        return max(observed, quantile(count, confidence) * error / runs.scale)

    def _unmet(self, runs: RunSet, steps: int) -> float:
        """How far from their rest point truncated runs could be, for want of rare events."""
        destination, rest = self.destination, self.destination.main
        sample = self.experiment.traces(steps, len(runs.averages), runs.burn_in)
        width = destination.scale
        unmet = unmet_events(self.experiment, rest.point, width, sample, sample, ordinary=True)
        pulls = np.linalg.svd(destination.linearized(rest)[1], compute_uv=False)
        # On the sphere, they could also be what holds the runs there.
        pull = pulls.min(initial=rest.multiplier or np.inf) * transition_share(
            self.experiment.analysis
        )
        if unmet.slope >= pull:  # Then the runs could be anywhere in the ball.
            return 2 * destination.radius / destination.scale
        return float(unmet.update / (pull - unmet.slope) / destination.scale)
