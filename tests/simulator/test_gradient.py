"""Each gradient method against its recursion, written out from its definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from etdtheory.simulator import engine
from tests.gradient import METHODS, literal_steps
from tests.simulator.episodic import corridor
from tests.simulator.problems import with_layout

PROBLEMS = {"narrow": corridor(2), "dense": with_layout("dense"), "sparse": with_layout("sparse")}
# Each pair of a method and a layout is compiled apart, so not all are run.
CASES = [(name, "narrow") for name in METHODS]
CASES += [("htd", "dense"), ("htd", "sparse"), ("tdrc", "sparse"), ("proximal-gtd2", "sparse")]


def literal(problem, data, name, alpha, eta, interest=False, ends=None):
    Phi, gamma, lambda_, i = map(problem.array, ("features", "gamma", "lambda", "interest"))
    i = i if interest else np.ones_like(i)
    ends = data.terminated if ends is None else ends
    thetas, h, z, plain = [problem.array("theta0")], np.zeros(problem.n_features), 0, 0
    for t, (s, after) in enumerate(zip(data.states, data.states[1:], strict=False)):
        z = data.ratios[t] * (gamma[s] * lambda_[s] * z + i[s] * Phi[s])
        plain = gamma[s] * lambda_[s] * plain + i[s] * Phi[s]
        step = (
            z,
            plain,
            Phi[s],
            i[s],
            data.rewards[t],
            Phi[after],
            data.discounts[t],
            lambda_[after],
        )
        x, y = literal_steps(name, thetas[-1], h, *step)
        if name == "proximal-gtd2":
            x, y = literal_steps(name, thetas[-1] + alpha * x, h + eta * alpha * y, *step)
        thetas.append(thetas[-1] + alpha * x)
        h = h + eta * alpha * y
        if ends[t]:
            z = plain = 0
    return np.array(thetas)


@pytest.mark.parametrize(("name", "layout"), CASES)
def test_simulate_sweep_and_replay_follow_the_recursion(name, layout, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 50)
    for problem in [PROBLEMS[layout], *[corridor(200)] * (layout == "sparse")]:
        data = etd.sample(problem, 400, run=1)
        options = [(1, False), (0.25, False), (10, True)]
        texts = [f"{name}(eta={eta}, interest={used})" for eta, used in options]
        shared = {"stepsize": 0.002, "burn_in": 30}
        swept = etd.sweep(problem, algorithm=texts, steps=400, runs=2, **shared)
        for text, (eta, used), runs in zip(texts, options, swept, strict=True):
            expected = literal(problem, data, name, 0.002, eta, used)
            assert np.abs(expected[-1] - expected[0]).max() > 1e-5
            log = data.states, data.actions, data.rewards
            path = etd.replay(problem, *log, terminated=data.terminated, algorithm=text, **shared)
            assert_allclose(path.theta, expected, rtol=1e-9, atol=1e-13)
            assert_allclose(runs.average[1], expected[30:-1].mean(axis=0), rtol=1e-9, atol=1e-13)
            alone = etd.simulate(problem, algorithm=text, steps=400, runs=2, **shared)
            assert_array_equal(alone.theta, runs.theta)
            assert_array_equal(alone.final[1], path.theta[-1])


@pytest.mark.parametrize("rate", [0.5, 1, 1.25])
def test_sparse_tdrc_follows_the_recursion_however_fast_h_shrinks(rate):
    sparse = PROBLEMS["sparse"]
    problem = sparse.replace(features=sparse.array("features") / 16)
    data, eta = etd.sample(problem, 200), rate * 64
    runs = etd.simulate(problem, algorithm=f"tdrc(eta={eta})", stepsize=1 / 64, steps=200, runs=1)
    assert_allclose(runs.final[0], literal(problem, data, "tdrc", 1 / 64, eta)[-1], atol=1e-12)


def test_a_time_limit_cuts_both_traces_of_htd():
    problem = with_layout("narrow")
    data, cut = etd.sample(problem, 60), np.arange(60) % 7 == 3
    log = data.states[:-1], data.actions, data.rewards, data.states[1:]
    path = etd.replay(problem, *log, truncated=cut, algorithm="htd", stepsize=0.01)
    assert_allclose(path.theta, literal(problem, data, "htd", 0.01, 1, ends=cut), atol=1e-12)
