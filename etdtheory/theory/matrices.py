"""The result that shows P^λ, r^λ, M̄, C and b themselves."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Result, plain
from etdtheory.theory.exact_values import NAMES

if TYPE_CHECKING:
    from etdtheory.theory.analysis import Analysis

MOST_STATES = 2000


@dataclass(frozen=True, eq=False)
class Matrices(Result):
    view: ClassVar[str] = "matrices"

    analysis: "Analysis"

    @staticmethod
    def check_size(problem: Problem) -> None:
        if problem.n_states > MOST_STATES:
            raise ProblemError(
                f"P^λ is dense, so it is built for at most {MOST_STATES:,} states, and this "
                f"problem has {problem.n_states:,}. `check --json` gives m, C and b at any size."
            )

    def to_dict(self) -> dict[str, Any]:
        analysis, exact = self.analysis, self.analysis.exact
        return plain(
            {
                "states": analysis.states,
                "arithmetic": analysis.arithmetic,
                **{name: getattr(analysis, name) for name in NAMES},
                "error_bounds": analysis.error_bounds,
                "notes": analysis.notes,
                "exact": exact and {name: exact.strings(name) for name in NAMES},
            }
        )
