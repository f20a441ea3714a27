"""`closed_forms`: the paper's objects as rational functions of a problem's parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import sympy

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.symbols.factored import factored
from etdtheory.algebra.symbols.symbolic import Polynomials, is_small, polynomials
from etdtheory.algorithms import AlgorithmLike
from etdtheory.answer import NO, YES
from etdtheory.problem import Problem, undeclared
from etdtheory.problem.messages import unexpected
from etdtheory.result import Result, plain
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.arrays import NAMES, REPORTED
from etdtheory.theory.parametric.crossings import Crossings
from etdtheory.theory.parametric.family import RATES, Family
from etdtheory.theory.parametric.generic import generic_analysis
from etdtheory.theory.parametric.special_values import SpecialValues, special_values
from etdtheory.theory.parametric.symbolic_limits import checked_weights, limited
from etdtheory.theory.parametric.symbolic_values import SymbolicValues, Threshold
from etdtheory.theory.radii import Radii
from etdtheory.theory.solution import symmetric_part

POLE = " divides by 0"
_LETTERS = dict(zip(NAMES, ("d", "m", "v", "C", "b", "θ*", "P^λ", "r^λ"), strict=True))


def _generic(name: str) -> Any:
    return property(lambda forms: getattr(forms.generic, name), doc="For generic values.")


def _floats(name: str) -> Any:
    def get(forms: "ClosedForms") -> Floats | None:
        if forms.family.comparisons:  # A weight may jump at just the parameters' values.
            return getattr(forms._at_values, name)
        array = forms.array(name)
        return None if array is None else array.at(forms.family.values)

    return property(get, doc="Floats at the parameters' values, with NaN at a pole.")


@dataclass(frozen=True, eq=False, repr=False)
class ClosedForms(Result):
    """Formulas and verdicts for generic values. `closed_forms` gives it.

    They hold wherever the `conditions` do, and `exceptions` lists nothing. A verdict is for the
    whole of the symbols' ranges, and is undecided if it changes within them.

    Example:
        >>> import etdtheory as etd
        >>> forms = etd.closed_forms(etd.load("two-state"), "etd(ceiling=1)", symbols="ceiling")
        >>> forms.conditions, forms.at(ceiling=2).exact.C
        (['ceiling < 2'], Matrix([[-17/5]]))
    """

    view: ClassVar[str] = "closed_forms"
    arithmetic: ClassVar[str] = "symbolic"
    json_keys = """problem.name *algorithm assumptions definiteness definite_on_span stable
        answers.stable_on_span exceptions c radius *_shared"""

    crossings: Crossings
    generic: Analysis

    problem = _generic("problem")
    algorithm = _generic("algorithm")
    states = _generic("states")
    assumptions = _generic("assumptions")
    answers = _generic("answers")
    definiteness = _generic("definiteness")
    definite_on_span = _generic("definite_on_span")
    stable = _generic("stable")

    stationary = _floats("stationary")
    emphasis = _floats("emphasis")
    values = _floats("values")
    C = _floats("C")
    b = _floats("b")
    theta = _floats("theta")
    P_lambda = _floats("P_lambda")
    r_lambda = _floats("r_lambda")

    def array(self, name: str) -> Polynomials | None:
        with limited(self.family):
            array = self.generic.array(name)
        return None if array is None else polynomials(array)

    @property
    def family(self) -> Family:
        return self.crossings.family

    @property
    def symbols(self) -> dict[str, Any]:
        """Each is a plain `sympy.Symbol` with the parameter's name."""
        return {name: sympy.Symbol(name) for name in self.family.symbols}

    @property
    def conditions(self) -> list[str]:
        """Inequalities outside which the weights have other formulas, or a trace has no mean."""
        family, found = self.family, []
        for name, (low, high) in family.ranges.items():
            least, most = family.declared_ranges[name]
            found += [f"{name} > {low}"] * (low != least) + [f"{name} < {high}"] * (high != most)
        fading = self.crossings.fading_conditions if self.assumptions.C_exists else []
        return found + [f"{condition} > 0" for condition in (*family.conditions, *fading)]

    @cached_property
    @with_status_line
    def exact(self) -> SymbolicValues:
        """The formulas as SymPy matrices, under the names that the floats have.

        With one feature, `exact.c` and `exact.lemma` are the formulas for c and |b|/c.
        """
        return SymbolicValues(self.array, partial(getattr, self, "threshold"))

    @property
    def null_direction(self) -> Any:
        """If Assumption 2.2 fails, a θ ≠ 0 that gives every emphasized state the value 0."""
        Z = self.generic.off_span
        return None if Z is None or Z.shape[1] == 0 else factored(polynomials(Z[:, 0]))

    @cached_property
    @with_status_line
    def threshold(self) -> Threshold | None:
        """With one feature, unless C is nowhere negative."""
        theta = self.array("theta")
        single = self.problem.n_features == 1 and self.answers.full_rank is YES
        if not single or theta is None or self.definiteness in ("semidefinite", "neither"):
            return None
        sign = self.family.arithmetic.sign(theta.numerators[0], theta.denominator)
        size, C = self.exact.factored("theta")[0], self.exact.factored("C")[0, 0]
        unsure = self.definiteness != "definite"
        return Threshold(-C, -size if sign == -1 else size, sign is None, unsure)

    @cached_property
    @with_status_line
    def exceptions(self) -> list[SpecialValues]:
        """The values within the ranges at which a formula or a verdict need not hold."""
        return self.exceptions_of(REPORTED)

    @with_status_line
    def exceptions_of(self, names: Iterable[str]) -> list[SpecialValues]:
        """Of the verdicts, and of the named closed forms."""
        crossings, zeros = self.crossings, list(self.crossings.inputs)
        with limited(self.family):
            zeros += [(zero, "the features' rank drops") for zero in crossings.rank]
            zeros += [(zero, "a trace does not fade") for zero in crossings.fading]
            if self.generic.solution and not crossings.by_theorem:
                on_W = " on W" * (self.answers.full_rank is NO)
                zeros += [(zero, f"C is singular{on_W}") for zero in crossings.singular]
                S = symmetric_part(crossings.C_on_span)
                if self.generic.solution.zero_off_span is NO:
                    zeros += [(zero, "C is zero on W^⊥") for zero in crossings.zero_off_span]
                elif S.shape[0] > 1 and is_small(S):
                    zeros += [(zero, f"C + Cᵀ is singular{on_W}") for zero in crossings.symmetric]
                if self.answers.stable_on_span is YES and self.answers.definite_on_span is not YES:
                    zeros += [(zero, f"C is not stable{on_W}") for zero in crossings.stable_on_span]
        for name in names:
            if (array := self.array(name)) is not None:
                zeros.append((array.denominator, _LETTERS[name] + POLE))
        return special_values(self.family.arithmetic.box, zeros)

    @with_status_line
    def at(self, values: Any = None, /, **named: Any) -> Analysis:
        """Give the ordinary analysis at some values, as a mapping or as keywords.

        A parameter that is left out keeps its own value.
        """
        given = {str(name): value for name, value in {**(values or {}), **named}.items()}
        if "lambda_" in given and "lambda_" not in self.family.values:
            given["lambda"] = given.pop("lambda_")
        family = self.family
        return analyze(family.problem.replace(parameters=given), family.algorithm)

    @cached_property
    def _at_values(self) -> Analysis:
        return self.at()

    @property
    def c(self) -> float | None:
        """At the parameters' values, as the radii are."""
        return self._at_values.c

    @property
    def radius(self) -> Radii:
        return self._at_values.radius

    def matrices(self) -> "ClosedMatrices":
        """Give the result that shows P^λ, r^λ, M̄, C and b. It needs Assumption 2.1."""
        self.generic.require_dynamics()
        return ClosedMatrices(self)

    def shared_keys(self, names: Iterable[str]) -> dict[str, Any]:
        """What the JSON of `check` and of `matrices` have in common."""
        family, names = self.family, tuple(names)
        parameters = {
            name: {key: None if x is None else str(x) for key, x in vars(parameter).items()}
            for name, parameter in family.problem.parameters.items()
        }
        return {
            "states": self.states,
            "arithmetic": self.arithmetic,
            "symbols": family.symbols,
            "parameters": parameters,
            "conditions": self.conditions,
            **{name: getattr(self, name) for name in names},
            "error_bounds": None,
            "notes": (*self.generic.notes, *family.notes),
            "exact": {name: self.exact.strings(name) for name in (*names, "c", "lemma")},
        }

    @property
    def _shared(self) -> dict[str, Any]:
        return {"dropped": list(self.problem.dropped), **self.shared_keys(REPORTED)}

    def __repr__(self) -> str:
        symbols = ", ".join(self.family.symbols) or "no symbols"
        return f"<ClosedForms of {self.problem.name!r} under {self.algorithm.label}, in {symbols}>"


@dataclass(frozen=True, eq=False)
class ClosedMatrices(Result):
    """P^λ, r^λ, M̄, C and b as formulas, to print or export. `ClosedForms.matrices` gives it.

    Example:
        >>> import etdtheory as etd
        >>> forms = etd.closed_forms(etd.load("two-state"), "td", symbols=["gamma"])
        >>> forms.matrices().to_dict()["exact"]["stationary"]
        ['1/2', '1/2']
    """

    view: ClassVar[str] = "closed_forms"

    forms: ClosedForms

    @cached_property
    @with_status_line
    def exceptions(self) -> list[SpecialValues]:
        return self.forms.exceptions_of(NAMES)

    def to_dict(self) -> dict[str, Any]:
        return plain(self.forms.shared_keys(NAMES) | {"exceptions": self.exceptions})


@with_status_line
def closed_forms(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: Any = None,
    symbols: Iterable[str | sympy.Symbol] | str | None = None,
    fixed: Iterable[str] = (),
) -> ClosedForms:
    """Give d, m, v, C, b and θ* as rational functions, with the values at which they may fail.

    A weight such as min(ρ, k) has one formula on each of several pieces of the ranges. The answer
    is then for the piece that holds the parameters' values.

    Args:
        problem: The problem.
        algorithm: Text such as "td" or "etd(ceiling=1)", or an `Algorithm`.
        beta: The decay of the follow-on trace, in place of γ.
        symbols: What stays a symbol: parameters, "gamma", "lambda", or numbers of the algorithm,
            such as "beta" or "ceiling". By default it is all the parameters but the `fixed` ones.
        fixed: Parameters that keep their values.

    Example:
        >>> import etdtheory as etd
        >>> forms = etd.closed_forms(etd.load("two-state"), "td", symbols="gamma")
        >>> forms.exact.C[0, 0].expand()
        3*gamma - 5/2
    """
    weights = checked_weights(problem, algorithm, beta)
    if isinstance(symbols, str | sympy.Symbol):
        symbols = [symbols]
    if not (isinstance(symbols, Iterable | None) and isinstance(fixed, Iterable)):
        raise unexpected("symbols and fixed", (symbols, fixed), "names, or lists of names")
    if symbols is None:
        kept = {fixed} if isinstance(fixed, str) else set(map(str, fixed))
        if unknown := kept - problem.parameters.keys() - RATES.keys():
            raise undeclared(min(unknown), problem.parameters)
        symbols = [name for name in problem.free or problem.parameters if name not in kept]
    family = Family.of(weights, map(str, symbols))
    # A range of one point leaves no generic value.
    ranges = family.declared_ranges
    wide = (name for name, (low, high) in ranges.items() if low is None or low != high)
    crossings = Crossings(replace(family, symbols=tuple(wide)))
    with limited(crossings.family):
        return ClosedForms(crossings, generic_analysis(crossings))
