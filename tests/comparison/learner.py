"""ETD(λ) as a user might write it in NumPy, with no code from the package, and a common slip."""

from functools import cache

import numpy as np

GAMMA = np.array([0.0, 1, 1, 1, 0])
FEATURES = np.array([[1.0, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1]])


@cache
def five_state_averages(stepsize, steps, late=None, runs=48):
    """Each run's mean θ over its last two thirds. `late` names where γ is one step behind."""
    rng = np.random.default_rng(0)
    right = rng.random((steps, runs)) < 1 / 3
    state, F = rng.integers(5, size=runs), np.ones(runs)
    theta, total = np.zeros((2, runs, 3))
    for t in range(steps):
        after = np.clip(state + 2 * right[t] - 1, 0, 4)
        rho, here = 3.0 * right[t], FEATURES[state]
        gamma = GAMMA[state if late == "error" else after]
        delta = 1 + ((gamma[:, None] * FEATURES[after] - here) * theta).sum(axis=1)
        total += theta * (t >= steps // 3)
        theta += (stepsize * rho * F * delta)[:, None] * here
        theta /= np.maximum(np.linalg.norm(theta, axis=1, keepdims=True) / 10, 1)
        F, state = GAMMA[state if late == "trace" else after] * rho * F + 1, after
    return total / (steps - steps // 3)
