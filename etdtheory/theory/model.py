"""The paper's objects, each written once, for any algorithm and in whichever arithmetic is given.

P and r are the target policy's transition matrix and expected reward, and d is the behavior
chain's stationary distribution. The discount applies on arrival: v = r + PΓv. The follow-on
trace decays by β, which is γ for ETD(λ) and 0 for TD(λ).

An algorithm has the weights u in F, c in e and w in the update. For a weight x, P_x[s, s′] sums
π°(a|s)·x·p(s′|s, a) over the actions, r_x is the reward weighted likewise, and D_x = diag(P_x·1).
The paper's weights are all the ratio ρ, for which P_x = P, r_x = r and D_x = I.

Nothing is computed until it is asked for, and each object exists only under the parts of
Assumption 2.1 that it needs.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import mul

import numpy as np

from etdtheory.algebra.arithmetic import Arithmetic, Array, MMatrix
from etdtheory.algebra.blas import threads_for
from etdtheory.algebra.numbers import Numbers
from etdtheory.algorithms import Algorithm, Weights
from etdtheory.problem import Problem

_ENTRIES_AT_ONCE = 2**22
_FEWEST_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Model:
    weights: Weights
    arithmetic: Arithmetic
    _chains: dict[str, Array] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        # All of the theory passes through here, and would take a gradient method for TD(λ).
        self.algorithm.refuse_gradient("analysis of this kind")

    @property
    def problem(self) -> Problem:
        return self.weights.problem

    @property
    def algorithm(self) -> Algorithm:
        return self.weights.algorithm

    def threads(self) -> AbstractContextManager[None]:
        """Within this, BLAS has as many threads as suit the model's size."""
        return threads_for(max(self.problem.n_states, self.problem.n_features))

    def shares(self, letters: str) -> Array:
        """For each choice, π° times the product of the weights with these letters, such as "uc"."""
        problem, lift = self.problem, self.arithmetic.vector
        factors = [lift(x) for x in map(self.weights.lettered, letters) if x is not None]
        if not (ratios := len(letters) - len(factors)):
            return reduce(mul, factors, lift(problem.behavior))
        if ratios > 1:
            never = self.arithmetic.constant(~problem.behavior.support)
            factors += [self.target / (lift(problem.behavior) + never)] * (ratios - 1)
        return reduce(mul, factors, self.target)

    def chain(self, shares: Array) -> Array:
        """Σₐ share(s, a)·p(s′|s, a), which for a policy's shares is its transition matrix."""
        return self.arithmetic.mixture(self.problem.choice_state, shares, self.problem.outcomes)

    def weighted(self, letters: str) -> Array:
        """P_x, for the product x of the weights with these letters. Equal ones are made once."""
        key = self.weights.canonical(letters)
        if key not in self._chains:
            self._chains[key] = self.chain(self.shares(letters))
        return self._chains[key]

    @cached_property
    def target(self) -> Array:
        return self.arithmetic.vector(self.problem.target)

    @property
    def P(self) -> Array:
        return self.weighted("ρ")

    def _by_state(self, values: Array) -> Array:
        return self.arithmetic.sum_by(self.problem.choice_state, values, self.problem.n_states)

    def _reward(self, shares: Array) -> Array:
        problem = self.problem
        means = self.arithmetic.expectations(
            problem.outcome_offsets, problem.probability, problem.reward
        )
        return self._by_state(shares * means)

    @cached_property
    def r(self) -> Array:
        return self._reward(self.target)

    @cached_property
    def r_w(self) -> Array:
        return self.r if self.weights.update is None else self._reward(self.shares("w"))

    @cached_property
    def Phi(self) -> Array:
        return self.arithmetic.matrix(self.problem.features)

    @cached_property
    def gamma(self) -> Array:
        return self.arithmetic.vector(self.problem.gamma)

    @cached_property
    def beta(self) -> Array:
        return self.arithmetic.vector(self.weights.decay)

    @cached_property
    def lambda_(self) -> Array:
        return self.arithmetic.vector(self.weights.lambda_)

    @cached_property
    def one_minus_lambda(self) -> Array:
        return self.arithmetic.vector(self.weights.lambda_.complement())

    @cached_property
    def interest(self) -> Array:
        return self.arithmetic.vector(self.weights.interest)

    def _resolvent(self, letter: str, decay: Array, *factors: Numbers) -> MMatrix:
        """I − P_x·diag(decay), where the decay is the product of the `factors`."""
        P, sums_to_one = self.weighted(letter), self.weights.lettered(letter) is None
        leak = partial(_leak, self.arithmetic, P, factors) if sums_to_one else None
        return self.arithmetic.m_matrix(P * decay, leak)

    @cached_property
    def bellman(self) -> MMatrix:
        """I − PΓ."""
        return self._resolvent("ρ", self.gamma, self.problem.gamma)

    @cached_property
    def bootstrap(self) -> MMatrix:
        """I − P_c·ΓΛ."""
        factors = self.problem.gamma, self.weights.lambda_
        return self._resolvent("c", self.gamma * self.lambda_, *factors)

    @cached_property
    def follow_on(self) -> MMatrix:
        """I − P_u·diag(β), which describes F only if that has no window."""
        weights = self.weights
        if weights.window is not None:
            raise self.algorithm.unsupported("the memory of the follow-on trace")
        if weights.decay is self.problem.gamma and weights.follow_on is None:
            return self.bellman
        return self._resolvent("u", self.beta, weights.decay)

    @cached_property
    def d(self) -> Array:
        return self.arithmetic.stationary(self.chain(self.shares("")))

    @cached_property
    def v(self) -> Array:
        return self.bellman.solve(self.r)

    @cached_property
    def f(self) -> Array:
        """The stationary mean of F·1{S = s}."""
        f = self.d * self.interest
        if self.weights.window is None:
            return self.follow_on.solve_transposed(f)
        for _ in range(self.weights.window):
            f = self.one_term_more(f)
        return f

    def one_term_more(self, f: Array) -> Array:
        """The f of a window that is longer by one."""
        return self.d * self.interest + (self.weighted("u").T @ f) * self.beta

    def widened(self) -> "Model":
        """The model whose window is longer by one, with what this one has already worked out."""
        assert self.weights.window is not None
        algorithm = self.algorithm.replace(window=self.weights.window + 1)
        wider = Model(replace(self.weights, algorithm=algorithm), self.arithmetic)
        vars(wider).update(_chains=self._chains, d=self.d, f=self.one_term_more(self.f))
        return wider

    def on_policy(self) -> "Model":
        """The model with the same m whose c and w are 1, as if the target were the behavior."""
        one = Numbers.constant(1, len(self.problem.choice_state))
        plain = Model(replace(self.weights, eligibility=one, update=one), self.arithmetic)
        vars(plain).update(m=self.m, Phi=self.Phi)
        return plain

    @cached_property
    def m(self) -> Array:
        """The diagonal of M̄ (2.9)."""
        return self.lambda_ * self.interest * self.d + self.one_minus_lambda * self.f

    @cached_property
    def mean_H(self) -> Array:
        """E[H; s], where H is the trace e of a feature that is 1 in every state."""
        return self.bootstrap.solve_transposed(self.m)

    def change(self, X: Array) -> Array:
        """(P_w·Γ − D_w)X: for each column of values, the mean of wδ without the reward."""
        here = X if self.weights.update is None else X * self._by_state(self.shares("w"))[:, None]
        return self.weighted("w") @ (X * self.gamma[:, None]) - here

    @cached_property
    def _mean_update(self) -> Array:
        """[C b] (2.10), with no N×N inverse."""
        one_step = self.arithmetic.hstack([self.change(self.Phi), self.r_w[:, None]])
        ahead = (self.bootstrap.solve(one_step[:, block]) for block in self._blocks())
        if self.arithmetic.name == "exact":
            # Both m and the solves are long, and this order multiplies them n times less often.
            return self.arithmetic.hstack([self.Phi.T @ (X * self.m[:, None]) for X in ahead])
        weighted = (self.Phi * self.m[:, None]).T
        return self.arithmetic.hstack([weighted @ X for X in ahead])

    def _blocks(self) -> list[slice]:
        """The columns of [C b], a few at a time if bootstrapping makes sparse ones dense."""
        problem, columns = self.problem, self.problem.n_features + 1
        spreads = (problem.gamma.support & self.weights.lambda_.support).any()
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
        """(2.7), or for other weights the matrix with which (2.10) still holds."""
        if self.weights.canonical("cw") == "ρρ":  # This form subtracts nothing.
            return self.bootstrap.solve(self.P * (self.gamma * self.one_minus_lambda))
        identity = self.identity(self.problem.n_states)
        return identity + self.bootstrap.solve(self.change(identity))

    @cached_property
    def r_lambda(self) -> Array:
        return self.bootstrap.solve(self.r_w)

    def identity(self, size: int) -> Array:
        return self.arithmetic.constant(np.eye(size, dtype=int))


def _leak(arithmetic: Arithmetic, P: Array, factors: Sequence[Numbers]) -> Array:
    """P·(1 − the product of the factors), with no subtraction: 1 − γλ is (1 − γ) + γ(1 − λ)."""
    stop = arithmetic.vector(factors[-1].complement())
    for factor in factors[-2::-1]:
        stop = arithmetic.vector(factor.complement()) + arithmetic.vector(factor) * stop
    return P @ stop
