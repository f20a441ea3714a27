"""The verdict on a ladder of runs. Every distance here is a share of the destination's scale.

A "yes" needs the runs close to the claim. A "no" needs more than that they are far from it:
nothing else may explain the miss, and the confidence intervals must be ones that can be trusted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from etdtheory.answer import NO, YES, Answer
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.estimates import CERTAINTY, TOLERANCE, quantile, share
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.verify.forecast import Forecast, forecast
from etdtheory.comparison.verify.stepsizes import MULTIPLES, RUNS, Plan, Rung
from etdtheory.theory.radii import round_above

Verdict = Literal["agrees", "disagrees", "inconclusive"]

GAP = 0.02
"""Runs disagree only by at least this much more than all allowances."""
_CALM = 0.25
"""With iterates spread wider than this, the bias need not fall in step with the stepsize."""
_OUT_OF_REACH = 1e13
WIDER = quantile(RUNS, CERTAINTY) / quantile(RUNS)
"""For a "no", on the uncertainty of the limit point."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    advice: str | None = None
    """What would settle an inconclusive comparison."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the theory knows about how far runs can be trusted."""

    experiment: Experiment
    destination: Destination
    subject: str
    """Names the claim in a sentence."""

    @cached_property
    def forecast(self) -> Forecast | None:
        return forecast(self.experiment, self.destination)

    @property
    def light_tails(self) -> Answer:
        """Whether the updates have finite variance."""
        traces = self.experiment.analysis.traces
        assert traces is not None
        return YES if self.experiment.variant.truncate else traces.eligibility.has_finite_variance

    def noise(self, rung: Rung) -> float:
        """The margin that a "no" must clear: from the runs or the theory, whichever is wider.

        The theory also counts the rare events that no run has met. They can matter at the limit,
        or at the place where the runs are stuck for want of them.
        """
        observed, count = rung.offset.margin(CERTAINTY), len(rung.averages)
        if rung.steps is None or self.experiment.variant.truncate:
            return observed
        errors = [
            found.standard_error(count * (rung.steps - rung.burn_in)) if found else np.inf
            for found in (
                self.forecast,
                forecast(self.experiment, self.destination, rung.average.mean),
            )
        ]
        return max(observed, quantile(count, CERTAINTY) * max(errors) / rung.scale)


def drift(rungs: tuple[Rung, ...]) -> float:
    """How far the mean moves along the ladder: about three times the finest rung's bias."""
    finest = rungs[-1].offset.mean
    return max(float(np.linalg.norm(rung.offset.mean - finest)) for rung in rungs[:-1])


def obstacle(evidence: Evidence, found: str) -> Judgement | None:
    """Why no miss, however large, could count against the claim."""
    if evidence.light_tails is not YES:
        known = "have" if evidence.light_tails is NO else "may have"
        return Judgement(
            "inconclusive",
            f"{found} The traces {known} infinite variance, so rare huge updates decide the mean, "
            "and runs of any practical length can mislead.",
            "Truncate the traces (--truncate trace --K K) or let them decay faster (--beta B). "
            "`etdtheory truncation` finds a K, and `etdtheory noise` a B.",
        )
    if evidence.experiment.variant.truncate == "increment":
        return Judgement(
            "inconclusive",
            f"{found} A truncated increment can have several rest points, and only one was found.",
            "Raise --budget, or start where the runs ended (--set theta0=…) to look for one there.",
        )
    if not evidence.destination.sole:
        return Judgement(
            "inconclusive",
            f"{found} The mean ODE has more than one place to rest here, and runs may go to any "
            "of them, or move between them.",
            "Look at the limit set with `etdtheory limit --plot`, and start nearer to one part "
            "of it (--set theta0=…).",
        )
    return None


def judge(rungs: tuple[Rung, ...], plan: Plan, evidence: Evidence) -> Judgement:
    if diverged := sum(rung.diverged for rung in rungs):
        return Judgement(
            "inconclusive",
            f"{diverged} of the runs overflowed, and the others alone would be a biased sample.",
            "Scale the rewards and features down, or truncate the traces (--truncate trace).",
        )
    destination, finest = evidence.destination, rungs[-1]
    miss, noise, moved = finest.miss, finest.offset.margin(), drift(rungs)
    lag = destination.lag(plan.horizon / 3, plan.horizon) / destination.scale
    known = lag + finest.claim.uncertainty / destination.scale
    bias = moved / (MULTIPLES[0] - 1)
    found = f"The runs average {share(miss)} ± {share(noise)} away from {evidence.subject}."

    short = plan.horizon < plan.needed / 2
    if short and destination.lag(plan.needed / 3, plan.needed) <= GAP * destination.scale:
        return Judgement(
            "inconclusive",
            f"{found} They lasted only {share(plan.horizon / plan.needed)} of the time that the "
            "slowest direction needs to settle.",
            _more(plan, plan.needed / plan.horizon)
            + " Better scaled, less correlated features would shorten that.",
        )
    explained = miss <= finest.offset.margin(CERTAINTY) + 2 * moved + known + 1e-3
    if explained and not short and miss + noise + bias + known <= TOLERANCE:
        return Judgement(
            "agrees",
            f"The runs settle {share(miss)} ± {share(noise)} from {evidence.subject}, "
            f"inside the tolerance of {TOLERANCE:.0%}.",
        )
    if short or lag > GAP:
        return Judgement(
            "inconclusive",
            f"{found} In that time the mean ODE itself comes no nearer than {share(lag)} to a "
            "stable rest point.",
            "See where it goes with `etdtheory limit --plot`, and try another start "
            "(--set theta0=…) or radius.",
        )
    certain, spread = finest.offset.margin(CERTAINTY), finest.spread or 0.0
    excess = miss - 3 * moved - WIDER * known - GAP
    # Other rest points matter only if the runs are clearly not at this one.
    if (excess > certain or evidence.light_tails is not YES) and (
        blocked := obstacle(evidence, found)
    ):
        return blocked
    if excess > certain:
        certain = evidence.noise(finest)
    if not np.isfinite(certain):
        return Judgement(
            "inconclusive",
            f"{found} Their noise could not be predicted, so rare events may explain that.",
            "`etdtheory noise` says why not. Try --arithmetic exact.",
        )
    if excess > certain and spread <= _CALM:
        if not evidence.experiment.covers(plan.steps, finest.burn_in, len(finest.averages)):
            return Judgement(
                "inconclusive",
                f"{found} They are too short to have seen the whole chain.",
                "Raise --budget until each run can pass through all the states many times.",
            )
        return Judgement(
            "disagrees",
            f"The runs settle {share(miss)} away from {evidence.subject}. Noise explains at most "
            f"{share(certain)} of that, and a stepsize four times larger moves them by only "
            f"{share(moved)}.",
        )
    return _undecided(found, finest, plan, certain, moved, known, explained)


def _undecided(
    found: str, finest: Rung, plan: Plan, noise: float, moved: float, known: float, explained: bool
) -> Judgement:
    """Name the cause that takes the most steps to remove."""
    spread, noisy = finest.spread or 0.0, "They are too noisy to tell at this budget."
    if noise > 3 * finest.offset.margin(CERTAINTY) and spread <= _CALM:
        noisy = "Rare events that they have hardly met could explain that."
    factor, cause = max(
        ((noise / GAP) ** 2, noisy),
        (moved / GAP, f"A stepsize four times larger still moves them by {share(moved)}."),
        ((2 * spread / _CALM) ** 2, f"Single iterates still scatter by {share(spread)}."),
        ((known / GAP) ** 2, f"That point is itself known only to {share(known)}."),
    )
    if factor < 1 and not explained:
        cause = "Noise and the stepsize do not explain that, but it is too small to call a fault."
        advice = _more(plan, 4) + " A miss that stays the same is real."
        return Judgement("inconclusive", f"{found} {cause}", advice)
    return Judgement("inconclusive", f"{found} {cause}", _more(plan, max(factor, 4)))


def _more(plan: Plan, factor: float) -> str:
    budget = round_above(plan.total * factor)
    written = f"{budget:.0e}".replace("e+0", "e").replace("e+", "e")
    if budget > _OUT_OF_REACH:
        return f"It would take about {written} steps to settle it, which is out of reach."
    times = f"{budget / plan.total:,.0f} times as many steps"
    return f"About {times} should settle it (--budget {written})."
