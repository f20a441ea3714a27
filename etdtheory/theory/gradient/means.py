"""The mean ODE ẋ = Ax + a of a gradient method, in x = (θ, h), from the mean of each term.

C, b and m = d∘i are those of TD(λ). G = ΦᵀM̄Φ, and C° is C when the target is the behavior.
"""

from dataclasses import dataclass
from functools import cached_property

from etdtheory.algebra.arithmetic import Array
from etdtheory.algorithms.gradient import CORRECTION, FIT, OFF_POLICY, Gradient, Terms
from etdtheory.answer import YES
from etdtheory.theory.model import Model
from etdtheory.theory.solution import on_span, power_above, symmetric_part


@dataclass(frozen=True, eq=False)
class MeanODE:
    td: Model
    steps: Gradient
    eta: Array

    @cached_property
    def G(self) -> Array:
        return (self.td.Phi * self.td.m[:, None]).T @ self.td.Phi

    @cached_property
    def C_on_policy(self) -> Array:
        return self.td.on_policy().C

    def _shrinking(self) -> Array:
        """h shrinks at the environment's steps alone, while C counts the one out of `end` too."""
        identity, end = self.td.identity(self.td.problem.n_features), self.td.problem.end
        return identity if end is None else identity - identity * self.td.d[end]

    def _times_h(self, terms: Terms) -> Array:
        """The matrix that multiplies h in the mean of a step. The mean of δz is Cθ + b."""
        C = self.td.C
        means = (
            (terms.correction - terms.off_policy, lambda: C.T),
            (terms.correction + terms.fit, lambda: self.G),
            (-terms.on_policy, lambda: self.C_on_policy.T),
            (terms.h, self._shrinking),
        )
        first, *others = (mean() * count for count, mean in means if count)
        return sum(others, first)

    @cached_property
    def _whole(self) -> Array:
        """[A a]."""
        td, join = self.td, self.td.arithmetic.hstack
        of_theta, of_h = (
            join([td.C * terms.td, self._times_h(terms), td.b[:, None] * terms.td]).T
            for terms in (self.steps.theta, self.steps.h)
        )
        return join([of_theta, of_h * self.eta]).T

    @cached_property
    def A(self) -> Array:
        return self._whole[:, :-1]

    @cached_property
    def a(self) -> Array:
        return self._whole[:, -1]

    def without(self, Z: Array) -> Array:
        """A, with the eigenvalues moved left that belong to the directions Z that Φ maps to 0."""
        if Z.shape[1] == 0:
            return self.A
        arithmetic, zero = self.td.arithmetic, (Z * 0).T
        both = arithmetic.hstack([arithmetic.hstack(x).T for x in ([Z.T, zero], [zero, Z.T])])
        return on_span(arithmetic, self.A, both, power_above(self.A))

    def loses_energy(self, Z: Array) -> bool:
        """True proves stability off Z, if C is invertible there. It is quick at any scale.

        Let ḣ = η(Cθ + b − Kh), k count δz in θ's step, and u = θ − θ* − kh/η. In all methods but
        TDRC, u̇ = −Cᵀh. Then η|u|² + |h|² falls at the rate 2hᵀ(ηK − kC)h, and where that form is
        positive definite, only u = h = 0 can stop the fall. For TDRC, η|θ − θ*|² + |h|² is tried.
        """
        (of_theta, of_h, _), arithmetic, n = self.steps, self.td.arithmetic, Z.shape[0]
        if (of_theta - of_h if of_theta.td else of_theta) in (FIT - CORRECTION, OFF_POLICY):
            form = self._times_h(of_h) * self.eta + self.td.C * of_theta.td
            form = on_span(arithmetic, form, Z, power_above(form))
        else:
            transposed = self.without(Z).T
            form = arithmetic.hstack([transposed[:, :n] * self.eta, transposed[:, n:]])
        return arithmetic.definiteness(symmetric_part(form)).definite is YES
