import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.simulator import (
    TraceSettings,
    Variant,
    branching_runs,
    estimation,
    reweighted,
    reweighted_ages,
    reweighted_levels,
    reweighted_matrices,
    reweighted_update,
    stream_traces,
)
from etdtheory.simulator.look_ahead import LookAhead
from tests.random_problems import random_problem
from tests.simulator.problems import uneven, with_layout

SETTINGS = TraceSettings(steps=20_000, runs=32, burn_in=200)


def assert_estimates(samples, expected, precision=None):
    """`samples` has a row for each run. The mean is within five standard errors."""
    error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    size = np.abs(expected).max()
    assert (np.abs(samples.mean(axis=0) - expected) <= 5 * error + 1e-9 * size).all()
    assert error.max() <= (precision or 0.02) * size


def heavy(seed, **changes):
    """A deterministic target, with γ, λ and the interest different in each state."""
    rng = np.random.default_rng(seed)
    keys = {
        "target": np.eye(3)[rng.integers(3, size=6)],
        "gamma": rng.choice([0.8, 0.9, 1], 6).clip(0, [0.9] * 5 + [1]),
        "lambda_": rng.choice([0, 0.5, 0.9, 1], 6),
        "interest": rng.permutation([0, 0, 1, 1, 2, 3]),
    }
    return etd.garnet(6, 3, 3, 3, seed=seed, **keys | changes)


@pytest.mark.parametrize("looks_ahead", [False, True])
@pytest.mark.parametrize("algorithm", ["etd", "td", "etd(beta=0.6)"])
@pytest.mark.parametrize(
    "problem",
    [
        lambda: heavy(0),
        lambda: heavy(1),
        lambda: etd.load("collision").replace(lambda_=0.5),
        lambda: etd.load("boyan").replace(lambda_=1),
        lambda: with_layout("sparse"),
    ],
)
def test_the_means_are_the_theory_s(problem, algorithm, looks_ahead, monkeypatch):
    monkeypatch.setattr(estimation, "can_look_ahead", lambda problem: looks_ahead)
    problem = problem()
    fit = etd.least_squares(problem, algorithm=algorithm, steps=8000, burn_in=200, reweighted=True)
    theory = etd.analyze(problem, algorithm, arithmetic="float")
    # Sums of entries are tested, since a sparse C has many that runs hardly meet.
    left, right = np.random.default_rng(0).uniform(size=(2, problem.n_features, 3))
    assert_estimates(left.T @ fit.running_C[:, -1] @ right, left.T @ theory.C @ right, 0.1)
    assert_estimates(fit.running_b[:, -1] @ left, theory.b @ left, 0.1)
    assert_estimates(fit.running_emphasis[:, -1], theory.emphasis)


def test_a_wrong_look_ahead_costs_precision_but_leaves_the_mean(monkeypatch):
    def with_wrong_decays(problem, rates):
        wrong = rates.copy()
        wrong["beta"], wrong["lambda_"] = 0.3, 0.2
        return LookAhead(problem, wrong)

    problem, settings = heavy(0), {"steps": 20_000, "burn_in": 200, "reweighted": True}
    right, theory = etd.least_squares(problem, **settings), etd.analyze(problem)
    monkeypatch.setattr(reweighted, "LookAhead", with_wrong_decays)
    wrong = etd.least_squares(problem, **settings)
    assert_estimates(wrong.running_C[:, -1], theory.C)
    assert_estimates(wrong.running_b[:, -1], theory.b)
    assert (wrong.theta_error > 10 * right.theta_error).all()


def test_the_standard_error_holds_after_a_look_ahead():
    """95% intervals from 16 runs reach 2.13 standard errors. Of 40, under 34 hold once in 300."""
    held, settings = 0, {"steps": 1000, "burn_in": 100, "runs": 16, "reweighted": True}
    for problem in heavy(0, gamma=0.9), heavy(1, gamma=0.99):
        theta = etd.analyze(problem).theta
        for seed in range(20):
            fit = etd.least_squares(problem, seed=seed, threads=1, **settings)
            held += abs(fit.theta - theta)[0] <= 2.13 * fit.theta_error[0]
    assert held >= 34


def test_hand_computed_values():
    fit = etd.least_squares(uneven(), steps=20_000, burn_in=50, reweighted=True)
    assert_estimates(fit.running_C[:, -1], -17007 / 3232)
    assert_estimates(fit.running_b[:, -1], 7935 / 808)
    assert "32 reweighted runs" in str(fit)
    assert fit.to_dict()["reweighted"] is True


def test_every_bound_comes_from_the_same_runs():
    """Computed from the geometric law of F."""
    Ks = [1e12, 10, np.inf, 1e3, 1e300]
    found = reweighted_matrices(etd.load("two-state"), SETTINGS, Ks)
    assert_estimates(found.C[:, :, 0, 0, 0].T, [-3.366409, -0.38, -3.4, -2.026748, -3.4])
    alone = reweighted_matrices(etd.load("two-state"), SETTINGS, [1e3])
    assert_allclose(alone.C[0], found.C[3], rtol=1e-9)


def test_levels_past_the_largest_float():
    """On Baird's problem, k solid steps in a row make F = 1 + 6.93 + … + 6.93^k."""
    ks = np.array([0, 5, 100, 355])
    F = (6.93 ** (ks + 1.0) - 1) / 5.93
    found = reweighted_levels(etd.load("baird"), SETTINGS, 1.5 * F)
    assert_estimates(found.chance.T * 7.0 ** (ks + 1), np.ones(4), 0.06)
    assert_estimates(found.mean, 100)
    below = np.cumsum(6 / 7 * (6.93 * 0.99 ** np.arange(356) - 7.0 ** -np.arange(356)) / 5.93)
    assert_estimates(found.below.T, below[ks])


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize("truncate", ["trace", "increment"])
@pytest.mark.parametrize("episodic", [False, True])
def test_truncated_updates_are_those_of_ordinary_runs(episodic, truncate, psi):
    problem = etd.load("collision") if episodic else random_problem(4, features=3)
    problem = problem.replace(lambda_=0.5) if episodic else problem
    Ks, theta = [0.3, 3], np.linspace(-1, 2, problem.n_features)
    found = reweighted_update(problem, SETTINGS, theta[None], Ks, truncate, psi)[:, 0]
    values, gamma = problem.array("features") @ theta, problem.array("gamma")
    sums = np.zeros_like(found)
    for _, piece in stream_traces(problem, TraceSettings(steps=5100, seed=1), range(32), 100):
        there = piece.successors
        gain = piece.ratios * (piece.rewards + gamma[there] * values[there] - values[piece.states])
        for k, K in enumerate(Ks):
            cut, gains = Variant(truncate, K, psi).psi_K, gain[..., None]
            Y = cut(piece.e) * gains if truncate == "trace" else cut(piece.e * gains)
            sums[k] += Y.sum(axis=0)
    for k in range(len(Ks)):
        ordinary = sums[k] / 5000
        mean = ordinary.mean(axis=0)
        assert_estimates(found[k] - ordinary + mean, mean, 0.08)
    if truncate == "trace":
        each = reweighted_matrices(problem, SETTINGS, Ks, psi)
        share = etd.analyze(problem).episode_factor or 1
        assert_allclose((each.C @ theta + each.b)[:, :, 0] / share, found, rtol=0.01, atol=1e-4)


def test_a_truncated_increment_meets_the_noise_of_rewards():
    """The increment is K times the sign of the reward."""
    noisy = etd.Problem.from_keys(
        {
            "transitions": [{"from": "a", "action": "go", "to": "a", "reward": 1, "reward_sd": 1}],
            "target": [1],
            "behavior": [1],
            "gamma": 0.5,
            "features": "tabular",
        }
    )
    found = reweighted_update(noisy, SETTINGS, np.zeros((1, 1)), [1e-9], "increment", "clip")
    assert_estimates(found.ravel() * 1e9, 0.682689)  # The chance that a Gaussian is within ±1.


def test_the_length_of_e_is_above_a_level_as_often_as_in_ordinary_runs():
    problem, levels = heavy(2), np.array([1, 10])
    found = reweighted_levels(problem, SETTINGS, levels, "e")
    made = stream_traces(problem, TraceSettings(steps=5100, seed=1), range(32), 100)
    lengths = np.concatenate([np.linalg.norm(piece.e, axis=2) for _, piece in made])
    ordinary = (lengths[..., None] > levels).mean(axis=0)
    mean = ordinary.mean(axis=0)
    assert_estimates(found.chance.T - ordinary + mean, mean)


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize("filled", [1, 0.3])
def test_sums_by_state_are_those_by_feature(psi, filled, monkeypatch):
    """Full rows of Φ and sparse ones are read in different ways."""
    rng = np.random.default_rng(5)
    features = rng.normal(size=(20, 11)) * (rng.random((20, 11)) < filled)
    problem = etd.garnet(20, 3, 3, seed=5, lambda_=0.5).replace(features=features)
    settings, found = TraceSettings(steps=2000, runs=2), []
    for by_state in True, False:
        monkeypatch.setattr(reweighted, "_sums_by_state", lambda *_, answer=by_state: answer)
        found.append(reweighted_matrices(problem, settings, [1, 5, 1e200, np.inf], psi))
    assert_allclose(found[0].C, found[1].C, atol=1e-10)
    assert_allclose(found[0].b, found[1].b, atol=1e-10)


def test_scouting_and_sharing_a_walk_change_no_bit(monkeypatch):
    problem = etd.load("collision").replace(lambda_=0.5)
    settings, found = TraceSettings(steps=20_000, runs=3, burn_in=300), []
    for outcomes, together in (10**9, 1), (0, 8):
        monkeypatch.setattr(branching_runs, "_CACHED_OUTCOMES", outcomes)
        monkeypatch.setattr(branching_runs, "_MOST_TOGETHER", together)
        each = reweighted_matrices(problem, settings, [2, np.inf], with_emphasis=True, threads=1)
        found.append([each.C, each.b, each.emphasis, *vars(each.coverage).values()])
    for alone, scouted in zip(*found, strict=True):
        assert_array_equal(alone, scouted)


def test_a_run_depends_on_the_seed_and_its_number_alone():
    problem, settings = heavy(3), {"steps": 40_000, "reweighted": True}
    few = etd.least_squares(problem, runs=2, threads=1, **settings)
    many = etd.least_squares(problem, runs=5, threads=2, record=[7, 33_000], **settings)
    assert_array_equal(few.running_C[:, -1], many.running_C[:2, -1])


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"algorithm": "vtrace"}, NoAnswer, "and not V-?trace"),
        ({"algorithm": "etd(window=3)"}, NoAnswer, "window"),
        ({"F0": 2}, ProblemError, "F0 is no setting"),
        ({"reweighted": "no"}, ProblemError, "True or False"),
    ],
)
def test_refusals(settings, error, words):
    with pytest.raises(error, match=words):
        etd.least_squares(uneven(), **{"steps": 10, "reweighted": True} | settings)


def test_a_target_that_the_behavior_does_not_cover_is_refused():
    with pytest.raises(NoAnswer, match="every action"):
        etd.least_squares(uneven(behavior=[1, 0]), steps=10, reweighted=True)


def test_a_branch_that_never_fades_is_stopped(monkeypatch):
    monkeypatch.setattr(branching_runs, "_LONGEST_BRANCH", 1000)
    with pytest.raises(NoAnswer, match="1,000 steps"):
        etd.least_squares(uneven(gamma=1), steps=10, runs=1, reweighted=True)


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_the_terms_of_each_age_make_a_geometric_series(gamma):
    """Under TD, F is 1 and H fades by γλ. Under ETD both fade by γ, and so not at all at γ = 1."""
    problem, ages = etd.load("two-state").replace(gamma=gamma, lambda_=0.5), np.array([1, 5, 40])
    td = TraceSettings(algorithm=etd.analyze(problem, "td").algorithm, steps=20_000, runs=32)
    for settings, decays in (SETTINGS, [gamma, gamma]), (td, [0, gamma / 2]):
        sums = np.cumsum(np.power.outer(decays, np.arange(41)), axis=1)[:, ages].T
        assert_estimates(reweighted_ages(problem, settings, ages).swapaxes(0, 1), sums)


@pytest.mark.parametrize("features", ["tabular", [[1, 2], [3, 1]]])
def test_directions_and_groups_only_save_room(features):
    problem, along = etd.load("two-state").replace(features=features), np.array([[1.0], [-3.0]])
    whole = reweighted_matrices(problem, SETTINGS, with_emphasis=True)
    small = reweighted_matrices(
        problem, SETTINGS, with_emphasis=True, along=along, groups=np.zeros(2, int)
    )
    assert_allclose(small.C, whole.C @ along)
    assert_allclose(small.b, whole.b)
    assert_allclose(small.emphasis[..., 0], whole.emphasis.sum(axis=-1))
