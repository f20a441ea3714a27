"""Seeded random problems with short fractions, on which Assumption 2.1 holds."""

from fractions import Fraction

import numpy as np

import etdtheory as etd


def _distributions(weights):
    weights = weights.astype(object)
    return weights * Fraction(1) / weights.sum(axis=-1, keepdims=True)


def random_arrays(seed, states=5, actions=2, features=2, off_policy=1, sparse=False):
    """The arguments of `Problem.from_arrays`, as arrays of `Fraction` and `int`.

    `off_policy` is the share of the target that is drawn apart from the behavior. With `sparse`,
    many transitions, discounts, target probabilities and interests are 0, and some λ are 1.
    """
    rng = np.random.default_rng(seed)
    P = rng.integers(1, 6, (states, actions, states))
    behavior = _distributions(rng.integers(2, 6, (states, actions)))
    other = rng.integers(1, 6, (states, actions))
    gamma = rng.integers(3, 10, states)
    lambda_ = rng.integers(0, 4, states)
    interest = rng.integers(1, 4, states)
    if sparse:
        P *= rng.random(P.shape) < 1 / states
        P[np.arange(states), 0, (np.arange(states) + 1) % states] += 1
        P[np.arange(states), 1:, rng.integers(0, states, states)] += 1
        other *= rng.random(other.shape) < 0.5
        other[np.arange(states), rng.integers(0, actions, states)] += 1
        gamma *= rng.random(states) < 0.7
        lambda_ = rng.choice([0, 2, 4], states)
        interest *= rng.random(states) < 0.3
        interest[rng.integers(states)] = 1
    share = Fraction(str(off_policy))
    return {
        "P": _distributions(P),
        "R": rng.integers(-3, 6, (states, actions, states)).astype(object),
        "target": (1 - share) * behavior + share * _distributions(other),
        "behavior": behavior,
        "features": rng.integers(-3, 4, (states, features)).astype(object),
        "gamma": gamma.astype(object) * Fraction(1, 10),
        "lambda_": lambda_.astype(object) * Fraction(1, 4),
        "interest": interest.astype(object),
    }


def random_problem(seed, states=5, actions=2, features=2, off_policy=1, sparse=False, **changes):
    """A problem from `random_arrays`, with any of its arguments changed."""
    arrays = random_arrays(seed, states, actions, features, off_policy, sparse)
    return etd.Problem.from_arrays(**arrays | changes)
