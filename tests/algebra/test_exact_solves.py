"""Exact solves with short numbers and with long ones, which take different routes."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Fractions, objects


def array(values):
    return Fractions.of(objects((fmpq(*x.as_integer_ratio()) for x in values.flat), values.shape))


@pytest.mark.parametrize("size", [2, 6, 21])
@pytest.mark.parametrize("denominator", [7, 3**700], ids=["short", "long"])
def test_a_known_solution_comes_back(size, denominator):
    rng = np.random.default_rng(size)
    A = rng.integers(-3, 4, (size, size)) + 4 * size * np.eye(size, dtype=int)
    A = A.astype(object) * Fraction(1, denominator)
    X = rng.integers(-9, 9, (size, 2)).astype(object) * Fraction(1, 11)
    for x in X, X[:, 0], X[:, :0]:
        solved = Exact().solve(array(A), array(A @ x))
        assert np.array_equal(solved.entries(), array(x).entries())
    A[0] = 2 * A[1]
    assert Exact().solve(array(A), array(X)) is None


def test_numerators_that_are_kept_cannot_be_changed():
    vector = Exact().vector(Numbers.of([fmpq(1, 2), fmpq(-2, 3)]))
    assert (vector.numerators.tolist(), vector.denominator) == ([3, -4], 6)
    with pytest.raises(ValueError, match="read-only"):
        vector.numerators[0] = 0
