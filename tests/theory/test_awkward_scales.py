"""Estimates and defaults where the numbers are far apart in size, or cancel."""

from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.errors import NoAnswer
from etdtheory.theory.variance.spread import NoiseSource
from etdtheory.theory.variance.update_noise import Updates
from tests.random_problems import random_arrays, random_problem

TEN = Fraction(10)
ONE_ACTION = {"target": [1], "behavior": [1]}


def mixed(matrix):
    """One problem, with its features in another basis of the same span."""
    features = random_arrays(3, 6, features=3)["features"] @ np.array(matrix, dtype=object)
    return random_problem(3, 6, features=3).replace(features=features)


@pytest.mark.parametrize(
    "matrix",
    [
        np.diag([TEN**-30, 1, 1]),
        np.diag([TEN**8, 1, TEN**-8]),
        np.diag([TEN**-160] * 3),
        [[1, 0, 1], [0, 1, 0], [0, 0, TEN**-9]],
        [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0]],
    ],
)
def test_errors_and_their_amplification_depend_on_the_span_alone(matrix):
    plain = etd.analyze(mixed(np.eye(3, dtype=int)))
    root = np.sqrt(plain.emphasis)[:, None]
    Phi = plain.problem.features.floats.toarray()
    Q = Phi @ np.linalg.solve(-plain.C, (Phi * root**2).T @ (np.eye(6) - plain.P_lambda))

    found = etd.analyze(mixed(matrix), arithmetic="exact")
    assert found.amplification == pytest.approx(np.linalg.norm(root * Q / root.T, 2), rel=1e-5)
    assert vars(found.errors) == pytest.approx(vars(plain.errors), rel=1e-5)


def test_no_amplification_is_given_where_rounding_hides_the_span():
    found = etd.analyze(mixed([[1, 0, 1], [0, 1, 0], [0, 0, TEN**-20]]))
    assert found.amplification is None


def test_no_errors_are_given_against_a_v_that_rounding_has_lost():
    # The rewards cancel around the cycle, so v is near (1/2, −1/2), and floats make it 0.
    P, gamma = [[[0, 1]], [[1, 0]]], 1 - TEN**-18
    problem = etd.Problem.from_arrays(P, [1, -1], **ONE_ACTION, features=[[1], [2]], gamma=gamma)
    assert etd.analyze(problem).values == pytest.approx([0.5, -0.5])
    found = etd.analyze(problem, algorithm="td", arithmetic="float")
    assert found.theta is not None and found.errors is None
    assert "v is unreliable" in str(found)


def one_state(reward, feature):
    return etd.Problem.from_arrays([[[1]]], reward, **ONE_ACTION, features=[[feature]], gamma=0)


def test_the_default_radius_is_never_refused_as_bad_input():
    assert etd.analyze(one_state(TEN**-160, 1)).limit_set().point == pytest.approx([1e-160], abs=0)
    with pytest.raises(NoAnswer, match="needs a radius above"):
        etd.analyze(one_state(TEN**90, TEN**-90)).limit_set()


def test_a_c_that_underflows_gives_a_reason_and_no_covariance():
    found = etd.noise(one_state(TEN**-160, TEN**-160))
    assert found.slowest_time is None and found.covariance is None
    assert "too small" in found.reason


@pytest.mark.parametrize("seed", range(8))
def test_rounding_makes_no_variance_negative(seed):
    # On a deterministic cycle the updates repeat, so their long-run covariance is 0.
    P = np.roll(np.eye(5, dtype=int), 1, axis=1)[:, None]
    arrays = random_arrays(seed, 5, actions=1) | {"P": P}
    found = etd.noise(etd.Problem.from_arrays(**arrays), arithmetic="float")
    assert np.abs(found.V).max() <= found.V_error
    for matrix in (found.V, found.covariance, found.averaged_covariance):
        assert np.diag(matrix).min() >= 0


@pytest.mark.parametrize("reward_axes", [1, 2, 3])
def test_V_is_the_same_in_pieces_and_by_either_route(reward_axes, monkeypatch):
    rewards = random_arrays(1, 6)["R"][(..., *[0] * (3 - reward_axes))]
    problem = random_problem(1, 6, off_policy=0.3, R=rewards)
    analysis = etd.analyze(problem)
    exact = Updates(NoiseSource(analysis)._routes[1], analysis.array("theta")).covariance()
    monkeypatch.setattr("etdtheory.theory.variance.td_errors._CACHED_OUTCOMES", 17)
    found = etd.noise(problem)
    assert np.abs(found.V - exact.floats()).max() <= found.V_error < 1e-9 * found.V.max()


@pytest.mark.parametrize("spread", [1, 10**7])
def test_squared_errors_are_expanded_only_where_they_do_not_cancel(spread, monkeypatch):
    # States come in pairs of equal value, far from the next pair's, and a step stays in its pair.
    values, steps = np.repeat([0, spread, 2 * spread], 2), np.kron(np.eye(3), np.ones((2, 2)))
    chances = (steps / 2).astype(object)
    for state in 1, 3, 5:  # Rare steps join the pairs.
        chances[state, state] = Fraction(1, 2) - Fraction(1, 10**30)
        chances[state, (state + 1) % 6] = Fraction(1, 10**30)
    records = [
        {"from": f"{s}", "action": "a", "to": f"{t}", "p": chances[s, t], "reward_sd": 2}
        | {"reward": values[s] / 2 + (-1) ** s}
        for s, t in zip(*chances.nonzero(), strict=True)
    ]
    problem = etd.Problem.from_keys(
        {
            "transitions": records,
            "features": steps[:, ::2],
            "gamma": 0.5,
            "target": [1],
            "behavior": [1],
        }
    )

    def updates(arithmetic):
        analysis = etd.analyze(problem, arithmetic=arithmetic)
        theta = analysis.model.arithmetic.constant(values[::2])
        return Updates(NoiseSource(analysis)._routes[1], theta).errors

    exact = updates("exact")._summed_squares()
    monkeypatch.setattr("etdtheory.theory.variance.td_errors._CACHED_OUTCOMES", 5)
    found = updates("float")._expanded_squares()
    assert (found is None) == (spread > 1)
    if found is not None:
        assert (np.abs(found.mid - exact.floats()) <= found.rad).all()
        assert found.mid == pytest.approx(5)  # The reward is off by 1, and has the variance 4.
