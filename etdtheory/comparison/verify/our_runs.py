"""The verdict on our own runs, at the stepsizes 4α, 2α and α for one time on the ODE's clock.

Either verdict needs runs that can be trusted: light tails, time to settle, noise that the theory
can predict, and the whole chain seen. A "no" then needs a miss that nothing else explains. A "yes"
needs runs that would have rejected a claim 10% off, and a claim that the theory does not refute.
Every distance here is a share of the destination's scale.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.comparison.doubts import Cause, sees_whole_chain
from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, TOLERANCE, quantile
from etdtheory.comparison.experiment import Meter
from etdtheory.comparison.verify.conclusion import (
    LEAST_FAULT,
    WIDEST_SPREAD,
    Conclusion,
    Fault,
    NoFault,
    Remedy,
)
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.comparison.verify.run_set import RUNS, TO_CERTAINTY, RunSet
from etdtheory.formatting import significant
from etdtheory.theory.radii import round_above

_MULTIPLES = (4, 2, 1)
_COST = RUNS * sum(1 / multiple for multiple in _MULTIPLES)
"""The steps of all three sets, for each step of one run at the smallest stepsize."""
_NOISE, _SPREAD = 0.002, 0.02
"""The noise and the spread that the first try is sized for."""
_RECORDS = 180


def judge(
    prediction: Prediction, spend_all: bool, meter: Meter
) -> tuple[tuple[RunSet, ...], Conclusion]:
    """Unless `spend_all`, first try the part of the budget that the predicted noise calls for."""
    destination, unit = prediction.destination, 3 * _MULTIPLES[0]
    largest = prediction.experiment.largest_stepsize(destination) / _MULTIPLES[0]
    budgets = [prediction.experiment.budget] if spend_all else _budgets(prediction)
    for budget in budgets:
        steps = max(int(budget / _COST) // unit, 1) * unit
        # The smallest stepsize with which the runs last long enough, if any sound one does.
        stepsize = significant(min(destination.settling_time / steps, largest), 2)
        share = budget / sum(budgets) * RUNS / _COST
        sets = tuple(
            run_set(prediction, stepsize * k, steps // k, meter.part(share / k)) for k in _MULTIPLES
        )
        rule = _Rule(sets, stepsize, steps, prediction)
        conclusion = rule.hopeless() or rule.unsettled() or rule.decided() or rule.imprecise()
        if conclusion.cause is NoFault.CLOSE:
            break
    return sets, conclusion


def _budgets(prediction: Prediction) -> list[float]:
    noise, destination = prediction.cheap_forecast, prediction.destination
    most = prediction.experiment.budget
    first = most / 8
    if noise is not None:
        error = quantile(RUNS) * noise.standard_error(RUNS * 2 / 3) / destination.scale
        spread = noise.spread(destination.settling_time) / destination.scale
        # The ratio is capped, as its square may be no float.
        ratio = min(max(error / _NOISE, spread / _SPREAD), most)
        first = max(_COST * ratio**2, most / 64)
    if prediction.obstacle:  # These runs are only there to be looked at.
        return [first]
    return [first, most] if first <= most / 2 else [most]


def run_set(prediction: Prediction, stepsize: float, steps: int, meter: Meter) -> RunSet:
    """Make one set of runs, and leave the first third of each out of its average."""
    experiment, burn_in, scale = prediction.experiment, steps // 3, prediction.destination.scale
    learner = experiment.learner(stepsize, steps, RUNS, burn_in)
    (runs,) = experiment.run(learner, record=min(_RECORDS, steps), progress=meter)
    averages, diverged = runs.average[~runs.diverged], int(runs.diverged.sum())
    noise = prediction.cheap_forecast
    predicted = None if noise is None else noise.spread(stepsize) / scale
    return RunSet(
        prediction.claim, scale, averages, diverged, stepsize, steps, burn_in, runs, predicted
    )


@dataclass(frozen=True, eq=False)
class _Rule:
    """docs/methods/verify.md uses the same terms. `stepsize` and `steps` are the last set's."""

    sets: tuple[RunSet, ...]
    stepsize: float
    steps: int
    prediction: Prediction

    @property
    def finest(self) -> RunSet:
        return self.sets[-1]

    @cached_property
    def drift(self) -> float:
        """How far the mean moves with the stepsize: about three times the finest set's bias."""
        finest = self.finest.offset.mean
        return max(float(np.linalg.norm(each.offset.mean - finest)) for each in self.sets[:-1])

    @cached_property
    def lag(self) -> float:
        """What the mean ODE has left of the start, over the part of a run that is averaged."""
        destination, time = self.prediction.destination, self.stepsize * self.steps
        return destination.lag(time / 3, time) / destination.scale

    @property
    def known(self) -> float:
        """The errors that are known beforehand."""
        return self.lag + self.prediction.uncertainty

    @property
    def spread(self) -> float:
        return self.finest.spread or 0.0

    def allowance(self, noise: float) -> float:
        return noise + 2 * self.drift + TO_CERTAINTY * self.known + LEAST_FAULT

    @cached_property
    def noise(self) -> float:
        far = self.finest.miss > self.allowance(self.finest.offset.margin(CERTAINTY))
        return self.prediction.noise(self.finest, where_they_are=far)

    def hopeless(self) -> Conclusion | None:
        prediction, destination = self.prediction, self.prediction.destination
        if any(each.diverged for each in self.sets):
            return Conclusion(Cause.DIVERGED)
        moved = np.abs(self.finest.averages - destination.start).max() > 1e-12 * destination.scale
        if not moved and self.finest.miss <= TOLERANCE:
            return Conclusion(Cause.STARTED_AT_LIMIT)
        if prediction.obstacle:
            return Conclusion(prediction.obstacle)
        # Of a truncated variant's rest points, only one was looked for.
        truncated = prediction.experiment.variant.truncate
        if prediction.refutes_claim and truncated and not destination.is_only_one:
            return Conclusion(Cause.OTHER_REST_POINTS)
        return None

    def unsettled(self) -> Conclusion | None:
        destination = self.prediction.destination
        needed, lasted = (
            destination.settling_time,
            self.stepsize * self.steps / destination.settling_time,
        )
        if lasted < 1 / 2 and self.prediction.comes_to_rest:
            noise = self.prediction.noise(self.finest) if self.prediction.cheap_forecast else 0
            # Runs this short do not show the stepsize's bias yet, so allow for a smaller one.
            steps = max(4 * needed / self.stepsize, *self._steps_to_remove(noise).values())
            return Conclusion(Cause.SLOW_DIRECTION, {"lasted": lasted}, _budget(steps))
        if lasted < 1 / 2 or self.lag > LEAST_FAULT:
            return Conclusion(Cause.NO_APPROACH, {"lag": self.lag})
        return None

    def decided(self) -> Conclusion | None:
        finest, prediction, miss = self.finest, self.prediction, self.finest.miss
        if not np.isfinite(self.noise):
            return Conclusion(Cause.UNPREDICTED_NOISE)
        allowance = self.allowance(self.noise)
        if (
            miss > allowance
            and not prediction.destination.is_only_one
            and not prediction.refutes_claim
        ):
            return Conclusion(Cause.OTHER_REST_POINTS)
        bias = self.drift / (_MULTIPLES[0] - 1)
        close = (
            miss + prediction.noise(finest, CONFIDENCE) + bias + self.known <= TOLERANCE
            and self._explained
            and allowance <= 2 * TOLERANCE
            and prediction.allows_claim
        )
        if self.spread > WIDEST_SPREAD or not (close or miss > allowance):
            return None
        if not (close or prediction.refutes_claim or self._bias_is_fading):
            return None
        if not sees_whole_chain(prediction.experiment, self.steps, finest.burn_in, RUNS):
            return Conclusion(Cause.UNSEEN_STATES)
        shares = {"noise": self.noise, "drift": self.drift}
        return Conclusion(NoFault.CLOSE if close else Fault.FAR, shares)

    @property
    def _bias_is_fading(self) -> bool:
        """Whether twice the drift covers all the moves that smaller stepsizes have yet to make.

        It does if each halving moves the mean by at most 0.8 of what the one before it did.
        """
        means = [each.offset.mean for each in self.sets]
        earlier, last = np.linalg.norm(np.diff(means, axis=0), axis=1)
        return bool(last <= max(0.8 * earlier, self.noise))

    @property
    def _explained(self) -> bool:
        return self.finest.miss <= self.noise + 2 * self.drift + self.known + 1e-3

    def imprecise(self) -> Conclusion:
        """Name the cause that takes the most steps to remove."""
        steps = self._steps_to_remove(self.noise)
        cause = max(steps, key=steps.__getitem__)
        if self.finest.miss > self.allowance(self.noise) and self.spread <= WIDEST_SPREAD:
            cause = Cause.STEPSIZE_BIAS  # It has not begun to fade, or this would be a "no".
        elif steps[cause] < self.steps:  # No error is left that more steps should remove.
            return Conclusion(NoFault.SMALL_MISS)
        unmet = (
            self.noise > 3 * self.finest.offset.margin(CERTAINTY) and self.spread <= WIDEST_SPREAD
        )
        if unmet and cause in (Cause.NOISE, Cause.SCATTER):
            cause = Cause.RARE_EVENTS
        shares = {"drift": self.drift, "spread": self.spread, "known": self.known}
        return Conclusion(cause, shares, _budget(max(*steps.values(), 2 * self.steps)))

    def _steps_to_remove(self, noise: float) -> dict[Cause, float]:
        """How long the finest runs must be for each source of error to leave room for a verdict."""
        prediction, steps = self.prediction, self.steps
        room = (
            (prediction.claim_error - LEAST_FAULT) / 6 if prediction.refutes_claim else LEAST_FAULT
        )
        spread = max(self.spread, self.finest.predicted_spread or 0)
        # A smaller stepsize takes that many more steps to settle.
        settling = prediction.destination.settling_time / self.stepsize
        with np.errstate(over="ignore"):
            return {
                Cause.NOISE: steps * np.square(noise / room),
                Cause.STEPSIZE_BIAS: settling * 3 * self.drift / room,
                Cause.SCATTER: settling * np.square(1.25 * spread / WIDEST_SPREAD),
                Cause.UNCERTAIN_LIMIT: steps * np.square(2 * prediction.uncertainty / room),
            }


def _budget(steps: float) -> Remedy:
    return {"budget": round_above(float(_COST * steps))}
