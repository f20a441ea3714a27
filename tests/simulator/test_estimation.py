import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from etdtheory.simulator import (
    TraceSettings,
    Variant,
    engine,
    estimation,
    mean_update,
    stream,
    stream_traces,
)
from tests.simulator.literal import literal_run
from tests.simulator.problems import LAYOUTS, uneven, with_layout


def test_the_means_tend_to_the_computed_values():
    fit = etd.least_squares(uneven(), steps=200_000, runs=16, F0=100, burn_in=100)
    found = fit.to_dict()
    computed = {"C": -17007 / 3232, "b": 7935 / 808, "emphasis": [77 / 64, 113 / 32]}
    for name, value in (computed | {"theta": 10580 / 5669}).items():
        mean, error = (np.array(found[name][key]) for key in ("mean", "standard_error"))
        assert (np.abs(mean - value) < 5 * error).all()
        assert (error < 0.01 * np.abs(value)).all()
    assert str(fit).startswith("Least squares")


@pytest.mark.parametrize("psi", [None, "scale", "clip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_running_means_are_the_literal_ones(layout, psi, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_FLOATS", 1500)
    problem = with_layout(layout)
    variant = {"truncate": "trace", "K": 0.3, "psi": psi} if psi else {}
    fit = etd.least_squares(problem, steps=300, runs=2, burn_in=7, record=[3, 8, 100], **variant)
    assert fit.steps.tolist() == [8, 100, 300]
    data = etd.sample(problem, 300, run=1)
    _, M, e, _ = literal_run(problem, data, lambda t: 0)
    if psi == "clip":
        e = e.clip(-0.3, 0.3)
    elif psi == "scale":
        e = e / np.maximum(np.sqrt((e**2).mean(axis=1, keepdims=True)) / 0.3, 1)
    Phi = problem.features.floats.toarray()[data.states]
    change, weighted = data.discounts[:, None] * Phi[1:] - Phi[:-1], e[:-1].T * data.ratios
    for k, end in enumerate(fit.steps):
        t, count = slice(7, end), end - 7
        assert_allclose(fit.running_C[1, k], weighted[:, t] @ change[t] / count, atol=1e-11)
        assert_allclose(fit.running_b[1, k], weighted[:, t] @ data.rewards[t] / count, atol=1e-11)
        emphasis = np.bincount(data.states[t], M[t], problem.n_states) / count
        assert_allclose(fit.running_emphasis[1, k], emphasis)


def test_dependent_features_give_the_solution_of_least_norm():
    single = etd.least_squares(uneven(), steps=5000)
    double = etd.least_squares(uneven(features=[[1, 1], [2, 2]]), steps=5000)
    assert_allclose(double.theta, np.repeat(single.theta / 2, 2))


@pytest.mark.parametrize("episodic", [False, True])
def test_sums_by_state_are_the_sums_by_step(episodic, monkeypatch):
    problem = with_layout("dense").replace(**({"terminal": [5], "start": 0} if episodic else {}))
    run = {"steps": 500, "runs": 3, "record": [200], "burn_in": 9}
    assert estimation._sums_by_state(problem.features.floats, 491, 2)
    by_state = etd.least_squares(problem, **run)
    monkeypatch.setattr(estimation, "_MOST_BY_STATE", 0)
    by_step = etd.least_squares(problem, **run)
    assert_allclose(by_state.running_C, by_step.running_C, atol=1e-11)
    assert_array_equal(by_state.running_b, by_step.running_b)


@pytest.mark.parametrize("layout", ["narrow", "dense"])
def test_the_bits_do_not_depend_on_the_threads(layout):
    fits = [etd.least_squares(with_layout(layout), steps=40_000, runs=7, threads=k) for k in (1, 3)]
    assert_array_equal(fits[0].running_C, fits[1].running_C)


@pytest.mark.parametrize(
    "settings", [{"stepsize": 0.1}, {"truncate": "increment", "K": 1}, {"steps": 0}]
)
def test_what_has_no_meaning_is_refused(settings):
    with pytest.raises(etd.ProblemError, match=next(iter(settings))):
        etd.least_squares(uneven(), **settings)


def test_a_small_feature_is_not_taken_for_rounding():
    problem, units = etd.load("five-state"), np.array([1, 1e-8, 1e5])
    Phi = problem.features.floats.toarray()
    usual, scaled, repeated = (
        etd.least_squares(problem.replace(features=features), steps=1000)
        for features in (Phi, Phi * units, np.c_[Phi, 2 * Phi[:, 2]])
    )
    assert_allclose(scaled.theta * units, usual.theta)
    assert_allclose(scaled.theta_error * units, usual.theta_error)
    # The shortest (x, y) with x + 2y = θ₂ is (1, 2)·θ₂/5.
    assert_allclose(repeated.theta, usual.theta[[0, 1, 2, 2]] * [1, 1, 1 / 5, 2 / 5])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_mean_update_is_the_literal_mean(layout, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 50)
    problem = with_layout(layout)
    thetas = np.random.default_rng(0).normal(size=(2, problem.n_features))
    variants = Variant(), Variant("trace", 0.3, "clip"), Variant("increment", 0.5, "clip")
    found = mean_update(problem, TraceSettings(steps=300, runs=2, burn_in=70), thetas, variants)
    data = etd.sample(problem, 300, run=1)
    e = literal_run(problem, data, lambda t: 0)[2][:-1]
    for k, theta in enumerate(thetas):
        values = problem.array("features")[data.states] @ theta
        gains = (data.ratios * (data.rewards + data.discounts * values[1:] - values[:-1]))[:, None]
        updates = np.array([e * gains, e.clip(-0.3, 0.3) * gains, (e * gains).clip(-0.5, 0.5)])
        assert_allclose(found[:, k, 1], updates[:, 70:].mean(axis=1), atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_traces_alone_are_those_of_a_learner(layout):
    problem = with_layout(layout)
    ((_, alone),) = stream_traces(problem, TraceSettings(steps=50, seed=3), range(2, 4), skip=5)
    (learnt,) = stream(problem, stepsize=0.1, steps=50, seed=3, only=range(2, 4), skip=5)
    assert not hasattr(alone, "theta")
    for name, values in vars(alone).items():
        assert_array_equal(values, getattr(learnt, name))
