"""The report of `noise`: the advice or what prevents it, then the traces, then the iterates."""

import math

import numpy as np

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.advice import NoiseReport
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, answer
from etdtheory.display.views.context import entries, problem_notes, title
from etdtheory.formatting import (
    count,
    decimal,
    number,
    percent,
    rounded_down,
    rounded_up,
    vector,
    whole,
)
from etdtheory.theory.traces.tails import Cycle

_MOST_SHOWN = 6
_SOLUTION = "θ* solves Cθ + b = 0, where Cθ + b is the mean update of the weights θ."
_MOVES = "; θ* may move"
_ELIGIBILITY = "The vector e multiplies each update of θ."
_TAIL_INDEX = "Only moments below the tail index are finite, so a finite variance needs it above 2."


def describe(result: NoiseReport) -> Document:
    headline: Document = [_headline(result)]
    heavy: Document = []
    if result.reach is not None:
        from etdtheory.display.views import heavy_tails  # It loads the simulator.

        headline, heavy = heavy_tails.headlines(result, _goal(result)), heavy_tails.sections(result)
    return [
        *headline,
        title(result.analysis),
        *_advice(result),
        *heavy,
        *_traces(result),
        *_remedies(result),
        *_iterates(result),
        *_notes(result),
    ]


def _headline(result: NoiseReport) -> Headline:
    if advice := result.advice:
        text = (
            f"Take {count(advice.steps, 'step')} with stepsize {decimal(advice.stepsize)} to get "
            f"within {decimal(advice.accuracy)} of {_goal(result)}."
        )
        if advice.is_rough and not advice.trial_runs:
            return Headline(f"{text} That is a rough estimate, not tried on runs.", "unsure")
        return Headline(text, "good")
    if result.eligibility.has_finite_variance is NO:
        return Headline("The traces have infinite variance, so no spread can be predicted.", "bad")
    return Headline(f"No stepsize can be advised. {result.reason}", "unsure")


def _goal(result: NoiseReport) -> str:
    return "the solutions" if len(result.analysis.null_directions) else "θ*"


def _advice(result: NoiseReport) -> Document:
    if not (advice := result.advice):
        return []
    limit = "a larger one misses the accuracy"
    if advice.limited_by == "stability":
        limit = "a larger one adds more noise than it gains in speed"
    if advice.jumps:
        limit = "with a larger one, large steps may throw a run out"
    grounds = "a small-stepsize approximation"
    if advice.trial_runs:
        grounds = f"an estimate, tried on {count(advice.trial_runs, 'run')}"
    return [
        Heading(f"Advice ({grounds})"),
        Table(
            [
                [
                    "accuracy",
                    decimal(advice.accuracy),
                    f"with chance {percent(advice.confidence, 6)}",
                ],
                ["stepsize α", decimal(advice.stepsize), f"constant; {limit}"],
                ["steps", whole(advice.steps), "from the start θ₀, for the θ that a run ends at"],
                ["radius", decimal(advice.radius), "of the ball that θ is kept in"],
                [
                    "averaging",
                    whole(advice.averaged_steps),
                    "steps at best for the mean of all θ, with a larger α and a start near θ*",
                ],
            ]
        ),
    ]


def _traces(result: NoiseReport) -> Document:
    F, e = result.follow_on, result.eligibility
    mean, second = (entries(result.analysis, moment) for moment in F.moments)
    missing = "∞" if F.has_finite_variance is NO else "undecided"
    index = _tail_index(e.tail_index)
    if e.is_bounded is UNDECIDED and e.tail_index is not None:
        index = "at least " + index
    rows: list[list[Cell]] = [
        ["bounded", answer(F.is_bounded), answer(e.is_bounded)],
        ["finite variance", answer(F.has_finite_variance), answer(e.has_finite_variance)],
        ["tail index", _tail_index(F.tail_index), index],
        ["mean", number(mean.item()), ""],
        ["second moment", missing if second is None else number(second.item()), ""],
    ]
    table = Table(rows, ["", "follow-on F", "eligibility e"])
    meaning = f"F sets how much a step is emphasized. {_ELIGIBILITY}"
    if not result.analysis.algorithm.definition.emphatic:  # There is no follow-on trace.
        table = Table([row[::2] for row in rows[:3]], ["", "eligibility e"])
        meaning = _ELIGIBILITY
    blocks: Document = [Heading("Traces"), table, Paragraph(f"{meaning} {_TAIL_INDEX}", "quiet")]
    if F.cycle:
        blocks.append(
            Paragraph(_witness("F and e grow" if e.cycle == F.cycle else "F grows", F.cycle))
        )
    if e.cycle and e.cycle != F.cycle:
        blocks.append(Paragraph(_witness("e grows", e.cycle)))
    if F.has_finite_variance is NO and F.spectral_radius is not None:
        factor = decimal(F.spectral_radius)
        text = f"Each step multiplies the mean of F² by about {factor}, so it grows without end."
        blocks.append(Paragraph(text))
    if UNDECIDED in (F.has_finite_variance, F.is_bounded, e.has_finite_variance, e.is_bounded):
        reason = "A spectral radius or a cycle's product is too close to 1 for floating point."
        if UNDECIDED not in (
            F.has_finite_variance,
            F.is_bounded,
            e.own.has_finite_variance,
            e.own.is_bounded,
        ):
            reason = "The gains would let e grow, but its terms may cancel or fade."
        blocks.append(Paragraph(reason, "unsure"))
    return blocks


def _tail_index(index: float | None) -> str:
    return "undecided" if index is None else "∞" if math.isinf(index) else decimal(index)


def _witness(subject: str, cycle: Cycle) -> str:
    pairs = zip(cycle.states[:_MOST_SHOWN], cycle.actions, strict=False)
    path = [f"{state} ({action})" for state, action in pairs]
    if len(cycle.states) > _MOST_SHOWN:
        path.append(f"… {len(cycle.states) - _MOST_SHOWN:,} more")
    factor = decimal(cycle.product)
    factor = "just over 1" if factor == "1" else "over 1e300" if factor == "∞" else factor
    effect = f"multiplies by {factor}" if cycle.grows else "adds, and nothing decays"
    return f"{subject} on the cycle {' → '.join([*path, cycle.states[0]])}: each round {effect}."


def _remedies(result: NoiseReport) -> Document:
    if not (remedies := result.remedies):
        return []
    rows = []
    if remedies.beta is not None:
        change, effect = f"--beta below {rounded_down(remedies.beta)}", "is enough"
        if remedies.lambda_with_beta is not None:
            change += f" and λ below {rounded_down(remedies.lambda_with_beta)}"
            effect = "together are enough"
        elif result.eligibility.own.has_finite_variance is not YES:
            effect += " for F"
        unstable = remedies.stable_at_beta is NO
        rows.append(
            [
                change,
                effect
                + (", but C is not stable there, so runs do not settle" if unstable else _MOVES),
            ]
        )
    if remedies.lambda_ is not None:
        then = " for e" if result.follow_on.has_finite_variance is not YES else ""
        rows.append([f"λ below {rounded_down(remedies.lambda_)}", f"is enough{then}{_MOVES}"])
    if remedies.mixing is not None:
        share = rounded_up(100 * remedies.mixing, 4 if remedies.mixing < 0.999 else 12)
        effect = f"of the way to the target policy is enough{_MOVES}"
        rows.append([f"behavior over {share}%", effect])
    rows.append(
        ["simulate --truncate trace --K K", "bounds the trace, with a bias that K controls"]
    )
    return [Heading("What would make the variance finite"), Table(rows)]


def _iterates(result: NoiseReport) -> Document:
    if result.V is None:
        return []
    rows = [["update noise", decimal(np.trace(result.V)), "long-run variance at θ* (trace of V)"]]
    if result.covariance is not None and result.averaged_covariance is not None:
        spread, slowest = decimal(np.trace(result.covariance)), decimal(result.slowest_time)
        averaged = decimal(np.trace(result.averaged_covariance))
        rows += [
            ["spread", spread, "times α: the variance of θ, summed over components (trace of Σ)"],
            ["averaged", averaged, "over t: the same for the mean of θ over t steps"],
            ["slowest time", slowest, "over α: the steps for the slowest error to shrink by 63%"],
        ]
    if result.bias is not None:
        bias = decimal(math.hypot(*result.bias))
        rows.append(["bias", bias, "times α: how far the mean of θ stays from θ*"])
    blocks: Document = [Heading("How θ scatters around θ* at a small stepsize α"), Table(rows)]
    if result.advice and result.advice.is_small and result.covariance is not None:
        widths = np.sqrt(result.advice.stepsize * np.maximum(np.diag(result.covariance), 0))
        text = f"At the advised α, θ has the standard deviations {vector(widths, 3)}."
        blocks.append(Paragraph(text))
    if (result.V_error or 0) > 1e-3 * np.abs(result.V).max():
        error = rounded_up(result.V_error, 2)
        blocks.append(Paragraph(f"Entries of V are proven only to within {error}.", "unsure"))
    return blocks


def _notes(result: NoiseReport) -> Document:
    said = problem_notes(result.analysis.problem, result.analysis.weights)
    if result.advice and (index := result.eligibility.tail_index) is not None and index < 4:
        said.append(
            "With a tail index under 4, runs are far from Gaussian: sample covariances settle "
            "slowly, and the advice may miss its confidence."
        )
    if result.advice and result.advice.slow_start:
        said.append(
            "The steps allow for the time that the behavior's chain takes to forget its start."
        )
    if result.V is not None and (factor := result.analysis.episode_factor) is not None:
        said.append(
            "Steps are the environment's transitions. V, like C, also averages over the added "
            f"state `end`, which scales it by {decimal(factor, 4)}."
        )
    trust = f"{_SOLUTION} All of this goes beyond the paper. Each yes and no is proven"
    trust += ", and the moments are exact" if result.analysis.arithmetic == "exact" else ""
    trust += "; the other figures are computed in floating point."
    return [*map(Paragraph, said), Paragraph(trust, "quiet")]
