"""The verdict on averaged iterates that a user's own code made.

A correct learner misses the limit too: by its stepsize's bias, and by what is left of its start.
So a miss counts only as far as it lies outside everything that a correct learner could average.
Told the settings, we run that one learner. Otherwise the mean of any stretch of iterates lies,
near enough, in the convex hull of the ODE's path and of the long-run means at each stepsize.
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CERTAINTY, Estimate
from etdtheory.comparison.experiment import Experiment, part
from etdtheory.comparison.given import LARGEST, Given
from etdtheory.comparison.ladder import RUNS, Rung, largest_stepsize, settling_time
from etdtheory.comparison.rule import (
    GAP,
    TOLERANCE,
    Evidence,
    Judgement,
    obstacle,
    share,
)
from etdtheory.comparison.target import Target
from etdtheory.result import Progress

FEWEST = 5
_STEPSIZES = 10
_HULL_ERROR = 0.15
"""The share of a miss that is forgiven because only some stepsizes were tried, and apart from
the start."""


@dataclass(frozen=True, eq=False)
class Reference:
    """What our own learner averages, as offsets from the limit in shares of its scale."""

    offsets: Floats
    noise: float
    like_for_like: bool

    def distance(self, offset: Floats) -> float:
        """From the convex hull of the offsets."""
        from scipy.optimize import nnls

        # The last equation makes the weights sum to 1, and the division makes that exact.
        towards = (self.offsets - offset).T
        equations = np.vstack([towards, np.ones(len(self.offsets))])
        weights = nnls(equations, np.eye(len(equations))[-1], maxiter=100 * len(self.offsets))[0]
        return float(np.linalg.norm(towards @ weights) / weights.sum())


def compare(
    given: Given,
    claim: Target,
    evidence: Evidence,
    budget: float,
    progress: Progress | None,
) -> tuple[tuple[Rung, ...], Judgement]:
    target, finite = evidence.target, (np.abs(given.averages) < LARGEST).all(axis=1)
    made = given.stepsize, given.steps, given.burn_in
    rung = Rung(claim, target.scale, given.averages[finite], int((~finite).sum()), *made)
    if judgement := _too_little(rung):
        return (rung,), judgement
    work = evidence.experiment, target, rung, budget, progress
    return (rung,), _judge(rung, _like_for_like(*work) or _any_settings(*work), evidence)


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


def _like_for_like(
    experiment: Experiment, target: Target, rung: Rung, budget: float, progress: Progress | None
) -> Reference | None:
    """Our learner with the user's settings, if they are known and the budget allows."""
    if rung.stepsize is None or rung.steps is None or 2 * budget < 8 * rung.steps:
        return None
    count = int(min(2 * budget // rung.steps, max(4 * len(rung.averages), 4 * RUNS)))
    runs = experiment.run(
        stepsize=rung.stepsize,
        steps=rung.steps,
        burn_in=rung.burn_in,
        runs=count,
        record=2,
        progress=progress,
    )
    if runs.diverged.any():
        return None
    offset = Estimate(target.offsets(runs.average) / target.scale)
    return Reference(offset.mean[None], offset.margin(CERTAINTY), True)


def _any_settings(
    experiment: Experiment, target: Target, rung: Rung, budget: float, progress: Progress | None
) -> Reference:
    """The ODE's path, and the long-run means at the user's stepsize or at any, and below."""
    time = settling_time(target)
    path = target.path(np.r_[0, np.geomspace(0.01 / target.speed, time, 80)])
    offsets, noise = [*target.offsets(path), np.zeros(len(target.b))], 0.0
    top = rung.stepsize
    top = top if isinstance(top, float) else 10 * largest_stepsize(experiment, target)
    steps = max(int(budget / (2 * RUNS * _STEPSIZES)), 3)
    for k in range(_STEPSIZES):
        if k and top / 2**k * steps < time / 4:
            break
        runs = experiment.run(
            stepsize=top / 2**k,
            theta0=target.main.nearest(target.start),
            steps=steps,
            burn_in=steps // 3,
            runs=RUNS,
            record=2,
            progress=part(progress, k / _STEPSIZES, 1 / _STEPSIZES),
        )
        if not runs.diverged.any():
            offset = Estimate(target.offsets(runs.average))
            offsets.append(offset.mean)
            noise = max(noise, offset.margin())
    return Reference(np.array(offsets) / target.scale, noise / target.scale, False)


def _judge(rung: Rung, reference: Reference, evidence: Evidence) -> Judgement:
    miss, noise, certain = rung.miss, rung.offset.margin(), rung.offset.margin(CERTAINTY)
    known = rung.claim.uncertainty / rung.scale
    found = f"Your runs average {share(miss)} ± {share(noise)} away from {evidence.subject}."
    apart, blocked = reference.distance(rung.offset.mean), obstacle(evidence, found)
    if apart > certain and not blocked:
        certain = evidence.noise(rung)
    if reference.like_for_like:
        allowed = float(np.hypot(certain, reference.noise))
        peer = "our learner with the same stepsize and length"
    else:
        allowed = certain + reference.noise + _HULL_ERROR * miss
        peer = "anything that our learner averages, at any "
        peer += "length" if isinstance(rung.stepsize, float) else "stepsize and length"
    if (
        apart > allowed + known + GAP
        and not blocked
        and (reference.like_for_like or miss > TOLERANCE)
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
    if reference.like_for_like:
        own = share(float(np.linalg.norm(reference.offsets[0])))
        return Judgement(
            "inconclusive",
            f"{found} With the same stepsize and length our learner is {own} from the limit, and "
            "no difference between the two is shown.",
            shorter,
        )
    if rung.stepsize is None or rung.steps is None:
        shorter += " Or say how the runs were made (--stepsize, --steps, --burn-in)."
    else:
        shorter += f" Or let us repeat them (--budget {RUNS * rung.steps // 2})."
    return Judgement(
        "inconclusive",
        f"{found} A correct learner can miss like that, if its stepsize is large or its runs "
        "are short.",
        shorter,
    )
