"""Expected values are derived by hand, in the comments, unless another route is named."""

import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks.false_alarms import draw
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.truncation.mean_ode import Field
from etdtheory.comparison.truncation.region import stability
from etdtheory.comparison.truncation.rest_point import Locator, rest_point
from etdtheory.simulator import Variant
from tests.cli.running import run
from tests.comparison.problems import FIVE_STATE, coin, rare_reward

BUDGET = 1e6


@pytest.fixture
def sampled(monkeypatch):
    """Takes the route of λ > 0 on problems whose answers are known."""
    monkeypatch.setattr(Locator, "computes", False)


@pytest.fixture(params=["computed", "sampled"])
def both_routes(request):
    if request.param == "sampled":
        request.getfixturevalue("sampled")


def rest(problem, truncate, K, psi=None, radius=10, budget=BUDGET, seed=0):
    return rest_point(etd.analyze(problem), Variant.read(truncate, K, psi), radius, budget, seed)


def weighted():
    # e is 1 or 4, and δ is 1 − θ or 6 − θ. With the trace cut to K in [1, 4],
    # C_K = −(1 + K)/2 and b_K = (1 + 6K)/2. So θ* = 5, and the bias is 5/(1 + K) − 1.
    return coin(R=(1, 6), features=[[1], [1]], interest=[1, 4])


def three_states():
    # The rest point is the mean of (4, −6, 2) under the weights (1, 2, 4) cut to K.
    # For K = 1, 2 and 4 that is 0, −4/5 and 0.
    same = {"target": [1], "behavior": [1], "features": [[1]] * 3, "gamma": 0}
    return etd.Problem.from_arrays([[[1 / 3] * 3]] * 3, [4, -6, 2], interest=[1, 2, 4], **same)


def assert_covers(found, point, most):
    assert np.linalg.norm(found.point - point) <= found.margin < most


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.usefixtures("both_routes")
def test_truncated_trace(psi):
    found = rest(weighted(), "trace", 2, psi)
    assert_covers(found, [13 / 3], 0.02)
    assert found.bias == pytest.approx(2 / 3, abs=0.02)
    assert found.C_K.mean == pytest.approx(np.array([[-1.5]]), abs=0.01)
    assert found.b_K.mean == pytest.approx([6.5], abs=0.04)


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.usefixtures("both_routes")
def test_truncated_increment(psi):
    # Increments are −θ three times in four, and otherwise 8 − θ cut to 3: so θ = 1, not 2.
    found = rest(coin(R=(0, 8), features=[[1], [1]], chance=0.25), "increment", 3, psi)
    assert_covers(found, [1], 0.03)
    assert found.C_K is None and found.b_K is None


@pytest.mark.parametrize(("psi", "cut"), [("clip", [2, 2]), ("scale", 8**0.5 * np.r_[0.6, 0.8])])
@pytest.mark.usefixtures("both_routes")
def test_the_two_forms_of_psi_differ(psi, cut):
    # Only the second trace, (3, 4), is cut.
    found = rest(coin(features=[[1, 0], [3, 4]]), "trace", 2, psi)
    C = -(np.outer([1, 0], [1, 0]) + np.outer(cut, [3, 4])) / 2
    assert found.C_K.mean == pytest.approx(C, abs=0.03)


def test_the_follow_on_trace_of_two_states_is_cut_too_short_to_be_stable():
    # The first state adds 0.8·e/2 with e = 1, and the second −0.2·e/2 with e ≥ 3.8 cut to 3.
    found = rest(etd.load("two-state"), "trace", 3)
    assert found.C_K.mean[0, 0] == pytest.approx(0.1, abs=0.01)
    assert found.equilibrium.on_boundary and found.point == pytest.approx([10])


@pytest.mark.usefixtures("both_routes")
def test_a_tiny_K_weighs_all_states_alike():
    assert_covers(rest(three_states().replace(theta0=[1]), "trace", 1e-12), [0], 0.03)
    assert_covers(rest(weighted(), "trace", 1e-12), [3.5], 0.03)


@pytest.mark.usefixtures("both_routes")
def test_a_small_ball():
    # C_K = −diag(0.9, 0.1)/2 and b_K = (0.9, 1)/2, so μ = 0.45 gives (1/2, 1).
    found = rest(coin(R=(1, 10), chance=0.1), "trace", 0.5, "clip", radius=1.25**0.5)
    assert_covers(found, [0.5, 1], 0.02)
    assert found.equilibrium.on_boundary


@pytest.mark.usefixtures("both_routes")
def test_scaling_keeps_a_flat_and_clipping_drifts_to_the_sphere():
    problem = coin(R=(1, 6), features=[[1, 2], [2, 4]])
    scaled = rest(problem, "trace", 1, "scale")  # Equal weights: (1 − v) + (6 − 2v) = 0.
    assert_covers(scaled, np.array([1, 2]) * 7 / 15, 0.02)
    assert scaled.distance(scaled.point + np.array([2, -1])) < 1e-6
    clipped = rest(problem, "trace", 2, "clip")  # (1, 2) and (2, 2) need both errors to be 0.
    assert clipped.equilibrium.on_boundary and not len(clipped.equilibrium.directions)


@pytest.mark.usefixtures("both_routes")
def test_a_cycle_has_no_rest_point():
    found = rest(etd.load("baird"), "trace", 3, radius=20)
    assert found.point is None and "keeps moving" in found.reason
    assert np.linalg.eigvals(found.C_K.mean).real.max() > 0.05
    with pytest.raises(etd.NoAnswer):
        found.distance(np.zeros(8))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("sampled")
def test_no_K_is_called_stable_before_it_is(seed):
    """By the geometric law of F, Baird's C_K is unstable below K = 49,793."""
    result = etd.truncation(etd.load("baird"), K=[12_000, 40_000], budget=BUDGET, seed=seed)
    assert result.least_K is None
    assert not any(point.equilibrium and point.equilibrium.stable for point in result.points)


@pytest.mark.parametrize(("K", "within"), [(3, "no"), (4, "undecided"), (10, "yes")])
@pytest.mark.usefixtures("both_routes")
def test_stability_is_decided_only_beyond_the_error_in_C_K(K, within):
    """By the geometric law of F, C_K is 0.1, 0 and −0.38. As b = 0, the point has no error."""
    for seed in range(5):
        result = etd.truncation(etd.load("two-state"), K=K, budget=2e5, seed=seed)
        assert result.points[0].is_within(result.delta).name.lower() == within


@pytest.mark.parametrize(
    ("decay", "answer"), [(1, YES), (1e-4, UNDECIDED), (-1e-4, UNDECIDED), (-1, NO)]
)
def test_a_rotation_is_stable_only_if_its_decay_is_clear_of_the_noise(decay, answer):
    J = np.array([[-decay, 1], [-1, -decay]])
    noise = np.random.default_rng(0).normal(0, 0.01, (32, 2, 2))
    assert stability(J, J + noise - noise.mean(axis=0), 0) is answer


@pytest.mark.parametrize(
    ("truncate", "K", "point"), [("trace", 5, 4), ("increment", 1e10, 4), ("increment", 5, 2)]
)
@pytest.mark.usefixtures("sampled")
def test_the_region_allows_for_a_reward_that_no_run_meets(truncate, K, point):
    # Only an increment that is cut below the rare reward removes its part of θ* = 4.
    found = rest(rare_reward(), truncate, K)
    assert abs(found.point[0] - point) <= found.margin < (0.01 if point == 2 else np.inf)


def test_it_matches_least_squares_on_five_states():
    problem = etd.load("five-state")
    found = rest(problem, "trace", 3, budget=1e7)
    other = etd.least_squares(problem, steps=200_000, runs=32, seed=1, truncate="trace", K=3)
    assert found.C_K.mean == pytest.approx(other.C, abs=0.02)
    assert found.point == pytest.approx(other.theta, abs=0.02)


@pytest.mark.usefixtures("sampled")
def test_the_region_covers_without_being_wide():
    # Weights (1, 2, 2) give −4/5.
    found = [rest(three_states(), "trace", 2, budget=2e5, seed=seed) for seed in range(40)]
    errors = np.array([abs(each.point[0] + 4 / 5) / each.margin for each in found])
    assert (errors > 1).sum() <= 2
    assert np.sqrt((errors**2).mean()) > 0.2  # An exact 99% interval gives about 0.38.


@pytest.mark.usefixtures("both_routes")
def test_the_least_K():
    result = etd.truncation(weighted(), delta=0.3, radius=10, budget=BUDGET)
    assert 5 / 1.3 - 1 <= result.least_K <= 3.2
    for point in result.points:
        K = np.clip(point.variant.K, 1, 4)
        assert point.bias == pytest.approx(5 / (1 + K) - 1, abs=0.02)
    assert etd.truncation(weighted(), K=[2, 1], delta=0.3, radius=10, budget=BUDGET).least_K is None


def test_one_set_of_runs_serves_the_ladder_and_the_bisection(monkeypatch):
    problem, sets, matrices = etd.load("five-state").replace(lambda_=0.5), [], Field.matrices
    monkeypatch.setattr(Field, "matrices", lambda *given: sets.append(given) or matrices(*given))
    searched = etd.truncation(problem, budget=BUDGET)
    assert len(sets) == 1 and f"{searched.least_K:.1e}"[:3] not in ("1.0", "2.0", "5.0")
    listed = etd.truncation(problem, K=searched.least_K, budget=BUDGET).points[0]
    (found,) = (point for point in searched.points if point.variant == listed.variant)
    assert (found.bias, found.margin) == pytest.approx((listed.bias, listed.margin), rel=1e-8)


def test_a_search_that_cannot_decide_ends_where_nothing_is_cut(sampled):
    # In this ball |δ| ≤ 20 + 3, and |e| is 1. The bound √2·K first exceeds that at the rung 20.
    found = etd.truncation(coin(), "increment", delta=1e-9, radius=20, budget=1e5)
    assert found.least_K is None and found.points[-1].variant.K == 20
    beyond = etd.truncation(coin(), "increment", K=1e300, delta=1e-9, radius=20, budget=1e5)
    assert beyond.points[0].point == pytest.approx(found.points[-1].point)
    assert beyond.points[0].margin >= 0.999 * found.points[-1].margin


def test_a_K_that_passes_by_luck_below_one_that_fails_is_not_the_least():
    result = etd.truncation(three_states(), K=[1, 2, 4], delta=0.1, radius=10, budget=BUDGET)
    assert [point.bias < 0.1 for point in result.points] == [True, False, True]
    assert result.least_K == 4


@pytest.mark.parametrize("truncate", ["trace", "increment"])
@pytest.mark.parametrize("more", [{}, {"psi": "clip", "perturbation": 0.5}, {"algorithm": "td"}])
def test_verify_compares_truncated_runs_with_their_own_rest_point(truncate, more):
    result = etd.verify(etd.load("five-state"), truncate=truncate, K=5, budget=2e7, **more)
    assert result.verdict == "agrees"
    assert result.to_dict()["rest_point"]["K"] == 5


def test_verify_rejects_the_untruncated_solution_for_truncated_runs():
    options = {"truncate": "trace", "K": 3, "budget": 2e7}
    assert etd.verify(etd.load("five-state"), expect=FIVE_STATE, **options).verdict == "disagrees"


def test_a_narrow_basin_of_the_truncated_increment_is_not_stepped_over():
    # Here h̄_K also vanishes near (64.7, −7.2, −24.1). Long runs end at the point below.
    problem, options, _ = draw(79)
    variant = {"truncate": "increment", "psi": "clip", "K": 1.5, "budget": 2e7}
    result = etd.verify(problem, **options, **variant)
    assert_covers(result.rest_point, [48.8, -7.9, -18.9], 8)  # Half the way to the other.
    average = result.ladder[-1].average.mean
    assert np.linalg.norm(average - [48.8, -7.9, -18.9]) < 8 and result.verdict != "disagrees"


def test_a_claim_may_be_another_rest_point_of_a_truncated_increment():
    problem = coin(R=(0, 8), features=[[1], [1]], chance=0.25)
    result = etd.verify(problem, expect=[2], truncate="increment", K=3, budget=BUDGET)
    assert result.verdict == "inconclusive" and "several rest points" in result.reason


def test_truncation_lets_heavy_tailed_runs_say_no():
    options = {"truncate": "trace", "K": 20, "budget": 1e7}
    assert etd.verify(etd.load("two-state"), expect=[0.5], **options).verdict == "disagrees"


def test_the_command(tmp_path):
    arguments = "truncation", "five-state", "--K", "2,50", "--budget", "2e6"
    outcome = run(*arguments, "--plot", tmp_path / "bias.svg")
    assert outcome.status == 0 and outcome.out.startswith("K = 50 keeps the bias under 0.12")
    assert "<svg" in (tmp_path / "bias.svg").read_text()
    record = run(*arguments, "--json").json
    assert [point["K"] for point in record["points"]] == [2, 50] and record["least_K"] == 50


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"K": -1}, "K"),
        ({"K": []}, "K"),
        ({"truncate": "both"}, "truncate"),
        ({"psi": "squash"}, "psi"),
        ({"delta": 0}, "delta"),
        ({"budget": 0}, "budget"),
    ],
)
def test_bad_input_is_refused_by_name(options, word):
    with pytest.raises(etd.ProblemError, match=word):
        etd.truncation(coin(), **options)


@pytest.mark.usefixtures("both_routes")
def test_a_rest_point_on_the_rim_of_a_flat_is_placed():
    # These K cut nothing off, and the path from θ₀ meets the sphere before it meets the flat.
    twice = [[1, 1], [2, 2], [1, 1], [1, 1], [2, 2]]
    problem = etd.load("five-state").replace(features=twice, theta0=[1.4, -1.4])
    result = etd.truncation(problem, K=[50, 1000], budget=1.5e6)
    assert result.least_K == 50
    assert result.points[0].point == pytest.approx([31 / 33] * 2, abs=0.01)


@pytest.mark.parametrize("wrong", ["x", -1, 0.5])
def test_a_seed_or_threads_that_no_run_uses_is_still_checked(wrong):
    problem = etd.load("two-state")
    with pytest.raises(etd.ProblemError, match="seed"):
        etd.noise(problem, seed=wrong)
    with pytest.raises(etd.ProblemError, match="threads"):
        etd.truncation(problem, K=5, threads=wrong)
    with pytest.raises(etd.ProblemError, match="threads"):
        etd.theorem("Lemma 2.1", problem, threads=wrong)
    with pytest.raises(etd.ProblemError, match="threads"):
        etd.verify(problem.replace(gamma=1), threads=wrong)
