"""Sets of parameter values, as intervals with exact ends."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from flint import fmpq

from etdtheory.algebra.symbols.real_roots import Algebraic
from etdtheory.problem import read_exact


@dataclass(frozen=True, eq=False)
class Interval:
    """An interval with exact ends, which unpacks as two floats and answers `in` exactly.

    An end that is None is infinite. An isolated point is both ends.
    """

    low: Algebraic | None
    high: Algebraic | None
    low_closed: bool
    high_closed: bool

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low is self.high

    def equals(self, other: "Interval") -> bool:
        ends = (self.low, other.low), (self.high, other.high)
        same = all(a is b or (a and b and a.equals(b)) for a, b in ends)
        return same and (self.low_closed, self.high_closed) == (other.low_closed, other.high_closed)

    def __iter__(self) -> Iterator[float]:
        yield -math.inf if self.low is None else float(self.low)
        yield math.inf if self.high is None else float(self.high)

    def __contains__(self, value: object) -> bool:
        """Exactly, for an int, a `Fraction` or an `fmpq`, and for a float's shortest decimal."""
        x = read_exact("value", value)
        above = 1 if self.low is None else _compare(x, self.low)
        below = 1 if self.high is None else -_compare(x, self.high)
        return above + self.low_closed > 0 and below + self.high_closed > 0

    @property
    def exact(self) -> Any:
        """As a SymPy set."""
        import sympy

        low, high = (sympy.sympify(text) for text in self._texts())
        if self.is_point:
            return sympy.FiniteSet(low)
        return sympy.Interval(low, high, not self.low_closed, not self.high_closed)

    def to_dict(self) -> dict[str, Any]:
        low, high = self._texts()
        closed = {"from_closed": self.low_closed, "to_closed": self.high_closed}
        return {"from": low, "to": high, **closed}

    def __repr__(self) -> str:
        low, high = self
        return f"{'(['[self.low_closed]}{low!r}, {high!r}{')]'[self.high_closed]}"

    def _texts(self) -> tuple[str, str]:
        from etdtheory.algebra.symbols.factored import algebraic_text

        low = "-oo" if self.low is None else algebraic_text(self.low)
        return low, "oo" if self.high is None else algebraic_text(self.high)


def merged(pieces: Sequence[tuple[Interval, bool]]) -> tuple[Interval, ...]:
    """The union of the marked ones among points and open intervals that follow one another."""
    runs = ([piece for piece, _ in run] for held, run in groupby(pieces, lambda p: p[1]) if held)
    return tuple(
        Interval(run[0].low, run[-1].high, run[0].low_closed, run[-1].high_closed) for run in runs
    )


def _compare(x: fmpq, point: Algebraic) -> int:
    while point.rational is None and point.low <= x <= point.high:
        point = point.halved()
    return int(x > point.high) - int(x < point.low)
