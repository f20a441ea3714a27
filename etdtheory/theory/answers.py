"""The questions that an analysis may leave open, each with its `Answer`."""

from dataclasses import dataclass

from etdtheory.algorithms import Algorithm
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.solution import Solution


@dataclass(frozen=True)
class Answers:
    """Where there is no C, every question about it is undecided."""

    full_rank: Answer
    """Whether Assumption 2.2 holds."""
    definite: Answer = UNDECIDED
    """Whether C is negative definite on all of ℝⁿ."""
    definite_on_span: Answer = UNDECIDED
    """Whether C is negative definite on W and zero on W^⊥, as §5.1 needs."""
    stable: Answer = UNDECIDED
    """Whether every eigenvalue of C has a negative real part."""
    stable_on_span: Answer = UNDECIDED
    """The same for C as a map from W to W, which is what matters without Assumption 2.2."""
    solvable: Answer = UNDECIDED
    """Whether Cθ + b = 0 has a solution."""
    theorem_2_1: Answer = UNDECIDED
    """For ETD(λ) alone: whether C's sign and Assumption 2.2, decided apart, agree as they must."""

    @staticmethod
    def of(found: Assumptions, solution: Solution | None, algorithm: Algorithm) -> "Answers":
        full_rank = found.features.answer
        if solution is None:
            return Answers(full_rank)
        sign, agree = solution.definiteness, UNDECIDED
        if algorithm.is_plain_etd and UNDECIDED not in (sign.definite, full_rank):
            agree = Answer(sign.sign == ("definite" if full_rank is YES else "semidefinite"))
        return Answers(
            full_rank,
            sign.definite,
            solution.definite_on_span,
            solution.stable,
            solution.stable_on_span,
            solution.solvable,
            agree,
        )
