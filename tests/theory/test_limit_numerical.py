"""Limit sets with no closed form, as TD and ETD(λ,β) can have."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

import etdtheory as etd
from etdtheory.algebra.ball import Ball
from etdtheory.theory.dynamics.sphere import sphere_equilibria
from tests.cli.running import run


def problem_with(C, b):
    """A problem whose C and b under TD are positive multiples, by one factor, of those given.

    State k has the feature e_k, and the target leaves it for a state of no interest, whose
    features make row k of C. ETD(λ,0) is TD with that interest.
    """
    n = len(b)
    P = np.zeros((2 * n, 1, 2 * n), dtype=int)
    P[np.arange(n), 0, n + np.arange(n)] = P[n + np.arange(n), 0, (np.arange(n) + 1) % n] = 1
    identity = np.eye(n, dtype=int).astype(object)
    return etd.Problem.from_arrays(
        P,
        [*b, *[0] * n],
        target=[1],
        behavior=[1],
        features=np.vstack([identity, np.array(C, dtype=object) + identity]),
        gamma=[0] * n + [1] * n,
        interest=[2 * n] * n + [0] * n,
    )


def limit_of(C, b, radius, arithmetic="exact"):
    analysis = etd.analyze(problem_with(C, b), beta=0, arithmetic=arithmetic)
    assert np.allclose(analysis.C, np.array(C, dtype=float))
    return analysis.limit_set(radius)


def table(limit):
    """Each equilibrium as its point, μ and stability, in a fixed order."""
    rows = [(*e.point.round(7), round(e.multiplier, 7), e.stable) for e in limit.equilibria]
    return sorted(rows, key=lambda row: row[:-1])


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_td_on_two_states(arithmetic):
    # C = +1/5 (Sutton, Mahmood and White) and b = 0.
    limit = etd.analyze(etd.load("two-state"), "td", arithmetic=arithmetic).limit_set(3)
    assert (limit.kind, limit.proven, limit.point) == ("interval", True, None)
    assert table(limit) == [(-3, 0.2, True), (0, 0, False), (3, 0.2, True)]
    assert all(rest.error_bound < 1e-12 for rest in limit.equilibria)
    assert all(e.end == pytest.approx(3 * np.sign(e.start)) for e in limit.endings)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_td_on_bairds_problem(arithmetic):
    limit = etd.analyze(etd.load("baird"), "td", arithmetic=arithmetic).limit_set(20)
    flat, up, down, *_ = limit.equilibria
    # The eigenvalues and the null direction were computed for this project.
    multipliers = [rest.multiplier for rest in limit.equilibria]
    assert multipliers == pytest.approx([0, 0.23925, 0.23925, 0.022178, 0.022178], rel=1e-4)
    assert [rest.stable for rest in limit.equilibria] == [False, True, True, False, False]
    assert flat.directions[0] * np.sqrt(26) == pytest.approx([1, 1, 1, 1, 1, 1, 4, -2])
    assert up.point == pytest.approx(-down.point) and up.on_boundary
    assert {ending.equilibrium for ending in limit.endings} == {1, 2}


def test_no_solution_at_all():
    # By hand: the one feature has C = 0, and b = 1 pushes θ to the sphere.
    limit = limit_of([[0]], [1], 4)
    assert limit.solution_side is None and table(limit) == [(4, 0.25, True)]
    assert limit.point == pytest.approx([4])


def test_no_motion_at_all():
    problem = etd.load("two-state").replace(gamma="5/6")
    (rest,) = etd.analyze(problem, "td").limit_set(2).equilibria
    assert (rest.extent, len(rest.directions), rest.stable) == (2, 1, True)


def test_a_multiplier_that_is_an_eigenvalue():
    # By hand: μ = 1 gives x₂ = 3 and leaves x₁ free; on the x₂ axis, μ = 6/5 − 1.
    limit = limit_of([[1, 0], [0, -1]], [0, 6], 5)
    assert table(limit) == [(-4, 3, 1, True), (0, 5, 0.2, False), (4, 3, 1, True)]
    assert all(rest.error_bound < 1e-12 for rest in limit.equilibria)


@pytest.mark.parametrize("radius", [10**6, 10**9, 10**20])
def test_a_ball_so_large_that_b_hardly_matters(radius):
    limit = limit_of([[2, 1], [0, 1]], [1, 1], radius)
    on_sphere = [(round(e.multiplier, 4), e.stable) for e in limit.equilibria[1:]]
    assert on_sphere == [(2, True), (2, True), (1, False), (1, False)]


def test_a_weak_push_along_a_nilpotent_c():
    # By hand: x(μ) = (1/μ², 1/μ), so a radius of 10¹² has μ = 10⁻⁶.
    (rest,) = limit_of([[0, 1], [0, 0]], [0, 1], 10**12).equilibria
    assert (*rest.point, rest.multiplier) == pytest.approx((1e12, 1e6, 1e-6), rel=1e-4)


def test_a_jordan_block_is_undecided():
    limit = limit_of([[2, 1], [-1, 0]], [0, 0], 1)  # The eigenvalue 1 has one eigenvector.
    half = round(0.5**0.5, 7)
    assert table(limit) == [(-half, half, 1, None), (0, 0, 0, False), (half, -half, 1, None)]
    assert [rest.error_bound is None for rest in limit.equilibria] == [False, True, True]


def test_a_circle_of_equilibria():
    # By hand: μ = 1 gives x₃ = 3 and leaves the other two free.
    limit = limit_of([[1, 0, 0], [0, 1, 0], [0, 0, -1]], [0, 0, 6], 5)
    circle, pole = limit.equilibria
    assert (circle.extent, *circle.center) == pytest.approx((4, 0, 0, 3))
    assert (circle.stable, pole.stable) == (True, False)
    assert limit.distance([[0, -4, 3], [0, 0, 3]]) == pytest.approx([0, 2])
    assert "a circle of radius 4" in str(limit)


def test_a_push_leaves_two_points_of_that_circle():
    limit = limit_of([[1, 0], [0, 1]], [Fraction(3, 10**9), Fraction(4, 10**9)], 5)
    assert [row[:2] for row in table(limit)] == [(-3, -4), (0, 0), (3, 4)]


def test_a_cycle():
    limit = limit_of([[1, -3], [3, 1]], [0, 0], 2)
    assert table(limit) == [(0, 0, 0, False)] and limit.point is None
    assert all(ending.equilibrium is None for ending in limit.endings[1:])
    assert limit.distance([[0, 2], [1.5, 0]]) == pytest.approx([0, 0.5], abs=0.01)
    assert "keep moving" in str(limit)


def test_stable_is_not_definite():
    limit = limit_of([[-1, 10], [0, -1]], [1, 1], 11.1)
    found = limit.to_dict()
    assert (found["stable"], found["definiteness"], found["proven"]) == (True, "neither", False)
    assert limit.equilibria[0].point == pytest.approx([11, 1]) and limit.equilibria[0].stable


def test_the_shortest_solution_lies_off_the_span():
    # By hand: W is the first axis and θ* = (5, 0), but the line −x₁ + 2x₂ + 5 = 0 passes (1, −2).
    problem = etd.Problem.from_arrays(
        [[[0, 1]], [[1, 0]]],
        [5, 0],
        target=[1],
        behavior=[1],
        features=[[1, 0], [0, 2]],
        gamma=[0, 1],
        interest=[1, 0],
    )
    flat = etd.analyze(problem, beta=0).limit_set(3).equilibria[0]
    assert (*flat.center, flat.extent) == pytest.approx((1, -2, 2))


@pytest.mark.parametrize("seed", range(25))
def test_every_equilibrium_on_the_sphere_is_found(seed):
    rng, mu = np.random.default_rng(seed), sympy.Symbol("mu")
    C, b = rng.integers(-9, 10, (3, 3)), rng.integers(-9, 10, 3)
    radius = float(rng.choice([0.5, 2, 8, 64]))
    shifted = mu * sympy.eye(3) - sympy.Matrix(C)
    x, det = shifted.adjugate() * sympy.Matrix(b), shifted.det()
    secular = sympy.Poly(x.dot(x) - sympy.Rational(radius) ** 2 * det**2, mu)
    roots = [root.evalf(40) for root in secular.real_roots() if root > 0]
    found = sphere_equilibria(Ball.of(C), Ball.of(b), radius, [])
    assert len(found) == len(roots)
    for rest, root in zip(found, reversed(roots), strict=True):
        truth = np.array((x / det).subs(mu, root), dtype=float)[:, 0]
        assert np.linalg.norm(rest.point - truth) <= rest.error_bound < 1e-9 * radius


@pytest.mark.parametrize("seed", range(8))
def test_stability_is_what_nearby_solutions_do(seed):
    rng = np.random.default_rng(seed)
    C = rng.integers(-4, 5, (3, 3)) + np.diag([3, 2, 0])
    limit = limit_of(C.tolist(), rng.integers(-3, 4, 3).tolist(), 4)
    for rest in limit.equilibria:
        end = limit.path(rest.point + 1e-4 * rng.normal(size=3)).theta[-1]
        assert rest.stable == (rest.distance(end) < 1e-5)


def test_command():
    found = run("limit", "two-state", "--algorithm", "td", "--radius", 2, "--json").json
    assert found["kind"] == "interval" and found["point"] is None
    rows = [(e["on_boundary"], e["stable"], e["proven"]) for e in found["equilibria"]]
    assert rows == [(False, False, True), (True, True, True), (True, True, True)]
    words = run("limit", "two-state", "--beta", "0.2", "--radius", 2).words
    assert "the whole interval from -2 to 2" in words
    words = run("limit", "baird", "--algorithm", "td").words
    assert "at more than one place" in words and "found by integration" in words
