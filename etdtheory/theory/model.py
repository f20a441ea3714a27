"""The paper's objects, each written once, in whichever arithmetic is given.

P and r are the target policy's transition matrix and expected reward, and d is the behavior
chain's stationary distribution. The discount applies on arrival: v = r + PΓv. The follow-on
trace decays by β, which is γ for ETD(λ) and 0 for TD(λ). Nothing is computed until it is asked
for, and each object exists only under the parts of Assumption 2.1 that it needs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Arithmetic, Array, MMatrix
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.algorithms import Algorithm, Weights
from etdtheory.problem import Problem

_ENTRIES_AT_ONCE = 2**22
_FEWEST_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Model:
    weights: Weights
    arithmetic: Arithmetic

    def __post_init__(self) -> None:
        if not self.algorithm.uses_ratios:
            raise self.algorithm.unsupported("the theory")

    @property
    def problem(self) -> Problem:
        return self.weights.problem

    @property
    def algorithm(self) -> Algorithm:
        return self.weights.algorithm

    def chain(self, shares: Array) -> Array:
        """Σₐ share(s, a)·p(s′|s, a), which for a policy's shares is its transition matrix."""
        problem = self.problem
        shape = len(problem.choice_state), problem.n_states
        dynamics = Table(shape, problem.outcome_offsets, problem.successor, problem.probability)
        return self.arithmetic.mixture(problem.choice_state, shares, dynamics)

    @cached_property
    def target(self) -> Array:
        return self.arithmetic.vector(self.problem.target)

    @cached_property
    def P(self) -> Array:
        return self.chain(self.target)

    @cached_property
    def r(self) -> Array:
        problem, arithmetic = self.problem, self.arithmetic
        means = arithmetic.expectations(
            problem.outcome_offsets, problem.probability, problem.reward
        )
        return arithmetic.sum_by(problem.choice_state, self.target * means, problem.n_states)

    @cached_property
    def Phi(self) -> Array:
        return self.arithmetic.matrix(self.problem.features)

    @cached_property
    def gamma(self) -> Array:
        return self.arithmetic.vector(self.problem.gamma)

    @cached_property
    def lambda_(self) -> Array:
        return self.arithmetic.vector(self.problem.lambda_)

    @cached_property
    def interest(self) -> Array:
        return self.arithmetic.vector(self.weights.interest)

    def one_minus(self, numbers: Numbers) -> Array:
        return self.arithmetic.vector(numbers.complement())

    def _resolvent(self, decay: Array, complement: Array) -> MMatrix:
        """I − P·diag(decay)."""
        return self.arithmetic.m_matrix(self.P * decay, leak=self.P @ complement)

    @cached_property
    def bellman(self) -> MMatrix:
        """I − PΓ."""
        return self._resolvent(self.gamma, self.one_minus(self.problem.gamma))

    @cached_property
    def bootstrap(self) -> MMatrix:
        """I − PΓΛ."""
        stop = self.one_minus(self.problem.gamma) + self.gamma * self.one_minus(
            self.problem.lambda_
        )
        return self._resolvent(self.gamma * self.lambda_, stop)

    @cached_property
    def follow_on(self) -> MMatrix:
        """I − P·diag(β)."""
        beta = self.weights.decay
        if beta is self.problem.gamma:
            return self.bellman
        return self._resolvent(self.arithmetic.vector(beta), self.one_minus(beta))

    @cached_property
    def d(self) -> Array:
        return self.arithmetic.stationary(self.chain(self.arithmetic.vector(self.problem.behavior)))

    @cached_property
    def v(self) -> Array:
        return self.bellman.solve(self.r)

    @cached_property
    def f(self) -> Array:
        """The stationary mean of F·1{S = s}."""
        return self.follow_on.solve_transposed(self.d * self.interest)

    @cached_property
    def m(self) -> Array:
        """The diagonal of M̄ (2.9)."""
        return self.lambda_ * self.interest * self.d + self.one_minus(self.problem.lambda_) * self.f

    @cached_property
    def _mean_update(self) -> Array:
        """[C b] (2.10), with no N×N inverse."""
        Phi = self.Phi
        one_step = self.arithmetic.hstack(
            [self.P @ (Phi * self.gamma[:, None]) - Phi, self.r[:, None]]
        )
        weighted = (Phi * self.m[:, None]).T
        return self.arithmetic.hstack(
            [weighted @ self.bootstrap.solve(one_step[:, block]) for block in self._blocks()]
        )

    def _blocks(self) -> list[slice]:
        """The columns of [C b], a few at a time if bootstrapping makes sparse ones dense."""
        problem, columns = self.problem, self.problem.n_features + 1
        spreads = (problem.gamma.support & problem.lambda_.support).any()
        width = max(_FEWEST_COLUMNS, _ENTRIES_AT_ONCE // problem.n_states) if spreads else columns
        return [slice(first, first + width) for first in range(0, columns, width)]

    @cached_property
    def C(self) -> Array:
        return self._mean_update[:, :-1]

    @cached_property
    def b(self) -> Array:
        return self._mean_update[:, -1]

    @cached_property
    def P_lambda(self) -> Array:
        """(2.7), as (I − PΓΛ)⁻¹PΓ(I − Λ), which subtracts nothing."""
        return self.bootstrap.solve(self.P * (self.gamma * self.one_minus(self.problem.lambda_)))

    @cached_property
    def r_lambda(self) -> Array:
        return self.bootstrap.solve(self.r)

    def identity(self, size: int) -> Array:
        return self.arithmetic.constant(np.eye(size, dtype=int))
