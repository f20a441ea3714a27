"""How much of a truncated mean update can lie in events that a sample has not met.

The spread between runs says nothing of such events: a rare large reward, or a trace as large as K
where the tails are heavy. But together they have a small chance, and each has a bounded effect.
"""

from contextlib import suppress
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.comparison.estimates import CONFIDENCE
from etdtheory.comparison.experiment import Experiment
from etdtheory.errors import NoAnswer
from etdtheory.theory.variance.spread import NoiseSource


class Unmet(NamedTuple):
    """Bounds on the norm of what is missing from h̄_K at a point, and from its Jacobian."""

    update: float
    slope: float


def unmet(
    experiment: Experiment, x: Floats, width: float, update_steps: float, slope_steps: float
) -> Unmet:
    """For samples of so many steps. An increment's slope is a difference over `width`."""
    problem, variant = experiment.analysis.problem, experiment.variant
    assert variant.K is not None
    longest = sqrt(problem.n_features) * variant.K
    rare, rare_in_slope = (-log(1 - CONFIDENCE) / steps for steps in (update_steps, slope_steps))
    if variant.truncate == "increment":
        update, slope = longest * rare, longest * rare_in_slope / width
    else:
        chances, errors, slopes = _outcomes(experiment, x)
        update = longest * _largest_part(chances, errors, rare)
        slope = longest * _largest_part(chances, slopes, rare_in_slope)
    # Where K is far above the traces, Cauchy and Schwarz bound the untruncated update better.
    with suppress(NoAnswer):
        noise = NoiseSource(experiment.analysis)
        update = min(update, sqrt(rare * np.trace(noise.at(x).mid)))
        slope = min(slope, sqrt(rare_in_slope * np.trace(noise.gain_squares(np.eye(len(x))))))
    return Unmet(update, slope)


def _outcomes(experiment: Experiment, x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each outcome's stationary chance, its |ρδ| at x, and a bound on the slope of that."""
    analysis, problem = experiment.analysis, experiment.analysis.problem
    choice, here, ahead = problem.outcome_choice, problem.outcome_state, problem.successor
    chances = (
        analysis.stationary[here] * problem.behavior.floats[choice] * problem.probability.floats
    )
    # The move out of `end` makes no update.
    rho, gamma = problem.ratios[choice] * (here != problem.end), problem.gamma.floats[ahead]
    features = problem.features.floats
    values, lengths = features @ x, np.sqrt(features.power(2).sum(axis=1))
    errors = np.abs(problem.reward.floats + gamma * values[ahead] - values[here])
    return chances, rho * errors, rho * (gamma * lengths[ahead] + lengths[here])


def _largest_part(chances: Floats, sizes: Floats, chance: float) -> float:
    """The most that an event of this chance can add to the mean of `sizes`."""
    order = np.argsort(-sizes)
    taken = np.minimum(np.cumsum(chances[order]), chance)
    return float(np.diff(taken, prepend=0) @ sizes[order])
