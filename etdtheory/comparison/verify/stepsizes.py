"""Runs at the stepsizes 4α, 2α and α, each for the same time on the ODE's clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import Estimate, quantile
from etdtheory.comparison.experiment import Experiment, part
from etdtheory.comparison.verify.forecast import Forecast
from etdtheory.result import Progress, plain
from etdtheory.simulator import Runs

RUNS = 32
MULTIPLES = (4, 2, 1)
COST = RUNS * sum(1 / multiple for multiple in MULTIPLES)
"""The steps of a whole ladder, for each step of one run on its finest rung."""

_NOISE, _SPREAD = 0.002, 0.02
"""What a ladder is sized for, as shares of the scale."""
_RECORDS = 180


@dataclass(frozen=True, eq=False)
class Rung:
    """The runs at one stepsize. Distances are shares of the claim's scale."""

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
        return float(np.sqrt(offsets.var(axis=(0, 1)).sum()))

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


@dataclass(frozen=True)
class Plan:
    stepsize: float
    steps: int
    """Both for the finest rung."""
    needed: float
    """The ODE time that a run should last."""

    @property
    def horizon(self) -> float:
        return self.stepsize * self.steps

    @property
    def total(self) -> int:
        return round(self.steps * COST)


def enough(noise: Forecast, scale: float, needed: float) -> float:
    """The budget at which the predicted noise is small, in the averages and in single iterates."""
    for_averages = (quantile(RUNS) * noise.standard_error(RUNS * 2 / 3) / scale / _NOISE) ** 2
    for_iterates = (noise.spread(needed) / scale / _SPREAD) ** 2
    return COST * max(for_averages, for_iterates)


def plan(experiment: Experiment, destination: Destination, needed: float, budget: float) -> Plan:
    """The smallest stepsizes with which the budget covers the time, if any sound ones do."""
    unit = 3 * MULTIPLES[0]
    steps = max(int(budget / COST) // unit, 1) * unit
    stepsize = min(needed / steps, experiment.largest_stepsize(destination) / MULTIPLES[0])
    return Plan(float(f"{stepsize:.2g}"), steps, needed)


def climb(
    experiment: Experiment, claim: Destination, scale: float, plan: Plan, progress: Progress | None
) -> tuple[Rung, ...]:
    """The rungs, from the coarsest to the finest."""
    rungs, done = [], 0.0
    for multiple in MULTIPLES:
        stepsize, steps = plan.stepsize * multiple, plan.steps // multiple
        share = RUNS / multiple / COST
        runs = experiment.run(
            stepsize=stepsize,
            steps=steps,
            runs=RUNS,
            burn_in=steps // 3,
            record=min(_RECORDS, steps),
            progress=part(progress, done, share),
        )
        averages, diverged = runs.average[~runs.diverged], int(runs.diverged.sum())
        rungs.append(Rung(claim, scale, averages, diverged, stepsize, steps, steps // 3, runs))
        done += share
    return tuple(rungs)
