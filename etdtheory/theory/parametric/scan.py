"""`scan`: the exact values of one parameter at which each property holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from flint import fmpq

from etdtheory.algebra.symbols.real_roots import Algebraic, Range
from etdtheory.algebra.symbols.symbolic import TooLarge
from etdtheory.answer import UNDECIDED
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem, read_exact
from etdtheory.problem.messages import shown, unexpected
from etdtheory.result import Progress, Result, plain
from etdtheory.theory import assumptions, graphs
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.parametric.family import Family
from etdtheory.theory.parametric.intervals import Interval
from etdtheory.theory.parametric.regions import Regions, at_value
from etdtheory.theory.parametric.symbolic_limits import check_size, foresee, limited

Intervals = tuple[Interval, ...]
PROPERTIES = (
    *("defined", "termination", "irreducibility", "coverage", "features", "assumptions"),
    *("definite", "stable", "definite_on_span", "finite_variance"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """For each property, the intervals on which it holds, in order."""

    view: ClassVar[str] = "scan"

    family: Family
    range: Range
    notes: tuple[str, ...]

    defined: Intervals
    """The numbers make a problem: no probability is negative, and no γ is above 1."""
    termination: Intervals
    irreducibility: Intervals
    coverage: Intervals
    features: Intervals
    assumptions: Intervals
    """The four together."""
    definite: Intervals
    """C exists and is negative definite on all of ℝⁿ."""
    stable: Intervals | None
    """None if that is too costly to decide where C is not definite."""
    definite_on_span: Intervals | None
    """What §5.1 needs. None if W moves with the parameter, or C is not zero on W^⊥ throughout."""
    finite_variance: Intervals
    """Of the follow-on trace."""

    full_rank: bool
    """Whether Assumption 2.2 holds wherever C exists."""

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

    def at(self, value: Any, arithmetic: str = "auto") -> Analysis:
        """The analysis at one value."""
        number = read_exact(self.over, value)
        family = at_value(self.family, number) or self.family.at({self.over: number})
        return analyze(family.problem, family.algorithm, family.beta, arithmetic)

    def to_dict(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in PROPERTIES}

        def each(write: Any) -> dict[str, Any]:
            return {k: None if v is None else list(map(write, v)) for k, v in found.items()}

        fixed = {name: str(x) for name, x in self.family.values.items() if name != self.over}
        return plain(
            {
                "name": self.family.problem.name,
                "algorithm": self.family.algorithm,
                "beta": self.family.model.algorithm.beta,
                "over": self.over,
                "range": [None if end is None else float(end) for end in self.range],
                "fixed": fixed,
                **each(list),
                "exact": each(Interval.to_dict),
                "notes": self.notes,
            }
        )

    def __repr__(self) -> str:
        return f"<Scan of {self.family.problem.name!r} over {self.over}: definite {self.definite}>"


def scan(
    problem: Problem,
    over: str,
    from_: Any = None,
    to: Any = None,
    algorithm: str = "etd",
    beta: Any = None,
    progress: Progress | None = None,
) -> Scan:
    """Along a parameter, or gamma, lambda or beta. The other parameters keep their values."""
    check_size(problem)
    family = Family.of(problem, [over], algorithm, beta)
    regions = Regions(family, _range(family, from_, to))
    found: dict[str, Any] = {}
    with limited(family):
        notes = _notes(family)
        if regions.crossings.exists and not regions.crossings.emphatic:
            foresee(family, determinant=True)
        # First, so that a refusal of its determinant comes before any other work.
        variance = regions.where("finite_variance")
        exists = regions.where("C")
        full_rank = _same(regions.where("features"), exists)
        for done, name in enumerate(PROPERTIES):
            if progress:
                progress(done, len(PROPERTIES))
            if name == "stable":
                always = _same(found["definite"], exists)
                found[name] = exists if always else _stable(regions, notes)
            elif name == "definite_on_span" and full_rank:
                found[name] = found["definite"]
            else:
                found[name] = variance if name == "finite_variance" else regions.where(name)
    if not found["defined"]:
        raise NoAnswer(f"No value of {family.symbols[0]} in this range makes a valid problem.")
    return Scan(family, regions.within, tuple(notes), full_rank=full_rank, **found)


def _stable(regions: Regions, notes: list[str]) -> Intervals | None:
    try:
        return regions.where("stable")
    except TooLarge as error:
        notes.append(
            f"Stability would take {error}, which is past the limit. C is stable at least "
            "wherever it is definite."
        )
        return None


def _same(one: Intervals | None, other: Intervals | None) -> bool:
    if one is None or other is None:
        return False
    return len(one) == len(other) and all(map(Interval.equals, one, other))


def _range(family: Family, from_: Any, to: Any) -> Range:
    ((name, (least, most)),) = family.ranges.items()

    def end(option: str, given: Any, default: fmpq | None) -> fmpq | None:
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


def _notes(family: Family) -> list[str]:
    notes = list(family.notes)
    if not family.inputs:
        notes.append(f"Nothing in the problem depends on {family.symbols[0]}.")
    model = family.exact_model()
    finding, _ = assumptions.features(model, graphs.emphasized(model.weights))
    if finding.answer is UNDECIDED:
        notes.append(f"{finding.reason} The intervals take the features at their exact values.")
    return notes
