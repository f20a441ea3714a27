import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from etdtheory.algorithms import DEFINITIONS
from etdtheory.simulator import engine, learner, stream
from etdtheory.simulator.kernel.update import DENSE, Form, update_kernel
from etdtheory.simulator.tables import features_of
from tests.simulator.literal import literal_run
from tests.simulator.problems import LAYOUTS, uneven, with_layout

VARIANTS = [
    {},
    {"algorithm": "td"},
    {"beta": 0.3},
    {"truncate": "trace", "K": 0.3, "psi": "scale"},
    {"truncate": "trace", "K": 1.5, "psi": "clip", "algorithm": "td"},
    {"truncate": "increment", "K": 0.5, "psi": "scale", "beta": 0.5},
    {"truncate": "increment", "K": 2, "psi": "clip"},
]


def test_the_indices_of_the_traces():
    """Computed in exact arithmetic."""
    path = etd.replay(uneven(), states=[0, 1, 0, 1], actions=[1, 0, 1], stepsize=0.1)
    assert_allclose(path.F[:3], [1, 67 / 20, 147 / 80], rtol=1e-15)
    assert_allclose(path.e[:3, 0], [1, 241 / 40, 1283 / 640], rtol=1e-15)
    assert_allclose(path.theta[:, 0], [0, 3 / 20, 2631 / 32000, 206182719 / 512000000], rtol=1e-14)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_exercised(layout):
    assert features_of(with_layout(layout)).layout == layout


@pytest.mark.parametrize("radius", [None, 0.1])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_kernel_follows_the_literal_recursions(layout, variant, radius):
    problem = with_layout(layout)
    data = etd.sample(problem, 400, seed=5, run=2)
    F, M, e, theta = literal_run(
        problem, data, lambda t: 0.01 / (1 + t / 50) ** 0.6, radius, **variant
    )
    if radius:
        assert 0 < np.isclose(np.linalg.norm(theta, axis=1), radius).sum() < 400
    settings = {"stepsize": "0.01/(1+t/50)^0.6", "radius": radius, "burn_in": 37, **variant}

    path = etd.replay(problem, data.states, data.actions, data.rewards, **settings)
    for found, expected in zip((path.F, path.M, path.e, path.theta), (F, M, e, theta), strict=True):
        assert_allclose(found, expected, rtol=1e-10, atol=1e-12)
    runs = etd.simulate(problem, steps=400, runs=4, seed=5, record=[0, 37, 38, 200], **settings)
    assert_array_equal(runs.theta[2], path.theta[[0, 37, 38, 200]])
    assert_array_equal(runs.final[2], path.theta[-1])
    means = [theta[0], theta[37], theta[37], theta[37:200].mean(axis=0)]
    assert_allclose(runs.averages[2], means, rtol=1e-10, atol=1e-12)
    assert_allclose(runs.average[2], theta[37:400].mean(axis=0), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_start(layout):
    problem, rng = with_layout(layout), np.random.default_rng(0)
    theta0, e0 = 30 * rng.normal(size=(2, 3, problem.n_features))
    F0 = [0, 1, 40]
    starts = {"theta0": theta0, "e0": e0, "F0": F0, "start": 3}
    runs = etd.simulate(problem, stepsize=0.01, radius=2, steps=150, runs=3, **starts)
    assert_allclose(np.linalg.norm(runs.theta[:, 0], axis=1), 2)
    for k in range(3):
        data = etd.sample(problem, 150, run=k, start=3)
        assert data.states[0] == 3
        theta = literal_run(problem, data, lambda t: 0.01, 2, theta0=theta0[k], e0=e0[k], F0=F0[k])[
            3
        ]
        assert_allclose(runs.final[k], theta[-1], atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_perturbation_is_independent_noise_inside_the_stepsize(layout):
    problem = with_layout(layout).replace(R=0)
    # One step from θ = 0 with no reward leaves α times the noise, and nothing else.
    runs = etd.simulate(problem, stepsize=0.5, perturbation=3, steps=1, runs=1500)
    noise = runs.final / 1.5
    assert abs(noise.mean()) < 4.5 / np.sqrt(noise.size)
    assert_allclose(np.cov(noise.T), np.eye(problem.n_features), atol=6 * np.sqrt(2 / 1500))


@pytest.mark.parametrize("n", [1, 8])
def test_perturbed_runs_without_features_are_random_walks(n):
    problem = uneven(features=np.zeros((2, n)))
    runs = etd.simulate(problem, stepsize=0.1, perturbation=2, steps=100, runs=2000)
    assert runs.final.var() == pytest.approx(100 * 0.2**2, rel=4.5 * np.sqrt(2 / 2000))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_bits_depend_on_no_division_of_the_work(layout, monkeypatch):
    problem = with_layout(layout).replace(lambda_=0.5)
    settings = {"stepsize": "0.01/(1+t/9)^0.7", "radius": 0.5, "perturbation": 0.1, "steps": 700}
    whole = etd.simulate(problem, runs=21, threads=1, burn_in=100, **settings)
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 100)
    monkeypatch.setattr(engine, "_STRETCH_FLOATS", 3000)
    for threads, runs in (2, 21), (5, 13), (2, 1):
        part = etd.simulate(problem, runs=runs, threads=threads, burn_in=100, **settings)
        assert_array_equal(part.theta, whole.theta[:runs])
        assert_array_equal(part.averages, whole.averages[:runs])


@pytest.mark.parametrize(
    "settings", [{}, {"truncate": "trace", "K": 0.3}, {"algorithm": "etd(window=6)"}], ids=str
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_alone_has_the_bits_of_one_that_takes_turns(layout, settings, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 200)
    settings = {"stepsize": 0.01, "radius": 0.1, "burn_in": 9, "record": 12, **settings}
    found, blocks = [], features_of(with_layout(layout)).blocks
    monkeypatch.setattr(learner, "_FEW_BLOCKS", blocks)
    for together in 1, 2, 5:
        monkeypatch.setattr(learner, "_CACHED_BLOCKS", together * blocks)
        found.append(etd.simulate(with_layout(layout), steps=300, runs=5, threads=1, **settings))
    for runs in found[1:]:
        assert_array_equal(runs.theta, found[0].theta)
        assert_array_equal(runs.averages, found[0].averages)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_huge_increment_is_projected_and_not_lost(layout):
    """|θ|² overflows, though θ does not. The direction is that of a modest overshoot."""
    problem = with_layout(layout)
    huge, modest = (
        etd.simulate(problem.replace(R=size), stepsize=size, radius=1, steps=1, runs=8).final
        for size in (1e99, 1e3)
    )
    assert np.abs(modest).max() > 0.1
    assert_allclose(huge, modest, atol=1e-15)


@pytest.mark.parametrize("truncate", ["trace", "increment"])
def test_a_trace_of_zero_survives_scaling(truncate):
    settings = {"stepsize": 0.1, "perturbation": 1, "steps": 1, "start": 0}
    runs = etd.simulate(with_layout("sparse"), truncate=truncate, K=1, **settings)
    assert_array_equal(runs.final, etd.simulate(with_layout("sparse"), **settings).final)
    assert not runs.diverged.any()


def test_a_huge_trace_is_scaled_and_not_lost():
    path = etd.replay(uneven(), [0, 1], [1], stepsize=1, e0=[1e200], truncate="trace", K=2)
    assert path.theta[1, 0] == pytest.approx(2 * 1.5)


@pytest.mark.parametrize("only", [range(0, 4, 2), range(-2, 4), range(1, -1), range(4, 6), [0, 1]])
def test_a_stream_gives_no_other_runs_than_those_asked_for(only):
    with pytest.raises(etd.ProblemError, match="only"):
        stream(etd.load("two-state"), stepsize=0.1, runs=4, only=only)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stream_holds_every_step_of_the_runs(layout, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_FLOATS", 4000)
    problem, settings = with_layout(layout), {"stepsize": 0.01, "radius": 1, "burn_in": 10}
    pieces = list(stream(problem, steps=900, runs=5, only=range(2, 4), skip=333, **settings))
    assert len(pieces) > 1

    def joined(name):
        return np.concatenate([getattr(piece, name)[:, 1] for piece in pieces])

    data = etd.sample(problem, 900, run=3)
    path = etd.replay(problem, data.states, data.actions, data.rewards, **settings)
    assert_array_equal(np.concatenate([piece.steps for piece in pieces]), np.arange(333, 900))
    for name in "states", "F", "M", "e", "theta", "average":
        assert_array_equal(joined(name), getattr(path, name)[333:900])
    assert_array_equal(joined("successors"), data.states[334:])
    assert_array_equal(joined("rewards"), data.rewards[333:])
    actions = problem.choice_action[problem.outcome_choice[joined("outcomes")]]
    assert_array_equal(actions, data.actions[333:])


def test_each_kernel_has_a_name_of_its_own_that_suits_a_cache_file():
    gradients = {each.gradient for each in DEFINITIONS.values()}
    forms = [Form(DENSE, gradient=x, scored=scored) for x in gradients for scored in (False, True)]
    names = {update_kernel(form).py_func.__qualname__ for form in forms}
    assert len(names) == len(forms) == 12
    assert all(name.isidentifier() and len(name) < 100 for name in names)
