"""A slow call shows that it works, where somebody watches, and leaves nothing behind."""

import inspect
import io
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import etdtheory as etd
from etdtheory import status
from tests.screens import Terminal, as_seen

INSTANT = {"examples"}
Notebook = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(status, "_PATIENCE", 0.001)
    monkeypatch.setattr(status, "_line", status._Line())


def wait_for(text, screen):
    deadline = time.monotonic() + 10
    while text not in screen.getvalue() and time.monotonic() < deadline:
        time.sleep(0.001)


@status.with_status_line
def slow(progress=None):
    time.sleep(0.03)
    return progress


def test_every_public_function_that_can_be_slow_has_the_line():
    functions = {name for name in etd.__all__ if inspect.isfunction(getattr(etd, name))}
    assert {
        name for name in functions if getattr(etd, name).__code__ is not slow.__code__
    } == INSTANT


@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_a_search_shows_its_share_and_an_error_still_erases_it(kind, monkeypatch):
    pytest.importorskip("hypothesis")
    monkeypatch.setattr(sys, "stderr", screen := kind())

    def claim(problem):
        etd.analyze(problem)  # A call inside another leaves the line to the outer one.
        wait_for("50%", screen)
        raise KeyError

    with pytest.raises(KeyError):
        etd.counterexample(claim, states=1, tries=10)
    assert "Working: " in screen.getvalue() and " s, 50%" in screen.getvalue()
    assert as_seen(screen.getvalue()) == []


def test_nothing_is_drawn_in_a_file_a_worker_or_beside_the_callers_own_progress(monkeypatch):
    monkeypatch.setattr(sys, "stderr", file := io.StringIO())
    assert slow() is None
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    assert slow(print) is print and slow(progress=print) is print
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(slow).result() is None
    assert file.getvalue() == screen.getvalue() == ""


def test_standard_error_may_be_missing_or_closed(monkeypatch):
    (closed := io.StringIO()).close()
    for stream in (None, closed, object()):
        monkeypatch.setattr(sys, "stderr", stream)
        assert slow() is None


def test_short_calls_draw_nothing_and_share_one_thread(monkeypatch):
    monkeypatch.setattr(status, "_PATIENCE", 60)
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    before = set(threading.enumerate())
    for _ in range(20):
        etd.analyze(etd.load("two-state"))
    assert screen.getvalue() == "" and len(set(threading.enumerate()) - before) == 1


def test_ctrl_c_while_the_line_is_erased_does_not_leave_it_counting(monkeypatch):
    class Interrupting(Terminal):
        def write(self, text):
            if threading.current_thread() is threading.main_thread():
                raise KeyboardInterrupt
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", screen := Interrupting())
    counters = []

    @status.with_status_line
    def work():
        counters.append(status._line.counter)
        wait_for("Working", screen)

    with pytest.raises(KeyboardInterrupt):
        work()
    counters[0].join(10)
    assert not counters[0].is_alive() and as_seen(screen.getvalue()) == []


def test_the_work_is_done_where_no_thread_can_start_and_shown_again_later(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with monkeypatch.context() as without_threads:
        without_threads.setattr(threading.Thread, "start", refuse)
        assert etd.load("two-state").n_states == 2
    status.with_status_line(wait_for)("Working", screen)
    assert "Working" in screen.getvalue()


@pytest.mark.parametrize("progress", [True, False, "bar"])
def test_a_progress_that_is_no_function_is_refused_before_the_work(progress):
    for call in (lambda: slow(progress), lambda: etd.verify(None, progress=progress)):
        with pytest.raises(etd.ProblemError, match=r"progress: got .* expected a function"):
            call()


def test_the_functions_keep_their_names_signatures_and_docstrings():
    assert etd.garnet.__name__ == "garnet" and etd.garnet.__doc__.startswith("Return a random")
    assert list(inspect.signature(etd.garnet).parameters)[:2] == ["states", "actions"]


def test_the_functions_can_still_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(etd.analyze)) is etd.analyze
