"""How fast the moments of a trace grow: estimates of the spectral radii of its W_p."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from etdtheory.algebra import perron
from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.answer import YES
from etdtheory.theory.traces.carry import Carry, logs_of

LogRadius = Callable[[float, float], float]
"""From p and κ to the log radius of W_p, were the behavior (1 − κ)·π° + κ·π."""

_HIGH_POWER = 16


@dataclass(frozen=True, eq=False)
class Growth:
    carry: Carry

    @cached_property
    def radius(self) -> float:
        """Of W₂."""
        return math.exp(min(self._estimate(lambda log_radius: log_radius(2, 0)), 709))

    def least_mixing(self) -> float:
        """The κ above which the behavior (1 − κ)·π° + κ·π makes W₂ contract.

        The weight must be ρ. The log radius is then convex in κ, and by Assumption 2.1 it is below
        0 at κ = 1.
        """

        def find(log_radius: LogRadius) -> float:
            near = min(1e-3, (1 - 1 / self.radius) / 2)
            # A rare action's weight falls fast as κ leaves 0, so the root can be very near.
            while near > 1e-300 and log_radius(2, near) <= 0:
                near /= 1000
            return perron.convex_root(lambda mixed: log_radius(2, min(mixed, 1)), 0, near)

        return min(self._estimate(find), 1) if self.radius > 1 else 0.0

    def tail_index(self) -> float:
        """The p > 1 at which W_p has radius 1. Some cycle must gain more than 1."""

        def find(log_radius: LogRadius) -> float:
            power = 4.0 if self.carry.contracts is YES else 2.0
            while log_radius(power, 0) <= 0:
                power *= 2
                if power > 2**30:
                    raise Undecided("it is above 10⁹")
            return perron.convex_root(lambda power: log_radius(power, 0), power * 1.001, power)

        return max(self._estimate(find), 1.0)

    def _estimate(self, find: Callable[[LogRadius], float]) -> float:
        """Each search starts afresh, so that no result depends on what was asked before it."""
        if self.carry.is_dense:
            with suppress(Undecided):
                return find(cache(self._by_products()))
        return find(cache(self._by_transitions()))

    def _log_behavior(self, mixed: float) -> Floats:
        """For each choice, the log of what takes the place of π° in W_p under the mixed behavior.

        Mixing multiplies π° by a factor and divides ρ by it, which in W₂ leaves one division.
        """
        problem = self.carry.model.problem
        logs = logs_of(problem.behavior)
        return logs - np.log(1 - mixed + mixed * problem.ratios) if mixed else logs

    @cached_property
    def _dynamics(self) -> Floats:
        """p(s′|s, a), with a row for each choice."""
        problem = self.carry.model.problem
        chances = np.ascontiguousarray(problem.probability.floats)
        parts = chances, problem.successor, problem.outcome_offsets
        return sparse.csr_array(parts, (len(problem.choice_state), problem.n_states)).toarray()

    def _by_products(self) -> LogRadius:
        """A gain is a choice's weight times a state's decay, so W_p is one matrix product away.

        This gives up unless the chain mixes fast and the entries stay within range.
        """
        carry, problem = self.carry, self.carry.model.problem
        choices, states = np.flatnonzero(carry.taken), np.flatnonzero(carry.entered)
        ends, shape = (problem.choice_state[choices], choices), self._dynamics.shape[::-1]
        vector = np.ones(len(states))

        def log_radius(power: float, mixed: float) -> float:
            nonlocal vector
            by_choice = (self._log_behavior(mixed) + power * carry.log_weights)[choices]
            by_state = power * carry.log_decays[states]
            shares = sparse.csr_array((np.exp(by_choice - by_choice.max()), ends), shape)
            W = shares @ self._dynamics
            W = W if len(states) == len(W) else W[np.ix_(states, states)]
            W *= np.exp(by_state - by_state.max())
            radius, vector = perron.quick_radius(W, vector)
            return math.log(radius) + float(by_choice.max() + by_state.max())

        return log_radius

    @cached_property
    def _perron(self) -> perron.Perron:
        return perron.Perron(self.carry.gains.rows, self.carry.gains.columns)

    def _by_transitions(self) -> LogRadius:
        """This keeps a logarithm for each transition, and so serves any chain and any power."""
        problem, gains, outcomes = self.carry.model.problem, self.carry.gains, self.carry.looping
        choices = problem.outcome_choice[outcomes]
        log_outcomes = np.log(problem.probability.floats[outcomes])
        log_gains, estimator = gains.log_gains, self._perron.restarted()
        unmixed = self._log_behavior(0)[choices] + log_outcomes

        def log_radius(power: float, mixed: float) -> float:
            nonlocal log_gains, estimator
            if power >= _HIGH_POWER and log_gains is gains.log_gains:
                # Heights leave every radius as it is, and keep high powers within range.
                height = gains.best_cycle()[1]
                log_gains = log_gains + height[gains.columns] - height[gains.rows]
                estimator = estimator.restarted()
            log_chances = self._log_behavior(mixed)[choices] + log_outcomes if mixed else unmixed
            return estimator.log_radius(log_chances + power * log_gains)

        return log_radius
