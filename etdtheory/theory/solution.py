"""What C and b say: definiteness, stability and θ*, with or without Assumption 2.2.

W is the span of the emphasized states' features, and Z a basis of W^⊥. C maps into W, so
C − σΠ, with Π the projection onto W^⊥, stands for C on W with no change of basis (§5.1).
"""

from dataclasses import dataclass

import numpy as np

from etdtheory.algebra.arithmetic import Arithmetic, Array, Definiteness, Mask, Undecided
from etdtheory.algorithms import Algorithm
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.theory import graphs
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model


@dataclass(frozen=True, eq=False)
class Solution:
    C_on_span: Array
    """C − σΠ, for a σ above c."""
    symmetric: Array
    """−(C + Cᵀ)/2, with `C_on_span` in place of C if C is zero on W^⊥."""
    zero_off_span: Answer
    """Whether C is zero on W^⊥."""
    definite_on_span: Answer
    """Whether C is negative definite on W and zero on W^⊥, which §5.1 needs."""
    definiteness: Definiteness
    """Of S = −(C + Cᵀ)/2, on all of ℝⁿ."""
    stable: Answer
    stable_on_span: Answer
    """Whether C is stable as a map from W to W."""
    theta: Array | None
    """The solution in W if there is just one, and otherwise the shortest of all."""
    solvable: Answer
    """Whether Cθ + b = 0 has a solution. `theta` is None unless it is proven to."""
    unique: Answer
    """Whether W holds exactly one solution."""
    undecided: tuple[str, ...] = ()

    @property
    def is_shortest(self) -> bool:
        """Whether `theta` is proven to be the shortest solution, as it is if C is zero off W."""
        return (self.zero_off_span | ~self.unique) is YES


@dataclass(frozen=True)
class Answers:
    """An analysis's verdicts as `Answer`s. Where there is no C, those about it are undecided.

    Attributes:
        full_rank: Whether Assumption 2.2 holds.
        definite: Whether C is negative definite on all of ℝⁿ.
        definite_on_span: Whether C is negative definite on W and zero on W^⊥, as §5.1 needs.
        stable: Whether every eigenvalue of C has a negative real part.
        stable_on_span: The same for C as a map from W to W, which is what matters without
            Assumption 2.2.
        solvable: Whether Cθ + b = 0 has a solution.
        theorem_2_1: For ETD(λ) alone: whether C's sign and Assumption 2.2, decided apart, agree as
            they must.
    """

    full_rank: Answer
    definite: Answer = UNDECIDED
    definite_on_span: Answer = UNDECIDED
    stable: Answer = UNDECIDED
    stable_on_span: Answer = UNDECIDED
    solvable: Answer = UNDECIDED
    theorem_2_1: Answer = UNDECIDED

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


def symmetric_part(C: Array) -> Array:
    """S = −(C + Cᵀ)/2."""
    return -(C + C.T) / 2


def on_span(arithmetic: Arithmetic, C: Array, Z: Array, sigma: float) -> Array:
    n, missing = Z.shape
    if missing == 0:
        return C
    if not arithmetic.rounds and n / 2 < missing < n:
        # With far more features than states, fractions solve much faster on W, the smaller side.
        identity = arithmetic.constant(np.eye(n, dtype=int))
        projection = identity - _projection(arithmetic, arithmetic.kernel_of(Z.T))
    else:
        projection = _projection(arithmetic, Z)
    return C - projection * arithmetic.constant(np.array(sigma))


def _projection(arithmetic: Arithmetic, basis: Array) -> Array:
    return basis @ arithmetic.solve(basis.T @ basis, basis.T)


def solve_on_span(model: Model, C_on_span: Array) -> tuple[Array | None, Answer]:
    """θ* and whether it is the only solution in W. Of many solutions, the shortest."""
    theta = model.arithmetic.solve(C_on_span, -model.b)
    if theta is not None:
        return theta, YES
    return model.arithmetic.least_norm_solution(model.C, -model.b), NO


def solve(model: Model, Z: Array, emphasized: Mask) -> Solution:
    arithmetic, C = model.arithmetic, model.C
    full_rank = Z.shape[1] == 0
    C_on_span = C if full_rank else on_span(arithmetic, C, Z, power_above(C))
    zero_off_span = YES if full_rank else _is_zero_off_span(model, Z, emphasized)

    symmetric = symmetric_part(C_on_span if zero_off_span is YES else C)
    sign = arithmetic.definiteness(symmetric)
    definite_on_span = sign.definite & zero_off_span
    if not full_rank and sign.sign in ("definite", "semidefinite") and zero_off_span is YES:
        sign = Definiteness("semidefinite", Z[:, 0])
    stable_on_span = YES if definite_on_span is YES else arithmetic.stable(C_on_span)
    stable = stable_on_span if full_rank else NO  # Outside full rank C is singular.

    theta, solvable, unique, undecided = None, UNDECIDED, UNDECIDED, []
    if arithmetic.rounds and UNDECIDED in (sign.definite, definite_on_span, stable_on_span):
        subject = "sign" if UNDECIDED in (sign.definite, definite_on_span) else "stability"
        undecided.append(
            f"The {subject} of C is undecided: it is too near the boundary for floating point. "
            + arithmetic.remedy
        )
    try:
        theta, unique = solve_on_span(model, C_on_span)
        solvable = Answer(theta is not None)
    except Undecided as reason:
        undecided.append(f"θ* is undecided: {reason}.")
    return Solution(
        C_on_span,
        symmetric,
        zero_off_span,
        definite_on_span,
        sign,
        stable,
        stable_on_span,
        theta,
        solvable,
        unique,
        tuple(undecided),
    )


def power_above(C: Array) -> float:
    """A power of two above the trace of S, and so above c."""
    trace = np.abs(np.diag(C.floats())).sum()
    return float(np.ldexp(2.0, np.frexp(trace)[1]))


def _is_zero_off_span(model: Model, Z: Array, emphasized: Mask) -> Answer:
    vanishes = (model.C @ Z).is_zero() & (Z.T @ model.C).is_zero()
    # Floats cannot show that a product is 0, but the graph can.
    if vanishes is UNDECIDED and graphs.bootstraps_within(model.weights, emphasized):
        return YES
    return vanishes
