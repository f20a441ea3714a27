"""The proof over whole intervals of K, and sampled truncation, against traces written out."""

import math
import warnings

import numpy as np
import pytest
from scipy.optimize import fsolve

import etdtheory as etd
from etdtheory.answer import UNDECIDED
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation import descent
from etdtheory.comparison.truncation.placing import end_of_path
from etdtheory.comparison.truncation.reach import reach
from etdtheory.comparison.truncation.region import stability
from etdtheory.theory.dynamics.ode import Ode
from etdtheory.theory.truncation.field import errors_vanish, truncated_field
from etdtheory.theory.truncation.rest import enclose_rest
from etdtheory.theory.truncation.stretch import Stretch
from tests.comparison.problems import coin
from tests.comparison.test_reach import nearly_dependent
from tests.theory.test_truncated import PAYING, geometric, mixed


class Paths:
    """Every path of `mixed` from a stationary state, with its trace and its chance.

    They lack a share of about 4^−depth of the traces' mean.
    """

    def __init__(self, seed, lambda_=0, depth=9):
        problem, arrays = mixed(seed)
        # These features keep the rest points well inside the ball.
        self.problem = problem = problem.replace(
            lambda_=lambda_, features=[[1, 0], [2, 1], [-1, 3]]
        )
        P, pi, mu, i, Phi = map(problem.array, ("P", "target", "behavior", "interest", "features"))
        after, rho = P.argmax(axis=2), pi / mu
        s, chance = np.arange(3), etd.analyze(problem).stationary
        F, e = i, i[:, None] * Phi
        for _ in range(depth):
            chance, gain, s = (
                (chance[:, None] * mu[s]).ravel(),
                rho[s].ravel() / 4,
                after[s].ravel(),
            )
            F = gain * F.repeat(2) + i[s]
            M = lambda_ * i[s] + (1 - lambda_) * F
            e = lambda_ * gain[:, None] * e.repeat(2, axis=0) + M[:, None] * Phi[s]
        rewards = np.take_along_axis(arrays["R"].astype(float), after[..., None], 2)[..., 0]
        self.e, self.chance = e.repeat(2, axis=0), (chance[:, None] * mu[s]).ravel()
        self.slopes = (rho[..., None] * (Phi[after] / 4 - Phi[:, None]))[s].reshape(-1, 2)
        self.rewards = (rho * rewards)[s].ravel()

    @staticmethod
    def cut(vectors, K, psi):
        if psi == "clip":
            return vectors.clip(-K, K)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True) / math.sqrt(2)
        return vectors * (K / np.maximum(lengths, K))

    def matrices(self, K, psi):
        weighted = self.chance * self.cut(self.e, K, psi).T
        return weighted @ self.slopes, weighted @ self.rewards

    def rest(self, truncate, K, psi):
        C, b = self.matrices(K if truncate == "trace" else 1e100, psi)
        if truncate == "trace":
            return -np.linalg.solve(C, b)

        def update(x):
            return self.chance @ self.cut(
                self.e * (self.slopes @ x + self.rewards)[:, None], K, psi
            )

        return fsolve(update, -np.linalg.solve(C, b))


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize(("truncate", "seed"), [("trace", 0), ("trace", 2), ("increment", 0)])
def test_every_K_above_the_least_passes_and_one_just_below_fails(truncate, seed, psi):
    paths = Paths(seed)
    theta = etd.analyze(paths.problem).theta
    delta = 0.004 * np.linalg.norm(theta)
    result = etd.truncation(paths.problem, truncate, psi=psi, delta=delta)
    assert result.least_K_is_proven and result.proven_Ks[1] == math.inf
    Ks = [result.too_small_K, *result.proven_Ks[0] * np.geomspace(1, 100, 60)]
    biases = [np.linalg.norm(paths.rest(truncate, K, psi) - theta) for K in Ks]
    assert max(biases[1:]) <= delta < biases[0]


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize(("truncate", "low"), [("trace", 0.3), ("trace", 2), ("increment", 8)])
def test_a_stretch_holds_the_rest_point_of_each_of_its_K(truncate, low, psi):
    paths, high = Paths(0), 1.3 * low
    field = truncated_field(etd.analyze(paths.problem), truncate, psi)
    proof = enclose_rest(Stretch(field, low, high), paths.rest(truncate, high, psi), 0, 1000)
    first, last = proof.corners
    shares = np.linspace(0, 1, 2001)[:, None]
    centers = first.mid + shares * (last.mid - first.mid)
    radii = first.rad + shares * (last.rad - first.rad) + 1e-5
    for K in np.geomspace(low, high, 25):
        assert (np.abs(paths.rest(truncate, K, psi) - centers) <= radii).all(axis=1).any()


def test_a_failure_between_two_round_K_is_found():
    """The rest point is the mean of (15, −23, 8) under the weights (22, 30, 45) cut to K.

    That is 0 up to K = 22 and from 45 on. From 30 it is (8K − 360)/(52 + K), or −1/2 at 39.29.
    """
    same = {"target": [1], "behavior": [1], "features": [[1]] * 3, "gamma": 0}
    problem = etd.Problem.from_arrays(
        [[[1 / 3] * 3]] * 3, [15, -23, 8], interest=[22, 30, 45], **same
    )
    listed = etd.truncation(problem, K=[10, 20, 50, 100], delta=0.5, radius=10)
    assert listed.least_K == 10 and listed.proven_Ks is None and "Leave out --K" in str(listed)
    result = etd.truncation(problem, delta=0.5, radius=10)
    assert (result.too_small_K, result.least_K, result.least_K_is_proven) == (39.2, 39.3, True)
    assert result.to_dict()["proven_Ks"] == [39.3, None]


def test_two_states():
    """The rest point is 5G/(G − 1), for G = E[min(F, K/2)] in the second state. θ* is 95/17."""
    result = etd.truncation(PAYING, delta=0.28, radius=50)
    means = [float(geometric(K / 2)) for K in (result.too_small_K, result.least_K)]
    below, at = (5 * G / (G - 1) - 95 / 17 for G in means)
    assert result.least_K_is_proven and at <= 0.28 < below
    # With no reward, C_K is 0 at K = 4 itself, which decides nothing.
    result = etd.truncation(etd.load("two-state"))
    assert (result.too_small_K, result.least_K, result.least_K_is_proven) == (3.99, 4.01, True)


def test_baird():
    """By the geometric law of F, C_K is stable from K = 49,793."""
    result = etd.truncation(etd.load("baird"))
    assert (result.too_small_K, result.proven_Ks) == (49_700, (49_800, math.inf))
    assert "proven to be the least" in str(result)


def test_a_weak_decay_beside_a_flat_is_no_cycle():
    (rest,) = etd.truncation(etd.load("baird"), psi="clip", K=1.2e5).points
    assert rest.stable_on_span and rest.equilibrium.stable and rest.bias < 1e-9


def test_the_proof_follows_a_rest_point_onto_the_sphere():
    result = etd.truncation(etd.load("kolter"))
    assert result.points[0].equilibrium.on_boundary and result.limit.kind == "interior point"
    assert result.proven_Ks == (result.least_K, math.inf) and not result.least_K_is_proven


def test_a_truncated_increment():
    """Increments are −θ three times in four, and otherwise 8 − θ cut to K. So θ = min(K/3, 2)."""
    problem = coin(R=(0, 8), features=[[1], [1]], chance=0.25)
    result = etd.truncation(problem, "increment", delta=0.105, radius=10)
    assert result.least_K_is_proven and result.too_small_K < 5.685 < result.least_K


def test_a_proof_that_runs_out_of_work_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr(descent, "_MOST_TRIES", 6)
    result = etd.truncation(etd.load("baird"))
    assert result.least_K == 49_800 < result.proven_Ks[0] and not result.least_K_is_proven
    assert "least of those tried" in str(result) and "Between" in str(result)


def test_a_computed_point_that_may_drift_has_no_confidence_level():
    problem = etd.load("five-state").replace(features=[[1, 2], [2, 4], [1, 2], [1, 2], [3, 6]])
    result = etd.truncation(problem, psi="clip", K=1e3)
    (rest,) = result.points
    assert rest.computed and not rest.proven and rest.confidence is None
    labels = result.plot().get_legend_handles_labels()[1]
    assert "99%" not in f"{result}{rest}{labels}"


def test_a_pure_rotation_is_undecided_without_a_warning():
    J = np.array([[0.0, 1], [-1, 0]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert stability(J, np.array([J] * 32), 0) is UNDECIDED


@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize("truncate", ["trace", "increment"])
def test_sampled_truncation_where_lambda_is_above_0(truncate, psi):
    paths, K = Paths(0, lambda_=0.6), 1
    (rest,) = etd.truncation(paths.problem, truncate, K, psi, budget=2e6).points
    error = np.linalg.norm(rest.point - paths.rest(truncate, K, psi))
    assert not rest.computed and error <= rest.margin < rest.bias / 2
    if truncate == "trace":
        for found, true in zip((rest.C_K, rest.b_K), paths.matrices(K, psi), strict=True):
            assert (np.abs(found.mean - true) <= found.margins()).all()
            assert found.margin() < 0.02 * np.linalg.norm(true)


def test_a_pull_that_underflows_is_at_rest():
    ode = Ode(np.array([[-1.0]]), np.array([1e-310]), 2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert abs(end_of_path(ode, np.array([1e-300]))[0]) < 1e-290


def test_increments_that_vanish_at_the_solution_rest_there():
    """An ODE solver on the geometric law of F cycles at K = 70,000, and ends at θ* at 80,000."""
    cycling, slow, far = etd.truncation(etd.load("baird"), "increment", [7e4, 1e5, 1e40]).points
    assert cycling.point is None and cycling.is_within(0.29) is UNDECIDED
    for rest in slow, far:
        assert rest.proven and rest.equilibrium.stable and rest.bias <= rest.margin < 1e-9


@pytest.mark.parametrize(("rewards", "vanish"), [([1, 2], True), ([1, 3], False)])
def test_whether_every_td_error_is_0_is_decided_exactly(rewards, vanish):
    """Two states take turns. The rewards (1, 2) have the values (8/3, 10/3), which φ can fit."""
    same = {"target": [1], "behavior": [1], "features": [[4], [5]], "gamma": "1/2"}
    problem = etd.Problem.from_arrays([[[0, 1]], [[1, 0]]], rewards, **same)
    assert errors_vanish(etd.analyze(problem)) is vanish


def test_increments_that_cancel_once_cut_lead_nowhere():
    """Increments are 1.6θ, and as often under −2.24θ. So h̄_K(θ₀) is 0 up to K = 1.6."""
    result = etd.truncation(etd.load("two-state"), "increment")
    assert result.least_K == 1.61
    assert all(x.computed and (x.point is None) == (x.variant.K <= 1.6) for x in result.points)
    assert "every K has one" in " ".join(str(result).split())


def test_a_path_that_misses_the_basin_does_not_prove_a_K_too_small():
    """With a behavior that favors the first state, the cut increments drive θ₀ = 1 from 0.

    They are 3.2θ with chance 3/16, and under −7.3θ with chance 1/16. So h̄_K(1) < 0 needs K > 9.6.
    But near 0 next to nothing is cut, and it is a stable rest point at every K.
    """
    result = etd.truncation(etd.load("two-state").replace(behavior=[0.75, 0.25]), "increment")
    assert 9.6 < 0.99 * result.least_K <= result.too_small_K and result.proven_Ks[1] == math.inf
    assert not result.least_K_is_proven and "From θ₀" in str(result)


def test_the_bias_on_a_tilted_flat_is_that_of_the_start():
    """Only θ₁ moves, and it bootstraps from θ₂, which stays at 6. The weights are min(iφ, √2·K)."""
    P, Phi = np.array([[2, 4, 4], [5, 3, 2], [3, 3, 4]]) / 10, np.array([[1, 0], [3, 0], [0, 1]])
    same = {"target": [1], "behavior": [1], "gamma": 0.5, "interest": [1, 4, 0], "theta0": [0, 6]}
    problem = etd.Problem.from_arrays(P[:, None], [1, 2, 0], features=Phi, **same)
    (rest,) = etd.truncation(problem, K=5, radius=20, beta=0).points
    weights, slopes = np.array([1, 5 * math.sqrt(2), 0]), P @ Phi / 2 - Phi  # d is uniform.
    first = -weights @ (6 * slopes[:, 1] + [1, 2, 0]) / (weights @ slopes[:, 0])
    assert np.linalg.norm(rest.point - [first, 6]) <= rest.margin < 1e-6


def test_reach_has_the_least_K_of_truncation():
    """The problem of `test_a_failure_between_two_round_K_is_found`, and one with a rounded δ."""
    same = {"target": [1], "behavior": [1], "features": [[1]] * 3, "gamma": 0}
    bumpy = etd.Problem.from_arrays(
        [[[1 / 3] * 3]] * 3, [15, -23, 8], interest=[22, 30, 45], **same
    )
    for problem, radius, least in (bumpy, 10, 39.3), (PAYING, 50, None):
        analysis = etd.analyze(problem)
        found = reach(Experiment(analysis), analysis.limit_set(radius))
        assert (least or etd.truncation(problem, radius=radius).least_K) == found.K


def test_wide_bounds_at_a_huge_K_do_not_raise_the_least():
    """These features span all values, so C_K is stable from K = 4, however near to singular."""
    result = etd.truncation(nearly_dependent(1e-3))
    assert 4 < result.least_K < 4.1 and not result.least_K_is_proven


def test_the_bias_of_a_flat_beside_a_limit_on_the_sphere_is_that_of_the_start():
    """θ₁ is the mean of (0, 4) under the weights (1, 3) cut to √2·K. Only the ball moves θ₂.

    The whole mean, 3, does not fit, so the limit is (2.5, 0). At K = 1/2, θ₁ is 2 and θ₂ stays 1.
    """
    same = {"target": [1], "behavior": [1], "features": [[1, 0]] * 2, "gamma": 0, "theta0": [0, 1]}
    problem = etd.Problem.from_arrays([[[0.5, 0.5]]] * 2, [0, 4], interest=[1, 3], **same)
    (rest,) = etd.truncation(problem, K=0.5, radius=2.5).points
    assert rest.bias == pytest.approx(math.hypot(0.5, 1))
