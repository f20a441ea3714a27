"""A long sweep puts several settings in each vector instruction, and keeps `simulate`'s bits."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.simulator import learner

STEPSIZES = [*np.geomspace(1e-3, 0.1, 9), "0.1/(1+t/10)^0.7", 1e150]
RUNS = {"steps": 300, "runs": 3, "record": 4, "burn_in": 50}


@pytest.mark.parametrize(
    "n, settings",
    [
        (11, {"radius": [None, 0.3, 1e150], "lambda_": 0.7}),
        (6, {"algorithm": ["tdrc", "tdrc(eta=3)"], "lambda_": 0.7}),
    ],
)
def test_settings_side_by_side_have_the_bits_of_each_alone(monkeypatch, n, settings):
    rng = np.random.default_rng(n)
    problem = etd.load("collision").replace(features=rng.normal(size=(8, n)))
    heights, kernel = [], learner.update_kernel
    monkeypatch.setattr(learner, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(learner, "update_kernel", lambda x: heights.append(x.height) or kernel(x))
    theta0 = rng.normal(size=(3, n))
    together = etd.sweep(problem, stepsize=STEPSIZES, theta0=theta0, **RUNS, **settings)
    assert all(heights) and {runs.diverged.any() for runs in together} == {True, False}
    for runs in together:
        alone = etd.simulate(problem, **runs.settings.to_dict(), record=4)
        np.testing.assert_array_equal(runs.theta, alone.theta)
        np.testing.assert_array_equal(runs.averages, alone.averages)
    assert not heights[-1]
