"""V and Σ against hand derivations, and against the literal moment equations of (e, F, 1)."""

import json
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy

import etdtheory as etd
from etdtheory.theory.variance.advice import squared_length_quantile
from etdtheory.theory.variance.spread import NoiseSource, long_run_covariance
from etdtheory.theory.variance.update_noise import Updates
from tests.random_problems import random_arrays, random_problem

ALGORITHMS = [{}, {"algorithm": "td"}, {"beta": "1/2"}]


def literal_sums(analysis, theta, lags=400):
    """Iterate E[zzᵀ; s] to its limit, and add up V and the drift one lag at a time."""
    problem, weights, n = analysis.problem, analysis.weights, analysis.problem.n_features
    Phi, gamma, lam = (
        problem.features.floats.toarray(),
        problem.gamma.floats,
        problem.lambda_.floats,
    )
    s, t, choice = problem.outcome_state, problem.successor, problem.outcome_choice
    chance = problem.behavior.floats[choice] * problem.probability.floats
    rho, beta, i = problem.ratios[choice], weights.decay.floats, weights.interest.floats
    A = np.zeros((len(s), n + 2, n + 2))
    A[:, :n, :n] = (rho * (gamma * lam)[t])[:, None, None] * np.eye(n)
    A[:, :n, n] = (rho * ((1 - lam) * beta)[t])[:, None] * Phi[t]
    A[:, :n, n + 1] = i[t, None] * Phi[t]
    A[:, n, n], A[:, n, n + 1], A[:, n + 1, n + 1] = rho * beta[t], i[t], 1
    delta = problem.reward.floats + gamma[t] * (Phi @ theta)[t] - (Phi @ theta)[s]
    G = (rho * delta)[:, None, None] * np.eye(n, n + 2)

    def arrive(terms):
        return np.tensordot(np.eye(len(Phi))[t].T * chance, terms, 1)

    Z = np.zeros((len(Phi), n + 2, n + 2))
    Z[:, -1, -1] = analysis.stationary
    for _ in range(lags):
        Z = arrive(A @ Z[s] @ A.mT)
    G[:, :, -1] -= np.tensordot(chance, G @ Z[s], 1)[:, -1]
    V = np.tensordot(chance, G @ Z[s] @ G.mT, 1)
    V += np.tensordot(chance * (rho * problem.reward_sd.floats) ** 2, Z[s, :n, :n], 1)
    Y, drift = arrive(A @ Z[s] @ G.mT), np.zeros(n)
    change = (chance * rho)[:, None] * (gamma[t, None] * Phi[t] - Phi[s])
    for lag in range(lags):
        # Tapering the second half sums the series of a periodic chain too.
        taper = min(1, 2 * (lags - lag - 0.5) / lags)
        X = np.tensordot(chance, G @ Y[s], 1) * taper
        drift += np.einsum("kij,kj->i", Y[s, :n], change) * taper
        V, Y = V + X + X.T, arrive(A @ Y[s])
    return V, drift


def one_state():
    record = {"from": "s", "action": "a", "to": "s", "reward": 1, "reward_sd": 3}
    keys = {
        "transitions": [record],
        "target": [1],
        "behavior": [1],
        "features": [[2]],
        "gamma": 0.5,
    }
    return etd.Problem.from_keys(keys)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_one_state_by_hand(arithmetic):
    # F = 2 and e = 4, so g = 4·(R − 1) at θ* = 1, V = 16·9 and C = 4·(1 − 2).
    found = etd.noise(one_state(), arithmetic=arithmetic)
    assert found.V.item() == pytest.approx(144)
    assert found.covariance.item() == pytest.approx(18)
    assert found.averaged_covariance.item() == pytest.approx(9)
    assert found.slowest_time == pytest.approx(1 / 4)


@pytest.mark.parametrize("seed", range(24))
def test_V_at_any_point_is_the_sum_of_autocovariances(seed):
    problem = random_problem(seed, features=3, off_policy=0.3, sparse=seed % 2 == 1)
    analysis = etd.analyze(problem, **ALGORITHMS[seed % 3])
    theta = np.random.default_rng(seed).normal(size=3)
    expected, _ = literal_sums(analysis, theta)
    assert long_run_covariance(analysis, theta) == pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_the_float_bound_on_V_holds_the_exact_value(seed):
    analysis = etd.analyze(
        random_problem(seed, off_policy=0.3, sparse=seed > 2), **ALGORITHMS[seed % 3]
    )
    source = NoiseSource(analysis)
    exact, ball = (
        Updates(source._routes[1], analysis.array("theta")).covariance().floats(),
        source.at(),
    )
    assert (np.abs(exact - ball.mid) <= ball.rad).all()
    assert ball.rad.max() <= 1e-9 * np.abs(exact).max()


@pytest.mark.parametrize("seed", range(12))
def test_the_drift_is_the_sum_over_lags(seed):
    problem = random_problem(seed, features=3, off_policy=0.3, sparse=seed % 2 == 1)
    analysis = etd.analyze(problem, **ALGORITHMS[seed % 3])
    _, drift = literal_sums(analysis, analysis.theta)
    assert analysis.C @ NoiseSource(analysis).bias() == pytest.approx(-drift, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("offset", [10**5, -(10**5)])
@pytest.mark.parametrize("by_successor", [False, True])
@pytest.mark.parametrize("at_once", [5, 1000])
def test_an_offset_in_the_rewards_leaves_V_proven(offset, by_successor, at_once, monkeypatch):
    monkeypatch.setattr("etdtheory.theory.variance.td_errors._CACHED_OUTCOMES", at_once)
    rng = np.random.default_rng(0)
    rewards = rng.integers(-5, 6, (5, 2, 5) if by_successor else (5, 2))
    keys = {
        "P": (rng.multinomial(15, [0.2] * 5, (5, 2)) + 1) / 20,
        "features": np.c_[np.ones(5), rng.integers(-3, 4, 5)],
        "target": [0.6, 0.4],
        "behavior": [0.5, 0.5],
        "gamma": 0.8,
        "lambda_": 0.5,
    }
    # The constant feature takes up the offset, so δ and V are as they are without it.
    plain, shifted = (etd.Problem.from_arrays(R=rewards + x, **keys) for x in (0, offset))
    expected = long_run_covariance(etd.analyze(plain, arithmetic="exact"))
    V = NoiseSource(etd.analyze(shifted, arithmetic="float")).at()
    assert (np.abs(V.mid - expected) <= V.rad).all()
    assert V.rad.max() < 1e-5 * np.abs(expected).max()


def test_a_rare_state_with_a_huge_value_leaves_V_tight_under_an_offset():
    problem = etd.Problem.from_arrays(
        P=[[[Fraction(1, 2), Fraction(1, 2) - Fraction(1, 10**70), Fraction(1, 10**70)]]] * 3,
        R=-1,
        features=[[1], [2], [10**12]],
        target=[1],
        behavior=[1],
        gamma=0,
        lambda_=0,
    )
    # The steps are independent, θ* is −3/5, and the update is ±2/5. The third state adds 4e-23.
    V = NoiseSource(etd.analyze(problem, arithmetic="float")).at()
    assert abs(V.mid[0, 0] - 0.16) <= V.rad[0, 0] < 1e-12


def stationary_mean(analysis, stepsize):
    """Under TD(0), E[θ; s] solves a linear system of its own, at any stepsize."""
    problem, n = analysis.problem, analysis.problem.n_features
    Phi, size = problem.features.floats.toarray(), problem.n_states
    step, added = np.zeros((size, n, size, n)), np.zeros((size, n))
    for k, (s, t) in enumerate(zip(problem.outcome_state, problem.successor, strict=True)):
        choice = problem.outcome_choice[k]
        chance = problem.behavior.floats[choice] * problem.probability.floats[k]
        e = stepsize * problem.ratios[choice] * Phi[s]
        A = np.outer(e, problem.gamma.floats[t] * Phi[t] - Phi[s])
        step[t, :, s] += chance * (np.eye(n) + A)
        added[t] += analysis.stationary[s] * chance * e * problem.reward.floats[k]
    system = np.eye(size * n) - step.reshape(size * n, -1)
    return np.linalg.solve(system, added.ravel()).reshape(size, n).sum(axis=0)


@pytest.mark.parametrize("seed", range(4))
def test_the_bias_is_the_slope_of_the_stationary_mean(seed):
    found = etd.noise(random_problem(seed, off_policy=0.3, lambda_=0), algorithm="td")
    slope = (stationary_mean(found.analysis, 1e-5) - found.analysis.theta) / 1e-5
    assert found.bias == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_a_periodic_chain_with_random_rewards():
    steps = [(0, 1, 1, 2), (1, 0, 0.5, -1), (1, 2, 0.5, 0), (2, 1, 1, 4)]
    records = [
        {"from": str(s), "action": a, "to": str(t), "p": p, "reward": r + k, "reward_sd": s + k}
        for s, t, p, r in steps
        for k, a in enumerate("ab")
    ]
    keys = {"target": [0.6, 0.4], "behavior": [0.5, 0.5], "features": [[1, 0], [1, 1], [-1, 2]]}
    found = etd.noise(
        etd.Problem.from_keys(keys | {"transitions": records, "gamma": 0.7, "lambda": 0.5})
    )
    V, drift = literal_sums(found.analysis, found.analysis.theta)
    np.testing.assert_allclose(found.V, V, rtol=1e-6)
    np.testing.assert_allclose(found.analysis.C @ found.bias, -drift, rtol=1e-6)


@pytest.mark.parametrize("options", ALGORITHMS)
def test_the_covariances_solve_their_equations(options):
    found = etd.noise(random_problem(3, off_policy=0.3), **options)
    C, Sigma = found.analysis.C, found.covariance
    assert C @ Sigma + Sigma @ C.T == pytest.approx(-found.V)
    assert C @ found.averaged_covariance @ C.T == pytest.approx(found.V)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_dependent_features_give_the_same_spread_on_the_span(arithmetic):
    # The rows of U are orthonormal, so this is the same problem laid into three dimensions.
    U = np.array([[Fraction(3, 5), Fraction(4, 5), 0], [0, 0, 1]])
    plain = etd.noise(random_problem(1, off_policy=0.3))
    wide = random_problem(1, off_policy=0.3).replace(
        features=random_arrays(1)["features"] @ U, theta0=[0, 0, 0]
    )
    found, U = etd.noise(wide, arithmetic=arithmetic), U.astype(float)
    assert found.covariance == pytest.approx(U.T @ plain.covariance @ U)
    assert found.averaged_covariance == pytest.approx(U.T @ plain.averaged_covariance @ U)
    assert found.slowest_time == pytest.approx(plain.slowest_time)
    assert (found.advice.stepsize, found.advice.steps) == (
        plain.advice.stepsize,
        plain.advice.steps,
    )


def test_infinite_variance_gives_remedies_and_no_covariance():
    found = etd.noise(etd.load("two-state"))
    assert found.V is found.covariance is found.averaged_covariance is found.advice is None
    # By hand, W₂ has the one loop β²/π°(right).
    assert found.remedies.beta == pytest.approx(0.5**0.5)
    assert found.remedies.mixing == pytest.approx(2 * 0.81 - 1)
    assert found.remedies.lambda_ is None
    assert etd.noise(etd.load("baird")).remedies.beta == pytest.approx(7**-0.5)


def test_td_is_mended_by_lambda_and_not_by_beta():
    remedies = etd.noise(etd.load("two-state").replace(lambda_=0.9), algorithm="td").remedies
    assert (remedies.beta, remedies.lambda_) == (None, pytest.approx(1.62**-0.5))


@pytest.mark.parametrize("seed", range(6))
def test_each_remedy_is_a_threshold(seed):
    arrays = random_arrays(seed, sparse=seed > 2) | {
        "gamma": 0.95,
        "behavior": np.array([0.1, 0.9]),
    }
    problem = etd.Problem.from_arrays(**arrays)
    remedies = etd.noise(problem).remedies
    for step, finite in ((1e-6, True), (-1e-6, False)):
        traces = etd.analyze(problem, beta=remedies.beta - step).traces
        assert traces.follow_on.finite_variance is finite
        share = Fraction(remedies.mixing + step)
        behavior = (1 - share) * np.array([Fraction(1, 10), Fraction(9, 10)]) + share * arrays[
            "target"
        ]
        assert etd.analyze(problem.replace(behavior=behavior)).traces.finite_variance is finite


def test_where_both_traces_explode_only_both_changes_are_offered():
    problem = etd.load("two-state").replace(lambda_=1)
    found = etd.noise(problem)
    remedies = found.remedies
    assert (remedies.lambda_, remedies.lambda_with_beta) == (None, pytest.approx(1.62**-0.5))
    assert "--beta below 0.707106 and λ below 0.785674" in str(found)


def test_a_beta_that_leaves_c_unstable_is_marked():
    assert "but C is not stable there" in str(etd.noise(etd.load("baird")))
    assert "not stable" not in str(etd.noise(etd.load("two-state")))


@pytest.mark.parametrize("seed", range(30))
def test_each_remedy_does_what_is_said_of_it(seed):
    rare = np.array([Fraction(1, 10), Fraction(9, 10)])
    changes = {"gamma": 0.95, "behavior": rare, "lambda_": [0.3, 0.9, 1][seed // 3 % 3]}
    arrays = random_arrays(seed, 4, sparse=seed % 2 == 1) | changes
    problem, options = etd.Problem.from_arrays(**arrays), ALGORITHMS[seed % 3]
    if (remedies := etd.noise(problem, **options).remedies) is None:
        assert etd.analyze(problem, **options).traces.finite_variance
        return

    def traces(options, **changes):
        return etd.analyze(problem.replace(**changes), **options).traces

    for share in (0.999, 0.5):
        if remedies.beta is not None:
            lower = {"beta": share * remedies.beta}
            assert traces(lower).follow_on.finite_variance
            both = remedies.lambda_with_beta or remedies.lambda_
            assert traces(lower, **({"lambda_": share * both} if both else {})).finite_variance
        if remedies.lambda_ is not None:
            assert traces(options, lambda_=share * remedies.lambda_).eligibility.finite_variance
        own = Fraction(share * (1 - remedies.mixing))
        assert traces(options, behavior=own * rare + (1 - own) * arrays["target"]).finite_variance


def nearly_dependent(gap):
    features = [[1, 1], [2, 2 + gap], [3, 3 - gap], [1, 1 + 3 * gap]]
    chain = [["1/4"] * 4] * 4
    keys = {"target_chain": chain, "behavior_chain": chain, "gamma": 0, "R": [1, 0, 2, 5]}
    return etd.Problem.from_keys(keys | {"features": features}), np.array(features)


@pytest.mark.parametrize("digits", [2, 4, 5, 6])
def test_the_bound_on_V_covers_the_error_in_theta(digits, monkeypatch):
    # With γ = 0 and independent states this is least squares, and V = E[δ²φφᵀ].
    problem, features = nearly_dependent(Fraction(1, 10**digits))
    Phi, r = sympy.Matrix(features), sympy.Matrix([1, 0, 2, 5])
    misses = r - Phi * (Phi.T * Phi).solve(Phi.T * r)
    V = np.array(Phi.T * sympy.diag(*misses) ** 2 * Phi / 4, dtype=float)
    found = etd.noise(problem, arithmetic="float")
    assert np.abs(found.V - V).max() <= found.V_error

    monkeypatch.setattr("etdtheory.theory.arithmetics._AUTO_WORK", 0)
    found = etd.noise(problem)
    assert np.abs(found.V - V).max() <= found.V_error <= 1e-3 * V.max()


@pytest.mark.parametrize("algorithm", ["etd", "td"])
def test_episodes_of_one_step_are_the_same_as_no_episodes(algorithm):
    """Every count is of the environment's transitions, whatever stands between them."""
    record = {"from": "s", "action": "a", "to": "s", "reward": 1, "reward_sd": 3}
    keys = {"target": [1], "behavior": [1], "features": [[2]]}
    plain = etd.Problem.from_keys(keys | {"transitions": [record], "gamma": 0})
    ending = {"transitions": [record | {"terminated": True}], "gamma": 1, "start": "s"}
    episodic = etd.Problem.from_keys(keys | ending)
    one, other = (etd.noise(problem, algorithm) for problem in (plain, episodic))
    assert other.analysis.episode_factor == 1 / 2
    for name in ("covariance", "averaged_covariance", "slowest_time", "bias"):
        assert getattr(other, name) == pytest.approx(getattr(one, name))
    assert other.advice.steps == pytest.approx(one.advice.steps, rel=0.1)


def test_a_huge_count_of_steps_is_short_to_read():
    first = str(etd.noise(etd.load("five-state"), accuracy=1e-20)).splitlines()[0]
    assert re.match(r"Take \d(\.\d)?e4\d steps", first)


def test_where_F_explodes_outside_the_updates_V_is_finite():
    found = etd.noise(etd.load("two-state").replace(features=[[1], [0]]))
    assert found.follow_on.finite_variance is False
    assert found.V is not None and found.advice is not None


def test_an_unstable_C_has_no_spread():
    found = etd.noise(etd.load("two-state"), algorithm="td")
    assert found.covariance is None and found.advice is None
    assert "not stable" in found.reason


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_with_no_noise_at_the_solution_stability_limits_the_stepsize(arithmetic):
    found = etd.noise(etd.load("collision").replace(features="tabular"), arithmetic=arithmetic)
    assert np.abs(found.covariance).max() <= (0 if arithmetic == "exact" else 1e-25)
    assert found.advice.limited_by == "stability"


def test_a_failed_assumption_has_no_answer():
    with pytest.raises(etd.NoAnswer, match=r"Assumption 2\.1"):
        etd.noise(etd.load("two-state").replace(gamma=1))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("accuracy", 0),
        ("accuracy", float("nan")),
        ("accuracy", "1"),
        ("confidence", 95),
        ("confidence", 1),
    ],
)
def test_bad_settings_are_refused_by_name(key, value):
    with pytest.raises(etd.ProblemError, match=key):
        etd.noise(etd.load("five-state"), **{key: value})


@pytest.mark.parametrize("name", ["two-state", "five-state", "baird", "boyan", "interest"])
def test_json_is_strict(name):
    data = json.loads(json.dumps(etd.noise(etd.load(name)).to_dict(), allow_nan=False))
    assert (data["V"] is None) == (not data["follow_on"]["finite_variance"])
    assert (data["follow_on"]["tail_index"] is None) == data["follow_on"]["bounded"]


@pytest.mark.parametrize("weights", [[1], [1, 1, 1], [1, 0.3, 0.01], [1] + [0.05] * 20])
@pytest.mark.parametrize("mean", [0, 2, 1e12])
def test_the_quantile_against_sampling(weights, mean):
    noise = np.random.default_rng(0).normal(size=(100_000, len(weights))) * np.sqrt(weights)
    squares = ((noise + mean / np.sqrt(len(weights))) ** 2).sum(axis=1)
    quantile = squared_length_quantile(
        np.array(weights, dtype=float), mean / np.sqrt(len(weights)), 0.95
    )
    assert quantile == pytest.approx(np.quantile(squares, 0.95), rel=0.03)
