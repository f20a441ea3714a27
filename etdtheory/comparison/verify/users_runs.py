"""The verdict on averaged iterates that a user's own code made.

First they are held against our learner, which can give a "no". Then they are held against the
limit, which can give a "yes". Every distance here is a share of the destination's scale.
"""

import math
from dataclasses import replace

import numpy as np

from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE
from etdtheory.comparison.experiment import OVERFLOWING, Meter
from etdtheory.comparison.verify import any_settings, same_settings
from etdtheory.comparison.verify.conclusion import (
    LEAST_FAULT,
    WIDEST_SPREAD,
    Conclusion,
    Fault,
    NoFault,
    Remedy,
)
from etdtheory.comparison.verify.given import GivenRuns
from etdtheory.comparison.verify.our_runs import run_set
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.comparison.verify.run_set import RUNS, RunSet
from etdtheory.formatting import significant
from etdtheory.theory.radii import round_above

FEWEST = 5
_TOO_NEAR = 2 * TOLERANCE
"""From a start this near to the limit, a learner need hardly move to pass."""
_LIKE_OURS = NoFault.MATCHES_OURS, NoFault.OURS_MISS_TOO, NoFault.COULD_BE_CORRECT
"""Only runs of which one of these is found go on to be held against the limit."""


def judge(
    given: GivenRuns, prediction: Prediction, meter: Meter
) -> tuple[tuple[RunSet], Conclusion]:
    finite, stepsize = (np.abs(given.averages) < OVERFLOWING).all(axis=1), given.stepsize
    written = stepsize and (float(stepsize) if isinstance(stepsize, float) else str(stepsize))
    made = written or None, given.steps, given.burn_in
    scale = prediction.destination.scale
    theirs = RunSet(prediction.claim, scale, given.averages[finite], int((~finite).sum()), *made)
    return (theirs,), _against_claim(theirs, given, prediction, meter)


def _against_claim(
    theirs: RunSet, given: GivenRuns, prediction: Prediction, meter: Meter
) -> Conclusion:
    if theirs.diverged:
        return Conclusion(Cause.DIVERGED)
    if len(theirs.averages) < FEWEST:
        return Conclusion(Cause.TOO_FEW_RUNS)
    # An average of points in a ball lies in it, whatever the tails and the settings.
    longest = np.linalg.norm(theirs.averages, axis=1).max()
    if given.radius_stated and longest > (1 + TOLERANCE) * prediction.destination.radius:
        return Conclusion(Fault.OUTSIDE_BALL)
    # With the user's seed, runs from our own simulator would be compared with themselves.
    theory = Prediction(prediction.experiment.independent(), prediction.destination)
    conclusion = _against_theory(replace(theirs, claim=theory.claim), given, theory, meter)
    if conclusion.cause is NoFault.CLOSE and not (
        prediction.allows_claim and _is_close(theirs, prediction)
    ):
        far = theirs.miss - theirs.offset.margin(CERTAINTY) > TOLERANCE and prediction.refutes_claim
        return Conclusion(Fault.FAR_FROM_CLAIM if far else NoFault.SMALL_MISS)
    return conclusion


def _against_theory(
    theirs: RunSet, given: GivenRuns, theory: Prediction, meter: Meter
) -> Conclusion:
    budget = theory.experiment.budget
    if repeats := same_settings.affordable_repeats(given, budget):
        likeness = same_settings.compare(given, repeats, theory, meter.part(1 / 2))
    else:
        likeness = any_settings.compare(theirs, given, theory, meter.part(1 / 2))
    if likeness.cause not in _LIKE_OURS:
        return likeness

    destination = theory.destination
    close = _is_close(theirs, theory)
    if close and destination.distance(destination.start) <= _TOO_NEAR * theirs.scale:
        return Conclusion(Cause.STARTED_AT_LIMIT)
    # Only the comparison with repeats of ours could have shown a fault despite heavy tails.
    if theory.obstacle and not (theory.obstacle is Cause.HEAVY_TAILS and repeats):
        return Conclusion(theory.obstacle)
    # Only repeats of ours can vouch for a wide scatter, or for a miss that is no noise.
    farthest = np.linalg.norm(theirs.offset.samples, axis=1).max()
    biased = theirs.miss - theirs.offset.margin() - theory.uncertainty > LEAST_FAULT
    if close and (
        repeats or (theirs.scatter <= TOLERANCE and farthest <= WIDEST_SPREAD and not biased)
    ):
        return Conclusion(NoFault.CLOSE, likeness.shares)
    if theory.uncertainty > LEAST_FAULT:
        more = round_above(budget * (2 * theory.uncertainty / LEAST_FAULT) ** 2)
        return Conclusion(Cause.UNCERTAIN_LIMIT, {"known": theory.uncertainty}, {"budget": more})

    cause = likeness.cause
    if cause is not NoFault.MATCHES_OURS and theirs.miss <= max(
        theirs.offset.margin(CERTAINTY), LEAST_FAULT
    ):
        cause = Cause.NOISE
    remedy = _settings_that_agree(theory, meter.part(1 / 2))
    if given.stepsize is not None and given.steps is not None and not repeats:
        remedy["budget"] = round_above(2 * RUNS * given.steps)
    return Conclusion(cause, likeness.shares, remedy)


def _is_close(runs: RunSet, prediction: Prediction) -> bool:
    return runs.miss + runs.offset.margin() + prediction.uncertainty <= TOLERANCE


def _settings_that_agree(theory: Prediction, meter: Meter) -> Remedy:
    """Try longer and longer runs of ours, until they agree with room to spare or cost too much."""
    time, budget = theory.destination.settling_time, theory.experiment.budget
    steps, spent = time / theory.experiment.largest_stepsize(theory.destination), 0.0
    while spent + RUNS * (steps := round_above(max(steps, 100))) <= budget:
        stepsize = significant(time / steps, 1)
        ours = run_set(theory, stepsize, int(steps), meter.part(RUNS * steps / budget))
        error = math.inf if ours.diverged else ours.miss + ours.offset.margin() + theory.uncertainty
        if (
            error <= 0.7 * TOLERANCE
            and ours.scatter <= 0.6 * TOLERANCE
            and ours.miss <= LEAST_FAULT
        ):
            return Remedy(stepsize=stepsize, steps=int(steps), burn_in=ours.burn_in, runs=RUNS)
        spent += RUNS * steps
    return {}
