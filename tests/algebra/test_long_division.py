"""Lifted solutions of sparse systems, against FLINT's dense solve."""

import random

import numpy as np
import pytest
from flint import fmpq, fmpq_mat, fmpz

from etdtheory.algebra.rationals import long_division, sparse_integers
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Fractions, from_flint, objects, to_flint
from etdtheory.algebra.rationals.sparse_integers import SparseIntegers

SIZE = sparse_integers.FEWEST_ROWS


def whole(values):
    values = np.asarray(values, dtype=object)
    return objects(map(fmpz, values.flat), values.shape)


def numbers(rng, shape, bits):
    return whole([rng.randint(-(2**bits), 2**bits) for _ in range(np.prod(shape))]).reshape(shape)


def leaky(rng, size, bits, leak, coupling=1):
    """An M-matrix with these row sums. Its two halves meet by `coupling` times weaker links."""
    A, half = np.zeros((size, size), dtype=object), size // 2
    for row in range(size):
        start = row // half * half
        for column in (row + 1) % half, rng.randrange(half), rng.randrange(half):
            A[row, start + column] -= rng.randint(1, 2**bits) * coupling
    A[0, half] = A[half, 0] = -1
    A[np.diag_indices(size)] += leak - A.sum(axis=1)
    return whole(A)


def lifted(A, B):
    rows, columns = A.astype(bool).nonzero()
    return long_division.lifted_solution(
        SparseIntegers(A.shape, rows, columns, A[rows, columns]), B
    )


def dense(A, B):
    return fmpq_mat(to_flint(A)).solve(fmpq_mat(to_flint(B))).entries()


def flat(X):
    return X.entries().ravel().tolist()


def solved(A, B):
    return Exact().solve(Fractions(A, fmpz(1)), Fractions(B, fmpz(1)))


@pytest.mark.parametrize("bits", [1, 10, 39, 52, 53, 54, 64, 77, 120, 400])
@pytest.mark.parametrize("right_bits", [0, 39, 700])
def test_well_conditioned_systems_are_lifted_whatever_their_length(bits, right_bits):
    rng = random.Random(bits + right_bits)
    A, B = leaky(rng, 12, bits, leak=2**bits // 8 + 1), numbers(rng, (12, 3), right_bits)
    for matrix in A, A.T, -A[::-1]:
        assert flat(lifted(matrix, B)) == dense(matrix, B)


@pytest.mark.parametrize("seed", range(40))
def test_any_signs_and_scales_give_the_dense_answer_or_none(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 14)
    A = numbers(rng, (size, size), 1) * numbers(rng, (size, size), rng.choice([1, 20, 90]))
    A *= whole([[2 ** rng.choice([0, 0, 70])] for _ in range(size)])
    B = numbers(rng, (size, 2), rng.choice([0, 64]))
    X = lifted(A, B)
    assert X is None if to_flint(A).det() == 0 else flat(X) == dense(A, B)


@pytest.mark.parametrize("bits", [12, 20, 28, 36])
def test_a_poor_condition_takes_narrower_digits(bits):
    rng = random.Random(bits)
    A, B = leaky(rng, 20, bits, leak=1), numbers(rng, (20, 2), 5)
    assert flat(lifted(A, B)) == dense(A, B)


@pytest.mark.parametrize(
    ("bits", "leak", "coupling"),
    [(4, 1, 1), (44, 1, 1), (48, 1, 1), (70, 1, 1), (3, 1, 10**20)],
    ids=["plain", "poor", "at the edge", "ill-conditioned", "nearly reducible"],
)
def test_the_arithmetic_is_exact_whether_or_not_lifting_works(bits, leak, coupling):
    rng = random.Random(bits)
    A, B = leaky(rng, SIZE, bits, leak, coupling), numbers(rng, (SIZE, 1), 5)
    assert flat(solved(A, B)) == dense(A, B)


def test_a_very_long_row_is_left_to_the_dense_solve():
    rng = random.Random(0)
    A, B = leaky(rng, SIZE, 3, leak=1), numbers(rng, (SIZE, 1), 5)
    A[0, 0] += 2**long_division.LONGEST_ENTRY
    assert lifted(A, B) is None
    assert flat(solved(A, B)) == dense(A, B)


@pytest.mark.parametrize("bits", [1, 30, 80])
def test_a_singular_system_has_no_answer_even_if_it_is_consistent(bits):
    rng = random.Random(bits)
    A = leaky(rng, SIZE, bits, leak=0)
    for x in whole(np.zeros((SIZE, 1), dtype=int)), numbers(rng, (SIZE, 1), 3):
        assert solved(A, A @ x) is None


def test_a_solution_very_near_short_fractions_is_not_taken_for_them():
    rng = random.Random(0)
    A = leaky(rng, 30, 8, leak=3)
    A[0, 0] += fmpz(10) ** 100
    B = A.sum(axis=1, keepdims=True)
    B[0] += 1
    X = lifted(A, B)
    assert flat(X) == dense(A, B)
    assert 0 < abs(flat(X)[1] - 1) < fmpq(1, 10**99)


def test_columns_may_be_taken_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(long_division, "_DIGITS_AT_ONCE", 1)
    monkeypatch.setattr(long_division, "_JOINED_AT_ONCE", 7)
    rng = random.Random(0)
    A, B = leaky(rng, 20, 8, leak=3), numbers(rng, (20, 3), 5)
    B[:, 1] = A[:, 4]
    assert flat(lifted(A, B)) == dense(A, B)


def test_wrong_digits_are_never_accepted(monkeypatch):
    joined = long_division._joined
    monkeypatch.setattr(long_division, "_joined", lambda *given: (2 * x for x in joined(*given)))
    rng = random.Random(0)
    A, B = leaky(rng, SIZE, 3, leak=1), numbers(rng, (SIZE, 1), 5)
    assert lifted(A, B) is None
    assert flat(solved(A, B)) == dense(A, B)


def test_a_large_sparse_system_needs_no_dense_solve(monkeypatch):
    rng = random.Random(0)
    A, B = leaky(rng, SIZE, 6, leak=1), numbers(rng, (SIZE, 2), 5)
    monkeypatch.setattr("etdtheory.algebra.rationals.exact.fmpq_mat", None)
    assert flat(solved(A, B)) == dense(A, B)
    assert not any(flat(solved(A, B * 0)))


def test_skipping_zeros_changes_no_product():
    rng = random.Random(0)
    A, B = leaky(rng, SIZE, 70, leak=1), numbers(rng, (SIZE, 3), 70)
    A[5] *= 0
    left, right = Fractions(A, fmpz(3)), Fractions(B, fmpz(5))
    assert ((left @ right).numerators == from_flint(to_flint(A) * to_flint(B))).all()
    assert ((-left * right[:, 0]).numerators == -A * B[:, 0]).all()
