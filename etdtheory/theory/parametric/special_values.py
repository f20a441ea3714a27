"""The values within the parameters' ranges at which a generic answer may not hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from flint import fmpz_mpoly

from etdtheory.algebra.symbols.box import Box
from etdtheory.algebra.symbols.factored import Factored, algebraic_text, polynomial_text
from etdtheory.algebra.symbols.real_roots import Algebraic
from etdtheory.answer import NO, YES
from etdtheory.result import Record


@dataclass(frozen=True, eq=False)
class SpecialValues(Record):
    """An exception to some closed forms: the zeros of one irreducible `polynomial`.

    Attributes:
        reasons: What happens there.
        values: With one variable, its zeros within the range.
        proven: Whether it is shown to have a zero within the ranges. If not, that was not ruled
            out.
        parameter: Its variable, if it has just one.
    """

    polynomial: fmpz_mpoly
    reasons: tuple[str, ...]
    proven: bool
    parameter: str | None = None
    values: tuple[Algebraic, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "zero": polynomial_text(self.polynomial),
            "parameter": self.parameter,
            "values": [float(value) for value in self.values],
            "exact": [algebraic_text(value) for value in self.values],
            "reasons": list(self.reasons),
            "proven": self.proven,
        }


def special_values(box: Box, zeros: Iterable[tuple[fmpz_mpoly, str]]) -> list[SpecialValues]:
    """From polynomials, each with what happens where it is 0."""
    distinct: dict[str, tuple[fmpz_mpoly, list[str]]] = {}
    for polynomial, reason in zeros:
        distinct.setdefault(str(polynomial), (polynomial, []))[1].append(reason)
    factors: dict[str, tuple[fmpz_mpoly, list[str]]] = {}
    for polynomial, reasons in distinct.values():
        for factor, _ in Factored.of(polynomial).factors:
            factors.setdefault(str(factor), (factor, []))[1].extend(reasons)

    found = []
    for factor, reasons in factors.values():
        why = tuple(dict.fromkeys(reasons))
        if (roots := box.roots(factor)) is not None:
            if roots[1]:
                name = factor.context().names()[roots[0]]
                found.append(SpecialValues(factor, why, True, name, tuple(roots[1])))
        elif (vanishes := box.vanishes(factor)) is not NO:
            found.append(SpecialValues(factor, why, vanishes is YES))
    return sorted(found, key=_order)


def _order(special: SpecialValues) -> tuple[Any, ...]:
    if special.parameter is None:
        return 1, len(special.polynomial)
    return 0, special.parameter, float(special.values[0])
