"""Each relative of ETD against its recursion, written out from its definition."""

import csv
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from math import prod, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import etdtheory as etd
from etdtheory.algorithms import Algorithm
from etdtheory.simulator import TraceSettings, engine, mean_update, stream
from tests.simulator.episodic import corridor, play
from tests.simulator.problems import LAYOUTS, uneven, with_layout
from tests.simulator.test_sweep import assert_same


def ratio(pi, mu):
    return pi / mu


def capped(most):
    return lambda pi, mu: min(pi / mu, most)


# None of these is 0 where ρ is, so only the end of an episode can cut their traces.
OWN = {"u": lambda pi, mu: mu, "c": lambda pi, mu: sqrt(1 - mu / 2), "w": lambda pi, mu: pi + 1}
MINE = Algorithm("=mine", follow_on=OWN["u"], eligibility=OWN["c"], update=OWN["w"])
TD = {"beta": 0, "interest": 1}
RELATIVES = {
    "etd(ceiling=1)": {"u": capped(1), "c": capped(1)},
    "etd(window=0)": {"window": 0},
    "etd(window=4)": {"window": 4},
    "etd(beta=0.95, ceiling=1.25, window=37)": {"beta": 0.95, "window": 37}
    | {"u": capped(1.25), "c": capped(1.25)},
    "vtrace": TD | {"c": capped(1)},
    "vtrace(ceiling=1.2, interest=true)": {"beta": 0, "c": capped(1.2)},
    "tree-backup": TD | {"c": lambda pi, mu: pi},
    "abtd(xi=1.5)": TD | {"c": lambda pi, mu: pi * min(1.5, 1 / max(pi, mu)), "lambda_": 1},
    MINE: OWN,
    MINE.replace(window=2): OWN | {"window": 2},
}
PROBLEMS = [*map(with_layout, LAYOUTS), corridor(2), corridor(20), corridor(200)]
NAMES = [*LAYOUTS, *(f"episodic {layout}" for layout in LAYOUTS)]


def literal(problem, steps, u=ratio, c=ratio, w=ratio, window=None, F0=None, **rates):
    """F, e and w at each step. A step is (state, action, whether it begins an episode)."""
    Phi, pi, mu = map(problem.array, ("features", "target", "behavior"))
    gamma, lambda_, i = map(problem.array, ("gamma", "lambda", "interest"))
    beta, lambda_, i = (
        np.full(len(usual), rates[name]) if name in rates else usual
        for name, usual in {"beta": gamma, "lambda_": lambda_, "interest": i}.items()
    )
    beta, rows, before = np.where(gamma > 0, beta, 0), [], None
    for t, (s, a, begins) in enumerate(steps):
        if begins:
            terms, decays, e = [], [], 0
        else:
            decays.append(beta[s] * u(*before))
            e = gamma[s] * lambda_[s] * c(*before) * e
        terms.append(i[s] if t or F0 is None else F0)
        oldest = 0 if window is None else max(len(terms) - 1 - window, 0)
        F = sum(terms[k] * prod(decays[k:]) for k in range(oldest, len(terms)))
        e = e + (lambda_[s] * i[s] + (1 - lambda_[s]) * F) * Phi[s]
        before = pi[s, a], mu[s, a]
        rows.append((F, e, w(*before)))
    return map(np.array, zip(*rows, strict=True))


def steps_of(data):
    return zip(data.states, data.actions, [True, *data.terminated], strict=False)


def changes_of(problem, data):
    Phi = problem.array("features")[data.states]
    return data.discounts[:, None] * Phi[1:] - Phi[:-1]


@pytest.mark.parametrize("algorithm", RELATIVES, ids=str)
@pytest.mark.parametrize("problem", PROBLEMS, ids=NAMES)
def test_every_way_to_run_follows_the_recursion(problem, algorithm, monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_STEPS", 50)
    shared = {"algorithm": algorithm, "F0": 3}
    data = etd.sample(problem, 120, run=1, algorithm=algorithm)
    F, e, w = literal(problem, steps_of(data), F0=3, **RELATIVES[algorithm])
    changes = changes_of(problem, data)
    assert_allclose(data.weights.update, w)

    theta = [problem.array("theta0")]
    for t in range(120):
        x = theta[-1] + 0.01 * w[t] * (data.rewards[t] + changes[t] @ theta[-1]) * e[t]
        theta.append(x / max(np.linalg.norm(x) / 0.2, 1))
    learning = shared | {"stepsize": 0.01, "radius": 0.2}
    log = data.states, data.actions, data.rewards
    path = etd.replay(problem, *log, terminated=data.terminated, **learning)
    for found, expected in (path.F[:-1], F), (path.e[:-1], e), (path.theta, theta):
        assert_allclose(found, expected, rtol=1e-10, atol=1e-12)

    shared |= {"steps": 120, "runs": 3}
    assert_array_equal(etd.simulate(problem, **shared | learning).final[1], path.theta[-1])
    pieces = list(stream(problem, **shared | learning))
    for name, expected in {"F": F, "w": w, "theta": theta[:-1]}.items():
        found = np.concatenate([getattr(piece, name)[:, 1] for piece in pieces])
        assert_allclose(found, expected, rtol=1e-10, atol=1e-12)
    fit, count = etd.least_squares(problem, **shared), 120 + data.terminated.sum()
    assert_allclose(fit.running_C[1, -1], (e.T * w) @ changes / count, atol=1e-11)
    assert_allclose(fit.running_b[1, -1], (e.T * w) @ data.rewards / count, atol=1e-11)


@pytest.mark.parametrize("truncate", ["trace", "increment"])
@pytest.mark.parametrize("problem", PROBLEMS[3:], ids=NAMES[3:])
def test_truncation_and_perturbation(problem, truncate):
    algorithm, n = MINE.replace(window=2), problem.n_features
    data = etd.sample(problem, 100)
    _, e, w = literal(problem, steps_of(data), **RELATIVES[algorithm])
    settings = {"stepsize": 0.01, "perturbation": 0.5, "steps": 100, "runs": 1, "record": 101}
    # Without features nothing is learnt, so these runs show the perturbations alone.
    still = etd.simulate(problem.replace(features=np.zeros((5, n))), **settings)
    noise = np.diff(still.theta[0], axis=0)
    assert 0.004 < noise.std() < 0.006
    for name, psi in {
        "clip": lambda x: x.clip(-0.3, 0.3),
        "scale": lambda x: x / max(np.linalg.norm(x) / (0.3 * sqrt(n)), 1),
    }.items():
        theta = np.zeros(n)
        for t, change in enumerate(changes_of(problem, data)):
            gain = w[t] * (data.rewards[t] + change @ theta)
            theta += 0.01 * (psi(e[t]) * gain if truncate == "trace" else psi(e[t] * gain))
            theta += noise[t]
        variant = {"truncate": truncate, "K": 0.3, "psi": name}
        runs = etd.simulate(problem, algorithm=algorithm, **variant, **settings)
        assert_allclose(runs.final[0], theta, atol=1e-11)


def test_the_mean_update_has_the_weights():
    problem, theta, algorithm = corridor(), np.array([[1.0, -2.0]]), MINE.replace(window=2)
    data = etd.sample(problem, 100)
    _, e, w = literal(problem, steps_of(data), **RELATIVES[algorithm])
    expected = (w * (data.rewards + changes_of(problem, data) @ theta[0])) @ e / 100
    found = mean_update(problem, TraceSettings(algorithm=algorithm, steps=100, runs=1), theta)
    assert_allclose(found[0, 0, 0], expected)


def test_a_time_limit_cuts_the_traces_whatever_the_weights():
    problem, episodes = corridor(), play(np.random.default_rng(0), 200, time_limit=2)
    log = [step for episode in episodes for step in episode]
    steps = [(s - 1, a, k == 0) for each in episodes for k, (s, a, *_) in enumerate(each)]
    F, e, _ = literal(problem, steps, **OWN)
    path = etd.replay(problem, *zip(*log, strict=True), algorithm=MINE, stepsize=0.01)
    assert_allclose(path.F[:-1], F)
    assert_allclose(path.e[:-1], e)


def test_a_window_forgets_a_huge_term_without_a_trace():
    """Subtracting it would leave nothing of the others. With ρ = 1, F is then 1 + 1/2 + 1/4."""
    problem = uneven(target=[0.5, 0.5], gamma=0.5, interest=1)
    (piece,) = stream(problem, algorithm="etd(window=2)", F0=1e30, stepsize=1e-40, steps=9, runs=1)
    assert piece.F[:, 0].tolist() == [1e30, 5e29, 2.5e29] + [1.75] * 6


@pytest.mark.parametrize(("window", "terms"), [(2500, 2501), (5998, 5999), (100_000, 6000)])
def test_a_long_window_counts_its_terms(window, terms):
    problem = uneven(target=[0.5, 0.5], gamma=1, interest=1)
    (piece,) = stream(problem, algorithm=f"etd(window={window})", stepsize=1e-9, steps=6000, runs=1)
    assert_array_equal(piece.F[:, 0], np.minimum(np.arange(1, 6001), terms))


def sweep_of_all(**more):
    settings = {"stepsize": [0.01, 0.001], "steps": 200, "runs": 9, "record": 3}
    other = Algorithm("other", update=lambda pi, mu: 1)
    return etd.sweep(corridor(), algorithm=["etd", other, *RELATIVES], **settings, **more)


def test_a_sweep_over_algorithms_has_the_bits_of_simulate():
    results = sweep_of_all()
    assert len({runs.final.tobytes() for runs in results}) == len(results)
    again = [etd.simulate(corridor(), record=3, **runs.settings.to_dict()) for runs in results]
    assert_same(results, again)
    assert results.to_dict()["results"][2]["settings"]["algorithm"] == "other"


def test_a_mixed_sweep_gives_beta_to_those_that_take_it():
    algorithms = ["vtrace", "etd(window=1)", MINE]
    results = etd.sweep(uneven(), algorithm=algorithms, beta=0.5, stepsize=0.1, steps=1)
    assert [runs.settings.beta for runs in results] == [None, 0.5, 0.5]


def test_runs_of_a_users_algorithm_travel_without_its_code(tmp_path):
    results = sweep_of_all()
    results.save(tmp_path / "runs.npz")
    loaded = etd.load_runs(tmp_path / "runs.npz")
    assert_same(loaded, results)
    assert_same([etd.simulate(corridor(), record=3, **loaded[-1].settings.to_dict())], loaded[-1:])
    assert b"lambda>" not in pickle.dumps(results)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert_same(sweep_of_all(executor=executor), results)
    results[-1].save(tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["algorithm"] for row in csv.DictReader(file)} == {"'=mine(window=2)"}
