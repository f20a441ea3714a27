"""Trace verdicts against published figures, hand derivations and dense eigenvalues."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import etdtheory as etd
from tests.random_problems import random_arrays

ARITHMETICS = ["exact", "float"]
TINY = Fraction(1, 10**30)


def traces(problem, **options):
    return etd.analyze(problem, **options).traces


def ring(gamma, target="1/2", **changes):
    """`on` moves round a ring, and `off` to state 0. The behavior takes each half of the time."""
    size = len(gamma)
    P = np.zeros((size, 2, size), dtype=int)
    P[np.arange(size), 0, (np.arange(size) + 1) % size] = P[:, 1, 0] = 1
    policy = [Fraction(target), 1 - Fraction(target)]
    arrays = {"target": policy, "behavior": [0.5, 0.5], "features": [[1]] * size, "gamma": gamma}
    return etd.Problem.from_arrays(P, 1, **arrays | changes)


def dense_W(arrays, power, decay):
    P, target, behavior = (arrays[key].astype(float) for key in ("P", "target", "behavior"))
    return np.einsum("sa,sat->st", behavior * (target / behavior) ** power, P) * decay**power


def radius(W):
    return np.abs(np.linalg.eigvals(W)).max()


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_two_state(arithmetic):
    found = traces(etd.load("two-state"), arithmetic=arithmetic)
    F = found.follow_on
    # Sutton, Mahmood and White (arXiv 1503.04269) give 1.62 and m = (1/2, 19/2).
    assert F.spectral_radius == pytest.approx(1.62)
    assert F.mean == pytest.approx(10)
    # By hand: W_p has the one loop ½·1.8ᵖ.
    assert F.tail_index == pytest.approx(math.log(2) / math.log(1.8), rel=1e-9)
    assert (F.cycle.states, F.cycle.actions, F.cycle.product) == (("second",), ("right",), 1.8)
    assert (F.finite_variance, F.bounded, F.second_moment) == (False, False, None)
    assert (found.eligibility.finite_variance, found.eligibility.bounded) == (False, False)


def test_baird():
    F = traces(etd.load("baird")).follow_on
    # By hand: the one loop is (1/7)·(7·0.99)ᵖ.
    assert F.spectral_radius == pytest.approx(6.8607)
    assert F.tail_index == pytest.approx(math.log(7) / math.log(6.93), rel=1e-9)
    assert (F.cycle.actions, F.finite_variance) == (("solid",), False)


def test_moments_by_hand():
    # F ← βρF + 1 with ρ = 0 or 2, so E[F] = 1/(1 − β) and E[F²] = (2βE[F] + 1)/(1 − 2β²).
    F = traces(etd.load("two-state"), beta=0.5).follow_on
    assert (F.mean, F.second_moment) == (2, 6)


@pytest.mark.parametrize(
    ("beta", "finite"), [("0.70710678118654752440", True), ("0.70710678118654752441", False)]
)
def test_variance_is_decided_beyond_rounding(beta, finite):
    # 1/√2 = 0.707106781186547524400844…
    problem = etd.load("two-state")
    assert traces(problem, beta=beta).finite_variance is finite
    assert traces(problem, beta=beta, arithmetic="float").finite_variance in (finite, None)


def test_a_radius_of_exactly_one_is_infinite_variance():
    # ρ = 4 with chance 1/4, and γ = 1/2.
    F = traces(etd.load("two-state").replace(behavior=[0.75, 0.25], gamma=0.5)).follow_on
    assert F.finite_variance is False
    assert F.tail_index == pytest.approx(2)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize(
    ("excess", "bounded", "grows"), [(-TINY, True, None), (0, False, False), (TINY, False, True)]
)
def test_a_cycle_whose_product_is_about_one(excess, bounded, grows, arithmetic):
    problem = ring([Fraction(5, 12) + excess, "3/5", "1/2"], target=1)
    F = traces(problem, arithmetic=arithmetic).follow_on
    assert F.bounded is bounded
    assert (F.cycle and F.cycle.grows) is grows
    assert grows or F.tail_index == math.inf


def test_a_level_cycle_needs_a_state_of_interest():
    problem = etd.load("two-state").replace(gamma=0.5)
    assert traces(problem).follow_on.bounded is False
    assert traces(problem.replace(interest=[1, 0])).follow_on.bounded is True


def test_a_cycle_that_no_interest_reaches_does_not_count():
    chains = {"P": [[[1, 0], [0, 1]]] * 2, "R": 0, "behavior": [0.5, 0.5], "features": [[1], [1]]}
    problem = etd.Problem.from_arrays(**chains, target=[[1, 0], [0, 1]], gamma=[0.25, 0.9])
    assert traces(problem).finite_variance is False
    assert traces(problem.replace(interest=[1, 0])).follow_on.bounded is True


def test_a_very_large_tail_index():
    # One cycle, with chance 1/8 and product 1.0008.
    F = traces(ring([0.1251, 1, 1], target=1)).follow_on
    assert F.tail_index == pytest.approx(math.log(8) / math.log(1.0008), rel=1e-8)


@pytest.mark.parametrize(
    ("lambda_", "finite", "bounded"), [(0.5, True, True), (0.7, True, False), (0.8, False, False)]
)
def test_td_has_a_constant_follow_on_trace_and_its_own_gains(lambda_, finite, bounded):
    # The gain is 1.8λ, with chance ½.
    found = traces(etd.load("two-state").replace(lambda_=lambda_), algorithm="td")
    assert (found.follow_on.bounded, found.follow_on.second_moment) == (True, 1)
    assert (found.eligibility.finite_variance, found.eligibility.bounded) == (finite, bounded)
    assert found.finite_variance is finite


def test_terms_that_cancel_are_not_called_infinite():
    # In `second`, e = 1.8·e − 0.8 = 1 for ever, and in `first` e = 1.
    problem = etd.load("two-state").replace(lambda_=1, features=[[1], [-0.8]])
    e = traces(problem, algorithm="td").eligibility
    assert (e.own.finite_variance, e.finite_variance, e.bounded) == (False, None, None)
    e = traces(problem.replace(features=[[1], [-0.7]]), algorithm="td").eligibility
    assert (e.finite_variance, e.bounded, e.cycle.states) == (False, False, ("second",))


def test_e_is_spared_where_the_features_are_zero():
    found = traces(etd.load("two-state").replace(features=[[1], [0]]))
    assert found.finite_variance is False
    assert (found.eligibility.finite_variance, found.eligibility.bounded) == (True, True)


@pytest.mark.parametrize("seed", range(40))
def test_random_problems_against_eigenvalues_and_all_cycles(seed):
    arrays = random_arrays(seed, sparse=seed % 2 == 1)
    arrays["interest"] = arrays["interest"] + 1
    F = traces(etd.Problem.from_arrays(**arrays), arithmetic=ARITHMETICS[seed % 4 // 2]).follow_on
    gamma = arrays["gamma"].astype(float)
    assert F.spectral_radius == pytest.approx(radius(dense_W(arrays, 2, gamma)), abs=1e-9)
    assert F.finite_variance == (radius(dense_W(arrays, 2, gamma)) < 1)

    ratios = (arrays["target"] / arrays["behavior"])[:, :, None]
    gains = (ratios * (arrays["P"] > 0)).max(axis=1) * arrays["gamma"]
    cycles = nx.simple_cycles(nx.DiGraph(gains > 0))
    best = max((math.prod(gains[c, np.roll(c, -1)]) for c in cycles), default=0)
    assert F.bounded == (best < 1)
    if best > 1:
        assert radius(dense_W(arrays, F.tail_index, gamma)) == pytest.approx(1)
    if not F.bounded:
        states, actions = ([int(x) for x in names] for names in (F.cycle.states, F.cycle.actions))
        after = np.roll(states, -1)
        assert (arrays["P"][states, actions, after] > 0).all()
        assert F.cycle.product == float(
            math.prod(ratios[states, actions, 0] * arrays["gamma"][after])
        )


@pytest.mark.parametrize("kind", ["mixing", "episodic", "periodic", "lopsided"])
def test_a_dense_chain_against_eigenvalues(kind):
    # Power steps settle on the first two, and the last two need the route by transitions.
    rng, size = np.random.default_rng(0), 120
    P, gamma = rng.random((size, 3, size)), rng.uniform(0.8, 0.95, size)
    parity = np.arange(size) % 2
    if kind == "episodic":
        gamma[::7] = 0
    elif kind == "periodic":
        P *= (parity[:, None] != parity)[:, None]
    elif kind == "lopsided":
        P *= np.triu(np.ones((size, size)))[:, None]
        P[-1, :, 0], gamma[0] = 1, 0
    P /= P.sum(axis=2, keepdims=True)
    arrays = {"P": P, "target": rng.dirichlet([1] * 3, size), "behavior": np.full((size, 3), 1 / 3)}
    problem = etd.Problem.from_arrays(**arrays, R=1, gamma=gamma, features=np.ones((size, 1)))
    found = traces(problem, arithmetic="float")
    F = found.follow_on
    assert F.carry.is_dense
    assert F.spectral_radius == pytest.approx(radius(dense_W(arrays, 2, gamma)), rel=1e-9)
    assert radius(dense_W(arrays, F.tail_index, gamma)) == pytest.approx(1, rel=1e-8)
    if kappa := F.growth.least_mixing():
        mixed = arrays | {"behavior": (1 - kappa) / 3 + kappa * arrays["target"]}
        assert radius(dense_W(mixed, 2, gamma)) == pytest.approx(1, rel=1e-8)
    states, actions = ([int(x) for x in names] for names in (F.cycle.states, F.cycle.actions))
    after = np.roll(states, -1)
    assert (P[states, actions, after] > 0).all()
    gains = 3 * arrays["target"][states, actions] * gamma[after]
    assert 1 < F.cycle.product == pytest.approx(gains.prod())


def test_a_long_sparse_ring():
    # Only `on` has ρ > 0, so W_p is ½·(2γ)ᵖ times a permutation, and has no spectral gap.
    size = 5000
    on = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    problem = etd.Problem.from_arrays(
        [on, on.T], 1, layout="action-first", target=[1, 0], behavior=[0.5, 0.5],
        features=np.ones((size, 1)), gamma=0.6,
    )  # fmt: skip
    F = traces(problem).follow_on
    assert (F.finite_variance, F.bounded, len(F.cycle.states)) == (True, False, size)
    assert F.tail_index == pytest.approx(math.log(2) / math.log(1.2))
