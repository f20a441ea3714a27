"""The radius for a stable C that is not definite, and the limit set with one feature."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import linalg

import etdtheory as etd
from tests.cli.running import run
from tests.theory.test_limit_numerical import limit_of, problem_with


def analysis_of(C, b, arithmetic="exact"):
    return etd.analyze(problem_with(C, b), beta=0, arithmetic=arithmetic)


def integral(C, b):
    """∫|e^{Ct}b|dt, by the trapezoid rule."""
    step = 0.01 / np.abs(linalg.eigvals(C)).max()
    times = int(30 / step / -linalg.eigvals(C).real.max())
    points, flow = b[:, None], linalg.expm(step * C)
    while points.shape[1] < times:
        points, flow = np.hstack([points, flow @ points]), flow @ flow
    return np.trapezoid(np.linalg.norm(points, axis=0), dx=step)


def stable_but_indefinite(seed):
    rng = np.random.default_rng(seed)
    while True:
        C = rng.integers(-6, 6, (3, 3))
        if linalg.eigvals(C).real.max() < -0.1 and linalg.eigvalsh(C + C.T).max() > 0.1:
            return C.tolist(), rng.integers(1, 5, 3).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_it_bounds_the_integral_and_solutions_reach_the_solution(seed):
    found = analysis_of(*stable_but_indefinite(seed), ["exact", "float"][seed % 2])
    radius = found.radius.stable
    assert 1 <= radius / integral(found.C, found.b) < 1.5
    assert found.radius.recommended > radius and found.radius.lemma is None
    limit = found.limit_set(radius * 1.001)
    assert (limit.kind, limit.proven) == ("interior point", True)
    for start in np.random.default_rng(seed).normal(size=(1, 3)) * 1e3 * radius:
        end = limit.path(start, [0, limit.horizon]).theta[-1]
        assert end == pytest.approx(found.theta, abs=1e-5 * radius)


def test_a_ball_that_holds_the_solution_can_still_trap_solutions():
    # By hand: θ* = (0, 1), and x = (−90μ/(μ + 1)², 1/(μ + 1)) has Cx + b = μx, at a length of 22.5
    # for μ = 1.
    found = analysis_of([[-1, 90], [0, -1]], [-90, 1])
    limit = found.limit_set(10)
    assert limit.kind == "numerical" and any(rest.multiplier > 0 for rest in limit.equilibria)
    assert found.radius.stable > 22.5
    assert "with a radius above" in str(limit)
    assert "C is stable and the radius is above" in " ".join(str(found.limit_set()).split())


def test_a_semidefinite_c_needs_no_more_than_the_solution():
    exact, floats = (etd.analyze(etd.load("five-state"), "td", None, x) for x in ("exact", "float"))
    assert exact.radius.stable == exact.radius.solution == pytest.approx(5482**0.5 / 29)
    assert floats.radius.stable >= integral(floats.C, floats.b)


def test_fractions_take_over_near_instability():
    # By hand: C is far from normal, and e^{Ct}b = e^{−εt}(t, 1), whose integral is about 1/ε².
    tiny = Fraction(1, 10**30)
    turn, back = np.array([[2, 1], [1, 1]]), np.array([[1, -1], [-1, 2]])
    C = turn @ np.array([[-tiny, 1], [0, -tiny]]) @ back
    assert 1 <= analysis_of(C.tolist(), [1, 1]).radius.stable / (5**0.5 * 1e60) < 3


def test_dependent_features_give_the_flat():
    problem = problem_with([[-1, 10], [0, -1]], [1, 1])
    features = problem.array("features") @ [[1, 0, 0], [0, 1, 1]]
    found = etd.analyze(problem.replace(features=features), beta=0)
    limit = found.limit_set(found.radius.stable * 1.001)
    assert limit.kind == "flat" and found.radius.stable >= integral_on_span(found)
    for start in [[0, 1, -1], [0.1, 1, -0.9], [0, -1, 0]]:
        assert limit.distance(limit.path(1e3 * np.array(start), [0, 3000]).theta[-1]) < 1e-5


def integral_on_span(found):
    return integral(found.span @ found.C @ found.span.T, found.span @ found.b)


@pytest.mark.parametrize(("algorithm", "reason"), [("etd", "definite"), ("td", "not stable")])
def test_other_kinds_of_c_have_none(algorithm, reason):
    found = etd.analyze(etd.load("two-state"), algorithm)
    assert found.radius.stable is None and reason in found.why_no_radius["stable"]


@pytest.mark.parametrize(("C", "b"), [*product([-1, 0, 1], [-4, -2, -1, 0, 1, 2, 4])])
def test_one_feature_always_has_an_exact_limit_set(C, b):
    limit = limit_of([[C]], [b], 2)
    assert limit.proven and all(rest.proven for rest in limit.equilibria) and str(limit)
    if C >= 0 and abs(b) <= 2 * C:  # The flow maps [−2, 2] onto itself.
        assert (limit.kind, limit.point) == ("interval", None)
        assert limit.distance([[-2], [0.3], [5]]).tolist() == [0, 0, 3]
    else:
        end = np.clip(b, -2, 2) if C < 0 else 2 * np.sign(b)
        assert limit.point == pytest.approx([end])
        assert [limit.path([x]).theta[-1, 0] for x in (-2, 2)] == pytest.approx([end] * 2, abs=1e-6)
    for rest in limit.equilibria:
        assert C * rest.point + b == pytest.approx(rest.multiplier * rest.point)


def test_the_commands_show_it(tmp_path):
    problem_with([[-1, 10], [0, -1]], [1, 1]).save(file := tmp_path / "stable.toml")
    words = run("check", file, "--beta", 0).words
    assert "kept in: use 50" in words and "stable C above this, the limit set is θ*" in words
    assert run("limit", file, "--beta", 0, "--json").json["kind"] == "interior point"
