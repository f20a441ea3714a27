"""Independent runs of one setting, ours or a user's, measured from a claimed limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import TOLERANCE, Estimate
from etdtheory.result import plain
from etdtheory.simulator import Runs

RUNS = 32
"""In each set of ours."""


@dataclass(frozen=True, eq=False)
class RunSet:
    """Distances are shares of `scale`."""

    claim: Destination
    scale: float
    averages: Floats
    """Each run's averaged iterate, with no row for a run that diverged."""
    diverged: int = 0
    stepsize: float | str | None = None
    steps: int | None = None
    burn_in: int = 0
    runs: Runs | None = None
    """None for a user's own."""
    predicted_spread: float | None = None

    @cached_property
    def average(self) -> Estimate:
        return Estimate(self.averages)

    @cached_property
    def offset(self) -> Estimate:
        return Estimate(self.claim.offsets(self.averages) / self.scale)

    @property
    def miss(self) -> float:
        """Of the mean over runs."""
        return float(np.linalg.norm(self.offset.mean))

    @property
    def scatter(self) -> float:
        """The root mean square distance of the runs' averages from their mean."""
        return float(np.sqrt(self.offset.samples.var(axis=0).sum()))

    @property
    def on_sphere(self) -> bool:
        """Whether there are runs, and every one averages close to the surface of the ball."""
        lengths = np.linalg.norm(self.averages, axis=1) / self.claim.radius
        return bool(len(lengths) and (abs(lengths - 1) <= TOLERANCE).all())

    @cached_property
    def iterates(self) -> Floats:
        """The recorded iterates after the burn-in, as runs × records × n."""
        assert self.runs is not None
        return self.runs.theta[~self.runs.diverged][:, self.runs.steps >= self.burn_in]

    @cached_property
    def spread(self) -> float | None:
        """The root mean square distance of single iterates from their mean."""
        if self.runs is None:
            return None
        offsets = self.claim.offsets(self.iterates) / self.scale
        # Shifted first, or a claim that is very far off would leave rounding in place of 0.
        return float(np.sqrt((offsets - offsets[0, 0]).var(axis=(0, 1)).sum()))

    def to_dict(self) -> dict[str, Any]:
        record = {
            "stepsize": self.stepsize,
            "steps": self.steps,
            "burn_in": self.burn_in,
            "runs": len(self.averages) + self.diverged,
            "diverged": self.diverged,
            "predicted_spread": self.predicted_spread,
        }
        measured = dict.fromkeys(("mean", "standard_error", "margins", "miss", "noise", "spread"))
        if len(self.averages):
            measured = {
                **self.average.to_dict(),
                "miss": self.miss,
                "noise": self.offset.margin(),
                "spread": self.spread,
            }
        return plain(record | measured)
