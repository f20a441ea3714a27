"""`analyze`: the assumptions, θ* and the radii of one problem under one algorithm."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Objects
from etdtheory.algorithms import AlgorithmLike, weights_of
from etdtheory.answer import UNDECIDED, YES
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import float_array
from etdtheory.result import Result, plain
from etdtheory.status import with_status_line
from etdtheory.theory import approximation, assumptions, graphs
from etdtheory.theory.arithmetics import can_fall_back, choose_arithmetic
from etdtheory.theory.arrays import (
    NAMES,
    REPORTED,
    ExactValues,
    check_dense,
)
from etdtheory.theory.model import Model
from etdtheory.theory.solved import SolvedModel

if TYPE_CHECKING:
    from etdtheory.theory.certificate import Certificate
    from etdtheory.theory.dynamics.limit import LimitSet
    from etdtheory.theory.traces.tails import Traces


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(SolvedModel, Result):
    """What the theory says of one problem under one algorithm. `analyze` gives it.

    Whatever does not exist, or is undecided, is None. Arrays are read-only floats, and those over
    states follow `states`. W is the span of the emphasized states' features.

    Attributes:
        assumptions: `termination`, `irreducibility`, `coverage` and `features`, each with a
            `verdict`, a `witness`, a `reason` and a `repair`. `hold` says whether all do.
        stationary: d, the behavior chain's stationary distribution.
        emphasis: m, the diagonal of M̄.
        values: v, the target policy's true values.
        C, b: The mean update is Cθ + b.
        theta: θ*, a solution of Cθ + b = 0. Of many, it is the one in W, or the shortest if W does
            not hold just one. The one in W is the shortest too if C is zero on W^⊥, as under ETD.
        P_lambda, r_lambda: P^λ and r^λ, for at most 2,000 states.
        arithmetic: "exact" or "float".
        undecided: Why floats left something open.
        emphasized: For each state, whether m > 0.

    Example:
        >>> import etdtheory as etd
        >>> found = etd.analyze(etd.load("two-state"))
        >>> found.assumptions.hold, found.definiteness, found.exact.C
        (True, 'definite', Matrix([[-17/5]]))
    """

    view: ClassVar[str] = "analysis"
    json_keys = """problem.name *algorithm arithmetic assumptions definiteness definiteness_witness
        definite_on_span stable answers.stable_on_span answers.solvable theorem_2_1 stationary
        emphasis values C b theta c radius why_no_radius errors error_bounds traces.finite_variance
        undetermined episode_factor undecided notes dropped=_dropped exact=_exact_strings states"""

    @property
    def states(self) -> list[str]:
        return list(self.problem.states)

    @property
    def exact(self) -> ExactValues | None:
        """The arrays as SymPy matrices, under the same names, or None under floats.

        A number of over 4,200 digits prints shortened, and `exact.strings("theta")` gives it all.
        """
        return None if self.model.arithmetic.rounds else ExactValues(self._fractions)

    def _fractions(self, name: str) -> Objects | None:
        array = self.array(name)
        return None if array is None else self.model.arithmetic.fractions(array)

    @property
    def definiteness_witness(self) -> Floats | None:
        """A θ ≠ 0 with θᵀCθ = 0 if C is semidefinite, and θᵀCθ > 0 if it is neither."""
        witness = self.solution.definiteness.witness if self.solution else None
        return None if witness is None else witness.floats()

    @property
    def definite_on_span(self) -> bool | None:
        """Whether C is negative definite on W and zero on W^⊥, as §5.1 needs."""
        return self.answers.definite_on_span.value

    @property
    def stable(self) -> bool | None:
        """Whether every eigenvalue of C has a negative real part."""
        return self.answers.stable.value

    @property
    def theorem_2_1(self) -> bool | None:
        """Whether C's sign is what Theorem 2.1 says. It is None for any algorithm but ETD(λ)."""
        return self.answers.theorem_2_1.value

    @cached_property
    def undetermined(self) -> list[str]:
        """The states whose value Φθ changes along W^⊥, and so differs between solutions."""
        Z, others = self.off_span, np.flatnonzero(~self.emphasized)
        if Z is None or Z.shape[1] == 0 or len(others) == 0:
            return []
        change = (self.model.Phi[others] @ Z).enclosure()
        return assumptions.state_names(self.problem, others[(abs(change.mid) > change.rad).any(1)])

    @cached_property
    @with_status_line
    def errors(self) -> approximation.Errors | None:
        """Estimates of how far Φθ* is from v, beside the best that any θ does."""
        theta = self.array("theta")
        if theta is None or "values" not in self.exists:
            return None
        return approximation.errors(self.model, theta)

    @cached_property
    @with_status_line
    def amplification(self) -> float | None:
        """The m-norm error of θ* is at most this many times the best. An estimate."""
        if self.problem.n_states * self.problem.n_features > 10**7:  # It needs dense N×n arrays.
            return None
        if self.answers.definite_on_span is not YES:
            return None
        if self.weights.update is not None:  # Then v is not the fixed point that θ* approximates.
            return None
        if not graphs.bootstraps_within(self.weights, self.emphasized):
            return None
        assert self.off_span is not None
        n, missing = self.off_span.shape
        try:
            return approximation.amplification(self.model, rank=n - missing)
        except Undecided:
            return None

    @cached_property
    @with_status_line
    def error_bounds(self) -> dict[str, float | None] | None:
        """Under floats, a proven bound on the largest absolute error in each array."""
        if not self.model.arithmetic.rounds:
            return None
        arrays = {name: self.array(name) for name in REPORTED}
        bounds = {k: None if x is None else x.enclosure().rad.max() for k, x in arrays.items()}
        return plain(bounds)

    @cached_property
    @with_status_line
    def traces(self) -> "Traces | None":
        """Whether F and e are bounded and have finite variance, or None without Assumption 2.1."""
        from etdtheory.theory.traces.tails import trace_verdicts

        possible = "emphasis" in self.exists and self.assumptions.covered
        return trace_verdicts(self.model) if possible else None

    def value_error(self, theta: ArrayLike, norm: str | ArrayLike = "d") -> Floats:
        """Give the root mean square of Φθ − v.

        Args:
            theta: One θ, or an array with θ on its last axis.
            norm: The states' weights: "d", "m", "interest" for d∘i, or a number for each state.
        """
        thetas, n = float_array("theta", theta), self.problem.n_features
        if thetas.shape[-1:] != (n,):
            raise ProblemError(f"theta: got shape {thetas.shape}, expected a last axis of {n}.")
        needed = "emphasis" if isinstance(norm, str) and norm == "m" else "stationary"
        if self.values is None or (isinstance(norm, str) and needed not in self.exists):
            self.require_dynamics()
            raise NoAnswer(" ".join(self.undecided))
        weights = approximation.norm_weights(self.model, norm)
        return approximation.value_error(self.problem, self.values, weights, thetas)[()]

    @with_status_line
    def matrices(self) -> "Matrices":
        """Give the result that shows P^λ, r^λ, M̄, C and b. It needs Assumption 2.1."""
        self.require_dynamics()
        check_dense(self.problem, self.arithmetic)
        return Matrices(self)

    @with_status_line
    def limit_set(self, radius: float | Fraction | str | None = None) -> "LimitSet":
        """Find where the projected mean ODE ends up. It needs Assumption 2.1.

        Args:
            radius: Of the ball that θ is kept in. By default it is the recommended one.
        """
        from etdtheory.theory.dynamics.limit import limit_set

        return limit_set(self, radius)

    @with_status_line
    def certificate(self) -> "Certificate":
        """Give the claims with evidence that a referee can check. It needs exact arithmetic."""
        from etdtheory.theory.certificate import certify

        return certify(self)

    @property
    def _dropped(self) -> list[str]:
        return list(self.problem.dropped)

    @with_status_line
    def exact_strings(self, names: Iterable[str] = REPORTED) -> dict[str, Any] | None:
        """The arrays of these names as nested lists of text, or None under floats."""
        exact = self.exact
        return None if exact is None else {name: exact.strings(name) for name in names}

    _exact_strings = property(exact_strings)

    def __repr__(self) -> str:
        return (
            f"<Analysis of {self.problem.name!r} under {self.algorithm.label}: θ* = {self.theta}>"
        )


@dataclass(frozen=True, eq=False)
class Matrices(Result):
    """P^λ, r^λ, M̄, C and b themselves, to print or export. `Analysis.matrices` gives it.

    Example:
        >>> import etdtheory as etd
        >>> etd.analyze(etd.load("two-state")).matrices().to_dict()["exact"]["emphasis"]
        ['1/2', '19/2']
    """

    view: ClassVar[str] = "matrices"
    json_keys = (
        " ".join(f"analysis.{x}" for x in ("states", "arithmetic", *NAMES, "error_bounds", "notes"))
        + " exact=_exact_strings"
    )

    analysis: Analysis

    @property
    def _exact_strings(self) -> dict[str, Any] | None:
        return self.analysis.exact_strings(NAMES)


def analyze(
    problem: Problem,
    algorithm: AlgorithmLike = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    hurried: bool = False,
) -> Analysis:
    """The public `analyze` for the relatives of ETD(λ). It refuses the gradient methods.

    A caller that goes on in floats anyway is `hurried`, and tries those first.
    """
    weights = weights_of(problem, algorithm, beta)
    model = Model(weights, choose_arithmetic(weights, arithmetic, hurried))
    analysis = Analysis.of(model, automatic=arithmetic == "auto" and model.arithmetic.rounds)
    if hurried and not analysis.undecided and analysis.answers.full_rank is not UNDECIDED:
        return analysis
    if analysis.automatic and _exact_would_help(analysis):
        return analysis.fallback or analysis
    return analysis


def _exact_would_help(analysis: Analysis) -> bool:
    """Whether floats left open something that is not an accident of the input's own rounding."""
    if not can_fall_back(analysis.weights):
        return False
    if analysis.undecided:
        return True
    if analysis.assumptions.C_exists and analysis.answers.full_rank is UNDECIDED:
        exact = replace(analysis.model, arithmetic=Exact())
        return assumptions.features(exact, analysis.emphasized)[0].answer is not UNDECIDED
    if (theta := analysis.array("theta")) is not None and approximation.is_loose(theta):
        return True
    # Floats and fractions are alike in what they can say about terms of e that may cancel.
    traces = analysis.traces
    parts = (traces.follow_on, traces.eligibility.own) if traces else ()
    return any(part.has_finite_variance is UNDECIDED for part in parts)
