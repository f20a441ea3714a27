"""An estimate of how often a step overshoots, and throws θ across the ball.

That happens where α·w·|eᵀ(φ − γ′φ′)| exceeds 2. Large traces are taken to point along φ, and to
fall on the states as the emphasis does. Arguments and results are logarithms, since a stepsize
that makes throws rare can be too small for a float.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.errors import NoAnswer
from etdtheory.theory.outcomes import Outcomes, feature_lengths


@dataclass(frozen=True, eq=False)
class Throws:
    experiment: Experiment
    tail: Tail
    """Of the length of e."""

    @cached_property
    def _gains(self) -> tuple[Floats, Floats]:
        """A histogram of log₁₀ w·|eᵀ(φ − γ′φ′)| for |e| = 1: the values, and their chances."""
        analysis, problem = self.experiment.analysis, self.experiment.problem
        Phi, here, there = problem.features.floats, problem.outcome_state, problem.successor
        outcomes, sizes = Outcomes(analysis), np.multiply(*feature_lengths(problem))[here]
        ahead = problem.gamma.floats[there] * Phi[here].multiply(Phi[there]).sum(axis=1)
        with np.errstate(all="ignore"):
            gains = outcomes.weights * np.abs(sizes - ahead / sizes)
        shares = (analysis.emphasis / analysis.emphasis.sum())[here] * outcomes.chances
        if not (kept := (gains > 0) & (shares > 0)).any():
            raise NoAnswer("No step can overshoot.")
        chances, edges = np.histogram(np.log10(gains[kept]), 200, weights=shares[kept])
        return edges[1:], chances

    def log10_chance(self, log10_stepsizes: Floats) -> Floats:
        """The share of steps that throw."""
        gains, chances = self._gains
        each = self.tail.log10_chance_at(math.log10(2) - log10_stepsizes[:, None] - gains)
        return logsumexp(each * math.log(10), axis=1, b=chances) / math.log(10)

    def log10_level(self, log10_stepsizes: Floats) -> Floats:
        """The length of e from which a typical step throws."""
        gains, chances = self._gains
        typical = np.average(gains, weights=chances * 10 ** (gains - gains[-1]))
        return math.log10(2) - log10_stepsizes - typical

    def log10_per_decay(self, log10_stepsizes: Floats, rate: float) -> Floats:
        """How many throws come while the slowest direction, with this rate, shrinks by e.

        Only the traces that do not throw pull θ in, so the rate shrinks to their share of the mean.
        """
        pull = rate * self.tail.share_below(self.log10_level(log10_stepsizes))
        return self.log10_chance(log10_stepsizes) - log10_stepsizes - np.log10(pull)
