"""Where the terms of the eligibility trace provably do not cancel. Beyond the paper.

Features have signs, so e can stay small under gains that would make a positive trace explode.
It cannot downstream of the states that these functions find.
"""

import numpy as np

from etdtheory.algebra.arithmetic import Mask, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.theory.model import Model
from etdtheory.theory.traces.moments import eligibility_means


def one_signed(model: Model, sources: Mask) -> Mask:
    """The sources that add to a component of e to which no source adds with the other sign."""
    Phi = model.problem.features.floats
    weight = sources.astype(float)
    mixed = ((Phi > 0).T @ weight > 0) & ((Phi < 0).T @ weight > 0)
    return sources & ((Phi != 0) @ (~mixed).astype(float) > 0)


def scattered(model: Model) -> Mask:
    """States at which e is proven not to be an affine function of F.

    Were it one, the means of (F, e) on arrival by each transition would lie on one line.
    """
    problem, weights, lift = model.problem, model.weights, model.arithmetic.vector
    found = np.zeros(problem.n_states, dtype=bool)
    if weights.window is not None:  # The proof needs the next F to be affine in this one.
        return found
    outcomes = np.flatnonzero(problem.behavior.support[problem.outcome_choice])
    choices, before = problem.outcome_choice[outcomes], problem.outcome_state[outcomes]
    after, taken = problem.successor[outcomes], problem.behavior.support
    # One combination of the features is enough, and all but a few would do.
    mix = np.random.default_rng(0).integers(1, 1000, (problem.n_features, 1))
    try:
        d = model.d.enclosure()
        e = eligibility_means(model, model.Phi @ model.arithmetic.constant(mix)).enclosure()[:, 0]
        ratios = lift(problem.target).enclosure() / (lift(problem.behavior).enclosure() + ~taken)
        u, c = (ratios if x is None else lift(x).enclosure() for x in map(weights.lettered, "uc"))
        x = u[choices] * (model.f.enclosure() / d)[before]
        y = c[choices] * (e / d)[before]
    except Undecided:
        return found

    def extreme(keys: np.ndarray) -> np.ndarray:
        """For each transition, one with the greatest key among those into the same state."""
        greatest, chosen = np.full(len(found), -np.inf), np.zeros(len(found), dtype=np.intp)
        np.maximum.at(greatest, after, keys)
        ties = np.flatnonzero(keys == greatest[after])
        chosen[after[ties]] = ties
        return chosen[after]

    first, last = extreme(-x.mid), extreme(x.mid)
    dx, dy = x - x[first], y - y[first]
    off_line = np.where(
        weights.decay.support[after],
        _nonzero(dx * dy[last] - dy * dx[last]),
        _nonzero(dy),
    )
    found[after[off_line]] = True
    return found & problem.gamma.support & weights.lambda_.support


def _nonzero(values: Ball) -> Mask:
    return np.abs(values.mid) > values.rad
