"""c and the radii against 150-digit eigenvalues from mpmath."""

import math
import pickle
from dataclasses import FrozenInstanceError, fields
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest

import etdtheory as etd
from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.ellipsoid import Ellipsoid
from etdtheory.theory.radii import Radii, round_above
from tests.random_problems import random_arrays, random_problem


def reference(found):
    """c, |θ*|, the farthest point of the ellipsoid xᵀSx ≤ bᵀx, and |b|/c."""
    C, b = (mp.matrix(x.evalf(150)) for x in (found.exact.C, found.exact.b))
    values, vectors = mp.eigsy(-(C + C.T) / 2)
    pairs = [(x, y) for x, y in zip(values, vectors.T * b, strict=True) if x > 1e-100]
    c = min(x for x, _ in pairs)

    def square(t):
        return t**2 / 4 * sum(y**2 / (t * x - 1) for x, y in pairs)

    low, high = 1 / c, 2 / c
    for _ in range(250):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        low, high = (low, right) if square(left) < square(right) else (left, high)
    theta = mp.matrix(found.exact.theta.evalf(150))
    return c, mp.norm(theta), mp.sqrt(square(high)), mp.norm(b) / c


def assert_safe_and_tight(found):
    with mp.workdps(150):
        c, *radii = reference(found)
        bounds = found.radius.solution, found.radius.no_reflection, found.radius.lemma
        assert c * (1 - 1e-9) <= found.c <= c
        for true, bound in zip(radii, bounds, strict=True):
            assert true * (1 - mp.mpf(10) ** -40) <= bound <= true * (1 + 1e-9)
    assert bounds[0] <= bounds[1] <= bounds[2] < found.radius.recommended


def bandit(weights, rewards):
    """γ = 0 and tabular features, so that S = diag(weights) and b = weights∘rewards."""
    n = len(weights)
    return etd.Problem.from_arrays(
        np.full((n, 1, n), Fraction(1, n)),
        rewards,
        target=[1],
        behavior=[1],
        features="tabular",
        gamma=0,
        interest=[n * weight for weight in weights],
    )


@pytest.mark.parametrize("seed", range(10))
def test_random_problems(seed):
    assert_safe_and_tight(etd.analyze(random_problem(seed, 6, features=4, sparse=seed % 2)))


@pytest.mark.parametrize("digits", [5, 10, 30])
def test_tiny_c(digits):
    features = random_arrays(digits, features=3)["features"]
    features[:, 2] = features[:, 0] + features[:, 2] * Fraction(1, 10**digits)
    found = etd.analyze(random_problem(digits).replace(features=features))
    assert found.c < 100.0 ** (1 - digits)
    assert_safe_and_tight(found)


@pytest.mark.parametrize(
    ("weights", "rewards"),
    [
        ([1, 1, 1], [1, 2, 3]),  # a triple eigenvalue
        ([1, 100], [0, 1]),  # b has no part along the slowest direction
        ([1, 1, 100], [0, Fraction(1, 10**8), 1]),
        ([Fraction(1, 10**20), 1], [1, 1]),
        ([1, 2], [10**99, 10**98]),
        ([1, 2], [Fraction(1, 10**200), 0]),
    ],
)
def test_hard_cases(weights, rewards):
    assert_safe_and_tight(etd.analyze(bandit(weights, rewards), arithmetic="exact"))


def test_the_no_reflection_radius_by_hand():
    # x² + 100y² ≤ 100y gives |(x, y)|² = 100y − 99y², which is largest at y = 50/99.
    radius = etd.analyze(bandit([1, 100], [0, 1])).radius
    assert radius.no_reflection == pytest.approx(50 / 99**0.5, rel=1e-9)
    assert radius.solution == 1


@pytest.mark.parametrize("reward", ["15", "1/10", "3/10", "-1/3", "1/7", f"1/{2**70}", "2e22"])
@pytest.mark.parametrize("row", [[1], [Fraction(3, 5), Fraction(4, 5)]])
def test_on_a_line_the_radii_are_one_and_the_tightest_safe_floats(reward, row):
    # One state with γ = 0 and |φ| = 1 has c = i and |θ*| = |r|.
    size, weight = abs(Fraction(reward)), Fraction(7, 10)
    problem = bandit([weight], [Fraction(reward)]).replace(features=[row])
    found = etd.analyze(problem)

    def readings(value):
        return Fraction(value), Fraction(repr(value))

    bound = found.radius.solution
    assert bound == found.radius.no_reflection == found.radius.lemma
    assert min(readings(math.nextafter(bound, 0))) < size <= min(readings(bound))
    assert max(readings(found.c)) <= weight < max(readings(math.nextafter(found.c, 1)))
    assert found.limit_set(bound).kind != "boundary point"

    floats = etd.analyze(problem, arithmetic="float").radius
    assert bound <= floats.solution == floats.no_reflection == floats.lemma < bound * (1 + 1e-12)


def test_float_c_loses_no_more_than_the_error_in_C_forces():
    # By Weyl's inequality, an error E in C moves c by at most the norm of E.
    found = etd.analyze(random_problem(0, 60, features=8), arithmetic="float")
    C = found.array("C")
    c = np.linalg.eigvalsh(-(C.mid + C.mid.T) / 2)[0]
    assert 0 < c - found.c < 1.5 * np.linalg.norm(C.rad, 2)


def test_no_reward_means_no_threshold():
    radius = etd.analyze(bandit([1, 2], [0, 0])).radius
    assert (radius.solution, radius.no_reflection, radius.lemma, radius.recommended) == (0, 0, 0, 1)


@pytest.mark.parametrize(
    ("value", "expected"), [(7.05, 10), (10, 20), (0.1, 0.2), (0.3, 0.5), (999.9999999999999, 1e3)]
)
def test_the_recommended_radius_is_round_and_strictly_above(value, expected):
    assert round_above(value) == expected


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_radii_wait_until_they_are_read_and_then_act_as_plain_numbers(arithmetic, monkeypatch):
    calls, reach = [], Ellipsoid.reach
    monkeypatch.setattr(Ellipsoid, "reach", lambda self: calls.append(1) or reach(self))

    def fresh():
        return etd.analyze(etd.load("five-state"), arithmetic=arithmetic).radius

    radius = fresh()
    assert radius.lemma and not calls
    assert radius.solution < radius.no_reflection < radius.lemma and len(calls) == 1
    numbers = {each.name: getattr(radius, each.name) for each in fields(radius)}
    assert vars(fresh()) == numbers and fresh() == Radii(**numbers)
    assert repr(fresh()) == repr(Radii(**numbers))
    assert pickle.dumps(fresh()) == pickle.dumps(Radii(**numbers))
    with pytest.raises(FrozenInstanceError):
        radius.lemma = 0


def test_the_lemma_stands_in_for_a_reach_that_rounding_hides(monkeypatch):
    def hidden(self):
        raise Undecided("a divisor cannot be told from 0 in floating point")

    monkeypatch.setattr(Ellipsoid, "reach", hidden)
    radius = etd.analyze(etd.load("five-state"), arithmetic="float").radius
    assert radius.no_reflection == radius.lemma > radius.solution
