"""`scan`: the exact values of one parameter at which each property holds."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

from flint import fmpq

from etdtheory.algebra.symbols.real_roots import Algebraic, Range
from etdtheory.algebra.symbols.symbolic import TooLarge
from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import UNDECIDED
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem, read_exact
from etdtheory.problem.messages import shown, unexpected
from etdtheory.result import Progress, Result, plain
from etdtheory.status import with_status_line
from etdtheory.theory import assumptions, graphs
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.parametric.family import Family
from etdtheory.theory.parametric.intervals import Interval, merged
from etdtheory.theory.parametric.regions import Marked, along_windows, at_value, pieces
from etdtheory.theory.parametric.symbolic_limits import checked_weights, foresee, limited

_WINDOWS = 100
_TOO_COSTLY = (
    "Stability would take {}, which is past the limit. C is stable at least wherever it is "
    "definite."
)
Typed = float | Fraction | fmpq | str
"""A number as users give it. A float stands for its shortest decimal."""
Intervals = tuple[Interval, ...]
PROPERTIES = (
    *("defined", "termination", "irreducibility", "coverage", "features", "assumptions"),
    *("definite", "stable", "definite_on_span", "stable_on_span", "finite_variance"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """For each property, the `Interval`s on which it holds, in order. `scan` gives it.

    W is the span of the emphasized states' features.

    Attributes:
        defined: The numbers make a problem: no probability is negative, and no γ is above 1.
        termination, irreducibility, coverage, features: That assumption holds.
        assumptions: All four hold.
        definite: C exists and is negative definite on all of ℝⁿ.
        stable: C exists and is stable. It is None if that is too costly to decide.
        definite_on_span: C is negative definite on W and zero on W^⊥, as §5.1 needs. It is None if
            W moves with the parameter, or C is not zero on W^⊥ throughout.
        stable_on_span: C is stable as a map from W to W. It is None if W moves, or that is too
            costly to decide.
        finite_variance: The follow-on trace has finite variance. `noise` tells of the other trace.
        full_rank: Whether Assumption 2.2 holds wherever C exists.
        whole: Whether the intervals speak only of the whole numbers in them, as they do for a
            window.

    Example:
        >>> import etdtheory as etd
        >>> found = etd.scan(etd.load("two-state"), "beta")
        >>> 0.5 in found.definite[0], found.at(0.25).stable
        (True, False)
    """

    view: ClassVar[str] = "scan"
    json_keys = "family.problem.name *family.algorithm over fixed whole notes"

    family: Family
    range: Range
    notes: tuple[str, ...]

    defined: Intervals
    termination: Intervals
    irreducibility: Intervals
    coverage: Intervals
    features: Intervals
    assumptions: Intervals
    definite: Intervals
    stable: Intervals | None
    definite_on_span: Intervals | None
    stable_on_span: Intervals | None
    finite_variance: Intervals

    full_rank: bool
    whole: bool

    @property
    def over(self) -> str:
        return self.family.symbols[0]

    @cached_property
    def ends(self) -> list[Algebraic]:
        """The ends of all the intervals, each once and in order."""
        ends: list[Algebraic] = []
        for interval in (each for name in PROPERTIES for each in getattr(self, name) or ()):
            for end in (interval.low, interval.high):
                ends += [] if end is None or any(map(end.equals, ends)) else [end]
        return sorted(ends, key=float)

    def agree(self, name: str, other: str) -> bool:
        """Whether two properties hold at the same values."""
        return _same(getattr(self, name), getattr(self, other))

    def is_everywhere(self, name: str) -> bool:
        low, high = (None if end is None else Algebraic.of(end) for end in self.range)
        whole = Interval(low, high, low is not None, high is not None)
        return _same((whole,), getattr(self, name))

    def at(self, value: Typed, arithmetic: str = "auto") -> Analysis:
        """Give the ordinary analysis at one `value`, in an `arithmetic` as `analyze` takes it."""
        number = read_exact(self.over, value)
        family = at_value(self.family, number) or self.family.at({self.over: number})
        return analyze(family.problem, family.algorithm, arithmetic=arithmetic)

    @property
    def fixed(self) -> dict[str, str]:
        """The values of the other parameters."""
        return {name: str(x) for name, x in self.family.values.items() if name != self.over}

    def to_dict(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in PROPERTIES}

        def each(write: Callable[[Interval], object]) -> dict[str, Any]:
            return {k: None if v is None else list(map(write, v)) for k, v in found.items()}

        ends = [None if end is None else float(end) for end in self.range]
        return super().to_dict() | plain(
            {"range": ends, **each(list), "exact": each(Interval.to_dict)}
        )

    def __repr__(self) -> str:
        return f"<Scan of {self.family.problem.name!r} over {self.over}: definite {self.definite}>"


@with_status_line
def scan(
    problem: Problem,
    over: str,
    from_: Typed | None = None,
    to: Typed | None = None,
    algorithm: AlgorithmLike = "etd",
    beta: Any = None,
    progress: Progress | None = None,
) -> Scan:
    """Find exactly where along one number C is definite or stable, and the assumptions hold.

    Args:
        problem: The problem. Its other parameters keep their values.
        over: A parameter's name, "gamma", "lambda", or a number of the algorithm, such as "beta",
            "ceiling", "xi" or "window".
        from_: Where to start. By default it is the start of the number's range.
        to: Where to stop. By default it is the end of the range, or 100 windows on.
        algorithm: Text such as "td" or "etd(ceiling=1)", or an `Algorithm`.
        beta: The decay of the follow-on trace, in place of γ.
        progress: A function that is called with the work done and the work in all.

    Example:
        >>> import etdtheory as etd
        >>> etd.scan(etd.load("two-state"), "lambda", algorithm="td").definite[0].exact
        Interval.Lopen(4/9, 1)
    """
    family = Family.of(checked_weights(problem, algorithm, beta), [over])
    within, notes = _range(family, from_, to), list(family.notes)
    if whole := family.symbols[0] == family.algorithm.window:
        first, last = (end or fmpq(0) for end in within)
        last = min(first + _WINDOWS, last) if to is None else last
        within, marked = along_windows(family, first, last, progress)
        notes.append(f"Only the whole numbers from {within[0]} to {within[1]} were tried.")
        found = {name: merged(marked(name)) for name in (*PROPERTIES, "C")}
    else:
        with limited(family):
            found = _along_symbol(family, within, notes, progress)
    if not found["defined"]:
        raise NoAnswer(f"No value of {family.symbols[0]} in this range makes a valid problem.")
    model = family.exact_model()
    finding, _ = assumptions.features(model, graphs.emphasized(model.weights))
    if finding.answer is UNDECIDED:
        notes.append(f"{finding.reason} The intervals take the features at their exact values.")
    full_rank = _same(found["features"], found.pop("C"))
    return Scan(family, within, tuple(notes), full_rank=full_rank, whole=whole, **found)


def _along_symbol(
    family: Family, within: Range, notes: list[str], progress: Progress | None
) -> dict[str, Any]:
    parts = pieces(family, within)
    if not any(part.family.inputs or part.family.comparisons for part in parts):
        notes.append(f"Nothing in the problem depends on {family.symbols[0]}.")
    for part in parts:
        if part.crossings.exists and not part.crossings.by_theorem:
            foresee(part.family, determinant=True)

    def where(claim: str) -> Intervals | None:
        joined: Marked = []
        for part in parts:
            if (marked := part.marked(claim)) is None:
                return None
            joined += marked[1:] if joined else marked  # Each starts where the last one ended.
        return merged(joined)

    # The variance is first, so that a refusal of its determinant comes before any other work.
    found = {name: where(name) for name in ("finite_variance", "C")}
    for done, name in enumerate(PROPERTIES):
        if progress:
            progress(done, len(PROPERTIES))
        stability = name.startswith("stable")
        if name.endswith("_on_span") and _same(found["features"], found["C"]):
            found[name] = found[name.removesuffix("_on_span")]
        elif stability and _same(found[name.replace("stable", "definite")], found["C"]):
            found[name] = found["C"]
        elif name not in found:
            try:
                found[name] = where(name)
            except TooLarge as error:
                if not stability:
                    raise
                found[name] = None
                notes += [_TOO_COSTLY.format(error)] * (name == "stable")
    return found


def _same(one: Intervals | None, other: Intervals | None) -> bool:
    if one is None or other is None:
        return False
    return len(one) == len(other) and all(map(Interval.equals, one, other))


def _range(family: Family, from_: Typed | None, to: Typed | None) -> Range:
    ((name, (least, most)),) = family.declared_ranges.items()

    def end(option: str, given: Typed | None, default: fmpq | None) -> fmpq | None:
        if given is None:
            return default
        value = read_exact(option, given)
        if (least is not None and value < least) or (most is not None and value > most):
            ends = "−∞" if least is None else shown(least), "∞" if most is None else shown(most)
            raise unexpected(option, value, "a value of {} from {} to {}".format(name, *ends))
        return value

    low, high = end("from", from_, least), end("to", to, most)
    if low is not None and high is not None and low > high:
        raise ProblemError(f"from: got {shown(low)}, expected at most `to`, {shown(high)}.")
    return low, high
