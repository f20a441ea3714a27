"""Which arithmetic a problem gets. The rule looks at sizes, and never at a clock."""

from etdtheory.algebra.arithmetic import Arithmetic
from etdtheory.algebra.exact import Exact
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem

MOST_EXACT_STATES = 1000


def choose_arithmetic(problem: Problem, name: str) -> Arithmetic:
    if name not in ("auto", "exact", "float"):
        raise ProblemError(f"arithmetic: got {name!r}, expected 'auto', 'exact' or 'float'.")
    if name == "exact" and problem.n_states > MOST_EXACT_STATES:
        raise ProblemError(
            f"arithmetic: exact takes at most {MOST_EXACT_STATES:,} states, and this problem has "
            f"{problem.n_states:,}. Use float, whose answers carry proven bounds."
        )
    if name == "exact" or (name == "auto" and problem.n_states <= 200):
        return Exact()
    from etdtheory.algebra.floating import Floating

    return Floating()
