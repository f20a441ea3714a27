"""The proven mean ODE of the truncated variants, against the law of F written out atom by atom."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import brentq

import etdtheory as etd
from etdtheory.algebra.ball import Ball
from etdtheory.answer import NO, UNDECIDED
from etdtheory.comparison.truncation.point import RestPoint
from etdtheory.theory.truncation.capped import capped_means
from etdtheory.theory.truncation.field import truncated_field
from etdtheory.theory.truncation.gap import gap, largest_length
from tests.random_problems import random_arrays

STEPS = [
    {"from": state, "action": action, "to": to, "reward": int(state == to == "second")}
    for state in ("first", "second")
    for action, to in (("left", "first"), ("right", "second"))
]
PAYING = etd.load("two-state").replace(transitions=STEPS)


def geometric(cap, gain=Fraction(9, 5), chance=Fraction(1, 2)):
    """E[min(F, cap)] in the target's own state, where F = 1 + gain + … + gainᵏ with chanceᵏ⁺¹."""
    F, left, total = 1 + gain, chance, Fraction(0)
    while cap > F:
        total, left, F = total + left * (1 - chance) * F, left * chance, 1 + gain * F
    return total + left * cap


def mixed(seed):
    """Gains on both sides of 1, a state without interest, and a γ that lets the past be cut off."""
    arrays = random_arrays(seed, 3, 2, 2) | {"gamma": Fraction(1, 4), "lambda_": 0}
    arrays["P"] = np.eye(3, dtype=int)[[[1, 2], [2, 0], [0, 1]]]
    arrays |= {"behavior": np.array([0.1, 0.9]), "interest": np.array([2, 0, 0.3])}
    return etd.Problem.from_arrays(**arrays), arrays


def atoms(problem, depth=15):
    """States, values of F and their chances. They lack a share 4^−depth of the mean."""
    P, pi, mu, i = map(problem.array, ("P", "target", "behavior", "interest"))
    states, F, chance = np.arange(3), i, etd.analyze(problem).stationary
    for _ in range(depth):
        there = P.argmax(axis=2)[states]
        F, chance = (pi / mu)[states] * F[:, None] / 4 + i[there], chance[:, None] * mu[states]
        states, F, chance = there.ravel(), F.ravel(), chance.ravel()
    return states, F, chance


def literal_update(problem, arrays, law, x, truncate, K, psi):
    (states, F, chance), Phi = law, problem.array("features")
    pi, mu, P = map(problem.array, ("target", "behavior", "P"))
    cut, total = etd.simulator.Variant(truncate, K, psi).psi_K, 0
    for action in range(2):
        there = P.argmax(axis=2)[states, action]
        delta = (
            arrays["R"].astype(float)[states, action, there] + (Phi[there] / 4 - Phi[states]) @ x
        )
        e, z = F[:, None] * Phi[states], ((pi / mu)[states, action] * delta)[:, None]
        total += chance * mu[states, action] @ (cut(e) * z if truncate == "trace" else cut(e * z))
    return total


@pytest.mark.parametrize(
    ("K", "C", "point"),
    [(10, -0.38, 10.263158), (1e3, -2.026748, 5.986803), (1e12, -3.366409, 5.594105)],
)
def test_two_states(K, C, point):
    (rest,) = etd.truncation(PAYING, K=K, radius=50).points
    exact = Fraction(2, 5) - Fraction(2, 5) * geometric(Fraction(K) / 2)
    assert rest.proven and rest.stable_on_span and rest.covariance is None
    assert abs(Fraction(rest.C_K.mean.item()) - exact) <= rest.C_K.margins().item() < 1e-9
    assert (rest.C_K.mean.item(), rest.point.item()) == pytest.approx((C, point), abs=1e-6)


def test_baird():
    Ks = [12_000, 49_792, 49_793, 8.47e19, 8.48e19, 1e300]
    points = etd.truncation(etd.load("baird"), K=Ks).points
    assert all(point.proven for point in points)
    assert [point.stable_on_span for point in points] == [False] * 2 + [True] * 4
    assert [point.definite_on_span for point in points] == [False] * 4 + [True] * 2
    rates = np.linalg.eigvals(points[0].C_K.mean)
    assert max(rates, key=lambda z: (z.real, z.imag)) == pytest.approx(0.0146 + 0.4214j, abs=1e-4)
    assert etd.truncation(etd.load("baird")).least_K == 49_800


@pytest.mark.parametrize("level", [7.93, 1e9, 1e100, 3e299])
def test_the_bounds_hold_far_out(level):
    low, high = capped_means(etd.analyze(etd.load("baird"))).bounds(np.r_[6], np.r_[level])
    assert low[0] <= geometric(Fraction(level), Fraction(693, 100), Fraction(1, 7)) <= high[0]
    assert high[0] - low[0] < 1e-3 * high[0]  # They are widest at a kink, such as 7.93.


@pytest.mark.parametrize("seed", range(3))
def test_the_bounds_hold_where_gains_shrink_too(seed):
    problem, _ = mixed(seed)
    (states, F, chance), means = atoms(problem), capped_means(etd.analyze(problem))
    levels = np.geomspace(1e-3, 1e4, 30)
    for state in range(3):
        here, at = states == state, np.full(30, state)
        true = (chance[here] * np.minimum(F[here], levels[:, None])).sum(axis=1)
        low, high = means.bounds(at, levels)
        assert (low <= true + 1e-8).all() and (true <= high).all()
        assert (high - low <= 2e-3 * high).all()
        whole = means.uncapped(at, levels, levels)
        true = chance[here] * F[here] @ (F[here, None] <= levels)
        assert (np.abs(whole.mid - true) <= whole.rad + 1e-8).all()


@pytest.mark.parametrize("truncate", ["trace", "increment"])
@pytest.mark.parametrize("psi", ["scale", "clip"])
@pytest.mark.parametrize("radius", [0.1, 20])
def test_the_rest_point_and_the_gap(truncate, psi, radius):
    problem, arrays = mixed(1)
    law, analysis = atoms(problem, 13), etd.analyze(problem)
    (rest,) = etd.truncation(problem, truncate, 3, psi, radius=radius).points

    def field(x):
        return literal_update(problem, arrays, law, x, truncate, 3, psi)

    def around(angle):
        return radius * np.r_[np.cos(angle), np.sin(angle)]

    true = rest.point
    if rest.equilibrium.on_boundary:
        angle = np.arctan2(*true[::-1])
        turn = brentq(lambda a: field(around(a)) @ around(a + np.pi / 2), angle - 0.1, angle + 0.1)
        true = around(turn)
    else:
        for _ in range(4):
            slope = [(field(true + 1e-6 * e) - field(true)) / 1e-6 for e in np.eye(2)]
            true = true - np.linalg.solve(np.transpose(slope), field(true))
    assert rest.proven and rest.equilibrium.stable
    assert rest.equilibrium.on_boundary == (radius < 1)
    assert np.linalg.norm(rest.point - true) - 1e-6 <= rest.margin < 1e-2 * np.linalg.norm(true)
    sphere = map(around, np.linspace(0, 2 * np.pi, 40))
    worst = max(np.linalg.norm(field(x) - analysis.C @ x - analysis.b) for x in sphere)
    assert worst <= rest.gap < worst * (1.01 if truncate == "trace" else 4)


def test_the_gap_of_an_increment_allows_for_noisy_rewards():
    # With θ = 0 and |R| above K, the increments 1 + 100·Z lose nearly all of their mean, 1.
    step = {"from": "s", "action": "a", "to": "s", "reward": 1, "reward_sd": 100}
    keys = {"target": "uniform", "behavior": "uniform", "features": [1], "gamma": 0}
    analysis = etd.analyze(etd.Problem.from_keys({"transitions": [step], **keys}))
    field = truncated_field(analysis, "increment")
    assert gap(field, 2, 1e-9) > 0.98 and gap(field, 1e9, 1e-9) < 1e-3


def test_the_largest_length_is_sharp():
    # |(3x, y + 2)|² = 9 − 8y² + 4y + 4 on the circle, which is most at y = 1/4.
    found = largest_length(Ball.of(np.diag([3.0, 1])), Ball.of([0, 2.0]))
    assert 13.5**0.5 <= found < 13.5**0.5 * (1 + 1e-6)


def test_the_K_of_the_lemma():
    # In a ball of radius r, the gap is (0.4r + 2) times what E[F; second] = 9.5 loses, and c = 3.4.
    lemma = etd.truncation(PAYING, K=10, delta=0.1, radius=10).lemma
    gaps = [6 * (9.5 - geometric(Fraction(K) / 2)) for K in (lemma.K, 0.98 * lemma.K)]
    assert lemma.proven and gaps[0] <= 0.34 < gaps[1]
    twins = PAYING.replace(features=[[1, 2], [2, 4]], theta0=[0, 0])
    assert etd.truncation(twins, K=10).lemma and not etd.truncation(twins, K=10, psi="clip").lemma
    beyond = etd.truncation(etd.load("baird"), K=10).lemma
    assert beyond.K is None and not beyond.proven and beyond.log10_K > 300


def test_what_is_not_covered_is_sampled_and_says_so():
    for more in ({"algorithm": "etd(window=3)"}, {}):
        problem = PAYING if more else PAYING.replace(lambda_=0.5)
        (rest,) = etd.truncation(problem, K=20, radius=50, budget=2e5, **more).points
        assert not rest.proven and rest.confidence == 0.99 and rest.C_K.standard_error > 0


@pytest.mark.parametrize("truncate", ["trace", "increment"])
def test_the_sampled_gap_bounds_the_proven_one(truncate):
    """So small a λ changes nothing but the route."""
    proven, sampled = (
        etd.truncation(PAYING.replace(lambda_=lambda_), truncate, 100, radius=10, budget=4e5)
        for lambda_ in (0, 1e-9)
    )
    assert (
        0.99 < sampled.points[0].gap / proven.points[0].gap < (1.1 if truncate == "trace" else 30)
    )
    assert not sampled.lemma.proven and sampled.lemma.K >= 0.9 * proven.lemma.K


def test_a_bias_from_a_limit_set_found_numerically_is_not_proven():
    result = etd.truncation(etd.load("baird"), K=10, algorithm="td")
    assert result.points[0].proven and not result.limit.proven and not result.proven
    assert "the biases are estimates" in " ".join(str(result).split())


def test_an_unstable_C_K_does_not_rule_out_a_point_on_a_sphere_nearby():
    limit = etd.analyze(PAYING).limit_set(6)  # θ* is 95/17, which is 0.41 from the sphere.
    rest = RestPoint(limit, etd.simulator.Variant("trace", 1, "scale"), is_stable=NO)
    assert rest.is_within(0.4) is NO and rest.is_within(0.5) is UNDECIDED


def test_a_level_is_enclosed_where_K_over_a_feature_overflows():
    field = truncated_field(etd.analyze(PAYING.replace(features=[[1e-10], [2e-10]])), "increment")
    least, _ = field.levels(1e300, Ball.of(np.full(len(field.states), 1e20)))
    assert (least <= 1e290).all()
