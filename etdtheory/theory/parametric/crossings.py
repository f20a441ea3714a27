"""The polynomials at whose zeros something about a family can change. Beyond the paper.

Away from the zeros of `inputs`, the same entries are 0 and 1 throughout, so the graph questions
keep their answers, and so all matrices are continuous. There each property fails at the zeros of
its own polynomials, and cannot change anywhere else.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpz_mpoly

from etdtheory.algebra.arithmetic import Array, Mask
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.algebra.symbols.symbolic import polynomials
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
    "weight": "a weight",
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
        found = [pair for key, function in self.family.inputs for pair in special(key, function)]
        turns = (part for x in self.family.comparisons for part in (x.numerator, x.denominator))
        return found + [(x, "a weight changes its formula") for x in turns if not x.is_constant()]

    @cached_property
    def exists(self) -> bool:
        """Whether there may be a C for more than isolated values."""
        problem = self.family.model.problem
        ends = assumptions.termination(self.family.model).answer
        return (ends & assumptions.irreducibility(problem).answer) is not NO

    @cached_property
    def fading(self) -> list[fmpz_mpoly]:
        """Where a trace whose weight is not ρ stops having a mean."""
        carries = assumptions.weighted_carries(self.family.model)
        return [zero for carry in carries for zero in self._radius_one(carry.matrix(1))]

    @cached_property
    def fading_conditions(self) -> list[RationalFunction]:
        """Those traces have means just where these are above 0: they are entries of (I − W₁)⁻¹1."""
        arithmetic, found = self.family.arithmetic, set()
        for W in (carry.matrix(1) for carry in assumptions.weighted_carries(self.family.model)):
            sums = arithmetic.m_matrix(W).solve(arithmetic.constant(np.ones(W.shape[0], dtype=int)))
            found |= set(() if sums is None else sums.entries())
        open_ = (x for x in found if arithmetic.sign(x.numerator, x.denominator) != 1)
        return sorted(open_, key=str)

    def _radius_one(self, W: Array) -> list[fmpz_mpoly]:
        """The spectral radius of W ≥ 0 is an eigenvalue, so it passes 1 only as one."""
        arithmetic = self.family.arithmetic
        return [] if W.is_zero() is YES else arithmetic.singular(arithmetic.identity_minus(W))

    @property
    def by_theorem(self) -> bool:
        """Whether Theorem 2.1 applies, by which C changes only where Assumption 2.2 does."""
        return self.family.model.algorithm.is_plain_etd

    @property
    def tabular(self) -> bool:
        """Whether there is a feature for each state but `end`, and w is ρ, so that Φθ* = v."""
        problem, on_target = self.family.problem, self.family.weights.update is None
        return on_target and problem.n_features == problem.n_without_end

    @cached_property
    def _emphasized(self) -> Mask:
        return graphs.emphasized(self.family.model.weights)

    @cached_property
    def off_span(self) -> Array:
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
        gram = polynomials(Phi.T @ Phi)
        if Z.shape[1] == 0:
            return self.family.arithmetic.singular(gram)
        return [self.family.arithmetic.principal_sum(gram, Z.shape[0] - Z.shape[1])]

    @cached_property
    def C_on_span(self) -> Array:
        return on_span(self.family.arithmetic, self.family.model.C, self.off_span, 1)

    @cached_property
    def singular(self) -> list[fmpz_mpoly]:
        """Where C is singular on W. With a feature for each state it is an M-matrix in disguise."""
        if not self.exists or self.by_theorem or (self.tabular and not self.off_span.shape[1]):
            return self.rank
        return self.family.arithmetic.singular(self.C_on_span)

    @cached_property
    def symmetric(self) -> list[fmpz_mpoly]:
        """Where S is singular on W, as it must be where it stops being definite."""
        if not self.exists or self.by_theorem:
            return self.rank
        S = symmetric_part(self.C_on_span)
        return self.singular if S.shape[0] == 1 else self.family.arithmetic.singular(S)

    @property
    def definite(self) -> list[fmpz_mpoly]:
        return self._never if self.off_span.shape[1] else self.symmetric

    @property
    def definite_on_span(self) -> list[fmpz_mpoly] | None:
        """For a W that is fixed. None unless C is zero on W^⊥ throughout."""
        model, Z = self.family.model, self.off_span
        if self.exists and not self.by_theorem and Z.shape[1] and (model.C @ Z).is_zero() is NO:
            return None
        return self.symmetric

    @cached_property
    def zero_off_span(self) -> list[fmpz_mpoly]:
        """Where C is zero on W^⊥. Elsewhere C + Cᵀ has both signs, since C maps into W."""
        arithmetic, C, Z = self.family.arithmetic, self.family.model.C, self.off_span
        off_span = polynomials(C @ Z @ arithmetic.solve(Z.T @ Z, Z.T))
        return [(off_span * off_span).sum().numerators.item()]

    @property
    def stable(self) -> list[fmpz_mpoly]:
        return self._never if self.off_span.shape[1] else self.stable_on_span

    @cached_property
    def stable_on_span(self) -> list[fmpz_mpoly]:
        """An eigenvalue reaches the imaginary axis at 0, or else with its conjugate."""
        if not self.exists or self.by_theorem or self._aggregates():
            return self.singular
        return self.singular + self.family.arithmetic.opposed(self.C_on_span)

    @cached_property
    def finite_variance(self) -> list[fmpz_mpoly]:
        model = self.family.model
        if not self.exists or model.problem.uncovered or model.weights.window is not None:
            return []
        return self._radius_one(trace_verdicts(model).follow_on.carry.matrix(2))

    @property
    def _never(self) -> list[fmpz_mpoly]:
        return [self.family.arithmetic.context.constant(0)]

    def _aggregates(self) -> bool:
        """Whether each state has at most one feature, and that a positive constant.

        If c and w are ρ, C is then ≥ 0 off its diagonal, so its rightmost eigenvalue is real.
        """
        features = self.family.model.problem.features
        single = np.diff(features.offsets).max() <= 1 and (features.values.floats >= 0).all()
        ratios = self.family.weights.canonical("cw") == "ρρ"
        return bool(single and ratios and not features.values.symbolic)
