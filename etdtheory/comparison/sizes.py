"""Sizes and distances, in floats, that set stepsizes, units and allowances."""

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.outcomes import Outcomes
from etdtheory.theory.solved import SolvedModel


def transition_share(analysis: SolvedModel) -> float:
    """Of the steps that C and b count, the share that are the environment's, and not restarts."""
    return analysis.episode_factor or 1.0


def distance_from_solutions(analysis: Analysis, thetas: Floats) -> Floats:
    """How far each θ on the last axis is from θ*, or without Assumption 2.2 from their flat."""
    offsets, along = thetas - analysis.theta, analysis.null_directions
    if len(along):
        offsets -= offsets @ along.T @ along
    return np.sqrt(np.einsum("...j,...j", offsets, offsets))


def gain(analysis: Analysis) -> float:
    """About the share of a TD error that an untruncated step closes, per unit of stepsize."""
    squares = analysis.problem.features.floats.power(2).sum(axis=1)
    if analysis.weights.update is not None:  # The mean of ρ is 1 in every state.
        outcomes = Outcomes(analysis)
        squares = squares * outcomes.by_state(outcomes.chances * outcomes.weights)
    return float(analysis.emphasis @ squares) / transition_share(analysis)
