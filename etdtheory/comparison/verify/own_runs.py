"""The verdict on averaged iterates that a user's own code made.

First they are held against our learner, which can give a "no". Then they are held against the
limit, which can give a "yes". Every distance here is a share of the destination's scale.
"""

import math
from dataclasses import replace

import numpy as np

from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, TOLERANCE
from etdtheory.comparison.experiment import part
from etdtheory.comparison.verify import stepsizes, two_samples
from etdtheory.comparison.verify.correct_learners import possible_means
from etdtheory.comparison.verify.evidence import GAP, Evidence
from etdtheory.comparison.verify.finding import Cause, Finding
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.rule import CALM, WIDER
from etdtheory.comparison.verify.run_set import RUNS, RunSet
from etdtheory.comparison.verify.two_samples import Difference
from etdtheory.result import Progress
from etdtheory.theory.radii import round_above

FEWEST = 5
_HULL_ERROR = 0.15
"""The share of a miss that is forgiven because only some stepsizes were tried, and apart from
the start."""
_TOO_NEAR = 2 * TOLERANCE
"""From a start this near to the limit, a learner need hardly move to pass."""
_NEGLIGIBLE = 0.002
"""Correct learners without noise differ by this little, as when one averages a step later."""


def compare(
    given: Given, evidence: Evidence, budget: float, progress: Progress | None
) -> tuple[RunSet, Finding]:
    finite = (np.abs(given.averages) < LARGEST).all(axis=1)
    made = given.stepsize, given.steps, given.burn_in
    scale = evidence.destination.scale
    theirs = RunSet(evidence.claim, scale, given.averages[finite], int((~finite).sum()), *made)
    if theirs.diverged:
        return theirs, Finding(Cause.DIVERGED)
    if len(theirs.averages) < FEWEST:
        return theirs, Finding(Cause.TOO_FEW_RUNS)
    # With the user's seed, runs from our own simulator would be compared with themselves.
    theory = Evidence(evidence.experiment.apart(), evidence.destination, expect=None)
    finding = _judge(replace(theirs, claim=theory.claim), given, theory, budget, progress)
    if finding.cause is Cause.CLOSE and not (evidence.allows_claim and _is_close(theirs, evidence)):
        far = theirs.miss - theirs.offset.margin(CERTAINTY) > TOLERANCE and evidence.refutes_claim
        return theirs, Finding(Cause.FAR_FROM_CLAIM if far else Cause.SMALL_MISS)
    return theirs, finding


def _judge(
    theirs: RunSet, given: Given, theory: Evidence, budget: float, progress: Progress | None
) -> Finding:
    repeats = _repeats(given, budget)
    if repeats:
        fault = _against_repeats(given, repeats, theory, part(progress, 0, 1 / 2))
    else:
        fault = _against_any_learner(theirs, given, theory, budget, part(progress, 0, 1 / 2))
    if fault:
        return fault

    destination = theory.destination
    close = _is_close(theirs, theory)
    if close and np.linalg.norm(destination.offsets(destination.start)) <= _TOO_NEAR * theirs.scale:
        return Finding(Cause.STARTED_AT_LIMIT)
    # Only the comparison with repeats of ours could have shown a fault despite heavy tails.
    if theory.obstacle and not (theory.obstacle is Cause.HEAVY_TAILS and repeats):
        return Finding(theory.obstacle)
    # A mean says nothing of single runs. With repeats of ours, they were compared already.
    farthest = np.linalg.norm(theirs.offset.samples, axis=1).max()
    if close and (repeats or (theirs.scatter <= TOLERANCE and farthest <= CALM)):
        return Finding(Cause.CLOSE)
    if theory.uncertainty > GAP:
        more = round_above(budget * (2 * theory.uncertainty / GAP) ** 2)
        return Finding(Cause.UNCERTAIN_LIMIT, {"known": theory.uncertainty}, {"budget": more})

    cause = Cause.OURS_MISS_TOO if repeats else Cause.COULD_BE_CORRECT
    if theirs.miss <= max(theirs.offset.margin(CERTAINTY), TOLERANCE):
        cause = Cause.NOISE
    remedy = _settings_that_agree(theory, budget, part(progress, 1 / 2, 1 / 2))
    if given.stepsize is not None and given.steps is not None and not repeats:
        remedy["budget"] = round_above(2 * RUNS * given.steps)
    return Finding(cause, remedy=remedy)


def _is_close(runs: RunSet, evidence: Evidence) -> bool:
    return runs.miss + runs.offset.margin() + evidence.uncertainty <= TOLERANCE


def _repeats(given: Given, budget: float) -> int:
    """How many runs of ours to make with the user's settings. 0 if too few could be made."""
    if given.stepsize is None or given.steps is None:
        return 0
    theirs = len(given.averages)
    ours = min(int(budget // given.steps), 4 * max(theirs, RUNS), two_samples.MOST_RUNS)
    return ours if two_samples.can_tell_apart(theirs, ours) else 0


def _against_repeats(
    given: Given, repeats: int, theory: Evidence, progress: Progress | None
) -> Finding | None:
    """None if the user's runs cannot be told from ours with the same settings."""
    scale = theory.destination.scale
    results = theory.experiment.sweep(
        stepsize=given.stepsize,
        steps=given.steps,
        burn_in=given.burn_in,
        radius=given.radii(theory.destination.radius),
        runs=repeats,
        record=0,
        progress=progress,
    )
    ours = [runs.average / scale for runs in results if (np.abs(runs.average) < LARGEST).all()]
    if not ours:
        return Finding(Cause.DIVERGED)
    ball_matters_by = Difference.of(ours[0], ours[-1]).size if len(ours) == len(results) else np.inf
    theirs, unlike = given.averages / scale, []
    for sample in ours[: 2 if ball_matters_by > _NEGLIGIBLE else 1]:
        difference = Difference.of(theirs, sample)
        if difference.size <= _NEGLIGIBLE:
            return None
        chance = two_samples.chance_of_difference(theirs, sample)
        if chance > 1 - (CONFIDENCE if difference.size > GAP else CERTAINTY):
            return None
        unlike.append((chance <= 1 - CERTAINTY and difference.size > GAP, difference))
    certain, difference = min(unlike, key=lambda each: (each[0], each[1].size))
    if difference.size <= ball_matters_by and not given.radius_stated:
        return Finding(Cause.UNSTATED_RADIUS)
    return Finding(Cause.UNLIKE_OURS if certain else Cause.SLIGHTLY_UNLIKE_OURS, vars(difference))


def _against_any_learner(
    theirs: RunSet, given: Given, theory: Evidence, budget: float, progress: Progress | None
) -> Finding | None:
    """None unless the user's mean is shown to be one that no correct learner has."""
    destination = theory.destination
    if not destination.sole:
        # Only the settings could show that a correct learner goes to another rest point.
        astray = destination.main.distance(theirs.averages).max() > CALM * theirs.scale
        several = len(destination.attractors) > 1
        return Finding(Cause.OTHER_REST_POINTS) if astray and several else None
    if theory.obstacle or theirs.miss <= TOLERANCE:
        return None
    hull = possible_means(theory.experiment, destination, given, budget, progress)
    if theirs.miss <= hull.untried:
        return None
    apart, margin = hull.distance(theirs.offset.mean)
    excess = apart - margin - _HULL_ERROR * theirs.miss - WIDER * theory.uncertainty - GAP
    if excess > theirs.offset.margin(CERTAINTY) and excess > theory.noise(theirs, CERTAINTY, True):
        return Finding(Cause.BEYOND_ANY_LEARNER, {"apart": apart})
    return None


def _settings_that_agree(
    theory: Evidence, budget: float, progress: Progress | None
) -> dict[str, float]:
    """Found by trying them on our own learner, with room to spare. Empty if the budget has none."""
    time = theory.destination.settling_time
    steps, spent = time / theory.experiment.largest_stepsize(theory.destination), 0.0
    while spent + RUNS * (steps := round_above(max(steps, 100))) <= budget:
        stepsize, cost = float(f"{time / steps:.1g}"), RUNS * steps / budget
        ours = stepsizes.run_one(theory, stepsize, int(steps), part(progress, spent / budget, cost))
        error = math.inf if ours.diverged else ours.miss + ours.offset.margin() + theory.uncertainty
        if error <= 0.7 * TOLERANCE and ours.scatter <= 0.6 * TOLERANCE:
            made = {"stepsize": stepsize, "steps": int(steps), "burn_in": ours.burn_in}
            return made | {"runs": RUNS}
        spent += RUNS * steps
    return {}
