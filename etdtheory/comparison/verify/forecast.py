"""The noise that the theory predicts for runs near their attractor, under a small stepsize."""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import YES
from etdtheory.comparison.destination import Destination, transition_share
from etdtheory.comparison.experiment import Experiment
from etdtheory.errors import NoAnswer
from etdtheory.theory.variance.spread import covariances, long_run_covariance


@dataclass(frozen=True, eq=False)
class Forecast:
    covariance: Floats
    """Σ: single iterates have the covariance αΣ."""
    averaged: Floats
    """The mean of t iterates has this covariance, divided by t."""

    def spread(self, stepsize: float) -> float:
        """The root mean square distance of single iterates from their mean."""
        return float(np.sqrt(max(stepsize * np.trace(self.covariance), 0)))

    def standard_error(self, iterates: float) -> float:
        """Of the mean of so many iterates, over all runs."""
        return float(np.sqrt(max(np.trace(self.averaged), 0) / iterates))


def forecast(
    experiment: Experiment, destination: Destination, at: Floats | None = None
) -> Forecast | None:
    """From the noise of the updates at a point, by default the attractor.

    None where there is no formula: for infinite variance, truncation, or a direction that does
    not decay. On the sphere only the motion along it counts, as the rest is of a smaller order.
    """
    rest, variant = destination.main, experiment.variant
    if variant.truncate or rest.attracts is not YES or destination.barely_pulls:
        return None
    try:
        V = long_run_covariance(experiment.analysis, rest.point if at is None else at)
    except NoAnswer:
        return None
    V = V / transition_share(experiment.analysis)
    identity = np.eye(len(V))
    drift, span = destination.C - rest.multiplier * identity, destination.linearized(rest)[0]
    return Forecast(*covariances(drift, V + variant.perturbation**2 * identity, span))
