"""How a trace is carried from one step to the next: multiplied by the gain ρ·decay(s′).

The decay is β for the follow-on trace F (γ under ETD(λ)), and γλ for the eligibility trace e.
W_p[s, s′] = Σ π°·p·gainᵖ carries the p-th moment, which stays finite if its radius is below 1.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra import perron
from etdtheory.algebra.arithmetic import Array, Floats, Indices, Mask, MMatrix, Undecided
from etdtheory.algebra.ball import UNIT
from etdtheory.algebra.cycles import GainGraph
from etdtheory.algebra.numbers import Numbers
from etdtheory.theory.graphs import reachable
from etdtheory.theory.model import Model


@dataclass(frozen=True, eq=False)
class Carry:
    model: Model
    decay: tuple[Numbers, ...]
    """The factors of the decay."""
    states: Mask
    """Where the trace is followed. Transitions from or to other states are left out."""

    @cached_property
    def _entered(self) -> Mask:
        return reduce(np.logical_and, (factor.support for factor in self.decay), self.states)

    @cached_property
    def outcomes(self) -> Indices:
        """The transitions with a gain above 0."""
        problem = self.model.problem
        taken = problem.target.support & problem.behavior.support
        taken &= self.states[problem.choice_state]
        return np.flatnonzero(taken[problem.outcome_choice] & self._entered[problem.successor])

    def downstream(self, sources: Mask) -> "Carry":
        """The part that carries what enters at these states."""
        sources = sources & self.states
        if (sources == self.states).all():
            return self
        return self._within(reachable(self._graph(), sources))

    def upstream(self, sinks: Mask) -> "Carry":
        """The part that carries something to these states."""
        sinks = sinks & self.states
        if (sinks == self.states).all():
            return self
        return self._within(reachable(self._graph().T.tocsr(), sinks))

    def matrix(self, power: int) -> Array:
        """W_p, N×N and 0 outside `states`, in the model's arithmetic."""
        problem, lift = self.model.problem, self.model.arithmetic.vector
        outcomes = self.outcomes
        choices, successors = problem.outcome_choice[outcomes], problem.successor[outcomes]
        decay = reduce(mul, [lift(factor) for factor in self.decay] * power)
        weights = ratio_weights(self.model, power)[choices] * lift(problem.probability)[outcomes]
        return self.model.arithmetic.square(
            problem.outcome_state[outcomes],
            successors,
            weights * decay[successors],
            len(self.states),
        )

    @cached_property
    def second_moments(self) -> MMatrix:
        """I − W₂."""
        return self.model.arithmetic.m_matrix(self.matrix(2))

    @cached_property
    def contracts(self) -> bool | None:
        """Whether W₂ has spectral radius below 1."""
        if not self._entered.any():
            return True
        if self.model.arithmetic.name != "symbolic" and (proof := self._certificate()) is not None:
            return proof
        try:
            return self.second_moments.contracts()
        except Undecided:
            return None

    def _certificate(self) -> bool | None:
        """A proof in floats, which is far cheaper than a solve in any arithmetic."""
        problem = self.model.problem
        inputs = (problem.target, problem.behavior, problem.probability, *self.decay)
        if any(x.floats.min(where=x.floats > 0, initial=1) < 1e-30 for x in inputs):
            return None  # A product could underflow.
        error = 4 * sum(float(np.max(x.relative_error)) + 2 * UNIT for x in inputs)
        if error > 1e-3:
            return None
        squares = problem.target.floats * problem.ratios
        decay = reduce(mul, (factor.floats for factor in self.decay)) ** 2
        row_sums = np.bincount(problem.choice_state, squares)[self.states]
        margin = 1 + error + 2 * UNIT * len(problem.actions)
        if row_sums.max() * decay[self._entered].max() * margin < 1:
            return True
        outcomes, rows, columns = self._loops
        entries = squares[problem.outcome_choice[outcomes]] * problem.probability.floats[outcomes]
        W = perron.row_matrix(rows, columns, entries * decay[columns], len(self.states))
        return perron.radius_below_one(W, error)

    @cached_property
    def _loops(self) -> tuple[Indices, Indices, Indices]:
        """The transitions that lie on a cycle, with their two ends. No others affect a radius."""
        problem, outcomes = self.model.problem, self.outcomes
        rows, columns = problem.outcome_state[outcomes], problem.successor[outcomes]
        kept = perron.on_cycles(rows, columns, len(self.states))
        return outcomes[kept], rows[kept], columns[kept]

    @property
    def looping(self) -> Indices:
        """The outcome behind each edge of `gains`."""
        return self._loops[0]

    @cached_property
    def gains(self) -> GainGraph:
        problem, (outcomes, rows, columns) = self.model.problem, self._loops
        choices = problem.outcome_choice[outcomes]
        parts = [(problem.target, choices), *((factor, columns) for factor in self.decay)]
        logs = [np.log(numbers.floats[index]) for numbers, index in parts]
        logs.append(-np.log(problem.behavior.floats[choices]))
        inputs = (problem.target, problem.behavior, *self.decay)
        error = sum(2 * float(np.max(x.relative_error)) for x in inputs)
        error += sum(32 * UNIT * float(np.abs(log).max(initial=0)) for log in logs)

        def exact_gains(edges: Indices) -> Any:
            above = reduce(mul, (numbers[index[edges]].exact() for numbers, index in parts))
            return above / problem.behavior[choices[edges]].exact()

        return GainGraph(len(self.states), rows, columns, reduce(np.add, logs), error, exact_gains)

    @cached_property
    def _log_chances(self) -> Floats:
        problem, outcomes = self.model.problem, self.looping
        behavior = problem.behavior.floats[problem.outcome_choice[outcomes]]
        return np.log(behavior) + np.log(problem.probability.floats[outcomes])

    @cached_property
    def _perron(self) -> perron.Perron:
        return perron.Perron(*self._loops[1:])

    def radius(self, power: float = 2, mixed: float = 0) -> float:
        """An estimate of W_p's spectral radius, were the behavior (1 − mixed)·π° + mixed·π."""
        logs = self._log_chances + power * self.gains.log_gains
        if mixed:
            problem = self.model.problem
            ratios = problem.ratios[problem.outcome_choice[self.looping]]
            logs += (1 - power) * np.log(1 - mixed + mixed * ratios)
        return math.exp(min(self._perron.log_radius(logs), 700))

    def tail_index(self) -> float:
        """An estimate of the p > 1 at which W_p has radius 1. Some cycle must gain more than 1."""
        from scipy.optimize import brentq

        gains = self.gains
        logs, estimator = gains.log_gains, perron.Perron(gains.rows, gains.columns)

        def log_radius(power: float) -> float:
            return estimator.log_radius(self._log_chances + power * logs)

        low, high = 1.0, 2.0
        while log_radius(high) < 0:
            low, high = high, 2 * high
            if high == 16:
                # Heights leave every radius as it is, and keep high powers within range.
                height = gains.best_cycle()[1]
                logs = logs + height[gains.columns] - height[gains.rows]
                estimator = perron.Perron(gains.rows, gains.columns)
            if high > 2**30:
                raise Undecided("it is above 10⁹")
        if log_radius(low) >= 0 or log_radius(high) <= 0:
            return min(low, high, key=lambda power: abs(log_radius(power)))
        return float(brentq(log_radius, low, high, rtol=1e-11))

    def _graph(self) -> sparse.csr_array:
        problem = self.model.problem
        return problem.graph(problem.target, self._entered)

    def _within(self, states: Mask) -> "Carry":
        states = states & self.states
        return self if (states == self.states).all() else replace(self, states=states)


def ratio_weights(model: Model, power: int) -> Array:
    """π°·ρᵖ for each choice."""
    problem, arithmetic = model.problem, model.arithmetic
    target = arithmetic.vector(problem.target)
    never = arithmetic.constant(~problem.behavior.support)
    ratios = target / (arithmetic.vector(problem.behavior) + never)
    return reduce(mul, [ratios] * (power - 1), target)
