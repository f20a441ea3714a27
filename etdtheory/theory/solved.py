"""What is decided and solved for one model: the part of an analysis that limit sets rest on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Array, Floats, Mask, Sign, Undecided
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algorithms import Algorithm, Weights
from etdtheory.answer import NO, UNDECIDED
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.status import with_status_line
from etdtheory.theory import assumptions
from etdtheory.theory.arithmetics import can_fall_back
from etdtheory.theory.arrays import check_dense, compute_arrays, model_array
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model
from etdtheory.theory.radii import Radii, Thresholds
from etdtheory.theory.solution import Answers, Solution, solve


def _floats(name: str) -> Any:
    def get(analysis: "SolvedModel") -> Floats | None:
        array = analysis.array(name)
        if array is None:
            return None
        values = array.floats().view()
        values.flags.writeable = False
        return values

    # The others were computed by `analyze`, and this one only when it is asked for.
    return cached_property(with_status_line(get) if name == "P_lambda" else get)


@dataclass(frozen=True, eq=False, repr=False)
class SolvedModel:
    """The assumptions, arrays and radii of a model. Users meet it as an `Analysis`."""

    model: Model
    assumptions: Assumptions
    emphasized: Mask
    """The states with m > 0, decided from the graph."""
    exists: frozenset[str]
    """Which of the model's arrays the assumptions and the arithmetic allow."""
    off_span: Array | None = None
    """A basis of W^⊥, as columns."""
    solution: Solution | None = None
    thresholds: Thresholds | None = None
    undecided: tuple[str, ...] = ()
    """Why this arithmetic left something open."""
    automatic: bool = False
    """Whether `auto` chose floats, and so may go on to exact arithmetic."""

    stationary = _floats("stationary")
    emphasis = _floats("emphasis")
    values = _floats("values")
    C = _floats("C")
    b = _floats("b")
    theta = _floats("theta")
    P_lambda = _floats("P_lambda")
    r_lambda = _floats("r_lambda")

    @classmethod
    def of(cls, model: Model, automatic: bool = False) -> Self:
        """Decide the assumptions, and compute all that exists."""
        with model.threads():
            return cls._of(model, automatic)

    @classmethod
    def _of(cls, model: Model, automatic: bool) -> Self:
        found, emphasized, Z = assumptions.decide(model)
        exists, undecided = compute_arrays(model, found)

        solution, thresholds, doubt = None, None, None
        if "C" in exists and Z is not None:
            try:
                solution = solve(model, Z, emphasized)
            except Undecided as reason:
                doubt = str(reason)
            else:
                thresholds = Thresholds(model, found, solution, rank=Z.shape[0] - Z.shape[1])
                undecided, doubt = [*undecided, *solution.undecided], thresholds.undecided
                if solution.stable_on_span is NO:
                    found = assumptions.for_unstable(found, model.algorithm)
        if doubt is not None:
            undecided.append(f"c and the radii that rest on it are undecided: {doubt}.")
        known = model, found, emphasized, exists, Z, solution, thresholds
        return cls(*known, tuple(undecided), automatic)

    @property
    def c(self) -> float | None:
        """A lower bound on the least eigenvalue of −(C + Cᵀ)/2 on W, if C is definite there."""
        return self.thresholds.c if self.thresholds else None

    @cached_property
    def radius(self) -> Radii:
        """The radii of the ball above which θ* is the limit, and one to use."""
        return self.thresholds.radii() if self.thresholds else Radii()

    @cached_property
    def why_no_radius(self) -> dict[str, str]:
        """Why `radius.any_target` or `radius.stable` is None, under that name."""
        if self.thresholds:
            return self.thresholds.why_none()
        unknown = "C or the rank of the features is not known"
        reason = unknown if self.assumptions.hold_2_1 else "it needs Assumption 2.1"
        return dict.fromkeys(("any_target", "stable"), reason)

    def array(self, name: str) -> Array | None:
        """One of the arrays above, or "fitted" for Φθ*, in the analysis's own arithmetic."""
        if name == "theta":
            return self.solution.theta if self.solution else None
        if name == "fitted":
            return None if (theta := self.array("theta")) is None else self.model.Phi @ theta
        if name == "P_lambda":
            check_dense(self.problem, self.arithmetic)
        return model_array(self.model, name) if name in self.exists else None

    @property
    def problem(self) -> Problem:
        return self.model.problem

    @property
    def algorithm(self) -> Algorithm:
        return self.model.algorithm

    @property
    def weights(self) -> Weights:
        return self.model.weights

    @property
    def arithmetic(self) -> str:
        return self.model.arithmetic.name

    @property
    def definiteness(self) -> Sign:
        """Whether −C is "definite", "semidefinite" or "neither" on ℝⁿ, or that is "undecided"."""
        return self.solution.definiteness.sign if self.solution else "undecided"

    @cached_property
    def answers(self) -> Answers:
        """Each verdict on C as an `Answer`, which is yes, no or undecided."""
        return Answers.of(self.assumptions, self.solution, self.algorithm)

    @cached_property
    def _orthonormal(self) -> tuple[Floats, Floats]:
        if self.off_span is None:
            raise NoAnswer(f"The span W is unknown. {self.assumptions.features.reason}")
        Q = np.linalg.qr(self.off_span.floats(), mode="complete")[0].T
        return Q[self.off_span.shape[1] :], Q[: self.off_span.shape[1]]

    @property
    def span(self) -> Floats:
        """Orthonormal rows that span W, the span of the emphasized states' features."""
        return self._orthonormal[0]

    @property
    def null_directions(self) -> Floats:
        """Orthonormal rows that span W^⊥."""
        return self._orthonormal[1]

    @property
    def episode_factor(self) -> float | None:
        """1 − d(end), by which the step through `end` scales C, b and c."""
        if self.problem.end is None or self.stationary is None:
            return None
        return float(1 - self.stationary[self.problem.end])

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the input, and whether the algorithm ignores a part of it."""
        return *self.problem.notes, *self.weights.notes

    @cached_property
    def growth_rate(self) -> float | None:
        """An estimate of the largest real part of C's eigenvalues, if it is proven above 0."""
        if self.answers.stable_on_span is not NO:
            return None
        return certificates.growth_rate(self.model.C.enclosure())

    @cached_property
    def fallback(self) -> Self | None:
        """The exact analysis, if `auto` chose floats and can afford it. It may take a minute."""
        if not (self.automatic and can_fall_back(self.weights)):
            return None
        return self.of(replace(self.model, arithmetic=Exact()))

    def require_dynamics(self) -> None:
        """Raise `NoAnswer` unless Cθ + b is known, and is the mean update of the runs."""
        for finding in self.assumptions.parts_of_2_1:
            if finding.answer is NO:
                raise NoAnswer(f"Assumption 2.1 fails. {finding.reason} {finding.repair}")
        if "C" not in self.exists:
            ends = self.assumptions.termination
            raise NoAnswer(" ".join(self.undecided) or f"{ends.reason} {ends.repair}")

    @property
    def why_no_solution(self) -> str:
        """Where there is no θ*: that there is proven to be none, or why it is not known."""
        if self.answers.solvable is NO:
            return "Cθ + b = 0 has no solution."
        rank = self.assumptions.features
        about_rank = [rank.reason, rank.repair] if rank.answer is UNDECIDED else []
        reasons = filter(None, [*about_rank, *self.undecided])
        return " ".join(["Whether Cθ + b = 0 has a solution is undecided.", *reasons])
