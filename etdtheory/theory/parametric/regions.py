"""Where along one symbol a property holds, decided exactly. Beyond the paper.

The zeros from `Crossings` cut the range into points and open intervals. One rational value speaks
for a whole interval, and at a rational value the problem is built anew and analysed exactly.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from flint import fmpq, fmpz_poly

from etdtheory.algebra.symbols.polynomials import univariate
from etdtheory.algebra.symbols.real_roots import Algebraic, Range, between, roots
from etdtheory.algorithms.definition import WINDOW
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import ProblemError
from etdtheory.result import Progress
from etdtheory.theory import assumptions, graphs
from etdtheory.theory.arithmetics import MOST_EXACT_WORK, exact_work
from etdtheory.theory.model import Model
from etdtheory.theory.parametric.crossings import Crossings, special
from etdtheory.theory.parametric.family import Family, remainder
from etdtheory.theory.parametric.intervals import Interval
from etdtheory.theory.solution import solve
from etdtheory.theory.traces.tails import trace_verdicts

_BY_INPUTS = ("defined", "irreducibility", "coverage")
_MOST_PIECES = 200
Marked = list[tuple[Interval, bool]]
"""Points and intervals in order, each with whether a claim holds there."""


def pieces(family: Family, within: Range) -> list["Regions"]:
    """The range in parts that share their ends, on each of which the weights have one formula."""
    low, high = within
    if not family.comparisons or (low is not None and low == high):
        return [Regions(family, within)]
    found: list[Regions] = []
    start = next(end for end in (low, high, fmpq(0)) if end is not None)
    for downward, last, nearer in ((True, low, max), (False, high, min)):
        here: fmpq | None = start
        while here is not None and here != last:
            if len(found) == _MOST_PIECES:
                raise ProblemError(
                    f"The weights change their formula more than {_MOST_PIECES} times in this "
                    "range. Narrow it with --from and --to."
                )
            piece = replace(family, beside=(here, downward))
            ends = piece.ranges[family.symbols[0]][not downward], last
            there = nearer((end for end in ends if end is not None), default=None)
            part = (there, here) if downward else (here, there)
            found.insert(0 if downward else len(found), Regions(piece, part))
            here = there
    return found


@dataclass(frozen=True, eq=False)
class Regions:
    family: Family
    within: Range
    _verdicts: dict[fmpq, set[str]] = field(default_factory=dict)

    @cached_property
    def crossings(self) -> Crossings:
        return Crossings(self.family)

    def marked(self, claim: str) -> Marked | None:
        """None if `Crossings` does not know where the claim can change."""
        own = self._polynomials(claim)
        if own is None:
            return None
        ends = [Algebraic.of(end).polynomial for end in self.within if end is not None]
        points = roots([*ends, *self._inputs, *own], self.within)
        before, after = ([None] * (end is None) for end in self.within)
        stops: list[Algebraic | None] = [*before, *points, *after]
        marked = []
        for k, stop in enumerate(stops):
            if k > 0:
                gap = Interval(stops[k - 1], stop, False, False)
                marked.append((gap, claim in self._at(between(gap.low, gap.high))))
            if stop is not None:
                if (held := self._holds_at(claim, stop)) is UNDECIDED:
                    return None
                marked.append((Interval(stop, stop, True, True), held is YES))
        return marked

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
        if claim.endswith("_on_span") and self.family.model.problem.features.values.symbolic:
            return None  # W may move with the symbol.
        name = {"assumptions": "features", "termination": "fading", "C": "fading"}.get(claim, claim)
        found = getattr(self.crossings, name)
        return None if found is None else list(map(univariate, found + self.crossings.fading))

    def _holds_at(self, claim: str, point: Algebraic) -> Answer:
        if point.rational is not None:
            return Answer(claim in self._at(point.rational))
        if point.polynomial not in self._inputs:
            return NO
        if self.family.comparisons or self.family.varying_weights:
            where = f"the irrational value {self.family.symbols[0]} ≈ {float(point):.6g}"
            raise self.family.algorithm.unsupported(f"a scan through {where}")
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


def along_windows(
    family: Family, low: fmpq, high: fmpq, progress: Progress | None
) -> tuple[Range, Callable[[str], Marked]]:
    """The range of whole numbers that was tried, one by one, and each claim's truth along it."""
    first, last = int(low.ceil()), int(high.floor())
    if first > last:
        raise ProblemError(f"A window is a whole number, and none lies from {low} to {high}.")
    longest = family.at({WINDOW.name: fmpq(last)}).weights
    if (last - first + 1) * exact_work(longest) > MOST_EXACT_WORK:
        raise ProblemError(
            f"Exact analyses of {last - first + 1:,} windows would take ten minutes or more on "
            "this problem. Narrow the range with --from and --to."
        )
    model, held = family.at({WINDOW.name: fmpq(first)}).exact_model(), []
    for window in range(first, last + 1):
        if progress:
            progress(window - first, last - first + 1)
        point = Algebraic.of(fmpq(window))
        held.append((Interval(point, point, True, True), claims(model)))
        model = model.widened() if "C" in held[-1][1] and window < last else model
    return (fmpq(first), fmpq(last)), lambda claim: [(x, claim in true) for x, true in held]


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
            "stable_on_span": solution.stable_on_span is YES,
            "finite_variance": found["coverage"] and F.has_finite_variance is YES,
        }
    return {claim for claim, held in found.items() if held}


def _beside(point: Algebraic, polynomials: list[fmpz_poly]) -> fmpq:
    """A rational with no root between it and an irrational point, which is no root either."""
    while roots(polynomials, (point.low, point.high)):
        point = point.halved().halved().halved()
    return point.low
