"""Exact answers as users take them: SymPy matrices, or strings such as "-17/5"."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

REPORTED = ("stationary", "emphasis", "values", "C", "b", "theta")
"""What `check` gives. `matrices` gives all of `NAMES`."""
NAMES = (*REPORTED, "P_lambda", "r_lambda")


@dataclass(frozen=True)
class ExactValues:
    """Has each of `NAMES` as a SymPy matrix, vectors as columns, or as None if there is none."""

    array: Callable[[str], Any]

    def __getattr__(self, name: str) -> Any:
        if name not in NAMES:
            raise AttributeError(f"no exact value is called {name!r}; there are {', '.join(NAMES)}")
        import sympy

        from etdtheory.algebra.symbols import printable

        entries = self.fractions(name)
        if entries is None:
            return None
        # FLINT has reduced them, and SymPy's own gcd is slow on thousands of digits.
        rationals = [sympy.Rational.from_coprime_ints(int(x.p), int(x.q)) for x in entries.flat]
        return printable.matrix(len(entries), rationals)

    def __dir__(self) -> list[str]:
        return [*NAMES, "fractions", "strings"]

    def fractions(self, name: str) -> Any:
        """An array of `flint.fmpq`, or None."""
        array = self.array(name)
        return None if array is None else array.entries()

    def strings(self, name: str) -> Any:
        """Nested lists of text, or None. FLINT prints integers of any length."""
        entries = self.fractions(name)
        return None if entries is None else np.frompyfunc(str, 1, 1)(entries).tolist()
