"""The steps that a user's learner is fed, and what it hears when it breaks the protocol."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.simulator.own_learner import Feed, drive


def emphatic(steps, theta, stepsize):
    F = rho = e = 0
    for s in steps:
        F = s.gamma * rho * F + s.interest
        M = s.lambda_ * s.interest + (1 - s.lambda_) * F
        e, rho = s.gamma * s.lambda_ * rho * e + M * s.phi, s.pi / s.mu
        theta += stepsize * s.rho * (s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta) * e
        yield theta


@pytest.mark.parametrize("name", ["five-state", "random-walk", "baird"])
def test_a_right_learner_follows_the_simulator(name):
    problem = etd.load(name, lambda_=0.5)
    data = etd.sample(problem, steps=60, seed=3)
    ours = etd.replay(
        problem, data.states, data.actions, data.rewards, None, data.terminated, stepsize=0.01
    )
    theirs = list(drive(emphatic, Feed(data), problem.array("theta0"), 0.01))
    np.testing.assert_allclose(theirs, ours.theta[1:], atol=1e-12)


def test_the_steps_show_where_episodes_end():
    data = etd.sample(etd.load("random-walk"), steps=200)
    feed = Feed(data, np.ones((data.problem.end, 2)))
    assert data.terminated.any()
    assert [s.next_gamma == 0 for s in feed] == data.terminated.tolist()
    assert [not s.next_phi.any() for s in feed] == data.terminated.tolist()
    assert [s.gamma == 0 for s in feed] == [True, *data.terminated[:-1]]
    assert feed[-1].reward == data.rewards[-1]


def raises(steps, theta, stepsize):
    for t, s in enumerate(steps):
        yield theta if t < 3 else s.lam


def exits(steps, theta, stepsize):
    raise SystemExit(0)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (raises, r"AttributeError.*at step 3, in line \d+ of test_own_learner.py.*lambda_"),
        (exits, "raised SystemExit"),
        (lambda steps: steps, r"could not be called.*mine\(steps, theta, stepsize\)"),
        (lambda steps, theta, _: None, "returned nothing"),
        (lambda steps, theta, _: theta, "returned one ndarray"),
        (lambda steps, theta, _: [theta for _ in steps], "the same array for every step"),
        (lambda steps, theta, _: iter([theta]), "1 time for 10 steps"),
        (lambda steps, theta, _: iter(lambda: list(theta), None), "more than 10 times"),
        (lambda steps, theta, _: (theta[:, None] for _ in steps), r"\(3, 1\) at step 0.*\(3,\)"),
        (lambda steps, theta, _: ((theta, 1.0) for _ in steps), "a tuple at step 0"),
        (lambda steps, theta, _: (None for _ in steps), "yielded (None|nothing) at step 0"),
    ],
)
def test_a_broken_learner_gets_a_clear_message(learner, message):
    feed = Feed(etd.sample(etd.load("five-state"), steps=10))
    with pytest.raises(etd.ProblemError, match=message):
        list(drive(learner, feed, np.zeros(3), 0.1))
