"""The radius that serves every target policy and every λ."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import etdtheory as etd
from tests.cli.running import run
from tests.random_problems import random_arrays, random_problem


def by_numpy(arrays):
    P, R, mu, Phi, gamma, i = (
        np.array(arrays[key], dtype=float)
        for key in ("P", "R", "behavior", "features", "gamma", "interest")
    )
    chain = np.einsum("sa,sat->st", mu, P)
    d = np.linalg.matrix_power((chain + np.eye(len(P))) / 2, 2**12)[0]
    sigma = np.linalg.eigvalsh(Phi.T * (d * i) @ Phi)[0]
    return np.abs((P * R).sum(axis=2)).max() / (1 - gamma.max()) * np.sqrt(d @ i / sigma)


def one_state_each(features, rewards, **keys):
    """States that are drawn evenly and independently, with one action."""
    N = len(rewards)
    P = np.full((N, 1, N), Fraction(1, N))
    return etd.Problem.from_arrays(P, rewards, target=[1], behavior=[1], features=features, **keys)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_formula_rounded_up(seed, arithmetic):
    found = etd.analyze(random_problem(seed), arithmetic=arithmetic).radius.any_target
    assert 1 - 1e-12 <= found / by_numpy(random_arrays(seed)) <= 1 + 1e-8


@pytest.mark.parametrize("seed", range(6))
def test_no_deterministic_target_and_no_lambda_needs_more(seed):
    problem = random_problem(seed, states=3, sparse=seed % 2, interest=[1, 3, Fraction(1, 9)])
    bound = etd.analyze(problem).radius.any_target
    for actions, lambda_ in product(product(range(2), repeat=3), (0, [1, 0, 0.5], 1)):
        other = etd.analyze(problem.replace(target=np.eye(2)[list(actions)], lambda_=lambda_))
        assert other.radius.any_target == bound and other.radius.no_reflection <= bound


def test_a_constant_feature_and_reward_reach_it():
    radius = etd.analyze(one_state_each([[2], [2]], [3, 3], gamma=0.9)).radius
    assert radius.no_reflection == 15 <= radius.any_target < 15 + 1e-9


def test_episodes_count_the_environments_steps_alone():
    # By hand: visits (1/2, 1/2) and tabular features give σ = 1/2, and R̄/(1 − γ) = 4/(1/2).
    table = {0: {0: [(1.0, 1, 1, False)]}, 1: {0: [(1.0, 2, -4, True)]}}
    problem = etd.Problem.from_gymnasium(table, start=0, gamma=0.5)
    assert etd.analyze(problem).radius.any_target == pytest.approx(8 * 2**0.5, rel=1e-9)


def test_an_action_that_the_behavior_never_takes_does_not_count():
    keys = {"target": [1, 0], "behavior": [1, 0], "features": [[1]], "gamma": 0.5}
    problem = etd.Problem.from_arrays([[[1], [1]]], [[1, 1000]], **keys)
    assert etd.analyze(problem).radius.any_target == pytest.approx(2)


def test_fractions_take_over_where_floats_cannot_find_sigma():
    # By hand: the Gram matrix has the determinant ε²/4 and a trace near 2, so σ ≈ ε²/8.
    problem = one_state_each([[1, 1], [1, 1 + Fraction(1, 10**20)]], [1, 1], gamma=0)
    assert etd.analyze(problem).radius.any_target == pytest.approx(8**0.5 * 1e20, rel=1e-9)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_uneven_scales(arithmetic):
    # By hand: what is left of the small feature beside the large one is (1, −1)·10⁻⁹.
    problem = one_state_each([[1e9, 3e-9], [1e9, 1e-9]], [1, 1], gamma=0)
    assert etd.analyze(problem, arithmetic=arithmetic).radius.any_target == pytest.approx(1e9)


def test_a_discount_that_rounds_to_1():
    problem = one_state_each([[1]], [1], gamma=1 - Fraction(1, 10**30))
    assert 1e30 <= etd.analyze(problem).radius.any_target < 1.000001e30


@pytest.mark.parametrize(
    ("name", "keys", "algorithm", "reason"),
    [
        ("boyan", {}, "etd", "γ < 1"),
        ("five-state", {}, "etd", "γ < 1"),
        ("baird", {}, "etd", "linearly independent"),
        ("two-state", {"features": "tabular", "interest": [1, 0]}, "etd", "states of interest"),
        ("two-state", {"behavior": [1, 0]}, "etd", "Assumption 2.1"),
        ("two-state", {}, "td", "not for TD(λ)"),
        ("two-state", {}, "etd(beta=0.8)", "ETD(λ,β)"),
        ("two-state", {}, "etd(ceiling=1)", "ETD(λ) alone"),
        ("two-state", {}, "etd(window=9)", "ETD(λ) alone"),
    ],
)
def test_where_there_is_none_the_reason_is_given(name, keys, algorithm, reason):
    found = etd.analyze(etd.load(name, **keys), algorithm).to_dict()
    assert found["radius"]["any_target"] is None and reason in found["why_no_radius"]["any_target"]


def test_check_shows_it_or_says_why_not():
    assert "any target above this, no reflection for any target" in run("check", "kolter").words
    assert "none any target it needs γ < 1" in run("check", "boyan").words
