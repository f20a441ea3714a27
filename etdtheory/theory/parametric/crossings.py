"""The polynomials at whose zeros something about a family can change. Beyond the paper.

Away from the zeros of `inputs`, the same entries are 0 and 1 throughout, so the graph questions
keep their answers, and so all matrices are continuous. There each property fails at the zeros of
its own polynomials, and cannot change anywhere else.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpz_mpoly

from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.answer import NO, YES
from etdtheory.theory import assumptions, graphs
from etdtheory.theory.parametric.family import RATES, Family
from etdtheory.theory.solution import on_span, symmetric_part
from etdtheory.theory.traces.tails import trace_verdicts

_NOT_NEGATIVE = {
    **dict.fromkeys(("P", "p"), "a transition probability"),
    **dict.fromkeys(("target", "target_chain"), "a target probability"),
    **dict.fromkeys(("behavior", "behavior_chain"), "a behavior probability"),
    **{"start": "a start probability", "interest": "an interest", "reward_sd": "a reward_sd"},
    **RATES,
}


def special(key: str, function: RationalFunction) -> list[tuple[fmpz_mpoly, str]]:
    """Where an input has a pole or reaches a bound, each with a few words that say so."""
    found = [(function.denominator, f"a denominator in {key} is 0")]
    if key in _NOT_NEGATIVE:
        found.append((function.numerator, f"{_NOT_NEGATIVE[key]} is 0"))
    if key in RATES:
        found.append(((1 - function).numerator, f"{RATES[key]} is 1"))
    return [(polynomial, why) for polynomial, why in found if not polynomial.is_constant()]


@dataclass(frozen=True, eq=False)
class Crossings:
    family: Family

    @cached_property
    def inputs(self) -> list[tuple[fmpz_mpoly, str]]:
        return [pair for key, function in self.family.inputs for pair in special(key, function)]

    @cached_property
    def exists(self) -> bool:
        """Whether there is a C for generic values."""
        problem = self.family.model.problem
        ends = assumptions.termination(self.family.model).answer
        return (ends & assumptions.irreducibility(problem).answer) is YES

    @property
    def emphatic(self) -> bool:
        """Whether Theorem 2.1 applies, by which C changes only where Assumption 2.2 does."""
        return self.family.model.algorithm.is_plain_etd

    @property
    def tabular(self) -> bool:
        """Whether there is a feature for each state but `end`."""
        problem = self.family.model.problem
        return problem.n_features == problem.n_states - (problem.end is not None)

    @cached_property
    def _emphasized(self) -> Any:
        return graphs.emphasized(self.family.model.weights)

    @cached_property
    def off_span(self) -> Any:
        """A basis of W^⊥ for generic values."""
        rows = self.family.model.problem.features.rows(self._emphasized)
        return self.family.arithmetic.null_space(rows)

    @cached_property
    def features(self) -> list[fmpz_mpoly]:
        """Where the emphasized states' features lose their full rank."""
        return self._never if self.off_span.shape[1] else self.rank

    @cached_property
    def rank(self) -> list[fmpz_mpoly]:
        """Where their rank is less than it is for generic values."""
        model, Z = self.family.model, self.off_span
        if not self.exists or not model.problem.features.values.symbolic:
            return []
        Phi = model.Phi[np.flatnonzero(self._emphasized)]
        gram: Any = Phi.T @ Phi
        if Z.shape[1] == 0:
            return self.family.arithmetic.singular(gram)
        return [self.family.arithmetic.principal_sum(gram, Z.shape[0] - Z.shape[1])]

    @cached_property
    def C_on_span(self) -> Any:
        return on_span(self.family.arithmetic, self.family.model.C, self.off_span, 1)

    @cached_property
    def singular(self) -> list[fmpz_mpoly]:
        """Where C is singular on W. With a feature for each state it is an M-matrix in disguise."""
        if not self.exists or self.emphatic or (self.tabular and not self.off_span.shape[1]):
            return self.rank
        return self.family.arithmetic.singular(self.C_on_span)

    @cached_property
    def symmetric(self) -> list[fmpz_mpoly]:
        """Where S is singular on W, as it must be where it stops being definite."""
        if not self.exists or self.emphatic:
            return self.rank
        S: Any = symmetric_part(self.C_on_span)
        return self.singular if S.shape[0] == 1 else self.family.arithmetic.singular(S)

    @property
    def definite(self) -> list[fmpz_mpoly]:
        return self._never if self.off_span.shape[1] else self.symmetric

    @property
    def definite_on_span(self) -> list[fmpz_mpoly] | None:
        """None unless W is fixed, and C is zero on W^⊥ throughout."""
        model, Z = self.family.model, self.off_span
        if model.problem.features.values.symbolic:
            return None
        if self.exists and not self.emphatic and Z.shape[1] and (model.C @ Z).is_zero() is NO:
            return None
        return self.symmetric

    @cached_property
    def zero_off_span(self) -> list[fmpz_mpoly]:
        """Where C is zero on W^⊥. Elsewhere C + Cᵀ has both signs, since C maps into W."""
        arithmetic, C, Z = self.family.arithmetic, self.family.model.C, self.off_span
        off_span = (C @ Z @ arithmetic.solve(Z.T @ Z, Z.T)).reduced()
        return [(off_span * off_span).sum().numerators[()]]

    @property
    def stable(self) -> list[fmpz_mpoly]:
        return self._never if self.off_span.shape[1] else self.stable_on_span

    @cached_property
    def stable_on_span(self) -> list[fmpz_mpoly]:
        """An eigenvalue reaches the imaginary axis at 0, or else with its conjugate."""
        if not self.exists or self.emphatic or self._aggregates():
            return self.singular
        return self.singular + self.family.arithmetic.opposed(self.C_on_span)

    @cached_property
    def finite_variance(self) -> list[fmpz_mpoly]:
        """The spectral radius of W₂ ≥ 0 is an eigenvalue, so it passes 1 only as one."""
        model, arithmetic = self.family.model, self.family.arithmetic
        if not self.exists or model.problem.uncovered:
            return []
        W = trace_verdicts(model).follow_on.carry.matrix(2)
        return [] if W.is_zero() is YES else arithmetic.singular(arithmetic.identity_minus(W))

    @property
    def _never(self) -> list[fmpz_mpoly]:
        return [self.family.arithmetic.context.constant(0)]

    def _aggregates(self) -> bool:
        """Whether each state has at most one feature, and that a positive constant.

        Then C ≥ 0 off its diagonal, so its rightmost eigenvalue is real.
        """
        features = self.family.model.problem.features
        single = np.diff(features.offsets).max() <= 1 and (features.values.floats >= 0).all()
        return bool(single and not features.values.symbolic)
