"""Every operation on balls must enclose the result of the same operation on exact fractions."""

import operator

import numpy as np
import pytest
from flint import fmpq
from scipy import sparse
from scipy.linalg import hilbert, invhilbert

from casestudies.checks.float_bounds import encloses
from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.ellipsoid import Ellipsoid
from etdtheory.algebra.floats.floating import Floating
from etdtheory.algebra.floats.lifting import as_nonnegative
from etdtheory.algebra.floats.sparse_ball import SparseBall
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.answer import UNDECIDED, YES, Answer

exactly = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)
SCALES = [(1, 1), (1e-160, 1e-160), (1e-318, 1e290), (1e290, 1e-318), (1e-305, 1e-9), (1e-320, 1)]


def drawn(rng, shape, scale, form="dense"):
    """An array of the arithmetic, and fractions at the very edge of its bounds."""
    mid = rng.normal(size=shape) * scale * (rng.random(shape) < 0.7)
    mid = np.abs(mid) if "weights" in form else mid
    rad = np.abs(mid) * rng.choice([0, 1e-16, 1e-8])
    true = exactly(mid) + exactly(rad) * rng.choice([-1, 1], shape).astype(object)
    ball = Ball(mid, rad)
    if "sparse" in form:
        ball = SparseBall(sparse.csr_array(mid), sparse.csr_array(rad))
    return as_nonnegative(ball) if "weights" in form else ball, true


@pytest.mark.parametrize("form", ["dense", "sparse", "weights", "sparse weights"])
@pytest.mark.parametrize(("left", "right"), SCALES)
def test_operations_enclose_the_exact_result_even_under_underflow(form, left, right, monkeypatch):
    for module in ("numbers", "floats.lifting"):
        monkeypatch.setattr(f"etdtheory.algebra.{module}.suits_dense", lambda shape, stored: False)
    rng = np.random.default_rng(0)
    cases = [(operator.matmul, shape, "dense") for shape in [(5,), (5, 3)]]
    cases += [(operator.matmul, (5, 5), other) for other in ["sparse", "weights"]]
    cases += [(operator.mul, shape, "dense") for shape in [(5,), (5, 1), (5, 5)]]
    cases += [(operator.sub, (5, 5), other) for other in ["dense", "sparse"]]
    cases += [(lambda A, B: (B @ A.T).sum(axis=0) + A[:, 1], (5, 5), "dense")]
    for operation, shape, other in cases * 3:
        (A, true_A), (B, true_B) = drawn(rng, (5, 5), left, form), drawn(rng, shape, right, other)
        result = operation(A, B).enclosure()
        assert result.is_finite() and encloses(result, operation(true_A, true_B))
        if operation is operator.mul:  # Scaling by numbers ≥ 0 keeps weights as weights.
            assert encloses((A * Ball(np.abs(B.mid), B.rad)).enclosure(), true_A * abs(true_B))


def test_a_long_sum_is_enclosed_and_rounds_only_about_twice_its_root():
    terms = 40_000
    total = Ball.of(np.full(terms, 0.1)).sum()
    assert encloses(total, exactly(0.1) * terms)
    assert total.rad / total.mid < 500 * 2.0**-53


def test_exact_zeros_stay_exact():
    A, zero = Ball.of(np.full((2, 2), 1e-300)), Ball.of(np.zeros(2))
    assert (A @ zero + A[0] * zero).is_zero() is YES
    assert (A @ A).is_zero() is UNDECIDED


def test_division():
    assert encloses(Ball.of(1.0) / Ball(np.array(3.0), np.array(1.0)), fmpq(1, 2))
    with pytest.raises(Undecided):
        Ball.of(1.0) / Ball(np.array(1.0), np.array(1.0))


def test_overflow_proves_nothing():
    huge = Ball.of(np.eye(2) * 1e200)
    assert not (huge @ huge).is_finite()
    assert certificates.definiteness(huge @ huge).sign == "undecided"
    assert certificates.stable(-(huge @ huge)) is UNDECIDED


@pytest.mark.parametrize("seed", range(20))
def test_a_singular_matrix_is_never_proven_definite_or_invertible(seed):
    B = np.random.default_rng(seed).integers(-(10**6), 10**6, (6, 5))
    S = Ball.of(B @ B.T)
    assert certificates.definiteness(S).sign == "undecided"
    assert certificates.stable(-S) is UNDECIDED
    with pytest.raises(Undecided):
        certificates.solve(S, Ball.of(np.ones(6)))


def test_the_solve_encloses_the_inverse_of_a_hilbert_matrix():
    H = Ball(hilbert(9), hilbert(9) * 2.0**-52)
    inverse = invhilbert(9, exact=True).astype(object)
    assert encloses(certificates.solve(H, Ball.of(np.eye(9))), inverse)
    assert certificates.is_positive_definite(H)


@pytest.mark.parametrize(
    ("A", "stable"),
    [
        ([[-1, 100], [0, -1]], True),  # Triangular, and far from definite.
        ([[0.5, 2], [-2, -1]], True),  # Trace −1/2, determinant 7/2.
        ([[-1, 2], [2, -1]], False),  # Eigenvalues 1 and −3.
        ([[1, 0], [0, 1]], False),
    ],
)
def test_stability(A, stable):
    assert certificates.stable(Ball.of(A)) is Answer(stable)


@pytest.mark.parametrize("scale", [1, 1e-160, 1e-320, 1e300])
def test_a_length_is_bounded_from_above_within_two_floats(scale):
    rng = np.random.default_rng(0)
    for x in rng.normal(size=(50, 7)) * scale:
        bound, square = certificates.norm_above(Ball.of(x)), (exactly(x) ** 2).sum()
        below = np.nextafter(np.nextafter(bound, 0), 0)
        assert exactly(below) ** 2 < square <= exactly(bound) ** 2


def test_a_matrix_of_any_scales_is_called_definite_only_if_its_whole_ball_is():
    rng, proven = np.random.default_rng(0), 0
    for _ in range(400):
        a, c = 10.0 ** rng.uniform(-322, 300, 2)
        b = np.sqrt(a) * np.sqrt(c) * (1 + rng.normal() * 10.0 ** rng.integers(-17, 0))
        rad = b * 10.0 ** rng.integers(-20, -3)
        S = Ball(np.array([[a, b], [b, c]]), np.array([[0, rad], [rad, 0]]))
        if certificates.is_positive_definite(S):
            proven += 1
            assert (exactly(b) + exactly(rad)) ** 2 < exactly(a) * exactly(c)
    assert proven > 80


@pytest.mark.parametrize("spread", [0, 30, 160])
@pytest.mark.parametrize("width", [0, 1e-3])
def test_the_solve_encloses_the_corners_of_its_balls_at_any_scale(spread, width):
    rng, exact = np.random.default_rng(spread), Exact()
    for _ in range(10):
        rows, columns = 10.0 ** rng.integers(-spread, 1, (2, 4))
        A = (rng.normal(size=(4, 4)) + 5 * np.eye(4)) * rows[:, None] * columns
        B = rng.normal(size=(4, 3)) * rows[:, None] * [1, 1e-150, 0]
        balls = [Ball(x, width * np.abs(x)) for x in (A, B)]
        try:
            X = certificates.solve(*balls)
        except Undecided:
            assert spread > 100
            continue
        corners = (
            exact.constant(x.mid) + exact.constant(x.rad * rng.choice([-1, 1], x.shape))
            for x in balls
        )
        assert encloses(X, exact.solve(*corners).entries())
        assert not X.rad[:, 2].any()


@pytest.mark.parametrize("least", [4, 1, 2**-10, 2**-30])
@pytest.mark.parametrize("width", [0, 2**-45])
def test_the_least_eigenvalue_is_bounded_closely_at_the_worst_corner(least, width):
    # The eigenvalues are `least`, for the vector of ones, and `least` + 8.
    mid = (least + 8) * np.eye(8) - 1
    S, b = Ball(mid, np.full((8, 8), width)), Ball.of(np.ones(8))
    worst = least - 8 * width
    assert worst - 1e-11 < Ellipsoid(Floating(), S, b).least_eigenvalue <= worst


def test_a_large_matrix_keeps_its_least_eigenvalue_to_ten_digits():
    S, b = Ball.of(np.diag([1.0] + [30.0] * 199)), Ball.of(np.ones(200))
    assert 1 - 1e-10 < Ellipsoid(Floating(), S, b).least_eigenvalue <= 1
