"""How a trace is carried from one step to the next: multiplied by a gain, weight·decay(s′).

For the follow-on trace F that is uβ, and for the eligibility trace e it is cγλ. In ETD(λ) both
weights are ρ. W_p[s, s′] = Σ π°·p·gainᵖ carries the p-th moment, which stays finite if the spectral
radius of W_p is below 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import mul
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra import perron
from etdtheory.algebra.arithmetic import Array, Floats, Indices, Mask, MMatrix, Undecided
from etdtheory.algebra.cycles import GainGraph
from etdtheory.algebra.groups import gather
from etdtheory.algebra.makers import Objects
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rounding import UNIT
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.theory.graphs import reachable
from etdtheory.theory.model import Model

_MANY_OUTCOMES = 2**14
_STEEPEST_STATES = 32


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
    def entered(self) -> Mask:
        """The states whose decay is above 0."""
        return reduce(np.logical_and, (factor.support for factor in self.decay), self.states)

    @cached_property
    def taken(self) -> Mask:
        """The choices whose weight is above 0."""
        problem = self.model.problem
        weighted = self._inputs[0].support & problem.behavior.support
        return weighted & self.states[problem.choice_state]

    @cached_property
    def outcomes(self) -> Indices:
        """The transitions with a gain above 0."""
        problem = self.model.problem
        outcomes = gather(problem.outcome_offsets, np.flatnonzero(self.taken))[1].astype(np.intp)
        if self.entered.all():
            return outcomes
        return outcomes[self.entered[problem.successor[outcomes]]]

    @property
    def is_dense(self) -> bool:
        """Whether most transitions can happen, and they are so many that a pass is worth saving."""
        problem = self.model.problem
        count, possible = len(problem.successor), len(problem.choice_state) * problem.n_states
        carries = self.taken.any() and self.entered.any()
        return bool(carries and count > _MANY_OUTCOMES and 8 * count >= possible)

    def within(self, states: Mask) -> "Carry":
        states = states & self.states
        return self if (states == self.states).all() else replace(self, states=states)

    def steepest(self) -> "Carry":
        """The part on a few states with the largest gains, where a growing cycle is likeliest."""
        problem = self.model.problem
        weights = np.where(self.taken, self.log_weights, -np.inf)
        gains = np.maximum.reduceat(weights, problem.choice_offsets[:-1]) + self.log_decays
        ranks = np.where(self.entered, -gains, np.inf).argsort().argsort()
        return self.within(ranks < _STEEPEST_STATES)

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
        if not self.entered.any() or self._rows_sum_below_one(power):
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
        decay = reduce(mul, (factor.floats for factor in self.decay))[self.entered].max()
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
    def log_weights(self) -> Floats:
        """For each choice. Only those that are `taken` have a meaning."""
        top, bottom = self._inputs[:2]
        return logs_of(top) - logs_of(bottom)

    @cached_property
    def log_decays(self) -> Floats:
        """For each state. Only those that are `entered` have a meaning."""
        return reduce(np.add, map(logs_of, self.decay))

    @cached_property
    def gains(self) -> GainGraph:
        problem, (outcomes, rows, columns) = self.model.problem, self._loops
        log_gains = self.log_weights[problem.outcome_choice[outcomes]] + self.log_decays[columns]
        error = sum(2 * float(np.max(x.relative_error)) for x in self._inputs)
        error += sum(32 * UNIT * float(np.abs(logs_of(x)).max(initial=0)) for x in self._inputs)
        return GainGraph(len(self.states), rows, columns, log_gains, error, self._exact_gains)

    def _exact_gains(self, edges: Indices) -> Objects:
        problem, (outcomes, _, columns) = self.model.problem, self._loops
        choices = problem.outcome_choice[outcomes[edges]]
        top, bottom, *decay = self._inputs
        weights = top[choices].exact() / bottom[choices].exact()
        return reduce(mul, (factor[columns[edges]].exact() for factor in decay), weights)

    def _graph(self) -> sparse.csr_array:
        problem = self.model.problem
        return problem.graph(self._inputs[0], self.entered)


def gain_matrix(carries: list[Carry]) -> Array:
    """Σ π°·p times the product of these traces' gains, on the states that they all follow."""
    model, states = carries[0].model, reduce(np.logical_and, (each.states for each in carries))
    inside = model.arithmetic.constant(states)
    decays = (model.arithmetic.vector(factor) for each in carries for factor in each.decay)
    W = model.weighted("".join(each.letter for each in carries)) * reduce(mul, decays, inside)
    return W if states.all() else W * inside[:, None]


def logs_of(numbers: Numbers) -> Floats:
    """The logarithms, with 0 in place of that of 0."""
    return np.log(np.where(numbers.floats > 0, numbers.floats, 1))
