"""What `check` shows: the verdict, the assumptions, θ* and the radii. `verify` reuses the parts."""

from typing import Any

import numpy as np

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display.document import Cell, Document, Heading, Headline, Table, Text, tone_of
from etdtheory.display.numbers import (
    count,
    decimal,
    is_short,
    number,
    rounded_down,
    rounded_up,
    vector,
)
from etdtheory.display.views.context import entries, notes, title
from etdtheory.display.views.states import states
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.assumptions import Assumptions, listed

_ASSUMPTIONS = (
    ("2.1(i)", "the target policy's returns must be discounted or come to an end"),
    ("2.1(ii)", "the behavior policy must be able to get from every state to every other"),
    ("2.1(ii)", "the behavior policy must sometimes take every action that the target takes"),
    ("2.2", "the features must be linearly independent on the emphasized states"),
)
SIGNS = {
    "definite": "negative definite",
    "semidefinite": "negative semidefinite, not definite",
    "neither": "not negative semidefinite",
    "undecided": "of undecided sign",
}
STABILITY = {YES: "stable", NO: "not stable", UNDECIDED: "of undecided stability"}
# Past this many feature entries, a side remark would cost more than the analysis.
_CHEAP = 50_000


def describe(analysis: Analysis) -> Document:
    parts = assumptions, solution, radii, states, notes
    return [headline(analysis), title(analysis), *(b for part in parts for b in part(analysis))]


def headline(analysis: Analysis) -> Headline:
    found, label = analysis.assumptions, analysis.algorithm.label
    if not found.hold_2_1:
        return Headline("Assumption 2.1 fails, so the theory does not apply here.", "bad")
    if analysis.answers.theorem_2_1 is NO:
        return Headline("C contradicts Theorem 2.1. This is a fault in etdtheory.", "bad")
    start = {"holds": "Every assumption holds", "fails": "Assumption 2.2 fails"}.get(
        found.features.verdict
    )
    if (
        found.hold
        and analysis.answers.definite_on_span is UNDECIDED
        and analysis.answers.stable is not UNDECIDED
    ):
        stability = f"{label} is {STABILITY[analysis.answers.stable]}"
        text = f"{start}. {stability}, and rounding leaves the sign of C undecided."
        return Headline(text, "unsure" if analysis.answers.stable is YES else "bad")
    if start is None or analysis.answers.definite_on_span is UNDECIDED:
        return Headline(f"Rounding leaves it undecided whether {label} settles here.", "unsure")
    if analysis.answers.definite_on_span is YES and found.hold:
        return Headline(f"{start}, and the mean path of {label} leads to one solution, θ*.", "good")
    if analysis.answers.definite_on_span is YES:
        text = f"{start}, but the mean path of {label} still leads to a solution (§5.1)."
        return Headline(text, "unsure")
    if analysis.answers.stable is YES:
        text = f"{start}, and {label} is stable, though C is not negative definite."
        return Headline(text, "unsure")
    if analysis.answers.stable is NO and found.hold:
        text = f"{start}, but {label} is not stable: its mean path does not lead to one solution."
        return Headline(text, "bad")
    if found.hold:
        return Headline(f"{start}, but {label} may not be stable: C is not definite.", "unsure")
    return Headline(f"{label} may diverge: {start}, and §5.1 does not apply to this C.", "bad")


def assumptions(analysis: Analysis) -> Document:
    witness = None
    if analysis.answers.full_rank is NO and analysis.off_span is not None:
        witness = _direction(entries(analysis, analysis.off_span[:, 0]))
    return findings(analysis.assumptions, witness)


def findings(found: Assumptions, null_direction: str | None = None) -> Document:
    """A row for each assumption, and under one that does not hold, the reason and the repair."""
    rows: list[list[Cell]] = []
    for (label, claim), finding in zip(_ASSUMPTIONS, found, strict=True):
        rows.append([Text(finding.verdict, tone_of(finding.verdict)), label, claim])
        reason = finding.reason
        if finding is found.features and null_direction:
            reason = f"{reason} They all have the value 0 at {null_direction}."
        rows += [["", "why", reason]] if reason else []
        rows += [["", "repair", finding.repair]] if finding.repair else []
    return [Heading("Assumptions"), Table(rows)]


def solution(analysis: Analysis) -> Document:
    if analysis.solution is None:
        return []
    rows: list[list[Cell]] = [["θ*", _theta(analysis)], ["C", _sign(analysis)]]
    if analysis.c is not None:
        where = "" if analysis.answers.full_rank is YES else " on W"
        size = f"at least {rounded_down(analysis.c)}"
        if analysis.exact and analysis.problem.n_features == 1:
            c = -analysis.exact.fractions("C")[0, 0]
            size = number(c) if is_short(c) else size
        rows += [["c", f"{size}{where}: how hard C pulls toward θ*"]]
    if analysis.answers.full_rank is NO:
        rows += [["§5.1", _span(analysis)]]
    if analysis.errors is not None:
        rows += [["error", _errors(analysis)]]
    if analysis.traces is not None:
        from etdtheory.display.views.traces import traces_line

        rows += [["traces", traces_line(analysis.traces)]]
    return [Heading("Solution of Cθ + b = 0 (2.10)"), Table(rows)]


def radii(analysis: Analysis) -> Document:
    radius, whole = analysis.radius, analysis.answers.full_rank is YES
    limit = "θ*" if whole else "the flat of solutions"
    starts = "" if whole else ", from starts in W"
    thresholds = [
        (radius.solution, "|θ*|", f"above this, the limit set is {limit}"),
        (radius.no_reflection, "no reflection", f"above this, the ball never pushes back{starts}"),
        (radius.lemma, "|b|/c, Lemma 2.1", f"above this, {_theorems(analysis)}{starts}"),
    ]
    rows = [[rounded_up(value), *words] for value, *words in thresholds if value is not None]
    if not rows:
        return []
    use = "" if radius.recommended is None else f": use {decimal(radius.recommended)}"
    return [Heading(f"Radius of the ball that θ is kept in{use}"), Table(rows, right=(0,))]


def _theorems(analysis: Analysis) -> str:
    if analysis.answers.theorem_2_1 is UNDECIDED or not analysis.assumptions.covered:
        return "the lemma's own condition is met"
    return f"Theorems 3.1–{'3.8' if analysis.answers.full_rank is YES else '3.6'} apply"


def _theta(analysis: Analysis) -> str:
    assert analysis.solution is not None
    theta = entries(analysis, analysis.solution.theta)
    if theta is None:
        return "none: no θ solves the equation" if analysis.answers.solvable is NO else "undecided"
    text = vector(theta)
    if (bound := (analysis.error_bounds or {}).get("theta")) is not None:
        text += f", computed to within {rounded_up(bound, 2)}"
    if (analysis.solution.unique & analysis.answers.full_rank) is NO:
        text += ", the shortest of many solutions"
    return text


def _sign(analysis: Analysis) -> str:
    assert analysis.solution is not None
    text = SIGNS[analysis.definiteness]
    if analysis.answers.theorem_2_1 is not UNDECIDED:
        agreement = (
            "as Theorem 2.1 says" if analysis.answers.theorem_2_1 is YES else "against Theorem 2.1"
        )
        return f"{text}, {agreement}"
    if analysis.definiteness == "definite":
        return f"{text}, and so stable"
    witness = entries(analysis, analysis.solution.definiteness.witness)
    if witness is not None:
        relation = "=" if analysis.definiteness == "semidefinite" else ">"
        text += f": θᵀCθ {relation} 0 at {_direction(witness)}"
    text += f". It is {STABILITY[analysis.answers.stable]}"
    C = analysis.C
    if analysis.answers.stable is NO and C is not None and C.size < _CHEAP and np.isfinite(C).all():
        growth = np.linalg.eigvals(C).real.max()
        if growth > 1e-6 * abs(C).max():
            text += f": an eigenvalue has a real part of about +{decimal(growth, 4)}"
    return text + "."


def _span(analysis: Analysis) -> str:
    assert analysis.off_span is not None
    n, free = analysis.off_span.shape
    text = f"The emphasized states' features span W, with {n - free} of {count(n, 'dimension')}."
    if analysis.answers.definite_on_span is UNDECIDED:
        return f"{text} Whether C is negative definite on W and zero off it is undecided."
    if analysis.answers.definite_on_span is NO:
        return f"{text} §5.1 does not apply: it needs C negative definite on W and zero off it."
    if free == n:
        return f"{text} θ never moves, there is no c, and the limit set is the whole ball."
    text += " C is negative definite on W, and runs that start in W stay there and settle near θ*."
    if analysis.undetermined:
        return f"{text} Solutions differ on the values of {listed(analysis.undetermined)}."
    return f"{text} All solutions give the same values."


def _errors(analysis: Analysis) -> str:
    errors, problem = analysis.errors, analysis.problem
    assert errors is not None
    if errors.d_norm == errors.m_norm == 0:
        return "0: Φθ* gives the true values v"
    if (
        analysis.exact is None
        and max(errors.d_norm, errors.m_norm) <= 1e-12 * abs(analysis.values).max()
    ):
        return "0 up to rounding: Φθ* gives the true values v"
    text = (
        f"Φθ* misses the true values v by {decimal(errors.d_norm, 4)} weighted by visits d "
        f"(best possible {decimal(errors.best_d_norm, 4)}), and by {decimal(errors.m_norm, 4)} "
        f"weighted by emphasis m (best {decimal(errors.best_m_norm, 4)}"
    )
    cheap = problem.n_states * problem.n_features < _CHEAP
    if cheap and errors.best_m_norm > 0 and (factor := analysis.amplification):
        text += f"; at most {rounded_up(factor, 3)} times that for any rewards"
    return text + ")"


def _direction(theta: Any) -> str:
    """A witness. A long one is given by the entries that are not 0."""
    if len(theta) <= 8:
        return f"θ = {vector(theta)}"
    used = [k for k, entry in enumerate(theta) if entry != 0]
    named = listed([f"θ[{k}] = {vector([theta[k]], 4)}" for k in used], 4)
    return named + (", and 0 elsewhere" if len(used) < len(theta) else "")
