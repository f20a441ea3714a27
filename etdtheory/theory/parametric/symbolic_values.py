"""Closed forms as users take them: SymPy matrices, or text that SymPy reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy

from etdtheory.algebra.rationals.fractions import Objects
from etdtheory.algebra.symbols import printable
from etdtheory.algebra.symbols.factored import Factored, factored
from etdtheory.algebra.symbols.symbolic import Polynomials
from etdtheory.theory.arrays import NAMES


@dataclass(frozen=True, eq=False)
class Threshold:
    """c and |b|/c for one feature, where they are −C and |θ*| as long as C < 0."""

    c: Factored
    size: Factored
    """θ* or −θ*."""
    absolute: bool
    """Whether the sign of θ* is left open, so that its absolute value must be taken."""
    conditional: bool
    """Whether the sign of C is left open."""

    def expressions(self) -> dict[str, Any]:
        c, size = self.c.expression(), self.size.expression()
        found = {"c": c, "lemma": sympy.Abs(size, evaluate=False) if self.absolute else size}
        if not self.conditional:
            return found
        positive = sympy.Gt(c, 0, evaluate=False)
        return {k: sympy.Piecewise((x, positive), evaluate=False) for k, x in found.items()}

    def strings(self) -> dict[str, str]:
        found = {
            "c": str(self.c),
            "lemma": f"Abs({self.size})" if self.absolute else str(self.size),
        }
        if not self.conditional:
            return found
        return {name: f"Piecewise(({text}, {self.c} > 0))" for name, text in found.items()}


@dataclass(frozen=True, eq=False)
class SymbolicValues:
    """Has each of `NAMES` as a SymPy matrix, and `c` and `lemma` as expressions, or else None."""

    array: Callable[[str], Polynomials | None]
    threshold: Callable[[], Threshold | None]
    _factored: dict[str, Objects | None] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name in ("c", "lemma"):
            threshold = self.threshold()
            return threshold and threshold.expressions()[name]
        if name not in NAMES:
            raise AttributeError(f"no closed form is called {name!r}; there are {', '.join(NAMES)}")
        entries = self.factored(name)
        if entries is None:
            return None
        expressions = [entry.expression() for entry in entries.flat]
        return printable.matrix(len(entries), expressions)

    def __dir__(self) -> list[str]:
        return [*NAMES, "c", "lemma", "factored", "strings"]

    def factored(self, name: str) -> Any:
        """An array of `Factored`, or None."""
        if name not in self._factored:
            array = self.array(name)
            self._factored[name] = None if array is None else factored(array)
        return self._factored[name]

    def strings(self, name: str) -> Any:
        """Text, in nested lists for an array, or None."""
        if name in ("c", "lemma"):
            threshold = self.threshold()
            return threshold and threshold.strings()[name]
        entries = self.factored(name)
        return None if entries is None else np.frompyfunc(str, 1, 1)(entries).tolist()
