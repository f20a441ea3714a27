"""Exact definiteness and stability, on matrices built to have a known answer."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flint import ctx, fmpq

from etdtheory.algebra.rationals import signs
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Fractions
from etdtheory.answer import NO, Answer

EXACT = Exact()
TINY = fmpq(1, 10**400)


def matrix(rows):
    return Fractions.of(np.array([[fmpq(x) for x in row] for row in rows], dtype=object))


def mixing(seed, n):
    """An invertible integer matrix: unit lower times unit upper triangular."""
    entries, I = np.random.default_rng(seed).integers(-2, 3, (n, n)), np.eye(n, dtype=int)
    return EXACT.constant((np.tril(entries, -1) + I) @ (np.triu(entries, 1) + I))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("last", "sign"),
    [(1, "definite"), (TINY, "definite"), (0, "semidefinite"), (-TINY, "neither"), (-1, "neither")],
)
def test_congruence_keeps_the_sign(seed, last, sign):
    M = mixing(seed, 3)
    S = M.T @ matrix([[2, 0, 0], [0, 1, 0], [0, 0, last]]) @ M
    found = EXACT.definiteness(S)
    assert found.sign == sign
    if sign != "definite":
        value = (found.witness @ (S @ found.witness)).entries()[()]
        assert found.witness.is_zero() is NO
        assert value == 0 if sign == "semidefinite" else value < 0


@pytest.mark.parametrize("rows", [[[0, 0], [0, -TINY]], [[0, TINY], [TINY, 0]]])
def test_leading_minors_of_zero_do_not_make_a_matrix_semidefinite(rows):
    found = EXACT.definiteness(matrix(rows))
    assert found.sign == "neither"
    assert (found.witness @ (matrix(rows) @ found.witness)).entries()[()] < 0


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("real_part", [-1, -TINY, 0, TINY, 1])
def test_similarity_keeps_stability(seed, real_part):
    M = mixing(seed, 4)
    blocks = matrix([[real_part, 3, 1, 0], [-3, real_part, 0, 1], [0, 0, -1, 9], [0, 0, 0, -1]])
    assert EXACT.stable(EXACT.solve(M, blocks @ M)) is Answer(real_part < 0)


@pytest.mark.parametrize("real_part", [-1, fmpq(-1, 10**90), fmpq(1, 10**90)])
def test_stability_is_decided_for_many_eigenvalues_of_very_different_sizes(real_part):
    n = 24
    blocks = np.diag([-(fmpq(10**6) ** k) for k in range(n)])
    blocks[:2, :2] = [[real_part, 3], [-3, real_part]]
    M = mixing(0, n)
    assert EXACT.stable(EXACT.solve(M, matrix(blocks) @ M)) is Answer(real_part < 0)


def test_threads_that_overlap_leave_flints_precision_as_it_was(monkeypatch):
    balls, before = signs._ball_matrix, ctx.prec
    monkeypatch.setattr(signs, "_ball_matrix", lambda A: time.sleep(0.04) or balls(A))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(EXACT.enclose_solution, matrix([[2]]), matrix([[1]]))
        time.sleep(0.04)
        second = pool.submit(EXACT.enclose_solution, matrix([[4]]), matrix([[1]]))
    assert (first.result().mid, second.result().mid, ctx.prec) == (0.5, 0.25, before)
