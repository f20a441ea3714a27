"""What a ball of a given radius guarantees, with a witness for what it does not."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from flint import fmpq

from etdtheory.algebra.arithmetic import Definiteness, Floats, Sign
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import NoAnswer
from etdtheory.problem.messages import unexpected
from etdtheory.result import MayBeOpen, Record, Result
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.geometry import Side, side_of
from etdtheory.theory.dynamics.limit import limit_set, read_radius
from etdtheory.theory.gradient.analysis import GradientAnalysis
from etdtheory.theory.radii import exceeds
from etdtheory.theory.thresholds.too_small import outward_point, sign_against_lemma


@dataclass(frozen=True, eq=False)
class Guarantee(MayBeOpen, Record):
    """One promise about a ball of a given radius.

    Attributes:
        holds: True or False if that is proven, and otherwise None. A radius below the threshold is
            not a no for that reason alone.
        threshold: Above this radius it is proven to hold.
        witness: Where it fails: a rest point on the sphere, or a point at which the field leaves
            the ball.
    """

    json_keys = "holds threshold witness"
    _test = "holds"

    answer: Answer
    threshold: float | None
    witness: Floats | None = None

    @property
    def holds(self) -> bool | None:
        return self.answer.value


@dataclass(frozen=True, eq=False, repr=False)
class Guarantees(MayBeOpen, Result):
    """What the theory promises in a ball of one radius. `guarantees` gives it.

    Attributes:
        limit: The limit set is θ*, or the flat through θ* if Assumption 2.2 fails.
        no_reflection: The ball never pushes back, from starts in W where §5.1 applies.
        lemma: The radius exceeds |b|/c, as Lemma 2.1 and the theorems ask.
        any_target: There is no reflection under any covered target and any λ either.

    Example:
        >>> import etdtheory as etd
        >>> ball = etd.guarantees(etd.analyze(etd.load("five-state")), 3)
        >>> ball.enough, ball.no_reflection.holds, ball.lemma.holds
        (True, False, False)
    """

    view: ClassVar[str] = "guarantees"
    _test = "enough"
    json_keys = "given_radius=radius enough solution_side guarantees=by_name *analysis"

    analysis: Analysis
    exact_radius: fmpq
    solution_side: Side | None
    limit: Guarantee
    no_reflection: Guarantee
    lemma: Guarantee
    any_target: Guarantee

    @property
    def radius(self) -> float:
        return float(self.exact_radius)

    @property
    def enough(self) -> bool | None:
        """Whether every mean path leads to θ*, or to the flat through it. None is undecided."""
        return self.limit.holds

    @property
    def by_name(self) -> dict[str, Guarantee]:
        return {x: getattr(self, x) for x in ("limit", "no_reflection", "lemma", "any_target")}

    def __repr__(self) -> str:
        return f"<Guarantees at radius {self.radius:g}: enough = {self.enough}>"


@with_status_line
def guarantees(analysis: Analysis | GradientAnalysis, radius: float | Fraction | str) -> Guarantees:
    """Decide what a ball of this radius guarantees. It needs Assumption 2.1.

    Args:
        analysis: What `analyze` gave.
        radius: Of the ball that θ is kept in. It is read exactly, so 0.1 is 1/10.

    Example:
        >>> import etdtheory as etd
        >>> etd.guarantees(etd.analyze(etd.load("five-state")), 2).enough
        False
    """
    if isinstance(analysis, GradientAnalysis):
        analysis.algorithm.refuse_gradient("radius")
    if not isinstance(analysis, Analysis):
        raise unexpected("analysis", analysis, "an Analysis, such as analyze(problem) gives")
    exact = read_radius(radius)
    analysis.require_dynamics()
    if analysis.answers.solvable is UNDECIDED:
        raise NoAnswer(f"What this radius guarantees is not known. {analysis.why_no_solution}")
    theta, radii = analysis.array("theta"), analysis.radius
    side = None if theta is None else side_of(analysis.model.arithmetic, theta, exact)
    if side == "undecided" and analysis.fallback:
        return guarantees(analysis.fallback, str(exact))

    sign = _sign_against_lemma(analysis, exact, side)
    lemma = Guarantee(Definiteness(sign).definite, radii.lemma)
    inward = Guarantee(YES, radii.no_reflection)
    if not (_reaches(exact, radii.no_reflection) or sign in ("definite", "semidefinite")):
        witness = outward_point(analysis, float(exact))
        inward = Guarantee(UNDECIDED if witness is None else NO, radii.no_reflection, witness)
    for_all = Guarantee(YES if _reaches(exact, radii.any_target) else UNDECIDED, radii.any_target)
    if inward.answer is NO:  # This target is one of them.
        for_all = Guarantee(NO, radii.any_target, inward.witness)
    return Guarantees(analysis, exact, side, _limit(analysis, exact, side), inward, lemma, for_all)


def _reaches(radius: fmpq, threshold: float | None) -> bool:
    """At a no-reflection radius itself the field may touch the sphere, but does not cross it.

    A threshold is safe both as a float and as its shortest decimal, which is what a user types.
    """
    if threshold is None:
        return False
    return radius >= fmpq(*min(Fraction(threshold), Fraction(repr(threshold))).as_integer_ratio())


def _limit(analysis: Analysis, radius: fmpq, side: Side | None) -> Guarantee:
    radii = analysis.radius
    threshold = radii.stable if radii.solution is None else radii.solution
    assert analysis.solution is not None
    none_fits = side is None or (side == "outside" and analysis.solution.is_shortest)
    # If θ* is on the sphere, a path that spirals away from it can meet the sphere and slide back.
    may_slide = side in ("on", "undecided") and analysis.problem.n_features > 1
    if none_fits or (analysis.answers.stable_on_span is NO and not may_slide):
        return Guarantee(NO, threshold)
    try:
        limit = limit_set(analysis, str(radius))
    except NoAnswer:
        return Guarantee(UNDECIDED, threshold)
    if limit.kind in ("interior point", "flat"):
        return Guarantee(YES, threshold)
    traps = [rest.point for rest in limit.equilibria if rest.proven and rest.multiplier > 0]
    if traps and limit.kind == "numerical":
        return Guarantee(NO, threshold, traps[0])
    return Guarantee(UNDECIDED, threshold)


def _sign_against_lemma(analysis: Analysis, radius: fmpq, side: Side | None) -> Sign:
    """As `sign_against_lemma`, with the cases that need no work taken first."""
    if (has_c := analysis.answers.definite_on_span) is not YES:
        return "neither" if has_c is NO else "undecided"
    if exceeds(radius, analysis.radius.lemma):
        return "definite"
    return "neither" if side == "outside" else sign_against_lemma(analysis, radius)
