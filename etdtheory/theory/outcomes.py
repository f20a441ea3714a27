"""The parts of an update wδe for each way that a step can go, read from the model in floats.

The weight w is the ratio ρ unless the algorithm has its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis


def feature_lengths(problem: Problem) -> tuple[Floats, float]:
    """Each |φ(s)| as a share of the longest, and the longest."""
    lengths = np.sqrt(problem.features.floats.power(2).sum(axis=1))
    longest = float(lengths.max()) or 1.0
    return lengths / longest, longest


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each array has an entry for each way (s, a, s′) that a step can go."""

    analysis: Analysis

    @cached_property
    def chances(self) -> Floats:
        """The chance of the outcome under the behavior policy, given its state."""
        problem = self.analysis.problem
        return problem.behavior.floats[problem.outcome_choice] * problem.probability.floats

    @cached_property
    def shares(self) -> Floats:
        """The share of a long run's steps that have the outcome."""
        return self.analysis.stationary[self.analysis.problem.outcome_state] * self.chances

    @cached_property
    def weights(self) -> Floats:
        """The weight w. It is 0 for the step out of `end`, which makes no update."""
        problem = self.analysis.problem
        made = problem.outcome_state != problem.end
        return self.analysis.weights.floats.update[problem.outcome_choice] * made

    @property
    def rewards(self) -> Floats:
        """The root mean square of the reward."""
        problem = self.analysis.problem
        return np.hypot(problem.reward.floats, problem.reward_sd.floats)

    @property
    def slopes(self) -> Floats:
        """|φ| + γ′|φ′|, which bounds how fast δ changes with θ."""
        problem = self.analysis.problem
        (lengths, longest), there = feature_lengths(problem), problem.successor
        both = lengths[problem.outcome_state] + problem.gamma.floats[there] * lengths[there]
        return longest * both

    def errors(self, theta: Floats) -> Floats:
        """δ at this θ, with the mean reward."""
        problem = self.analysis.problem
        values, there = problem.features.floats @ theta, problem.successor
        ahead = problem.reward.floats + problem.gamma.floats[there] * values[there]
        return ahead - values[problem.outcome_state]

    def largest_update(self, theta: Floats) -> float:
        """A quick bound on w times the root mean square of δ at this θ, for every outcome."""
        problem = self.analysis.problem
        values, rewards = problem.features.floats @ theta, problem.reward.floats
        ahead = problem.gamma.floats * values
        rise = rewards.max() + ahead.max() - values.min()
        fall = values.max() - ahead.min() - rewards.min()
        error = np.hypot(max(rise, fall), problem.reward_sd.floats.max())
        return float(self.analysis.weights.floats.update.max() * error)

    def share_longer(self, traces: Floats, theta: Floats, size: float) -> float:
        """Of the steps whose update at θ is longer than `size`, given |e| in each state."""
        # In a dense problem the outcomes are many, and usually this rules them all out.
        if traces.max() * self.largest_update(theta) <= size:
            return 0.0
        problem = self.analysis.problem
        errors = np.hypot(self.errors(theta), problem.reward_sd.floats)
        lengths = traces[problem.outcome_state] * self.weights * errors
        return float(self.shares[lengths > size].sum())

    def by_state(self, values: Floats) -> Floats:
        """Add up the values of the outcomes that start in each state."""
        problem = self.analysis.problem
        return np.bincount(problem.outcome_state, values, problem.n_states).astype(float)

    def by_states(self, values: Floats) -> sparse.csr_array:
        """Add them up by the state that they start in, as the row, and the one that they end in."""
        problem = self.analysis.problem
        places = problem.outcome_state, problem.successor
        return sparse.csr_array((values, places), shape=(problem.n_states, problem.n_states))
