"""How a trace is carried from one step to the next: multiplied by the gain ρ·decay(s′).

The decay is β for the follow-on trace F (γ under ETD(λ)), and γλ for the eligibility trace e.
W_p[s, s′] = Σ π°·p·gainᵖ carries the p-th moment, which stays finite if its radius is below 1.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from operator import mul
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra import perron
from etdtheory.algebra.arithmetic import Array, Floats, Indices, Mask, MMatrix, Undecided
from etdtheory.algebra.cycles import GainGraph
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rounding import UNIT
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.theory.graphs import reachable
from etdtheory.theory.model import Model

_FEW_STATES = 20
"""Up to here an exact solve is quicker than a proof in floats."""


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
        model, arithmetic = self.model, self.model.arithmetic
        inside = arithmetic.constant(self.states)
        decay = reduce(mul, [arithmetic.vector(factor) for factor in self.decay] * power, inside)
        W = model.chain(ratio_weights(model, power)) * decay
        return W if self.states.all() else W * inside[:, None]

    @cached_property
    def second_moments(self) -> MMatrix:
        """I − W₂."""
        return self.model.arithmetic.m_matrix(self.matrix(2))

    @cached_property
    def contracts(self) -> Answer:
        """Whether W₂ has spectral radius below 1."""
        if not self._entered.any():
            return YES
        name = self.model.arithmetic.name
        if name != "symbolic" and self._rows_sum_below_one():
            return YES
        if name == "exact" and len(self.states) > _FEW_STATES:
            from etdtheory.algebra.floats.floating import Floating

            in_floats = replace(self, model=replace(self.model, arithmetic=Floating()))
            if in_floats.contracts is not UNDECIDED:
                return in_floats.contracts
        try:
            return self.second_moments.contracts()
        except Undecided:
            return UNDECIDED

    @np.errstate(over="ignore")
    def _rows_sum_below_one(self) -> bool:
        """A proof that needs no pass over the transitions."""
        problem = self.model.problem
        inputs = (problem.target, problem.behavior, *self.decay)
        error = 4 * sum(float(np.max(x.relative_error)) + 2 * UNIT for x in inputs)
        error += 2 * UNIT * len(problem.actions)
        squares = np.bincount(problem.choice_state, problem.target.floats * problem.ratios)
        decay = reduce(mul, (factor.floats for factor in self.decay))[self._entered].max()
        return bool(error < 1e-3 and np.sqrt(squares[self.states].max()) * decay * (1 + error) < 1)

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
        inputs = (problem.target, problem.behavior, *self.decay)
        target, behavior, *decay = logs = [_logs(numbers) for numbers in inputs]
        log_gains = (target - behavior)[choices] + reduce(np.add, decay)[columns]
        error = sum(2 * float(np.max(x.relative_error)) for x in inputs)
        error += sum(32 * UNIT * float(np.abs(log).max(initial=0)) for log in logs)
        return GainGraph(len(self.states), rows, columns, log_gains, error, self._exact_gains)

    def _exact_gains(self, edges: Indices) -> Any:
        problem, (outcomes, _, columns) = self.model.problem, self._loops
        choices = problem.outcome_choice[outcomes[edges]]
        ratios = problem.target[choices].exact() / problem.behavior[choices].exact()
        return reduce(mul, (factor[columns[edges]].exact() for factor in self.decay), ratios)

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

        The log radius is convex in κ, and below 0 at κ = 1 by Assumption 2.1.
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
        return problem.graph(problem.target, self._entered)

    def _within(self, states: Mask) -> "Carry":
        states = states & self.states
        return self if (states == self.states).all() else replace(self, states=states)


def _logs(numbers: Numbers) -> Floats:
    """With 0 where there is none."""
    return np.log(np.where(numbers.floats > 0, numbers.floats, 1))


def ratio_weights(model: Model, power: int) -> Array:
    """π°·ρᵖ for each choice."""
    problem, arithmetic = model.problem, model.arithmetic
    never = arithmetic.constant(~problem.behavior.support)
    ratios = model.target / (arithmetic.vector(problem.behavior) + never)
    return reduce(mul, [ratios] * (power - 1), model.target)
