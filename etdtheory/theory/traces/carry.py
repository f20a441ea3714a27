"""How a trace is carried from one step to the next: multiplied by a gain, weight·decay(s′).

For the follow-on trace F that is uβ, and for the eligibility trace e it is cγλ. In ETD(λ) both
weights are ρ. W_p[s, s′] = Σ π°·p·gainᵖ carries the p-th moment, which stays finite if the spectral
radius of W_p is below 1.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from operator import mul
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra import perron
from etdtheory.algebra.arithmetic import Array, Floats, Indices, Mask, MMatrix, Undecided
from etdtheory.algebra.cycles import GainGraph
from etdtheory.algebra.makers import Objects
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rounding import UNIT
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.theory.graphs import reachable
from etdtheory.theory.model import Model


@dataclass(frozen=True, eq=False)
class Carry:
    model: Model
    letter: Literal["u", "c"]
    """Names the weight."""
    decay: tuple[Numbers, ...]
    """The factors of the decay."""
    states: Mask
    """Where the trace is followed. Transitions from or to other states are left out."""

    @classmethod
    def of(cls, model: Model, letter: Literal["u", "c"]) -> "Carry":
        """That of F, whose weight is u, or of e, on all the states."""
        weights = model.weights
        decay = (weights.decay,) if letter == "u" else (model.problem.gamma, weights.lambda_)
        return cls(model, letter, decay, np.ones(model.problem.n_states, dtype=bool))

    @property
    def _weight(self) -> Numbers | None:
        return self.model.weights.lettered(self.letter)

    @property
    def _inputs(self) -> tuple[Numbers, ...]:
        """What a gain is made of: the weight's numerator and denominator, and the decay."""
        problem = self.model.problem
        if self._weight is None:
            return problem.target, problem.behavior, *self.decay
        return self._weight, Numbers.constant(1, len(self._weight)), *self.decay

    @cached_property
    def _entered(self) -> Mask:
        return reduce(np.logical_and, (factor.support for factor in self.decay), self.states)

    @cached_property
    def outcomes(self) -> Indices:
        """The transitions with a gain above 0."""
        problem = self.model.problem
        taken = self._inputs[0].support & problem.behavior.support
        taken &= self.states[problem.choice_state]
        return np.flatnonzero(taken[problem.outcome_choice] & self._entered[problem.successor])

    def downstream(self, sources: Mask) -> "Carry":
        """The part that carries what enters at these states."""
        sources = sources & self.states
        if (sources == self.states).all():
            return self
        return self.within(reachable(self._graph(), sources))

    def upstream(self, sinks: Mask) -> "Carry":
        """The part that carries something to these states."""
        sinks = sinks & self.states
        if (sinks == self.states).all():
            return self
        return self.within(reachable(self._graph().T.tocsr(), sinks))

    def matrix(self, power: int) -> Array:
        """W_p, N×N and 0 outside `states`, in the model's arithmetic."""
        return gain_matrix([self] * power)

    @cached_property
    def second_moments(self) -> MMatrix:
        """I − W₂."""
        return self.model.arithmetic.m_matrix(self.matrix(2))

    @cached_property
    def contracts(self) -> Answer:
        """Whether W₂ has spectral radius below 1."""
        return self.contracts_at(2)

    def contracts_at(self, power: Literal[1, 2]) -> Answer:
        if not self._entered.any() or self._rows_sum_below_one(power):
            return YES
        try:
            m_matrix = self.model.arithmetic.m_matrix
            return (self.second_moments if power == 2 else m_matrix(self.matrix(1))).contracts()
        except Undecided:
            return UNDECIDED

    @np.errstate(over="ignore")
    def _rows_sum_below_one(self, power: int) -> bool:
        """A proof that needs no pass over the transitions."""
        problem, inputs = self.model.problem, (*self._inputs, self.model.problem.behavior)
        if any(numbers.symbolic for numbers in inputs):
            return False
        error = 4 * sum(float(np.max(x.relative_error)) + 2 * UNIT for x in inputs)
        error += 2 * UNIT * len(problem.actions)
        weights = problem.ratios if self._weight is None else self._weight.floats
        sums = np.bincount(problem.choice_state, problem.behavior.floats * weights**power)
        decay = reduce(mul, (factor.floats for factor in self.decay))[self._entered].max()
        largest = sums[self.states].max() ** (1 / power) * decay
        return bool(error < 1e-3 and largest * (1 + error) < 1)

    def growing_class(self) -> Mask:
        """Where W₁ is proven not to contract: a communicating class on which it does not.

        Its radius is the largest of the classes', so halving the list of them finds one.
        """
        count, labels = csgraph.connected_components(self._graph(), connection="strong")
        suspects = np.arange(count)
        while len(suspects) > 1:
            for half in np.array_split(suspects, 2):
                if self.within(np.isin(labels, half)).contracts_at(1) is NO:
                    suspects = half
                    break
            else:
                break  # Rounding hides which half it is in.
        return np.isin(labels, suspects)

    @cached_property
    def _loops(self) -> tuple[Indices, Indices, Indices]:
        """The transitions that lie on a cycle, with their two ends. No others affect a radius."""
        problem, outcomes = self.model.problem, self.outcomes
        rows, columns = problem.outcome_state[outcomes], problem.successor[outcomes]
        kept = perron.on_cycles(rows, columns, len(self.states))
        return (
            (outcomes, rows, columns) if kept.all() else (outcomes[kept], rows[kept], columns[kept])
        )

    @property
    def looping(self) -> Indices:
        """The outcome behind each edge of `gains`."""
        return self._loops[0]

    @cached_property
    def gains(self) -> GainGraph:
        problem, (outcomes, rows, columns) = self.model.problem, self._loops
        choices = problem.outcome_choice[outcomes]
        top, bottom, *decay = logs = [_logs(numbers) for numbers in self._inputs]
        log_gains = (top - bottom)[choices] + reduce(np.add, decay)[columns]
        error = sum(2 * float(np.max(x.relative_error)) for x in self._inputs)
        error += sum(32 * UNIT * float(np.abs(log).max(initial=0)) for log in logs)
        return GainGraph(len(self.states), rows, columns, log_gains, error, self._exact_gains)

    def _exact_gains(self, edges: Indices) -> Objects:
        problem, (outcomes, _, columns) = self.model.problem, self._loops
        choices = problem.outcome_choice[outcomes[edges]]
        top, bottom, *decay = self._inputs
        weights = top[choices].exact() / bottom[choices].exact()
        return reduce(mul, (factor[columns[edges]].exact() for factor in decay), weights)

    @cached_property
    def _log_chances(self) -> Floats:
        problem, outcomes = self.model.problem, self.looping
        behavior = _logs(problem.behavior)[problem.outcome_choice[outcomes]]
        return behavior + np.log(problem.probability.floats[outcomes])

    @cached_property
    def _perron(self) -> perron.Perron:
        return perron.Perron(*self._loops[1:])

    def _log_radius(self, mixed: float = 0) -> float:
        """Of W₂, were the behavior (1 − mixed)·π° + mixed·π."""
        logs = self._log_chances + 2 * self.gains.log_gains
        if mixed:
            problem = self.model.problem
            logs -= np.log(1 - mixed + mixed * problem.ratios[problem.outcome_choice[self.looping]])
        return self._perron.log_radius(logs)

    @cached_property
    def radius(self) -> float:
        """An estimate of W₂'s spectral radius."""
        return math.exp(min(self._log_radius(), 709))

    def least_mixing(self) -> float:
        """An estimate of the κ above which the behavior (1 − κ)·π° + κ·π makes W₂ contract.

        The weight must be ρ. The log radius is then convex in κ, and by Assumption 2.1 it is below
        0 at κ = 1.
        """
        if self.radius <= 1:
            return 0.0
        near = min(1e-3, (1 - 1 / self.radius) / 2)
        # A rare action's weight falls fast as κ leaves 0, so the root can be very near.
        while near > 1e-300 and self._log_radius(near) <= 0:
            near /= 1000
        return min(perron.convex_root(lambda mixed: self._log_radius(min(mixed, 1)), 0, near), 1)

    def tail_index(self) -> float:
        """An estimate of the p > 1 at which W_p has radius 1. Some cycle must gain more than 1."""
        gains = self.gains
        logs, estimator = gains.log_gains, self._perron.restarted()

        @cache
        def log_radius(power: float) -> float:
            return estimator.log_radius(self._log_chances + power * logs)

        power = 2.0
        while (self.contracts is YES and power == 2) or log_radius(power) <= 0:
            power *= 2
            if power == 16:
                # Heights leave every radius as it is, and keep high powers within range.
                height = gains.best_cycle()[1]
                logs = logs + height[gains.columns] - height[gains.rows]
                estimator = estimator.restarted()
            if power > 2**30:
                raise Undecided("it is above 10⁹")
        return max(perron.convex_root(log_radius, power * 1.001, power), 1.0)

    def _graph(self) -> sparse.csr_array:
        problem = self.model.problem
        return problem.graph(self._inputs[0], self._entered)

    def within(self, states: Mask) -> "Carry":
        states = states & self.states
        return self if (states == self.states).all() else replace(self, states=states)


def gain_matrix(carries: list[Carry]) -> Array:
    """Σ π°·p times the product of these traces' gains, on the states that they all follow."""
    model, states = carries[0].model, reduce(np.logical_and, (each.states for each in carries))
    inside = model.arithmetic.constant(states)
    decays = (model.arithmetic.vector(factor) for each in carries for factor in each.decay)
    W = model.weighted("".join(each.letter for each in carries)) * reduce(mul, decays, inside)
    return W if states.all() else W * inside[:, None]


def _logs(numbers: Numbers) -> Floats:
    """The logarithms, with 0 in place of that of 0."""
    return np.log(np.where(numbers.floats > 0, numbers.floats, 1))
