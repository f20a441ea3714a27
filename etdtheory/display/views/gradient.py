"""What `check` and `matrices` show for a gradient method."""

from etdtheory.answer import NO, YES
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Math,
    Paragraph,
    Table,
)
from etdtheory.display.views import matrices
from etdtheory.display.views.analysis import STABILITY, findings, rank_witness, theta_words
from etdtheory.display.views.context import UNCOVERED, entries, problem_notes, title
from etdtheory.display.views.states import states
from etdtheory.formatting import decimal, vector
from etdtheory.theory.approximation import has_uneven_interest
from etdtheory.theory.gradient.analysis import GradientAnalysis, GradientMatrices
from etdtheory.theory.gradient.settling import Mode

_MEANINGS = {
    "G": "ΦᵀM̄Φ",
    "A": "the mean step of x = (θ, h), over α, is Ax + a",
    "a": "the mean step at θ = h = 0",
}
_TROUBLE = {
    "grows": "is not stable: its mean path grows along an unstable direction",
    "lingers": "is not stable: its mean path need not settle",
    "drifts": "is not stable: its mean path can drift for ever",
}


def describe(result: GradientAnalysis | GradientMatrices) -> Document:
    if isinstance(result, GradientMatrices):
        return _matrices(result)
    td = result.td
    return [
        headline(result),
        title(result),
        *findings(result.assumptions, td.algorithm, rank_witness(td)),
        *_solution(result),
        *_stability(result),
        *states(td),
        *_remarks(result),
        *([_trust(result)] if result.settles is not None else []),
    ]


def headline(found: GradientAnalysis) -> Headline:
    label, whole = found.algorithm.full_label, found.answers.full_rank is YES
    if not found.assumptions.hold_2_1:
        return Headline("Assumption 2.1 fails, so the theory does not apply here.", "bad")
    if found.settles is None:
        return Headline(f"Rounding leaves it undecided whether {label} settles here.", "unsure")
    if not found.settles:
        trouble = f"{label} {_TROUBLE[found.witness.kind if found.witness else 'lingers']}."
        if whole:
            return Headline(f"Every assumption holds, but {trouble}", "bad")
        return Headline(f"{trouble} Assumption 2.2 fails too.", "bad")
    path = f"the mean path of {label}"
    if found.stable:
        return Headline(f"Every assumption holds, and {path} leads to one solution, θ*.", "good")
    if found.stable_on_span:
        return Headline(f"Assumption 2.2 fails, but {path} still leads to a solution.", "unsure")
    if found.answers.solvable is NO:
        return Headline(f"Cθ + b = 0 has no solution, but {path} settles all the same.", "unsure")
    return Headline(f"Where {path} settles depends on its start.", "unsure")


def _solution(found: GradientAnalysis) -> Document:
    if found.td.solution is None:
        return []
    rows = [["θ*", theta_words(found.td)]]
    if (errors := found.errors) is not None:
        by = "visits times interest" if has_uneven_interest(found.problem) else "visits d"
        miss, best = (decimal(x, 4) for x in (errors.interest_norm, errors.best_interest_norm))
        rows += [["error", f"Φθ* misses the true values by {miss} weighted by {by} (best {best})"]]
    return [Heading("Solution of Cθ + b = 0, with the C and b of TD(λ)"), Table(rows)]


def _stability(found: GradientAnalysis) -> Document:
    if found.ode is None:
        return []
    verdict = STABILITY[found.answers.stable_on_span]
    if found.answers.full_rank is NO:
        verdict += ", apart from directions that change no state's value"
    rows: list[list[Cell]] = [["h", "the method's second vector of weights"], ["A", verdict]]
    if found.witness and not found.stable_on_span:
        rows += [["why", _witness(found.witness)]]
    if found.exact_limit is not None and not found.stable:
        limit = vector(entries(found.td, found.exact_limit))
        rows += [["limit", f"from θ₀ and h = 0, the mean path leads to θ = {limit}"]]
    if found.settles is False:
        rows += [["repair", "Use GTD2(λ), whose mean path always settles. A larger η may help."]]
    rows += [["TD(λ)", f"is {STABILITY[found.td.answers.stable_on_span]} here"]]
    return [Heading("Mean ODE of x = (θ, h): ẋ = Ax + a"), Table(rows)]


def _witness(mode: Mode) -> str:
    value, where = mode.eigenvalue, f"θ = {vector(mode.theta, 4)}, h = {vector(mode.h, 4)}"
    if mode.kind in ("drifts", "rests"):
        paths = "move on at a steady speed" if mode.kind == "drifts" else "are not pulled back"
        return f"A is singular, and paths {paths} along {where}."
    turning = f" ± {decimal(value.imag, 4)}i" if value.imag else ""
    return (
        f"A has an eigenvalue of about {decimal(value.real, 4)}{turning}, whose real part is "
        f"{'above' if mode.kind == 'grows' else 'not below'} 0, along about {where}."
    )


def _remarks(found: GradientAnalysis) -> Document:
    said, steps = problem_notes(found.problem, found.weights), found.algorithm.gradient
    if not found.assumptions.covered and found.C is not None:
        said.append(UNCOVERED)
    if steps and steps.proximal:
        said.append("The proximal step changes the mean step only by a term of order α².")
    if (factor := found.episode_factor) is not None:
        said.append(
            f"Episodes restart through an added state, `end`. That scales C, b, A and a by "
            f"{decimal(factor, 4)}, and changes neither θ* nor the stability."
        )
    return [*(Paragraph(why, "unsure") for why in found.undecided), *map(Paragraph, said)]


def _trust(found: GradientAnalysis) -> Paragraph:
    return Paragraph(
        "Verdicts are proven, and are about the mean path: runs also need a small enough stepsize. "
        "Eigenvalues and errors are floating-point estimates. There is no ball for "
        f"{found.algorithm.definition.label}, and so no radius.",
        "quiet",
    )


def _matrices(result: GradientMatrices) -> Document:
    found, td = result.analysis, result.analysis.td
    return [
        title(found),
        matrices.order_of_states(found.problem),
        *(matrices.shown(td, Math(k, k), _MEANINGS[k], x) for k, x in result.own.items()),
        Paragraph("They are built from these matrices, which are those of TD(λ)."),
        *matrices.arrays(td, matrices.OBJECTS),
        *_remarks(found),
    ]
