"""Whether a problem and its settings meet what a theorem assumes."""

from dataclasses import dataclass

from etdtheory.answer import NO, YES
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.windows import diminishing_windows


@dataclass(frozen=True)
class Hypothesis:
    statement: str
    holds: bool | None
    detail: str = ""


def assumption_2_1(bench: Bench) -> Hypothesis:
    found = bench.analysis.assumptions
    reasons = [f.reason for f in (found.termination, found.irreducibility, found.coverage)]
    return Hypothesis("Assumption 2.1", not any(reasons), " ".join(filter(None, reasons)))


def emphatic(bench: Bench) -> Hypothesis:
    algorithm = bench.analysis.algorithm
    holds = algorithm.is_plain_etd
    return Hypothesis(
        "the algorithm is ETD(λ)", holds, "" if holds else f"It is {algorithm.label}."
    )


def definite(bench: Bench) -> Hypothesis:
    """Assumption 2.2, or what Section 5 puts in its place."""
    analysis = bench.analysis
    if analysis.algorithm.is_plain_etd and analysis.answers.full_rank is YES:
        return Hypothesis("Assumption 2.2", True)
    if analysis.answers.full_rank is YES:
        return Hypothesis("C is negative definite (§5.2)", analysis.answers.definite_on_span.value)
    statement = "C is negative definite on the span W, and the updates stay in W (§5.1)"
    if analysis.answers.definite_on_span is YES and bench.variant.psi == "clip":
        return Hypothesis(statement, False, "Clipping by component leaves W.")
    detail = "Distances are from the flat of solutions."
    return Hypothesis(statement, analysis.answers.definite_on_span.value, detail)


def large_ball(bench: Bench) -> Hypothesis:
    radius, threshold = bench.limit.radius, bench.analysis.radius.lemma
    statement = f"the radius, {radius:g}, exceeds |b|/c (Lemma 2.1)"
    if threshold is None:
        definite = bench.analysis.answers.definite_on_span
        return Hypothesis(statement, False if definite is NO else None, "No c > 0 is known.")
    if radius > threshold:
        return Hypothesis(statement, True)
    return Hypothesis(statement, False, f"The proven threshold is about {threshold:.4g}.")


def slowly_diminishing(bench: Bench) -> Hypothesis:
    stepsize = diminishing_windows(bench)[0].stepsize
    verdict = stepsize.assumption
    detail = "" if verdict.holds else f"{verdict.reason.capitalize()}."
    return Hypothesis(f"the stepsize {stepsize} meets Assumption 3.1", verdict.holds, detail)


def large_K(bench: Bench) -> Hypothesis:
    statement = f"K = {bench.variant.K:g} is large enough for δ"
    bias, margin = bench.rest.bias, bench.rest.margin
    if bias is None or margin is None:
        return Hypothesis(statement, None, bench.rest.reason or "")
    holds = None if abs(bias - bench.delta) <= margin else bias < bench.delta
    return Hypothesis(statement, holds, f"The bias is estimated at {bias:.2g} ± {margin:.1g}.")


def perturbed(bench: Bench) -> Hypothesis:
    size = bench.variant.perturbation
    return Hypothesis("the update is perturbed (3.7)", size > 0, f"The noise has size {size:g}.")
