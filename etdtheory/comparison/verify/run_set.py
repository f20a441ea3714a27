"""Independent runs of one setting, ours or a user's, measured from a claimed limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE, Estimate, quantile, scatter
from etdtheory.result import Record
from etdtheory.simulator import Runs

RUNS = 32
"""The number in each set of ours."""
TO_CERTAINTY = quantile(RUNS, CERTAINTY) / quantile(RUNS)
"""This widens the limit's own 99% margin to the confidence that a "no" needs."""


@dataclass(frozen=True, eq=False)
class RunSet(Record):
    """The runs at one stepsize. `average` estimates their mean, and distances are in `scale`s.

    In the JSON, `mean` is that of the averaged iterates, with its `standard_error` and its 99%
    `margins`. `noise` is the radius of its 99% confidence ball.
    """

    json_keys = "stepsize steps burn_in runs=count diverged predicted_spread *_measured"

    claim: Destination
    scale: float
    averages: Floats
    """Each run's averaged iterate, with no row for a run that diverged."""
    diverged: int = 0
    stepsize: float | str | None = None
    steps: int | None = None
    burn_in: int = 0
    runs: Runs | None = None
    """The records of our runs. A user's have none."""
    predicted_spread: float | None = None

    @property
    def count(self) -> int:
        return len(self.averages) + self.diverged

    @cached_property
    def average(self) -> Estimate:
        return Estimate(self.averages)

    @cached_property
    def offset(self) -> Estimate:
        return Estimate(self.claim.offsets(self.averages) / self.scale)

    @property
    def miss(self) -> float:
        """How far the mean over runs is from the claim."""
        return float(np.linalg.norm(self.offset.mean))

    @property
    def scatter(self) -> float:
        """The root mean square distance of the runs' averages from their mean."""
        return scatter(self.offset.samples)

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

    @property
    def iterates_miss(self) -> float:
        """The root mean square distance of single iterates from the claim."""
        return float(np.sqrt(np.mean(self.claim.distance(self.iterates) ** 2))) / self.scale

    @property
    def _measured(self) -> dict[str, object]:
        if not len(self.averages):
            return dict.fromkeys(("mean", "standard_error", "margins", "miss", "noise", "spread"))
        misses = {"miss": self.miss, "noise": self.offset.margin(), "spread": self.spread}
        return self.average.to_dict() | misses
