"""Whether a problem and its settings meet what a theorem assumes."""

from dataclasses import dataclass

from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.comparison.theorems.windows import diminishing_windows
from etdtheory.result import Record
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.thresholds.too_small import is_below_lemma


@dataclass(frozen=True)
class Hypothesis(Record):
    """One thing that a result assumes, and whether it holds here."""

    json_keys = "statement holds detail"

    statement: str
    answer: Answer
    detail: str = ""

    @property
    def holds(self) -> bool | None:
        """`answer` as plain data, with None for undecided."""
        return self.answer.value


def assumption_2_1(analysis: Analysis) -> Hypothesis:
    found = analysis.assumptions
    reasons = filter(None, (finding.reason for finding in found.parts_of_2_1))
    return Hypothesis("Assumption 2.1", found.answer_2_1, " ".join(reasons))


def emphatic(setup: Setup) -> Hypothesis:
    algorithm = setup.analysis.algorithm
    detail = "" if algorithm.is_plain_etd else f"It is {algorithm.label}."
    return Hypothesis("the algorithm is ETD(λ)", Answer(algorithm.is_plain_etd), detail)


def covered(analysis: Analysis) -> list[Hypothesis]:
    """A failed hypothesis for any algorithm but ETD(λ), and the two that §5.2 adds."""
    algorithm = analysis.algorithm
    if algorithm.uses_ratios:
        return []
    detail = f"It is {algorithm.full_label}, which the paper does not cover."
    return [Hypothesis("the algorithm is ETD(λ), or by §5.2 TD(λ) or ETD(λ,β)", NO, detail)]


def definite(setup: Setup) -> Hypothesis:
    """Assumption 2.2, or what Section 5 puts in its place."""
    analysis, rank = setup.analysis, setup.analysis.assumptions.features
    if analysis.algorithm.is_plain_etd and rank.verdict != "fails":
        return Hypothesis("Assumption 2.2", rank.answer, rank.reason or "")
    if rank.verdict != "fails":
        return Hypothesis(
            "C is negative definite (§5.2)", analysis.answers.definite_on_span & rank.answer
        )
    statement = "C is negative definite on the span W, and 0 off it (§5.1)"
    detail = "Assumption 2.2 fails, so θ* stands for the flat of solutions."
    return Hypothesis(statement, analysis.answers.definite_on_span, detail)


def unreflected_start(setup: Setup) -> Hypothesis:
    """From outside W, some solutions meet the sphere at every radius, unless b = 0."""
    holds = _starts_in_span(setup.analysis) | setup.analysis.model.b.is_zero()
    detail = "θ₀ has a part off W, which no update takes away." if holds is NO else ""
    return Hypothesis("θ₀ lies in W, or b = 0 (§5.1)", holds, detail)


def _starts_in_span(analysis: Analysis) -> Answer:
    if (Z := analysis.off_span) is None:
        return UNDECIDED
    return (Z.T @ analysis.model.arithmetic.vector(analysis.problem.theta0)).is_zero()


def keeps_directions(setup: Setup) -> Hypothesis:
    clips = setup.variant.psi == "clip"
    detail = "Clipping by component leaves W." if clips else ""
    return Hypothesis("ψ_K keeps directions (§5.1)", Answer(not clips), detail)


def noise_in_span(setup: Setup) -> Hypothesis:
    leaves = setup.variant.perturbation > 0
    detail = "It leaves W, so only nearness to the flat of solutions carries over."
    return Hypothesis(
        "the perturbation stays in W (§5.1)", Answer(not leaves), detail if leaves else ""
    )


def large_ball(setup: Setup) -> Hypothesis:
    radius, threshold = setup.limit.radius, setup.analysis.radius.lemma
    statement = f"the radius, {radius:g}, exceeds |b|/c (Lemma 2.1)"
    if (has_c := setup.analysis.answers.definite_on_span) is not YES:
        return Hypothesis(statement, has_c, "No c > 0 is known.")
    if threshold is None:
        return Hypothesis(statement, _under_threshold(setup), "No float is proven to be enough.")
    if radius > threshold:
        return Hypothesis(statement, YES)
    return Hypothesis(
        statement, _under_threshold(setup), f"The threshold is about {threshold:.6g}."
    )


def _under_threshold(setup: Setup) -> Answer:
    """The threshold is an upper bound, so a radius below it is not yet proven too small."""
    fits = setup.limit.solution_side not in ("on", "outside")
    return UNDECIDED if fits and not is_below_lemma(setup.analysis, setup.limit.radius) else NO


def slowly_diminishing(setup: Setup) -> Hypothesis:
    stepsize = diminishing_windows(setup)[0].stepsize
    found = stepsize.assumption
    detail = "" if found.holds else f"{found.reason.capitalize()}."
    return Hypothesis(f"the stepsize {stepsize} meets Assumption 3.1", Answer(found.holds), detail)


def large_K(setup: Setup) -> Hypothesis:
    statement, rest = f"K = {setup.variant.K:g} is large enough to come within δ of θ*", setup.rest
    if rest.point is None and rest.is_within(setup.delta) is NO:
        return Hypothesis(statement, NO, "At this K the mean ODE is not stable.")
    if rest.point is None or rest.margin is None or rest.equilibrium is None:
        return Hypothesis(statement, UNDECIDED, rest.reason or "")
    if setup.doubts_on_rest and not rest.proven:
        return Hypothesis(statement, UNDECIDED, "The runs are too short to place the bias.")
    bias, holds = float(setup.distance(rest.point)), UNDECIDED
    if bias - rest.margin > setup.delta:
        holds = NO
    elif bias + rest.margin < setup.delta and rest.equilibrium.attracts is YES:
        holds = YES
    how = "proven to be" if rest.proven else "estimated at"
    detail = f"The bias is {how} {bias:.2g} ± {rest.margin:.1g}."
    return Hypothesis(statement, holds, detail)


def perturbed(setup: Setup) -> Hypothesis:
    size = setup.variant.perturbation
    detail = f"The noise has size {size:g}."
    return Hypothesis("the update is perturbed (3.7)", Answer(size > 0), detail)
