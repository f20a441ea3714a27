"""The verdict of `theorem` in words: what the measurements support, and why not more."""

import math

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.doubts import Cause, Doubt
from etdtheory.comparison.theorems.catalogue import STATEMENTS
from etdtheory.comparison.theorems.measurements import Measurement, TheoremVerdict
from etdtheory.comparison.theorems.needed import Needed
from etdtheory.comparison.theorems.running_means import running_means
from etdtheory.comparison.theorems.trial import Trial
from etdtheory.comparison.theorems.verdicts import Findings
from etdtheory.comparison.truncation.reach import Reach
from etdtheory.display.views.reach import needs
from etdtheory.display.views.reweighted import OUT_OF_REACH
from etdtheory.formatting import decimal, percent, power_of_ten, significant

CAUTION = "The traces are not known to have finite variance, so intervals may be too narrow."

_DOUBTS = {
    Cause.HEAVY_TAILS: (
        "the traces have infinite variance",
        "The traces have infinite variance, so rare huge values decide the means, and runs of any "
        "practical length can mislead.",
    ),
    Cause.UNKNOWN_TAILS: (
        "the traces may have infinite variance",
        "Whether the traces have finite variance is undecided, so rare huge values may decide the "
        "means.",
    ),
    Cause.TOO_FEW_RUNS: (
        "the runs are too few",
        "It takes {needed} runs to show that a chance is near 0, and there were {had}.",
    ),
    Cause.TOO_MUCH_TO_STORE: (
        "so many runs cannot look back far enough",
        "The traces need {needed} steps to forget their past, and only {had} can be kept for so "
        "many runs. Fewer runs can keep more.",
    ),
    Cause.LONG_MEMORY: (
        "the traces' memory is too long for these runs",
        "The runs are too short: the traces need {needed} steps to forget their past, and had "
        "{had}. {remedy}",
    ),
    Cause.SLOW_MIXING: (
        "the chain mixes too slowly for these runs",
        "The runs are too short: the behavior chain needs {needed} steps to forget its start, and "
        "had {had}. {remedy}",
    ),
    Cause.RARE_EVENTS: (
        "the runs have hardly met the rare events that matter",
        "The runs are too short: they need {needed} steps to meet the rare events that carry the "
        "means, and had {had}. {remedy}",
    ),
    Cause.UNPREDICTED_NOISE: (
        "no formula says how rare the events that matter are",
        "No formula says how rare the events that matter are under this algorithm.",
    ),
    Cause.UNCERTAIN_LIMIT: (
        "the variant's rest point is not known well enough",
        "The truncated variant's rest point could not be placed to within δ/2. "
        "`etdtheory truncation` shows what each K does.",
    ),
    Cause.SLOW_DIRECTION: (
        "the runs have had no time to settle",
        "The runs are too short: they lasted {share} of the time that the slowest direction "
        "needs to settle. {remedy}",
    ),
    Cause.STEPSIZE_BIAS: (
        "the stepsize is too large to tell",
        "The result is about small stepsizes. Here that means {needed} or less, and the runs had "
        "{had}. {remedy}",
    ),
    Cause.LOW_LEVEL: (
        "the levels are too low to tell",
        "The traces are large here, so the levels must reach {needed}, and they reached {had}. "
        "{remedy}",
    ),
    Cause.SMALL_K: (
        "K may still be too small",
        "The bias need not be small yet at K = {had}, the largest tried.",
    ),
    Cause.SCATTER: (
        "the iterates still scatter, or are closing in",
        "The iterates still scatter, or are closing in. {remedy}",
    ),
    Cause.OTHER_REST_POINTS: (
        "the variant may have other rest points",
        "The truncated variant may have other rest points than the one that was found.",
    ),
}
"""For each cause, a clause for the measurement and a sentence for the first line."""

_PROOFS = {
    YES: "proven for this problem",
    NO: "proven false for this problem",
    UNDECIDED: "floating point cannot decide it",
}


def headline(trial: Trial) -> str:
    return " ".join(filter(None, [_verdict(trial), _on_evidence(trial), _on_K(trial)]))


def _on_evidence(trial: Trial) -> str:
    if trial.evidence != "reweighted runs":
        return ""
    said = (
        "The evidence is reweighted runs. They measure a mean over all trajectories, and do not "
        "show that an ordinary run gets near it at a practical length."
    )
    if running_means in STATEMENTS[trial.name].measures:
        said += " They test what the limit is, and not that it is reached from any start."
    if trial.mean_met is None:
        return said
    steps = trial.settings["budget"]
    assert isinstance(steps, int)
    met = "nearly all" if trial.mean_met > 0.99 else f"about {percent(trial.mean_met)}"
    return f"{said} An ordinary run of {_number(steps)} steps meets {met} of the traces' mean."


def _on_K(trial: Trial) -> str:
    """How large K must be, where the runs have not shown that theirs is, and Lemma 4.2's."""
    said = []
    if trial.verdict is not TheoremVerdict.SUPPORTED or trial.findings.partial:
        low, high = (K and decimal(K, 3) for K in (trial.too_small_K, trial.least_K))
        first, last = trial.proven_Ks or (math.inf, 0)
        tried = "" if first <= (trial.least_K or 0) and last == math.inf else "at each K tried "
        if low:
            enough = f", which it does {tried}from {high} on" if high else ""
            said.append(f"K must be above {low} for the bias to stay under δ{enough}.")
        elif high:
            said.append(f"The bias is under δ {tried}from K = {high} on, and may be so below that.")
    if lemma := trial.lemma:
        K = decimal(lemma.K, 3) if lemma.K else power_of_ten(lemma.log10_K)
        how = "proven" if lemma.proven else "estimated"
        said.append(f"The K of Lemma 4.2, which serves every start, is {K} ({how}).")
    return " ".join(said)


def _on_reach(trial: Trial, remedy: str) -> str:
    """What ordinary runs need under heavy tails, beside what these had."""
    reach, window = trial.reach, trial.window
    if reach is None or window is None or reach.log10_length is None:
        return ""
    said = (
        f"To stay within δ, {needs(reach)} These had {_number(window.last)} steps, and a stepsize "
        f"of {decimal(window.alpha, 2)}."
    )
    if trial.is_within_reach or reach.log10_length < math.log10(OUT_OF_REACH) - 2:
        return f"{said} {remedy}"
    advice = "`etdtheory noise` shows what a smaller β or K would buy."
    return f"{said} No practical budget is enough. {advice}"


def _by_trend(needed: Needed, reach: Reach | None) -> str:
    """What the measurements themselves show that it takes."""
    budget, alpha = _number(needed.budget), decimal(needed.stepsize, 2)
    if not needed.extrapolated:
        said = "A measurement has hardly begun to fall, so"
        if needed.steps is None:
            return f"{said} it takes a budget well above {budget}."
        return (
            f"{said} α must at least be below {alpha}, with runs of over {_number(needed.steps)} "
            f"steps and a budget above {budget}.{_without_throws(reach, needed)}"
        )
    takes = f"a larger budget, of about {budget}"
    if needed.steps is not None:
        takes = f"a stepsize of about {alpha}, runs of {_number(needed.steps)} steps, and {takes}"
    beyond = " That is beyond any practical budget." * (needed.budget > OUT_OF_REACH)
    return (
        f"At the rate at which the measurements can be expected to fall, it takes {takes}.{beyond}"
    )


def _without_throws(reach: Reach | None, needed: Needed) -> str:
    """The far end of what it may take, where only the near end could be measured."""
    if not (reach and reach.throws_fade and needed.stepsize):
        return ""
    alpha, steps = reach.log10_stepsize, reach.log10_settling
    if alpha is None or steps is None or alpha >= math.log10(needed.stepsize):
        return ""
    return (
        " If steps that throw θ across the ball have to be rare, it takes "
        f"α = {power_of_ten(alpha)} and about {power_of_ten(steps)} steps."
    )


def _verdict(trial: Trial) -> str:
    findings = trial.findings
    verdict, on_K = findings.verdict, findings.on_K
    if verdict is TheoremVerdict.DOES_NOT_APPLY:
        return _not_applying(findings)
    if verdict is TheoremVerdict.SUPPORTED:
        said = "Its hypotheses hold, and every measurement is as it says."
    elif verdict is TheoremVerdict.NOT_SUPPORTED:
        said = (
            "Its hypotheses hold, but a measurement misses its mark, and nothing that the theory "
            "knows of these runs explains that."
        )
    else:
        said = _open_question(trial)
    if on_K is None or not findings.partial:
        return said
    small = "is too small" if on_K.answer is NO else "may be too small"
    lead = "That is" if verdict is TheoremVerdict.SUPPORTED else f"{said} What was tried is"
    return (
        f"{lead} the part that holds for every K, Theorem 3.6(ii), around the variant's own rest "
        f"point. This K {small} to bring the runs within δ of θ*."
    )


def _not_applying(findings: Findings) -> str:
    for hypothesis in findings.hypotheses:
        if hypothesis.answer is NO:
            return f"It promises nothing here, as the hypothesis “{hypothesis.statement}” fails."
    shown = "support" if findings.supported_for_every_K else "have not shown"
    return (
        "This K is too small to bring the runs within δ of θ*. For every K its proof puts them "
        f"near the variant's own rest point, and the measurements {shown} that."
    )


def _open_question(trial: Trial) -> str:
    findings, budget = trial.findings, trial.settings.get("budget", 0)
    assert isinstance(budget, int)
    doubt, remedy = findings.doubt, "A larger budget goes further."
    if doubt is None or not doubt.voids_a_pass:
        if findings.K_was_sought and findings.large_K is NO:
            return "No K was found that brings the runs within δ of θ*. You can give one to try."
        on_K = [] if findings.on_K is None or findings.partial else [findings.on_K]
        for hypothesis in (*findings.hypotheses, *on_K):
            if hypothesis.answer is UNDECIDED:
                return f"The hypothesis “{hypothesis.statement}” is undecided."
    least = findings.shortfall * budget
    if trial.needed:
        remedy = _by_trend(trial.needed, trial.reach)
        remedy += " Let it choose the stepsize." * trial.stepsize_was_given
    elif trial.stepsize_was_given:
        remedy = "A larger budget goes further if it may choose the stepsize."
    elif OUT_OF_REACH < least < math.inf:
        remedy = f"No practical budget is enough: it takes about {_number(least)} or more."
    elif least > OUT_OF_REACH or (doubt and doubt.shortfall * budget > OUT_OF_REACH):
        remedy = "No practical budget is enough."
    elif least:
        lead = "That" if doubt and doubt.shortfall == findings.shortfall else "All that they lack"
        remedy = f"{lead} takes a larger budget, of at least about {_number(least)}."
    tails, reach = findings.doubt_on_tails, _on_reach(trial, remedy)
    if doubt and tails and reach and (doubt.cause is tails.cause or not trial.is_within_reach):
        return f"{_DOUBTS[tails.cause][0].capitalize()}. {reach}"
    if doubt is not None and doubt.cause is Cause.LOW_LEVEL and trial.evidence != "runs":
        return (
            f"The traces' mean comes from values up to about {power_of_ten(doubt.needed)}, and "
            f"levels end with the floats, at {power_of_ten(doubt.had)}."
        )
    if doubt is not None:
        numbers = {"had": _number(doubt.had), "needed": _number(doubt.needed)}
        return _DOUBTS[doubt.cause][1].format(**numbers, share=_share(doubt), remedy=remedy)
    if trial.evidence == "reweighted runs":
        return f"The means are not yet known well enough. {remedy}"
    if any(each.kind in ("limit", "bound") for each in findings.measurements):
        return f"The result is a limit, and the runs have not reached it. {remedy}"
    return "Floating point cannot decide it. Exact arithmetic can."


def _share(doubt: Doubt) -> str:
    """Rounded down, so that what falls short never reads as 100%."""
    if doubt.shortfall <= 100:
        return f"only {math.floor(100 / doubt.shortfall)}%"
    return "under 1%" if doubt.shortfall <= 1e6 else "under a millionth"


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "an unknown number of"
    return f"{significant(value, 2):,.0f}" if 10 <= value < 1e9 else f"{value:.2g}"


def explanation(measurement: Measurement) -> str:
    """What the numbers of one measurement say, and why that may not count."""
    said, doubt = _numbers(measurement), measurement.doubt
    if doubt is None:
        return said
    joint = ";" if measurement.passes is UNDECIDED else ", but"
    return f"{said}{joint} {_DOUBTS[doubt.cause][0]}"


def _numbers(measurement: Measurement) -> str:
    curve, passes = measurement.curve, measurement.passes
    if measurement.kind == "enclosed identity":
        return "equal within the proven rounding errors"
    if measurement.kind == "identity" or curve is None or measurement.bound is None:
        return _PROOFS[passes]
    value, mark = curve.value[-1], measurement.mark
    if measurement.kind == "sign":
        found = {YES: "no solution is pushed back", NO: "solutions are pushed back"}
        return f"{value:.2g} at radius {curve.x[-1]:g}: {found.get(passes) or _PROOFS[passes]}"
    if measurement.kind == "bound":
        unsure = (
            "too large a bound to say anything" if curve.high[-1] <= mark else "too close to tell"
        )
        found = {YES: "under the bound", NO: "exceeds the bound"}
        return f"ends at {value:.2g} against {mark:.2g}: {found.get(passes, unsure)}"
    trend = {
        YES: f"at most {curve.high[-1]:z.2g}, so under {mark:.2g}",
        NO: f"above {mark:.2g}, and not falling",
        UNDECIDED: f"too uncertain to tell from {mark:.2g}"
        if curve.low[-1] <= mark
        else f"above {mark:.2g}, but it may be falling",
    }
    return f"ends at {value:z.2g}: {trend[passes]}"
