"""The verdict on averaged iterates that a user's own code made.

First they are held against our learner, which can give a "no". Then they are held against the
limit, which can give a "yes". Every distance here is a share of the destination's scale.
"""

import math
from dataclasses import replace

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, TOLERANCE, Estimate
from etdtheory.comparison.experiment import part
from etdtheory.comparison.verify import stepsizes, two_samples
from etdtheory.comparison.verify.correct_learners import Hull, from_the_start, possible_means
from etdtheory.comparison.verify.evidence import GAP, Evidence
from etdtheory.comparison.verify.finding import Cause, Finding
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.rule import CALM, WIDER
from etdtheory.comparison.verify.run_set import RUNS, RunSet
from etdtheory.comparison.verify.shapes import impossible_shape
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
_NO_FAULT = Cause.MATCHES_OURS, Cause.OURS_MISS_TOO, Cause.COULD_BE_CORRECT
"""The causes for runs that show no fault, unless they also reach the limit."""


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
    # An average of points in a ball lies in it, whatever the tails and the settings.
    longest = np.linalg.norm(theirs.averages, axis=1).max()
    if given.radius_stated and longest > (1 + TOLERANCE) * evidence.destination.radius:
        return theirs, Finding(Cause.OUTSIDE_BALL)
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
        likeness = _against_repeats(given, repeats, theory, part(progress, 0, 1 / 2))
    else:
        likeness = _against_any_learner(theirs, given, theory, budget, part(progress, 0, 1 / 2))
    if likeness.cause not in _NO_FAULT:
        return likeness

    destination = theory.destination
    close = _is_close(theirs, theory)
    if close and np.linalg.norm(destination.offsets(destination.start)) <= _TOO_NEAR * theirs.scale:
        return Finding(Cause.STARTED_AT_LIMIT)
    # Only the comparison with repeats of ours could have shown a fault despite heavy tails.
    if theory.obstacle and not (theory.obstacle is Cause.HEAVY_TAILS and repeats):
        return Finding(theory.obstacle)
    # Only repeats of ours can vouch for a wide scatter, or for a miss that is no noise.
    farthest = np.linalg.norm(theirs.offset.samples, axis=1).max()
    biased = theirs.miss - theirs.offset.margin() - theory.uncertainty > GAP
    if close and (repeats or (theirs.scatter <= TOLERANCE and farthest <= CALM and not biased)):
        return Finding(Cause.CLOSE, likeness.shares)
    if theory.uncertainty > GAP:
        more = round_above(budget * (2 * theory.uncertainty / GAP) ** 2)
        return Finding(Cause.UNCERTAIN_LIMIT, {"known": theory.uncertainty}, {"budget": more})

    cause = likeness.cause
    if cause is not Cause.MATCHES_OURS and theirs.miss <= max(theirs.offset.margin(CERTAINTY), GAP):
        cause = Cause.NOISE
    remedy = _settings_that_agree(theory, budget, part(progress, 1 / 2, 1 / 2))
    if given.stepsize is not None and given.steps is not None and not repeats:
        remedy["budget"] = round_above(2 * RUNS * given.steps)
    return Finding(cause, likeness.shares, remedy)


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
) -> Finding:
    """How the user's runs differ from ours with the same settings, or how closely they match."""
    destination, scale = theory.destination, theory.destination.scale
    results = theory.experiment.sweep(
        stepsize=given.stepsize,
        steps=given.steps,
        burn_in=given.burn_in,
        radius=given.radii(destination.radius),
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
        if (found := _difference(theirs, sample)) is None:
            return _match(Estimate(theirs), Estimate(sample), destination.start / scale)
        unlike.append(found)
    if _difference(theirs, results[0].final / scale) is None:
        return Finding(Cause.LAST_ITERATES)
    certain, difference = min(unlike, key=lambda each: (each[0], each[1].size))
    if difference.size <= ball_matters_by and not given.radius_stated:
        return Finding(Cause.UNSTATED_RADIUS)
    return Finding(Cause.UNLIKE_OURS if certain else Cause.SLIGHTLY_UNLIKE_OURS, vars(difference))


def _difference(theirs: Floats, ours: Floats) -> tuple[bool, Difference] | None:
    """With whether it is certain and large enough for a "no". None if there is none to be seen."""
    difference = Difference.of(theirs, ours)
    if difference.size <= _NEGLIGIBLE:
        return None
    chance = two_samples.chance_of_difference(theirs, ours)
    if chance > 1 - (CONFIDENCE if difference.size > GAP else CERTAINTY):
        return None
    return chance <= 1 - CERTAINTY and difference.size > GAP, difference


def _match(theirs: Estimate, ours: Estimate, start: Floats) -> Finding:
    """Sets that cannot be told apart match only if a fault, or standing still, would have shown."""
    apart, moved = (float(np.linalg.norm(ours.mean - each)) for each in (theirs.mean, start))
    within = apart + math.hypot(theirs.margin(), ours.margin())
    sharp = within <= min(TOLERANCE, moved / 10)
    return Finding(Cause.MATCHES_OURS if sharp else Cause.OURS_MISS_TOO, {"within": within})


def _against_any_learner(
    theirs: RunSet, given: Given, theory: Evidence, budget: float, progress: Progress | None
) -> Finding:
    """Whether the user's mean, or the shape of their runs, is one that no correct learner has."""
    destination, fault = theory.destination, None
    if not destination.sole:
        # Only the settings could show that a correct learner goes to another rest point.
        astray = destination.main.distance(theirs.averages).max() > CALM * theirs.scale
        if astray and len(destination.attractors) > 1:
            fault = Finding(Cause.OTHER_REST_POINTS)
    elif not theory.obstacle:
        fault = _impossible_mean(theirs, given, theory, budget, part(progress, 0, 1 / 2))
        fault = fault or impossible_shape(theirs, given, theory, budget, part(progress, 0.5, 0.5))
    return fault or Finding(Cause.COULD_BE_CORRECT)


def _impossible_mean(
    theirs: RunSet, given: Given, theory: Evidence, budget: float, progress: Progress | None
) -> Finding | None:
    if theirs.miss <= TOLERANCE:
        return None
    learners = theory.experiment, theory.destination, given, budget

    def fault(hull: Hull) -> Finding | None:
        apart, margin = hull.distance(theirs.offset.mean)
        excess = apart - margin - _HULL_ERROR * theirs.miss - WIDER * theory.uncertainty - GAP
        if excess <= theirs.offset.margin(CERTAINTY) or excess <= theory.noise(
            theirs, CERTAINTY, True
        ):
            return None
        return Finding(Cause.BEYOND_ANY_LEARNER, {"apart": apart})

    hull = possible_means(*learners, part(progress, 0, 1 / 2))
    if theirs.miss <= hull.untried or fault(hull) is None:
        return None
    return fault(hull.widened(from_the_start(*learners, part(progress, 1 / 2, 1 / 2))))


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
        if error <= 0.7 * TOLERANCE and ours.scatter <= 0.6 * TOLERANCE and ours.miss <= GAP:
            made = {"stepsize": stepsize, "steps": int(steps), "burn_in": ours.burn_in}
            return made | {"runs": RUNS}
        spent += RUNS * steps
    return {}
