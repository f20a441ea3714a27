"""SymPy matrices that print even where an integer has more digits than Python will write."""

from collections.abc import Sequence
from typing import Any

import sympy

MOST_BITS = 14_000
"""Python reads and writes no more than 4,300 decimal digits."""


def matrix(rows: int, entries: Sequence[Any]) -> Any:
    """A plain immutable matrix, unless it could not be printed."""
    kind = LongMatrix if any(map(_long_numbers, entries)) else sympy.ImmutableMatrix
    return kind(rows, len(entries) // rows, entries)


class LongRational(sympy.Rational):
    """An exact number that is printed to 15 digits."""

    __slots__ = ()

    def _sympystr(self, printer: Any) -> str:
        return str(_shortened(self))

    def _latex(self, printer: Any) -> str:
        return sympy.latex(self.evalf(15))

    def __hash__(self) -> int:
        return hash(sympy.Rational.from_coprime_ints(self.p, self.q))


class LongMatrix(sympy.ImmutableDenseMatrix):
    """An exact matrix whose long numbers are printed to 15 digits."""

    def __getitem__(self, key: Any) -> Any:
        entry = super().__getitem__(key)
        if isinstance(entry, sympy.Rational) and _long_numbers(entry):
            return LongRational.from_coprime_ints(entry.p, entry.q)
        return entry

    def _shown(self) -> Any:
        return sympy.Matrix(self).applyfunc(_shortened)

    def __str__(self) -> str:
        return str(self._shown())

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_latex_(self) -> str:
        return self._shown()._repr_latex_()


def _long_numbers(expression: Any) -> list[Any]:
    numbers = (
        [expression] if isinstance(expression, sympy.Rational) else expression.atoms(sympy.Rational)
    )
    return [x for x in numbers if max(x.p.bit_length(), x.q.bit_length()) >= MOST_BITS]


def _shortened(expression: Any) -> Any:
    """With a symbol such as 1.23456789012346… in place of each long number."""
    names = {x: f"{abs(x).evalf(15)}…" for x in _long_numbers(expression)}
    return expression.xreplace({x: sympy.sign(x) * sympy.Symbol(k) for x, k in names.items()})
