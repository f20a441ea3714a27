"""Where along one symbol a property holds, decided exactly. Beyond the paper.

The zeros from `Crossings` cut the range into points and open intervals. One rational value speaks
for a whole interval, and at a rational value the problem is built anew and analysed exactly.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from flint import fmpq, fmpz_poly

from etdtheory.algebra.symbols.polynomials import univariate
from etdtheory.algebra.symbols.real_roots import Algebraic, Range, between, roots
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import ProblemError
from etdtheory.theory import assumptions, graphs
from etdtheory.theory.model import Model
from etdtheory.theory.parametric.crossings import Crossings, special
from etdtheory.theory.parametric.family import Family, remainder
from etdtheory.theory.parametric.intervals import Interval, merged
from etdtheory.theory.solution import solve
from etdtheory.theory.traces.tails import trace_verdicts

_BY_INPUTS = ("defined", "termination", "irreducibility", "coverage", "C")


@dataclass(frozen=True, eq=False)
class Regions:
    family: Family
    within: Range
    _verdicts: dict[fmpq, set[str]] = field(default_factory=dict)

    @cached_property
    def crossings(self) -> Crossings:
        return Crossings(self.family)

    def where(self, claim: str) -> tuple[Interval, ...] | None:
        """None if `Crossings` does not know where the claim can change."""
        own = self._polynomials(claim)
        if own is None:
            return None
        ends = [Algebraic.of(end).polynomial for end in self.within if end is not None]
        points = roots([*ends, *self._inputs, *own], self.within)
        before, after = ([None] * (end is None) for end in self.within)
        stops: list[Algebraic | None] = [*before, *points, *after]
        pieces = []
        for k, stop in enumerate(stops):
            if k > 0:
                gap = Interval(stops[k - 1], stop, False, False)
                pieces.append((gap, claim in self._at(between(gap.low, gap.high))))
            if stop is not None:
                if (held := self._holds_at(claim, stop)) is UNDECIDED:
                    return None
                pieces.append((Interval(stop, stop, True, True), held is YES))
        return merged(pieces)

    @cached_property
    def _inputs(self) -> list[fmpz_poly]:
        """Each irreducible polynomial with a root in the range, once."""
        distinct = {str(polynomial): polynomial for polynomial, _ in self.crossings.inputs}
        return [
            point.polynomial for point in roots(map(univariate, distinct.values()), self.within)
        ]

    def _polynomials(self, claim: str) -> list[fmpz_poly] | None:
        if claim in _BY_INPUTS:
            return []
        found = getattr(self.crossings, "features" if claim == "assumptions" else claim)
        return None if found is None else list(map(univariate, found))

    def _holds_at(self, claim: str, point: Algebraic) -> Answer:
        if point.rational is not None:
            return Answer(claim in self._at(point.rational))
        if point.polynomial not in self._inputs:
            return NO
        try:
            inputs = ((key, remainder(function, point)) for key, function in self.family.inputs)
            bounds = [univariate(zero) for pair in inputs for zero, _ in special(*pair)]
            regular = Regions(self.family.through(point, _beside(point, bounds)), self.within)
        except ProblemError:
            return NO
        own = regular._polynomials(claim)
        if own is None:
            return UNDECIDED
        if any(map(point.is_root_of, own)):
            return NO
        return Answer(claim in regular._at(_beside(point, bounds + own)))

    def _at(self, value: fmpq) -> set[str]:
        if value not in self._verdicts:
            family = at_value(self.family, value)
            self._verdicts[value] = set() if family is None else claims(family.exact_model())
        return self._verdicts[value]


def at_value(family: Family, value: fmpq) -> Family | None:
    """None where the numbers do not make a problem, as when a probability is negative."""
    with suppress(ProblemError):
        return family.at({family.symbols[0]: value})
    # What was typed may divide by 0 where the function that it stands for has no pole.
    with suppress(ProblemError):
        return family.through(Algebraic.of(value), value)
    return None


def claims(model: Model) -> set[str]:
    """The names of all that holds for a problem without symbols, in which nothing is undecided."""
    problem, weights = model.problem, model.weights
    found = {
        "defined": True,
        "termination": assumptions.termination(model).answer is YES,
        "irreducibility": assumptions.irreducibility(problem).answer is YES,
        "coverage": assumptions.coverage(problem).answer is YES,
    }
    if found["termination"] and found["irreducibility"]:
        emphasized = graphs.emphasized(weights)
        Z = model.arithmetic.null_space(problem.features.rows(emphasized.nonzero()[0]))
        solution = solve(model, Z, emphasized)
        F = trace_verdicts(model).follow_on
        found |= {
            "C": True,
            "features": Z.shape[1] == 0,
            "assumptions": Z.shape[1] == 0 and found["coverage"],
            "definite": solution.definiteness.definite is YES,
            "definite_on_span": solution.definite_on_span is YES,
            "stable": solution.stable is YES,
            "finite_variance": found["coverage"] and F.has_finite_variance is YES,
        }
    return {claim for claim, held in found.items() if held}


def _beside(point: Algebraic, polynomials: list[fmpz_poly]) -> fmpq:
    """A rational with no root between it and an irrational point, which is no root either."""
    while roots(polynomials, (point.low, point.high)):
        point = point.halved().halved().halved()
    return point.low
