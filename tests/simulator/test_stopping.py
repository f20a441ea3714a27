"""Ctrl-C, and clusters that stop working."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import etdtheory as etd
from etdtheory.simulator.cluster import dask_executor
from etdtheory.simulator.simulation import Job
from etdtheory.simulator.threads import in_threads
from tests.cli.running import run

FIVE = etd.load("five-state")
ENDLESS = 10**14


def interrupt(done, in_all):
    raise KeyboardInterrupt


def in_a_pool_of_threads():
    pool = ThreadPoolExecutor(2)
    try:
        etd.simulate(FIVE, stepsize=0.01, steps=ENDLESS, executor=pool, progress=interrupt)
    finally:
        pool.shutdown(wait=False)


@pytest.mark.parametrize(
    "work",
    [
        lambda: etd.simulate(
            FIVE, stepsize=0.01, steps=ENDLESS, runs=1, threads=2, progress=interrupt
        ),
        lambda: etd.least_squares(FIVE, steps=ENDLESS, burn_in=ENDLESS - 1, progress=interrupt),
        in_a_pool_of_threads,
    ],
)
def test_an_interrupt_leaves_no_thread_at_work(work):
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        work()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_an_interrupt_does_not_wait_for_a_thread_that_cannot_stop():
    """As one that is compiling cannot."""
    compiled, finished = threading.Event(), []

    def work(runs):
        finished.append(compiled.wait(20))
        yield 1

    with pytest.raises(KeyboardInterrupt):
        in_threads(work, [range(1)], 1, interrupt, 1)
    assert not finished
    compiled.set()


def test_an_executor_that_is_shut_down_half_way_gives_a_message():
    def close(done, in_all):
        pool.shutdown(cancel_futures=True)

    pool = ThreadPoolExecutor(1)
    with pytest.raises(etd.ProblemError, match="closed, or cancelled the work"):
        etd.simulate(FIVE, stepsize=0.01, steps=10**6, executor=pool, progress=close)
    with pytest.raises(etd.ProblemError, match=r"could not do the runs.*after shutdown"):
        etd.simulate(FIVE, stepsize=0.01, executor=pool)


@pytest.fixture
def idle_cluster():
    distributed = pytest.importorskip("distributed")
    places = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    places["worker_dashboard_address"] = "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=0, processes=False, scheduler_kwargs={"dashboard": False}, **places
    ) as local:
        yield local


def test_an_interrupt_frees_the_workers(idle_cluster):
    def once_begun(done, in_all):
        if worker.state.executing_count:
            raise KeyboardInterrupt

    idle_cluster.scale(1)
    idle_cluster.wait_for_workers(1)
    (worker,) = idle_cluster.workers.values()
    with (
        pytest.raises(KeyboardInterrupt),
        dask_executor(idle_cluster.scheduler_address, 60, print) as executor,
    ):
        etd.simulate(FIVE, stepsize=0.01, steps=ENDLESS, executor=executor, progress=once_begun)
    deadline = time.monotonic() + 60
    while worker.state.executing_count:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def simulate_on(cluster, *options):
    address = cluster.scheduler_address
    return run("simulate", "five-state", "--stepsize", 0.01, "--scheduler", address, *options)


def test_a_scheduler_without_workers_is_reported(idle_cluster):
    outcome = simulate_on(idle_cluster, "--wait", "1/10")
    assert (outcome.status, outcome.out) == (2, "")
    note, error = outcome.err.splitlines()
    assert "Waiting 0.1 s" in note and "has no workers. Start one" in error


def test_a_scheduler_that_closes_half_way_is_reported(idle_cluster, monkeypatch):
    def closing(job, executor, progress, run=Job.run):
        return run(job, executor, lambda done, in_all: idle_cluster.close())

    monkeypatch.setattr(Job, "run", closing)
    outcome = simulate_on(idle_cluster)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "before the runs were done" in outcome.err
