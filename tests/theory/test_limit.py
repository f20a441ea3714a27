from fractions import Fraction

import mpmath
import numpy as np
import pytest

import etdtheory as etd
from tests.cli.running import run
from tests.random_problems import random_arrays, random_problem

FIVE_STATE = np.array([4655 / 2049, 620 / 683, 83 / 683])  # Computed for this project.


def one_step(rewards, features="tabular"):
    """With γ = 0 and a uniform chain, C = −ΦᵀΦ/N and b = Φᵀr/N."""
    size = len(rewards)
    P = [[[Fraction(1, size)] * size]] * size
    return etd.Problem.from_arrays(P, rewards, target=[1], behavior=[1], features=features, gamma=0)


def reference_boundary_point(analysis, radius):
    """By bisection on μ in 80-digit arithmetic, from the exact C and b."""
    with mpmath.workdps(80):
        C, b = (mpmath.matrix(m.evalf(80).tolist()) for m in (analysis.exact.C, analysis.exact.b))
        low, high = mpmath.mpf(10) ** -50, mpmath.mpf(10) ** 20
        for _ in range(75):
            mu = mpmath.sqrt(low * high)
            x = mpmath.lu_solve(mu * mpmath.eye(C.rows) - C, b)
            low, high = (mu, high) if mpmath.norm(x) > mpmath.mpf(str(radius)) else (low, mu)
        return np.array(x.tolist(), dtype=float)[:, 0]


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize("radius", [2.45, 10, None])
def test_a_ball_that_holds_the_solution(arithmetic, radius):
    limit = etd.analyze(etd.load("five-state"), arithmetic=arithmetic).limit_set(radius)
    assert (limit.kind, limit.proven, limit.radius) == ("interior point", True, radius or 10)
    assert limit.point == pytest.approx(FIVE_STATE, abs=1e-12)
    assert limit.distance([FIVE_STATE + np.array([3, 4, 0]), [np.inf, 0, 0]]) == pytest.approx(
        [5, np.inf]
    )


@pytest.mark.parametrize(
    ("radius", "side", "kind"),
    [
        (0.5, "on", "interior point"),
        ("1/2 + 1e-40", "inside", "interior point"),
        (Fraction(1, 2) - Fraction(1, 10**40), "outside", "boundary point"),
    ],
)
def test_the_radius_is_compared_exactly(radius, side, kind):
    limit = etd.analyze(one_step([0.3, 0.4])).limit_set(radius)
    assert (limit.solution_side, limit.kind) == (side, kind)
    assert limit.point == pytest.approx([0.3, 0.4], abs=1e-14)


def test_floats_say_when_they_cannot_compare():
    limit = etd.analyze(one_step([0.3, 0.4]), arithmetic="float").limit_set(0.5)
    assert limit.solution_side == "undecided" and "cannot tell" in str(limit)
    assert np.linalg.norm(limit.point - [0.3, 0.4]) <= limit.error_bound < 1e-12


def test_the_boundary_point_is_not_the_solution_scaled_down():
    # By hand: C = −diag(1/2, 2) and b = (9/2, 12), so θ* = (9, 6), and μ = 1 gives (3, 4).
    limit = etd.analyze(one_step([9, 12], [[1, 0], [0, 2]])).limit_set(5)
    (rest,) = limit.equilibria
    assert limit.kind == "boundary point" and rest.on_boundary and rest.stable
    assert rest.multiplier == pytest.approx(1)
    assert np.linalg.norm(limit.point - [3, 4]) <= limit.error_bound < 1e-12


@pytest.mark.parametrize("seed", range(6))
def test_boundary_points_keep_their_bounds_and_match_the_ode(seed):
    problem = random_problem(seed, features=3)
    exact = etd.analyze(problem)
    radius = round(exact.radius.solution * (0.001, 0.5, 0.99)[seed % 3], 6)
    truth = reference_boundary_point(exact, radius)
    for arithmetic in ("exact", "float"):
        limit = etd.analyze(problem, arithmetic=arithmetic).limit_set(radius)
        assert np.linalg.norm(limit.point - truth) <= limit.error_bound < 1e-10 * radius
    for start in np.random.default_rng(seed).normal(size=(3, 3)):
        assert limit.path(start).theta[-1] == pytest.approx(truth, abs=1e-5 * radius)


@pytest.mark.parametrize("share", [0.5, 1e-6])
def test_a_boundary_point_where_c_is_below_rounding(share):
    features = random_arrays(0)["features"]
    features[:, 1] = features[:, 0] + features[:, 1] * Fraction(1, 10**10)
    analysis = etd.analyze(random_problem(0, features=2).replace(features=features))
    assert analysis.c < 1e-19
    radius = round(analysis.radius.solution * share)
    limit = analysis.limit_set(radius)
    error = np.linalg.norm(limit.point - reference_boundary_point(analysis, radius))
    assert error <= limit.error_bound < 1e-7 * radius


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_bairds_flat(arithmetic):
    limit = etd.analyze(etd.load("baird"), arithmetic=arithmetic).limit_set(20)
    along = np.array([1, 1, 1, 1, 1, 1, 4, -2]) / np.sqrt(26)  # Computed for this project.
    assert limit.kind == "flat" and limit.directions == pytest.approx(along[None])
    assert limit.distance([-19 * along, 23 * along]) == pytest.approx([0, 3], abs=1e-12)
    start = np.array([1, 1, 1, 1, 1, 1, 10, 1])
    assert limit.path().theta[-1] == pytest.approx(start @ along * along)


def test_a_flat_shrinks_to_a_boundary_point():
    # By hand: the one state has the value 3θ₁ + 4θ₂ = 25, so θ* = (3, 4).
    analysis = etd.analyze(one_step([25], [[3, 4]]))
    extents = [analysis.limit_set(radius).equilibria[0].extent for radius in (13, 5)]
    assert extents == pytest.approx([12, 0])
    small = analysis.limit_set(1)
    assert small.kind == "boundary point" and small.point == pytest.approx([0.6, 0.8])
    assert small.path([-0.8, 0.6]).theta[-1] == pytest.approx([0.6, 0.8], abs=1e-6)


def test_with_no_features_in_use_the_limit_set_is_the_ball():
    limit = etd.analyze(one_step([1], [[0, 0]])).limit_set(2)
    assert limit.kind == "flat" and limit.distance([[1, 1], [0, 5]]) == pytest.approx([0, 3])


def test_semidefinite_and_stable_is_enough():
    limit = etd.analyze(etd.load("five-state"), algorithm="td").limit_set(3)
    assert limit.kind == "interior point"
    assert limit.point == pytest.approx(np.array([63, -12, 37]) / 29)  # Computed for this project.
    assert limit.distance(limit.path([0, 3, 0]).theta[-1]) < 1e-6


def test_command():
    found = run("limit", "five-state", "--radius", "2", "--start", "[1/2, 0, 9]", "--json").json
    assert found["kind"] == "boundary point" and found["directions"] == []
    assert np.linalg.norm(found["point"]) == pytest.approx(2)
    assert [(e["on_boundary"], e["stable"]) for e in found["equilibria"]] == [(True, True)]
    assert found["solutions"][0]["end"] == pytest.approx(found["point"], abs=1e-6)
    assert "4655/2049" in run("limit", "five-state").out


@pytest.mark.parametrize("radius", ["0", "-1", "nan", "inf", "1e999999999", "1/0", "two"])
def test_a_bad_radius_is_refused(radius):
    outcome = run("limit", "five-state", f"--radius={radius}")
    assert outcome.status == 2 and "radius" in outcome.err


@pytest.mark.parametrize("start", ["[1, 2]", "[1, 2, x]", "", "[1, 2, 1e999]"])
def test_a_bad_start_is_refused(start):
    outcome = run("limit", "five-state", "--start", start)
    assert outcome.status == 2 and "start" in outcome.err


def test_there_is_no_limit_set_without_assumption_2_1():
    outcome = run("limit", "two-state", "--set", "gamma=1")
    assert outcome.status == 1 and "Assumption 2.1" in outcome.err


def test_the_command_takes_a_truncation(tmp_path):
    # By hand: a trace of 1 cut to K = 1/2 halves C and b, so the point stays and μ is halved.
    one_step([3]).save(file := tmp_path / "one.json")
    arguments = "limit", file, "--radius", 2, "--truncate", "trace", "--K", 0.5, "--budget", 1e6
    found = run(*arguments, "--json").json
    assert found["point"] == pytest.approx([2]) and found["rest_point"]["on_boundary"]
    assert found["rest_point"]["b_K"]["mean"] == pytest.approx([1.5])
    words = run(*arguments, "--plot", tmp_path / "one.png").words
    assert words.startswith("θ* does not fit") and "sphere of radius 2, near 2" in words
    assert (tmp_path / "one.png").exists()
    assert run("limit", file, "--K", 1).status == 2
