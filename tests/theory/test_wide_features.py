"""More features than states: θ* is the shortest θ that gives the true values."""

import numpy as np
import pytest
import sympy

import etdtheory as etd


def _problem(features, gamma="9/10"):
    """Three states in a ring, with a reward of 1 for leaving the first."""
    P = np.roll(np.eye(3), 1, axis=1)[:, None, :]
    policy = np.ones((3, 1))
    return etd.Problem.from_arrays(
        P, [[1], [0], [0]], target=policy, behavior=policy, features=features, gamma=gamma
    )


@pytest.mark.parametrize("n", [4, 7, 40])
def test_theta_is_the_pseudoinverse_of_the_values(n):
    features = np.random.default_rng(n).integers(-9, 10, (3, n))
    gamma = sympy.Rational(9, 10)
    values = sympy.Matrix([1, gamma**2, gamma]) / (1 - gamma**3)
    Phi = sympy.Matrix(features)
    expected = Phi.T * (Phi * Phi.T).solve(values)

    analysis = etd.analyze(_problem(features), arithmetic="exact")
    assert list(analysis.exact.theta) == list(expected)
    assert analysis.answers.definite_on_span is etd.Answer.YES
