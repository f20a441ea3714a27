"""Floating-point solves with I − W and verdicts on its radius, against exact arithmetic."""

import numpy as np
import pytest
from flint import fmpq

from casestudies.checks.float_bounds import encloses
from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.elimination import eliminate
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algebra.floats.guesses import Guesses
from etdtheory.algebra.floats.lifting import as_nonnegative
from etdtheory.algebra.floats.mixing import stationary_by_mixing
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.answer import YES, Answer


def square(arithmetic, rows, columns, weights, size):
    values = arithmetic.vector(Numbers.of(weights))
    return arithmetic.square(np.array(rows), np.array(columns), values, size)


def leaky(arithmetic, seed, size, leak):
    """Three random entries in each row, that sum to 1 − leak."""
    rng = np.random.default_rng(seed)
    weights = [fmpq(k, 6) * (1 - leak) for k in (1, 2, 3)] * size
    rows, columns = np.repeat(np.arange(size), 3), rng.integers(0, size, 3 * size)
    W = square(arithmetic, rows, columns, weights, size)
    B = arithmetic.constant(rng.integers(-9, 9, (size, 2))) / 7
    return arithmetic.m_matrix(W, arithmetic.vector(Numbers.constant(leak, size))), B


@pytest.mark.parametrize("size", [6, 80])
@pytest.mark.parametrize("digits", [1, 4, 12, 30])
def test_solves_are_enclosed_tightly_however_small_the_leak(size, digits):
    (ours, B), (true, true_B) = (
        leaky(arithmetic, digits, size, fmpq(1, 10**digits)) for arithmetic in (Floating(), Exact())
    )
    for name in ("solve", "solve_transposed"):
        X = getattr(ours, name)(B)
        assert encloses(X, getattr(true, name)(true_B).entries())
        assert X.rad.max() < 1e-8 * np.abs(X.mid).max()


@pytest.mark.parametrize("seed", range(5))
def test_elimination_alone_encloses_each_entry_of_the_inverse(seed):
    ours, true = (leaky(a, seed, 12, fmpq(1, 10**25))[0] for a in (Floating(), Exact()))
    inverse = true.solve(Exact().constant(np.eye(12))).entries()
    for transposed in (False, True):
        X = eliminate(ours.W, ours.leak).solve(Ball.of(np.eye(12)), transposed)
        assert encloses(X, inverse.T if transposed else inverse)
        assert (X.rad <= 1e-12 * X.mid + 1e-250).all()


@pytest.mark.parametrize("noise", [1e-9, 1e-3, 10])
def test_a_bad_guess_never_gives_a_wrong_bound(noise, monkeypatch):
    rng, factored = np.random.default_rng(0), Guesses.factored

    def spoiled(self, B, *rest):
        return factored(self, B, *rest) * (1 + noise * rng.normal(size=B.shape))

    monkeypatch.setattr(Guesses, "factored", spoiled)
    (ours, B), (true, true_B) = (leaky(a, 0, 20, fmpq(1, 10)) for a in (Floating(), Exact()))
    unaided = Floating().m_matrix(ours.W)
    if noise > 1:
        with pytest.raises(Undecided):
            unaided.solve(B)
    else:
        assert encloses(unaided.solve(B), true.solve(true_B).entries())


@pytest.mark.parametrize("seed", range(30))
def test_contraction_is_decided_as_exact_arithmetic_decides_it(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([2, 9, 70]))
    rows, columns = rng.integers(0, size, (2, 2 * size))
    weights = [fmpq(int(k), 101) for k in rng.integers(1, 100, 2 * size)]
    ours, true = (
        a.m_matrix(square(a, rows, columns, weights, size)).contracts()
        for a in (Floating(), Exact())
    )
    assert ours is true


@pytest.mark.parametrize(("shift", "answer"), [(-1, True), (0, None), (1, False)])
def test_a_long_cycle_contracts_exactly_when_its_product_is_below_one(shift, answer):
    size = 400
    weights = [fmpq(21, 20)] * 200 + [fmpq(20, 21)] * 200
    weights[0] *= 1 + fmpq(shift, 1000)
    W = square(Floating(), range(size), np.roll(range(size), -1), weights, size)
    assert Floating().m_matrix(W).contracts() is Answer(answer)


def test_growth_along_a_path_is_not_taken_for_a_large_radius():
    W = square(Floating(), range(1999), range(1, 2000), [3] * 1999, 2000)
    assert Floating().m_matrix(W).contracts() is YES


def stochastic(weights):
    whole = Exact().constant(weights)
    return whole / whole.sum(1)[:, None]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("roughness", [0, 1e-15, 1e-14])
def test_mixing_encloses_the_distribution_whatever_chain_in_the_ball_is_true(seed, roughness):
    rng = np.random.default_rng(seed)
    weights = rng.integers(3, 9, (40, 40)) * 10.0 ** (rng.integers(-60, 1, 40) * (seed % 2))
    weights[:, :20] = rng.integers(3, 9, (40, 20))
    P = stochastic(weights)
    near = P.enclosure()
    # Whole columns are moved, since that moves d the most.
    moved = near.mid * (1 + roughness * np.resize([1, -1], 40))
    ball = Ball(moved, np.abs(moved - near.mid) * 1.01 + near.rad * 2)
    d = stationary_by_mixing(as_nonnegative(ball))
    assert encloses(d, Exact().stationary(P).entries())
    assert (d.rad < 1e-12 * d.mid).all()


@pytest.mark.parametrize(
    "weights",
    [[[0, 1], [1, 0]], [[999, 1], [2, 998]], [[1, 1, 0], [1, 2, 0], [1, 1, 1]]],
    ids=["periodic", "slow", "transient"],
)
def test_other_chains_are_left_to_the_solve(weights):
    P = stochastic(np.array(weights))
    assert stationary_by_mixing(as_nonnegative(P.enclosure())) is None
    assert encloses(Floating().stationary(P.enclosure()), Exact().stationary(P).entries())


def test_sums_by_index_are_enclosed_however_many_there_are():
    rng = np.random.default_rng(0)
    index, values = rng.integers(0, 5000, 9000), rng.normal(size=9000)
    ours, true = (a.sum_by(index, a.constant(values) / 3, 5001) for a in (Floating(), Exact()))
    assert encloses(ours, true.entries())
    assert ours.rad[-1] == 0


@pytest.mark.parametrize("width", [2, 7])
def test_each_column_is_bounded_at_its_own_scale_and_in_its_own_states(width, monkeypatch):
    monkeypatch.setattr("etdtheory.algebra.floats.residuals._ENTRIES_AT_ONCE", 0)
    monkeypatch.setattr("etdtheory.algebra.floats.residuals._FEWEST_COLUMNS", width)
    ours, true = (leaky(a, 0, 12, fmpq(1, 4))[0] for a in (Floating(), Exact()))
    B = np.c_[np.ones((12, 2)), np.eye(12)[:, :5]] * 10.0 ** np.arange(-90, 120, 30)
    X = ours.solve(Ball.of(B))
    assert encloses(X, true.solve(Exact().constant(B)).entries())
    assert (X.rad <= 1e-12 * X.mid + 1e-20 * X.mid.max(axis=0)).all()
