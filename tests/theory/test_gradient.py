"""The gradient methods' mean ODE against sums over paths, and its verdicts against runs."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import etdtheory as etd
from tests.gradient import METHODS, literal_steps
from tests.random_problems import random_problem
from tests.simulator.episodic import corridor


def summed_mean(problem, name, eta, interest):
    """[A a], from the literal step at each transition and the traces' means in each state.

    A step is linear in the traces, and given its state it is independent of them.
    """
    keys = "P", "R", "target", "behavior", "features", "gamma", "lambda", "interest"
    P, R, pi, mu, Phi, gamma, lambda_, i = map(problem.array, keys)
    i, (N, n) = i if interest else np.ones_like(i), Phi.shape
    chains = [np.einsum("sa,sat->st", policy, P) for policy in (mu, pi)]
    d = np.linalg.matrix_power((np.eye(N) + chains[0]) / 2, 4096)[0]
    plain, e = traces = np.zeros((2, N, n))
    for _ in range(300):
        for trace, chain in zip(traces, chains, strict=True):
            trace[:] = (gamma * lambda_)[:, None] * (chain.T @ trace) + (d * i)[:, None] * Phi

    def mean(x):
        total = np.zeros(2 * n)
        for s, a, t in zip(*np.nonzero(P * mu[:, :, None]), strict=True):
            if s != problem.end:
                z, reward = pi[s, a] / mu[s, a] * e[s] / d[s], R[s, a, t] if R.ndim > 2 else R[s, a]
                step = z, plain[s] / d[s], Phi[s], i[s], reward, Phi[t], gamma[t], lambda_[t]
                of_theta, of_h = literal_steps(name, x[:n], x[n:], *step)
                total += d[s] * mu[s, a] * P[s, a, t] * np.r_[of_theta, eta * of_h]
        return total

    a = mean(np.zeros(2 * n))
    return np.array([mean(x) - a for x in np.eye(2 * n)]).T, a


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("interest", [False, True])
def test_the_mean_ode_is_the_mean_of_the_literal_step(name, interest):
    for problem in random_problem(0), random_problem(1, sparse=True, features=3), corridor(2):
        A, a = summed_mean(problem, name, 0.25, interest)
        for arithmetic in "exact", "float":
            text = f"{name}(eta=1/4, interest={interest})"
            found = etd.analyze(problem, text, arithmetic=arithmetic)
            assert_allclose(found.A, A, atol=1e-10)
            assert_allclose(found.a, a, atol=1e-10)


def flow(found, time):
    """θ at this time on the mean path from θ₀, by the matrix exponential."""
    n = found.problem.n_features
    whole = np.block([[found.A, found.a[:, None]], [np.zeros(2 * n + 1)]])
    return (expm(time * whole) @ np.r_[found.problem.array("theta0"), np.zeros(n), 1])[:n]


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_limits_and_witnesses_agree_with_the_eigenvalues(seed):
    n = [2, 4][seed % 2]  # Four features of three states are dependent.
    problem = random_problem(seed, 3, features=n, sparse=True, gamma=0.99, theta0=[1] * n)
    for name in "tdc", "tdrc", "gtd2", "htd":
        text = f"{name}(eta=1/64, interest={seed % 3 == 0})"
        exact, rough = (etd.analyze(problem, text, arithmetic=x) for x in ("exact", "float"))
        rates = exact.eigenvalues.real
        assert exact.settles == (rates.max() < 1e-12) and rough.settles in (exact.settles, None)
        assert exact.stable == (rates.max() < -1e-12) and (exact.witness is None) == exact.stable
        if exact.settles:
            slowest = -rates[rates < -1e-12].max(initial=-1)
            assert_allclose(exact.limit, flow(exact, 30 / slowest), atol=1e-5)
        if mode := exact.witness:
            turned = exact.A @ mode.direction - mode.eigenvalue.real * mode.direction
            twice = exact.A @ turned - mode.eigenvalue.real * turned
            assert_allclose(twice, -(mode.eigenvalue.imag**2) * mode.direction, atol=1e-9)


def chain(gamma, reward=0, size=1):
    """θ → 2θ: d = (1/2, 1/2), so G = 5/2, C = 3γ − 5/2 and C° = 9γ/4 − 5/2, each times size²."""
    return etd.Problem.from_arrays(
        P=[[[1, 0], [0, 1]]] * 2, R=[[reward] * 2] * 2, target=[0, 1], behavior=[0.5, 0.5],
        gamma=gamma, features=[[size], [2 * size]], theta0=[1],
    )  # fmt: skip


@pytest.mark.parametrize(("name", "least"), [("tdc", Fraction(2, 25)), ("htd", Fraction(8, 19))])
def test_the_least_stable_eta_is_that_derived_by_hand_and_runs_agree(name, least):
    """With one feature the determinant is ηC², and the trace is C − ηG or C + ηC°."""
    problem = chain(0.9)
    on_the_edge = etd.analyze(problem, f"{name}(eta={least})")
    assert (on_the_edge.stable, on_the_edge.witness.kind) == (False, "lingers")
    assert etd.analyze(problem, f"{name}(eta={least})", arithmetic="float").stable is None
    assert etd.analyze(problem, f"{name}(eta={least + Fraction(1, 10**20)})").stable
    for eta, stable in (least / 2, False), (least * 2, True):
        found = etd.analyze(problem, text := f"{name}(eta={eta})")
        assert found.stable is stable and ("is not stable" in str(found)[:80]) is not stable
        runs = etd.simulate(problem, algorithm=text, stepsize=0.001, steps=200_000, runs=4)
        assert (np.abs(runs.final) < 0.1).all() if stable else (np.abs(runs.final) > 10).all()


def test_tdrc_is_unstable_for_every_eta_while_c_is_between_0_and_1():
    """The determinant is ηC(C − 1), and C is 1/5 or, with features three times as large, 9/5."""
    assert etd.analyze(chain(0.9, size=3), "tdrc").stable
    found = etd.analyze(chain(0.9), "tdrc(eta=1000)")
    assert (found.settles, found.witness.kind, found.limit) == (False, "grows", None)


def test_a_singular_c_leaves_gtd2_at_rest_and_tdrc_adrift():
    """At γ = 5/6, C is 0, and b = 3/2. TDC's θ then moves by h/η, and h tends to b/G = 3/5."""
    problem = chain("5/6", reward=1)
    for name, limit in ("gtd2", 1), ("tdc(eta=2)", 1.3):
        found = etd.analyze(problem, name)
        assert (found.theta, found.stable, found.settles) == (None, False, True)
        assert_allclose(found.limit, [limit])
        assert str(found).startswith("Cθ + b = 0 has no solution, but")
    assert etd.analyze(problem, "tdrc").witness.kind == "drifts"
    assert etd.analyze(problem, "tdc", arithmetic="float").settles is None
    assert "depends on its start" in str(etd.analyze(chain("5/6"), "tdrc"))[:80]


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
@pytest.mark.parametrize("name", METHODS)
def test_on_bairds_problem_the_part_of_the_start_that_changes_no_value_stays(name, arithmetic):
    problem, idle = etd.load("baird"), np.array([1, 1, 1, 1, 1, 1, 4, -2])
    found = etd.analyze(problem, f"{name}(eta=32)", arithmetic=arithmetic)
    assert (found.stable, found.stable_on_span, found.settles) == (False, True, True)
    assert_allclose(found.limit, idle * (idle @ problem.array("theta0")) / 26, atol=1e-12)


@pytest.mark.parametrize("name", METHODS)
def test_runs_with_episodes_follow_the_mean_path(name):
    problem, text = corridor(2), f"{name}(eta=2)"
    runs = etd.simulate(problem, algorithm=text, stepsize=1e-4, steps=30_000, record=4, runs=32)
    path = etd.analyze(problem, text).mean_path(problem.array("theta0"), runs.times)
    errors = runs.theta.std(axis=0) / np.sqrt(32)
    assert (np.abs(runs.theta.mean(axis=0) - path) <= 4 * errors + 1e-12).all()
    assert np.abs(path[-1] - path[0]).max() > 20 * errors.max()


@pytest.mark.parametrize("name", METHODS)
def test_floats_decide_tiny_features(name):
    problem = random_problem(0, off_policy=0)  # On policy, C is negative definite.
    problem = problem.replace(features=problem.array("features") / 2**40)
    assert etd.analyze(problem, name, arithmetic="float").stable


def test_nothing_is_claimed_without_coverage():
    found = etd.analyze(random_problem(0, behavior=[1, 0]), "tdc")
    assert (found.stable, found.settles, found.A, found.limit) == (None,) * 4
    assert str(found).startswith("Assumption 2.1 fails")
