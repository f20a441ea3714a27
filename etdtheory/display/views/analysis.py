"""What `check` shows: the verdict, the assumptions, θ* and the radii. `verify` reuses the parts."""

from typing import TYPE_CHECKING

import numpy as np

from etdtheory.algorithms import Algorithm
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.display.document import Cell, Document, Heading, Headline, Table, Text, tone_of
from etdtheory.display.views.context import cited, entries, notes, on_span, title
from etdtheory.display.views.states import states
from etdtheory.formatting import (
    count,
    decimal,
    is_short,
    listed,
    number,
    rounded_down,
    rounded_up,
    vector,
)
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.approximation import has_uneven_interest
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.solution import Solution
from etdtheory.theory.solved import SolvedModel

if TYPE_CHECKING:
    from etdtheory.theory.traces.tails import Traces

SIGNS = {
    "definite": "negative definite",
    "semidefinite": "negative semidefinite, not definite",
    "neither": "not negative semidefinite",
    "undecided": "of undecided sign",
}
STABILITY = {YES: "stable", NO: "not stable", UNDECIDED: "of undecided stability"}
# Past this many feature entries, a side remark would cost more than the analysis.
_CHEAP = 50_000
_LONGEST_WITNESS = 240


def describe(analysis: Analysis) -> Document:
    parts = assumptions, solution, radii, states, notes
    return [headline(analysis), title(analysis), *(b for part in parts for b in part(analysis))]


def headline(analysis: Analysis) -> Headline:
    """About the mean path with no ball and no truncation."""
    answers, label = analysis.answers, analysis.algorithm.label
    if analysis.assumptions.termination.answer is UNDECIDED:
        return Headline(f"Rounding leaves it undecided whether {label}'s traces fade.", "unsure")
    if not analysis.assumptions.hold_2_1:
        return Headline("Assumption 2.1 fails, so the theory does not apply here.", "bad")
    if answers.theorem_2_1 is NO:
        return Headline("C contradicts Theorem 2.1. This is a fault in etdtheory.", "bad")
    if answers.stable_on_span is UNDECIDED:
        return Headline(f"Rounding leaves it undecided whether {label} settles here.", "unsure")
    whole = answers.full_rank is YES
    if answers.stable_on_span is NO:
        trouble = instability(analysis)
        if whole:
            return Headline(f"Every assumption holds, but {trouble}.", "bad")
        return Headline(f"{trouble}. Assumption 2.2 fails too.", "bad")
    if not whole:
        return Headline(f"Assumption 2.2 fails, {_without_rank(analysis)}.", "unsure")
    start = "Every assumption holds"
    if answers.definite is UNDECIDED:
        text = f"{start}. {label} is stable, and rounding leaves the sign of C undecided."
    elif answers.definite is NO:
        text = f"{start}, and {label} is stable, though C is not negative definite."
    elif analysis.c is None:
        text = f"{start}, and the mean path of {label} leads to θ*, but how fast is not known."
    else:
        return Headline(f"{start}, and the mean path of {label} leads to one solution, θ*.", "good")
    return Headline(text, "unsure")


def instability(analysis: SolvedModel) -> str:
    """For a C that is not stable on W."""
    effect = "need not settle"
    if analysis.growth_rate is not None:
        effect = "grows along an unstable direction"
    elif analysis.answers.solvable is NO:
        effect = "never settles, since Cθ + b = 0 has no solution"
    return f"{analysis.algorithm.label} is not stable: its mean path {effect}"


def _without_rank(analysis: Analysis) -> str:
    path = f"the mean path of {analysis.algorithm.label}"
    if not len(analysis.span):
        return f"and {path} never moves"
    if analysis.answers.definite_on_span is YES:
        return f"but {path} still leads to a solution (§5.1)"
    return f"but {path} leads to a solution that depends on its start"


def assumptions(analysis: Analysis) -> Document:
    return findings(analysis.assumptions, analysis.algorithm, rank_witness(analysis))


def rank_witness(analysis: Analysis) -> str | None:
    """A θ that gives every weighted state the value 0, if Assumption 2.2 fails."""
    if analysis.answers.full_rank is not NO or analysis.off_span is None:
        return None
    return _direction(entries(analysis, analysis.off_span[:, 0]))


def findings(found: Assumptions, algorithm: Algorithm, null_direction: str | None) -> Document:
    """A row for each assumption, and under one that does not hold, the reason and the repair."""
    fading = "" if algorithm.uses_ratios else ", and the traces must fade"
    weighted = algorithm.weighted_word
    claims = (
        ("2.1(i)", f"the target policy's returns must be discounted or come to an end{fading}"),
        ("2.1(ii)", "the behavior policy must be able to get from every state to every other"),
        ("2.1(ii)", "the behavior policy must sometimes take every action that the target takes"),
        ("2.2", f"the features must be linearly independent on the {weighted} states"),
    )
    rows: list[list[Cell]] = []
    for (label, claim), finding in zip(claims, found, strict=True):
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
    rows: list[list[Cell]] = [["θ*", theta_words(analysis)], ["C", _sign(analysis)]]
    if analysis.c is not None:
        size = f"at least {rounded_down(analysis.c)}"
        if analysis.exact and analysis.problem.n_features == 1:
            c = -entries(analysis, analysis.array("C"))[0, 0]
            size = number(c) if is_short(c) else size
        rows += [["c", f"{size}{on_span(analysis)}: how hard C pulls toward θ*"]]
    if analysis.answers.full_rank is NO:
        rows += [["§5.1", _span(analysis)]]
    if analysis.answers.stable is NO and analysis.answers.full_rank is YES:
        plain = "plain " * analysis.algorithm.definition.emphatic
        rows += [["repair", f"Use {plain}ETD(λ), whose mean path always leads to a solution."]]
    if analysis.errors is not None:
        rows += [["error", _errors(analysis)]]
    if analysis.traces is not None:
        rows += [["traces", _traces(analysis.traces)]]
    return [solution_heading(analysis.algorithm), Table(rows)]


def solution_heading(algorithm: Algorithm) -> Heading:
    return Heading(cited("Solution of Cθ + b = 0", "2.10", algorithm))


def radii(analysis: Analysis) -> Document:
    radius, whole = analysis.radius, analysis.answers.full_rank is YES
    limit = limit_words(analysis)
    starts = "" if whole else ", from starts in W"
    thresholds = [
        (radius.solution, "|θ*|", f"above this, the limit set is {limit}"),
        (radius.no_reflection, "no reflection", f"above this, the ball never pushes back{starts}"),
        (radius.lemma, "|b|/c, Lemma 2.1", f"above this, {theorems(analysis)}{starts}"),
        (radius.any_target, "any target", "above this, no reflection for any target policy or λ"),
    ]
    if radius.stable != radius.solution:
        thresholds += [(radius.stable, "stable C", f"above this, the limit set is {limit}")]
    rows = [[rounded_up(value), *words] for value, *words in thresholds if value is not None]
    answers = analysis.answers
    if radius.stable is None and (answers.stable_on_span & ~answers.definite_on_span) is YES:
        rows += [["none", "stable C", analysis.why_no_radius["stable"]]]
    if rows and radius.any_target is None and analysis.algorithm.is_plain_etd:
        rows += [["none", "any target", analysis.why_no_radius["any_target"]]]
    if not (rows and analysis.assumptions.covered):
        return []
    if radius.lemma is None and analysis.answers.definite_on_span is YES:
        rows += [["unknown", "|b|/c, Lemma 2.1", "so no radius is recommended"]]
    use = "" if radius.recommended is None else f": use {decimal(radius.recommended)}"
    return [Heading(f"Radius of the ball that θ is kept in{use}"), Table(rows, right=(0,))]


def limit_words(analysis: Analysis) -> str:
    return "θ*" if analysis.answers.full_rank is YES else "the flat of solutions"


def theorems(analysis: Analysis) -> str:
    if analysis.answers.theorem_2_1 is UNDECIDED:
        return "the lemma's own condition is met"
    return f"Theorems 3.1–{'3.8' if analysis.answers.full_rank is YES else '3.6'} apply"


def theta_words(analysis: Analysis) -> str:
    assert analysis.solution is not None
    theta = entries(analysis, analysis.solution.theta)
    if theta is None:
        return "none: no θ solves the equation" if analysis.answers.solvable is NO else "undecided"
    text = vector(theta)
    if (bound := (analysis.error_bounds or {}).get("theta")) is not None:
        text += f", computed to within {rounded_up(bound, 2)}"
    if (analysis.solution.unique & analysis.answers.full_rank) is NO:
        text += ", " + among_many(analysis.solution)
    return text


def among_many(solution: Solution) -> str:
    """Which solution θ* is."""
    if solution.is_shortest:
        return "the shortest of many solutions"
    return "the one solution in W, of many"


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
    text += f". It is {STABILITY[analysis.answers.stable_on_span]}{on_span(analysis)}"
    if analysis.growth_rate is not None:
        text += f": an eigenvalue has a real part of about +{decimal(analysis.growth_rate, 4)}"
    return text + "."


def _span(analysis: Analysis) -> str:
    assert analysis.off_span is not None
    n, free = analysis.off_span.shape
    weighted = analysis.algorithm.weighted_word
    text = f"The {weighted} states' features span W, with {n - free} of {count(n, 'dimension')}."
    if analysis.answers.definite_on_span is UNDECIDED:
        return f"{text} Whether C is negative definite on W and zero off it is undecided."
    if analysis.answers.definite_on_span is NO:
        return f"{text} §5.1 does not apply: it needs C negative definite on W and zero off it."
    if free == n:
        return f"{text} θ never moves, there is no c, and the limit set is the whole ball."
    # That runs follow the mean path is the paper's result, and so is about ETD(λ) alone.
    who = "runs" if analysis.algorithm.is_plain_etd else "mean paths"
    text += (
        f" C is negative definite on W, and {who} that start in W stay there and settle near θ*."
    )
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
    m = "m" if analysis.algorithm.weight_word == "weight" else "emphasis m"
    text = (
        f"Φθ* misses the true values v by {decimal(errors.d_norm, 4)} weighted by visits d "
        f"(best possible {decimal(errors.best_d_norm, 4)}), and by {decimal(errors.m_norm, 4)} "
        f"weighted by {m} (best {decimal(errors.best_m_norm, 4)}"
    )
    cheap = problem.n_states * problem.n_features < _CHEAP
    if cheap and errors.best_m_norm > 0 and (factor := analysis.amplification):
        text += f"; at most {rounded_up(factor, 3)} times that for any rewards"
    if has_uneven_interest(problem):
        text += (
            f"). Weighted by visits times interest, which is how to compare algorithms, it misses "
            f"by {decimal(errors.interest_norm, 4)} (best {decimal(errors.best_interest_norm, 4)}"
        )
    return text + ")"


def _traces(traces: "Traces") -> str:
    if traces.has_finite_variance is YES:
        return "finite variance"
    if traces.has_finite_variance is UNDECIDED:
        return "variance undecided; `etdtheory noise` says why"
    if traces.eligibility.has_finite_variance is YES:
        return "F has infinite variance, but only where it does not enter the updates"
    return "infinite variance: expect rare, very large updates; see `etdtheory noise`"


def _direction(theta: np.ndarray) -> str:
    """A witness. A long one is given by the entries that are not 0, with equal ones together."""
    if len(theta) <= 8:
        return f"θ = {vector(theta)}"
    places: dict[str, list[str]] = {}
    for k in np.flatnonzero(theta):
        places.setdefault(vector([theta[k]]), []).append(str(k))
    parts = [f"θ[{', '.join(where)}] = {value}" for value, where in places.items()]
    text = "; ".join(parts) + ("; 0 elsewhere" if not all(theta) else "")
    if len(text) <= _LONGEST_WITNESS:
        return text
    return f"a θ with {np.count_nonzero(theta):,} entries other than 0, too many to list here"
