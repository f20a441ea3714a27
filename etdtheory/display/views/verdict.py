"""The conclusion of `verify` in words: its reason, and what to do about it."""

from etdtheory.answer import NO
from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import TOLERANCE
from etdtheory.comparison.verify import Verification
from etdtheory.comparison.verify.conclusion import LEAST_FAULT, Agreement, Fault, NoFault
from etdtheory.comparison.verify.reweighted_runs import MOST_FEATURES
from etdtheory.comparison.verify.run_set import RUNS
from etdtheory.comparison.verify.users_runs import FEWEST
from etdtheory.display.document import Document, Headline, Paragraph, Tone, tone_of
from etdtheory.display.views import reweighted
from etdtheory.display.views.rest_point import clause, sentence
from etdtheory.display.views.reweighted import OUT_OF_REACH
from etdtheory.formatting import count, decimal, share

_AWAY = "{runs} average {miss} ± {margin} away from {subject}. "
_OURS = "our learner's with the same settings"
_DIFFERENCE = (
    "the means are {apart} apart, and yours scatter by {scatter} where ours scatter by "
    "{our_scatter}."
)
_REASONS = {
    NoFault.CLOSE: "{runs} settle {miss} ± {margin} from {subject}, inside the tolerance of "
    f"{TOLERANCE:.0%}.",
    Fault.FAR: "{runs} settle {miss} away from {subject}. Noise explains at most {noise} of that, "
    "and a stepsize four times larger moves them by only {drift}.",
    Fault.UNLIKE_OURS: f"Your runs are unlike {_OURS}: {_DIFFERENCE}",
    Fault.BEYOND_ANY_LEARNER: _AWAY + "They are {apart} away from anything that our learner "
    "averages with the settings that you left open.",
    Fault.WIDER_THAN_ANY_LEARNER: "Your runs are right only in the mean: half of them are over "
    "{width} from {limit}. At your stepsize, our learner scatters by at most {widest}.",
    Fault.HOLLOW: "Your runs are right only in the mean: they surround {limit}, but three quarters "
    "of them keep {near} or more away. At no stepsize or length that we tried does "
    "our learner leave such a hole.",
    Fault.OUTSIDE_BALL: "Some of your runs average to a point outside the ball, which runs that "
    "are kept in it cannot do.",
    Fault.FAR_FROM_CLAIM: _AWAY + "They are where the theory says.",
    Cause.NO_LIMIT: "There is nothing to compare runs with. {detail}",
    Cause.DIVERGED: "Some runs diverged, and the others alone would be a biased sample.",
    Cause.TOO_FEW_RUNS: "With so few of your runs there is no telling a fault from noise.",
    Cause.STARTED_AT_LIMIT: "{runs} start where they should end, so a learner that does nothing "
    "would pass.",
    Cause.HEAVY_TAILS: "The traces {have} infinite variance, so rare huge updates decide the mean, "
    "and runs of any practical length can mislead. " + _AWAY,
    Cause.UNDECIDED_STABILITY: "Whether the mean ODE draws runs to {limit} is undecided. " + _AWAY,
    Cause.SLOW_DIRECTION: _AWAY + "They lasted only {lasted} of the time that the slowest "
    "direction needs to settle.",
    Cause.NO_APPROACH: _AWAY + "In that time the mean ODE itself comes no nearer than {lag} to a "
    "stable rest point.",
    Cause.UNPREDICTED_NOISE: _AWAY + "Their noise could not be predicted, so they may have missed "
    "rare events that matter.",
    Cause.UNSEEN_STATES: _AWAY + "They are too short to have seen the whole chain.",
    Cause.OTHER_REST_POINTS: _AWAY + "The mean ODE can have several rest points here, and runs "
    "may go to any of them, or move between them.",
    Cause.RARE_EVENTS: _AWAY + "Rare events that they have hardly met could move that a long way.",
    Cause.NOISE: _AWAY + "They are too noisy to tell: their averages scatter by {scatter}.",
    Cause.STEPSIZE_BIAS: _AWAY + "A stepsize four times larger still moves them by {drift}.",
    Cause.SCATTER: _AWAY + "Single iterates still scatter by {spread}.",
    Cause.UNCERTAIN_LIMIT: _AWAY + "The limit is itself known only to {known}.",
    NoFault.SMALL_MISS: _AWAY + "That is too small to call a fault, and yet the two differ.",
    NoFault.UNSTATED_RADIUS: _AWAY + f"They are unlike {_OURS}, but the radius could explain that.",
    NoFault.SLIGHTLY_UNLIKE_OURS: f"Your runs seem unlike {_OURS}, but not clearly enough to call "
    f"it a fault: {_DIFFERENCE}",
    NoFault.LAST_ITERATES: "Your rows look like our learner's last iterates, and not like its "
    "averages.",
    NoFault.MATCHES_OURS: "Your learner matches ours: with the same settings, their means are "
    "within {within} of each other. But these settings do not reach the limit closely enough to "
    "test it. " + _AWAY,
    NoFault.OURS_MISS_TOO: f"Your runs cannot be told from {_OURS}, though their means could be "
    "{within} apart. These settings do not reach the limit. " + _AWAY,
    NoFault.COULD_BE_CORRECT: _AWAY + "A correct learner can miss like that, if its stepsize is "
    "large or its runs are short.",
}

_STATE_SETTINGS = "Say how the runs were made (--stepsize, --steps, --burn-in) for a sharper test."
_ADVICE = {
    Cause.TOO_FEW_RUNS: f"Give at least {FEWEST} independent runs, and better {RUNS}.",
    Cause.STARTED_AT_LIMIT: "Start them elsewhere (--set theta0=…).",
    Cause.HEAVY_TAILS: "Longer runs do not change that. Reweighted runs, which could decide it, "
    f"cover ETD(λ), ETD(λ,β) and TD(λ) with up to {MOST_FEATURES:,} features, where the mean path "
    "comes to a stable rest and the traces fade within the budget. "
    "Truncated runs (--truncate trace --K K) can be tested, against a limit of their own. "
    "`etdtheory truncation` looks for a K, and `etdtheory noise` for other ways to a finite "
    "variance.",
    Cause.NO_APPROACH: "See where it goes with `etdtheory limit --plot`, and try another start "
    "(--set theta0=…) or radius.",
    Cause.UNPREDICTED_NOISE: "`etdtheory noise` says why not.",
    Cause.UNSEEN_STATES: "Raise --budget until each run can pass through every state many times.",
    Cause.OTHER_REST_POINTS: "To test one of them, start near it (--set theta0=…).",
    NoFault.SMALL_MISS: "More steps will not help: a miss counts only beyond about "
    f"{LEAST_FAULT:.0%}.",
    NoFault.PARTLY_TESTED: "A behavior policy that visits those states more often would test them.",
    NoFault.UNSTATED_RADIUS: "State the radius of your ball (--radius R), or 1e100 if you had "
    "none.",
    NoFault.SLIGHTLY_UNLIKE_OURS: "Check that yours begin at the problem's start and θ₀. More runs "
    f"would show whether the difference is above {LEAST_FAULT:.0%}, where it counts.",
}


def first_lines(result: Verification) -> Document:
    """The verdict, and after one from reweighted runs what ordinary runs can do."""
    if result.reweighted is None:
        return [_headline(result)]
    return [_headline(result), Paragraph(reweighted.can_runs_get_there(result, _limit(result)))]


def reason(result: Verification) -> str:
    if result.reweighted is None:
        return _on_the_limit(result)
    return f"{_on_the_limit(result)} {reweighted.can_runs_get_there(result, _limit(result))}"


def _headline(result: Verification) -> Headline:
    warning = _caveat(result)
    if result.verdict is not Agreement.AGREES or warning is None:
        text = f"{result.verdict.capitalize()}. {_on_the_limit(result)}"
        return Headline(text, tone_of(result.verdict))
    tone: Tone = "bad" if result.caveat is Caveat.UNSTABLE else "unsure"
    return Headline(f"Agrees, but {warning}. {_conclusion(result)}", tone)


def _on_the_limit(result: Verification) -> str:
    said = [sentence(warning)] if (warning := _caveat(result)) else []
    if result.claim_error is not None:
        assert result.limit is not None
        proven = result.limit.proven and result.rest_point is None
        said += [
            f"The expected point is {'wrong: it is ' * proven}{share(result.claim_error)} from "
            f"{_limit(result)}, which is {'proven' if proven else 'computed'}."
        ]
    return " ".join([*said, _conclusion(result)])


def advice(result: Verification) -> str | None:
    cause = result.conclusion.cause
    if result.verdict is not Agreement.INCONCLUSIVE or cause is Cause.NO_LIMIT:
        return None
    if result.reweighted is not None:
        return _budget(result) if result.remedy else _ADVICE[cause]
    if cause is Cause.UNDECIDED_STABILITY:
        if result.rest_point is not None:
            return "A larger --budget, or another K, may decide it."
        rounded = result.theory.arithmetic == "float"
        return "Rounding may be the cause. Try --arithmetic exact." if rounded else None
    if result.ladder[-1].runs is None:
        return _advice_on_own_runs(result)
    if cause is Cause.DIVERGED:
        return "Scale the rewards and features down, or truncate the traces (--truncate trace)."
    if cause is Cause.UNPREDICTED_NOISE and result.theory.algorithm.window is not None:
        return (
            f"Under a window it has no formula, so runs count only within {LEAST_FAULT:.0%} of the "
            "theory's limit. A larger --budget may bring them there."
        )
    if cause is Cause.SLOW_DIRECTION:
        usual = "Slow directions come from badly scaled, correlated or rarely met features."
        return f"{_budget(result)} {usual}"
    return _ADVICE.get(cause) or _budget(result)


def _advice_on_own_runs(result: Verification) -> str:
    cause, remedy, theirs = result.conclusion.cause, result.conclusion.remedy, result.ladder[-1]
    unstated = theirs.stepsize is None or theirs.steps is None
    if cause is Cause.DIVERGED:
        ball = f"the ball of radius {decimal(theirs.claim.radius)}"
        return f"Project θ onto {ball} at every step, or take a smaller stepsize."
    if cause in (Cause.HEAVY_TAILS, Cause.OTHER_REST_POINTS) and unstated:
        return _STATE_SETTINGS
    if cause is Cause.HEAVY_TAILS:
        return "A larger --budget would let us repeat your runs, and compare the two."
    if cause is NoFault.LAST_ITERATES:
        assert theirs.steps is not None
        return f"Give each run's averaged iterate, or test these (--burn-in {theirs.steps - 1})."
    if cause in _ADVICE:
        return _ADVICE[cause]
    if cause is Cause.UNCERTAIN_LIMIT:
        return _budget(result)
    said = "No stepsize brought our own learner to the limit within the budget."
    if "steps" in remedy:
        said = (
            f"Make {count(RUNS, 'run')} of {remedy['steps']:,} steps with a stepsize of "
            f"{decimal(remedy['stepsize'])}, and leave the first {remedy['burn_in']:,} out of the "
            "averages. Our learner agrees with those settings."
        )
    if "budget" in remedy:
        return f"{said} Or let us repeat yours (--budget {decimal(remedy['budget'], 1)})."
    return f"{said} {_STATE_SETTINGS}" if unstated else said


def _budget(result: Verification) -> str:
    budget = result.conclusion.remedy["budget"]
    if budget > OUT_OF_REACH:
        return f"It would take {reweighted.steps(budget)} to settle it, which is out of reach."
    return f"A larger budget should settle it (--budget {decimal(budget, 1)})."


def _caveat(result: Verification) -> str | None:
    if (caveat := result.caveat) is None:
        return None
    assert result.limit is not None
    on_sphere = bool(result.ladder) and result.ladder[-1].on_sphere
    return clause(caveat, result.limit, result.rest_point, on_sphere)


def _conclusion(result: Verification) -> str:
    if result.reweighted is not None:
        return reweighted.is_limit_right(result, _subject(result))
    conclusion, traces = result.conclusion, result.theory.traces
    words: dict[str, str] = {}
    if result.ladder and len((runs := result.ladder[-1]).averages):
        ours = "The perturbed runs" if result.variant.perturbation else "The runs"
        infinite = traces is not None and traces.eligibility.has_finite_variance is NO
        words |= {
            "runs": "Your runs" if runs.runs is None else ours,
            "miss": share(runs.miss),
            "margin": share(runs.offset.margin()),
            "scatter": share(runs.scatter),
            "subject": _subject(result),
            "limit": _limit(result),
            "have": "have" if infinite else "may have",
        }
    words |= {name: share(value) for name, value in conclusion.shares.items()}
    if conclusion.shares.get("lasted", 1) < 1e-6:
        words["lasted"] = "a millionth or less"
    said = _REASONS[conclusion.cause] + _comparison_with_ours(result)
    unplaced = result.rest_point and result.rest_point.reason
    return said.format(**words, detail=unplaced or conclusion.detail).strip()


def _comparison_with_ours(result: Verification) -> str:
    """What a verdict on a user's runs rests on, or leaves out."""
    conclusion, theirs = result.conclusion, result.ladder[-1] if result.ladder else None
    if theirs is None or theirs.runs is not None:
        return ""
    if conclusion.cause is Fault.UNLIKE_OURS and not theirs.burn_in:
        return " Ours were averaged from the first step, as no --burn-in was given."
    if conclusion.cause is not NoFault.CLOSE:
        return ""
    if "within" in conclusion.shares:
        return f" They match {_OURS}, to within {{within}} in the mean."
    unstated = theirs.stepsize is None or theirs.steps is None
    remedy = _STATE_SETTINGS if unstated else "A larger --budget would let us repeat them."
    return f" They were not compared with our learner's, so a small fault could pass. {remedy}"


def _subject(result: Verification) -> str:
    if result.expect is None:
        return _limit(result)
    flat = len(result.ladder[-1].claim.main.directions)
    return "the flat through the expected point" if flat else "the expected point"


def _limit(result: Verification) -> str:
    limit, destination = result.limit, result.destination
    assert limit is not None and destination is not None
    if result.variant.truncate:
        return "the rest point of the truncated update"
    if not limit.is_one_equilibrium:
        which = "the" if len(destination.attractors) == 1 else "the nearest stable"
        return f"{which} rest point of the mean ODE"
    names = {"flat": "the flat of solutions", "boundary point": "the limit point on the sphere"}
    return names.get(limit.kind, "θ*")
