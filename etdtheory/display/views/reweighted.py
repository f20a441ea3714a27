"""A verdict from reweighted runs in words. It answers two questions, and keeps them apart."""

import math

from etdtheory.answer import NO
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.truncation.reach import Reach
from etdtheory.comparison.verify import Verification
from etdtheory.comparison.verify.conclusion import WIDEST_SPREAD, Agreement, Fault, NoFault
from etdtheory.display.views import reach
from etdtheory.formatting import count, decimal, listed, share

OUT_OF_REACH = 1e13
"""No advice asks for more steps than these."""
_SLOW = Cause.SLOW_DIRECTION, Cause.NO_APPROACH
_ANSWERS = {Agreement.AGREES: "Yes", Agreement.DISAGREES: "No", Agreement.INCONCLUSIVE: "Undecided"}
_PLACED = "reweighted runs place the limit {miss} ± {margin} from {subject}"
_FINDINGS = {
    NoFault.CLOSE: f"{_PLACED}, inside the tolerance of {TOLERANCE:.0%}, and show that the mean "
    "update draws θ there.",
    Fault.FAR: "reweighted runs place the limit {miss} away from {subject}, and noise "
    "explains at most {noise} of that.",
    NoFault.SMALL_MISS: f"{_PLACED}. That is too small to call a fault, and yet the two differ.",
    NoFault.PARTLY_TESTED: f"{_PLACED}, but only in the directions that they could test, and too "
    "much depends on the others.",
    Cause.OTHER_REST_POINTS: f"{_PLACED}, but the mean ODE has several rest points here.",
    Cause.NOISE: f"{_PLACED}, which is too noisy to tell.",
    Cause.RARE_EVENTS: f"{_PLACED}. Most of that margin is for rare events that they hardly met.",
    Cause.UNSEEN_STATES: "the reweighted runs are too short to have seen the whole chain.",
    Cause.SLOW_MIXING: f"{_PLACED}, but they are too short to have forgotten their start.",
    Cause.UNPREDICTED_NOISE: f"{_PLACED}. Their noise could not be predicted, so they may have "
    "missed rare events that matter.",
    Cause.UNDECIDED_STABILITY: f"{_PLACED}, but are too noisy to show that it draws θ.",
}
_OBSTACLES: dict[object, str] = {
    Cause.SLOW_DIRECTION: "one direction is slow",
    Cause.NO_APPROACH: "the mean ODE is slow on its way there",
    Cause.NOISE: "the updates are noisy",
    Cause.SCATTER: "single iterates scatter widely",
    Cause.STEPSIZE_BIAS: "the stepsize leaves a bias",
    Cause.RARE_EVENTS: "rare events decide the mean",
    Cause.UNPREDICTED_NOISE: "their noise could not be predicted",
    Cause.UNCERTAIN_LIMIT: "the limit is itself known only roughly",
}


def is_limit_right(result: Verification, subject: str) -> str:
    placement = result.reweighted
    assert placement is not None
    figures = {"miss": placement.miss, "margin": placement.margin, **result.conclusion.shares}
    words = {name: share(value) for name, value in figures.items()}
    finding = _FINDINGS[result.cause].format(**words, subject=subject)
    answer, left_out = _ANSWERS[result.verdict], ""
    if states := placement.left_out:
        answer += ", as far as it can be tested" * (result.verdict is Agreement.AGREES)
        left_out = (
            f" Left out as too rare for these runs: {count(len(states), 'state')} "
            f"({listed(states)}), and with them "
            f"{count(placement.untested_directions, 'direction')} of θ, where the theory's values "
            "were taken on trust."
        )
    which = "limit" if result.expect is None else "expected point"
    return f"Is the {which} right? {answer}: {finding}{left_out}"


def can_runs_get_there(result: Verification, limit: str) -> str:
    assert result.ordinary is not None
    cause, budget = result.ordinary.cause, result.ordinary.remedy.get("budget")
    if cause is Cause.HEAVY_TAILS:
        assert result.reach is not None
        traces = result.theory.traces
        have = "have" if traces and traces.eligibility.has_finite_variance is NO else "may have"
        slow = ", and one direction is slow" * reach.is_slow(result.reach)
        why = f"the traces {have} infinite variance{slow}. {reach.sentence(result.reach)}"
        hopeless = _is_too_far(result.reach)
    else:
        why, hopeless = _OBSTACLES[cause] + ".", (budget or 0) > OUT_OF_REACH
        # A verdict takes many runs at a cautious stepsize. One run may get there far sooner.
        if cause in _SLOW and (hopeless or not budget) and result.reach is not None:
            why, hopeless = f"{why} {reach.sentence(result.reach)}", _is_too_far(result.reach)
        why += f" A verdict on them takes {steps(budget)}." if budget else ""
    miss, spread = result.ordinary_miss, result.ladder[-1].spread or 0
    if hopeless:
        answer = "Not at any practical length:"
    else:
        answer = "Ours did not:" if miss > TOLERANCE or spread > WIDEST_SPREAD else "Perhaps, but"
    ours = (
        f"Ours average {share(miss)} from {limit}, and their iterates scatter by {share(spread)}."
    )
    return f"Can ordinary runs get there? {answer} {why} {ours}"


def _is_too_far(found: Reach) -> bool:
    return (found.log10_length or 0) > math.log10(OUT_OF_REACH)


def steps(budget: float) -> str:
    return f"about {decimal(budget, 1)} steps" if budget < 1e16 else "more than 1e16 steps"
