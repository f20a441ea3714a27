"""`least_squares` says when its standard errors cannot be believed."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.answer import NO, UNDECIDED, YES
from tests.random_problems import random_problem


def said(fit):
    return " ".join(str(fit).split())


def chain(P, rewards, features=None):
    """With γ = 0 and one constant feature, θ* is the stationary mean of the reward."""
    features = np.ones((len(P), 1)) if features is None else features
    keys = {"target": [1], "behavior": [1], "gamma": 0, "start": 0}
    return etd.Problem.from_arrays(np.array(P)[:, None], rewards, features=features, **keys)


@pytest.mark.parametrize("reweighted", [False, True])
def test_a_start_that_is_not_forgotten_is_unsettled_until_it_is_left_out(reweighted):
    """The start leaves (1 − 0.998ᵗ)/2 as the chance of the reward at step t, and θ* = 1/2."""
    problem = chain([[0.999, 0.001], [0.001, 0.999]], [0, 1])
    early = etd.least_squares(problem, steps=200, runs=200, reweighted=reweighted)
    expected = np.mean(0.998 ** (np.arange(200) + 24 * reweighted)) / 2
    assert early.is_settled is NO
    assert early.misses["theta"] == pytest.approx(expected, abs=4 * early.theta_error[0])
    assert "but has not settled" in said(early) and "raise burn_in" in said(early)
    assert early.to_dict()["settled"] is False
    later = etd.least_squares(problem, steps=10_000, burn_in=5000, reweighted=reweighted)
    assert later.is_settled is YES and "settled" not in said(later)


@pytest.mark.parametrize("reweighted", [False, True])
def test_part_of_a_period_leaves_a_miss_that_no_spread_between_runs_shows(reweighted):
    """Of 100 steps round three states, 34 start in the one with the reward."""
    problem = chain(np.roll(np.eye(3), 1, axis=1), [1, 0, 0])
    fit = etd.least_squares(problem, steps=100, reweighted=reweighted)
    assert fit.theta_error < 1e-15 and fit.misses["theta"] == pytest.approx(0.34 - 1 / 3)
    assert etd.least_squares(problem, steps=99, reweighted=reweighted).is_settled is YES


def test_a_direction_lost_between_nearly_dependent_features_is_unsettled():
    """θ* = (−1e7, 1e7), but C is singular as far as the runs' sums can tell."""
    problem = chain([[0.5, 0.5]] * 2, [0, 1], features=[[1, 1], [1, "1.0000001"]])
    fit = etd.least_squares(problem, steps=1000, reweighted=True)
    assert fit.misses == {"theta": pytest.approx(2**0.5 * 1e7)}


def test_ordinary_runs_under_infinite_variance_are_sent_to_reweighted_ones():
    fit = etd.least_squares(etd.load("kolter"), steps=1000)
    assert fit.is_settled is NO and "Add reweighted=True" in said(fit)
    assert etd.least_squares(etd.load("kolter"), steps=1000, reweighted=True).is_settled is YES


@pytest.mark.parametrize("settings", [{"runs": 1}, {"truncate": "trace", "K": 3}])
def test_what_cannot_be_checked_is_undecided(settings):
    fit = etd.least_squares(etd.load("five-state"), steps=1000, **settings)
    assert fit.is_settled is UNDECIDED and fit.to_dict()["settled"] is None


def test_sound_fits_are_seldom_called_unsettled():
    """At one false alarm in a hundred, three among 24 come once in 500."""
    settled = 0
    for seed in range(24):
        problem = random_problem(seed, 5, 2, 2, sparse=seed % 2)
        options = {"algorithm": ("etd", "td", "etd(beta=0.5)")[seed % 3], "seed": seed}
        fit = etd.least_squares(problem, steps=2000, burn_in=200, reweighted=True, **options)
        settled += fit.is_settled is YES
    assert settled >= 22
