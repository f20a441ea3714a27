"""An audit: the verdict, what the learner gets right, and its first wrong step."""

import numpy as np

from etdtheory.algorithms import Algorithm
from etdtheory.comparison.audit.auditing import TOLERANCE, Audit, WrongStep
from etdtheory.display.document import Cell, Document, Heading, Headline, Paragraph, Table, Text
from etdtheory.formatting import count, decimal, rounded_up, vector
from etdtheory.simulator.own_learner import Step

_DIGITS = 7
"""Enough to show a gap that is just above the tolerance."""
_TRIED = {
    "on_policy": "ρ = 1 and λ = 0",
    "off_policy": "ρ from 0 to 24, with λ = 0",
    "traces": "the same with λ = 0.8, and large traces, ratios and rewards",
    "episodes": "traces, and episodes that end",
    "state_gamma": "traces, and a γ for each state",
    "state_lambda": "traces, and a λ for each state",
    "ball": "traces, and θ pushed against the ball",
    "interest": "traces, and an interest for each state",
}
_BUILT_ON = "The later checks build on the first three, so mend the first that is wrong."
_WITHOUT = {
    "traces": "no number grows large",
    "episodes": "no episode ends",
    "state_gamma": "γ is constant",
    "state_lambda": "λ is constant",
    "ball": "θ stays inside the ball",
    "interest": "the interest is 1",
}


def summary(found: Audit) -> str:
    """The verdict and any known mistake, short enough for the line of a failed assertion."""
    return " ".join([_verdict(found), *found.mistakes])


def describe(found: Audit) -> Document:
    rows: list[list[Cell]] = [
        [name, Text("right", "good") if right else Text("wrong", "bad"), _TRIED[name]]
        for name, right in found.checks.items()
    ]
    table = Table(rows, ["check", "result", "what it tries"])
    tolerance = f"Gaps up to {decimal(found.tolerance, 2)} of θ's largest entry pass as rounding"
    if found.tolerance > 2 * TOLERANCE:
        tolerance += ", since the file has few digits"
    if found.wrong is None:
        steps = count(sum(each.steps for each in found.problems), "step")
        largest = rounded_up(max(each.largest_gap for each in found.problems), 2)
        return [
            Headline(_verdict(found), "good"),
            Paragraph(f"It is right at all {steps} of {count(len(found.problems), 'problem')}."),
            table,
            Paragraph(f"{tolerance}. The largest was {largest}.", "quiet"),
        ]
    return [
        Headline(_verdict(found), "bad"),
        Paragraph(f"{_diagnosis(found, found.wrong)} {_right_where(found)}".strip()),
        table,
        *([Paragraph(_BUILT_ON, "quiet")] if _fails_traces(found) else []),
        *_wrong_step(found, found.wrong),
        Paragraph(f"{tolerance}.", "quiet"),
    ]


def written(path: str, steps: int, algorithm: Algorithm, radius: float | None) -> Document:
    """What to do with the file of steps."""
    return [
        Headline(f"Wrote {count(steps, 'step')} for {_subject(algorithm, radius)} to {path}."),
        Paragraph(
            "Have your program take the rows in order. Where step is 0 a new problem begins, so "
            "set θ to theta0 and forget all else. After each row, write a line with θ's entries, "
            "to 8 digits or more. Then give that file to `etdtheory audit --read`, with the same "
            "--algorithm and --radius as here."
        ),
    ]


def _subject(algorithm: Algorithm, radius: float | None) -> str:
    return algorithm.full_label + (f" in a ball of radius {decimal(radius)}" if radius else "")


def _verdict(found: Audit) -> str:
    subject = _subject(found.algorithm, found.radius)
    if found.wrong is None:
        return f"{found.learner} matches {subject}."
    where = f"step {found.wrong.step} of the problem “{found.wrong.problem}”"
    return f"{found.learner} differs from {subject}, first at {where}."


def _diagnosis(found: Audit, wrong: WrongStep) -> str:
    if found.mistake:
        return f"{found.mistake} That explains every step."
    if found.mistakes:
        return f"{' '.join(found.mistakes)} Together these explain every step."
    if not np.isfinite(wrong.got).all():
        return "There θ is NaN or infinite. Look for a division by a ρ, γ, λ or interest of 0."
    unknown = "No one known mistake explains every step, so it is another, or there are several."
    if found.from_file and wrong.step == 0:
        return f"{unknown} Check first that --write had the same --algorithm and --radius."
    return unknown


def _fails_traces(found: Audit) -> bool:
    """Whether that check fails with numbers of an ordinary size too."""
    wrong = (each.diagnostic.plan for each in found.problems if each.step is not None)
    return any("traces" in plan.checks and not plan.extreme for plan in wrong)


def _right_where(found: Audit) -> str:
    checks = found.checks
    if not checks["on_policy"]:
        return ""
    if not checks["off_policy"]:
        return "It is right on the plainest problem, where ρ = 1 and λ = 0."
    if _fails_traces(found):
        return "It is right on the two plainest problems, where λ = 0."
    conditions = [words for name, words in _WITHOUT.items() if not checks.get(name, True)]
    return f"It is right wherever {' and '.join(conditions)}."


def _wrong_step(found: Audit, wrong: WrongStep) -> Document:
    steps = {"this step": wrong.inputs, "the step before": wrong.previous}
    shown = {title: step for title, step in steps.items() if step is not None}
    inputs = [[name, *(vector(getattr(x, name)) for x in shown.values())] for name in Step._fields]
    emphasis = [["F, M", f"{decimal(wrong.F, _DIGITS)}, {decimal(wrong.M, _DIGITS)}"]]
    values = [
        ["stepsize", decimal(wrong.stepsize)],
        ["θ before", vector(wrong.before, _DIGITS)],
        *(emphasis if found.algorithm.definition.emphatic else []),
        ["e, without this step's ρ", vector(wrong.e, _DIGITS)],
        ["θ expected", vector(wrong.expected, _DIGITS)],
        ["θ from the learner", vector(wrong.got, _DIGITS)],
    ]
    return [
        Heading(f"The first wrong step, which is row {wrong.row} of all the steps"),
        Table(inputs, ["input", *shown]),
        Table(values),
    ]
