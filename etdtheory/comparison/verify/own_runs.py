"""The verdict on averaged iterates that a user's own code made."""

import numpy as np

from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY
from etdtheory.comparison.verify.given import LARGEST, Given
from etdtheory.comparison.verify.reference import Reference, reference
from etdtheory.comparison.verify.rule import (
    GAP,
    TOLERANCE,
    WIDER,
    Evidence,
    Judgement,
    obstacle,
    share,
)
from etdtheory.comparison.verify.stepsizes import RUNS, Rung
from etdtheory.result import Progress

FEWEST = 5
_HULL_ERROR = 0.15
"""The share of a miss that is forgiven because only some stepsizes were tried, and apart from
the start."""


def compare(
    given: Given,
    claim: Destination,
    evidence: Evidence,
    budget: float,
    progress: Progress | None,
) -> tuple[tuple[Rung, ...], Judgement]:
    destination, finite = evidence.destination, (np.abs(given.averages) < LARGEST).all(axis=1)
    made = given.stepsize, given.steps, given.burn_in
    rung = Rung(claim, destination.scale, given.averages[finite], int((~finite).sum()), *made)
    if judgement := _too_little(rung):
        return (rung,), judgement
    # With the user's seed, runs from our own simulator would be compared with themselves.
    ours = reference(evidence.experiment.apart(), destination, given, budget, progress)
    return (rung,), _judge(rung, ours, evidence)


def _too_little(rung: Rung) -> Judgement | None:
    count = len(rung.averages)
    if rung.diverged:
        return Judgement(
            "inconclusive",
            f"{rung.diverged} of your {count + rung.diverged} runs diverged, and the others alone "
            "would be a biased sample.",
            f"Project θ onto the ball of radius {rung.claim.radius:g} at every step, or take a "
            "smaller stepsize.",
        )
    if count < FEWEST:
        return Judgement(
            "inconclusive",
            f"With {count} of your runs there is no telling a fault from noise.",
            f"Give at least {FEWEST} independent runs, and better {RUNS}.",
        )
    return None


def _judge(rung: Rung, ours: Reference, evidence: Evidence) -> Judgement:
    miss, noise, certain = rung.miss, rung.offset.margin(), rung.offset.margin(CERTAINTY)
    known = rung.claim.uncertainty / rung.scale
    found = f"Your runs average {share(miss)} ± {share(noise)} away from {evidence.subject}."
    (apart, blur), blocked = ours.distance(rung.offset.mean), obstacle(evidence, found)
    if ours.like_for_like and evidence.experiment.variant.truncate == "increment":
        blocked = None  # Our runs can go to any rest point that theirs can.
    if apart > certain and not blocked:
        certain = evidence.noise(rung)
    if ours.like_for_like:
        allowed = float(np.hypot(certain, blur))
        peer = "our learner with the same stepsize and length"
    else:
        allowed = certain + blur + _HULL_ERROR * miss
        peer = "anything that our learner averages, at any "
        peer += "length" if isinstance(rung.stepsize, float) else "stepsize and length"
    if (
        apart > allowed + WIDER * known + GAP
        and not blocked
        and (ours.like_for_like or miss > TOLERANCE)
    ):
        return Judgement("disagrees", f"{found} They are {share(apart)} away from {peer}.")
    if miss + noise + known <= TOLERANCE:
        return Judgement("agrees", f"{found} That is inside the tolerance of {TOLERANCE:.0%}.")
    if blocked:
        return blocked
    if miss <= certain or miss + known <= TOLERANCE:
        factor = min(max((certain / TOLERANCE) ** 2, (noise / GAP) ** 2, 2), 1e12)
        return Judgement(
            "inconclusive",
            f"{found} They are too noisy to tell.",
            f"About {factor:,.0f} times as many runs, or as many steps in each, should settle it.",
        )
    shorter = "Take a stepsize four times smaller, and four times as many steps."
    if ours.like_for_like:
        own = share(float(np.linalg.norm(ours.offsets[0])))
        return Judgement(
            "inconclusive",
            f"{found} With the same stepsize and length our learner is {own} from the limit, and "
            "no difference between the two is shown.",
            shorter,
        )
    if rung.stepsize is None or rung.steps is None:
        shorter += " Or say how the runs were made (--stepsize, --steps, --burn-in)."
    else:
        shorter += f" Or let us repeat them (--budget {RUNS * rung.steps})."
    return Judgement(
        "inconclusive",
        f"{found} A correct learner can miss like that, if its stepsize is large or its runs "
        "are short.",
        shorter,
    )
