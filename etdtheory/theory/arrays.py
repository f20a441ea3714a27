"""The model's arrays by the names that results give them: which exist, and their exact values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from etdtheory.algebra.arithmetic import Array, Undecided
from etdtheory.algebra.rationals.fractions import Objects
from etdtheory.algebra.rounding import SMALL
from etdtheory.answer import UNDECIDED, YES
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.status import with_status_line
from etdtheory.theory import approximation
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model

REPORTED = ("stationary", "emphasis", "values", "C", "b", "theta")
"""What `check` gives. `matrices` gives all of `NAMES`."""
NAMES = (*REPORTED, "P_lambda", "r_lambda")
_MOST_DENSE_STATES = 2000
_MOST_DENSE_EXACT_STATES = 1000
_LETTERS = {"stationary": "d", "emphasis": "m", "values": "v"}


def model_array(model: Model, name: str) -> Array:
    """By the name that results give it."""
    return getattr(model, _LETTERS.get(name, name))


def check_dense(problem: Problem, arithmetic: str) -> None:
    """Refuse a problem that is too large for P^λ."""
    if problem.n_states > _MOST_DENSE_STATES:
        raise ProblemError(
            f"P^λ is dense, so it is built for at most {_MOST_DENSE_STATES:,} states, and "
            f"this problem has {problem.n_states:,}. `check --json` gives m, C and b at any "
            "size."
        )
    if arithmetic == "exact" and problem.n_states > _MOST_DENSE_EXACT_STATES:
        raise ProblemError(
            f"P^λ is dense, so it is built exactly for at most {_MOST_DENSE_EXACT_STATES:,} "
            f"states, and this problem has {problem.n_states:,}. Use float, or `check --json` for "
            "the exact m, C and b."
        )


def compute_arrays(
    model: Model, found: Assumptions, with_C: bool = True
) -> tuple[frozenset[str], list[str]]:
    """The names of the arrays that exist, and the reasons for any that are left open."""
    termination, irreducibility, chains = found.termination, found.irreducibility, []
    if (termination.witness or {}).get("undamped") != "gamma":
        chains.append(["values"])
    if irreducibility.answer is YES or len((irreducibility.witness or {})["closed_classes"]) == 1:
        with_C = with_C and found.C_exists
        chains.append(["stationary", "emphasis", "C", "b"] if with_C else ["stationary"])
    exists, undecided = set(), []
    if termination.answer is UNDECIDED:
        undecided.append(f"{termination.reason}")
    for chain in chains:
        try:
            for name in chain:
                if model.arithmetic.name != "exact":  # Fractions never fail, so they can wait.
                    model_array(model, name)
                exists.add(name)
        except Undecided as reason:
            undecided.append(f"{_LETTERS.get(name, name)} is undecided: {reason}.")
    if "values" in exists:
        if model.weights.eligibility is None or termination.answer is YES:
            exists |= {"P_lambda", "r_lambda"}
        undecided += _doubts_on_values(model) if model.arithmetic.rounds else []
    return frozenset(exists), undecided


def _doubts_on_values(model: Model) -> list[str]:
    """Rewards of both signs can cancel in v, and leave none of its digits when γ is near 1."""
    v = model.v.enclosure()
    scale = max(np.abs(v.mid).max(), np.abs(model.r.floats()).max())
    if v.rad.max() <= max(approximation.LOOSE * scale, SMALL):
        return []
    return [f"v is unreliable: rounding may have moved it by about {v.rad.max():.1g}."]


@dataclass(frozen=True)
class ExactValues:
    """Has each of `NAMES` as a SymPy matrix, vectors as columns, or as None if there is none."""

    fractions: Callable[[str], Objects | None]
    """Gives the array of that name, with `flint.fmpq`s as its entries."""

    @with_status_line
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

    def strings(self, name: str) -> Any:
        """Nested lists of text, or None. FLINT prints integers of any length."""
        entries = self.fractions(name)
        return None if entries is None else np.vectorize(str, [object])(entries).tolist()
