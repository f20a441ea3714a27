"""What `analyze` gives for a gradient method: TD(λ)'s solution, and a stability of its own."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from etdtheory.algebra.arithmetic import Array, Floats, Undecided
from etdtheory.algorithms import DEFINITIONS, Algorithm, Weights
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.result import Result, plain
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.arrays import ExactValues
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.gradient.means import MeanODE
from etdtheory.theory.gradient.settling import Mode, Settling, along, settling
from etdtheory.theory.solution import Answers


def _as_td(name: str) -> Any:
    return property(attrgetter(f"td.{name}"), doc="This is the same as under TD(λ).")


@dataclass(frozen=True, eq=False, repr=False)
class GradientAnalysis(Result):
    """What the theory says of one problem under a gradient method. `analyze` gives it.

    Whatever does not exist, or is undecided, is None. What only an `Analysis` has, such as `radius`
    and `limit_set`, raises `NoAnswer`.

    Attributes:
        td: The analysis of TD(λ), whose C, b, θ* and errors a gradient method shares.
        A, a: The mean ODE is ẋ = Ax + a, where x is θ followed by h.
        stable: Whether every eigenvalue of A has a negative real part.
        stable_on_span: The same, apart from directions that change no state's value.
        settles: Whether the mean path has a limit from every start. A singular A allows that.
        limit: The θ to which the mean path leads from θ₀ and h = 0.
        witness: An eigenvalue and a direction against `settles`, or else against `stable`.

    Example:
        >>> import etdtheory as etd
        >>> found = etd.analyze(etd.load("baird"), "tdc")
        >>> found.settles, found.stable_on_span, found.td.answers.stable_on_span.value
        (True, True, False)
    """

    view: ClassVar[str] = "gradient"
    json_keys = """problem.name *algorithm arithmetic assumptions stable stable_on_span settles
        witness answers.solvable stationary emphasis values C b theta limit errors error_bounds
        episode_factor undecided notes dropped=td._dropped exact=td._exact_strings states"""

    td: Analysis
    weights: Weights

    problem, states, arithmetic = map(_as_td, ("problem", "states", "arithmetic"))
    stationary, emphasis, values = map(_as_td, ("stationary", "emphasis", "values"))
    C, b, theta, errors = map(_as_td, ("C", "b", "theta", "errors"))
    error_bounds, episode_factor = map(_as_td, ("error_bounds", "episode_factor"))
    value_error, require_dynamics = map(_as_td, ("value_error", "require_dynamics"))

    @property
    def exact(self) -> ExactValues | None:
        return self.td.exact

    @property
    def algorithm(self) -> Algorithm:
        return self.weights.algorithm

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.problem.notes, *self.weights.notes

    @cached_property
    def assumptions(self) -> Assumptions:
        """Those of TD(λ), without the repair for dependent features, which do no harm here."""
        found = self.td.assumptions
        if found.features.answer is not NO:
            return found
        return replace(found, features=replace(found.features, repair=None))

    @cached_property
    def ode(self) -> MeanODE | None:
        """The mean ODE in the analysis's own arithmetic. It needs Assumption 2.1."""
        model, steps, eta = self.td.model, self.algorithm.gradient, self.weights.eta
        assert steps is not None and eta is not None
        if not (self.assumptions.hold_2_1 and "C" in self.td.exists):
            return None
        return MeanODE(model, steps, model.arithmetic.vector(eta)[0])

    @property
    def A(self) -> Floats | None:
        return None if self.ode is None else self.ode.A.floats()

    @property
    def a(self) -> Floats | None:
        return None if self.ode is None else self.ode.a.floats()

    @cached_property
    @with_status_line
    def eigenvalues(self) -> Any:
        """Estimates of the eigenvalues of A."""
        return None if self.ode is None else np.linalg.eigvals(self.ode.A.floats())

    @cached_property
    def _idle(self) -> Array:
        """A basis of the θ that give every state the value 0, as columns."""
        td = self.td
        assert td.off_span is not None
        if td.emphasized.all() or td.off_span.shape[1] == 0:
            return td.off_span
        return td.model.arithmetic.null_space(self.problem.features)

    @cached_property
    def _settling(self) -> Settling:
        """Of A without the idle directions, along which θ stays where it starts and h at 0."""
        td, arithmetic = self.td, self.td.model.arithmetic
        if self.ode is None or td.off_span is None or td.solution is None:
            return Settling()
        with suppress(Undecided):
            invertible = td.solution.unique is YES and self._idle.shape == td.off_span.shape
            if invertible and self.ode.loses_energy(self._idle):
                return Settling(YES, YES)
            start = self._with_no_h(arithmetic.vector(self.problem.theta0))
            return settling(arithmetic, self.ode.without(self._idle), self.ode.a, start)
        return Settling()

    def _with_no_h(self, theta: Array) -> Array:
        return self.td.model.arithmetic.hstack([theta[None, :], theta[None, :] * 0])[0]

    @cached_property
    @with_status_line
    def answers(self) -> Answers:
        """The verdicts as `Answer`s. Those on stability are about A, and not about C."""
        on_span, td = self._settling.stable, self.td.answers
        stable = on_span & td.full_rank if self.ode else UNDECIDED
        return Answers(td.full_rank, stable=stable, stable_on_span=on_span, solvable=td.solvable)

    stable = property(attrgetter("answers.stable.value"))
    stable_on_span = property(attrgetter("answers.stable_on_span.value"))
    settles = property(attrgetter("_settling.settles.value"))

    @property
    def witness(self) -> Mode | None:
        if self._settling.witness or not self.stable_on_span or self.stable:
            return self._settling.witness
        return along("rests", self._with_no_h(self._idle[:, 0]))

    @cached_property
    @with_status_line
    def exact_limit(self) -> Array | None:
        """`limit` in the analysis's own arithmetic."""
        arithmetic, theta = self.td.model.arithmetic, self.td.array("theta")
        if self._settling.limit is not None:
            theta = self._settling.limit[: self.problem.n_features]
        if theta is None or not self.settles:
            return None
        if (Z := self._idle).shape[1] == 0:
            return theta
        return theta + Z @ arithmetic.solve(Z.T @ Z, Z.T @ arithmetic.vector(self.problem.theta0))

    @property
    def limit(self) -> Floats | None:
        return None if self.exact_limit is None else self.exact_limit.floats()

    @property
    def undecided(self) -> tuple[str, ...]:
        """Why this arithmetic left something open."""
        td, said = self.td, []
        if self.ode is None:
            return td.undecided
        if td.answers.solvable is UNDECIDED:
            said.append(td.why_no_solution)
        if self.settles is None and td.model.arithmetic.rounds:
            said.append(
                "The stability of A is undecided: it is too near the boundary, or too large, for "
                f"floating point. {td.model.arithmetic.remedy}"
            )
        return tuple(said)

    @with_status_line
    def mean_path(self, start: Floats, times: Floats) -> Floats:
        """Give θ at these times on the path of the mean ODE from θ = `start` and h = 0."""
        from etdtheory.theory.dynamics.ode import solve_ode

        self.require_dynamics()
        assert self.ode is not None
        both = np.concatenate([start, np.zeros(len(start))])
        path = solve_ode(self.ode.A.floats(), self.ode.a.floats(), None, both, times)
        return path.theta[:, : len(start)]

    def matrices(self) -> "GradientMatrices":
        """Give the result that shows TD(λ)'s matrices, G, A and a. It needs Assumption 2.1."""
        self.td.matrices()
        assert self.ode is not None
        return GradientMatrices(self, {name: getattr(self.ode, name) for name in "GAa"})

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and (hasattr(Analysis, name) or name in _FIELDS):
            self.algorithm.refuse_gradient(f"`{name}`")
        raise AttributeError(f"a GradientAnalysis has no attribute {name!r}")

    def __repr__(self) -> str:
        name, label = self.problem.name, self.algorithm.full_label
        return f"<Analysis of {name!r} under {label}: θ* = {self.theta}>"


_FIELDS = Analysis.__dataclass_fields__.keys() - GradientAnalysis.__dataclass_fields__.keys()


@dataclass(frozen=True, eq=False)
class GradientMatrices(Result):
    """The matrices of TD(λ), with G and a gradient method's mean ODE ẋ = Ax + a.

    Example:
        >>> import etdtheory as etd
        >>> etd.analyze(etd.load("two-state"), "gtd2").matrices().to_dict()["exact"]["A"]
        [['0', '-1/5'], ['1/5', '-5/2']]
    """

    view: ClassVar[str] = "gradient"

    analysis: GradientAnalysis
    own: dict[str, Array]
    """G, A and a."""

    def to_dict(self) -> dict[str, Any]:
        td, own = self.analysis.td, self.own.items()
        data = self.analysis.algorithm.to_dict() | td.matrices().to_dict()
        data |= plain({"notes": self.analysis.notes} | {name: x.floats() for name, x in own})
        if td.exact is None:
            data["error_bounds"] = data["error_bounds"] | plain(
                {name: x.enclosure().rad.max() for name, x in own}
            )
        else:
            exact = ExactValues(lambda name: td.model.arithmetic.fractions(self.own[name]))
            data["exact"] |= {name: exact.strings(name) for name in self.own}
        return data


def analyze_gradient(weights: Weights, arithmetic: str) -> GradientAnalysis:
    td = Algorithm.of(DEFINITIONS["td"], interest=weights.algorithm.uses_interest)
    found = GradientAnalysis(analyze(weights.problem, td, arithmetic=arithmetic), weights)
    if found.ode is not None and found.settles is None and found.td.fallback:
        return GradientAnalysis(found.td.fallback, weights)
    return found
