"""The verdict on our own runs. Every distance here is a share of the destination's scale.

Either verdict needs runs that can be trusted: light tails, time to settle, noise that the theory
can predict, and the whole chain seen. A "no" then needs a miss that nothing else explains. A "yes"
needs runs that would have rejected a claim 10% off, and a claim that the theory does not refute.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, TOLERANCE, quantile
from etdtheory.comparison.verify.evidence import GAP, Evidence
from etdtheory.comparison.verify.finding import Cause, Finding
from etdtheory.comparison.verify.run_set import RUNS, RunSet
from etdtheory.comparison.verify.stepsizes import COST, MULTIPLES, Sizing
from etdtheory.theory.radii import round_above

CALM = 0.25
"""With iterates spread wider than this, the bias need not fall in step with the stepsize."""
WIDER = quantile(RUNS, CERTAINTY) / quantile(RUNS)
"""For a "no", on the uncertainty of the limit point."""


def judge(sets: tuple[RunSet, ...], sizing: Sizing, evidence: Evidence) -> Finding:
    destination = evidence.destination
    if any(each.diverged for each in sets):
        return Finding(Cause.DIVERGED)
    never_moved = np.abs(sets[-1].averages - destination.start).max() <= 1e-12 * destination.scale
    if never_moved and sets[-1].miss <= TOLERANCE:
        return Finding(Cause.STARTED_AT_LIMIT)
    if evidence.obstacle:
        return Finding(evidence.obstacle)
    if evidence.refutes_claim and evidence.experiment.variant.truncate and not destination.sole:
        return Finding(Cause.OTHER_REST_POINTS)  # Only one of them was looked for.
    comparison = _Comparison(sets, sizing, evidence)
    return comparison.unsettled() or comparison.decided() or comparison.imprecise()


@dataclass(frozen=True, eq=False)
class _Comparison:
    sets: tuple[RunSet, ...]
    sizing: Sizing
    evidence: Evidence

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
        destination, time = self.evidence.destination, self.sizing.time
        return destination.lag(time / 3, time) / destination.scale

    @property
    def known(self) -> float:
        return self.lag + self.evidence.uncertainty

    @property
    def spread(self) -> float:
        return self.finest.spread or 0.0

    def allowance(self, noise: float) -> float:
        return noise + 2 * self.drift + WIDER * self.known + GAP

    @cached_property
    def noise(self) -> float:
        far = self.finest.miss > self.allowance(self.finest.offset.margin(CERTAINTY))
        return self.evidence.noise(self.finest, where_they_are=far)

    def unsettled(self) -> Finding | None:
        destination = self.evidence.destination
        needed, lasted = destination.settling_time, self.sizing.time / destination.settling_time
        if lasted < 1 / 2 and (
            destination.barely_pulls
            or destination.lag(needed / 3, needed) <= GAP * destination.scale
        ):
            noise = self.evidence.noise(self.finest) if self.evidence.cheap_forecast else 0
            # Runs this short do not show the stepsize's bias yet, so allow for a smaller one.
            steps = max(4 * needed / self.sizing.stepsize, *self._steps_to_remove(noise).values())
            return Finding(Cause.SLOW_DIRECTION, {"lasted": lasted}, _budget(steps))
        if lasted < 1 / 2 or self.lag > GAP:
            return Finding(Cause.NO_APPROACH, {"lag": self.lag})
        return None

    def decided(self) -> Finding | None:
        finest, evidence, miss = self.finest, self.evidence, self.finest.miss
        if not np.isfinite(self.noise):
            return Finding(Cause.UNPREDICTED_NOISE)
        allowance = self.allowance(self.noise)
        if miss > allowance and not evidence.destination.sole and not evidence.refutes_claim:
            return Finding(Cause.OTHER_REST_POINTS)
        bias = self.drift / (MULTIPLES[0] - 1)
        close = (
            miss + evidence.noise(finest, CONFIDENCE) + bias + self.known <= TOLERANCE
            and self._explained
            and allowance <= 2 * TOLERANCE
            and evidence.allows_claim
        )
        if self.spread > CALM or not (close or miss > allowance):
            return None
        if not evidence.experiment.covers(self.sizing.steps, finest.burn_in, RUNS):
            return Finding(Cause.UNSEEN_STATES)
        shares = {"noise": self.noise, "drift": self.drift}
        return Finding(Cause.CLOSE if close else Cause.FAR, shares)

    @property
    def _explained(self) -> bool:
        return self.finest.miss <= self.noise + 2 * self.drift + self.known + 1e-3

    def imprecise(self) -> Finding:
        """Name the cause that takes the most steps to remove."""
        steps = self._steps_to_remove(self.noise)
        cause = max(steps, key=steps.__getitem__)
        if steps[cause] < self.sizing.steps:  # No error is left that more steps should remove.
            return Finding(Cause.SMALL_MISS)
        unmet = self.noise > 3 * self.finest.offset.margin(CERTAINTY) and self.spread <= CALM
        if unmet and cause in (Cause.NOISE, Cause.SCATTER):
            cause = Cause.RARE_EVENTS
        shares = {"drift": self.drift, "spread": self.spread, "known": self.known}
        return Finding(cause, shares, _budget(max(*steps.values(), 2 * self.sizing.steps)))

    def _steps_to_remove(self, noise: float) -> dict[Cause, float]:
        """How long the finest runs must be for each source of error to leave room for a verdict."""
        evidence, steps = self.evidence, self.sizing.steps
        room = (evidence.claim_error - GAP) / 6 if evidence.refutes_claim else GAP
        spread = max(self.spread, self.finest.predicted_spread or 0)
        # A smaller stepsize takes that many more steps to settle.
        settling = evidence.destination.settling_time / self.sizing.stepsize
        with np.errstate(over="ignore"):
            return {
                Cause.NOISE: steps * np.square(noise / room),
                Cause.STEPSIZE_BIAS: settling * 3 * self.drift / room,
                Cause.SCATTER: settling * np.square(1.25 * spread / CALM),
                Cause.UNCERTAIN_LIMIT: steps * np.square(2 * evidence.uncertainty / room),
            }


def _budget(steps: float) -> dict[str, float]:
    return {"budget": round_above(float(COST * steps))}
