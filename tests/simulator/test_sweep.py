import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

import etdtheory as etd
from etdtheory.simulator import cluster
from etdtheory.simulator.cluster import dask_executor
from tests.cli.running import run
from tests.simulator.problems import LAYOUTS, two_rewards, with_layout

FIVE = etd.load("five-state")


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert one.settings == other.settings
        for name in "steps", "theta", "averages", "final", "average", "diverged":
            assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_member_equals_simulate(layout):
    problem = with_layout(layout)
    results = etd.sweep(
        problem,
        algorithm=["td", "etd"],
        beta=0.5,
        truncate=[None, "increment"],
        K=[0.01, 0.1],
        perturbation=[0, 0.1],
        radius=[None, 0.001],
        stepsize=[0.01, "0.1/(1+t)^0.6"],
        steps=150,
        runs=3,
        record=4,
    )
    assert len(results) == 2 * 3 * 2 * 2 * 2
    assert len({runs.average.tobytes() for runs in results}) == len(results)
    alone = [etd.simulate(problem, record=4, **runs.settings.to_dict()) for runs in results]
    assert_same(results, alone)


def test_the_order_and_lambda():
    problem = two_rewards()
    results = etd.sweep(problem, stepsize=np.array([0.1, 0.01]), lambda_=[0, "1/2"], steps=100)
    order = [(runs.settings.lambda_, runs.settings.stepsize) for runs in results]
    assert order == [(0, 0.1), (0, 0.01), ("1/2", 0.1), ("1/2", 0.01)]
    alone = etd.simulate(problem.replace(lambda_=0.5), stepsize=0.01, steps=100)
    assert_array_equal(results[-1].theta, alone.theta)
    assert len(results[1:].to_dict()["results"]) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"stepsize": []}, "stepsize: .* at least one"),
        ({"stepsize": [0.1, -1]}, "stepsize: got -1"),
        ({"K": [1, 2]}, "K belongs"),
        ({"algorithm": ["td"], "beta": 0.5}, "beta"),
        ({"radius": range(1, 200), "stepsize": range(1, 200)}, "39,601 settings"),
        ({"seed": [0, 1]}, "seed"),
    ],
)
def test_impossible_sweeps_are_refused(settings, words):
    with pytest.raises(etd.ProblemError, match=words):
        etd.sweep(FIVE, **{"stepsize": 0.1} | settings)


def test_other_processes_give_the_same_bits():
    theta0 = np.arange(22.0).reshape(11, 2)
    settings = {"stepsize": [0.1, 0.01], "perturbation": 1, "theta0": theta0, "runs": 11}
    local = etd.sweep(two_rewards(), steps=999, **settings)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert_same(etd.sweep(two_rewards(), steps=999, executor=executor, **settings), local)


@pytest.fixture(scope="module")
def dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    ) as local:
        yield local


def test_the_command_runs_on_a_scheduler(dask_cluster):
    command = "simulate", "five-state", "--stepsize", "0.01,0.001", "--steps", 1000, "--json"
    finished = dask_cluster.scheduler.n_tasks
    assert run(*command, "--scheduler", dask_cluster.scheduler_address).json == run(*command).json
    assert dask_cluster.scheduler.n_tasks > finished


def test_a_comparison_runs_on_a_scheduler_with_a_learner_from_a_file(dask_cluster, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "def drift(steps, theta, stepsize):\n"
        "    for s in steps:\n"
        "        theta += stepsize * s.reward * s.phi\n"
        "        yield theta\n"
    )
    np.save(draws := tmp_path / "draws.npy", np.random.default_rng(0).random((9, 8, 6)))
    command = "compare", "collision", "--algorithm", f"etd,{file}:drift", "--run-features", draws
    command += "--steps", 30, "--lambda", 0, "--json"
    finished = dask_cluster.scheduler.n_tasks
    assert run(*command, "--scheduler", dask_cluster.scheduler_address).json == run(*command).json
    assert dask_cluster.scheduler.n_tasks > finished


def test_a_malformed_address_is_refused():
    pytest.importorskip("distributed")
    outcome = run("simulate", "five-state", "--stepsize", 0.1, "--scheduler", "nonsense://")
    assert outcome.status == 2 and "scheduler" in outcome.err


def test_a_sweep_survives_a_worker_killed_half_way(dask_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "_FEWEST_TASKS", 32)
    settings = {"stepsize": [0.01, 0.001], "radius": 10, "steps": 1_000_000, "runs": 32}
    victim, killed_at = dask_cluster.workers[0].process.process, []

    def kill_half_way(done, in_all):
        if done >= in_all / 2 and not killed_at:
            killed_at.append(done / in_all)
            psutil.Process(victim.pid).kill()

    psutil = pytest.importorskip("psutil")
    with dask_executor(dask_cluster.scheduler_address, 60, print) as executor:
        results = etd.sweep(FIVE, executor=executor, progress=kill_half_way, **settings)
    assert 0.5 <= killed_at[0] < 0.9
    assert_same(results, etd.sweep(FIVE, **settings))


@pytest.mark.parametrize(
    "lambda_",
    [
        lambda state: {"first": 0.25, "second": 0.5}[state],
        pandas.Series({"second": 0.5, "first": 0.25}),
    ],
)
def test_lambda_may_have_any_form_that_a_problem_takes(tmp_path, lambda_):
    problem, run = etd.load("two-state"), {"stepsize": 0.01, "steps": 20, "runs": 2, "theta0": [1]}
    expected = etd.simulate(problem.replace(lambda_=[0.25, 0.5]), **run).theta
    etd.sweep(problem, lambda_=[0, lambda_], **run).save(tmp_path / "runs.npz")
    assert np.array_equal(etd.load_runs(tmp_path / "runs.npz")[1].theta, expected)
    assert np.array_equal(etd.simulate(problem, lambda_=lambda_, **run).theta, expected)
    study = etd.compare(problem, "etd", lambda_=lambda_, stepsize=0.01, steps=20, runs=2)
    assert [row.lambda_ for row in study.table] == [[0.25, 0.5]]
