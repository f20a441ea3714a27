import numpy as np
import pytest
from scipy import linalg

import etdtheory as etd
from etdtheory.theory.dynamics.geometry import lengths, project
from etdtheory.theory.dynamics.ode import Ode, solve_ode
from tests.random_problems import random_problem


def test_growth_stops_at_the_sphere():
    # By hand: ẋ = x from 1 is eᵗ, reaches 2 at ln 2, and is then held by z = −2.
    path = solve_ode([[1]], [0], 2, [1], [0, 0.5, 0.5, 1, 50])
    assert path.theta[:, 0] == pytest.approx([1, np.exp(0.5), np.exp(0.5), 2, 2])
    assert path.reflection[:, 0] == pytest.approx([0, 0, 0, -2, -2])
    assert path.first_reflection == pytest.approx(np.log(2))


def test_sliding_under_a_constant_push():
    # By hand: on the unit circle with b = (1, 0) the angle obeys φ' = −sin φ, so x₁ = tanh.
    times = np.linspace(0, 5, 11)
    path = solve_ode(np.zeros((2, 2)), [1, 0], 1, [0.6, 0.8], times)
    assert path.theta[:, 0] == pytest.approx(np.tanh(times + np.arctanh(0.6)), abs=1e-8)
    assert path.first_reflection == 0


def test_a_rotation_that_grazes_the_sphere_for_ever():
    times = np.linspace(0, 100, 7)
    path = solve_ode([[0, -1], [1, 0]], [0, 0], 1, [1, 0], times)
    assert path.theta == pytest.approx(np.column_stack([np.cos(times), np.sin(times)]), abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_small_projected_steps(seed):
    rng = np.random.default_rng(seed)
    C, b, start = rng.normal(size=(3, 3)), rng.normal(size=3), rng.normal(size=3)
    x, steps = project(start, 1), []
    for _ in range(8000):
        steps.append(x)
        x = x + 5e-4 * (C @ x + b)
        x = x / max(1, np.sqrt(x @ x))
    path = solve_ode(C, b, 1, start, np.arange(0, 8000, 100) * 5e-4)
    assert path.theta == pytest.approx(np.array(steps[::100]), abs=5e-3)


def test_a_solution_leaves_the_sphere_again():
    C = np.array([[-1, 8], [0, -1]])
    path = solve_ode(C, [0, 0], 1, [0, 1], np.linspace(0, 20, 401))
    pushed = np.linalg.norm(path.reflection, axis=1) > 0
    assert pushed.any() and not pushed[0] and not pushed[-1]
    assert np.linalg.norm(path.theta[pushed], axis=1) == pytest.approx(1)
    assert np.linalg.norm(path.theta[-1]) < 1e-6


@pytest.mark.parametrize("radius", [None, 1e30])
def test_free_motion_is_the_matrix_exponential(radius):
    C, b = np.array([[-1, 1], [0, -1]]), np.array([1, 2])
    theta, times = np.linalg.solve(-C, b), [0.1, 1, 7]
    expected = [theta - linalg.expm(t * C) @ theta for t in times]
    path = solve_ode(C, b, radius, [0, 0], times)
    assert path.theta == pytest.approx(np.array(expected), abs=1e-8)
    assert path.first_reflection is None


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("radius", [0.5, 10])
def test_time_scales_ten_orders_apart(scale, radius):
    turn = linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    rates, theta = np.array([1, 1e-5, 1e-10]), np.array([0.3, 0, 2])
    C = -scale * turn @ np.diag(rates) @ turn.T
    ode = Ode(C, -C @ turn @ theta, radius)
    end = ode.follow([0, 0, 0], ode.settling_time()).theta[-1]
    # By hand: μ is about 1e-10, which leaves the fast coordinate alone and shortens the slow one.
    assert end @ turn == pytest.approx(theta if radius == 10 else [0.3, 0, 0.4], abs=1e-4)


def test_following_a_cycle_takes_bounded_work():
    path = Ode(np.array([[0.1, -1], [1, 0.1]]), np.zeros(2), 1).follow([1, 0], 1e30)
    assert 100 < path.times[-1] < 1e4
    assert path.reflection == pytest.approx(-0.1 * path.theta, abs=1e-8)


def test_unconstrained_divergence_ends_in_infinity():
    theta = solve_ode([[1]], [0], None, [1], [0, 100, 1000]).theta[:, 0]
    assert theta == pytest.approx([1, np.exp(100), np.inf])


@pytest.mark.parametrize("seed", range(4))
def test_no_reflection_above_the_second_radius(seed):
    analysis = etd.analyze(random_problem(seed))
    ode = Ode(analysis.C, analysis.b, 1.001 * analysis.radius.no_reflection)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    starts = 1e6 * np.column_stack([np.cos(angles), np.sin(angles)])
    paths = (ode.follow(start, ode.settling_time()) for start in starts)
    assert all(path.first_reflection is None for path in paths)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"start": [1, 2]}, "start"),
        ({"start": [np.nan]}, "start"),
        ({"start": "one"}, "start"),
        ({"times": [1, 0]}, "times"),
        ({"times": [-1]}, "times"),
        ({"radius": 0}, "radius"),
        ({"b": [0, 0]}, "C and b"),
    ],
)
def test_bad_input_is_named(change, named):
    given = {"C": [[-1]], "b": [0], "radius": 1, "start": [0], "times": [0, 1]}
    with pytest.raises(etd.ProblemError, match=f"^{named}:"):
        solve_ode(**given | change)


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_lengths_hold_where_squares_leave_the_range_of_floats(scale):
    x = scale * np.array([3.0, -4.0])
    np.testing.assert_allclose(lengths(x), 5 * scale)
    np.testing.assert_allclose(lengths(np.array([x, [0, 2]])), [5 * scale, 2])
