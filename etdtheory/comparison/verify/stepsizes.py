"""Our runs at the stepsizes 4α, 2α and α, each for the same time on the ODE's clock."""

from dataclasses import dataclass

from etdtheory.comparison.estimates import quantile
from etdtheory.comparison.experiment import part
from etdtheory.comparison.verify.evidence import Evidence
from etdtheory.comparison.verify.run_set import RUNS, RunSet
from etdtheory.result import Progress

MULTIPLES = (4, 2, 1)
COST = RUNS * sum(1 / multiple for multiple in MULTIPLES)
"""The steps of all three sets, for each step of one run at the smallest stepsize."""

_NOISE, _SPREAD = 0.002, 0.02
"""What the first budget is sized for, as shares of the scale."""
_RECORDS = 180


@dataclass(frozen=True)
class Sizing:
    """The smallest of the stepsizes, and the length of a run at it."""

    stepsize: float
    steps: int

    @staticmethod
    def within(budget: float, evidence: Evidence) -> "Sizing":
        """The smallest stepsizes with which the runs last long enough, if any sound ones do."""
        destination, unit = evidence.destination, 3 * MULTIPLES[0]
        steps = max(int(budget / COST) // unit, 1) * unit
        largest = evidence.experiment.largest_stepsize(destination) / MULTIPLES[0]
        return Sizing(float(f"{min(destination.settling_time / steps, largest):.2g}"), steps)

    @property
    def time(self) -> float:
        return self.stepsize * self.steps


def budgets(evidence: Evidence, most: float) -> list[float]:
    """What the predicted noise calls for, and then the most, in case that does not agree."""
    noise, destination = evidence.cheap_forecast, evidence.destination
    first = most / 8
    if noise is not None:
        error = quantile(RUNS) * noise.standard_error(RUNS * 2 / 3) / destination.scale
        spread = noise.spread(destination.settling_time) / destination.scale
        # Capped, as the square of a ratio may be no float.
        ratio = min(max(error / _NOISE, spread / _SPREAD), most)
        first = max(COST * ratio**2, most / 64)
    if evidence.obstacle:  # These runs are only there to be looked at.
        return [first]
    return [first, most] if first <= most / 2 else [most]


def run(evidence: Evidence, sizing: Sizing, progress: Progress | None) -> tuple[RunSet, ...]:
    """From the largest stepsize to the smallest."""
    sets, done = [], 0.0
    for multiple in MULTIPLES:
        share = RUNS / multiple / COST
        stepsize, steps = sizing.stepsize * multiple, sizing.steps // multiple
        sets.append(run_one(evidence, stepsize, steps, part(progress, done, share)))
        done += share
    return tuple(sets)


def run_one(
    evidence: Evidence, stepsize: float, steps: int, progress: Progress | None = None
) -> RunSet:
    """The first third of each run is left out of its average."""
    burn_in, scale, noise = steps // 3, evidence.destination.scale, evidence.cheap_forecast
    runs = evidence.experiment.run(
        stepsize=stepsize,
        steps=steps,
        runs=RUNS,
        burn_in=burn_in,
        record=min(_RECORDS, steps),
        progress=progress,
    )
    averages, diverged = runs.average[~runs.diverged], int(runs.diverged.sum())
    predicted = None if noise is None else noise.spread(stepsize) / scale
    return RunSet(
        evidence.claim, scale, averages, diverged, stepsize, steps, burn_in, runs, predicted
    )
